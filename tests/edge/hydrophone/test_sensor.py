import io

import numpy as np
import pytest
import soundfile
from PIL import Image

from tests.support.sounds import HIGH, LOW, call, replayed, sea, write_sound
from trapline.hydrophone.classify import hear_file, score_file
from trapline.messages import MAX_EVIDENCE_BYTES
from trapline.terms import Level


def test_a_long_song_is_one_visit_with_a_clip_and_a_spectrogram(tmp_path, model, judge):
    at_s = [*range(10, 100, 7), *range(250, 300, 7)]
    path = write_sound(tmp_path / "a_20240101T120000Z.flac", call(300, 4000, at_s=at_s), 4000)
    (visit,) = replayed([path], model, judge)
    assert (visit.verdict.label, visit.verdict.level) == (LOW, Level.ALERT)
    assert visit.start.isoformat() == "2024-01-01T12:00:09.216000+00:00"
    evidence = {item.extension: item.data for item in visit.best.evidence()}
    assert Image.open(io.BytesIO(evidence["jpg"])).format == "JPEG"
    clip, rate_hz = soundfile.read(io.BytesIO(evidence["flac"]))
    assert 300 < np.abs(np.fft.rfft(clip)).argmax() * rate_hz / len(clip) < 600
    assert len(evidence["flac"]) < MAX_EVIDENCE_BYTES


@pytest.mark.parametrize(
    ("names", "visits"),
    [
        (["a_20240101_120000.wav", "a_20240101_120015.wav"], 1),
        (["a_20240101_120000.wav", "b_20240101_120000.wav"], 2),
        (["a_20240101_120000.wav", "a_20240101_150000.wav"], 2),
        (["north/20240101_120000.wav", "south/20240101_120015.wav"], 2),
        (["one.wav", "two.wav"], 2),
    ],
)
def test_a_song_goes_on_only_into_the_file_that_follows_it(tmp_path, model, judge, names, visits):
    paths = [write_sound(tmp_path / name, call(15, at_s=[1, 7])) for name in names]
    assert len(replayed(paths, model, judge)) == visits


def test_one_call_alerts_in_a_clip_but_needs_a_second_in_a_stream(tmp_path, model, judge):
    def level(seconds, at_s):
        path = write_sound(tmp_path / "a.wav", call(seconds, 2000, at_s=at_s), 2000)
        return hear_file(path, model, judge).verdict.level

    assert level(10, [7]) == level(100, [7, 50]) == Level.ALERT
    assert level(100, [7]) == level(100, [7, 90]) == Level.LOG


@pytest.mark.parametrize("period_s", [2.5, 7, 25])
def test_a_looping_squeak_never_alerts_even_if_the_model_is_fooled(
    tmp_path, model, judge, period_s
):
    sound = call(80, at_s=np.arange(1, 80, period_s), label=HIGH, sweep=1.1)
    assert (
        hear_file(write_sound(tmp_path / "a.wav", sound[:72000]), model, judge).verdict.label
        == HIGH
    )
    assert replayed([write_sound(tmp_path / "b.wav", sound)], model, judge) == []


def test_a_whale_is_heard_through_a_squeak(tmp_path, model, judge):
    sound = call(40, at_s=range(1, 40, 6), label=HIGH, sweep=1.1) + call(40, at_s=[10, 23])
    (visit,) = replayed([write_sound(tmp_path / "a.wav", sound)], model, judge)
    assert (visit.verdict.label, visit.verdict.level) == (LOW, Level.ALERT)


@pytest.mark.parametrize("sound", [sea(20), np.zeros(48000), np.zeros(1)])
def test_the_sea_and_silence_are_nothing(tmp_path, model, judge, sound):
    verdict = hear_file(write_sound(tmp_path / "a.wav", sound, 48000), model, judge).verdict
    assert (verdict.label, verdict.level) == ("nothing", Level.LOG)


def test_bad_files_are_named_and_the_next_one_is_heard(tmp_path, model, judge):
    (empty := tmp_path / "a.wav").touch()
    good, faults = write_sound(tmp_path / "b.wav", call(3)), []
    (visit,) = replayed([empty, good], model, judge, on_bad=faults.append)
    assert visit.best.source == str(good)
    assert [str(fault) for fault in faults] == [f"{empty} is empty"]


def test_a_span_is_scored_by_itself(tmp_path, model):
    path = write_sound(tmp_path / "a.wav", call(30, at_s=[20]))
    assert score_file(path, model, (19, 22)).argmax() == 0
    assert score_file(path, model, (5, 8)).argmax() == 2

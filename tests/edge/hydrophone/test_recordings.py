import os
import struct
import tracemalloc
from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pytest
import soundfile

from tests.support.sounds import LOW, call, sea, write_sound
from trapline.errors import InputError
from trapline.hydrophone.classify import hear_file
from trapline.hydrophone.recordings import Recording, read_sound
from trapline.hydrophone.start_times import guessed_start, stated_start

ZONE = timezone(timedelta(hours=2))
RECORDER_FILES = {
    "242A2604603691DD_20250503_031300.WAV": (30.0, "2025-05-03T03:13:00+00:00"),
    "AudiomothNoBatCalls.WAV": (0.105, "2024-09-03T19:31:30+01:00"),
    "0166_20240531_223911.wav": (4.034, "2024-05-31T22:39:11+02:00"),
    "channelA_2021-10-11_13-11-09.wav": (30.08, "2021-10-11T13:11:09+02:00"),
    "Sperm_whale_clicks_01.wav": (2.178, None),
    "20180530_213516-EPTSER-LR_0_0.5.wav": (0.5, "2018-05-30T21:35:16+02:00"),
    "Blue_whale.wav": (11.168, None),
    "SanctSound_MB01_05_humpbackwhale_20200721T103355Z.wav": (17.268, "2020-07-21T10:33:55+00:00"),
    "down_chirp.wav": (0.1, None),
}


def start_of(path):
    start = stated_start(Recording.from_file(path), ZONE)
    return start and start.isoformat()


@pytest.mark.parametrize("name", RECORDER_FILES)
def test_a_real_recorders_file_gives_its_sound_and_its_start(shared_data, model, judge, name):
    path, (seconds, start) = shared_data / "recorder_files" / name, RECORDER_FILES[name]
    sound = read_sound(path, 24000)
    assert len(sound) / 24000 == pytest.approx(seconds, abs=0.002)
    assert 0 < np.abs(sound).max() < 1.2
    assert start_of(path) == start
    assert 0 < hear_file(path, model, judge).verdict.confidence <= 1


@pytest.mark.parametrize(
    ("name", "rate_hz", "subtype"),
    [
        ("a.wav", 2000, "PCM_16"),
        ("B.WAV", 44100, "PCM_U8"),
        ("ballena jorobada ñ.FLAC", 96000, "PCM_24"),
        ("d.wav", 384000, "PCM_32"),
        ("e.wav", 22050, "DOUBLE"),
        ("f.aif", 8000, "PCM_16"),
    ],
)
def test_any_rate_and_depth_gives_the_same_call(tmp_path, model, judge, name, rate_hz, subtype):
    options = {"subtype": subtype, "format": "AIFF" if name.endswith("aif") else None}
    path = write_sound(tmp_path / name, call(3, rate_hz), rate_hz, **options)
    assert hear_file(path, model, judge).verdict.label == LOW


@pytest.mark.parametrize("gains", [(1, -1), (0, 1), (0, 0, 0, 1)])
def test_a_call_survives_dead_and_opposed_channels(tmp_path, model, judge, gains):
    path = write_sound(tmp_path / "a.wav", np.outer(call(3), gains))
    assert hear_file(path, model, judge).verdict.label == LOW


def test_a_span_is_that_part_of_the_recording(tmp_path):
    sound = sea(10)
    path = write_sound(tmp_path / "a.wav", sound, subtype="FLOAT")
    np.testing.assert_allclose(read_sound(path, 24000, (2, 7.5)), sound[48000:180000], atol=1e-6)
    with pytest.raises(InputError, match="no sound from 11 to 12"):
        read_sound(path, 24000, (11, 12))


def test_a_wav_that_lost_power_keeps_what_was_written(tmp_path, model, judge):
    path = write_sound(tmp_path / "a.wav", call(60, at_s=[1]))
    path.write_bytes(path.read_bytes()[: 44 + 3 * 48000 + 1])
    assert hear_file(path, model, judge).verdict.label == LOW


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda path: path.write_bytes(b""), "is empty"),
        (lambda path: path.write_text("not a sound"), "no recording"),
        (lambda path: path.unlink(), "No such file"),
        (lambda path: write_sound(path, sea(0)), "holds no sound"),
        (lambda path: write_sound(path, sea(1) * np.nan, subtype="FLOAT"), "not numbers"),
        (lambda path: write_sound(path, sea(1), 1), "rate of 1 Hz"),
        (lambda path: write_sound(path, np.zeros((10, 200))), "200 channels"),
    ],
)
def test_a_bad_file_is_named_and_never_called_empty(tmp_path, model, judge, damage, cause):
    damage(path := write_sound(tmp_path / "bad.wav", sea(1)))
    with pytest.raises(InputError, match=f"bad.wav.*{cause}"):
        hear_file(path, model, judge)


def test_a_cut_off_flac_is_named_as_damaged(tmp_path, model, judge):
    path = write_sound(tmp_path / "a.flac", sea(20))
    path.write_bytes(path.read_bytes()[:100_000])
    with pytest.raises(InputError, match="damaged"):
        hear_file(path, model, judge)


def test_an_oversized_recording_is_refused_by_its_header(tmp_path):
    path = write_sound(tmp_path / "a.flac", sea(1))
    content = bytearray(path.read_bytes())
    content[21] |= 0x0F  # The top bits of the number of samples.
    path.write_bytes(content)
    with pytest.raises(InputError, match="longer than 72 hours"):
        Recording.from_file(path)


def test_memory_does_not_grow_with_a_recordings_length(tmp_path, model, judge):
    peaks = []
    for seconds in (90, 450):
        sound = call(seconds, 2000, at_s=range(1, seconds, 5))
        path = write_sound(tmp_path / f"{seconds}.flac", sound, 2000)
        tracemalloc.start()
        hear_file(path, model, judge)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("soundtrap_67416073.210610033655.flac", "2021-06-10T03:36:55+02:00"),
        ("242A2604603691DD_20250503_031300.wav", "2025-05-03T03:13:00+00:00"),
        ("S4A01234_20240101_120000.wav", "2024-01-01T12:00:00+02:00"),
        ("AMAR613.20190604T182000Z.wav", "2019-06-04T18:20:00+00:00"),
        ("67416073.219910033655.wav", None),
    ],
)
def test_a_start_comes_from_the_recorders_file_name(tmp_path, name, start):
    assert start_of(write_sound(tmp_path / name, sea(0.1))) == start


@pytest.mark.parametrize(
    ("stamp", "start"),
    [
        ("2023-02-03T04:05:06.5-03:00", "2023-02-03T04:05:06.500000-03:00"),
        ("2023-02-03 04:05:06\r", "2023-02-03T04:05:06+02:00"),
        ("unset", "2020-01-01T00:00:00+02:00"),
    ],
)
def test_guano_comes_before_the_name(tmp_path, stamp, start):
    path = write_sound(tmp_path / "20200101_000000.wav", sea(0.1)[:-1], subtype="PCM_24")
    text = f"GUANO|Version: 1.0\nTimestamp: {stamp}\n".encode()
    path.write_bytes(path.read_bytes() + struct.pack("<4sI", b"guan", len(text)) + text)
    assert start_of(path) == start


@pytest.mark.parametrize(("zone", "offset"), [("", "+00:00"), ("-3:30", "-03:30")])
def test_an_old_audiomoths_comment_gives_the_zone(tmp_path, zone, offset):
    with soundfile.SoundFile(path := tmp_path / "5E90A4D4.WAV", "w", 8000, 1) as file:
        file.comment = f"Recorded at 16:54:44 10/04/2020 (UTC{zone}) by AudioMoth 0FE081F80FE081F0"
        file.write(sea(0.1))
    assert start_of(path) == f"2020-04-10T16:54:44{offset}"


def test_without_a_stated_start_a_file_ended_when_it_was_last_changed(tmp_path):
    os.utime(path := write_sound(tmp_path / "a.wav", sea(2)), (0, 1_700_000_002))
    start = guessed_start(Recording.from_file(path), ZONE)
    assert start == datetime.fromtimestamp(1_700_000_000, UTC)

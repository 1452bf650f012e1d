import numpy as np
import pytest

from tests.support.sounds import replayed, sea, write_sound
from trapline.hydrophone.classify import hear_file
from trapline.starters import load_model
from trapline.terms import Level, Sense
from trapline.verdict import Judge
from trapline.watchlist import WatchList
from trapline_demo.whale import write_song


@pytest.fixture(scope="module")
def starter():
    model = load_model(None, Sense.HYDROPHONE)
    return model, Judge(model.card, WatchList.load("canary-marine"))


def test_the_card_states_the_terms_the_band_and_the_missing_species(starter):
    card = starter[0].card
    assert "Watkins" in card.licence
    assert "academic" in card.licence
    assert card.preprocessing["low_hz"] < 20 < 10_000 <= card.preprocessing["high_hz"]
    assert any("Tursiops truncatus" in note and "Ziphius" in note for note in card.notes)


def test_the_demos_whale_is_one_alert_for_a_baleen_whale(tmp_path, starter):
    (visit,) = replayed([write_song(tmp_path / "song.wav", 60)], *starter)
    assert visit.verdict.level == Level.ALERT
    assert "Mysticeti" in [taxon.name for taxon in visit.verdict.lineage]


@pytest.mark.parametrize("seconds", [6, 45])
@pytest.mark.parametrize(
    ("length_s", "period_s", "bend_hz"), [(0.3, 1, 0), (0.15, 0.7, 500), (0.6, 4, 200)]
)
def test_a_looping_mooring_squeak_is_no_alert(
    tmp_path, starter, seconds, length_s, period_s, bend_hz
):
    along = np.linspace(0, 1, round(length_s * 48000))
    hz = 5000 + bend_hz * np.sin(2 * np.pi * along)
    squeak = 0.2 * np.sin(2 * np.pi * np.cumsum(hz) / 48000) * np.hanning(len(along))
    loop = np.resize(np.pad(squeak, (round((period_s - length_s) * 48000), 0)), seconds * 48000)
    path = write_sound(tmp_path / "squeak.wav", loop + sea(seconds, 48000), 48000)
    assert hear_file(path, *starter).verdict.level == Level.LOG


@pytest.mark.parametrize("hum_hz", [0, 50, 1000])
def test_hiss_and_steady_hum_are_nothing(tmp_path, starter, hum_hz):
    hum = 0.1 * np.sin(2 * np.pi * hum_hz * np.arange(240_000) / 24000)
    assert hear_file(write_sound(tmp_path / "a.wav", hum + sea(10)), *starter).verdict.is_nothing


def test_a_real_humpback_that_was_never_taught_reaches_the_inbox(shared_data, starter):
    path = next((shared_data / "recorder_files").glob("*humpback*"))
    verdict = hear_file(path, *starter).verdict
    assert verdict.level != Level.LOG
    assert "Mysticeti" in [taxon.name for taxon in verdict.lineage]

from pathlib import Path

import numpy as np
import pytest
import soundfile

from tests.support.collections import write_csv, write_sound
from tests.support.command import rows
from trapline.terms import Sense
from trapline_training.dataset import Example
from trapline_training.evaluation import Bench
from trapline_training.loading import load_dataset
from trapline_training.papers import acoustic, textures
from trapline_training.papers.spectrograms import spectrogram
from trapline_training.papers.tuned_resnet import TunedResNetLearner
from trapline_training.recipe import RecipeOptions

pytestmark = pytest.mark.usefixtures("own_cache")

PULSES_HZ = {"Physeter macrocephalus": 8, "Orcinus orca": 0}


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("calls")
    listed = [
        {
            "path": write_sound(folder / f"{label} {n}.wav", pulses_hz=pulses_hz).name,
            "label": label,
            "site": f"{label} bay {n % 2}",
        }
        for label, pulses_hz in PULSES_HZ.items()
        for n in range(20)
    ]
    return write_csv(folder / "calls.csv", listed)


def test_a_tone_lies_at_its_frequency_and_level_whatever_the_files_rate(tmp_path):
    path = Path(tmp_path, "tone.wav")
    soundfile.write(path, 0.1 * np.sin(2 * np.pi * 5512.5 * np.arange(48_000) / 48_000), 48_000)
    picture = spectrogram(Example(path, "tone"))
    assert picture.shape == (513, 800)
    assert (picture[:, 400].argmax(), picture[:, 400].max()) == (256, 212)
    texture = textures.texture(Example(path, "tone"))
    assert (len(texture), texture.sum()) == (59, pytest.approx(1))


def test_every_classifier_tells_clicks_from_noise(manifest):
    bench = Bench(load_dataset([manifest]))
    plans = {"wep2": acoustic.protocol_plans(bench)["wep2"]}
    runs = list(acoustic.run_methods(bench, plans, list(textures.CLASSIFIERS), None))
    assert len(runs) == 19
    assert [run.method for run in runs if run.evaluation.scores.accuracy.value < 0.75] == []


def test_a_second_run_fits_nothing_again(manifest, monkeypatch):
    bench = Bench(load_dataset([manifest]))
    plans = acoustic.protocol_plans(bench)
    first = list(acoustic.run_methods(bench, plans, ["tree-gini"], None))
    monkeypatch.setitem(acoustic.METHODS, "tree-gini", lambda *_: pytest.fail("fitted again"))
    again = list(acoustic.run_methods(bench, plans, ["tree-gini"], None))
    assert [run.summary() for run in again] == [run.summary() for run in first]


def test_the_command_scores_each_protocol_and_the_identical_classes(manifest, tmp_path):
    found = rows("compare", manifest, "--method", "knn-euclidean-1", cwd=tmp_path)
    assert [(row["protocol"][:4], row["examples"]) for row in found] == [
        *[("wep1", 40), ("wep2", 20), ("wep3", 40)],
        *[("wep1", 40), ("wep2", 20)],
    ]
    assert "On identical classes" in (tmp_path / "calls-comparison.report.html").read_text()


def test_the_papers_own_table_gives_the_papers_conclusion():
    published = {
        "wep1": "38.78 39.89 43.25 59.53 61.03 61.08 59.54 59.13 57.16 57.83 58.20 57.53 56.29 "
        "64.62 12.09 50.75 46.91 54.54 47.29 78.10",
        "wep2": "18.45 11.65 10.44 18.45 16.02 17.48 16.50 17.48 19.17 17.72 18.20 17.96 17.72 "
        "13.35 1.46 13.11 16.02 12.38 13.11 24.27",
        "wep3": "16.56 12.39 10.36 17.02 17.29 17.38 17.38 16.09 17.20 17.20 18.86 17.94 17.38 "
        "13.69 9.62 13.13 14.24 11.84 15.07 21.38",
    }
    samples = {name: np.array(text.split(), float) for name, text in published.items()}
    found = {d.between: d.summary()["differ"] for d in acoustic.rank_tests(samples)}
    assert found == {
        ("wep1", "wep2", "wep3"): True,
        ("wep1", "wep2"): True,
        ("wep1", "wep3"): True,
        ("wep2", "wep3"): False,
    }


def test_the_fine_tuned_resnet_names_clips_that_it_has_not_heard(tmp_path):
    for label, pulses_hz in PULSES_HZ.items():
        for number in range(4):
            write_sound(tmp_path / label / f"{number}.wav", pulses_hz=pulses_hz)
    dataset = load_dataset([tmp_path])
    assert dataset.sense == Sense.HYDROPHONE
    fitted = TunedResNetLearner(dataset, RecipeOptions()).fit(np.array([0, 1, 4, 5]), np.arange(8))
    assert fitted.predict(np.array([2, 3, 6, 7])).argmax(axis=1).tolist() == [0, 0, 1, 1]

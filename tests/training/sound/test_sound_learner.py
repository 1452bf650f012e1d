from dataclasses import replace

import numpy as np
import pytest
import soxr

from tests.support.command import rows
from tests.support.sounds import HIGH, LOW, call, replayed, sea, write_sound
from trapline.card import pack
from trapline.errors import ConfigError, InputError
from trapline.hydrophone.classify import hear_file, score_file
from trapline.model import Model
from trapline.taxonomy import shipped
from trapline.terms import Level, Sense
from trapline.verdict import Judge
from trapline.watchlist import WatchList
from trapline_training.dataset import Dataset, Example
from trapline_training.recipe import RecipeOptions
from trapline_training.sound.learner import SoundLearner

TAUGHT = np.arange(16)


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    """Sixteen clips to teach, and then the awkward shapes that a recording may have."""
    folder, examples = tmp_path_factory.mktemp("calls"), []

    def add(sound, label=LOW, **options):
        path = write_sound(folder / f"{len(examples)}.wav", sound)
        examples.append(Example(path, label, **options))

    for number in range(8):
        for label in (LOW, HIGH):
            add(call(3, at_s=[number / 4], label=label, sweep=1.5 + number / 10), label)
    add(call(0.6, at_s=[0]))
    add(call(8, at_s=[6], label=HIGH), HIGH)
    add(np.r_[np.zeros(120_000), call(70, at_s=[3, 50, 60])])
    add(call(30, at_s=[20]), span_s=(19.5, 22))
    add(np.zeros(24000))
    add(sea(3, seed=1), "fish", other=True)
    return Dataset("calls", Sense.HYDROPHONE, tuple(examples), shipped())


@pytest.fixture(scope="module")
def learner(dataset):
    return SoundLearner(dataset, RecipeOptions())


@pytest.fixture(scope="module")
def fitted(dataset, learner):
    return learner.fit(TAUGHT, np.arange(len(dataset.examples)))


@pytest.fixture(scope="module")
def model(fitted, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "calls.tflite"
    path.write_bytes(pack(fitted.graph(), fitted.card))
    return Model(path)


@pytest.fixture(scope="module")
def judge(model):
    return Judge(model.card, WatchList.load("canary-marine"))


def test_what_is_evaluated_is_what_the_exported_file_gives(dataset, fitted, model):
    exported = [score_file(example.path, model, example.span_s) for example in dataset.examples]
    np.testing.assert_allclose(fitted.predict(np.arange(len(exported))), exported, atol=1e-3)
    np.testing.assert_allclose(np.sum(exported, axis=1), 1, atol=1e-5)


def test_new_calls_are_named_and_the_sea_is_nothing_without_any_being_taught(dataset, model, judge):
    verdicts = [hear_file(dataset.examples[i].path, model, judge).verdict for i in (17, 18, 20, 21)]
    assert [verdict.label for verdict in verdicts] == [HIGH, LOW, "nothing", "nothing"]
    assert [verdict.level for verdict in verdicts] == [Level.ALERT] * 2 + [Level.LOG] * 2


def test_one_call_at_two_rates_scores_alike_in_evaluation_and_station(
    tmp_path, dataset, model, judge
):
    sound = call(3, 96000, at_s=[0.7], sweep=1.75)
    paths = [
        write_sound(tmp_path / f"{rate}.wav", soxr.resample(sound, 96000, rate), rate)
        for rate in (48000, 96000)
    ]
    both = (*dataset.examples[:16], *(Example(path, LOW) for path in paths))
    fitted = SoundLearner(replace(dataset, examples=both), RecipeOptions()).fit(
        TAUGHT, np.arange(18)
    )
    evaluated = fitted.predict(np.array([16, 17]))
    heard = [replayed([path], model, judge)[0].best.probabilities for path in paths]
    np.testing.assert_allclose(heard, evaluated, atol=1e-3)
    np.testing.assert_allclose(*heard, atol=0.02)
    commands = [rows(name, paths[1], "-m", model.path)[0] for name in ("classify", "simulate")]
    for row in commands:
        assert (row["label"], row["confidence"]) == (LOW, pytest.approx(heard[1].max(), abs=0.01))


@pytest.mark.parametrize("indices", [[0, 1], [0, 21], [0, 2, 4, 20, 21]])
def test_very_few_examples_from_one_site_still_give_a_model(dataset, learner, indices):
    fitted = learner.fit(np.array(indices), np.zeros(len(dataset.examples), int))
    names = [label.name for label in fitted.card.labels]
    assert set(names) == {
        "nothing",
        "Cetacea",
        *(dataset.examples[index].label for index in indices),
    }
    assert names[fitted.predict(np.array([0]))[0].argmax()] == LOW


def test_an_animal_among_the_others_is_background_and_no_call(dataset, learner):
    fitted = learner.fit(np.array([0, 1, 21]), np.arange(len(dataset.examples)))
    roots = {label.name: label.lineage[0].name for label in fitted.card.labels}
    assert (roots["fish"], roots[LOW]) == ("nothing", "Animalia")


def test_calls_that_are_only_silence_are_refused(dataset, learner):
    with pytest.raises(InputError, match="only silence"):
        learner.fit(np.array([20, 21]), np.arange(len(dataset.examples)))


def test_options_for_pictures_are_refused(dataset):
    with pytest.raises(ConfigError, match="for pictures"):
        SoundLearner(dataset, RecipeOptions(fine_tune=True))

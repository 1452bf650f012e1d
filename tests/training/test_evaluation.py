import numpy as np
import pytest

from tests.support.collections import ColourLearner, pictures_of
from tests.support.models import BLUE, GREEN, RED, card_of
from trapline.errors import InputError
from trapline.model import Model
from trapline_training.evaluation import Bench
from trapline_training.papers.fitting import Unexported

pytestmark = pytest.mark.usefixtures("own_cache")


def evaluated(dataset, learner=None):
    bench = Bench(dataset)
    return bench.try_recipe("colours", learner or ColourLearner(dataset), bench.plan(None))


class FixedLearner:
    """Gives each class the same probabilities, whatever it was taught."""

    def __init__(self, dataset, labels, rows):
        self.card = card_of(*labels)
        self.rows = np.array([rows[example.label] for example in dataset.examples])

    def fit(self, indices, groups):
        return Unexported(self.card, lambda chosen: self.rows[chosen])


def test_each_example_is_answered_once_by_a_model_that_never_saw_it(tmp_path):
    dataset = pictures_of(tmp_path, [{"label": label} for label in (RED, GREEN, BLUE)] * 5)
    learner = ColourLearner(dataset)
    evaluation = evaluated(dataset, learner)
    assert sorted(answer.index for answer in evaluation.answers) == list(range(15))
    assert all(answer.index not in learner.taught[answer.fold] for answer in evaluation.answers)
    assert evaluation.summary()["accuracy"] == 1


def test_a_model_that_learns_the_place_shows_its_inflation(tmp_path):
    class PlaceLearner(ColourLearner):
        def fit(self, indices, groups):
            seen = {groups[index]: self.labels[index] == GREEN for index in indices}
            guess = lambda i: seen.get(groups[i], False)  # noqa: E731
            return Unexported(card_of(RED, GREEN), lambda c: np.eye(2)[[int(guess(i)) for i in c]])

    rows = [{"label": (RED, GREEN)[site % 2], "site": str(site)} for site in range(4)] * 6
    dataset = pictures_of(tmp_path, rows)
    summary = evaluated(dataset, PlaceLearner(dataset)).summary()
    assert (summary["accuracy"], summary["random_folds_accuracy"]) == (0.5, 1)


def test_a_class_of_one_site_is_not_scored_and_that_is_said(tmp_path):
    rows = [{"label": label, "site": site} for label in (RED, GREEN) for site in "ABC"]
    evaluation = evaluated(pictures_of(tmp_path, rows + [{"label": BLUE, "site": "A"}] * 2))
    assert set(evaluation.scores.classes) == {RED, GREEN}
    assert f"no other fold has their class: {BLUE} (2)" in evaluation.notes[-1]


def test_own_labels_compete_for_accuracy_and_all_labels_for_the_strict_one(tmp_path):
    rows = [{"label": RED}, {"label": GREEN}, {"label": "hose", "other": True}] * 3
    dataset = pictures_of(tmp_path, rows)
    answers = {RED: [0.3, 0.1, 0, 0.6], GREEN: [0, 1, 0, 0], "hose": [0.9, 0, 0.1, 0]}
    learner = FixedLearner(dataset, (RED, GREEN, "hose", "unfamiliar"), answers)
    scores = evaluated(dataset, learner).scores
    assert (scores.accuracy.value, scores.accuracy.examples) == (1, 6)
    assert scores.strict_accuracy.value == 0.5
    assert scores.others["hose"].taken_for_own.value == 1
    assert (scores.alert_recall.value, scores.false_alerts.value) == (0, 0.5)


def test_a_models_extra_labels_count_towards_the_class_above_them(tmp_path):
    dataset = pictures_of(tmp_path, [{"label": "empty"}, {"label": "snake"}] * 3)
    answers = {"empty": [0.1, 0.3, 0.3, 0.3, 0], "snake": [0.4, 0.1, 0, 0, 0.5]}
    learner = FixedLearner(dataset, ("empty", "snake", "nothing", "hose", RED), answers)
    assert evaluated(dataset, learner).scores.strict_accuracy.value == 1


def test_accuracy_is_given_for_each_value_of_a_column(tmp_path):
    rows = [{"label": label, "set": "easy"} for label in (RED, GREEN)] * 5
    rows += [{"label": RED, "looks": GREEN, "set": "wild"}, {"label": RED, "set": "wild"}]
    found = evaluated(pictures_of(tmp_path, rows)).by_column("set")
    assert {value: rate.value for value, rate in found.items()} == {"easy": 1, "wild": 0.5}


def test_a_model_file_is_scored_at_the_rank_it_knows_and_unknown_classes_are_wrong(
    tmp_path, colour_model
):
    rows = [{"label": RED}, {"label": "Gallotia stehlini", "looks": GREEN}, {"label": "empty"}]
    dataset = pictures_of(tmp_path, [*rows, {"label": "Naja naja", "looks": RED}])
    evaluation = Bench(dataset).try_model(Model(colour_model), None)
    assert [answer.right for answer in evaluation.answers] == [True, True, True, False]
    assert f"Gallotia stehlini is scored as {GREEN}" in evaluation.notes[0]
    assert "count as wrong: Naja naja" in evaluation.notes[1]


def test_one_class_alone_does_not_win_by_default(tmp_path, colour_model):
    dataset = pictures_of(tmp_path, [{"label": RED}, {"label": RED, "looks": BLUE}])
    assert Bench(dataset).try_model(Model(colour_model), None).scores.accuracy.value == 0.5


@pytest.mark.parametrize(
    ("labels", "cause"), [([RED, RED], "one class"), ([RED, GREEN], "no class")]
)
def test_too_little_to_learn_from_is_refused(tmp_path, labels, cause):
    with pytest.raises(InputError, match=cause):
        evaluated(pictures_of(tmp_path, [{"label": label} for label in labels]))

"""What a model said about each example that it had not seen."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from trapline.camera.classify import search_file
from trapline.camera.looks import Eye
from trapline.card import Card, Label
from trapline.errors import InputError
from trapline.hydrophone.classify import score_file
from trapline.model import Model
from trapline.taxonomy import Lineage, key
from trapline.terms import Level, Sense
from trapline.verdict import Judge
from trapline.watchlist import WatchList
from trapline_training.dataset import Dataset, Example
from trapline_training.folds import Plan
from trapline_training.progress import tracked
from trapline_training.recipe import Learner

OWN_CLASSES = "classes"
"""The key in a card's `data` under which stand the classes that did not come with `--other`."""

_STAND_IN_RANKS = ("species", "genus", "family")


@dataclass(frozen=True)
class Answer:
    index: int
    fold: int
    truth: str
    other: bool
    guess: str
    """The likeliest of the data set's own classes."""
    confidence: float
    """The guess's probability."""
    best: str
    """The likeliest of all the model's labels, "nothing" and "unfamiliar" among them."""
    watched: bool
    """The watch list wants an alert for the true class."""
    concern: float
    alerted: bool

    @property
    def right(self) -> bool:
        return self.guess == self.truth


def cross_validate(
    dataset: Dataset, learner: Learner, plan: Plan, groups: np.ndarray, watch_list: WatchList
) -> list[Answer]:
    """An own class that a fold's training lacks cannot be named, and is not scored in that fold."""
    examples, answers = dataset.examples, []
    for fold, split in enumerate(tracked(plan.splits, f"Fitting {plan.name}")):
        taught = {examples[index].label for index in split.train}
        test = [int(i) for i in split.test if examples[i].other or examples[i].label in taught]
        if test and len(taught) > 1:
            fitted = learner.fit(split.train, groups)
            rivals = {examples[i].label for i in split.train if not examples[i].other}
            reader = _Reader(dataset, fitted.card, watch_list, rivals)
            rows = fitted.predict(np.array(test))
            answers += [
                reader.answer(index, fold, examples[index].label, row)
                for index, row in zip(test, rows, strict=True)
            ]
    if all(answer.other for answer in answers):
        raise InputError(f"{plan.name} leave no class with examples both to learn from and to test")
    return answers


def ask_model(
    dataset: Dataset, model: Model, indices: Sequence[int], watch_list: WatchList
) -> tuple[list[Answer], list[str]]:
    """Scores an exported file through the station's own code. Also gives notes on its labels."""
    card, examples = model.card, dataset.examples
    truths = {label: _as_known(label, dataset, card) for label in dataset.labels}
    own = {example.label for example in examples if not example.other}
    trained = card.data.get(OWN_CLASSES)
    rivals = {truths[label] for label in own} | set(
        map(str, trained) if isinstance(trained, dict) else ()
    )
    reader = _Reader(dataset, card, watch_list, rivals)
    notes = [
        f"{label} is scored as {truths[label]}, the rank at which the model knows it."
        for label in sorted(own)
        if key(truths[label]) != key(label)
    ]
    if unknown := sorted(label for label in own if truths[label] not in reader.names):
        notes.append(
            f"The model has no label for these, which count as wrong: {', '.join(unknown)}."
        )
    answers = []
    for index in tracked(indices, f"Scoring {model.path.name}"):
        row = _as_the_station_scores(examples[index], model, reader.judge)
        answers.append(reader.answer(index, 0, truths[examples[index].label], row))
    return answers, notes


def _as_the_station_scores(example: Example, model: Model, judge: Judge) -> np.ndarray:
    if model.card.sense == Sense.HYDROPHONE:
        return score_file(example.path, model, example.span_s)
    return search_file(example.path, Eye(model, judge)).scores.probabilities


def _as_known(label: str, dataset: Dataset, card: Card) -> str:
    """The card's name for a class: its own, else that of its genus or family if that is a label."""
    names = {key(known.name): known.name for known in card.labels}
    taxa = {key(k.lineage[-1].name): k.name for k in card.labels}
    above = reversed(dataset.taxonomy.lineage(label))
    stand_ins = (taxa.get(key(taxon.name)) for taxon in above if taxon.rank in _STAND_IN_RANKS)
    return names.get(key(label)) or next(filter(None, stand_ins), label)


class _Reader:
    """Reads a card's probabilities in the data set's terms.

    A label of the card counts towards the class that it lies under, so "hose" is "empty".
    """

    def __init__(
        self, dataset: Dataset, card: Card, watch_list: WatchList, rivals: Collection[str]
    ) -> None:
        self._dataset, self._card, self._watch_list = dataset, card, watch_list
        self.judge = Judge(card, watch_list)
        self._watched: dict[str, bool] = {}
        class_at = {self._lineage(name): name for name in sorted(rivals)}
        counted = [
            label.name if label.name in rivals else self._nearest(label, class_at)
            for label in card.labels
        ]
        self.names = sorted(set(counted))
        self._sums = np.equal.outer(self.names, counted).astype(float)
        competing = np.isin(self.names, list(rivals))
        # One class alone would always win, so then it must beat every label.
        self._competing = competing if competing.sum() > 1 else np.ones_like(competing)

    def answer(self, index: int, fold: int, truth: str, probabilities: np.ndarray) -> Answer:
        summed = self._sums @ probabilities
        guess = np.where(self._competing, summed, -1).argmax()
        return Answer(
            index=index,
            fold=fold,
            truth=truth,
            other=self._dataset.examples[index].other,
            guess=self.names[guess],
            confidence=float(summed[guess]),
            best=self.names[summed.argmax()],
            watched=self._is_watched(truth),
            concern=self.judge.concern(probabilities),
            alerted=self.judge.decide(probabilities).level == Level.ALERT,
        )

    def _is_watched(self, name: str) -> bool:
        if name not in self._watched:
            alone = (Label(name=name, lineage=self._lineage(name)),)
            judge = Judge(self._card.model_copy(update={"labels": alone}), self._watch_list)
            self._watched[name] = judge.concern(np.ones(1)) > 0
        return self._watched[name]

    def _lineage(self, name: str) -> Lineage:
        carded = (label.lineage for label in self._card.labels if label.name == name)
        return next(carded, None) or self._dataset.taxonomy.lineage(name)

    @staticmethod
    def _nearest(label: Label, class_at: dict[Lineage, str]) -> str:
        above = (label.lineage[:depth] for depth in range(len(label.lineage), 0, -1))
        return next((class_at[lineage] for lineage in above if lineage in class_at), label.name)

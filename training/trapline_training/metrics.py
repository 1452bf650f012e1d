"""Scores, with intervals that allow for examples of one site being alike."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from trapline_training.answers import Answer

K = TypeVar("K", int, str)

_Z_95 = 1.96


@dataclass(frozen=True)
class Rate:
    value: float
    low: float
    high: float
    """With `low`, the 95% interval."""
    examples: int

    def __str__(self) -> str:
        return f"{self.value:.1%} ({100 * self.low:.0f} to {100 * self.high:.0f})"


@dataclass(frozen=True)
class Spread:
    """Over the folds, as both papers give their scores."""

    mean: float
    deviation: float

    def __str__(self) -> str:
        return f"{100 * self.mean:.2f} ({100 * self.deviation:.2f})"


@dataclass(frozen=True)
class ClassScores:
    recall: Rate
    precision: Rate | None
    f1: float
    alerted: float
    watched: bool


@dataclass(frozen=True)
class OtherScores:
    taken_for_own: Rate
    """One of the data set's own classes was the likeliest of all labels."""
    alerted: float
    watched: bool


@dataclass(frozen=True)
class Scores:
    accuracy: Rate
    """On the data set's own classes, which alone compete."""
    strict_accuracy: Rate
    """On the same examples, where "nothing" and every other label may win too."""
    macro_recall: float
    over_folds: dict[str, Spread]
    classes: dict[str, ClassScores]
    others: dict[str, OtherScores]
    alert_recall: Rate | None
    false_alerts: Rate | None


def rate(hits: Sequence[bool], groups: np.ndarray) -> Rate:
    """Wilson's interval, on as many independent examples as the groups' scatter is worth."""
    members = np.unique(groups, return_inverse=True)[1]
    sizes, group_hits = np.bincount(members), np.bincount(members, np.array(hits, float))
    total = len(hits)
    share = float(group_hits.sum() / total)
    worth = float(total**2 / (sizes**2).sum())  # What is left if a group is all one example.
    scatter = float(((group_hits - share * sizes) ** 2).sum()) / total**2
    if scatter > 0 and len(sizes) > 1:
        variance = scatter * len(sizes) / (len(sizes) - 1)
        worth = float(np.clip(share * (1 - share) / variance, worth, total))
    pull = _Z_95**2 / worth
    centre = (share + pull / 2) / (1 + pull)
    reach = (pull * share * (1 - share) + pull**2 / 4) ** 0.5 / (1 + pull)
    return Rate(
        share, max(0.0, min(share, centre - reach)), min(1.0, max(share, centre + reach)), total
    )


def rate_of(
    answers: Sequence[Answer], groups: np.ndarray, hit: Callable[[Answer], bool] = lambda a: a.right
) -> Rate:
    return rate([hit(answer) for answer in answers], groups[[answer.index for answer in answers]])


def sorted_by(answers: Iterable[Answer], value: Callable[[Answer], K]) -> dict[K, list[Answer]]:
    heaps: dict[K, list[Answer]] = {}
    for answer in answers:
        heaps.setdefault(value(answer), []).append(answer)
    return dict(sorted(heaps.items()))


def score(answers: Sequence[Answer], groups: np.ndarray) -> Scores:
    own = [answer for answer in answers if not answer.other]
    guessed = sorted_by(own, lambda a: a.guess)
    classes = {
        label: ClassScores(
            recall=rate_of(heap, groups),
            precision=rate_of(guessed[label], groups) if label in guessed else None,
            f1=_precision_recall_f1(heap, len(guessed.get(label, ())))[2],
            alerted=float(np.mean([answer.alerted for answer in heap])),
            watched=heap[0].watched,
        )
        for label, heap in sorted_by(own, lambda a: a.truth).items()
    }
    others = {
        label: OtherScores(
            taken_for_own=rate_of(heap, groups, lambda a: a.best in classes),
            alerted=float(np.mean([answer.alerted for answer in heap])),
            watched=heap[0].watched,
        )
        for label, heap in sorted_by((a for a in answers if a.other), lambda a: a.truth).items()
    }
    wanted, unwanted = ([a for a in answers if a.watched == side] for side in (True, False))
    return Scores(
        accuracy=rate_of(own, groups),
        strict_accuracy=rate_of(own, groups, lambda a: a.best == a.truth),
        macro_recall=float(np.mean([scores.recall.value for scores in classes.values()])),
        over_folds=_over_folds(own),
        classes=classes,
        others=others,
        alert_recall=rate_of(wanted, groups, lambda a: a.alerted) if wanted else None,
        false_alerts=rate_of(unwanted, groups, lambda a: a.alerted) if unwanted else None,
    )


def _over_folds(own: Sequence[Answer]) -> dict[str, Spread]:
    """Precision, recall and F1 are means over the classes that a fold tests."""
    rows = []
    for fold in sorted_by(own, lambda a: a.fold).values():
        guessed = sorted_by(fold, lambda a: a.guess)
        by_class = [
            _precision_recall_f1(heap, len(guessed.get(label, ())))
            for label, heap in sorted_by(fold, lambda a: a.truth).items()
        ]
        rows.append([np.mean([answer.right for answer in fold]), *np.mean(by_class, axis=0)])
    names = ("accuracy", "precision", "recall", "f1")
    return {
        name: Spread(float(values.mean()), float(values.std()))
        for name, values in zip(names, np.transpose(rows), strict=True)
    }


def _precision_recall_f1(of_class: Sequence[Answer], guesses: int) -> tuple[float, float, float]:
    hits = sum(answer.right for answer in of_class)
    return hits / max(guesses, 1), hits / len(of_class), 2 * hits / (guesses + len(of_class))

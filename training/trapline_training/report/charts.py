"""The numbers behind the page's charts. Positions run from 0 to 1, upwards and to the right."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trapline_training.answers import Answer

THRESHOLDS = np.linspace(0, 1, 101)
MAX_MATRIX_CLASSES = 60


@dataclass(frozen=True)
class Confusion:
    guesses: list[str]
    rows: dict[str, list[int]]


@dataclass(frozen=True)
class TradeOff:
    """Shares at each of `THRESHOLDS`."""

    by_watch_list: bool
    misses: list[float]
    false: list[float]


def confusion(own: Sequence[Answer]) -> Confusion:
    """Of very many classes, those with the most mistakes."""
    counts = Counter((answer.truth, answer.guess) for answer in own)
    mistakes = Counter(answer.truth for answer in own if not answer.right)
    worst_first = sorted({answer.truth for answer in own}, key=lambda t: (-mistakes[t], t))
    truths = sorted(worst_first[:MAX_MATRIX_CLASSES])
    guesses = truths + sorted({g for t, g in counts if t in truths and g not in truths})
    return Confusion(guesses, {truth: [counts[truth, g] for g in guesses] for truth in truths})


def trade_off(answers: Sequence[Answer]) -> TradeOff:
    """Where the watch list wants all of the classes or none, a wrong name is the false alert."""
    wanted = [answer.concern for answer in answers if answer.watched]
    unwanted = [answer.concern for answer in answers if not answer.watched]
    if not (by_watch_list := bool(wanted and unwanted)):
        wanted = [a.confidence if a.right else -1 for a in answers if not a.other]
        unwanted = [-1 if a.right else a.confidence for a in answers]

    def reaching(values: list[float]) -> np.ndarray:
        return np.asarray(np.greater_equal.outer(values, THRESHOLDS).mean(axis=0))

    return TradeOff(by_watch_list, (1 - reaching(wanted)).tolist(), reaching(unwanted).tolist())

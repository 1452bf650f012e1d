"""Which examples must stay on one side of every split.

A model that meets one site, day or animal on both sides is scored on its memory of backgrounds,
recorders and individuals, and does far worse at a new place.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from trapline.taxonomy import key
from trapline_training.dataset import Dataset, Example
from trapline_training.likeness import look_alikes

SITE, DATE, INDIVIDUAL = "site", "date", "individual"
TIE_COLUMNS = (SITE, DATE, INDIVIDUAL, "visit", "sequence")
LARGEST_GROUP_BY_DATE = 0.8
"""Stations that run on the same days chain into one group. Past this share, dates are let go."""

_BLANKS = frozenset({"", "-", "?", "na", "n/a", "#n/a", "nan", "null", "none", "unknown"})
_TIME_OF_DAY = re.compile(r"[t ]\d{1,2}:\d\d.*")
_LET_GO = ((), (DATE,), (SITE,), (SITE, DATE), (SITE, DATE, INDIVIDUAL), TIE_COLUMNS)
"""From the strictest grouping down, for data that a stricter one would leave in one piece."""


@dataclass(frozen=True)
class Groups:
    numbers: np.ndarray
    """One for each example."""
    columns: tuple[str, ...]
    """The manifest's columns that they keep whole."""
    tied_share: float
    """Of the data set's own examples, how many have a value in one of those columns."""
    duplicates: list[np.ndarray]
    """The indices of each set of near-duplicates."""
    notes: tuple[str, ...]


def tie(example: Example, column: str) -> str:
    """The cell in one spelling. A blank forms no group."""
    value = key(example.columns.get(column, ""))
    if value in _BLANKS:
        return ""
    return _TIME_OF_DAY.sub("", value) if column == DATE else value


def find_groups(dataset: Dataset) -> Groups:
    examples = dataset.examples
    own = np.array([not example.other for example in examples])
    labels = np.array([example.label for example in examples])
    ties = {column: [tie(example, column) for example in examples] for column in TIE_COLUMNS}
    ties = {column: values for column, values in ties.items() if any(values)}
    alone = np.arange(len(examples))
    likeness = _joined(alone, look_alikes(dataset))
    recordings = _sharing([str(example.path) for example in examples])

    def grouped(columns: Iterable[str]) -> np.ndarray:
        return _joined(likeness, [*recordings, *(s for c in columns for s in _sharing(ties[c]))])

    def largest(numbers: np.ndarray) -> float:
        return float(np.bincount(numbers[own]).max() / own.sum())

    notes = []
    for let_go in _LET_GO:
        columns = tuple(column for column in ties if column not in let_go)
        numbers = grouped(columns)
        chained = {SITE, DATE} <= set(columns) and largest(numbers) > max(
            LARGEST_GROUP_BY_DATE, largest(grouped(c for c in columns if c != DATE))
        )
        if not chained and _can_score(labels[own], numbers[own]):
            break
    else:
        if not _can_score(labels[own], numbers[own]) and len(set(numbers)) < len(examples):
            numbers = alone
            notes.append(
                "The classes hold too few different scenes or recordings to keep like files "
                "together, so the score is optimistic."
            )
    if lost := [column for column in ties if column not in columns]:
        notes.append(
            f"Keeping each {' and '.join(lost)} whole would leave too little to test on, so the "
            "folds split them, and the score may be optimistic."
        )
    tied = [any(ties[column][index] for column in columns) for index in np.flatnonzero(own)]
    duplicates = _sharing([f"set {number}" for number in likeness])
    return Groups(numbers, columns, float(np.mean(tied)), duplicates, tuple(notes))


def one_site_classes(dataset: Dataset) -> list[str]:
    sites: dict[str, set[str]] = {}
    for example in dataset.examples:
        if not example.other:
            sites.setdefault(example.label, set()).add(tie(example, SITE))
    return sorted(label for label, found in sites.items() if len(found) == 1 and any(found))


def _can_score(labels: np.ndarray, numbers: np.ndarray) -> bool:
    """Whether two classes can each be on both sides, or the only one can."""
    spread = Counter(label for label, _ in set(zip(labels, numbers, strict=True)))
    return sum(count > 1 for count in spread.values()) >= min(2, len(spread))


def _sharing(values: Sequence[str]) -> list[np.ndarray]:
    """The indices of each value that occurs more than once."""
    indices: dict[str, list[int]] = {}
    for index, value in enumerate(values):
        indices.setdefault(value, []).append(index)
    return [np.array(found) for value, found in indices.items() if value and len(found) > 1]


def _joined(numbers: np.ndarray, sets: Iterable[np.ndarray]) -> np.ndarray:
    """Merges the groups that each set of indices touches, the smaller into the largest."""
    numbers = numbers.copy()
    members: dict[int, list[int]] = {}
    for index, number in enumerate(numbers.tolist()):
        members.setdefault(number, []).append(index)
    for indices in sets:
        touched = np.unique(numbers[indices]).tolist()
        kept, *merged = sorted(touched, key=lambda number: -len(members[number]))
        for number in merged:
            numbers[members[number]] = kept
            members[kept] += members.pop(number)
    return numbers

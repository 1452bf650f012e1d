"""Splits a data set into what a model learns from and what it is tested on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from trapline.errors import InputError
from trapline.taxonomy import key
from trapline_training.dataset import Dataset
from trapline_training.groups import SITE, Groups, one_site_classes, tie
from trapline_training.protocols import PROTOCOL_COLUMNS, RANDOM, build_protocols

USUAL_FOLDS = 5
MAX_FOLDS = 100
MOSTLY_TIED = 0.5
"""The share of examples that need a site, a date or an individual for the folds to go by them."""

_TRAIN, _TEST = "train", "test"
_SIDES = {"training": _TRAIN, "testing": _TEST, "valid": "val", "validation": "val"}


@dataclass(frozen=True)
class Split:
    train: np.ndarray
    test: np.ndarray


@dataclass(frozen=True)
class Plan:
    name: str
    splits: tuple[Split, ...]
    notes: tuple[str, ...] = ()
    filtered: bool = False
    """Trapline's own folds by the manifest's ties, to be shown beside random ones."""


def deal(labels: Sequence[object], groups: np.ndarray, count: int, seed: int = 0) -> np.ndarray:
    """A fold for each example. Groups stay whole, and each class is spread as evenly as they allow.

    There are fewer folds than `count` if there are fewer groups.
    """
    classes = np.unique(np.asarray(labels), return_inverse=True)[1]
    members = np.unique(groups, return_inverse=True)[1]
    shares = np.zeros((members.max() + 1, classes.max() + 1), np.float32)
    np.add.at(shares, (members, classes), 1 / np.bincount(classes)[classes])
    order = np.random.default_rng(seed).permutation(len(shares))
    order = order[np.argsort(-shares.sum(axis=1)[order], kind="stable")]
    held = np.zeros((count, shares.shape[1]))
    fold_of = np.zeros(len(shares), int)
    for group in order:
        fold_of[group] = np.lexsort((held.sum(axis=1), held @ shares[group]))[0]
        held[fold_of[group]] += shares[group]
    return fold_of[members]


def choose_plan(dataset: Dataset, groups: Groups, folds: str | None, seed: int = 0) -> Plan:
    """`folds` is a manifest's column, a number of folds, or one of the paper's protocols."""
    choice = (folds or str(USUAL_FOLDS)).strip().casefold()
    columns = {column for e in dataset.examples if not e.other for column in e.columns if column}
    if choice in columns:
        values = [example.columns.get(choice, "") for example in dataset.examples]
        plan = given_plan(dataset, groups, choice, values, seed)
    elif choice in PROTOCOL_COLUMNS:
        values = build_protocols(dataset.examples, seed)[choice]
        if not any(values):
            needs = "ten examples" if choice == RANDOM else "enough examples from two sites"
            raise InputError(f"no class has {needs}, as the protocol {choice} asks")
        plan = given_plan(dataset, groups, choice, values, seed)
    elif choice.isdecimal():
        plan = _grouped_plan(dataset, groups, int(choice), seed)
    else:
        raise InputError(
            f"--folds {folds}: the data has no such column (it has: "
            f"{', '.join(sorted(columns)) or 'none'}). A number, wep1, wep2 or wep3 would also do"
        )
    if lonely := one_site_classes(dataset):
        note = f"Only one site, so nothing is known of them elsewhere: {', '.join(lonely)}."
        return replace(plan, notes=(*plan.notes, note))
    return plan


def random_plan(dataset: Dataset, count: int = USUAL_FOLDS, seed: int = 0) -> Plan:
    labels = [example.label for example in dataset.examples]
    splits = _each_fold(deal(labels, np.arange(len(labels)), count, seed))
    return Plan(f"{len(splits)} random folds", splits)


def given_plan(
    dataset: Dataset, groups: Groups, name: str, values: Sequence[str], seed: int = 0
) -> Plan:
    """Blank values are left out. Examples from `--other` that have none are dealt out."""
    folds = np.array([_SIDES.get(key(value), key(value)) for value in values], object)
    other = np.array([example.other for example in dataset.examples])
    names = sorted(set(folds[~other]) - {""}, key=lambda fold: (len(fold), fold))
    if one_split := {_TRAIN} < set(names) <= {_TRAIN, _TEST, "val"}:
        names = [_TEST if _TEST in names else "val", *[_TRAIN] * (USUAL_FOLDS - 1)]
    elif _TRAIN in names:
        raise InputError(f"--folds {name}: beside train, write only test: {', '.join(names[:9])}")
    elif not 2 <= len(names) <= MAX_FOLDS:
        raise InputError(f"--folds {name} gives {len(names)} folds: 2 to {MAX_FOLDS} are needed")
    if (unplaced := np.flatnonzero(other & ~np.isin(folds, names))).size:
        labels = [dataset.examples[index].label for index in unplaced]
        dealt = deal(labels, groups.numbers[unplaced], len(names), seed)
        folds[unplaced] = np.array(names, object)[dealt]
    splits = tuple(
        Split(np.flatnonzero((folds != fold) & (folds != "")), np.flatnonzero(folds == fold))
        for fold in (names[:1] if one_split else names)
    )
    title = f"the split in {name}" if one_split else f"the {len(splits)} folds of {name}"
    return Plan(title, splits, _leak_notes(dataset, groups, splits))


def _grouped_plan(dataset: Dataset, groups: Groups, count: int, seed: int) -> Plan:
    if not 2 <= count <= MAX_FOLDS:
        raise InputError(f"--folds {count}: 2 to {MAX_FOLDS} folds are needed")
    labels = [example.label for example in dataset.examples]
    splits = _each_fold(deal(labels, groups.numbers, count, seed))
    if groups.tied_share >= MOSTLY_TIED:
        name = f"{len(splits)} folds by {' and '.join(groups.columns)}"
        caution = ("The data has no sites, so the score may be optimistic at a new place.",)
        notes = groups.notes or caution * (SITE not in groups.columns)
        return Plan(name, splits, notes, filtered=True)
    notes = groups.notes or (
        f"{'Most files have' if groups.columns else 'The data has'} no site, date or individual, "
        "so the score may be optimistic: expect less at a new place.",
    )
    return Plan(f"{len(splits)} random folds, like files kept together", splits, notes)


def _each_fold(folds: np.ndarray) -> tuple[Split, ...]:
    return tuple(
        Split(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold))
        for fold in np.unique(folds)
    )


def _leak_notes(dataset: Dataset, groups: Groups, splits: Sequence[Split]) -> tuple[str, ...]:
    """Folds that the user chose are kept as they are, and what they let through is said."""

    def straddling(set_of: Mapping[int, object]) -> int:
        sides = (
            [
                {set_of[i] for i in side.tolist() if i in set_of}
                for side in (split.train, split.test)
            ]
            for split in splits
        )
        return len({shared for train, test in sides for shared in train & test})

    own = ((index, e) for index, e in enumerate(dataset.examples) if not e.other)
    places = {index: (e.label, site) for index, e in own if (site := tie(e, SITE))}
    notes = []
    if not places:
        notes.append("The data has no sites, so the score may be optimistic.")
    elif straddling(places):
        notes.append(
            "These folds test classes at sites where they were trained: the score flatters."
        )
    copies = {int(i): number for number, alike in enumerate(groups.duplicates) for i in alike}
    if count := straddling(copies):
        notes.append(f"Sets of near-duplicates on both sides: {count}. They flatter the score.")
    return tuple(notes)

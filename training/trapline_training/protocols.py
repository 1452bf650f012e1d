"""The acoustic paper's three protocols, built from each example's class and site by its rules.

They keep a site whole only within a class, which is weaker than Trapline's own folds.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import cycle
from pathlib import Path

import numpy as np

from trapline.errors import InputError
from trapline.tables import read_table
from trapline.taxonomy import key
from trapline_training.dataset import Example
from trapline_training.groups import SITE, tie
from trapline_training.manifest import label_of, write_manifest

RANDOM, TRAIN_TEST, TWO_FOLDS = "wep1", "wep2", "wep3"
PROTOCOL_COLUMNS = {RANDOM: "wep1_fold", TRAIN_TEST: "wep2_split", TWO_FOLDS: "wep3_fold"}
SECOND_SPECIES_COLUMN = "also_species"
RANDOM_FOLDS = 10
MIN_EXAMPLES = 10
"""Of a class, and in the third protocol of a class in each fold."""
TRAINING_SHARE = 0.7


def build_protocols(examples: Sequence[Example], seed: int = 0) -> dict[str, list[str]]:
    """Each protocol's fold for each example, as a manifest would hold it: blank if left out."""
    classes: dict[str, list[int]] = {}
    for index, example in enumerate(examples):
        if example.label and not example.other and not tie(example, SECOND_SPECIES_COLUMN):
            classes.setdefault(example.label, []).append(index)
    folds = {name: [""] * len(examples) for name in PROTOCOL_COLUMNS}
    rng, turns, lead = np.random.default_rng(seed), cycle(range(1, RANDOM_FOLDS + 1)), 0
    for _, members in sorted(classes.items()):
        if len(members) < MIN_EXAMPLES:
            continue
        for index in rng.permutation(members):
            folds[RANDOM][index] = str(next(turns))
        site_of = {index: site for index in members if (site := tie(examples[index], SITE))}
        sizes = Counter(site_of.values())
        if len(sizes) < 2:
            continue
        training = _sites_nearest(sizes, TRAINING_SHARE)
        larger = _sites_nearest(sizes, 0.5)
        in_larger = sum(sizes[site] for site in larger)
        in_smaller = len(site_of) - in_larger
        for index, site in site_of.items():
            folds[TRAIN_TEST][index] = "train" if site in training else "test"
        if in_smaller >= MIN_EXAMPLES:
            # The larger half goes to whichever fold is behind.
            for index, site in site_of.items():
                folds[TWO_FOLDS][index] = "1" if (site in larger) == (lead <= 0) else "2"
            lead += (in_larger - in_smaller) * (1 if lead <= 0 else -1)
    return folds


def add_protocols(table: Path, output: Path, seed: int = 0) -> dict[str, int]:
    """Copies a table of metadata with its fold columns made anew. Gives each protocol's classes."""
    rows = [row.cells for row in read_table(table, (SITE,))]
    examples = [Example(table, key(label_of(row)), columns=row) for row in rows]
    if not any(example.label for example in examples):
        raise InputError(f"{table}: no header line with the columns label, site")
    classes = {}
    for name, folds in build_protocols(examples, seed).items():
        for row, fold in zip(rows, folds, strict=True):
            row[PROTOCOL_COLUMNS[name]] = fold
        classes[name] = len({e.label for e, fold in zip(examples, folds, strict=True) if fold})
    write_manifest(output, rows)
    return classes


def _sites_nearest(sizes: Mapping[str, int], share: float) -> frozenset[str]:
    """The sites, not all, that hold half of the examples or more, and come nearest to the share."""
    total = sum(sizes.values())
    reachable: dict[int, frozenset[str]] = {0: frozenset()}
    for site, size in sorted(sizes.items()):
        for held, sites in list(reachable.items()):
            if held + size not in reachable:
                reachable[held + size] = sites | {site}
    candidates = (held for held in reachable if total / 2 <= held < total)
    return reachable[min(candidates, key=lambda held: abs(held - share * total))]

"""A picture model's labels: the user's classes, and the catch-alls that every model has."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from trapline.card import Label
from trapline.taxonomy import Lineage, Taxonomy
from trapline_training.pictures import imagenet
from trapline_training.pictures.kinds import TAXON_OF_KIND, Kind, imagenet_kinds, kind_of

SURE_SHARE = 0.6
"""A class that the taxonomy lacks is a snake or a lizard if ImageNet gives that kind this much."""


@dataclass(frozen=True)
class Labels:
    labels: tuple[Label, ...]
    kinds: np.ndarray
    index: dict[str, int]
    """Also of a catch-all's name, where the user has a class of the same meaning."""

    @classmethod
    def of(cls, names: Sequence[str], seen: np.ndarray, taxonomy: Taxonomy) -> Self:
        """`seen` has the ImageNet probabilities of the photos that `names` label."""
        labels, kinds = [], []
        for name, count in sorted(Counter(names).items()):
            share = seen[np.array(names) == name].mean(axis=0) @ imagenet_kinds()
            lineage, kind = _placed(taxonomy.lineage(name), share, taxonomy)
            labels.append(Label(name=name, lineage=lineage, examples=count))
            kinds.append(kind)
        index = {label.name: position for position, label in enumerate(labels)}
        meanings = {label.lineage: position for position, label in enumerate(labels)}
        for name in sorted(set(imagenet.labels())):
            lineage = taxonomy.lineage(name)
            index[name] = meanings.get(lineage, len(labels))
            if index[name] == len(labels):
                labels.append(Label(name=name, lineage=lineage))
                kinds.append(_placed(lineage, np.zeros(len(Kind)), taxonomy)[1])
        return cls(tuple(labels), np.array(kinds), index)

    def targets(self, names: Sequence[str] | np.ndarray) -> np.ndarray:
        return np.array([self.index[name] for name in names], int)

    def ranks_above_species(self) -> str:
        """For the card: a family's name must never be read as a species."""
        taught = (label for label in self.labels if label.examples)
        return ", ".join(
            f"{label.name} ({label.lineage[-1].rank})"
            for label in taught
            if label.lineage[-1].rank in ("genus", "family")
        )


def _placed(lineage: Lineage, share: np.ndarray, taxonomy: Taxonomy) -> tuple[Lineage, Kind]:
    kind = kind_of(lineage)
    if kind is not None:
        return lineage, kind
    kind = Kind(int(share.argmax()))
    # Otherwise teaching a model a new snake would take that snake out of the rule for all snakes.
    if kind in TAXON_OF_KIND and share[kind] >= SURE_SHARE:
        return (*taxonomy.lineage(TAXON_OF_KIND[kind]), *lineage), kind
    return lineage, kind

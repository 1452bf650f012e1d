"""The four broad kinds of thing. A head first chooses among these, and then within one."""

from enum import IntEnum
from functools import cache

import numpy as np

from trapline.taxonomy import NOTHING, UNFAMILIAR, Lineage, shipped
from trapline_training.pictures import imagenet


class Kind(IntEnum):
    SNAKE = 0
    LIZARD = 1
    OTHER_ANIMAL = 2
    NO_ANIMAL = 3


_KIND_OF_TAXON = {
    "Serpentes": Kind.SNAKE,
    "Lacertilia": Kind.LIZARD,
    "Animalia": Kind.OTHER_ANIMAL,
    NOTHING: Kind.NO_ANIMAL,
    UNFAMILIAR: Kind.NO_ANIMAL,
}
TAXON_OF_KIND = {Kind.SNAKE: "Serpentes", Kind.LIZARD: "Lacertilia"}


def kind_of(lineage: Lineage) -> Kind | None:
    """None for a name that the taxonomy lacks."""
    kinds = (_KIND_OF_TAXON.get(taxon.name) for taxon in reversed(lineage))
    return next((kind for kind in kinds if kind is not None), None)


@cache
def imagenet_kinds() -> np.ndarray:
    """A row for each ImageNet class, with a one in the column of its kind."""
    kinds = [kind_of(shipped().lineage(name)) for name in imagenet.labels()]
    return np.eye(len(Kind), dtype=np.float32).take(np.array(kinds), axis=0)

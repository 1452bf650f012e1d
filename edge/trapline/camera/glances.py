"""Further glances at a crop that left the model in doubt. Training scores photos the same way."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from trapline.camera.crops import WHOLE, cut
from trapline.card import Card
from trapline.sensing import Box
from trapline.taxonomy import NOTHING, UNFAMILIAR

SURE_PROBABILITY = 0.85
"""A label this likely needs no further glance."""
MAYBE_ANIMAL = 0.25
NEAR_SHARE, NEAREST_SHARE = 0.85, 0.65
"""The sides of the middles of a photo that are glanced at."""
CORE_MARGIN = 0.1


class Glance(NamedTuple):
    box: Box
    mirrored: bool = False

    def tile(self, rgb: np.ndarray, size: int) -> np.ndarray:
        """The model's input, from the pixels of the box."""
        return cut(rgb, WHOLE, size)[:, :: -1 if self.mirrored else 1]


def at_photo(width: int, height: int) -> list[Glance]:
    def middle(share: float) -> Box:
        side = share * math.sqrt(width * height)
        x, y = min(side / width, 1) / 2, min(side / height, 1) / 2
        return Box(0.5 - x, 0.5 - y, 0.5 + x, 0.5 + y)

    return [Glance(WHOLE, True), Glance(middle(NEAR_SHARE)), Glance(middle(NEAREST_SHARE), True)]


def at_body(body: Box) -> list[Glance]:
    """Context helps to find an animal, but a small one is named by its own pixels."""
    return [Glance(body), Glance(body.grown(-CORE_MARGIN), True)]


def animal_labels(card: Card) -> np.ndarray:
    return np.array([label.lineage[0].name not in (NOTHING, UNFAMILIAR) for label in card.labels])


def is_doubtful(probabilities: np.ndarray, animals: np.ndarray) -> bool:
    return bool(probabilities.max() < SURE_PROBABILITY and probabilities @ animals > MAYBE_ANIMAL)


def merged(rows: Sequence[np.ndarray]) -> np.ndarray:
    """The mean of several glances' probabilities, in which the surer ones count more."""
    return np.asarray(np.average(rows, axis=0, weights=np.max(rows, axis=1) ** 2))

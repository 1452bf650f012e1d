"""What `train`, `evaluate` and `compare` ask of a way to make a model."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from trapline.card import Card


@dataclass(frozen=True)
class RecipeOptions:
    """None leaves the choice to the recipe."""

    backbone: str | None = None
    weights: str | None = None
    """A local file, or "keras" for Keras's own ImageNet download."""
    size_px: int | None = None
    quantize: bool = True
    """False keeps float32, to measure what int8 costs."""
    fine_tune: bool = False
    seed: int = 0
    views: int | None = None
    """How many views of each photo teach the head."""


class Fitted(Protocol):
    @property
    def card(self) -> Card:
        """Its labels hold every class that it was fitted on, and may hold more."""

    def predict(self, indices: np.ndarray) -> np.ndarray:
        """What the exported file gives for these examples: a row each, a column for each label."""

    def graph(self) -> bytes:
        """The TFLite graph, ready for `trapline.card.pack`."""


class Learner(Protocol):
    """A recipe bound to a data set, made by `Learner(dataset, options)`. Folds share its work."""

    def fit(self, indices: np.ndarray, groups: np.ndarray) -> Fitted:
        """Fits on these examples alone, and chooses every setting and threshold among them.

        `groups` has a number for each example of the data set. Inner folds never split one.
        """

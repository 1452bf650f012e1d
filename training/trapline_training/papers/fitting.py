"""What the papers' recipes share: Adam, the loss, and a model that knows only its classes."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from trapline.card import Card, Label, Thresholds
from trapline.errors import ModelError
from trapline_training.dataset import Dataset

BATCH = 32

_LIKELIEST_WINS = Thresholds(alert=0.5, pooled=0.5, review=0.5)
_CLOSED_SET = "It names one of its classes whatever it is shown: for comparison, not for a station."


class Adam:
    """Changes its arrays in place. The constants are Keras's defaults."""

    def __init__(self, arrays: Sequence[np.ndarray], learning_rate: float = 1e-3) -> None:
        self._slots = [(array, np.zeros_like(array), np.zeros_like(array)) for array in arrays]
        self._learning_rate, self._steps = learning_rate, 0

    def step(self, gradients: Sequence[np.ndarray]) -> None:
        self._steps += 1
        stride = self._learning_rate * (1 - 0.999**self._steps) ** 0.5 / (1 - 0.9**self._steps)
        for (array, mean, square), gradient in zip(self._slots, gradients, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.001 * (gradient**2 - square)
            array -= stride * mean / (np.sqrt(square) + 1e-7)


def logit_gradient(logits: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Of the batch's mean cross-entropy."""
    gradient: np.ndarray = softmax(logits, axis=1)
    gradient[np.arange(len(classes)), classes] -= 1
    gradient /= len(classes)
    return gradient


def batches(count: int, rng: np.random.Generator) -> list[np.ndarray]:
    return np.split(rng.permutation(count), range(BATCH, count, BATCH))


def closed_set(dataset: Dataset, indices: np.ndarray, backbone: str) -> tuple[Card, np.ndarray]:
    """The card of a model fitted on these examples, and each one's place among its labels."""
    names = [dataset.examples[index].label for index in indices]
    counts = dict(sorted(Counter(names).items()))
    card = Card(
        name="paper",
        sense=dataset.sense,
        backbone=backbone,
        labels=tuple(
            Label(name=name, lineage=dataset.taxonomy.lineage(name), examples=count)
            for name, count in counts.items()
        ),
        preprocessing={},
        thresholds=_LIKELIEST_WINS,
        notes=(_CLOSED_SET,),
    )
    places = {name: place for place, name in enumerate(counts)}
    return card, np.array([places[name] for name in names])


@dataclass(frozen=True)
class Unexported:
    """A fitted method of the acoustic paper. It can be scored, but no station can run it."""

    card: Card
    predict: Callable[[np.ndarray], np.ndarray]

    def graph(self) -> bytes:
        raise ModelError("the acoustic paper's methods can be scored, but make no model file")

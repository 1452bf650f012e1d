"""The int8 backbone, which turns a crop into the features that a head is fitted to."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from trapline.model import SharedGraph
from trapline_training.cache import cached_graph, cached_vectors, digest
from trapline_training.network.backbones import Pretrained
from trapline_training.network.convert import to_tflite
from trapline_training.network.graft import Graft
from trapline_training.network.quantize import to_int8
from trapline_training.pictures import imagenet
from trapline_training.pictures.samples import GROUNDS, THINGS, sample
from trapline_training.pictures.scenery import random_square

logger = logging.getLogger(__name__)

REVISION = 4
"""Raise it when the graph or the views change, so that cached results are made anew."""
PEAK_SHARE = 0.15
"""The mean over a crop dilutes a small animal, so this much of each feature's peak is added."""


@dataclass(frozen=True)
class Features:
    """A row for each crop."""

    embeddings: np.ndarray
    imagenet: np.ndarray
    """The backbone's own probabilities."""

    def __getitem__(self, rows: np.ndarray) -> "Features":
        return Features(self.embeddings[rows], self.imagenet[rows])


@dataclass(frozen=True)
class Picture:
    """A crop that is made only if its features are not in the cache."""

    key: str
    make: Callable[[], np.ndarray]


class Extractor:
    def __init__(self, graph: bytes, size_px: int) -> None:
        self.graph, self.size_px = graph, size_px
        self._key = digest(graph, REVISION)
        self._run = SharedGraph(graph)

    @classmethod
    def from_pretrained(cls, pretrained: Pretrained, size_px: int, *, quantize: bool) -> Self:
        def build() -> bytes:
            logger.info("Converting %s. This happens once.", pretrained.backbone.name)
            return graph_of(pretrained.build_classifier(size_px, size_px), quantize=quantize)

        return cls(
            cached_graph(digest(pretrained.key, size_px, quantize, REVISION), build), size_px
        )

    @cached_property
    def prototypes(self) -> np.ndarray:
        """The direction in which each ImageNet class lies from the rest."""
        weights = Graft.onto(self.graph).last_compact_weights()
        return np.asarray(weights - weights.mean(axis=0))

    def features(self, pictures: Sequence[Picture]) -> Features:
        rows = self.outputs(pictures)
        return Features(rows[:, : -imagenet.CLASSES], rows[:, -imagenet.CLASSES :])

    def outputs(self, pictures: Sequence[Picture]) -> np.ndarray:
        """All of the graph's outputs, in one flat row for each picture."""
        keys = [digest(self._key, picture.key) for picture in pictures]
        return np.array(cached_vectors(keys, pictures, self._compute, task="Looking at photos"))

    def _compute(self, picture: Picture) -> np.ndarray:
        return np.concatenate(self._run(picture.make()), axis=None)


def feature_map(classifier: Any) -> Any:
    """The tensor that a Keras classifier pools for its last layer."""
    pooling = [x for x in classifier.layers if type(x).__name__ == "GlobalAveragePooling2D"]
    return pooling[-1].input


def graph_of(classifier: Any, *, quantize: bool) -> bytes:
    """From RGB in 0 to 255 to two outputs: the embedding, and ImageNet's probabilities."""
    import keras

    base = keras.Model(classifier.input, feature_map(classifier))
    shape = base.input_shape[1:]
    graph = to_tflite(lambda pixels: base(pixels, training=False), shape)
    if quantize:
        # Not the user's photos: adding some would then change the graph, and empty the cache.
        rng = np.random.default_rng(0)
        samples = (
            random_square(sample(name), shape[0], rng, 0.4) for name in (GROUNDS + THINGS) * 2
        )
        graph = to_int8(graph, samples)
    graft = Graft.onto(graph)
    mean, peak = (graft.reduce(name, graft.outputs[0], [1, 2]) for name in ("MEAN", "REDUCE_MAX"))
    share = graft.binary("MUL", peak, graft.constant(np.array([PEAK_SHARE])))
    kernel, bias = classifier.layers[-1].get_weights()
    classes = graft.softmax(graft.compact_dense(mean, kernel.T, bias))
    return graft.finish(graft.binary("ADD", mean, share), classes)

"""The reptile paper's frozen base, with its average pooling, as a float32 TFLite graph."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from trapline.model import Graph
from trapline_training.cache import cached_graph, digest
from trapline_training.network.backbones import Backbone, Pretrained
from trapline_training.network.convert import to_tflite
from trapline_training.papers.resume import remembered

PAPER_SIZE_PX = 200
_TIMED_RUNS = 3


@dataclass(frozen=True)
class Footprint:
    parameters: int
    trainable: int
    size_mb: float
    latency_ms: float
    """CPU time of one picture on one thread of this computer."""


def base_graph(pretrained: Pretrained, size_px: int) -> bytes:
    return _converted(pretrained.key, size_px, lambda: pretrained.build(size_px, size_px))


def footprint(backbone: Backbone, classes: int, size_px: int, graph: bytes | None) -> Footprint:
    """Without a graph, one with random weights is measured: it is as large and as fast."""
    untrained = cache(lambda: backbone.construct(size_px, size_px, top=False))
    frozen = remembered(lambda: untrained().count_params(), "parameters", backbone.name)
    graph = graph or _converted(f"random {backbone.name}", size_px, untrained)
    run = Graph(graph)
    picture = np.random.default_rng(0).integers(0, 256, run.input_shape)
    trainable = (len(run(picture)[0]) + 1) * classes
    seconds = []
    for _ in range(_TIMED_RUNS):
        start = time.thread_time()
        run(picture)
        seconds.append(time.thread_time() - start)
    return Footprint(frozen + trainable, trainable, len(graph) / 1e6, min(seconds) * 1e3)


def _converted(weights_key: str, size_px: int, build: Callable[[], Any]) -> bytes:
    def convert() -> bytes:
        import keras

        base = build()
        graph = to_tflite(lambda x: keras.ops.mean(base(x), (1, 2)), (size_px, size_px, 3))
        keras.backend.clear_session()
        return graph

    return cached_graph(digest("pooled float32", weights_key, size_px), convert)

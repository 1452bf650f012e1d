"""Runs a model file."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from trapline.card import unpack
from trapline.errors import ModelError

CORES = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1

_FIRST_USE = threading.Lock()


@contextmanager
def without_first_notice() -> Iterator[None]:
    """LiteRT announces its delegate once in a process, straight to standard error."""
    if not _FIRST_USE.acquire(blocking=False):
        yield
        return
    original = os.dup(2)
    with Path(os.devnull).open("wb") as nowhere:
        os.dup2(nowhere.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(original, 2)
        os.close(original)


class Graph:
    """One TFLite interpreter with one input. Each thread needs its own."""

    def __init__(self, source: Path | bytes, *, threads: int = 1) -> None:
        content = {"model_content" if isinstance(source, bytes) else "model_path": source}
        self._interpreter = Interpreter(**content, num_threads=threads)
        with without_first_notice():
            self._interpreter.allocate_tensors()
        self._input = self._interpreter.get_input_details()[0]
        self._outputs = [output["index"] for output in self._interpreter.get_output_details()]

    @property
    def input_shape(self) -> tuple[int, ...]:
        """Without the batch axis."""
        return tuple(int(side) for side in self._input["shape"][1:])

    def __call__(self, tile: np.ndarray) -> list[np.ndarray]:
        batch = tile[np.newaxis].astype(self._input["dtype"], copy=False)
        self._interpreter.set_tensor(self._input["index"], batch)
        self._interpreter.invoke()
        return [self._interpreter.get_tensor(index)[0] for index in self._outputs]


class SharedGraph(threading.local):
    """Gives each thread an interpreter of its own, at its first call."""

    def __init__(self, source: bytes) -> None:
        self._source = source
        self._graph: Graph | None = None

    def __call__(self, tile: np.ndarray) -> list[np.ndarray]:
        self._graph = self._graph or Graph(self._source)
        return self._graph(tile)


@dataclass(frozen=True)
class Scores:
    probabilities: np.ndarray
    """One for each of the card's labels; they sum to 1."""
    person: float = 0.0
    """From 0 to 1. Above one half, a person may be in the picture."""


class Model:
    def __init__(self, path: Path, *, threads: int = 1) -> None:
        self.path = path
        self.card, digest = unpack(path)
        self.id = f"{self.card.name}@{digest[:8]}"
        try:
            self._graph = Graph(path, threads=threads)
        except (ValueError, RuntimeError) as error:
            raise ModelError(f"LiteRT cannot run {path}: {error}") from error

    @property
    def input_shape(self) -> tuple[int, ...]:
        return self._graph.input_shape

    def score(self, tile: np.ndarray) -> Scores:
        """Scores an RGB crop or a spectrogram of the input's shape."""
        probabilities, *person = self._graph(tile)
        return Scores(probabilities, person[0].item() if person else 0.0)

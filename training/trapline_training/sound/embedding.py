"""What the trunk computes for each example, and for its altered views. Computed once."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import cycle, islice

import numpy as np

from trapline.hydrophone.recordings import Recording
from trapline.hydrophone.spectrogram import FrontEnd, is_flat, over_background_db, tile_of
from trapline.hydrophone.stretches import CLIP_WINDOWS, clip_windows, is_clip, pieces
from trapline.model import SharedGraph
from trapline_training.cache import cached_vectors, digest
from trapline_training.dataset import Example
from trapline_training.sound import views

CALL_VIEWS = 4
NOISE_VIEWS = 16
"""Recordings of noise are few, and worth more than any that is generated."""
GENERATED_NOISES, GENERATED_CALLS = 1600, 800
MAX_TAUGHT_WINDOWS = 48
CALLING_SHARE = 0.25
"""Of a long recording of an animal, only this most eventful share is taken to hold its calls."""

_VERSION = 2
_SOUNDS_PER_KEY = 20


class Kind(IntEnum):
    TAUGHT = 0
    """A window of the recording, to learn from and to score."""
    UNTAUGHT = 1
    """One that is only scored."""
    FLAT = 2
    VIEW = 3
    BACKGROUND = 4


@dataclass(frozen=True)
class Embedded:
    """A row for each window in order, and then for each view."""

    kinds: np.ndarray
    pitches_hz: np.ndarray
    features: np.ndarray
    is_clip: bool


class Embedder:
    def __init__(self, trunk: bytes, front: FrontEnd) -> None:
        self._trunk, self._front = SharedGraph(trunk), front
        self._key = digest("sound", _VERSION, trunk, front)
        self._width = len(self._features(np.zeros((front.rows, front.frames))))

    def examples(self, examples: Sequence[Example], calls: Sequence[bool]) -> list[Embedded]:
        """`calls` says which are the sounds to be detected, and not noise."""
        contents = {path: digest(path) for path in {example.path for example in examples}}
        recordings = {path: Recording.from_file(path) for path in contents}
        jobs = [
            (recordings[e.path], e, call, digest(contents[e.path], e.span_s, bool(call)))
            for e, call in zip(examples, calls, strict=True)
        ]
        keys = [digest(self._key, job[-1]) for job in jobs]
        vectors = cached_vectors(keys, jobs, lambda job: self._embed(*job), task="Listening")
        embedded = []
        for example, vector in zip(examples, vectors, strict=True):
            begin_s, end_s = recordings[example.path].clamped(example.span_s)
            rows, clip = vector.reshape(-1, 2 + self._width), is_clip(end_s - begin_s, self._front)
            embedded.append(Embedded(rows[:, 0].astype(int), rows[:, 1], rows[:, 2:], clip))
        return embedded

    def generated_noise(self) -> np.ndarray:
        return self._generated(views.generated_noise, GENERATED_NOISES, "Generating sea noise")

    def generated_calls(self) -> np.ndarray:
        return self._generated(views.generated_call, GENERATED_CALLS, "Generating calls")

    def _generated(
        self, make: Callable[[FrontEnd, np.random.Generator], np.ndarray], count: int, task: str
    ) -> np.ndarray:
        def embed(seed: int) -> np.ndarray:
            random = np.random.default_rng([seed, count])
            sounds = (make(self._front, random) for _ in range(_SOUNDS_PER_KEY))
            return np.concatenate([self._features(self._front.levels_db(s)) for s in sounds])

        seeds = range(count // _SOUNDS_PER_KEY)
        keys = [digest(self._key, make.__name__, count, seed) for seed in seeds]
        return np.concatenate(cached_vectors(keys, seeds, embed, task=task)).reshape(count, -1)

    def _embed(self, recording: Recording, example: Example, call: bool, seed: str) -> np.ndarray:
        front, rows = self._front, []
        eventful: list[tuple[float, int, np.ndarray]] = []
        for index, samples in enumerate(self._windows(recording, example)):
            if is_flat(samples):
                rows.append(np.r_[Kind.FLAT, np.zeros(1 + self._width)].astype(np.float32))
                continue
            levels = front.levels_db(samples)
            rows.append(self._row(Kind.UNTAUGHT, levels, front.lone_pitch_hz(levels)))
            keep = heapq.heappush if len(eventful) < MAX_TAUGHT_WINDOWS else heapq.heappushpop
            keep(eventful, (float(np.quantile(over_background_db(levels), 0.995)), index, samples))
        count = max(CLIP_WINDOWS, round(CALLING_SHARE * len(rows))) if call else len(rows)
        taught = heapq.nlargest(count, eventful)
        for _, index, _ in taught:
            rows[index][0] = Kind.TAUGHT
        random = np.random.default_rng(int(seed, 16))
        sounds = [samples for _, _, samples in taught]
        for sound in islice(cycle(sounds), max(len(sounds), CALL_VIEWS if call else NOISE_VIEWS)):
            rows.append(self._row(Kind.VIEW, front.levels_db(views.view(sound, front, random))))
        for sound in sounds[::CLIP_WINDOWS] if call else ():
            levels = front.levels_db(views.background(sound, front, random))
            rows.append(self._row(Kind.BACKGROUND, levels))
        return np.concatenate(rows)

    def _windows(self, recording: Recording, example: Example) -> Iterator[np.ndarray]:
        for samples, _ in pieces(recording, self._front, example.span_s):
            yield from clip_windows(samples, self._front)

    def _row(self, kind: Kind, levels_db: np.ndarray, pitch_hz: float = 0.0) -> np.ndarray:
        return np.concatenate([[kind, pitch_hz], self._features(levels_db)], dtype=np.float32)

    def _features(self, levels_db: np.ndarray) -> np.ndarray:
        return np.asarray(self._trunk(tile_of(levels_db))[0])

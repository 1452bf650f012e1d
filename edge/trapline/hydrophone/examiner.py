"""From a stretch of sound to sightings."""

from collections import deque
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial

import numpy as np

from trapline.hydrophone.bouts import CALL_PROBABILITY, MEMORY_WINDOWS, Bouts, Window
from trapline.hydrophone.evidence import evidence_of
from trapline.hydrophone.spectrogram import FrontEnd, is_flat, tile_of
from trapline.hydrophone.stretches import Stretch, clip_windows
from trapline.model import Model
from trapline.sensing import Observation, Sighting

SILENCE_FAULT = "the hydrophone gives only silence: check its cable and its power"


@dataclass(eq=False)
class _Heard:
    stretch: Stretch
    window: Window
    reported: bool = False


class SoundExaminer:
    def __init__(self, model: Model) -> None:
        self.front = FrontEnd.of(model.card)
        self.bouts = Bouts(model.card)
        self.peak = self.bouts.silence.probabilities
        """The most telling probabilities so far, whether or not they made a sighting."""
        self._model = model
        self._recent: deque[_Heard] = deque(maxlen=MEMORY_WINDOWS)

    def examine(self, stretch: Stretch) -> Observation:
        if stretch.new_scene:
            self._recent.clear()
        sightings = self._in_clip(stretch) if stretch.is_clip else self._in_stream(stretch)
        if stretch.saved:
            fired, samples = stretch.saved
            scene = partial(evidence_of, samples, self.front)
            sightings.append(Sighting(fired, self.bouts.silence.probabilities, scene=scene))
        fault = SILENCE_FAULT if is_flat(stretch.samples) else stretch.fault
        return Observation(stretch.time, tuple(sightings), fault, stretch.new_scene)

    def _in_clip(self, stretch: Stretch) -> list[Sighting]:
        pieces = clip_windows(stretch.samples, self.front)
        windows = [self._score(samples) for samples in pieces]
        pooled = self._pool(windows, is_clip=True)
        if self.bouts.presence(pooled) < CALL_PROBABILITY:
            return []
        best = pieces[int(self.bouts.calls(windows).argmax())]
        return [self._sighting(stretch, best, pooled)]

    def _in_stream(self, stretch: Stretch) -> list[Sighting]:
        """A bout's first call is held back until a second one bears it out."""
        self._forget_before(stretch.time)
        self._recent.append(_Heard(stretch, self._score(stretch.samples)))
        windows = [heard.window for heard in self._recent]
        pooled = self._pool(windows, is_clip=False)
        if self.bouts.presence(pooled) < CALL_PROBABILITY:
            return []
        sightings = []
        for heard, call in zip(self._recent, self.bouts.calls(windows), strict=True):
            if call >= CALL_PROBABILITY and not heard.reported:
                heard.reported = True
                sightings.append(self._sighting(heard.stretch, heard.stretch.samples, pooled))
        return sightings

    def _forget_before(self, now: datetime) -> None:
        memory = timedelta(seconds=MEMORY_WINDOWS * self.front.window_s)
        while self._recent and abs(now - self._recent[0].stretch.time) > memory:
            self._recent.popleft()

    def _score(self, samples: np.ndarray) -> Window:
        if is_flat(samples):
            return self.bouts.silence
        levels = self.front.levels_db(samples)
        probabilities = self._model.score(tile_of(levels)).probabilities
        return Window(probabilities, self.front.lone_pitch_hz(levels))

    def _pool(self, windows: list[Window], *, is_clip: bool) -> np.ndarray:
        pooled = self.bouts.pool(windows, is_clip=is_clip)
        self.peak = max(pooled, self.peak, key=self.bouts.presence)
        return pooled

    def _sighting(self, stretch: Stretch, samples: np.ndarray, pooled: np.ndarray) -> Sighting:
        evidence = partial(evidence_of, samples, self.front)
        return Sighting(stretch.time, pooled, evidence, source=stretch.source)

"""The live source: hears without a gap, and passes on what the schedule or a pin asks for."""

import math
from collections import deque
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

import numpy as np
import soxr

from trapline.hydrophone.evidence import evidence_of
from trapline.hydrophone.settings import HydrophoneSettings
from trapline.hydrophone.soundcard import Block, Feed
from trapline.hydrophone.spectrogram import FrontEnd
from trapline.hydrophone.stretches import Cutter, Stretch
from trapline.sensing import Evidence
from trapline.triggers import Trigger

GAP_FAULT = "sound was lost: the station cannot keep up with the hydrophone"
SAVE_DELAY_S = 45
"""How long after an event its sound may still be asked for, as for a review that waits."""


class Capture:
    """The card stays open while resting, so that the sound just before a trigger is heard too."""

    def __init__(
        self, feed: Feed, settings: HydrophoneSettings, front: FrontEnd, pin_factory: Any = None
    ) -> None:
        self._feed, self._settings, self._front = feed, settings, front
        self._trigger = Trigger(settings.pins, factory=pin_factory)
        kept_s = 2 * settings.save_around_s + SAVE_DELAY_S if settings.save_around_s else 0
        self._kept: deque[Stretch] = deque(maxlen=math.ceil(kept_s / front.window_s))
        self._ready: deque[Stretch] = deque()
        self._cutter = Cutter(front.window_samples)
        self._resampler: Any = None
        self._fault: str | None = None
        self._heard_s, self._awake_until_s = 0.0, -math.inf
        self._unheard: Stretch | None = None
        self._fired: datetime | None = None

    def open(self) -> None:
        self._resampler = None
        self._trigger.open()
        self._feed.open()

    def close(self) -> None:
        self._feed.close()
        self._trigger.close()

    def read(self) -> Stretch | None:
        while not self._ready:
            windows = self._cut(self._feed.read())
            for window in windows:
                self._schedule(window)
            if windows and not self._ready:
                return None
        return self._ready.popleft()

    def sound_around(self, time: datetime) -> list[Evidence]:
        """A spectrogram and a clip of `save_around_s` on each side, as far as it has been heard."""
        samples = self._around(time)
        return evidence_of(samples, self._front) if len(samples) else []

    def _cut(self, block: Block) -> list[Stretch]:
        front = self._front
        if self._resampler is None or block.after_gap:
            # Sound from both sides of a gap would meet in a click.
            self._resampler = soxr.ResampleStream(block.rate_hz, front.rate_hz, 1)
            self._cutter = Cutter(front.window_samples)
            self._fault = GAP_FAULT if block.after_gap else None
        self._heard_s += len(block.samples) / block.rate_hz
        if self._trigger.poll(self._heard_s):
            self._awake_until_s = self._heard_s + self._settings.listen_s
            self._fired = self._fired or block.end
        windows = self._cutter.cut(self._resampler.resample_chunk(block.samples))
        pending_s = (len(self._cutter.rest) + self._resampler.delay()) / front.rate_hz
        ends = block.end - timedelta(seconds=pending_s)
        return [
            Stretch(ends - timedelta(seconds=age * front.window_s), samples)
            for age, samples in zip(range(len(windows), 0, -1), windows, strict=True)
        ]

    def _schedule(self, window: Stretch) -> None:
        self._kept.append(window)
        saved = self._saved(window.time + timedelta(seconds=self._front.window_s))
        if not (self._is_listening() or saved):
            self._unheard = window
            return
        if self._unheard and self._heard_s < self._awake_until_s:
            self._ready.append(self._unheard)
        self._ready.append(replace(window, fault=self._fault or self._trigger.fault, saved=saved))
        self._unheard = self._fault = None

    def _is_listening(self) -> bool:
        settings = self._settings
        if self._heard_s < self._awake_until_s:
            return True
        if settings.rest_s:
            return self._heard_s % (settings.listen_s + settings.rest_s) < settings.listen_s
        return not settings.pins

    def _saved(self, now: datetime) -> tuple[datetime, np.ndarray] | None:
        """The sound around a pin's event, once all of it has been heard."""
        fired = self._fired
        if fired is None or abs(now - fired).total_seconds() < self._settings.save_around_s:
            return None
        self._fired, samples = None, self._around(fired)
        return (fired, samples) if len(samples) else None

    def _around(self, time: datetime) -> np.ndarray:
        reach_s, parts = self._settings.save_around_s, [np.empty(0, np.float32)]
        for window in self._kept.copy():
            at_s = (time - window.time).total_seconds()
            begin, end = (
                max(0, round((at_s + side * reach_s) * self._front.rate_hz)) for side in (-1, 1)
            )
            parts.append(window.samples[begin:end])
        return np.concatenate(parts)

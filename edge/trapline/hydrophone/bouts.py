"""Weighs the windows of the last minute together. Training scores its files by the same rules.

A station hears over a thousand windows an hour, so one window that sounds like a whale proves
little. An animal calls again; and what repeats at the very same pitch is a machine.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trapline.card import Card
from trapline.errors import ModelError
from trapline.taxonomy import NOTHING

MEMORY_WINDOWS = 20
"""About a minute, in which even a fin whale pulses several times."""
CALLS_NEEDED = 2
CALL_PROBABILITY = 0.5
SAME_PITCH_RATIO = 1.05


@dataclass(frozen=True, eq=False)
class Window:
    probabilities: np.ndarray
    pitch_hz: float = 0.0
    """That of a lone, narrow and high sound. Zero for any other."""


class Bouts:
    def __init__(self, card: Card) -> None:
        self._animals = np.array([label.lineage[0].name != NOTHING for label in card.labels])
        names = [label.name for label in card.labels]
        if NOTHING not in names:
            raise ModelError(f"{card.name} has no label '{NOTHING}', which a sound model needs")
        self.silence = Window(np.eye(len(names))[names.index(NOTHING)])

    def presence(self, probabilities: np.ndarray) -> float:
        """The probability of any animal."""
        return float(probabilities @ self._animals)

    def calls(self, windows: Sequence[Window]) -> np.ndarray:
        """Each window's presence, but zero for a squeak or a ping that another one repeats."""
        pitches = np.array([window.pitch_hz for window in windows])
        higher, lower = np.maximum.outer(pitches, pitches), np.minimum.outer(pitches, pitches)
        looped = (higher < SAME_PITCH_RATIO * lower).sum(axis=1) > 1
        return np.where(looped, 0.0, [self.presence(window.probabilities) for window in windows])

    def pool(self, windows: Sequence[Window], *, is_clip: bool) -> np.ndarray:
        """As likely an animal as the second surest call is or, in a clip, the surest."""
        calls = self.calls(windows)
        ranked = [*np.sort(calls)[::-1], *[0.0] * CALLS_NEEDED]
        presence = ranked[0 if is_clip else CALLS_NEEDED - 1]
        rows = np.array([window.probabilities for window in windows], np.float64)
        who = _shares(calls @ rows * self._animals)
        what = _shares(rows.sum(axis=0) * ~self._animals + 1e-12 * self.silence.probabilities)
        return np.asarray(presence * who + (1 - presence) * what)

    def peak(self, windows: Sequence[Window], *, is_clip: bool) -> np.ndarray:
        """The score of a whole recording: that of its most telling minute."""
        ends = range(min(len(windows), MEMORY_WINDOWS), len(windows) + 1)
        minutes = (windows[max(0, end - MEMORY_WINDOWS) : end] for end in ends)
        return max((self.pool(minute, is_clip=is_clip) for minute in minutes), key=self.presence)


def _shares(weights: np.ndarray) -> np.ndarray:
    return np.asarray(weights / (weights.sum() or 1))

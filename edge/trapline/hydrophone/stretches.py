"""Cuts a stream of samples into the stretches that are examined."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from trapline.hydrophone.recordings import Recording, Span
from trapline.hydrophone.spectrogram import FrontEnd

CLIP_WINDOWS = 4
"""A recording of up to this many windows is a clip: somebody has cut it out for what it holds."""
MIN_REST_SHARE = 0.2
"""What is left after the last whole window is heard if it fills this share of one."""


@dataclass(frozen=True, eq=False)
class Stretch:
    """One window of a stream, or a whole clip, at the front end's rate."""

    time: datetime
    samples: np.ndarray
    is_clip: bool = False
    source: str = ""
    new_scene: bool = False
    fault: str | None = None
    saved: tuple[datetime, np.ndarray] | None = None
    """When a pin fired, and the sound around that time."""


class Cutter:
    def __init__(self, size: int) -> None:
        self._size = size
        self.rest = np.empty(0, np.float32)

    def cut(self, samples: np.ndarray) -> list[np.ndarray]:
        """The windows that these samples complete."""
        joined = np.concatenate([self.rest, samples])
        *windows, self.rest = np.split(joined, range(self._size, len(joined) + 1, self._size))
        return windows


def is_clip(seconds: float, front: FrontEnd) -> bool:
    return seconds <= CLIP_WINDOWS * front.window_s


def clip_windows(samples: np.ndarray, front: FrontEnd) -> list[np.ndarray]:
    """Windows from end to end, which overlap as far as they must."""
    size = front.window_samples
    count = max(1, int(np.ceil(len(samples) / size - MIN_REST_SHARE)))
    starts = np.linspace(0, max(0, len(samples) - size), count).astype(int)
    return [samples[start : start + size] for start in starts]


def pieces(
    recording: Recording, front: FrontEnd, span_s: Span | None = None
) -> Iterator[tuple[np.ndarray, bool]]:
    """The samples of each stretch of a recording, and whether it is a clip."""
    begin_s, end_s = recording.clamped(span_s)
    blocks = recording.blocks(front.rate_hz, span_s)
    if is_clip(end_s - begin_s, front):
        yield np.concatenate([*blocks]), True
        return
    cutter = Cutter(front.window_samples)
    for block in blocks:
        yield from ((window, False) for window in cutter.cut(block))
    if len(cutter.rest) >= MIN_REST_SHARE * front.window_samples:
        yield cutter.rest, False

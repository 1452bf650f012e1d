"""Reads sound files of any rate, depth and length as a stream of one channel."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import soundfile
import soxr

from trapline.errors import InputError

MIN_RATE_HZ, MAX_RATE_HZ = 100, 2_000_000
MAX_CHANNELS = 64
MAX_HOURS = 72
MAX_WHOLE_SAMPLES = 2**27
"""For the few callers that hold a sound in memory."""
LOUDER_CHANNEL_RATIO = 2.0
"""Channels are not mixed, since they may cancel. One this much louder takes over from the last."""

_BLOCK_S = 3
_MAX_BLOCK_VALUES = 2**21

Span = tuple[float, float]
"""From and to, in seconds after the recording's start."""


@dataclass(frozen=True)
class Recording:
    path: Path
    rate_hz: int
    channels: int
    frames: int
    comment: str

    @classmethod
    def from_file(cls, path: Path) -> Self:
        """Reads only the header."""
        with _opened(path) as file:
            recording = cls(path, file.samplerate, file.channels, file.frames, file.comment)
        if not recording.frames:
            raise InputError(f"{path} holds no sound")
        if not MIN_RATE_HZ <= recording.rate_hz <= MAX_RATE_HZ:
            raise InputError(
                f"{path} has a rate of {recording.rate_hz} Hz, "
                f"outside {MIN_RATE_HZ} to {MAX_RATE_HZ:,} Hz"
            )
        if recording.channels > MAX_CHANNELS:
            raise InputError(f"{path} has {recording.channels} channels, over {MAX_CHANNELS}")
        if recording.seconds > MAX_HOURS * 3600:
            raise InputError(
                f"{path} is longer than {MAX_HOURS} hours, or its header gives no length: "
                "split it, or save it again"
            )
        return recording

    @property
    def seconds(self) -> float:
        return self.frames / self.rate_hz

    def clamped(self, span_s: Span | None) -> Span:
        begin_s, end_s = span_s or (0.0, self.seconds)
        if not 0 <= round(begin_s * self.rate_hz) < min(round(end_s * self.rate_hz), self.frames):
            raise InputError(
                f"{self.path} lasts {self.seconds:g} s, "
                f"and has no sound from {begin_s:g} to {end_s:g} s"
            )
        return begin_s, min(end_s, self.seconds)

    def blocks(self, rate_hz: int, span_s: Span | None = None) -> Iterator[np.ndarray]:
        """Float32 samples at this rate, a few seconds at a time."""
        begin, end = (round(second * self.rate_hz) for second in self.clamped(span_s))
        size = min(_BLOCK_S * self.rate_hz, _MAX_BLOCK_VALUES // self.channels)
        resampler, channel = soxr.ResampleStream(self.rate_hz, rate_hz, 1), 0
        with _opened(self.path) as file:
            file.seek(begin)
            for start in range(begin, end, size):
                block = file.read(min(size, end - start), "float32", always_2d=True)
                if not np.isfinite(block).all():
                    raise InputError(f"{self.path} is damaged: some samples are not numbers")
                if self.channels > 1 and len(block):
                    levels = np.ascontiguousarray(block.T).std(axis=1)
                    if levels.max() > LOUDER_CHANNEL_RATIO * levels[channel]:
                        channel = int(levels.argmax())
                samples = np.ascontiguousarray(block[:, channel])
                yield resampler.resample_chunk(samples, last=start + size >= end)


def read_sound(path: Path, rate_hz: int, span_s: Span | None = None) -> np.ndarray:
    """A whole sound, or a part of it, at this rate."""
    recording = Recording.from_file(path)
    begin_s, end_s = recording.clamped(span_s)
    if (end_s - begin_s) * rate_hz > MAX_WHOLE_SAMPLES:
        raise InputError(f"{path} is too long to be one example: select its calls in a Raven table")
    return np.concatenate([*recording.blocks(rate_hz, span_s)])


@contextmanager
def _opened(path: Path) -> Iterator[soundfile.SoundFile]:
    try:
        if not path.stat().st_size:
            raise InputError(f"{path} is empty")
        with soundfile.SoundFile(os.fsencode(path)) as file:
            yield file
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except soundfile.LibsndfileError as error:
        cause = error.error_string.removeprefix("Error : ").rstrip(".")
        raise InputError(f"{path} is damaged, or is no recording: {cause}") from error

"""The front end: from a window of sound to the picture that a model sees. Training shares it.

No one Fourier transform resolves both a fin whale's 20 Hz pulse and a dolphin's click, so the
band is split in three tiers, each with its own transform.
"""

from functools import cache
from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from trapline.card import Card
from trapline.errors import ModelError
from trapline.settings import describe

FRAME_S = 0.032
KNEE_HZ = 300.0
"""Rows are evenly spaced below this frequency, and by ratio above it."""
RANGE_DB = 70.0
"""Whatever lies this far under a window's peak is silence, such as a band above a file's rate."""
LOUD_DB = 10.0
"""Noise hardly ever rises this far over its own median."""
NARROW_OCTAVES, NARROW_SHARE = 0.5, 0.9
MIN_SQUEAK_HZ = 2000.0
"""Below this, whales too repeat one note."""

_FADE_S = 0.015
_CONTRAST_DB = (-6, 30)


class _Tier(NamedTuple):
    rate_hz: int | None
    """None for the front end's own."""
    up_to_hz: float
    frames_long: float
    per_frame: int
    """How many transforms are averaged into a frame, so that no click falls between two."""


_TIERS = (_Tier(750, 150, 8, 1), _Tier(3000, 1300, 8 / 3, 1), _Tier(None, np.inf, 2 / 3, 3))


class FrontEnd(BaseModel):
    """It stands in the model card, under `preprocessing`."""

    model_config = ConfigDict(frozen=True)

    version: Literal[1] = 1
    rate_hz: Literal[24000, 48000] = 24000
    low_hz: float = Field(10.0, gt=0)
    high_hz: float = Field(10000.0, le=24000)
    rows: int = 128
    frames: int = 96

    @classmethod
    def of(cls, card: Card) -> Self:
        try:
            return cls.model_validate(card.preprocessing)
        except ValidationError as error:
            raise ModelError(f"{card.name} has another front end: {describe(error)}") from error

    @property
    def window_s(self) -> float:
        return self.frames * FRAME_S

    @property
    def window_samples(self) -> int:
        return round(self.window_s * self.rate_hz)

    @property
    def row_hz(self) -> np.ndarray:
        """Each row's centre, from the lowest up."""
        return _edges_hz(self)[1:-1]

    def levels_db(self, window: np.ndarray) -> np.ndarray:
        """Rows by frames, from -RANGE_DB to 0 at the peak. A short sound repeats to fill them."""
        window = self._filled(window)
        spectrum = spectrum_of(window)
        tiers = []
        for tier, (taper, weights) in zip(_TIERS, _filters(self), strict=True):
            count = round(self.window_s * (tier.rate_hz or self.rate_hz))
            sound = np.fft.irfft(spectrum[: count // 2 + 1], count) if tier.rate_hz else window
            step = count // (self.frames * tier.per_frame)
            padded = np.pad(sound, (len(taper) - step) // 2, mode="wrap")
            bins = spectrum_of(sliding_window_view(padded, len(taper))[::step] * taper)
            power = (bins.real**2 + bins.imag**2).reshape(self.frames, tier.per_frame, -1)
            tiers.append(weights @ power.mean(axis=1).T)
        power = np.vstack(tiers)
        share = power / max(power.max(), np.finfo(np.float32).tiny)
        return np.asarray(10 * np.log10(share + np.float32(10 ** (-RANGE_DB / 10))))

    def lone_pitch_hz(self, levels_db: np.ndarray) -> float:
        """The pitch of a high sound that keeps to a narrow band, as a squeak does; else 0."""
        loud = np.maximum(over_background_db(levels_db) - LOUD_DB, 0)
        profile = np.sum(loud**2, axis=1)
        octaves = np.log2(self.row_hz / self.row_hz[profile.argmax()])
        # The strongest line may be the fundamental or its first overtone.
        lines = np.abs(octaves[:, None] - [-1, 0, 1]) < NARROW_OCTAVES / 2
        if profile[lines.any(axis=1)].sum() <= NARROW_SHARE * profile.sum():
            return 0.0
        pitch_hz = float(np.average(self.row_hz, weights=profile * lines[:, 1]))
        return pitch_hz if pitch_hz >= MIN_SQUEAK_HZ else 0.0

    def _filled(self, window: np.ndarray) -> np.ndarray:
        centred = window - window.mean(dtype=np.float64).astype(window.dtype)
        sound = self._eased((centred / (np.abs(centred).max() or 1)).astype(np.float32))
        if len(sound) == self.window_samples:
            return sound
        return self._eased(np.resize(sound, self.window_samples))

    def _eased(self, sound: np.ndarray) -> np.ndarray:
        """Fades the ends in place, since they meet, and a step there would look like a click."""
        count = min(round(_FADE_S * self.rate_hz), len(sound) // 2)
        rise = np.hanning(2 * count)[:count]
        sound[:count] *= rise
        sound[len(sound) - count :] *= rise[::-1]
        return sound


def spectrum_of(sound: np.ndarray) -> np.ndarray:
    """`rfft`, which numpy works out in float32, and so far faster, only when it has to scale."""
    spectrum = np.fft.rfft(sound, norm="forward")
    spectrum *= sound.shape[-1]
    return spectrum


def is_flat(samples: np.ndarray) -> bool:
    """Zeros, or a constant offset with the ripple that resampling gives it."""
    return not len(samples) or bool(np.ptp(samples) <= 1e-5 * np.abs(samples[0]))


def over_background_db(levels_db: np.ndarray) -> np.ndarray:
    """Removes each row's median, and with it the site, the recorder and any steady engine."""
    return np.asarray(levels_db - np.sort(levels_db, axis=1)[:, levels_db.shape[1] // 2, None])


def tile_of(levels_db: np.ndarray) -> np.ndarray:
    """What the backbone sees, as RGB from 0 to 255: red is what stands out, blue what is loud."""
    low_db, high_db = _CONTRAST_DB
    contrast = np.clip((over_background_db(levels_db) - low_db) / (high_db - low_db), 0, 1)
    loudness = np.clip(1 + levels_db / RANGE_DB, 0, 1)
    planes = np.stack([contrast, (contrast + loudness) / 2, loudness], axis=-1)
    return np.asarray(planes[::-1] * 255)


@cache
def _edges_hz(front: FrontEnd) -> np.ndarray:
    return np.geomspace(front.low_hz + KNEE_HZ, front.high_hz + KNEE_HZ, front.rows + 2) - KNEE_HZ


@cache
def _filters(front: FrontEnd) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each tier's taper and triangular filters, scaled so that white noise has no steps."""
    edges, filters, floor_hz = _edges_hz(front), [], 0.0
    for tier in _TIERS:
        rate_hz = tier.rate_hz or front.rate_hz
        taper = np.hanning(round(tier.frames_long * FRAME_S * rate_hz) + 1)[:-1]
        hz = np.fft.rfftfreq(len(taper), 1 / rate_hz)
        rows = np.flatnonzero((floor_hz <= front.row_hz) & (front.row_hz < tier.up_to_hz))
        weights = np.array([np.interp(hz, edges[row : row + 3], [0, 1, 0]) for row in rows])
        weights *= (edges[rows + 2] - edges[rows])[:, None] / weights.sum(axis=1, keepdims=True)
        weights *= rate_hz / front.rate_hz / np.sum(taper**2)
        filters.append((taper.astype(np.float32), weights.astype(np.float32)))
        floor_hz = tier.up_to_hz
    return filters

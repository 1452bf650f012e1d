"""Generated calls: tones that glide, with or without harmonics, at any pitch.

Recorded calls come from few places and are loud. These teach that a faint glide in any band is a
whale, though of no known species.
"""

import numpy as np
from scipy.ndimage import gaussian_filter1d, uniform_filter1d

from trapline.hydrophone.spectrogram import spectrum_of
from trapline_training.sound.synthetic import Random, log_uniform, ringing, wander

PITCH_HZ = (70, 7000)
MOAN_HZ = 350
"""Below this, a nearly level note is a whale. Above it, it is a sounder, a motor or a squeak."""
OVER_NOISE_DB = (16, 34)
"""A window's energy against the noise in one hertz of the same band."""
_KNOTS = 200


def whistles_in(noise: np.ndarray, rate_hz: int, random: Random) -> tuple[np.ndarray, float]:
    """The noise with a few calls in it, and their highest fundamental in Hz."""
    calls, pitch_hz, top_hz = np.zeros_like(noise), log_uniform(random, *PITCH_HZ), 0.0
    for _ in range(random.integers(1, 4)):
        length = int(log_uniform(random, 0.3, 2) * rate_hz)
        hz = np.minimum(
            pitch_hz * _glide(length, 0.2 if pitch_hz > MOAN_HZ else 0.06, random), 0.4 * rate_hz
        )
        start = random.integers(len(calls) - length)
        calls[start : start + length] += _voiced(hz, rate_hz, random)
        top_hz = max(top_hz, hz.max())
    calls = ringing(random, calls, log_uniform(random, 0.01, 0.8) * rate_hz)
    own, masking = (np.abs(spectrum_of(sound), dtype=float) ** 2 for sound in (calls, noise))
    density = np.average(uniform_filter1d(masking, 301), weights=own) * len(noise) / rate_hz
    gain = np.sqrt(10 ** (random.uniform(*OVER_NOISE_DB) / 10) * density / own.sum())
    return (noise + gain * calls).astype(np.float32), top_hz


def _glide(length: int, least: float, random: Random) -> np.ndarray:
    """Ratios of the pitch, whose logarithms span `least` or more."""
    curve = gaussian_filter1d(wander(random, _KNOTS, int(random.integers(1, 6))), _KNOTS / 25)
    curve = (curve - curve.mean()) / np.ptp(curve) * log_uniform(random, least, 1)
    along = np.interp(np.linspace(0, _KNOTS - 1, length), range(_KNOTS), curve)
    return np.asarray(np.exp(along + random.normal(0, 0.15)))


def _voiced(hz: np.ndarray, rate_hz: int, random: Random) -> np.ndarray:
    phase = (2 * np.pi * np.cumsum(hz) / rate_hz).astype(np.float32)
    voice = sum(
        np.sin(number * phase)
        * (number * hz < 0.46 * rate_hz)
        * random.lognormal(0, 0.7)
        / number**0.5
        for number in range(1, random.choice([1, 1, 2, 4, 8, 14]) + 1)
    )
    return np.asarray(voice * np.hanning(len(hz)) ** 0.4 * np.exp(0.4 * wander(random, len(hz), 6)))

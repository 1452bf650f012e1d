"""A synthesised humpback song. No recording went into it."""

from pathlib import Path

import numpy as np
import soundfile

from trapline_training.sound.synthetic import at_level, filtered

RATE_HZ = 24_000
LEAD_IN_S = 6.5
"""The sea alone, before the whale begins."""

_PHRASE = (
    (1.6, (170, 190, 260, 330, 310)),
    (1.1, (420, 610, 680, 560)),
    (1.9, (390, 370, 300, 240, 210)),
    (0.9, (250, 330, 520, 800)),
)
"""Each unit's seconds, and the pitches in Hz through which it glides."""
_PAUSE_S = 1.2
_HARMONICS = 7


def song(seconds: float = 30, seed: int = 0) -> np.ndarray:
    """Samples at RATE_HZ: moans and cries that echo in the noise of the sea."""
    random, count = np.random.default_rng(seed), round(seconds * RATE_HZ)
    units = [np.zeros(round(LEAD_IN_S * RATE_HZ))]
    while sum(map(len, units)) < count:
        for length_s, pitches_hz in _PHRASE:
            units.append(_unit(length_s, np.multiply(pitches_hz, random.uniform(0.93, 1.07))))
            units.append(np.zeros(round(_PAUSE_S * RATE_HZ)))
    echo = random.normal(size=RATE_HZ) * np.exp(-np.linspace(0, 8, RATE_HZ)) * 0.015
    echo[0] = 1
    size = count + RATE_HZ
    voice = np.fft.irfft(np.fft.rfft(np.concatenate(units)[:count], size) * np.fft.rfft(echo, size))
    sea = filtered(random.normal(size=count), RATE_HZ, lambda hz: 1 / (1 + hz / 300))
    return np.asarray(at_level(voice[:count], -22) + at_level(sea, -38))


def write_song(path: Path, seconds: float = 30) -> Path:
    soundfile.write(path, song(seconds), RATE_HZ)
    return path


def _unit(length_s: float, pitches_hz: np.ndarray) -> np.ndarray:
    along = np.linspace(0, 1, round(length_s * RATE_HZ))
    glide = np.polynomial.Polynomial.fit(np.linspace(0, 1, len(pitches_hz)), pitches_hz, 3)(along)
    phase = 2 * np.pi * np.cumsum(glide) / RATE_HZ
    voice = sum(np.sin(number * phase) / number**1.5 for number in range(1, _HARMONICS + 1))
    return np.asarray(voice * np.hanning(len(along)) ** 0.4)

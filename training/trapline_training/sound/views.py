"""A sound as other places and other recorders might have given it.

Calls and noises are altered alike, so that no trace of the altering tells one from the other.
"""

from functools import cache

import numpy as np
import soxr
from numpy.lib.stride_tricks import sliding_window_view

from trapline.hydrophone.spectrogram import FrontEnd, spectrum_of
from trapline_training.sound import synthetic
from trapline_training.sound.synthetic import Random, at_level, log_uniform
from trapline_training.sound.whistles import whistles_in

PITCH_SPREAD = 0.05
"""Of the natural logarithm of the speed. Much more blurs species that differ in pitch."""
SNR_DB = (0.0, 22.0)
LOWEST_TOP_HZ = 280.0
NARROWER_SHARE = 0.4
KEPT_POWER_SHARE = 0.6
"""A narrower band must leave this much of the sound, or its label would no longer be true."""
_BEDS = 128
_FADE_S = 0.05
_BACKGROUND_FRAME_S = 0.064


def view(sound: np.ndarray, front: FrontEnd, random: Random) -> np.ndarray:
    """At most a window long. `sound` should be no longer than one."""
    rate_hz, size = front.rate_hz, front.window_samples
    speed = np.exp(random.uniform(-PITCH_SPREAD, PITCH_SPREAD))
    sound = at_level(soxr.resample(sound - sound.mean(), rate_hz * speed, rate_hz, "MQ")[:size])
    if random.random() < 0.4:
        sound = _somewhere(sound, size, round(_FADE_S * rate_hz), random)
    bed = _some_bed(front, random)[: len(sound)]
    mixed = sound + bed * np.float32(10 ** (-random.uniform(*SNR_DB) / 20))
    return _recorded(np.pad(mixed, (0, size - len(mixed))), front, random)[: len(mixed)]


def generated_noise(front: FrontEnd, random: Random) -> np.ndarray:
    return _as_noise(synthetic.sea(random, front.window_samples, front.rate_hz), front, random)


def generated_call(front: FrontEnd, random: Random) -> np.ndarray:
    noise = _some_bed(front, random)
    if random.random() < 0.3:
        noise = synthetic.disturbed(noise, random, front.rate_hz)
    sound, pitch_hz = whistles_in(noise, front.rate_hz, random)
    return _at_times_narrower(sound, max(1.2 * pitch_hz, LOWEST_TOP_HZ), front, random)


def background(sound: np.ndarray, front: FrontEnd, random: Random) -> np.ndarray:
    """The same place and recorder without the animal, so that the place cannot stand for it."""
    size = min(len(sound), round(_BACKGROUND_FRAME_S * front.rate_hz))
    frames = sliding_window_view(sound - sound.mean(), size)[:: size // 2 + 1]
    levels = np.median(np.abs(np.fft.rfft(frames * np.blackman(size))), axis=0)
    white = random.standard_normal(front.window_samples, np.float32)
    known_hz = np.fft.rfftfreq(size, 1 / front.rate_hz)
    steady = synthetic.filtered(white, front.rate_hz, lambda hz: np.interp(hz, known_hz, levels))
    return _as_noise(steady, front, random)


def _as_noise(sound: np.ndarray, front: FrontEnd, random: Random) -> np.ndarray:
    """A whole window or, as people cut their clips, a part of one."""
    sound = synthetic.disturbed(sound, random, front.rate_hz)
    sound = _at_times_narrower(sound, LOWEST_TOP_HZ, front, random)
    sound = sound[: round(len(sound) * min(1, log_uniform(random, 0.15, 10)))]
    return view(sound, front, random) if random.random() < 0.5 else sound


def _at_times_narrower(
    sound: np.ndarray, lowest_hz: float, front: FrontEnd, random: Random
) -> np.ndarray:
    """Most often just above the lowest, as baleen whales are recorded."""
    if random.random() > NARROWER_SHARE or lowest_hz >= front.high_hz:
        return sound
    top_hz = lowest_hz * (front.high_hz / lowest_hz) ** (random.random() ** 2)
    return synthetic.low_passed(sound, front.rate_hz, top_hz)


def _some_bed(front: FrontEnd, random: Random) -> np.ndarray:
    return np.roll(_bed(front, int(random.integers(_BEDS))), random.integers(front.window_samples))


@cache
def _bed(front: FrontEnd, number: int) -> np.ndarray:
    return synthetic.sea(np.random.default_rng(number), front.window_samples, front.rate_hz)


def _somewhere(sound: np.ndarray, size: int, fade: int, random: Random) -> np.ndarray:
    """In a stream, a call is not cut out: it begins anywhere in the window."""
    if len(sound) > size - fade:
        return sound
    steps = np.arange(len(sound), dtype=np.float32)
    faded = sound * np.minimum(1, np.minimum(steps, steps[::-1]) / fade)
    before = int(random.integers(size - len(sound) + 1))
    return np.pad(faded, (before, size - len(sound) - before))


def _recorded(sound: np.ndarray, front: FrontEnd, random: Random) -> np.ndarray:
    """Through another hydrophone's response, and at times at a lower rate."""
    spectrum = spectrum_of(sound)
    hz = np.fft.rfftfreq(len(sound), 1 / front.rate_hz) + 0.1
    gain = synthetic.response(random, hz, 5)
    if random.random() < 0.35:
        power = np.cumsum(np.abs(spectrum) ** 2)
        needed_hz = hz[np.searchsorted(power, KEPT_POWER_SHARE * power[-1])]
        lowest_hz = min(max(2 * needed_hz, LOWEST_TOP_HZ), front.high_hz)
        gain *= synthetic.low_pass(hz, log_uniform(random, lowest_hz, front.high_hz))
    return np.fft.irfft(spectrum * gain, len(sound))

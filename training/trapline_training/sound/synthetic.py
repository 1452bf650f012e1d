"""Generated sea noise, so that every model has heard what is not an animal.

It also stands in for the new site: calls are mixed into it while training.
"""

from collections.abc import Callable

import numpy as np

from trapline.hydrophone.spectrogram import spectrum_of

Random = np.random.Generator
Maker = Callable[[Random, int, int], np.ndarray]
"""Takes the number of samples and their rate."""


def log_uniform(random: Random, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def at_level(sound: np.ndarray, level_db: float = 0.0) -> np.ndarray:
    """Scaled to a mean power, with 0 dB for a power of one."""
    return np.asarray(sound * (10 ** (level_db / 20) / (sound.std() + 1e-12)), np.float32)


def filtered(sound: np.ndarray, rate_hz: int, gain: Callable[..., np.ndarray]) -> np.ndarray:
    """`gain` takes frequencies in Hz."""
    hz = np.fft.rfftfreq(len(sound), 1 / rate_hz).astype(np.float32) + 0.1
    return np.fft.irfft(spectrum_of(sound.astype(np.float32)) * gain(hz), len(sound))


def low_pass(hz: np.ndarray, top_hz: float) -> np.ndarray:
    return np.asarray(np.clip((top_hz - hz) / (0.08 * top_hz), 0, 1))


def low_passed(sound: np.ndarray, rate_hz: int, top_hz: float) -> np.ndarray:
    """As a recorder with a lower rate would have heard it."""
    return filtered(sound, rate_hz, lambda hz: low_pass(hz, top_hz))


def sea(random: Random, count: int, rate_hz: int) -> np.ndarray:
    """Wind, waves or rain, and at times the shrimp and engines that never stop."""
    sound = _wash(random, count, rate_hz)
    if random.random() < 0.45:
        sound += at_level(_shrimp(random, count, rate_hz), random.uniform(-18, 8))
    if random.random() < 0.3:
        sound += at_level(_engine(random, count, rate_hz), random.uniform(-12, 10))
    if random.random() < 0.3:
        sound += at_level(_rumble(random, count, rate_hz), random.uniform(-15, 10))
    return at_level(sound)


def disturbed(background: np.ndarray, random: Random, rate_hz: int) -> np.ndarray:
    """Mostly adds something that a careless detector takes for a call."""
    sound = at_level(background)
    makers: list[Maker] = [_pings, _squeaks, _thumps, _knocks, _gusts, _engine, _shrimp, _shrimp]
    makers += [_motor, _creaks]
    for index in random.choice(len(makers), random.choice(3, p=[0.2, 0.5, 0.3])):
        sound += at_level(makers[index](random, len(sound), rate_hz), random.uniform(-15, 18))
    return sound


def response(random: Random, hz: np.ndarray, deviation_db: float) -> np.ndarray:
    """A gain for each frequency: broad humps, and the ripple of echoes and resonances."""
    octaves = np.linspace(3, 15, 145)
    ripple_db = wander(random, len(octaves), int(log_uniform(random, 20, 140)))
    level_db = wander(random, len(octaves), 7) * deviation_db + ripple_db * random.uniform(0, 3)
    return np.asarray(np.interp(np.log2(hz), octaves, 10 ** (level_db / 20)), np.float32)


def wander(random: Random, count: int, knots: int) -> np.ndarray:
    """A slow random curve of deviation about one."""
    return np.interp(np.linspace(0, knots, count), range(knots + 1), random.normal(size=knots + 1))


def _band(sound: np.ndarray, rate_hz: int, centre_hz: float, octaves: float) -> np.ndarray:
    def gain(hz: np.ndarray) -> np.ndarray:
        return np.asarray(1 / (1 + np.square(np.square(np.log2(hz / centre_hz) / octaves))))

    return filtered(sound, rate_hz, gain)


def _wash(random: Random, count: int, rate_hz: int) -> np.ndarray:
    knee_hz, slope = log_uniform(random, 15, 1000), random.uniform(0, 1.3)
    white = random.standard_normal(count, np.float32)
    sound = filtered(
        white, rate_hz, lambda hz: response(random, hz, 5) / (1 + hz / knee_hz) ** slope
    )
    swell = wander(random, count, int(log_uniform(random, 2, 30))) * log_uniform(random, 0.02, 0.4)
    return at_level(sound * np.exp(swell))


def _gusts(random: Random, count: int, rate_hz: int) -> np.ndarray:
    """Breakers, bubbles and passing boats: noises that swell and fade each in its own way."""
    sound, knots = np.zeros(count, np.float32), int(log_uniform(random, 3, 50))
    for _ in range(3):
        swell = np.exp(wander(random, count, knots) * random.uniform(0.3, 1.5))
        sound += at_level(_wash(random, count, rate_hz) * swell)
    return sound


def _rumble(random: Random, count: int, rate_hz: int) -> np.ndarray:
    """Current and swell at the hydrophone, which come and go in a fin whale's own band."""
    swell = np.exp(wander(random, count, int(log_uniform(random, 3, 20))) * random.uniform(0.2, 1))
    centre_hz, octaves = log_uniform(random, 8, 60), random.uniform(0.5, 1.5)
    return _band(random.standard_normal(count, np.float32) * swell, rate_hz, centre_hz, octaves)


def _shrimp(random: Random, count: int, rate_hz: int) -> np.ndarray:
    """Snaps from near and far, which differ in colour, at no regular interval."""
    sound, spread = np.zeros(count, np.float32), random.uniform(0.6, 1.6)
    snaps = 1 + int(log_uniform(random, 5, 300) * count / rate_hz)
    for _ in range(2):
        train = np.zeros(count, np.float32)
        train[random.integers(count, size=snaps)] = random.lognormal(0, spread, snaps)
        train = ringing(random, train, log_uniform(random, 0.001, 0.05) * rate_hz)
        sound += _band(train, rate_hz, log_uniform(random, 2000, 10000), random.uniform(0.7, 2))
    return sound


def ringing(random: Random, sound: np.ndarray, tail: float) -> np.ndarray:
    """With a reverberation of so many samples."""
    length = min(int(tail) + 2, len(sound))
    echo = random.normal(size=length) * np.exp(-np.linspace(0, 6, length)) / np.sqrt(length)
    echo[0] = random.uniform(0, 1)
    spectrum = spectrum_of(sound) * spectrum_of(np.pad(echo.astype("f"), (0, len(sound) - length)))
    return np.fft.irfft(spectrum, len(sound))


def _knocks(random: Random, count: int, rate_hz: int) -> np.ndarray:
    """Rattling gear and drumming fish: low pulses, slow or so fast that they buzz."""
    pace = log_uniform(random, 4, 120) * np.exp(wander(random, count, 4) * 0.08)
    pulses = np.diff(np.floor(np.cumsum(pace) / rate_hz), prepend=0)
    bursts = np.maximum(wander(random, count, int(log_uniform(random, 2, 30))), 0.01)
    return _band(pulses * bursts, rate_hz, log_uniform(random, 70, 600), random.uniform(0.4, 1.2))


def _engine(random: Random, count: int, rate_hz: int) -> np.ndarray:
    """Steady harmonics, and cavitation that beats with the propeller."""
    drift = 1 + wander(random, count, 3) * log_uniform(random, 0.0003, 0.01)
    turns = np.cumsum(drift) * log_uniform(random, 8, 300) / rate_hz
    cycle = np.zeros(2048, complex)
    cycle[1:32] = random.lognormal(0, 1, 31) * np.exp(6.28j * random.random(31))
    wave = np.fft.irfft(cycle, 4096)
    hum = wave[(turns * len(wave)).astype(int) % len(wave)]
    beat = np.sin(np.arange(count, dtype="f") * (6.28 * log_uniform(random, 1, 15) / rate_hz))
    hiss = _wash(random, count, rate_hz) * (1 + random.uniform(0, 0.9) * beat)
    return np.asarray(at_level(hum, random.uniform(-15, 8)) + hiss)


def _repeated(random: Random, event: np.ndarray, count: int, period: int) -> np.ndarray:
    sound = np.zeros(count + len(event), np.float32)
    for start in range(random.integers(min(period, count)), count, period):
        sound[start : start + len(event)] += event
    return sound[len(event) // 2 :][:count]


def _tone(hz: np.ndarray, rate_hz: int, overtone: float) -> np.ndarray:
    phase = 2 * np.pi * np.cumsum(hz) / rate_hz
    return np.asarray(np.sin(phase) + overtone * np.sin(2 * phase) * (4 * hz < rate_hz))


def _pings(random: Random, count: int, rate_hz: int) -> np.ndarray:
    """Sonars, sounders and pingers: one pitch or a straight sweep, with its reverberation."""
    length = int(log_uniform(random, 0.02, 2) * rate_hz)
    sweep = random.choice([0, random.uniform(-0.2, 0.2)])
    hz = log_uniform(random, 700, 0.42 * rate_hz) * np.linspace(1, 1 + sweep, length)
    ping = _tone(hz, rate_hz, 0) * np.minimum(1, np.hanning(length) * 20)
    pings = _repeated(random, ping, count, length + int(log_uniform(random, 0.3, 6) * rate_hz))
    return ringing(random, pings, log_uniform(random, 0.02, 1.5) * rate_hz)


def _squeaks(random: Random, count: int, rate_hz: int) -> np.ndarray:
    """A chain or a shackle: nearly one pitch, and the same each time."""
    length = int(log_uniform(random, 0.08, 0.8) * rate_hz)
    seconds = np.arange(length) / rate_hz
    bend = random.uniform(-0.12, 0.12) * np.linspace(-1, 1, length)
    wobble = log_uniform(random, 0.002, 0.06) * np.sin(6.28 * log_uniform(random, 1, 40) * seconds)
    hz = log_uniform(random, 2000, 8000) * (1 + bend + wobble)
    squeak = _tone(hz, rate_hz, random.choice([0, 0.3])) * np.hanning(length) ** random.random()
    loop = _repeated(random, squeak, count, length + int(log_uniform(random, 0.15, 4) * rate_hz))
    return ringing(random, loop, log_uniform(random, 0.001, 0.3) * rate_hz)


def _motor(random: Random, count: int, rate_hz: int) -> np.ndarray:
    """A recorder's disk, a winch or a pump: a clatter, and a whine that runs up or down evenly."""
    length = int(log_uniform(random, 0.6, 3) * rate_hz)
    hz = log_uniform(random, 350, 2500) * np.linspace(1, np.exp(random.uniform(-0.7, 0.7)), length)
    whine = _repeated(random, _tone(hz, rate_hz, 0) * np.hanning(length) ** 0.2, count, count)
    clatter = np.hanning(log_uniform(random, 0.1, 0.8) * rate_hz // 1) ** 0.3
    burst = _repeated(random, clatter, count, count) * _wash(random, count, rate_hz)
    return np.asarray(at_level(whine) + at_level(burst, random.uniform(-15, 12)))


def _creaks(random: Random, count: int, rate_hz: int) -> np.ndarray:
    """Rope and bubbles: many blips, each too short for a call, at scattered pitches."""
    sound, pitch_hz = np.zeros(count, np.float32), log_uniform(random, 300, 1500)
    for _ in range(int(log_uniform(random, 3, 30))):
        length = int(log_uniform(random, 0.03, 0.15) * rate_hz)
        hz = pitch_hz * random.lognormal(0, 0.3) * np.linspace(1, random.uniform(0.8, 1.2), length)
        blip = _tone(hz, rate_hz, random.random()) * np.hanning(length) * random.lognormal(0, 0.6)
        start = random.integers(count - length)
        sound[start : start + length] += blip
    return sound


def _thumps(random: Random, count: int, rate_hz: int) -> np.ndarray:
    """Knocks on the mooring, flow noise, splashes and blasts."""
    envelope = np.zeros(count, np.float32)
    decay = log_uniform(random, 0.02, 0.7) * rate_hz
    for start in random.integers(count, size=int(log_uniform(random, 1, 10))):
        age = np.arange(count - start, dtype=np.float32) / np.float32(decay)
        envelope[start:] += random.lognormal(0, 0.7) * np.exp(-np.minimum(age, 30))
    burst = envelope * random.standard_normal(count, np.float32)
    return _band(burst, rate_hz, log_uniform(random, 15, 1500), random.uniform(0.6, 3))

"""The acoustic paper's spectrogram: a whole clip as one picture, laid out as SoX does."""

import numpy as np

from trapline.hydrophone.recordings import read_sound
from trapline_training.cache import digest
from trapline_training.dataset import Dataset, Example

RATE_HZ = 22_050
COLUMNS = 800
RANGE_DB = 120
MAX_CLIP_S = 600
"""Of a longer recording, only the start is drawn."""

_WINDOW = np.hanning(1024).astype(np.float32)


def spectrogram(example: Example) -> np.ndarray:
    """8-bit grey, linear in frequency with the highest on top. White is full scale."""
    sound = read_sound(example.path, RATE_HZ, example.span_s or (0, MAX_CLIP_S))
    frames = np.lib.stride_tricks.sliding_window_view(
        np.pad(sound, len(_WINDOW) // 2), len(_WINDOW)
    )
    chosen = frames[np.linspace(0, len(frames) - 1, COLUMNS).astype(int)]
    amplitude = abs(np.fft.rfft(chosen * _WINDOW)) * 2 / _WINDOW.sum()
    level = 1 + 20 * np.log10(amplitude + 1e-12) / RANGE_DB
    return np.ascontiguousarray((255 * level.clip(0, 1)).T[::-1], np.uint8)


def clip_keys(dataset: Dataset, *use: object) -> list[str]:
    """Cache keys for what is computed from each example's spectrogram."""
    contents = {path: digest(path) for path in {example.path for example in dataset.examples}}
    return [digest(*use, contents[example.path], example.span_s) for example in dataset.examples]

"""A small fingerprint of each file: it proves the file readable, and finds its near-duplicates.

A fingerprint is a vector of signs that survives re-saving, resizing and a change of level.
"""

from collections.abc import Iterator, Sequence
from functools import partial

import cv2
import numpy as np

from trapline.camera.crops import resized
from trapline.camera.images import read_image
from trapline.errors import InputError
from trapline.hydrophone.recordings import read_sound
from trapline.terms import Sense
from trapline_training.cache import cached_vectors, digest
from trapline_training.dataset import Dataset, Example

SAME_SIGNS = 0.55
"""The share of agreeing minus differing signs from which two files are near-duplicates.

Unrelated files score 0, with a deviation of about 0.06.
"""

_VERSION = 1
_SIDE = 16
_THUMBNAIL_PX = 4 * _SIDE
_SOUND_RATE_HZ = 8_000
_SOUND_BANDS_HZ = np.geomspace(100, 3_800, _SIDE + 2)
_SOUND_AT_MOST_S = 60
_FLAT = 1e-3
_BLOCK_ROWS = 256


def faults(examples: Sequence[Example], sense: Sense) -> list[str | None]:
    """Why each example cannot be read, or None."""

    def fault(example: Example) -> str | None:
        try:
            _fingerprint(sense, example)
        except InputError as error:
            return str(error)
        return None

    prints = _fingerprints(examples, sense)
    return [None if p.any() else fault(e) for e, p in zip(examples, prints, strict=True)]


def look_alikes(dataset: Dataset) -> Iterator[np.ndarray]:
    """For each example that has near-duplicates further on: its index, and then theirs."""
    prints = np.stack(_fingerprints(dataset.examples, dataset.sense))
    views = [prints]
    if dataset.sense == Sense.CAMERA:  # Mirroring turns the sign of every odd column.
        views.append(prints * np.resize(np.array([-1, 1], np.float32), _SIDE**2))
    for start in range(0, len(prints), _BLOCK_ROWS):
        block = slice(start, start + _BLOCK_ROWS)
        agreement = np.max([view[block] @ prints[start:].T for view in views], axis=0)
        alike = np.triu(agreement >= SAME_SIGNS * _SIDE**2, 1)
        for row in np.flatnonzero(alike.any(axis=1)):
            yield start + np.append(row, np.flatnonzero(alike[row]))


def _fingerprints(examples: Sequence[Example], sense: Sense) -> list[np.ndarray]:
    """All zeros for a file that is featureless or unreadable."""
    keys = []
    for example in examples:
        state = example.path.stat()
        identity = (str(example.path.absolute()), state.st_size, state.st_ctime_ns, example.span_s)
        keys.append(digest("fingerprint", _VERSION, identity))
    return cached_vectors(keys, examples, partial(_or_zeros, sense), task="Checking the files")


def _or_zeros(sense: Sense, example: Example) -> np.ndarray:
    try:
        detail = _fingerprint(sense, example)
    except InputError:
        return np.zeros(_SIDE**2)
    return np.asarray(np.sign(detail) * (abs(detail) > _FLAT)).ravel()


def _fingerprint(sense: Sense, example: Example) -> np.ndarray:
    return _of_picture(example) if sense == Sense.CAMERA else _of_sound(example)


def _of_picture(example: Example) -> np.ndarray:
    """The low frequencies, less those along the axes, which borders and info bars share."""
    rgb = resized(read_image(example.path, min_side=_THUMBNAIL_PX), _THUMBNAIL_PX, _THUMBNAIL_PX)
    return np.asarray(cv2.dct(rgb.mean(axis=2, dtype=np.float32))[1 : _SIDE + 1, 1 : _SIDE + 1])


def _of_sound(example: Example) -> np.ndarray:
    """How the spectrum's slope changes with time, to which steady noise adds nothing."""
    sound = read_sound(example.path, _SOUND_RATE_HZ, example.span_s or (0, _SOUND_AT_MOST_S))
    length = max(len(sound) // (_SIDE + 1), 1)
    slices = np.resize(sound, (_SIDE + 1, length)) * np.hanning(length)
    size = max(length, 1024)
    power = np.cumsum(abs(np.fft.rfft(slices, size)) ** 2, axis=1)
    bands = np.diff(power[:, (_SOUND_BANDS_HZ * size / _SOUND_RATE_HZ).astype(int)])
    return np.diff(np.diff(np.asarray(np.log(bands + 1e-12)), axis=0), axis=1)

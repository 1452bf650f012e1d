"""Small labelled collections of pictures and sounds, and a recipe that needs no backbone."""

import csv
import zlib
from pathlib import Path

import cv2
import numpy as np
import soundfile
from PIL import Image

from tests.support.models import BLUE, GREEN, RED, card_of
from trapline.camera.images import read_image
from trapline.taxonomy import shipped
from trapline.terms import Sense
from trapline_training.dataset import Dataset, Example
from trapline_training.papers.fitting import Unexported

TINTS = {RED: (60, 0, 0), GREEN: (0, 60, 0), BLUE: (0, 0, 60)}


def _random_for(path):
    return np.random.default_rng(zlib.crc32("/".join(path.parts[-2:]).encode()))


def write_picture(path, tint=(0, 0, 0), side=96):
    """A texture like no other, in the colours that the colour model names."""
    grain = _random_for(path).uniform(40, 180, (24, 24))
    grey = cv2.resize(grain, (side, side), interpolation=cv2.INTER_LINEAR)
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray((grey[..., np.newaxis] + tint).astype(np.uint8)).save(path)
    return path


def write_classes(folder, count=6, tints=TINTS, first=0):
    for label, tint in tints.items():
        for number in range(first, first + count):
            write_picture(folder / label.replace(" ", "_") / f"{number}.jpg", tint)
    return folder


def write_sound(path, *, pulses_hz=0, seconds=1.0, rate_hz=8000):
    """Faint noise like no other, with clicks at this rate."""
    sound = _random_for(path).normal(0, 0.01, round(seconds * rate_hz))
    if pulses_hz:
        sound[:: rate_hz // pulses_hz] = 0.9
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, sound, rate_hz)
    return path


def write_csv(path, rows, **style):
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), **style)
        writer.writeheader()
        writer.writerows(rows)
    return path


def pictures_of(folder, rows):
    """A data set with a picture for each row. `other` and `looks` are no columns."""
    examples = []
    for number, row in enumerate(rows):
        columns = {name: value for name, value in row.items() if name not in ("other", "looks")}
        tint = TINTS.get(row.get("looks", row["label"]), (0, 0, 0))
        path = write_picture(Path(folder, f"{number}.jpg"), tint)
        examples.append(Example(path, row["label"], row.get("other", False), columns=columns))
    return Dataset("made", Sense.CAMERA, tuple(examples), shipped())


class ColourLearner:
    """Names a picture by the class of the nearest mean colour, and remembers what it was taught."""

    def __init__(self, dataset):
        self.labels = np.array([example.label for example in dataset.examples])
        means = np.array([read_image(e.path).mean(axis=(0, 1)) for e in dataset.examples])
        self.colours = means - means.mean(axis=1, keepdims=True)
        self.taught = []

    def fit(self, indices, groups):
        self.taught.append(indices)
        names = sorted(set(self.labels[indices].tolist()))
        centres = [np.median(self.colours[indices[self.labels[indices] == n]], 0) for n in names]

        def predict(chosen):
            distances = np.linalg.norm(self.colours[chosen, np.newaxis] - centres, axis=2)
            return np.eye(len(names))[distances.argmin(axis=1)]

        return Unexported(card_of(*names), predict)

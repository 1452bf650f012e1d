"""Renders views without an animal, so that a model knows "nothing" when the user gave none."""

import cv2
import numpy as np

from trapline.camera.crops import cut
from trapline.sensing import Box
from trapline_training.pictures.samples import GROUNDS, sample

_EARTH_RGB = np.array(
    [(150, 120, 90), (190, 165, 135), (95, 125, 60), (60, 85, 45), (125, 125, 125), (140, 95, 70)]
)


def random_box(rng: np.random.Generator, least: float) -> Box:
    """A part whose sides are at least `least` of the picture's."""
    side = rng.uniform(least, 1)
    left, top = rng.uniform(0, 1 - side, 2)
    return Box(left, top, left + side, top + side)


def random_square(
    picture: np.ndarray, size: int, rng: np.random.Generator, least: float
) -> np.ndarray:
    return cut(picture, random_box(rng, least), size)


def ground(size: int, rng: np.random.Generator) -> np.ndarray:
    """Gravel, grass or soil in patchy colours, with leaves, stones and shadows."""
    if rng.random() < 0.6:
        grain = random_square(sample(rng.choice(GROUNDS)), size, rng, 0.25)[..., 0] / 128 - 1
    else:
        grain = _clouds(size, rng, roughness=rng.uniform(0.55, 1.0)) * 0.3
    first, second = _EARTH_RGB[rng.choice(len(_EARTH_RGB), 2)] + rng.normal(0, 8, (2, 3))
    share = np.clip(_clouds(size, rng) + 0.5, 0, 1)[..., None]
    picture = to_pixels(
        (first * share + second * (1 - share)) * (1 + grain[..., None] * rng.uniform(0.3, 1))
    )
    if rng.random() < 0.4:
        _strew_litter(picture, rng)
    shade = np.clip(1 + _clouds(size, rng) * rng.uniform(0, 0.6), 0.2, 1.6)
    return to_pixels(picture * shade[..., None])


def empty_view(size: int, rng: np.random.Generator) -> np.ndarray:
    """Ground with what is taken for a snake, such as sticks and hoses, or a lit wall at night."""
    picture, kind = ground(size, rng), rng.random()
    if kind < 0.3:
        _lay_hose(picture, rng)
    elif kind < 0.55:
        _lay_sticks(picture, rng)
    elif kind < 0.7:
        glow = np.clip(_clouds(size, rng, roughness=0.25) * 0.3 + rng.uniform(0.1, 0.7), 0, 2)
        flat = cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.5, 12))
        picture = to_pixels(flat * glow[..., None])
    if rng.random() < 0.15:
        _stamp_strip(picture, rng)
    return picture


def _clouds(size: int, rng: np.random.Generator, roughness: float = 0.5) -> np.ndarray:
    """Noise of unit deviation. The higher the roughness, the more of it is fine."""
    total: np.ndarray = np.zeros((2, 2), np.float32)
    for octave, cells in enumerate((3, 6, 12, 24, 48, 96)):
        total = cv2.resize(total, (cells, cells), interpolation=cv2.INTER_CUBIC)
        total = total + rng.standard_normal((cells, cells), np.float32) * roughness**octave
    total = cv2.resize(total, (size, size), interpolation=cv2.INTER_CUBIC)
    return np.asarray((total - total.mean()) / total.std())


def _strew_litter(picture: np.ndarray, rng: np.random.Generator) -> None:
    size = len(picture)
    length, slimness = size * rng.uniform(0.02, 0.1), rng.uniform(0.08, 0.8)
    for _ in range(rng.integers(20, 250)):
        colour = _EARTH_RGB[rng.integers(len(_EARTH_RGB))] * rng.uniform(0.3, 1.5)
        axes = np.ceil(length * rng.uniform(0.4, 1.4) * np.array([1, slimness])).astype(int)
        centre = rng.integers(size, size=2).tolist()
        cv2.ellipse(
            picture,
            centre,
            axes.tolist(),
            rng.uniform(0, 180),
            0,
            360,
            colour.tolist(),
            -1,
            cv2.LINE_AA,
        )


def _lay_sticks(picture: np.ndarray, rng: np.random.Generator) -> None:
    size = len(picture)
    colour = np.array([120, 100, 80]) * rng.uniform(0.2, 1.9)
    for _ in range(rng.integers(1, 14)):
        heading = rng.uniform(0, 2 * np.pi) + np.cumsum(rng.normal(0, 0.25, 6))
        steps = np.stack([np.cos(heading), np.sin(heading)], axis=1) * size * rng.uniform(0.05, 0.2)
        points = rng.uniform(0, size, 2) + np.cumsum(steps, axis=0) - steps.sum(axis=0) / 2
        _draw_tube(
            picture, points, size * rng.uniform(0.005, 0.035), colour * rng.uniform(0.8, 1.2)
        )


def _lay_hose(picture: np.ndarray, rng: np.random.Generator) -> None:
    """Loops of one width whose ends lie outside the view or under the coil."""
    size = len(picture)
    colour = rng.uniform(0, 255, 3) if rng.random() < 0.7 else np.full(3, rng.uniform(10, 240))
    width, turns = size * rng.uniform(0.012, 0.06), rng.integers(1, 8)
    centre = rng.normal(size / 2, size / 6, 2)
    radii = size * rng.uniform(0.25, 0.7) * np.array([1, rng.uniform(0.4, 1)])
    angles = np.linspace(0, 2 * np.pi, 64)
    circle = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    for _ in range(turns):
        loop = centre + rng.normal(0, width * 1.5, 2) + circle * radii * rng.uniform(0.75, 1.1)
        _draw_tube(picture, loop, width, colour)


def _draw_tube(picture: np.ndarray, points: np.ndarray, width: float, colour: np.ndarray) -> None:
    for share, light, lift in ((1.2, 0.25, -0.2), (1, 0.7, 0), (0.65, 1, 0.08), (0.2, 1.3, 0.18)):
        line = [np.round((points - lift * width) * 16).astype(np.int32)]
        shade = (colour * light + 30 * max(light - 1, 0)).tolist()
        cv2.polylines(picture, line, False, shade, max(1, round(width * share)), cv2.LINE_AA, 4)


def _stamp_strip(picture: np.ndarray, rng: np.random.Generator) -> None:
    """A trail camera's bar of date and temperature."""
    size = len(picture)
    height, paper = int(size * rng.uniform(0.04, 0.2)), int(rng.choice([0, 255]))
    strip = picture[:height] if rng.random() < 0.5 else picture[-height:]
    strip[:] = paper
    text = " ".join(f"{a:02}:{b:02}" for a, b in rng.integers(60, size=(5, 2)))
    cv2.putText(
        strip, text, (2, height * 4 // 5), cv2.FONT_HERSHEY_SIMPLEX, height / 36, [255 - paper] * 3
    )


def to_pixels(values: np.ndarray) -> np.ndarray:
    return np.asarray(np.clip(values, 0, 255), np.uint8)

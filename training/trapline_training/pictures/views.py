"""Shows a photo as a camera trap would: small, loosely cut, blurred, dim or in infrared grey."""

from enum import Enum, auto

import cv2
import numpy as np

from trapline.camera.crops import WHOLE, cut, part, resized
from trapline.sensing import Box
from trapline_training.pictures.samples import person
from trapline_training.pictures.scenery import (
    empty_view,
    ground,
    random_box,
    random_square,
    to_pixels,
)

ANIMAL_PX = (80, 190)
"""How long an animal's photo is in a distant view, before the crop is enlarged for the model."""
GREY_SHARE = 0.45


class Shot(Enum):
    CLOSE = auto()
    TIGHT = auto()
    """From afar, and cut around the body."""
    LOOSE = auto()
    """From afar, with ground around it."""


_SHOTS = (Shot.TIGHT, Shot.CLOSE, Shot.TIGHT, Shot.LOOSE, Shot.TIGHT, Shot.CLOSE, Shot.LOOSE)
_IN_GREY = (True, False, False, True, True, False, False)


def view(photo: np.ndarray, number: int, size: int, rng: np.random.Generator) -> np.ndarray:
    """View 0 is the photo as it is. The later ones take the shots in turn."""
    if number == 0:
        return cut(photo, WHOLE, size)
    turn = (number - 1) % len(_SHOTS)
    photo = np.ascontiguousarray(photo[:, :: rng.choice([-1, 1])])
    if _SHOTS[turn] == Shot.CLOSE:
        return random_square(photo, size, rng, 0.65)
    scale = rng.uniform(*ANIMAL_PX) / max(photo.shape[:2])
    height, width = (max(8, round(side * scale)) for side in photo.shape[:2])
    small = resized(photo, width, height)
    if _SHOTS[turn] == Shot.TIGHT:
        scene = part(small, random_box(rng, 0.7))
    else:
        scene = ground(round(max(height, width) * rng.uniform(1, 1.35)), rng)
        _blend(small, scene, rng)
    return as_trap_sees(scene, size, rng, grey=_IN_GREY[turn])


def is_distant(number: int) -> bool:
    return number > 0 and _SHOTS[(number - 1) % len(_SHOTS)] != Shot.CLOSE


def background_view(
    frame: np.ndarray, number: int, size: int, rng: np.random.Generator
) -> np.ndarray:
    """Any part of a picture of nothing is nothing, and the station will cut parts of all sizes."""
    if number == 0:
        return cut(frame, WHOLE, size)
    if number % 3 == 2:  # It may be the crop of a false alert, which must be known again.
        return random_square(frame, size, rng, 0.65)
    side_px = max(min(frame.shape[:2]) * rng.uniform(0.1, 0.7), min(ANIMAL_PX[0], *frame.shape[:2]))
    down, across = side_px / np.array(frame.shape[:2])
    top, left = rng.uniform(0, [1 - down, 1 - across])
    piece = part(frame, Box(left, top, left + across, top + down))
    return as_trap_sees(piece, size, rng) if rng.random() < 0.5 else cut(piece, WHOLE, size)


def rendered_view(number: int, size: int) -> np.ndarray:
    rng = np.random.default_rng(number)
    return as_trap_sees(empty_view(int(rng.integers(90, 260)), rng), size, rng)


def as_trap_sees(
    picture: np.ndarray, size: int, rng: np.random.Generator, *, grey: bool | None = None
) -> np.ndarray:
    values: np.ndarray = picture.astype(np.float32)
    if rng.random() < GREY_SHARE if grey is None else grey:
        # Leaves and skin reflect infrared unlike visible light, so no one mix of colours is right.
        values = np.repeat(values @ rng.dirichlet([4, 5, 2])[:, None], 3, axis=2)
    values = 255 * (values / 255) ** rng.uniform(0.75, 1.4) * rng.uniform(0.65, 1.15)
    if rng.random() < 0.4:
        across, down = rng.uniform(0.3, 1.1, 2)
        values = cv2.GaussianBlur(values, (0, 0), across, sigmaY=down)
    values += rng.normal(0, rng.uniform(0, 4), (*values.shape[:2], 1))
    _, jpeg = cv2.imencode(
        ".jpg", to_pixels(values), [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(55, 96))]
    )
    return cut(np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR)), WHOLE, size)


def _blend(photo: np.ndarray, scene: np.ndarray, rng: np.random.Generator) -> None:
    """Lays the photo somewhere in the scene, faded at its edges."""
    height, width = photo.shape[:2]
    top, left = rng.integers(len(scene) - height + 1), rng.integers(len(scene) - width + 1)
    y, x = np.abs(np.linspace(-1, 1, height))[:, None], np.abs(np.linspace(-1, 1, width))
    corners = rng.uniform(2, 8)
    distance = (x**corners + y**corners) ** (1 / corners)
    cover = np.clip((1.05 - distance) / rng.uniform(0.05, 0.3), 0, 1)[..., None]
    place = scene[top : top + height, left : left + width]
    place[:] = photo * cover + place * (1 - cover)


def person_view(number: int, size: int) -> np.ndarray:
    """A figure or a face, whole or in part, somewhere on rendered ground."""
    rng = np.random.default_rng([number, 1])
    photo = person(rng)
    scene = ground(size, rng)
    side = round(size * rng.uniform(0.4, 1))
    _blend(resized(photo, side, side), scene, rng)
    return as_trap_sees(scene, size, rng)

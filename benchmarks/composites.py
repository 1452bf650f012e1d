"""Seeded composites: a photo, blended small into a real empty trap frame, and moved across it."""

from collections.abc import Iterator

import cv2
import numpy as np

WIDTH_SHARE, STILL_WIDTH_SHARE = (0.10, 0.15), (0.15, 0.45)
FRAMES = 4
STEP_SHARE = (0.3, 0.6)
"""How far it moves between frames, in its own widths."""
FADE_SHARE = 0.15
"""Of the distance from the photo's middle to its edge."""


def crossing(
    background: np.ndarray, photo: np.ndarray, rng: np.random.Generator, *, grey: bool
) -> Iterator[np.ndarray]:
    """The empty frame, and then the frames with the animal. All have passed through JPEG."""
    frame_size = np.array(background.shape[:2])
    small = _scaled(photo, frame_size[1] * rng.uniform(*WIDTH_SHARE))
    height, width = small.shape[:2]
    heading = rng.uniform(0, 2 * np.pi)
    step = (
        np.array([np.sin(heading), np.cos(heading)]) * max(height, width) * rng.uniform(*STEP_SHARE)
    )
    route = np.arange(FRAMES)[:, None] * step
    margin = 0.06 * frame_size
    start = rng.uniform(
        margin - route.min(axis=0), frame_size - margin - (height, width) - route.max(axis=0)
    )
    yield _recorded(background, grey)
    for top, left in (start + route).astype(int):
        yield _recorded(_blended(background, small, top, left), grey)


def lying(background: np.ndarray, photo: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One frame, with no empty one to compare it with."""
    small = _scaled(photo, background.shape[1] * rng.uniform(*STILL_WIDTH_SHARE))
    top, left = rng.integers(np.subtract(background.shape[:2], small.shape[:2]))
    return _recorded(_blended(background, small, top, left), grey=False)


def _scaled(photo: np.ndarray, longer_side: float) -> np.ndarray:
    scale = longer_side / max(photo.shape[:2])
    return cv2.resize(photo, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def _blended(background: np.ndarray, small: np.ndarray, top: int, left: int) -> np.ndarray:
    height, width = small.shape[:2]
    y, x = np.abs(np.linspace(-1, 1, height))[:, None], np.abs(np.linspace(-1, 1, width))
    cover = np.clip((1 - np.maximum(x, y)) / FADE_SHARE, 0, 1)[..., None]
    frame = background.copy()
    place = frame[top : top + height, left : left + width]
    place[:] = small * cover + place * (1 - cover)
    return frame


def _recorded(rgb: np.ndarray, grey: bool) -> np.ndarray:
    picture = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY) if grey else rgb
    return cv2.imdecode(cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 90])[1], 1)

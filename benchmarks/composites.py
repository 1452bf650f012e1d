"""Seeded composites: a photo, blended small into a real empty trap frame, and moved across it."""

from collections.abc import Iterator

import cv2
import numpy as np

WIDTH_SHARE = (0.10, 0.15)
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
    scale = frame_size[1] * rng.uniform(*WIDTH_SHARE) / max(photo.shape[:2])
    small = cv2.resize(photo, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    height, width = small.shape[:2]
    y, x = np.abs(np.linspace(-1, 1, height))[:, None], np.abs(np.linspace(-1, 1, width))
    cover = np.clip((1 - np.maximum(x, y)) / FADE_SHARE, 0, 1)[..., None]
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
        frame = background.copy()
        place = frame[top : top + height, left : left + width]
        place[:] = small * cover + place * (1 - cover)
        yield _recorded(frame, grey)


def _recorded(rgb: np.ndarray, grey: bool) -> np.ndarray:
    picture = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY) if grey else rgb
    return cv2.imdecode(cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 90])[1], 1)

"""Cuts the model's input out of a frame. Training calls this too."""

import cv2
import numpy as np

from trapline.sensing import Box

WHOLE = Box(0.0, 0.0, 1.0, 1.0)
SLIGHT_RATIO = 1.5
"""Up to this reduction, interpolating skips no pixel, and is far faster than averaging."""


def cut(rgb: np.ndarray, box: Box, size: int) -> np.ndarray:
    """Exactly that box, stretched to `size` by `size`. What lies outside the frame is left out."""
    return resized(part(rgb, box), size, size)


def part(image: np.ndarray, box: Box) -> np.ndarray:
    """A view of at least one pixel."""
    height, width = image.shape[:2]
    return image[_span(box.top, box.bottom, height), _span(box.left, box.right, width)]


def resized(image: np.ndarray, width: int, height: int) -> np.ndarray:
    """Averages over areas, so that scales and gravel do not alias."""
    image = halved(image, width, height)
    rows, columns = image.shape[:2]
    # Area averaging holds only while neither axis grows.
    if columns > width or rows > height:
        smaller = (min(columns, width), min(rows, height))
        slight = columns <= SLIGHT_RATIO * width and rows <= SLIGHT_RATIO * height
        method = cv2.INTER_LINEAR if slight else cv2.INTER_AREA
        image = cv2.resize(image, smaller, interpolation=method)
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_CUBIC)


def halved(image: np.ndarray, width: int, height: int) -> np.ndarray:
    """As often as leaves that size. OpenCV halves far faster than it averages by other ratios."""
    while image.shape[1] >= 2 * width and image.shape[0] >= 2 * height:
        rows, columns = image.shape[0] // 2, image.shape[1] // 2
        even = image[: 2 * rows, : 2 * columns]
        image = cv2.resize(even, (columns, rows), interpolation=cv2.INTER_AREA)
    return image


def _span(start: float, end: float, length: int) -> slice:
    first = min(max(round(start * length), 0), length - 1)
    return slice(first, max(round(end * length), first + 1))

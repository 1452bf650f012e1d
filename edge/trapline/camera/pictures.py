"""The pixels of one frame, which are converted or decoded only as far as they are needed."""

from pathlib import Path
from typing import Protocol

import cv2
import numpy as np

from trapline.camera.crops import halved, part
from trapline.camera.images import read_image, read_photo
from trapline.sensing import Box

FIRST_DECODE_PX = 360
"""Enough of a file's shorter side for its thumbnail and for the tiles of a search."""
MAX_DECODE_PX = 1500
JPEG_QUALITY = 85


class Picture(Protocol):
    @property
    def size(self) -> tuple[int, int]:
        """Width and height at full resolution."""

    def planes(self, size: tuple[int, int], row_step: int = 1) -> np.ndarray:
        """Y, Cr and Cb, one after another, at that small size. Only one row in a step is read."""

    def rgb(self, box: Box, min_side: int) -> np.ndarray:
        """That part, with at least `min_side` pixels each way where the frame has them."""

    def jpeg(self) -> bytes:
        """The whole frame."""


class RgbPicture:
    def __init__(self, pixels: np.ndarray) -> None:
        self.pixels = pixels
        self.size = (pixels.shape[1], pixels.shape[0])

    def planes(self, size: tuple[int, int], row_step: int = 1) -> np.ndarray:
        small = _shrunk(self.pixels[::row_step], size)
        return np.array(cv2.split(cv2.cvtColor(small, cv2.COLOR_RGB2YCrCb)))

    def rgb(self, box: Box, min_side: int) -> np.ndarray:
        return part(self.pixels, box)

    def jpeg(self) -> bytes:
        return encode(self.pixels)


class YuvPicture:
    """Planar 4:2:0 in JPEG's full range, as rpicam-vid writes it."""

    def __init__(self, planes: np.ndarray, width: int, height: int) -> None:
        self.size = (width, height)
        cb, cr = planes[width * height :].reshape(2, height // 2, width // 2)
        self._planes = planes[: width * height].reshape(height, width), cr, cb

    def planes(self, size: tuple[int, int], row_step: int = 1) -> np.ndarray:
        return np.array([_shrunk(plane[::row_step], size) for plane in self._planes])

    def rgb(self, box: Box, min_side: int) -> np.ndarray:
        height, width = part(self._planes[0], box).shape
        while min(width, height) >= 2 * min_side:
            width, height = width // 2, height // 2
        planes = [_shrunk(part(plane, box), (width, height)) for plane in self._planes]
        return cv2.cvtColor(cv2.merge(planes), cv2.COLOR_YCrCb2RGB)

    def jpeg(self) -> bytes:
        # Plane by plane, since this is when a station holds the most memory.
        pixels = cv2.merge([self._planes[0]] * 3)
        for channel, plane in enumerate(self._planes[1:], 1):
            cv2.insertChannel(cv2.resize(plane, self.size), pixels, channel)
        return _encode_bgr(cv2.cvtColor(pixels, cv2.COLOR_YCrCb2BGR, dst=pixels))


class FilePicture:
    """Decoded at a reduced size, and again only for a crop that needs more."""

    def __init__(self, path: Path, *, min_side: int = FIRST_DECODE_PX) -> None:
        self._path = path
        pixels, self.size, self.taken = read_photo(path, min_side=min_side)
        self._decoded = RgbPicture(pixels)

    def planes(self, size: tuple[int, int], row_step: int = 1) -> np.ndarray:
        return self._decoded.planes(size, row_step)

    def rgb(self, box: Box, min_side: int) -> np.ndarray:
        have = min(self._decoded.rgb(box, min_side).shape[:2])
        side = min(self._decoded.size)
        if have < min_side and side < min(*self.size, MAX_DECODE_PX):
            needed = min(side * min_side // have + 1, MAX_DECODE_PX)
            self._decoded = RgbPicture(read_image(self._path, min_side=needed))
        return self._decoded.rgb(box, min_side)

    def jpeg(self) -> bytes:
        return self._decoded.jpeg()


def fitted(size: tuple[int, int], longer_side: int) -> tuple[int, int]:
    """The size in the same shape that fits that side. Nothing is enlarged."""
    scale = min(1.0, longer_side / max(size))
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def encode(rgb: np.ndarray) -> bytes:
    return _encode_bgr(cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))


def _shrunk(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Halving leaves less than a factor of two, which plain interpolation can do."""
    image = halved(image, *size)
    return image if image.shape[1::-1] == size else cv2.resize(image, size)


def _encode_bgr(bgr: np.ndarray) -> bytes:
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()

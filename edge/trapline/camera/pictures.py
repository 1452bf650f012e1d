"""The pixels of one frame, which are converted or decoded only as far as they are needed."""

from pathlib import Path
from typing import Protocol

import cv2
import numpy as np

from trapline.camera.crops import WHOLE, halved, part, resized
from trapline.camera.images import read_header, read_image
from trapline.sensing import Box

THUMBNAIL_PX = 320
"""The longer side of the copy in which change is sought."""
FIRST_DECODE_PX = 360
"""Enough of a file's shorter side for its thumbnail and for the tiles of a search."""
MAX_DECODE_PX = 1500
JPEG_QUALITY = 85


class Picture(Protocol):
    @property
    def size(self) -> tuple[int, int]:
        """Width and height at full resolution."""

    def thumbnail(self) -> np.ndarray:
        """Y, Cr and Cb."""

    def rgb(self, box: Box, min_side: int) -> np.ndarray:
        """That part, with at least `min_side` pixels each way where the frame has them."""

    def jpeg(self) -> bytes:
        """The whole frame."""


class RgbPicture:
    def __init__(self, pixels: np.ndarray) -> None:
        self.pixels = pixels
        self.size = (pixels.shape[1], pixels.shape[0])

    def thumbnail(self) -> np.ndarray:
        return cv2.cvtColor(resized(self.pixels, *fitted(self.size)), cv2.COLOR_RGB2YCrCb)

    def rgb(self, box: Box, min_side: int) -> np.ndarray:
        return part(self.pixels, box)

    def jpeg(self) -> bytes:
        return encode(self.pixels)


class YuvPicture:
    """Planar 4:2:0 in JPEG's full range, as rpicam-vid writes it."""

    def __init__(self, planes: np.ndarray, width: int, height: int) -> None:
        self.size = (width, height)
        self._y = planes[: width * height].reshape(height, width)
        self._cb, self._cr = planes[width * height :].reshape(2, height // 2, width // 2)

    def thumbnail(self) -> np.ndarray:
        return self._merged(WHOLE, *fitted(self.size))

    def rgb(self, box: Box, min_side: int) -> np.ndarray:
        height, width = part(self._y, box).shape
        while min(width, height) >= 2 * min_side:
            width, height = width // 2, height // 2
        return cv2.cvtColor(self._merged(box, width, height), cv2.COLOR_YCrCb2RGB)

    def jpeg(self) -> bytes:
        # Plane by plane, since this is when a station holds the most memory.
        pixels = cv2.merge([self._y] * 3)
        for channel, plane in enumerate((self._cr, self._cb), 1):
            cv2.insertChannel(cv2.resize(plane, self.size), pixels, channel)
        return _encode_bgr(cv2.cvtColor(pixels, cv2.COLOR_YCrCb2BGR, dst=pixels))

    def _merged(self, box: Box, width: int, height: int) -> np.ndarray:
        # Colour is smooth enough for plain interpolation.
        chroma = (halved(part(plane, box), width, height) for plane in (self._cr, self._cb))
        y = resized(part(self._y, box), width, height)
        return cv2.merge([y, *(cv2.resize(plane, (width, height)) for plane in chroma)])


class FilePicture:
    """Decoded at a reduced size, and again only for a crop that needs more."""

    def __init__(self, path: Path, *, min_side: int = FIRST_DECODE_PX) -> None:
        self._path = path
        self.size, self.taken = read_header(path)
        self._decoded = RgbPicture(read_image(path, min_side=min_side))

    def thumbnail(self) -> np.ndarray:
        small = resized(self._decoded.pixels, *fitted(self.size))
        return cv2.cvtColor(small, cv2.COLOR_RGB2YCrCb)

    def rgb(self, box: Box, min_side: int) -> np.ndarray:
        have = min(self._decoded.rgb(box, min_side).shape[:2])
        side = min(self._decoded.size)
        if have < min_side and side < min(*self.size, MAX_DECODE_PX):
            needed = min(side * min_side // have + 1, MAX_DECODE_PX)
            self._decoded = RgbPicture(read_image(self._path, min_side=needed))
        return self._decoded.rgb(box, min_side)

    def jpeg(self) -> bytes:
        return self._decoded.jpeg()


def fitted(size: tuple[int, int], longer_side: int = THUMBNAIL_PX) -> tuple[int, int]:
    """The size in the same shape that fits that side. Nothing is enlarged."""
    scale = min(1.0, longer_side / max(size))
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def encode(rgb: np.ndarray) -> bytes:
    return _encode_bgr(cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))


def _encode_bgr(bgr: np.ndarray) -> bytes:
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()

"""Reads picture files as people and cameras save them."""

import math
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from trapline import extras
from trapline.errors import InputError
from trapline.files import PHONE_SUFFIXES

MAX_PIXELS = 65_000_000
"""Of what is held in memory, so a JPEG that is decoded at a reduced size may be larger."""

_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "AVIF")
_DAMAGE = (OSError, ValueError, LookupError, SyntaxError, EOFError, RuntimeError, struct.error)

warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # MAX_PIXELS is lower.
warnings.filterwarnings("ignore", category=UserWarning, module="PIL")  # Trail cameras' odd EXIF.


class Photo(NamedTuple):
    pixels: np.ndarray
    """Upright 8-bit RGB."""
    size: tuple[int, int]
    """The upright width and height at full resolution."""
    taken: datetime | None
    """The EXIF time, which seldom has a zone."""


def read_photo(path: Path, *, min_side: int | None = None) -> Photo:
    """A JPEG may come reduced, as far as its shorter side keeps `min_side`."""
    with _opened(path) as image:
        width, height = image.size
        if min_side:
            scale = min(1.0, min_side / min(width, height))
            image.draft("RGB", (math.floor(width * scale), math.floor(height * scale)))
        held = width * height if image.info.get("progressive") else image.width * image.height
        if held > MAX_PIXELS:
            raise _too_large(path)
        stored, taken = image.size, _time_taken(image.getexif())
        ImageOps.exif_transpose(image, in_place=True)
        size = (width, height) if image.size == stored else (height, width)
        return Photo(np.asarray(_as_rgb(image)), size, taken)


def read_image(path: Path, *, min_side: int | None = None) -> np.ndarray:
    return read_photo(path, min_side=min_side).pixels


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    if path.suffix.lower() in PHONE_SUFFIXES and "HEIF" not in Image.OPEN:
        extras.load("pillow_heif:register_heif_opener", extra="train", needed_by=str(path))()
    try:
        with Image.open(path, formats=_FORMATS + ("HEIF",) * ("HEIF" in Image.OPEN)) as image:
            yield image
    except Image.DecompressionBombError as error:
        raise _too_large(path) from error
    except UnidentifiedImageError as error:
        cause = "is not a picture" if path.stat().st_size else "has no content (0 bytes)"
        raise InputError(f"{path} {cause}") from error
    except _DAMAGE as error:
        if reason := getattr(error, "strerror", None):
            raise InputError(f"cannot read {path}: {reason}") from error
        raise InputError(f"{path} is damaged or cut off: {error}") from error


def _too_large(path: Path) -> InputError:
    return InputError(f"{path} is too large: the limit is {MAX_PIXELS // 10**6} megapixels")


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):  # Pillow would clip 16-bit grey to white.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def _time_taken(exif: Image.Exif) -> datetime | None:
    tags = {**exif, **exif.get_ifd(ExifTags.IFD.Exif)}

    def text(tag: int) -> str:
        return str(tags.get(tag, "")).strip("\0 ")

    stamp = text(ExifTags.Base.DateTimeOriginal) or text(ExifTags.Base.DateTime)
    stamp = f"{stamp.replace(':', '-', 2)}.{text(ExifTags.Base.SubsecTimeOriginal) or 0}"
    with suppress(ValueError):  # A camera whose clock was never set writes zeros or blanks.
        return datetime.fromisoformat(stamp + text(ExifTags.Base.OffsetTimeOriginal).strip(": "))
    return None

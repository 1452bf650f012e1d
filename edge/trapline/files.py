"""Finds the pictures, videos and recordings in whatever a user points at."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

from trapline.errors import InputError
from trapline.terms import Sense

PHONE_SUFFIXES = frozenset({".heic", ".heif"})
PICTURE_SUFFIXES = PHONE_SUFFIXES | {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".tif", ".tiff"),
    *(".bmp", ".gif", ".webp", ".avif"),
}
VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".mts", ".wmv", ".asf"}
)
SOUND_SUFFIXES = frozenset({".wav", ".flac", ".aif", ".aiff", ".ogg", ".mp3", ".w64", ".rf64"})

_LITTER = frozenset(
    {"__macosx", "$recycle.bin", "system volume information", "lost+found", "@eadir"}
)


def find(paths: Iterable[Path]) -> Iterator[Path]:
    """The media in each folder, in natural order, and every path that is no folder as it is.

    A folder's own files come before its subfolders. What cannot be opened is passed on, so that
    its reader names it and the rest is still read.
    """
    for path in paths:
        yield from _walk(path, ()) if path.is_dir() else (path,)


def sense_of(path: Path) -> Sense | None:
    suffix = path.suffix.lower()
    if suffix in PICTURE_SUFFIXES or suffix in VIDEO_SUFFIXES:
        return Sense.CAMERA
    return Sense.HYDROPHONE if suffix in SOUND_SUFFIXES else None


def require_sense(path: Path) -> Sense:
    """The sense of a path that `find` gave, or a fault that says why it has none."""
    if not path.exists():
        raise InputError(f"{path} does not exist")
    if path.is_dir():
        raise InputError(f"cannot list the folder {path}")
    if (sense := sense_of(path)) is None:
        raise InputError(f"{path} is not a picture, a video or a recording, by its extension")
    if not path.is_file() or not path.stat().st_size:
        raise InputError(f"{path} has no content (0 bytes)")
    return sense


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def is_litter(path: Path) -> bool:
    """Whether an operating system left it there. A `._` twin has a picture's extension."""
    return path.name.startswith(".") or path.name.casefold() in _LITTER


def natural_order(path: Path) -> tuple[list[str | int], str]:
    """A sort key by which IMG_9 comes before IMG_10, whatever the case or the Unicode form."""
    parts = re.split(r"([0-9]+)", unicodedata.normalize("NFKD", path.stem).casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], path.name


def _walk(folder: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    if (real := folder.resolve()) in above:  # A link that leads back up.
        return
    try:
        entries = sorted((e for e in folder.iterdir() if not is_litter(e)), key=natural_order)
        folders = dict.fromkeys(entry for entry in entries if entry.is_dir())
    except OSError:
        yield folder
        return
    yield from (entry for entry in entries if entry not in folders and sense_of(entry))
    for subfolder in folders:
        yield from _walk(subfolder, (*above, real))

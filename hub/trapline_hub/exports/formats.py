"""Puts an export where it was asked for, whole or not at all."""

import logging
import shutil
import tempfile
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path

from trapline.errors import InputError
from trapline_hub.exports import camtrap, darwin, flat, training
from trapline_hub.exports.selection import Selection

MARKER = ".trapline-export"
"""Shows that a folder of evidence is an export's own, and may be replaced."""

log = logging.getLogger(__name__)


class Format(StrEnum):
    CAMTRAP_DP = "camtrap-dp"
    DWCA = "dwca"
    CSV = "csv"
    GEOJSON = "geojson"
    TRAINING = "training"


Writer = Callable[[Selection, Path], int]

_FILES: dict[Format, Writer] = {Format.CSV: flat.write_csv, Format.GEOJSON: flat.write_geojson}
_FOLDERS: dict[Format, tuple[Writer, str]] = {
    Format.CAMTRAP_DP: (camtrap.write_camtrap, camtrap.DESCRIPTOR),
    Format.DWCA: (darwin.write_darwin, darwin.CORE),
    Format.TRAINING: (training.write_training, training.MANIFEST),
}
"""Each with the name of its main file."""


def file_name(kind: Format) -> str:
    return f"trapline.{kind}" if kind in _FILES else f"trapline-{kind}.zip"


def write(kind: Format, selection: Selection, out: Path) -> int:
    """Returns the number of records."""
    is_file = kind in _FILES or kind == Format.DWCA or out.suffix.lower() == ".zip"
    if is_file and out.is_dir():
        raise InputError(f"{out} is a folder: give a file, such as {out / file_name(kind)}")
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch, "draft")
        try:
            count = _draft(kind, selection, draft)
        except InputError as error:
            raise InputError(f"{error}{selection.explain_emptiness()}") from error
        if kind in _FILES:
            shutil.move(draft, out)
        elif is_file:
            shutil.move(shutil.make_archive(str(draft), "zip", draft), out)
        else:
            _place_folder(draft, _FOLDERS[kind][1], out)
    if not count:
        which = "confirmed " if kind == Format.DWCA and not selection.unreviewed else ""
        log.warning("no %s%s records%s", which, selection.origin, selection.explain_emptiness())
    return count


def _draft(kind: Format, selection: Selection, draft: Path) -> int:
    if kind in _FILES:
        return _FILES[kind](selection, draft)
    draft.mkdir()
    return _FOLDERS[kind][0](selection, draft)


def _place_folder(draft: Path, main: str, out: Path) -> None:
    """`out` is the folder or, by its extension, the main file in it."""
    if out.suffix.lower() == Path(main).suffix and not out.is_dir():
        (draft / main).rename(draft / out.name)
        out = out.parent
    elif out.is_file():
        raise InputError(f"{out} is a file: give a folder, or a name that ends in .zip")
    [media] = filter(Path.is_dir, draft.iterdir())
    earlier = out / media.name
    if (earlier / MARKER).exists():
        # It may hold pictures that have been erased since.
        shutil.rmtree(earlier)
    elif taken := [part.name for part in draft.iterdir() if (out / part.name).exists()]:
        raise InputError(f"{out / taken[0]} is in the way, and no export wrote it")
    (media / MARKER).touch()
    shutil.copytree(draft, out, dirs_exist_ok=True)

"""Reads and writes CSV manifests, and finds their files as another computer spelled them."""

import csv
import io
import unicodedata
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path, PureWindowsPath

from trapline import files
from trapline.errors import InputError
from trapline.saving import write_whole
from trapline.tables import read_table
from trapline_training.dataset import Example

MANIFEST_NAME = "manifest.csv"
LABEL_COLUMNS = ("label", "species")


def label_of(cells: Mapping[str, str]) -> str:
    return next((cells[column] for column in LABEL_COLUMNS if column in cells), "")


def read_manifest(path: Path, *, needs_labels: bool = True) -> list[Example]:
    """An example for each row. Its label may be blank, and its file may be missing."""
    rows = read_table(path, ("path",))
    labelled = any(column in row.cells for row in rows for column in LABEL_COLUMNS)
    if rows and needs_labels and not labelled:
        raise InputError(f"{path}: no header line with the columns path, label")
    locator = _Locator(path.parent)
    examples = []
    for row in rows:
        if not row["path"]:
            raise InputError(f"{path}, line {row.line}: the path is blank")
        examples.append(Example(locator.find(row["path"]), label_of(row.cells), columns=row.cells))
    return examples


def write_manifest(path: Path, rows: Sequence[Mapping[str, str]]) -> None:
    text = io.StringIO()
    writer = csv.DictWriter(
        text, list(dict.fromkeys(c for row in rows for c in row if c)), extrasaction="ignore"
    )
    writer.writeheader()
    writer.writerows(rows)
    write_whole(path, text.getvalue().encode())


class _Locator:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def find(self, text: str) -> Path:
        """Windows and macOS ignore letter case, and an absolute path is stale once it is copied."""
        written = self._folder / text.replace("\\", "/")
        if written.is_file():
            return written
        windows = PureWindowsPath(text)
        tails = range(1, len(windows.parts)) if windows.anchor else [0]
        for start in tails:
            found = self._files.get(_folded(windows.parts[start:]), [])
            if len(found) == 1:
                return found[0]
        return written

    @cached_property
    def _files(self) -> dict[str, list[Path]]:
        found: dict[str, list[Path]] = {}
        for path in files.find([self._folder]):
            found.setdefault(_folded(path.relative_to(self._folder).parts), []).append(path)
        return found


def _folded(parts: Sequence[str]) -> str:
    return unicodedata.normalize("NFC", "/".join(parts)).casefold()

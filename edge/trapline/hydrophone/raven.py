"""Raven selection tables: labels on the way in, detections on the way out."""

import csv
import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PureWindowsPath

from trapline.errors import InputError
from trapline.files import find, sense_of
from trapline.tables import Row, read_table
from trapline.terms import Sense
from trapline.text import no_formula

_BEGIN, _END = "Begin Time (s)", "End Time (s)"
_LOW, _HIGH = "Low Freq (Hz)", "High Freq (Hz)"
_PATH, _FILE, _OFFSET = "Begin Path", "Begin File", "File Offset (s)"
_LABEL_COLUMNS = (
    *("Species", "Scientific Name", "Label", "Class"),
    *("Common Name", "Annotation", "Tags", "Tag"),
)
_TABLE_SUFFIXES = (".txt", ".csv", ".tsv")
_HEAD_BYTES = 4096

Lookup = Callable[[Path], dict[str, list[Path]]]
"""Gives the recordings under a folder, by their names in lower case and without extension."""


@dataclass(frozen=True)
class Selection:
    path: Path
    """The recording."""
    begin_s: float
    end_s: float
    label: str


@dataclass(frozen=True)
class Detection(Selection):
    low_hz: float
    high_hz: float
    confidence: float
    level: str


def is_table(path: Path) -> bool:
    """Also true of one in UTF-16, so that its reader says so and its labels are not passed over."""
    if path.suffix.lower() not in _TABLE_SUFFIXES or not path.is_file():
        return False
    with path.open("rb") as file:
        return _BEGIN.lower().encode() in file.read(_HEAD_BYTES).replace(b"\0", b"").lower()


def read_selections(
    table: Path, *, default_label: str | None = None, near: Lookup | None = None
) -> list[Selection]:
    """Each selection once, however many views list it. Those without a label are left out.

    `default_label` serves a table that has no column of labels. Many tables share one
    `near`, a cached `recordings_in`, so that their folder is listed once.
    """
    near = near or cache(recordings_in)
    rows = read_table(table, (_BEGIN, _END))
    column = next((name for name in _LABEL_COLUMNS if any(row[name] for row in rows)), None)
    if rows and not (column or default_label):
        raise InputError(f"{table} has no labels: add a column named Species, Label or Annotation")
    recordings: dict[str, Path] = {}
    selections = []
    for row in rows:
        if label := row[column] if column else default_label:
            named = row[_PATH] or row[_FILE]
            if named not in recordings:
                recordings[named] = _named(table, named, near) if named else _namesake(table, near)
            begin_s, end_s = _seconds(table, row, _BEGIN), _seconds(table, row, _END)
            if end_s <= begin_s:
                raise InputError(f"{table}, line {row.line}: it does not end after it begins")
            # In a table of several files, the times run on from one file to the next.
            offset_s = _seconds(table, row, _OFFSET) if named and row[_OFFSET] else begin_s
            stop_s = round(offset_s + end_s - begin_s, 6)
            selections.append(Selection(recordings[named], offset_s, stop_s, label))
    if len(recordings) > 1 and not any(row[_OFFSET] for row in rows):
        raise InputError(f"{table} covers several recordings, so it needs the column {_OFFSET}")
    return list(dict.fromkeys(selections))


def write_selections(table: Path, detections: Iterable[Detection]) -> None:
    with table.open("w", encoding="utf-8", errors="replace", newline="") as file:
        writer = csv.writer(file, delimiter="\t", lineterminator="\n")
        place = ("Selection", "View", "Channel", _BEGIN, _END, _LOW, _HIGH, _PATH, _OFFSET)
        writer.writerow([*place, "Species", "Confidence", "Level"])
        for number, found in enumerate(detections, 1):
            begin, end = f"{found.begin_s:.3f}", f"{found.end_s:.3f}"
            box = (begin, end, f"{found.low_hz:.0f}", f"{found.high_hz:.0f}")
            verdict = (no_formula(found.label), f"{found.confidence:.3f}", found.level)
            writer.writerow(
                [number, "Spectrogram 1", 1, *box, found.path.absolute(), begin, *verdict]
            )


def _seconds(table: Path, row: Row, column: str) -> float:
    text = row[column]
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text) and not _has_decimal_commas(row):
        raise InputError(
            f"{table}, line {row.line}: the comma in {column} '{text}' could mark decimals "
            "or thousands: save the numbers with a decimal point"
        )
    try:
        seconds = float(text.replace(",", "."))
    except ValueError:
        seconds = math.nan
    if not 0 <= seconds < math.inf:
        raise InputError(f"{table}, line {row.line}: {column} '{text}' is not a number of seconds")
    return seconds


def _has_decimal_commas(row: Row) -> bool:
    """Whether some number in the row has a comma that cannot be marking thousands."""
    return any(re.fullmatch(r"-?(0,\d+|\d+,(\d{1,2}|\d{4,}))", cell) for cell in row.cells.values())


def recordings_in(folder: Path) -> dict[str, list[Path]]:
    found: dict[str, list[Path]] = {}
    for path in find([folder]):
        if sense_of(path) == Sense.HYDROPHONE:
            found.setdefault(path.stem.casefold(), []).append(path)
    return found


def _named(table: Path, named: str, near: Lookup) -> Path:
    """The path is often that of the annotator's computer, so the table's own folder also counts."""
    if (table.parent / named).is_file():
        return table.parent / named
    matches = near(table.parent).get(PureWindowsPath(named).stem.casefold(), [])
    return _only(table, matches, f"the recording {named}")


def _namesake(table: Path, near: Lookup) -> Path:
    """Raven calls the table of `song.wav` `song.Table.1.selections.txt`."""
    name, recordings = table.name.casefold(), near(table.parent)
    stems = (name[:end] for end in reversed(range(len(name))) if not name[end].isalnum())
    matches = next((recordings[stem] for stem in stems if stem in recordings), [])
    return _only(table, matches, "a recording whose name begins its own")


def _only(table: Path, matches: list[Path], wanted: str) -> Path:
    if not matches:
        raise InputError(f"{table} needs {wanted} in its folder")
    beside = [path for path in matches if path.parent == table.parent] or matches
    if len(beside) > 1:
        raise InputError(f"{table} could belong to {beside[0]} or to {beside[1]}")
    return beside[0]

"""Writes tables that a spreadsheet opens as data, never as formulas."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from pathlib import Path

from trapline.text import no_formula

Cells = Mapping[str, object]


def write_sheet(path: Path, columns: Sequence[str], rows: Iterable[Cells]) -> int:
    """Returns the number of rows."""
    count = 0
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(columns)
        for row in rows:
            writer.writerow([_cell(row.get(column)) for column in columns])
            count += 1
    return count


def timestamp(time: datetime) -> str:
    return time.isoformat(timespec="seconds")


def _cell(value: object) -> object:
    if isinstance(value, str):
        # Readers of Darwin Core take a line for a record.
        return no_formula(value if value.isprintable() else " ".join(value.split()))
    return str(value).lower() if isinstance(value, bool) else value

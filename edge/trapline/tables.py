"""Reads the delimited tables that people edit: manifests, Raven tables, the taxonomy."""

import csv
import io
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from trapline.errors import InputError

MAX_TEXT_BYTES = 256 * 2**20
_DELIMITERS = ",;\t"
_MAX_TITLE_LINES = 20


@dataclass(frozen=True)
class Row:
    line: int
    cells: dict[str, str]

    def __getitem__(self, column: str) -> str:
        """The trimmed cell, or an empty string where the table has no such column."""
        return self.cells.get(column.casefold(), "")


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise InputError(f"{path} is larger than {MAX_TEXT_BYTES // 2**20} MB")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text: save it again as UTF-8") from error
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


def read_table(path: Path, required: Collection[str]) -> list[Row]:
    """The rows under the first line that names every required column, in any letter case."""
    lines = io.StringIO(read_text(path)).readlines()
    start, delimiter, header = _find_header(path, lines, required)
    reader = csv.reader(lines[start + 1 :], delimiter=delimiter, skipinitialspace=True, strict=True)
    rows = []
    try:
        for raw in reader:
            cells, line = [cell.strip() for cell in raw], start + 1 + reader.line_num
            if any(cells[len(header) :]):
                raise InputError(f"{path}, line {line}: more cells than the header has columns")
            if any(cells) and [cell.casefold() for cell in cells] != header:
                rows.append(Row(line, dict(zip(header, cells, strict=False))))
    except csv.Error as error:
        raise InputError(f"{path}, line {start + 1 + reader.line_num}: {error}") from error
    return rows


def _find_header(
    path: Path, lines: list[str], required: Collection[str]
) -> tuple[int, str, list[str]]:
    wanted = {column.casefold() for column in required}
    for index, line in enumerate(lines[:_MAX_TITLE_LINES]):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line[:8192]], delimiter=delimiter, skipinitialspace=True), [])
            header = [cell.strip().casefold() for cell in cells]
            if wanted <= set(header):
                if twice := next((name for name in header if name and header.count(name) > 1), ""):
                    raise InputError(f"{path}: the column '{twice}' appears twice")
                return index, delimiter, header
    raise InputError(f"{path}: no header line with the columns {', '.join(required)}")

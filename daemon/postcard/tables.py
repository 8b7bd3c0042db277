"""CSV files as spreadsheets and editors save them."""

import csv
import io
import json
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from postcard.durable import write_durably
from postcard.errors import InputError

MAX_TABLE_BYTES = 1_000_000_000
_HEADER_SEARCH_LINES = 50
_MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "-"})
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


@dataclass(frozen=True)
class Table:
    """Cells by column. Column names are in lower case, with underscores for spaces."""

    path: Path
    columns: dict[str, list[str]]
    lines: list[int]
    delimiter: str

    def __len__(self) -> int:
        return len(self.lines)

    def text(self, name: str) -> list[str]:
        cells = self.columns.get(column_name(name), [""] * len(self))
        return [cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell for cell in cells]

    def numbers(self, name: str) -> NDArray[np.float64]:
        """A column as floats: NaN where a cell is empty, and all NaN if there is no such column."""
        values = np.full(len(self), np.nan)
        for row, cell in enumerate(self.columns.get(column_name(name), ())):
            if cell.lower() in _MISSING:
                continue
            try:
                values[row] = float(cell if self.delimiter == "," else cell.replace(",", "."))
            except ValueError:
                raise InputError(
                    f"{self.path}, line {self.lines[row]}: {name} is {cell!r}; "
                    "write a plain number such as 1234.5, or leave the cell empty"
                ) from None
        return values


def column_name(text: str) -> str:
    return "_".join(text.lower().split())


def read_table(path: Path, required: Sequence[str]) -> Table:
    """Read the table whose header is the first line that names all the required columns."""
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise InputError(f"{path} is larger than 1 GB; split it")
    data = path.read_bytes()
    text = data.decode(json.detect_encoding(data), "surrogateescape")
    wanted = {column_name(name) for name in required}
    for delimiter in ";\t|,":
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
        for cells in reader:
            header = [column_name(cell) for cell in cells]
            if wanted <= set(header) and (len(header) > 1 or delimiter == ","):
                rows = [(reader.line_num, row) for row in reader if any(map(str.strip, row))]
                columns = {
                    name: [row[at].strip() if at < len(row) else "" for _, row in rows]
                    for at, name in enumerate(header)
                    if name
                }
                return Table(path, columns, [line for line, _ in rows], delimiter)
            if reader.line_num >= _HEADER_SEARCH_LINES:
                break
    raise InputError(f"{path} has no header row with {', '.join(required)}; add one")


def _cell(value: object) -> object:
    if isinstance(value, str):
        return "'" + value if _FORMULA.match(value) else value
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.15g}"
    return value


def format_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """CSV in which NaN is an empty cell and no text can become a spreadsheet formula."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_cell, header))
    writer.writerows(map(_cell, row) for row in rows)
    return text.getvalue().encode("utf-8", "surrogateescape")


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_durably(path, format_table(header, rows))

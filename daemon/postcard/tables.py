"""CSV files as spreadsheets and editors save them."""

import csv
import io
import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from postcard.cells import DATE_OR_TIME, decimal_mark, parse_number, parse_time
from postcard.durable import write_durably
from postcard.errors import InputError

MAX_TABLE_BYTES = 1_000_000_000
_HEADER_SEARCH_LINES = 50
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_TOTALS = ("total", "totals", "sum", "average", "mean")
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@dataclass(frozen=True)
class Table:
    """Cells by column. Column names are in lower case, with underscores for spaces.

    `headings` gives each name as the file spells it.
    `repeated` names head several columns that differ, which matters only if one is asked for.
    """

    path: Path
    columns: dict[str, list[str]]
    lines: list[int]
    delimiter: str
    headings: dict[str, str]
    repeated: frozenset[str] = frozenset()

    def __len__(self) -> int:
        return len(self.lines)

    def text(self, name: str) -> list[str]:
        cells = self._cells(name)
        return [cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell for cell in cells]

    def numbers(self, name: str) -> NDArray[np.float64]:
        """A column as finite floats: NaN where a cell is empty, or if there is no such column.

        `time_s` may also hold dates and times of day.
        """
        cells = self._cells(name)
        if self.delimiter == ",":
            with suppress(ValueError):
                values = np.array([cell or "nan" for cell in cells], float)
                if not np.isinf(values).any() and "_" not in "".join(cells):
                    return values
        mark = decimal_mark(cells) or self._decimal_mark
        timed, unit = column_name(name) == "time_s", _unit(column_name(name))
        values = np.empty(len(cells))
        for row, cell in enumerate(cells):
            try:
                dated = timed and DATE_OR_TIME.search(cell)
                values[row] = parse_time(cell) if dated else parse_number(cell, mark, unit)
            except ValueError as error:
                where = f"{self.path}, line {self.lines[row]}"
                raise InputError(f"{where}: {name} is {cell!r:.60}; {error}") from None
        return values

    def _cells(self, name: str) -> list[str]:
        if column_name(name) in self.repeated:
            raise InputError(f"{self.path} has two columns named {name}; rename or remove one")
        return self.columns.get(column_name(name), [""] * len(self))

    @cached_property
    def _decimal_mark(self) -> str | None:
        """What the other columns say, for one whose numbers could all be read either way."""
        marks = {decimal_mark(cells) for cells in self.columns.values()} - {None}
        return marks.pop() if len(marks) == 1 else None


def column_name(text: str) -> str:
    """`Distance (m)` is distance_m."""
    return "_".join(re.sub(r"[(\[](\w+)[)\]]\s*$", r" \1", text.lower()).lstrip("#\ufeff").split())


def read_table(path: Path, required: Sequence[str]) -> Table:
    """Read the table whose header is the first line that names all the required columns."""
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise InputError(f"{path} is larger than 1 GB; split it")
    data = path.read_bytes()
    if data.startswith(_WORKBOOKS):
        raise InputError(f"{path} is a spreadsheet's own file; save it as CSV")
    try:
        text = data.decode(json.detect_encoding(data), "surrogateescape").rstrip("\x1a\0")
        wanted = {column_name(name) for name in required}
        closest: list[str] = []
        for delimiter in ";\t|,":
            rows = _rows(text, delimiter)
            for line, cells in rows:
                header = [column_name(cell) for cell in cells]
                if wanted <= set(header) and (len(header) > 1 or delimiter == ","):
                    body = [(at, row) for at, row in rows if row != cells and not _is_remark(row)]
                    return _table(path, cells, _without_margins(header, body), delimiter)
                closest = max(closest, header, key=lambda row: (len(wanted & {*row}), len(row)))
                if line >= _HEADER_SEARCH_LINES:
                    break
    except (csv.Error, UnicodeError) as error:
        raise InputError(f"{path} is not a table ({error}); save it as UTF-8 CSV") from error
    missing = [name for name in required if column_name(name) not in closest] or required
    found = f" (the closest is {', '.join(closest)!r:.200})" if closest else ""
    raise InputError(
        f"{path} has no header row with {', '.join(missing)}{found}; correct the name, or add it"
    )


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Rows that are not blank, each with its line number."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    for row in reader:
        cells = list(map(str.strip, row))
        if any(cells):
            yield reader.line_num, cells


def _is_remark(row: list[str]) -> bool:
    return row[0][:2] == "# " or row[0] == "```"


def _without_margins(
    header: list[str], body: list[tuple[int, list[str]]]
) -> list[tuple[int, list[str]]]:
    """Leave out a first row that repeats the headings' units, and a last row of totals."""
    if body and all(
        cell.strip("()[]") in ("", "-", _unit(name))
        for name, cell in zip(header, body[0][1], strict=False)
    ):
        body = body[1:]
    if body and next(filter(None, body[-1][1])).lower().rstrip(":") in _TOTALS:
        body = body[:-1]
    return body


def _unit(name: str) -> str:
    return name[-1] if name.endswith(("_m", "_s")) else ""


def _table(
    path: Path, headings: list[str], body: list[tuple[int, list[str]]], delimiter: str
) -> Table:
    header = [column_name(heading) for heading in headings]
    width = len(header)
    for line, row in body:
        if any(row[width:]):
            raise InputError(
                f"{path}, line {line}: {len(row)} cells under {width} headings; "
                f"put quotes round any cell that holds {delimiter!r}, or add the heading"
            )
        row.extend([""] * (width - len(row)))
    swallowed = max(body[-1][1], key=len) if body else ""
    if "\n" in swallowed and swallowed.rpartition("\n")[2].count(delimiter) == width - 1 > 0:
        raise InputError(f"{path}: a quote before {swallowed!r:.30} is never closed; remove it")
    columns: dict[str, list[str]] = {}
    repeated = set()
    for at, name in enumerate(header):
        cells = [row[at] for _, row in body]
        if name and columns.setdefault(name, cells) != cells:
            repeated.add(name)
    spelt = dict(zip(header, headings, strict=True))
    return Table(path, columns, [line for line, _ in body], delimiter, spelt, frozenset(repeated))


def _cell(value: object) -> object:
    if isinstance(value, str):
        return "'" + value if _FORMULA.match(value) else value
    if isinstance(value, float):
        # 15 digits hide rounding noise, but the microseconds of a time since 1970 take more.
        digits = f"{value:.15g}" if value < 1e9 else repr(float(value)).removesuffix(".0")
        return "" if math.isnan(value) else digits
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

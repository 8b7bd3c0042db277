"""Labels into a user's index.csv, changing no other cell and keeping the old file."""

import csv
import io
import itertools
import json
import stat
import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from postcard.cells import decimal_mark
from postcard.durable import write_durably
from postcard.errors import InputError
from postcard.tables import Table, column_name, read_table

Changes = Mapping[str, Mapping[str, float | None]]
"""For each label column, new values by picture key. None empties a cell."""


def picture_keys(files: Sequence[str]) -> list[str]:
    """A name for each row that outlasts reordering: its file, numbered if that is listed again."""
    seen: Counter[str] = Counter()
    keys = []
    for file in files:
        keys.append(f"{file}\0{seen[file]}" if seen[file] else file)
        seen[file] += 1
    return keys


def save_labels(index: Path, changes: Changes) -> Path:
    """Write the changes into the file as it now is. Returns the copy of the old file."""
    table, before = read_table(index, ["file"]), index.read_bytes()
    listed = set(picture_keys(table.text("file")))
    for key in sorted({key for values in changes.values() for key in values} - listed):
        raise InputError(f"{index} no longer lists {key!r}; put its row back, and save again")
    encoding = json.detect_encoding(before)
    text = _edit(before.decode(encoding, "surrogateescape"), table, changes)
    after = text.encode(encoding, "surrogateescape")
    if not _reads_back(after, table, changes):
        raise InputError(f"{index} is laid out too oddly to edit safely; save it as plain CSV")
    copies = (index.with_name(f"{index.name}.{number}.bak") for number in itertools.count(1))
    copy = next(path for path in copies if not path.exists())
    mode = stat.S_IMODE(index.stat().st_mode)
    write_durably(copy, before, mode)
    write_durably(index.resolve(), after, mode)
    return copy


def _edit(text: str, table: Table, changes: Changes) -> str:
    lines = io.StringIO(text.rstrip("\x1a\0"), newline="")
    reader = csv.reader(lines, delimiter=table.delimiter, skipinitialspace=True)
    by_line = {}
    for cells in reader:
        by_line[reader.line_num] = cells
    headers = [cells for cells in by_line.values() if "file" in map(column_name, cells)]
    keys = picture_keys(table.text("file"))
    rows = {key: by_line[line] for key, line in zip(keys, table.lines, strict=True)}
    commas = table.delimiter != "," and "," in map(decimal_mark, table.columns.values())
    for label, values in changes.items():
        if label not in table.columns:
            for header in headers:
                header.append(label)
        at = list(map(column_name, headers[0])).index(label)
        for cells in rows.values():
            cells.extend([""] * (at + 1 - len(cells)))
        for key, value in values.items():
            cell = "" if value is None else repr(value).removesuffix(".0")
            rows[key][at] = cell.replace(".", ",") if commas else cell
    edited = io.StringIO()
    line_end = "\r\n" if "\r\n" in text else "\n"
    writer = csv.writer(edited, delimiter=table.delimiter, lineterminator=line_end)
    writer.writerows(by_line.values())
    return edited.getvalue()


def _reads_back(edited: bytes, table: Table, changes: Changes) -> bool:
    """Whether the edited file reads as the old one with the changes, and no others."""
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(edited)
        try:
            new = read_table(Path(file.name), ["file"])
            found = {label: new.numbers(label) for label in changes}
        except InputError:
            return False
    keys = picture_keys(table.text("file"))
    for label, values in changes.items():
        cells = zip(keys, table.numbers(label), strict=True)
        wanted = np.array([values.get(key, old) for key, old in cells], float)
        if not np.array_equal(found[label], wanted, equal_nan=True):
            return False
    kept = table.columns.keys() - changes.keys()
    return all(new.columns.get(name) == table.columns[name] for name in kept)

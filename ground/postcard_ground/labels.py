"""The labels that people give, each safe on disk before it is confirmed."""

import math
import re
import threading
from collections.abc import Iterable, Mapping
from pathlib import Path

from postcard.database import transaction
from postcard.errors import InputError
from postcard.tables import column_name
from postcard_ground.keeping import open_kept

VERSION = 1
MAX_LABELS = 50
MAX_NAME_LENGTH = 60
MAX_VALUE = 1e12
ESTIMATE_SUFFIXES = ("", "_sd", "_low_90", "_high_90")
_SCHEMA = """
CREATE TABLE labels (name TEXT PRIMARY KEY);
CREATE TABLE entries (
    id INTEGER PRIMARY KEY, label TEXT NOT NULL, picture TEXT NOT NULL, value REAL,
    entered TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP);
CREATE INDEX entries_of_label ON entries (label, picture)
"""
_WORDS = {"y": 1.0, "yes": 1.0, "n": 0.0, "no": 0.0}


def label_column(name: str) -> str:
    """The CSV column for a name as typed: "Wind ripples" is label_wind_ripples."""
    name = column_name(name)
    if not 0 < len(name) <= MAX_NAME_LENGTH or not name.isprintable():
        raise InputError(f"give the label a name of 1 to {MAX_NAME_LENGTH} printable characters")
    column = name if name == "label" or name.startswith("label_") else f"label_{name}"
    if column.endswith(ESTIMATE_SUFFIXES[1:]) or column_name(column) != column:
        raise InputError(f"{name} would be misread as a column of estimate.csv; change its ending")
    return column


def parse_value(text: str) -> float | None:
    """A label as typed: 0.3, 0,3 or 30%, y for 1 or n for 0. Empty text is no label."""
    typed = text.strip().lower().replace("−", "-")
    if not typed or typed in _WORDS:
        return _WORDS.get(typed)
    if re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}\s*%?", typed):
        raise InputError(f"the comma in {text!r} could mean two things; use a point, or no mark")
    try:
        value = float(typed.removesuffix("%").replace(",", "."))
    except ValueError:
        value = math.nan
    if not abs(value) <= MAX_VALUE:
        raise InputError(f"{text!r:.40} is not a label; type a number such as 0.3, or y or n")
    return value / 100 if typed.endswith("%") else value


class LabelBook:
    """A log of entries in folder/labels.db. The last entry for a picture counts."""

    def __init__(self, folder: Path) -> None:
        self._lock = threading.Lock()
        self._db = open_kept(folder / "labels.db", _SCHEMA, VERSION)

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def names(self) -> list[str]:
        with self._lock:
            return [name for (name,) in self._db.execute("SELECT name FROM labels ORDER BY rowid")]

    def add_name(self, name: str) -> str:
        """Start a label, and return its column."""
        column, names = label_column(name), self.names()
        if column not in names and len(names) >= MAX_LABELS:
            raise InputError(f"there are {MAX_LABELS} labels already; remove an unused one")
        with self._lock:
            self._db.execute("INSERT OR IGNORE INTO labels VALUES (?)", (column,))
        return column

    def remove_name(self, label: str) -> None:
        if any(value is not None for value in self.values(label).values()):
            raise InputError(f"{label} still has values; clear them first")
        with self._lock:
            self._db.execute("DELETE FROM labels WHERE name = ?", (label,))

    def enter(self, label: str, picture: str, value: float | None) -> None:
        """Record a value; None withdraws it."""
        insert = "INSERT INTO entries (label, picture, value) VALUES (?, ?, ?)"
        with self._lock:
            self._db.execute(insert, (label, _storable(picture), value))

    def values(self, label: str) -> dict[str, float | None]:
        query = "SELECT picture, value FROM entries WHERE label = ? ORDER BY id"
        with self._lock:
            entries = self._db.execute(query, (label,)).fetchall()
        return {_restored(picture): value for picture, value in entries}

    def revision(self) -> int:
        """Rises with every change that this book makes."""
        with self._lock:
            return self._db.total_changes

    def forget(self, saved: Mapping[str, Iterable[str]]) -> None:
        """Drop each label's entries for these pictures, once they are safe elsewhere."""
        pairs = [(label, _storable(one)) for label, pictures in saved.items() for one in pictures]
        with self._lock, transaction(self._db):
            self._db.executemany("DELETE FROM entries WHERE label = ? AND picture = ?", pairs)


def _storable(picture: str) -> str:
    """File names need not be UTF-8, which SQLite's text must be."""
    return picture.encode("unicode_escape").decode()


def _restored(stored: str) -> str:
    return stored.encode().decode("unicode_escape")

"""Which of a spool's frames have been taken, so that a restart neither repeats nor loses one."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

import msgspec

from postcard.durable import write_durably
from postcard.errors import InputError

VERSION = 1


class Ledger:
    """A line for each frame, written before it is published: the frames then sent, and its key.

    On opening, lines for frames that the catalogue never `stored` are struck out.
    """

    def __init__(self, path: Path, stored: int) -> None:
        self._path = path
        entries = {key: sent for sent, key in _entries(path) if sent <= stored}
        self.taken = set(entries)
        write_durably(path, b"".join(_line(sent, key) for key, sent in entries.items()))

    def note(self, key: str, sent: int) -> None:
        with self._path.open("ab") as file:
            file.write(_line(sent, key))
            file.flush()
            os.fsync(file.fileno())
        self.taken.add(key)


def _line(sent: int, key: str) -> bytes:
    return b"\n" + json.dumps([VERSION, sent, key]).encode()


def _entries(path: Path) -> Iterator[tuple[int, str]]:
    for line in path.read_bytes().splitlines() if path.exists() else ():
        try:
            version, sent, key = msgspec.convert(json.loads(line), tuple[int, int, str])
        except (ValueError, msgspec.ValidationError):  # a line cut by a power failure
            continue
        if version > VERSION:
            raise InputError(f"{path} was written by a newer Postcard; upgrade, or delete the file")
        yield sent, key

"""SQLite files whose commits survive a power cut, each with a format version."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from postcard.errors import InputError


def connect(
    path: Path, schema: str, version: int, *, any_thread: bool = False
) -> sqlite3.Connection:
    """Open the file, creating its tables if it is new. Damage raises sqlite3.DatabaseError."""
    db = sqlite3.connect(path, timeout=60, isolation_level=None, check_same_thread=not any_thread)
    try:
        db.execute("PRAGMA journal_mode = WAL")
        db.execute("PRAGMA synchronous = FULL")
        db.execute("PRAGMA journal_size_limit = 1000000")
        db.execute("PRAGMA wal_autocheckpoint = 250")
        if _version(db) == 0:
            with transaction(db):
                if _version(db) == 0:
                    for statement in schema.split(";\n"):
                        db.execute(statement)
                    db.execute(f"PRAGMA user_version = {version:d}")
        if _version(db) != version:
            raise InputError(
                f"{path} is in format {_version(db)}, and this Postcard reads {version}; upgrade it"
            )
    except BaseException:
        db.close()
        raise
    return db


def _version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def is_damage(error: BaseException) -> bool:
    """Whether the file is at fault, rather than a full disk or a busy neighbour."""
    return type(error) is sqlite3.DatabaseError


@contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    """All of the block's writes or none. Inside another transaction, it is part of that one."""
    if db.in_transaction:
        yield
        return
    db.execute("BEGIN IMMEDIATE")
    try:
        yield
        db.commit()
    finally:
        db.rollback()

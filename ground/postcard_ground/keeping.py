"""The station's databases, whose content cannot be had again, and so is never set aside."""

import sqlite3
from pathlib import Path

from postcard.database import connect, is_damage
from postcard.durable import sync_folder
from postcard.errors import InputError


def open_kept(path: Path, schema: str, version: int) -> sqlite3.Connection:
    try:
        db = connect(path, schema, version, any_thread=True)
    except sqlite3.DatabaseError as error:
        remedy = "it is damaged, so restore it" if is_damage(error) else "check its folder's rights"
        raise InputError(f"{path}: {error}; {remedy}") from error
    sync_folder(path.parent)
    return db

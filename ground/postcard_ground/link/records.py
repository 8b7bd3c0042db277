"""The file link.db in a ground folder."""

import sqlite3
from pathlib import Path

from postcard.database import connect, is_damage
from postcard.errors import InputError

VERSION = 1
SCHEMA = """
CREATE TABLE link (
    pass_number INTEGER, uplink_count INTEGER, rejected INTEGER, epoch INTEGER, last_command INTEGER
);
INSERT INTO link VALUES (-1, 0, 0, 0, 0);
CREATE TABLE passes (
    number INTEGER PRIMARY KEY, start_s REAL, budget_bytes INTEGER, sent_bytes INTEGER,
    received_bytes INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE transfers (
    number INTEGER PRIMARY KEY, finished INTEGER, reply_due INTEGER, last_pass INTEGER, state BLOB
);
CREATE INDEX unfinished ON transfers (last_pass) WHERE NOT finished;
CREATE INDEX replies ON transfers (number) WHERE reply_due;
CREATE TABLE segments (transfer INTEGER, offset INTEGER, data BLOB);
CREATE INDEX segments_by_transfer ON segments (transfer);
CREATE TABLE telemetry (id INTEGER PRIMARY KEY, apid INTEGER, body BLOB, UNIQUE (apid, body));
CREATE INDEX telemetry_by_apid ON telemetry (apid, id);
CREATE TABLE commands (
    id INTEGER PRIMARY KEY, text TEXT, lane TEXT, data BLOB,
    state TEXT NOT NULL DEFAULT 'queued', answer TEXT NOT NULL DEFAULT '',
    wire_id INTEGER UNIQUE, epoch INTEGER, after INTEGER, packet_bytes INTEGER,
    sent_s REAL, parts_sent_s REAL, attempts INTEGER NOT NULL DEFAULT 0, due BLOB
);
CREATE INDEX commands_by_state ON commands (state, id)
"""


def link_file(folder: Path) -> Path:
    return folder / "link.db"


def open_records(folder: Path) -> sqlite3.Connection:
    try:
        return connect(link_file(folder), SCHEMA, VERSION, any_thread=True)
    except sqlite3.DatabaseError as error:
        remedy = "move it away to start afresh" if is_damage(error) else "check its folder"
        raise InputError(f"{link_file(folder)}: {error}; {remedy}") from error

"""The ground's command queue. A command is numbered once, and sent until it is answered."""

import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import msgspec

from postcard.bus import commands
from postcard.errors import InputError
from postcard.link.settings import MIN_PACKET_BYTES, LinkSettings
from postcard.link.telecommands import (
    MAX_COMMAND_BYTES,
    NONCE_BITS,
    ChangeContacts,
    Command,
    Envelope,
    StartPass,
    UploadModel,
    encode_command,
    split_command,
)
from postcard.link.telemetry import Answer, Health, MissingParts
from postcard.units import format_size
from postcard_ground.link.records import open_records

_FIRST_RETRY_S, _LONGEST_RETRY_S = 15.0, 3600.0
_PROBE = msgspec.msgpack.encode([0])
_NO_KEY = "the ground has no key; run `postcard keys FOLDER` and name it in `link.key` at both ends"
_NEW_EPOCH = "the rover's radio lost its state, so this may or may not have run; queue it again"


def queue_command(folder: Path, command: Command) -> int:
    """Queue a command in a ground folder, which a station may be using. Returns its number."""
    _check(command)
    data = encode_command(command)
    if len(data) > MAX_COMMAND_BYTES:
        raise InputError(f"a command of {format_size(len(data))} is over the limit of 1 MB")
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder; name the one that `postcard ground` uses")
    with closing(open_records(folder)) as db:
        query = "INSERT INTO commands (text, lane, data) VALUES (?, ?, ?)"
        return db.execute(query, (_describe(command), _lane(command), data)).lastrowid or 0


def queue_model(folder: Path, data: bytes) -> int:
    """Queue the upload of a model file, which the rover activates once it has all of it."""
    return queue_command(folder, UploadModel(data))


def _check(command: Command) -> None:
    if isinstance(command, StartPass) and not MIN_PACKET_BYTES <= command.budget_bytes < 2**32:
        raise InputError(
            f"a pass of {format_size(command.budget_bytes)} is outside "
            f"{MIN_PACKET_BYTES} B to 4 GB; write it like 120kB"
        )
    values = msgspec.structs.asdict(command)
    try:
        msgspec.convert(values, type(command))
    except msgspec.ValidationError as error:
        raise InputError(f"{type(command).__name__}: {str(error).replace('`$.', '`')}") from error
    if values.get("first", 0) > values.get("last", 0):
        raise InputError(f"frames {values['first']}-{values['last']} run backwards; swap them")


def _describe(command: Command) -> str:
    if isinstance(command, UploadModel):
        return f"UploadModel({format_size(len(command.data))})"
    return repr(command)[:1000]


def _lane(command: Command) -> str | None:
    """Commands of one lane run in the order queued. A long upload holds up no other lane."""
    if isinstance(command, StartPass):
        return None
    if isinstance(command, UploadModel | commands.ActivateModel | commands.RollBackModel):
        return "model"
    return "contacts" if isinstance(command, ChangeContacts) else "scheduler"


def take_health(db: sqlite3.Connection, health: Health) -> None:
    db.execute(
        "UPDATE link SET epoch = ?, last_command = max(last_command, ?)",
        (health.command_epoch, health.last_command),
    )
    # Signing them anew could run them twice.
    _close(db, "refused", _NEW_EPOCH, "state = 'sent' AND epoch != ?", health.command_epoch)


def take_answer(db: sqlite3.Connection, answer: Answer) -> None:
    state = "done" if answer.done else "refused"
    _close(db, state, answer.text, "state = 'sent' AND wire_id = ?", answer.command)


def _close(db: sqlite3.Connection, state: str, answer: str, which: str, *values: int) -> None:
    query = f"UPDATE commands SET state = ?, answer = ?, data = NULL WHERE {which}"
    db.execute(query, (state, answer, *values))


def take_missing(
    db: sqlite3.Connection, missing: MissingParts, now_s: float, round_trip_s: float
) -> None:
    """Send the missing parts again, unless the report crossed them on their way."""
    query = "SELECT id, due, parts_sent_s FROM commands WHERE state = 'sent' AND wire_id = ?"
    for row, due, parts_sent_s in db.execute(query, (missing.command,)).fetchall():
        if 0 <= now_s - parts_sent_s < round_trip_s:
            continue
        bits = int.from_bytes(missing.bitmap, "little")
        parts = {missing.first + bit for bit in range(bits.bit_length()) if bits >> bit & 1}
        parts.update(msgspec.msgpack.decode(due) if due else ())
        db.execute("UPDATE commands SET due = ? WHERE id = ?", (msgspec.msgpack.encode(parts), row))


def review(db: sqlite3.Connection) -> None:
    """A pass is over: repeat what it did not answer. Of a long command, one part will do."""
    db.execute("UPDATE commands SET due = ? WHERE state = 'sent' AND due IS NULL", (_PROBE,))


def _number_new(db: sqlite3.Connection, packet_bytes: int) -> None:
    query = "SELECT id, lane FROM commands WHERE state = 'queued' ORDER BY id"
    for row, lane in db.execute(query).fetchall():
        db.execute("UPDATE link SET last_command = last_command + 1")
        epoch, counter = db.execute("SELECT epoch, last_command FROM link").fetchone()
        query = "SELECT ifnull(max(wire_id), 0) FROM commands WHERE state = 'sent' AND lane = ?"
        (after,) = db.execute(query, (lane,)).fetchone()
        db.execute(
            "UPDATE commands SET state = 'sent', wire_id = ?, epoch = ?, after = ?,"
            " packet_bytes = ? WHERE id = ?",
            (counter << NONCE_BITS | secrets.randbits(NONCE_BITS), epoch, after, packet_bytes, row),
        )


def due_bodies(
    db: sqlite3.Connection, settings: LinkSettings, now_s: float
) -> Iterator[tuple[bytes, bool]]:
    """The packet bodies that are due, each with whether it should go in several copies."""
    if settings.key is None:
        _close(db, "refused", _NO_KEY, "state = 'queued'")
        return
    _number_new(db, settings.uplink_bytes)
    query = "SELECT id, sent_s, attempts, due FROM commands WHERE state = 'sent' ORDER BY id"
    for row, sent_s, attempts, due in db.execute(query).fetchall():
        wait_s = settings.round_trip + min(_FIRST_RETRY_S * 2 ** min(attempts, 9), _LONGEST_RETRY_S)
        if attempts and not due and 0 <= now_s - sent_s < wait_s:
            continue
        query = "SELECT epoch, wire_id, after, data, packet_bytes FROM commands WHERE id = ?"
        *envelope, data, packet_bytes = db.execute(query, (row,)).fetchone()
        bodies = split_command(Envelope(*envelope), data, packet_bytes)
        wanted = set(msgspec.msgpack.decode(due or _PROBE))
        for index, body in enumerate(bodies):
            if not attempts or index in wanted:
                yield body, bool(attempts) or len(bodies) == 1
        db.execute(
            "UPDATE commands SET sent_s = ?1, parts_sent_s = ifnull(?2, parts_sent_s),"
            " attempts = attempts + 1, due = NULL WHERE id = ?3",
            (now_s, now_s if not attempts or wanted != {0} else None, row),
        )

"""The catalogue: what is known of every frame. schema.sql has its tables."""

import sqlite3
from collections.abc import Iterable
from contextlib import AbstractContextManager
from enum import IntEnum
from importlib import resources
from typing import Any

from postcard.bus.messages import Described
from postcard.database import connect, transaction
from postcard.state import StateFolder
from postcard.store.frame_files import FrameFiles

VERSION = 1
_NAMED_DROPS = 10_000
_KEPT_NAME_CHARACTERS = 48
_STRIKES = 2


class Fault(IntEnum):
    NONE = 0
    CORRUPT = 1
    SET_ASIDE = 2


class Delivery(IntEnum):
    ON_BOARD = 0
    IN_FLIGHT = 1
    ACKNOWLEDGED = 2


class Catalogue:
    """One connection. Several processes may hold one; writes belong in a `transaction`."""

    def __init__(self, state: StateFolder) -> None:
        schema = (resources.files(__package__) / "schema.sql").read_text("utf-8")
        self.state = state
        self.files = FrameFiles(state.frames)
        self.db: sqlite3.Connection = connect(state.catalogue, schema, VERSION)

    def __enter__(self) -> "Catalogue":
        return self

    def __exit__(self, *_: object) -> None:
        self.db.close()

    def transaction(self) -> AbstractContextManager[None]:
        return transaction(self.db)

    def column(self, query: str, *values: object) -> list[Any]:
        return [row[0] for row in self.db.execute(query, values)]

    def value(self, query: str, *values: object) -> Any:
        """The first cell of the answer, or None."""
        row = self.db.execute(query, values).fetchone()
        return row[0] if row else None

    def meta(self, name: str) -> str:
        return self.value("SELECT value FROM meta WHERE name = ?", name) or ""

    def set_meta(self, name: str, value: str) -> None:
        if self.meta(name) != value:
            self.db.execute("REPLACE INTO meta VALUES (?, ?)", (name, value))

    def counts(self) -> dict[str, int]:
        """Running totals, kept so that health costs the same however long the mission."""
        return dict(self.db.execute("SELECT name, value FROM counts"))

    def count(self, name: str, change: int) -> None:
        if change:
            self.db.execute(
                "INSERT INTO counts VALUES (?1, ?2)"
                " ON CONFLICT (name) DO UPDATE SET value = value + ?2",
                (name, change),
            )

    def count_drop(self, reason: str, count: int, text: str) -> None:
        self.count(f"dropped {reason}", count)
        newest = self.db.execute("INSERT INTO drops (text) VALUES (?)", (text,)).lastrowid or 0
        self.db.execute("DELETE FROM drops WHERE id <= ?", (newest - _NAMED_DROPS,))

    def drops(self) -> list[str]:
        return self.column("SELECT text FROM drops ORDER BY id")

    def cameras(self) -> list[str]:
        """Names, in the order of their numbers."""
        return self.column("SELECT name FROM cameras ORDER BY camera")

    def finished_cameras(self) -> list[str]:
        """Those whose latest boot has said that it has no more frames."""
        return self.column(
            "SELECT name FROM cameras JOIN streams USING (camera) WHERE finished"
            " AND stream IN (SELECT max(stream) FROM streams GROUP BY camera) ORDER BY name"
        )

    @property
    def last_frame(self) -> int:
        return int(self.value("SELECT coalesce(max(frame), -1) FROM frames"))

    @property
    def model_id(self) -> str:
        return self.meta("model_id")

    def use_model(self, model_id: str) -> None:
        """Queue for perception every stored frame whose descriptor is another model's."""
        with self.transaction():
            if model_id != self.model_id:
                self.set_meta("model_id", model_id)
                self.db.execute(
                    "UPDATE frames SET pending = model_id IS NOT ?"
                    " WHERE disk_bytes > 0 AND NOT partner AND fault = 0",
                    (model_id,),
                )

    def attach(self, results: Iterable[Described]) -> list[str]:
        """Attach descriptors, unless their model has been replaced. Returns the frames dropped."""
        dropped = []
        model_id = self.model_id
        for result in results:
            if result.model_id != model_id:
                continue
            if not result.fault:
                self.db.execute(
                    "UPDATE frames SET pending = 0, told = 0, strikes = 0, model_id = ?,"
                    " descriptor = ?, quality_percent = ?, size_bytes = ?"
                    " WHERE frame = ? AND pending",
                    (
                        model_id,
                        result.descriptor,
                        round(result.quality * 100),
                        result.size_bytes,
                        result.frame,
                    ),
                )
            elif self.value("SELECT pending FROM frames WHERE frame = ?", result.frame):
                dropped.append(self.condemn(result.frame, result.fault))
        return dropped

    def condemn(self, frame: int, cause: str) -> str:
        """Count a stored frame as dropped after all. Its file stays, and is the first evicted."""
        name = self.value("SELECT name FROM frames WHERE frame = ?", frame)
        text = f"frame {frame} ({name}) is corrupt: {cause}"
        if self._set_fault(frame, Fault.CORRUPT):
            self.count("stored", -1)
            self.count_drop("corrupt", 1, text)
        return text

    def strike(self, frame: int) -> bool:
        """Note that a worker died on this frame. Returns whether that sets it aside."""
        self.db.execute("UPDATE frames SET strikes = strikes + 1 WHERE frame = ?", (frame,))
        strikes = self.value("SELECT strikes FROM frames WHERE frame = ?", frame) or 0
        return strikes >= _STRIKES and self._set_fault(frame, Fault.SET_ASIDE)

    def _set_fault(self, frame: int, fault: Fault) -> bool:
        query = "UPDATE frames SET fault = ?, pending = 0 WHERE frame = ? AND fault = 0"
        return self.db.execute(query, (fault, frame)).rowcount > 0

    def set_delivery(self, frames: Iterable[int], delivery: Delivery) -> None:
        """Delivery only advances: a second copy in flight does not undo the first."""
        changed = self.db.executemany(
            "UPDATE frames SET delivery = ?1 WHERE frame = ?2 AND delivery < ?1",
            ((delivery, frame) for frame in frames),
        ).rowcount
        if delivery == Delivery.ACKNOWLEDGED:
            self.count("delivered", changed)

    def erase(self, frames: Iterable[int]) -> None:
        """Remove images and keep attributes. Files go first, so that a full disk can commit."""
        for frame in frames:
            size = self.value("SELECT disk_bytes FROM frames WHERE frame = ?", frame)
            self.files.remove(frame)
            self.db.execute(
                "UPDATE frames SET disk_bytes = 0, pending = 0, name = substr(name, ?)"
                " WHERE frame = ?",
                (-_KEPT_NAME_CHARACTERS, frame),
            )
            self.count("evicted", 1)
            self.count("frame_bytes", -size)

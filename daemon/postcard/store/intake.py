"""Frames into the catalogue, each one stored or counted as dropped."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from postcard.bus.messages import Dropped, Frame, Numbered, Probe, Receipt
from postcard.camera.settings import CameraSettings
from postcard.store.catalogue import Catalogue
from postcard.store.frame_files import disk_bytes

MAX_CAMERAS = 64
_LONGEST_SKIP = 10_000
"""Dropped frames keep their numbers, up to this many in a row."""


@dataclass
class _Stream:
    id: int
    camera: int
    next_sequence: int
    stored: int


@dataclass
class Intake:
    """One batch, inside one transaction. Send its receipts only once that has committed."""

    catalogue: Catalogue
    cameras: Mapping[str, CameraSettings]
    frames: dict[int, Frame] = field(default_factory=dict)
    drops: list[str] = field(default_factory=list)
    _streams: dict[tuple[str, int], _Stream] = field(default_factory=dict)
    _next_frame: int = 0

    def __post_init__(self) -> None:
        self._next_frame = int(self.catalogue.meta("next_frame") or 0)

    def take(self, entries: Sequence[Numbered]) -> list[Receipt]:
        """Store what is new and in order. The files are durable before the rows can be."""
        receipts = []
        for entry in entries:
            stream = self._stream(entry)
            if stream is None:
                self._drop(entry, "refused", 1, f"more than {MAX_CAMERAS} cameras")
                continue
            if self._in_turn(stream, entry, entry.resend_from):
                if isinstance(entry, Frame):
                    self.frames[self._next_frame] = entry
                    self._insert(stream, entry, self._next_frame)
                elif isinstance(entry, Dropped):
                    self._skip(stream, entry, entry.reason, entry.count, entry.detail)
            if isinstance(entry, Probe):
                if entry.last and entry.sequence <= stream.next_sequence:
                    query = "UPDATE streams SET finished = 1 WHERE stream = ?"
                    self.catalogue.db.execute(query, (stream.id,))
                receipts.append(_receipt(entry.camera, entry.boot, stream, entry.token))
        self.catalogue.files.write(self.frames)
        self.save()
        return receipts + [_receipt(*key, stream, None) for key, stream in self._streams.items()]

    def adopt(self, number: int, frame: Frame, *, rebuilding: bool) -> bool:
        """Catalogue a file that is already in the store, unless its source will send it again."""
        stream = self._stream(frame)
        if not stream or not self._in_turn(
            stream, frame, None if rebuilding else frame.resend_from
        ):
            return False
        self._insert(stream, frame, number)
        return True

    def save(self) -> None:
        self.catalogue.set_meta("next_frame", str(self._next_frame))
        self.catalogue.db.executemany(
            "UPDATE streams SET next_sequence = ?1, stored = ?2"
            " WHERE stream = ?3 AND next_sequence != ?1",
            ((stream.next_sequence, stream.stored, stream.id) for stream in self._streams.values()),
        )

    def _in_turn(self, stream: _Stream, entry: Numbered, resend_from: int | None) -> bool:
        """Count what can no longer come, and say whether this entry is the one expected next."""
        obtainable = entry.sequence if resend_from is None else min(resend_from, entry.sequence)
        if obtainable > stream.next_sequence:
            self._skip(stream, entry, "lost", obtainable - stream.next_sequence, "")
        return entry.sequence == stream.next_sequence

    def _skip(self, stream: _Stream, entry: Numbered, reason: str, count: int, detail: str) -> None:
        stream.next_sequence += count
        self._next_frame += min(count, _LONGEST_SKIP)
        self._drop(entry, reason, min(count, 2**32), detail)

    def _drop(self, entry: Numbered, reason: str, count: int, detail: str) -> None:
        text = f"{entry.camera}: {count} dropped ({reason})" + (f": {detail}" if detail else "")
        self.catalogue.count_drop(reason, count, text)
        self.drops.append(text)

    def _insert(self, stream: _Stream, frame: Frame, number: int) -> None:
        settings = self.cameras.get(frame.camera)
        partner = bool(settings and settings.partner_of)
        size = disk_bytes(frame)
        coarseness = (stream.stored & -stream.stored).bit_length() or 64
        self.catalogue.db.execute(
            "INSERT INTO frames (frame, camera, stream, sequence, name, time_s, distance_m, x_m,"
            " y_m, disk_bytes, partner, priority, coarseness, pending)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                *(number, stream.camera, stream.id, frame.sequence, frame.name, frame.time_s),
                *(frame.pose.distance_m, frame.pose.x_m, frame.pose.y_m, size, partner),
                *(settings.priority if settings else 0, coarseness, not partner),
            ),
        )
        self.catalogue.count("stored", 1)
        self.catalogue.count("frame_bytes", size)
        stream.next_sequence += 1
        stream.stored += 1
        self._next_frame = number + 1

    def _stream(self, entry: Numbered) -> _Stream | None:
        key = (entry.camera, entry.boot)
        if key not in self._streams:
            db, names = self.catalogue.db, self.catalogue.cameras()
            if entry.camera not in names:
                if len(names) >= MAX_CAMERAS and entry.camera not in self.cameras:
                    return None
                db.execute("INSERT INTO cameras VALUES (?, ?)", (len(names), entry.camera))
                names.append(entry.camera)
            identity = (names.index(entry.camera), entry.boot)
            db.execute("INSERT OR IGNORE INTO streams (camera, boot) VALUES (?, ?)", identity)
            query = "SELECT stream, camera, next_sequence, stored FROM streams"
            row = db.execute(query + " WHERE camera = ? AND boot = ?", identity).fetchone()
            self._streams[key] = _Stream(*row)
        return self._streams[key]


def _receipt(camera: str, boot: int, stream: _Stream, token: int | None) -> Receipt:
    return Receipt(camera=camera, boot=boot, next_sequence=stream.next_sequence, token=token)

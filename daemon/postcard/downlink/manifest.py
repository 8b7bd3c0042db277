"""The first file of a pass: frames' attributes, and a note on each picture that follows.

It is the MessagePack array [version, head, notes]. docs/formats.md gives the layout.
"""

import zlib
from dataclasses import dataclass
from typing import Annotated

import msgspec
import numpy as np
from numpy.typing import NDArray

from postcard.bus.commands import FrameNumber
from postcard.bus.messages import Reason
from postcard.errors import InputError
from postcard.science.attributes import Attributes

VERSION = 1
MAX_ROWS = 200_000
MAX_RUNS = 32
NOTE_RUNS = 3
NOTE_NAME_BYTES = 48

_REASONS: tuple[Reason, ...] = ("informative", "novel", "requested", "partner", "periodic")
_HUNDREDTHS = np.array([1, 100, 100, 100, 100, 1, 1, 100])
_DIFFERENCED = 5  # frame, time, distance, x and y move steadily
_LARGEST = 2.0**53

Runs = Annotated[list[tuple[FrameNumber, FrameNumber]], msgspec.Meta(max_length=MAX_RUNS)]


@dataclass(frozen=True)
class Note:
    """Why a frame was sent. `stands_for` has the longest runs of `stands_for_count` frames."""

    frame: int
    source_name: str
    reason: Reason
    gain_nats: float
    stands_for_count: int
    stands_for: list[tuple[int, int]]


@dataclass(frozen=True)
class Manifest:
    """`stored` lists runs of frames that exist on board, whether or not they have a row yet.

    A row replaces any earlier pass's row for that frame. Its `camera` indexes `cameras`.
    """

    pass_number: int
    cameras: list[str]
    stored: list[tuple[int, int]]
    rows: Attributes
    notes: list[Note]


class _Head(msgspec.Struct, array_like=True):
    pass_number: int
    model_id: Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{8}\Z")]
    cameras: list[str]
    stored: Runs
    rows: Annotated[int, msgspec.Meta(ge=0, le=MAX_ROWS)]
    columns: Annotated[int, msgspec.Meta(ge=0, le=255)]
    table: bytes


class _Note(msgspec.Struct, array_like=True):
    frame: FrameNumber
    source_name: str
    reason: Annotated[int, msgspec.Meta(ge=0, lt=len(_REASONS))]
    gain_millinats: int
    stands_for_count: int
    stands_for: Runs


def note_bytes(source_names: list[str], last_frame: int) -> NDArray[np.int64]:
    """The most that a note on each of these frames can add to a manifest."""
    number = len(msgspec.msgpack.encode(last_frame + 1))
    names = np.array([len(_short(name).encode()) for name in source_names], np.int64)
    return names + (8 + 2 * number + NOTE_RUNS * (1 + 2 * number))


def row_bytes(columns: int) -> int:
    """Room for one more row, out of order."""
    return 32 + 2 * columns


def _short(source_name: str) -> str:
    return source_name.rpartition("/")[2].encode()[-NOTE_NAME_BYTES:].decode(errors="ignore")


def encode_manifest(manifest: Manifest) -> bytes:
    rows = manifest.rows
    head = _Head(
        manifest.pass_number,
        rows.model_id,
        manifest.cameras,
        manifest.stored,
        len(rows),
        rows.descriptor.shape[1],
        _pack(rows),
    )
    notes = [
        _Note(
            note.frame,
            _short(note.source_name),
            _REASONS.index(note.reason),
            round(min(max(note.gain_nats, -32), 65) * 1000),
            note.stands_for_count,
            note.stands_for,
        )
        for note in manifest.notes
    ]
    return msgspec.msgpack.encode((VERSION, head, notes))


def decode_manifest(data: bytes) -> Manifest:
    try:
        if data[1:2] != bytes([VERSION]):
            raise ValueError(f"it is not in format {VERSION}")
        _, head, notes = msgspec.msgpack.decode(data, type=tuple[int, _Head, list[_Note]])
        rows = _unpack(head)
    except (ValueError, zlib.error, msgspec.DecodeError) as error:
        raise InputError(f"unreadable manifest: {error}") from error
    readable = [
        Note(
            note.frame,
            note.source_name,
            _REASONS[note.reason],
            note.gain_millinats / 1000,
            note.stands_for_count,
            note.stands_for,
        )
        for note in notes
    ]
    return Manifest(head.pass_number, head.cameras, head.stored, rows, readable)


def _pack(rows: Attributes) -> bytes:
    """Whole numbers, differenced where that helps, in byte planes: most planes are then zero."""
    fixed = (rows.frame, rows.time_s, rows.distance_m, rows.x_m, rows.y_m)
    fixed_columns = np.stack([*fixed, rows.camera, rows.size_bytes, rows.quality])
    values = np.vstack([fixed_columns * _HUNDREDTHS[:, None], rows.descriptor.T])
    known = np.abs(values) < _LARGEST
    whole = np.rint(np.where(known, values, 0)).astype(np.int64)
    whole[:_DIFFERENCED] = np.diff(whole[:_DIFFERENCED], axis=1, prepend=0)
    zigzag = ((whole << 1) ^ (whole >> 63)).astype("<i8", order="C")
    planes = zigzag.view(np.uint8).reshape(*whole.shape, 8).transpose(2, 0, 1)
    return zlib.compress(np.packbits(known).tobytes() + planes.tobytes(), 9)


def _unpack(head: _Head) -> Attributes:
    shape = (len(_HUNDREDTHS) + head.columns, head.rows)
    cells = shape[0] * shape[1]
    flags = -(-cells // 8)
    raw = np.frombuffer(
        zlib.decompressobj().decompress(head.table, flags + 8 * cells + 1), np.uint8
    )
    zigzag = raw[flags:].reshape(8, *shape).transpose(1, 2, 0).copy().view("<i8")[..., 0]
    whole: NDArray[np.int64] = (zigzag >> 1) ^ -(zigzag & 1)
    whole[:_DIFFERENCED] = whole[:_DIFFERENCED].cumsum(axis=1)
    values = np.where(np.unpackbits(raw[:flags], count=cells).reshape(shape), whole, np.nan)
    _, time_s, distance_m, x_m, y_m, _, _, quality = values[:8] / _HUNDREDTHS[:, None]
    return Attributes(
        frame=whole[0],
        camera=whole[5],
        size_bytes=whole[6],
        time_s=time_s,
        distance_m=distance_m,
        x_m=x_m,
        y_m=y_m,
        quality=quality,
        descriptor=values[8:].T.copy(),
        model_id=head.model_id,
    )

"""The CFDP (727.0-B) PDUs that Postcard uses.

The rover gives all of its PDUs one header, so they are packed and read here as fixed layouts.
Replies may come from any CFDP implementation, and are read by spacepackets.
"""

import struct
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from spacepackets.cfdp import ChecksumType, DirectiveType, PduFactory
from spacepackets.cfdp.pdu import AckPdu, FinishedPdu, NakPdu, TransactionStatus

from postcard.link.packets import Malformed
from postcard.link.ranges import Ranges

ROVER_ENTITY, GROUND_ENTITY = 1, 2
TRANSACTIONS = 1 << 32
METADATA_REQUEST = (0, 0)

# Flags, the body's length, field widths, source entity, transaction and destination entity.
_HEADER = struct.Struct(">BHBBIB")
_VERSION_2, _FILE_DATA, _TOWARDS_SENDER, _CLASS_1, _FIELD_WIDTHS = 0x20, 0x10, 0x08, 0x04, 0x03
_SPAN = struct.Struct(">II")
_EOF = struct.Struct(">BBII")  # the code, condition, checksum and size
_METADATA = struct.Struct(">BBI2sB")  # the code, checksum type, size, source name and name's length
_SOURCE_NAME = b"\x01-"  # receivers take a PDU without a source name to carry no file
_RETAINED = 0b10  # a Finished PDU's flags: no error, data complete, and the file retained

DATA_OVERHEAD_BYTES = _HEADER.size + 4
METADATA_OVERHEAD_BYTES = _HEADER.size + _METADATA.size
EOF_BYTES = _HEADER.size + _EOF.size
ACK_BYTES = _HEADER.size + 3
_NAK_OVERHEAD_BYTES = _HEADER.size + 9

Reply: TypeAlias = AckPdu | NakPdu | FinishedPdu


class Segment(NamedTuple):
    offset: int
    data: bytes


class Metadata(NamedTuple):
    name: str
    size_bytes: int


class Eof(NamedTuple):
    checksum: int
    size_bytes: int


def _pack(flags: int, number: int, acknowledged: bool, body: bytes) -> bytes:
    flags |= _VERSION_2 if acknowledged else _VERSION_2 | _CLASS_1
    return _HEADER.pack(flags, len(body), _FIELD_WIDTHS, ROVER_ENTITY, number, GROUND_ENTITY) + body


def metadata(number: int, acknowledged: bool, name: str, size_bytes: int) -> bytes:
    text = name.encode()
    fields = DirectiveType.METADATA_PDU, ChecksumType.CRC_32, size_bytes, _SOURCE_NAME, len(text)
    return _pack(0, number, acknowledged, _METADATA.pack(*fields) + text)


def file_data(number: int, acknowledged: bool, offset: int, data: bytes) -> bytes:
    return _pack(_FILE_DATA, number, acknowledged, offset.to_bytes(4, "big") + data)


def eof(number: int, acknowledged: bool, checksum: int, size_bytes: int) -> bytes:
    return _pack(0, number, acknowledged, _EOF.pack(DirectiveType.EOF_PDU, 0, checksum, size_bytes))


def ack(number: int, directive: DirectiveType) -> bytes:
    finished = directive == DirectiveType.FINISHED_PDU
    status = TransactionStatus.TERMINATED if finished else TransactionStatus.ACTIVE
    body = bytes([DirectiveType.ACK_PDU, directive << 4 | finished, status])
    return _pack(0 if finished else _TOWARDS_SENDER, number, True, body)


def finished(number: int) -> bytes:
    return _pack(_TOWARDS_SENDER, number, True, bytes([DirectiveType.FINISHED_PDU, _RETAINED]))


def naks(number: int, requests: Ranges, end: int, pdu_bytes: int) -> Iterator[bytes]:
    """NAKs of at most `pdu_bytes` each, whose scopes tile [0, end)."""
    each = (pdu_bytes - _NAK_OVERHEAD_BYTES) // _SPAN.size
    start = 0
    for first in range(0, len(requests), each):
        some = requests[first : first + each]
        stop = some[-1][1] if first + each < len(requests) else end
        spans = b"".join(_SPAN.pack(*span) for span in [(start, stop), *some])
        yield _pack(_TOWARDS_SENDER, number, True, bytes([DirectiveType.NAK_PDU]) + spans)
        start = stop


def parse_down(pdu: bytes) -> tuple[int, bool, Segment | Metadata | Eof | None]:
    """A rover's PDU: its transaction, whether it is acknowledged, and its content if not an ACK."""
    if len(pdu) < ACK_BYTES:
        raise Malformed("a PDU is too short")
    flags, length, widths, source, number, target = _HEADER.unpack_from(pdu)
    expected = _VERSION_2, len(pdu) - _HEADER.size, _FIELD_WIDTHS, ROVER_ENTITY, GROUND_ENTITY
    if (flags & ~(_FILE_DATA | _CLASS_1), length, widths, source, target) != expected:
        raise Malformed("a PDU is not from the rover to the ground")
    acknowledged = not flags & _CLASS_1
    if not flags & _FILE_DATA:
        return number, acknowledged, _parse_directive(pdu[_HEADER.size :])
    if len(pdu) <= DATA_OVERHEAD_BYTES:
        raise Malformed("a PDU of file data has none")
    offset = int.from_bytes(pdu[_HEADER.size : DATA_OVERHEAD_BYTES], "big")
    return number, acknowledged, Segment(offset, pdu[DATA_OVERHEAD_BYTES:])


def _parse_directive(body: bytes) -> Metadata | Eof | None:
    if body[0] == DirectiveType.ACK_PDU:
        return None
    if body[0] == DirectiveType.EOF_PDU and len(body) == _EOF.size:
        return Eof(*_EOF.unpack(body)[2:])
    if body[0] == DirectiveType.METADATA_PDU and len(body) >= _METADATA.size:
        *_, size_bytes, source, length = _METADATA.unpack_from(body)
        if (source, length) == (_SOURCE_NAME, len(body) - _METADATA.size):
            return Metadata(body[_METADATA.size :].decode(errors="replace"), size_bytes)
    raise Malformed("a PDU is of an unexpected kind or length")


def parse_reply(pdu: bytes) -> tuple[int, Reply]:
    """The number of a reply's transaction, and the reply, which must not be changed."""
    if _HEADER.size < len(pdu) <= ACK_BYTES and pdu[3] == _FIELD_WIDTHS:
        # An ACK or a Finished is the same for every file, but for the number.
        *head, number, target = _HEADER.unpack_from(pdu)
        return number, _parse_common(_HEADER.pack(*head, 0, target) + pdu[_HEADER.size :])[1]
    return _parse_any(pdu)


def _parse_any(pdu: bytes) -> tuple[int, Reply]:
    try:
        reply = PduFactory.from_raw(pdu)
    except Exception as error:  # spacepackets raises a dozen unrelated kinds on bad input
        raise Malformed(f"unreadable PDU: {error!r}") from error
    if not isinstance(reply, Reply) or reply.packet_len != len(pdu):
        raise Malformed("a PDU is of an unexpected kind or length")
    entities = (reply.source_entity_id.value, reply.dest_entity_id.value)
    number = reply.transaction_seq_num.value
    if entities != (ROVER_ENTITY, GROUND_ENTITY) or number >= TRANSACTIONS:
        raise Malformed("a PDU is between other entities")
    return number, reply


_parse_common = lru_cache(maxsize=8)(_parse_any)

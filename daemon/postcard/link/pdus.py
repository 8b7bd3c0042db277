"""The CFDP (727.0-B) PDUs that Postcard uses, built and parsed by spacepackets."""

import struct
from collections.abc import Iterator
from functools import lru_cache
from typing import TypeAlias

from spacepackets.cfdp import (
    ChecksumType,
    ConditionCode,
    DirectiveType,
    PduConfig,
    PduFactory,
    TransmissionMode,
)
from spacepackets.cfdp.pdu import (
    AckPdu,
    EofPdu,
    FileDataParams,
    FileDataPdu,
    FinishedPdu,
    MetadataParams,
    MetadataPdu,
    NakPdu,
    TransactionStatus,
)
from spacepackets.util import ByteFieldU8, ByteFieldU32

from postcard.link.packets import Malformed
from postcard.link.ranges import Ranges

ROVER_ENTITY, GROUND_ENTITY = 1, 2
TRANSACTIONS = 1 << 32
METADATA_REQUEST = (0, 0)

_ROVER, _GROUND = ByteFieldU8(ROVER_ENTITY), ByteFieldU8(GROUND_ENTITY)
_SOURCE_NAME = "-"  # receivers take a PDU without a source name to carry no file
_HEADER_BYTES = 10
DATA_OVERHEAD_BYTES = _HEADER_BYTES + 4
METADATA_OVERHEAD_BYTES = _HEADER_BYTES + 8 + len(_SOURCE_NAME)
EOF_BYTES = _HEADER_BYTES + 10
ACK_BYTES = _HEADER_BYTES + 3
_NAK_OVERHEAD_BYTES = _HEADER_BYTES + 9

_DATA_HEADER = struct.Struct(">BHBBIBI")
_DATA_CLASS_2, _DATA_CLASS_1, _FIELD_WIDTHS = 0x30, 0x34, 0x03

Directive: TypeAlias = MetadataPdu | EofPdu | AckPdu | NakPdu | FinishedPdu


def _config(number: int, acknowledged: bool = True) -> PduConfig:
    mode = TransmissionMode.ACKNOWLEDGED if acknowledged else TransmissionMode.UNACKNOWLEDGED
    return PduConfig(_ROVER, _GROUND, ByteFieldU32(number), mode)


def metadata(number: int, acknowledged: bool, name: str, size_bytes: int) -> bytes:
    params = MetadataParams(False, ChecksumType.CRC_32, size_bytes, _SOURCE_NAME, name)
    return bytes(MetadataPdu(_config(number, acknowledged), params).pack())


@lru_cache(maxsize=8)
def _data_header(number: int, acknowledged: bool, size_bytes: int) -> bytes:
    """All full segments of a file share it."""
    pdu = FileDataPdu(_config(number, acknowledged), FileDataParams(bytes(size_bytes), 0))
    return bytes(pdu.pdu_header.pack())


def file_data(number: int, acknowledged: bool, offset: int, data: bytes) -> bytes:
    return _data_header(number, acknowledged, len(data)) + offset.to_bytes(4, "big") + data


def eof(number: int, acknowledged: bool, checksum: int, size_bytes: int) -> bytes:
    return bytes(
        EofPdu(_config(number, acknowledged), checksum.to_bytes(4, "big"), size_bytes).pack()
    )


def ack(number: int, directive: DirectiveType) -> bytes:
    finished = directive == DirectiveType.FINISHED_PDU
    status = TransactionStatus.TERMINATED if finished else TransactionStatus.ACTIVE
    return bytes(AckPdu(_config(number), directive, ConditionCode.NO_ERROR, status).pack())


def finished(number: int) -> bytes:
    return bytes(FinishedPdu.success_pdu(_config(number)).pack())


def naks(number: int, requests: Ranges, end: int, pdu_bytes: int) -> Iterator[bytes]:
    """NAKs of at most `pdu_bytes` each, whose scopes tile [0, end)."""
    each = (pdu_bytes - _NAK_OVERHEAD_BYTES) // 8
    start = 0
    for first in range(0, len(requests), each):
        some = requests[first : first + each]
        stop = some[-1][1] if first + each < len(requests) else end
        yield bytes(NakPdu(_config(number), start, stop, some).pack())
        start = stop


def parse_data(pdu: bytes) -> tuple[int, bool, int, bytes] | None:
    """A file data PDU's transaction, whether it is acknowledged, its offset and its data.

    Nearly every packet is one of these, and the rover gives them all the same header.
    """
    if len(pdu) <= _DATA_HEADER.size or pdu[0] not in (_DATA_CLASS_1, _DATA_CLASS_2):
        return None
    flags, length, widths, source, number, target, offset = _DATA_HEADER.unpack_from(pdu)
    expected = (len(pdu) - _HEADER_BYTES, _FIELD_WIDTHS, ROVER_ENTITY, GROUND_ENTITY)
    if (length, widths, source, target) != expected:
        raise Malformed("file data is not from the rover to the ground")
    return number, flags == _DATA_CLASS_2, offset, pdu[_DATA_HEADER.size :]


def parse_directive(pdu: bytes) -> tuple[int, Directive]:
    """A directive between the rover and the ground, and the number of its transaction."""
    try:
        directive = PduFactory.from_raw(pdu)
    except Exception as error:  # spacepackets raises a dozen unrelated kinds on bad input
        raise Malformed(f"unreadable PDU: {error!r}") from error
    if not isinstance(directive, Directive) or directive.packet_len != len(pdu):
        raise Malformed("a PDU is of an unexpected kind or length")
    entities = (directive.source_entity_id.value, directive.dest_entity_id.value)
    number = directive.transaction_seq_num.value
    if entities != (ROVER_ENTITY, GROUND_ENTITY) or number >= TRANSACTIONS:
        raise Malformed("a PDU is between other entities")
    return number, directive

"""CCSDS space packets (133.0-B). Each ends in a CRC-16; docs/link.md gives the layout."""

import hmac
import struct
from binascii import crc_hqx
from enum import IntEnum

HEADER = struct.Struct(">HHH")
CRC_BYTES = 2
TAG_BYTES = 16
DOWN_OVERHEAD_BYTES = HEADER.size + 2 + CRC_BYTES
UP_OVERHEAD_BYTES = HEADER.size + TAG_BYTES + CRC_BYTES
COUNTS = 1 << 14
PASS_STAMPS = 1 << 16

_DOWN, _UP, _APID_MASK = 0x0800, 0x1000, 0x07FF  # only the downlink has a secondary header
_UNSEGMENTED = 0xC000
_DOWN_HEADER = struct.Struct(">HHHH")


class Apid(IntEnum):
    FILES = 16
    SIGNED_FILES = 17
    COMMAND = 18
    HEALTH = 32
    PASS_SUMMARY = 33
    EVENT = 34
    ANSWER = 35
    MISSING_PARTS = 36
    FIX = 37


class Malformed(ValueError):
    """Bytes from the link that are damaged, forged or not for us."""


def _with_crc(data: bytes) -> bytes:
    return data + crc_hqx(data, 0xFFFF).to_bytes(CRC_BYTES, "big")


def intact(packet: bytes) -> bool:
    return (
        len(packet) > HEADER.size + CRC_BYTES
        and HEADER.unpack_from(packet)[2] == len(packet) - HEADER.size - 1
        and crc_hqx(packet, 0xFFFF) == 0
    )


def _apid(packet: bytes, direction: int) -> int:
    if not intact(packet):
        raise Malformed("a packet's length or CRC is wrong")
    identity = packet[0] << 8 | packet[1]
    if identity & ~_APID_MASK != direction:
        raise Malformed("a packet is of the wrong version or direction")
    return identity & _APID_MASK


def _tag(key: bytes, data: bytes) -> bytes:
    return hmac.digest(key, data, "sha256")[:TAG_BYTES]


def pack_down(apid: int, count: int, pass_number: int, body: bytes) -> bytes:
    length = len(body) + DOWN_OVERHEAD_BYTES - HEADER.size - 1
    sequence = _UNSEGMENTED | count % COUNTS
    stamp = pass_number % PASS_STAMPS
    return _with_crc(_DOWN_HEADER.pack(_DOWN | apid, sequence, length, stamp) + body)


def unpack_down(packet: bytes) -> tuple[int, int, bytes]:
    """The APID, the low 16 bits of the pass number, and the body."""
    apid = _apid(packet, _DOWN)
    return apid, packet[6] << 8 | packet[7], packet[_DOWN_HEADER.size : -CRC_BYTES]


def pack_up(apid: int, count: int, body: bytes, key: bytes | None) -> bytes:
    """With a key, the header and body are followed by their HMAC."""
    length = len(body) + (TAG_BYTES if key else 0) + CRC_BYTES - 1
    data = HEADER.pack(_UP | apid, _UNSEGMENTED | count % COUNTS, length) + body
    return _with_crc(data + _tag(key, data) if key else data)


def pack_reply(count: int, pdu: bytes, key: bytes | None) -> bytes:
    """A CFDP receiver's PDU on its way up."""
    return pack_up(Apid.SIGNED_FILES if key else Apid.FILES, count, pdu, key)


def unpack_up(packet: bytes, key: bytes | None) -> tuple[int, bytes]:
    """The APID and the body. Everything but Apid.FILES must be signed with the key."""
    apid = _apid(packet, _UP)
    data = packet[:-CRC_BYTES]
    if apid == Apid.FILES:
        return apid, data[HEADER.size :]
    if key is None:
        raise Malformed("a signed packet came, but the config has no `link.key`")
    if not hmac.compare_digest(data[-TAG_BYTES:], _tag(key, data[:-TAG_BYTES])):
        raise Malformed("a packet is not signed with this rover's key")
    return apid, data[HEADER.size : -TAG_BYTES]

import struct
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from spacepackets.ccsds.spacepacket import PacketType, SequenceFlags, SpacePacketHeader
from spacepackets.cfdp import PduFactory

from postcard.bus import commands
from postcard.link import layout, packets, pdus, ranges
from postcard.link.packets import Apid, Malformed
from postcard.link.telecommands import COMMANDS, decode_command, encode_command
from postcard.link.telemetry import TELEMETRY

KEY = bytes(range(32))


def records(kind):
    def values(field):
        if field.choices:
            return st.sampled_from([choice for _, choice in field.choices])
        if field.kind == "integer":
            low = -128 if field.code == "b" else 0
            return st.integers(low, low + 2 ** min(field.bits, 63) - 1)
        kinds = {"float": st.floats(allow_nan=False), "text": st.text(max_size=20)}
        return kinds.get(field.kind, st.binary(max_size=50))

    return st.builds(kind, **{field.name: values(field) for field in layout.fields(kind)})


@given(st.one_of([records(kind) for kind in TELEMETRY.values()]))
def test_telemetry_survives_its_encoding(record):
    assert layout.decode(type(record), layout.encode(record)) == record


@given(st.one_of([records(kind) for kind in COMMANDS.values()]))
def test_commands_survive_their_encoding(command):
    assert decode_command(encode_command(command)) == command


def test_every_scheduler_command_has_an_opcode():
    assert set(commands.SchedulerCommand.__args__) <= set(COMMANDS.values())


def test_a_command_has_the_documented_bytes():
    assert encode_command(commands.Prioritise(4, 9, -3)).hex() == "020000000400000009fd"


def test_headers_are_those_of_spacepackets():
    down = packets.pack_down(Apid.HEALTH, 16384 + 5, 65536 + 7, b"abc")
    up = packets.pack_up(Apid.COMMAND, 9, b"abc", KEY)
    for packet, kind, apid, count in ((down, PacketType.TM, 32, 5), (up, PacketType.TC, 18, 9)):
        header = SpacePacketHeader.unpack(packet)
        assert (header.packet_type, header.apid, header.seq_count) == (kind, apid, count)
        assert (header.packet_len, header.seq_flags) == (len(packet), SequenceFlags.UNSEGMENTED)
    assert packets.unpack_down(down) == (32, 7, b"abc")
    assert packets.unpack_up(up, KEY) == (18, b"abc")


def test_any_flipped_bit_is_noticed_even_under_a_mended_crc():
    packet = packets.pack_up(Apid.COMMAND, 9, b"abc", KEY)
    for bit in range(8 * (len(packet) - 2)):
        altered = bytearray(packet[:-2])
        altered[bit // 8] ^= 1 << bit % 8
        with pytest.raises(Malformed):
            packets.unpack_up(bytes(altered) + packet[-2:], KEY)
        if altered[1] != Apid.FILES:  # which the radio then refuses as unsigned
            with pytest.raises(Malformed):
                packets.unpack_up(packets._with_crc(bytes(altered)), KEY)


@given(st.integers(0, 2**32 - 1), st.booleans(), st.integers(0, 2**32 - 1), st.binary(min_size=1))
def test_file_data_reads_the_same_in_spacepackets(number, acknowledged, offset, data):
    raw = pdus.file_data(number, acknowledged, offset, data)
    pdu = PduFactory.from_raw(raw)
    theirs = pdu.transaction_seq_num.value, not pdu.transmission_mode, pdu.offset, pdu.file_data
    assert pdus.parse_data(raw) == theirs == (number, acknowledged, offset, data)


def test_long_naks_are_split_into_scopes_that_tile_the_file():
    requests = [(10 * index, 10 * index + 5) for index in range(50)]
    raws = list(pdus.naks(7, requests, 1000, 100))
    naks = [pdus.parse_directive(raw)[1] for raw in raws]
    assert max(map(len, raws)) <= 100
    assert [request for nak in naks for request in nak.segment_requests] == requests
    assert [nak.start_of_scope for nak in naks] + [1000] == [0] + [n.end_of_scope for n in naks]


@given(st.lists(st.tuples(st.integers(0, 40), st.integers(0, 40))), st.integers(0, 45))
def test_ranges_behave_as_sets(spans, end):
    ours, plain = [], set()
    for start, stop in spans:
        assert ranges.include(ours, start, stop) == bool(set(range(start, stop)) - plain)
        plain |= set(range(start, stop))
    assert [n for span in ours for n in range(*span)] == sorted(plain)
    assert all(one[1] < other[0] for one, other in pairwise(ours))
    missing = [n for span in ranges.gaps(ours, end) for n in range(*span)]
    assert missing == sorted(set(range(end)) - plain)


def test_a_length_beyond_the_data_is_refused():
    with pytest.raises(Malformed):
        decode_command(b"\x06" + struct.pack(">I", 2**32 - 1) + b"x")

import os
import select
import socket
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from postcard.errors import InputError
from postcard.link.packets import pack_down
from postcard.link.settings import SYNC_MARKER, LinkSettings, Serial, Udp
from postcard.link.transport import open_transport, take_frames

PACKETS = [pack_down(16, index, 0, bytes([index]) * (1 + 40 * index)) for index in range(20)]


def free_udp():
    with socket.socket(type=socket.SOCK_DGRAM) as one, socket.socket(type=socket.SOCK_DGRAM) as two:
        for each in (one, two):
            each.bind(("127.0.0.1", 0))
        return Udp(*(f"127.0.0.1:{each.getsockname()[1]}" for each in (one, two)))


def collect(transport, count):
    packets = transport.receive()
    while len(packets) < count:
        assert select.select([transport.fileno()], [], [], 60)[0]
        packets += transport.receive()
    return packets


@pytest.mark.parametrize("kind", ["udp", "spool"])
def test_both_ends_exchange_packets_in_order(tmp_path, kind):
    settings = LinkSettings(**{kind: free_udp() if kind == "udp" else tmp_path})
    with (
        closing(open_transport(settings)) as rover,
        closing(open_transport(settings, ground=True)) as ground,
    ):
        for source, target in ((rover, ground), (ground, rover)):
            assert target.receive() == []
            for packet in PACKETS:
                source.send(packet)
            assert collect(target, len(PACKETS)) == PACKETS


def test_a_port_in_use_is_named():
    settings = LinkSettings(udp=free_udp())
    with closing(open_transport(settings)), pytest.raises(InputError, match="cannot listen on"):
        open_transport(settings)


def test_a_spool_outlives_both_its_writer_and_its_reader(tmp_path):
    settings = LinkSettings(spool=tmp_path)
    for packet in PACKETS:
        open_transport(settings).send(packet)
    (tmp_path / "down/.half-written").write_bytes(b"x")
    assert open_transport(settings, ground=True).receive() == PACKETS
    with closing(open_transport(settings, ground=True)) as ground:
        assert ground.receive() == PACKETS
    assert [path.name for path in (tmp_path / "down").iterdir()] == [".half-written"]


def test_a_serial_line_works_once_its_device_appears(tmp_path):
    far, near = os.openpty()
    with closing(open_transport(LinkSettings(serial=Serial(tmp_path / "tty")))) as line:
        with pytest.raises(OSError):
            line.receive()
        (tmp_path / "tty").symlink_to(os.ttyname(near))
        line.send(PACKETS[1])
        assert os.read(far, 1000) == SYNC_MARKER + PACKETS[1]
        os.write(far, b"noise" + SYNC_MARKER + PACKETS[2])
        assert collect(line, 1) == [PACKETS[2]]
    os.close(far)
    os.close(near)


@given(st.lists(st.binary(max_size=12), min_size=6, max_size=6), st.integers(1, 300))
def test_a_byte_stream_finds_its_packets_again_after_noise(noise, chunk):
    nested = pack_down(16, 0, 0, SYNC_MARKER + PACKETS[1])
    sent = [*PACKETS[:5], nested]
    raw = b"".join(SYNC_MARKER + a + SYNC_MARKER + b for a, b in zip(noise, sent, strict=True))
    raw += bytes(1000)
    stream, found = bytearray(), []
    for start in range(0, len(raw), chunk):
        stream += raw[start : start + chunk]
        found += take_frames(stream, 1000)
    assert found == sent
    assert len(stream) < len(SYNC_MARKER)

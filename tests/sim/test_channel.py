import pytest

from postcard_sim.channel import Channel, ChannelSettings

PACKETS = [index.to_bytes(2, "big") * 10 for index in range(2000)]


def cross(**settings):
    channel = Channel(ChannelSettings(**settings))
    for packet in PACKETS:
        channel.send(packet, 0)
    return channel.receive(0)


def test_each_fault_happens_at_its_rate_and_repeats_with_its_seed():
    assert cross() == PACKETS
    assert len(cross(loss=0.2)) == pytest.approx(1600, abs=60)
    assert cross(loss=0.2) == cross(loss=0.2) != cross(loss=0.2, seed=1)
    damaged = sum(a != b for a, b in zip(cross(corruption=0.1), PACKETS, strict=True))
    assert damaged == pytest.approx(200, abs=45)
    shuffled = cross(reordering=0.3)
    assert sorted(shuffled) == PACKETS != shuffled


def test_packets_take_their_delay_and_vanish_in_outages():
    channel = Channel(ChannelSettings(delay_s=100, outages=((2, 4),)))
    for second in range(6):
        channel.send(bytes([second]), second)
    assert channel.receive(99.9) == []
    assert channel.receive(104) == [b"\0", b"\1", b"\4"]
    assert len(channel) == 1

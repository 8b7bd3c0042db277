import socket
from collections import deque

import pytest
from hypothesis import given
from hypothesis import strategies as st

from postcard.bus import publisher, wire
from postcard.bus.address import Address, local_address
from postcard.bus.client import Node
from postcard.bus.curve import create_keys
from postcard.bus.events import EventCode
from postcard.bus.hub import hub
from postcard.bus.messages import Frame, Receipt, Tick
from postcard.errors import InputError
from tests.daemon.onboard import Onboard
from tests.rig import capture


def test_the_documented_frame_is_understood():
    header = b'{"camera":"nav","boot":7,"sequence":0,"encoding":"mono8","width":2,"height":1}'
    frame = Frame(
        camera="nav", boot=7, sequence=0, encoding="mono8", width=2, height=1, payload=b"ab"
    )
    assert wire.from_parts([b"v1/frame/", header, b"ab"]) == frame
    assert wire.to_parts(frame) == [b"v1/frame/", header, b"ab"]


@given(
    st.sampled_from([b"", b"v2/frame/", b"v1/frame/", b"v1/tick/"]),
    st.lists(st.binary(), max_size=4),
)
def test_noise_is_refused_as_bad_input(topic, parts):
    with pytest.raises(InputError):
        wire.from_parts([topic, *parts])


def test_an_address_gets_only_its_own_messages_even_under_a_long_path(tmp_path):
    folder = tmp_path / ("long" * 40)
    folder.mkdir()
    address = local_address(folder)
    with hub(address), Node("a", address) as node:
        node.subscribe(Receipt, address="left", timeout_s=60)
        for camera in ("left2", "left"):
            node.publish(Receipt(camera=camera, boot=0, next_sequence=0))
        assert node.receive(60).camera == "left"


def free_endpoint():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"tcp://127.0.0.1:{probe.getsockname()[1]}"


def test_curve_admits_only_a_known_key(tmp_path):
    ours, theirs = tmp_path / "ours", tmp_path / "theirs"
    create_keys(ours)
    create_keys(theirs)
    (theirs / "hub.key").write_bytes((ours / "hub.key").read_bytes())
    endpoints = free_endpoint(), free_endpoint()
    with hub(local_address(tmp_path), Address(*endpoints, ours)):
        with (
            Node("far", Address(*endpoints, ours)) as far,
            Node("near", local_address(tmp_path)) as near,
        ):
            near.subscribe(Tick, timeout_s=60)
            far.subscribe(timeout_s=60)
            far.publish(Tick(time_s=5.0))
            assert near.receive(60) == Tick(time_s=5.0)
        for keys in (None, theirs):
            with Node("stranger", Address(*endpoints, keys)) as node, pytest.raises(TimeoutError):
                node.subscribe(timeout_s=0.5)


def test_events_are_throttled_and_have_a_severity(tmp_path, capsys):
    with Node("a", local_address(tmp_path)) as node:
        for _ in range(500):
            node.report(EventCode.STORE_FULL, "full")
    lines = capsys.readouterr().err.splitlines()
    assert 10 <= len(lines) < 100 and '"severity": "error"' in lines[0]


class LossyBus:
    """Carries a publisher's messages to a catalogue and back, losing those it is told to."""

    def __init__(self, rover, losses):
        self.rover, self.losses, self.answers = rover, deque(losses), deque()

    def lost(self):
        return bool(self.losses) and self.losses.popleft()

    def publish(self, message):
        if not self.lost():
            self.answers.extend(out for out in self.rover.feed([message]) if not self.lost())

    def receive(self, _):
        return self.answers.popleft() if self.answers else None


@given(st.lists(st.booleans(), max_size=60))
def test_a_waiting_source_loses_nothing_whatever_the_bus_drops(tmp_path_factory, losses):
    rover = Onboard(tmp_path_factory.mktemp("rover"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(publisher, "_PROBE_S", 0)
        patch.setattr(publisher, "WINDOW_FRAMES", 3)
        source = publisher.FramePublisher(LossyBus(rover, losses), "navcam")
        for number in range(8):
            source.wait_for_room()
            source.publish(capture(number))
        source.finish()
    assert rover.catalogue.column("SELECT name FROM frames") == [f"{n}.jpg" for n in range(8)]


def test_a_live_source_is_never_blocked_and_counts_what_it_drops(tmp_path, monkeypatch):
    monkeypatch.setattr(publisher, "_PROBE_S", 0)
    rover = Onboard(tmp_path)
    source = publisher.FramePublisher(LossyBus(rover, [True] * 64), "navcam")
    for _ in range(100):
        source.publish(capture(0))
    source.finish()
    assert (rover.keeper.health().stored, rover.keeper.health().dropped) == (64, {"overrun": 36})

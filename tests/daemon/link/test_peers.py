import io
import math
from importlib.resources import files
from xml.etree import ElementTree

import msgspec
import pytest
import space_packet_parser
from cfdppy import CfdpState
from lxml import etree

from benchmarks.link_peer import PeerReceiver
from benchmarks.link_rig import filling
from benchmarks.trials.link import bench
from postcard.bus.commands import SendFrame
from postcard.bus.events import EventCode
from postcard.bus.messages import Event, Fix, OpenPass
from postcard.link import layout
from postcard.link.keys import load_key
from postcard.link.packets import Apid, pack_reply, unpack_down
from postcard.link.telecommands import COMMANDS
from postcard.link.telemetry import TELEMETRY
from postcard.link.xtce import dictionary
from postcard_ground.link.commanding import queue_command, queue_model


@pytest.mark.parametrize(
    ("link", "signing", "lost"),
    [
        ({"acknowledged": False}, False, ()),
        ({"key": None}, False, (4, 5, 11)),
        ({"unsigned_acks": True}, False, ()),
        ({}, True, (4, 5, 11)),
    ],
)
def test_cfdp_py_receives_our_files(tmp_path, link, signing, lost):
    peer, count = PeerReceiver(tmp_path), 0
    with bench(filling(6000), **link) as rig:
        key = load_key(rig.settings.key) if signing else None
        for number in range(3):
            rig.radio.handle(OpenPass(budget_bytes=20_000, plan=number == 0))
            rig.work()
            for apid, _, pdu in map(unpack_down, rig.down.receive(0)):
                count += apid == Apid.FILES
                if apid == Apid.FILES and count not in (n + 1 for n in lost):
                    for reply in peer.take(pdu):
                        rig.up.send(pack_reply(count, reply, key), 0)
        assert len(rig.planned) >= 4
        assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {
            name: data for name, (data, _) in rig.planned.items()
        }
        assert rig.radio.health().in_flight == 0
        assert {handler.state for handler in peer.handlers.values()} == {CfdpState.IDLE}


def test_space_packet_parser_decodes_every_packet_from_the_xtce_alone(postcard, tmp_path):
    postcard("xtce", "--out", tmp_path / "postcard.xml")
    definition = space_packet_parser.load_xtce(tmp_path / "postcard.xml")
    with bench(filling(900)) as rig:
        queue_command(rig.ground, SendFrame(1))
        queue_model(rig.ground, bytes(5000))
        for packet in rig.terminal.uplink(0)[:3]:
            rig.up.send(packet, 0)
        rig.radio.handle(Event(process="catalogue", code=EventCode.STORE_FULL, text="trop plein é"))
        rig.radio.handle(Fix(status="ambiguous", lat=-4.5, lon=137.4))
        rig.run_pass(100_000)
    assert {packet[1] for _, packet in rig.sent} == {Apid.FILES, *TELEMETRY}
    for _, packet in rig.sent:
        apid, _, body = unpack_down(packet)
        theirs = definition.parse_bytes(packet)
        assert theirs["crc"] == int.from_bytes(packet[-2:], "big")
        if apid == Apid.FILES:
            assert theirs["cfdp_pdu"] == body
            continue
        record = layout.decode(TELEMETRY[apid], body)
        for name, ours in msgspec.structs.asdict(record).items():
            value = theirs[f"{type(record).__name__}_{name}"]
            ours = EventCode(ours).name if name == "code" else ours
            assert value == (str(ours) if isinstance(ours, bool) else ours) or (
                math.isnan(value) and math.isnan(ours)
            )


def test_the_dictionary_is_valid_xtce_and_lists_every_command():
    with (files("space_packet_parser") / "xtce/schemas/SpaceSystem.xsd").open("rb") as file:
        schema = etree.parse(file)
    for remote in schema.xpath("//*[local-name()='import' or @ref='xml:base']"):
        remote.getparent().remove(remote)
    etree.XMLSchema(schema).assertValid(etree.parse(io.BytesIO(dictionary())))
    listed = ElementTree.fromstring(dictionary()).findall(".//{*}MetaCommand")
    assert [one.get("name") for one in listed] == [kind.__name__ for kind in COMMANDS.values()]

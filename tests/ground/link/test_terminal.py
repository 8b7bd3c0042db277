import json
import random

import pytest

from benchmarks.link_rig import once
from benchmarks.trials.link import bench
from postcard.bus.commands import Delete, Prioritise
from postcard.bus.messages import OpenPass
from postcard.errors import InputError
from postcard.link import layout, pdus
from postcard.link.packets import Apid, pack_down
from postcard.link.settings import LinkSettings
from postcard.link.telemetry import Health, PassSummary
from postcard_ground.link import views
from postcard_ground.link.commanding import queue_command, queue_model
from postcard_ground.link.terminal import Terminal

DATA = random.Random(0).randbytes(9000)


def sent_pass(rig, budget_bytes=20_000):
    rig.radio.handle(OpenPass(budget_bytes=budget_bytes))
    rig.work()
    return rig.down.receive(0)


def test_a_file_that_cannot_be_stored_is_not_acknowledged_and_blocks_no_other():
    def on_file(name, data, pass_number):
        if name == "m0":
            raise OSError("disk full")

    with bench(once({"m0": b"m", "f1-0.jpg": DATA})) as rig:
        with Terminal(rig.ground, rig.settings, on_file) as terminal:
            with pytest.raises(OSError):
                terminal.receive(sent_pass(rig), 0)
            for packet in terminal.uplink(0):
                rig.up.send(packet, 0)
        rig.work()
        assert [path.name for path in rig.state.outbox.iterdir()] == ["m0"]
        rig.restart_ground()
        rig.exchange()
        assert rig.arrived == {"m0": (b"m", 0)}


def test_damage_that_the_packet_crc_misses_is_caught_and_mended():
    with bench(once({"f1-0.jpg": DATA})) as rig:
        packets = sent_pass(rig)
        packets[4] = pack_down(Apid.FILES, 0, 0, packets[4][8:-3] + b"?")
        rig.terminal.receive(packets, 0)
        rig.exchange()
        assert rig.arrived == {}
        rig.run_pass(20_000)
        assert rig.arrived == {"f1-0.jpg": (DATA, 1)}


def test_a_pass_that_falls_silent_is_reviewed_after_a_while():
    with bench(once({"f1-0.jpg": DATA})) as rig:
        packets = sent_pass(rig)
        rig.terminal.receive(packets[:3] + packets[4:6], 0)
        assert views.transfers(rig.ground) == [views.TransferRecord("f1-0.jpg", 9000, 2928, 0)]
        assert rig.terminal.uplink(1) == []
        nak, *copies = rig.terminal.uplink(60)
        assert copies == [nak, nak]
        assert pdus.parse_directive(nak[6:-18])[1].segment_requests == [(976, 1952)]


@pytest.mark.parametrize("name", ["../up", "/etc/name", ".hidden", "a b"])
def test_an_unsafe_name_never_reaches_the_archive(name):
    with bench(once({})) as rig:
        bodies = [pdus.metadata(1, True, name, 0), pdus.eof(1, True, 0, 0)]
        rig.terminal.receive([pack_down(Apid.FILES, 0, 0, body) for body in bodies], 0)
        assert rig.arrived == {} and views.rejected_packets(rig.ground) == 1


def test_pass_numbers_go_beyond_sixteen_bits():
    health = Health(0.0, 3 * 65536 - 1, *[0] * 12, True, True, True, "")
    bodies = [pdus.metadata(1, True, "m1", 0), pdus.eof(1, True, 0, 0)]
    with bench(once({})) as rig:
        rig.terminal.receive([pack_down(Apid.HEALTH, 0, 65535, layout.encode(health))], 0)
        rig.terminal.receive([pack_down(Apid.FILES, 0, 0, body) for body in bodies], 0)
        assert rig.arrived == {"m1": (b"", 3 * 65536)}


def test_a_spool_that_was_left_for_months_loses_no_whole_file():
    summary = pack_down(Apid.PASS_SUMMARY, 0, 999, layout.encode(PassSummary(999, 0.0, 0, 0)))
    with bench(once({"m0": DATA, "f1-0.jpg": DATA * 2}), acknowledged=False) as rig:
        rig.terminal.receive([*sent_pass(rig), summary], 0)
        assert rig.arrived == {"m0": (DATA, 0)}
        assert views.transfers(rig.ground) == []


def test_views_of_an_empty_folder_are_empty_and_write_nothing(tmp_path):
    assert views.health(tmp_path) is None
    assert views.passes(tmp_path) == views.commands(tmp_path) == []
    assert list(tmp_path.iterdir()) == []


def test_a_damaged_database_is_named(tmp_path):
    (tmp_path / "link.db").write_bytes(b"not a database" * 100)
    with pytest.raises(InputError, match="move it away"):
        Terminal(tmp_path, LinkSettings(), print)


def test_impossible_commands_are_not_queued(tmp_path):
    for command in (Delete(5, 4), Delete(-1, 4), Prioritise(1, 2, 200)):
        with pytest.raises(InputError):
            queue_command(tmp_path, command)
    with pytest.raises(InputError, match="1 MB"):
        queue_model(tmp_path, bytes(1_000_001))
    assert views.commands(tmp_path) == []


def test_the_command_line_queues_beside_a_running_station(postcard, tmp_path):
    plan, settings = tmp_path / "plan.yaml", tmp_path / "scheduler.yaml"
    plan.write_bytes(b"\xef\xbb\xbf# plan\r\n- {start: 1970-01-01 00:10:00, volume: 3kB}\r\n")
    settings.write_text("min_frame: 2")
    with bench(once({})) as rig:
        postcard("command", rig.ground, "prioritise", "4-9", "-3")
        postcard("command", rig.ground, "contacts", plan)
        refusal = postcard("command", rig.ground, "scheduler", settings, ok=False).stderr
        assert "did you mean `min_frames`" in refusal
        rig.run_until(700)
        assert [order.command for order in rig.orders.values()] == [Prioritise(4, 9, -3)]
        listing = json.loads(postcard("command", rig.ground, "list", "--json").stdout)
        assert [one["state"] for one in listing["commands"]] == ["done", "done"]

import random

import pytest

from benchmarks.link_rig import filling, once
from benchmarks.trials import link as trials
from benchmarks.trials.link import bench
from postcard.bus.commands import ActivateModel, Delete, Pin, RollBackModel, SendFrame
from postcard.bus.events import EventCode
from postcard.bus.messages import OpenPass, Order, Outcome, PlanRequest
from postcard.link import commanding, memory
from postcard.link.telecommands import ChangeContacts, StartPass
from postcard_ground.link import views
from postcard_ground.link.commanding import queue_command, queue_model
from postcard_sim.channel import ChannelSettings


def obeyed(rig):
    return [order.command for order in rig.orders.values()]


def states(rig):
    return [record.state for record in views.commands(rig.ground)]


def deliver(rig, packets):
    for packet in packets:
        rig.up.send(packet, rig.now_s)
    rig.work()


def signed(rig, command):
    queue_command(rig.ground, command)
    return rig.terminal.uplink(rig.now_s)[-1]


def test_a_command_runs_before_the_next_plan_and_is_answered():
    with bench(once({})) as rig:
        queue_command(rig.ground, SendFrame(3))
        assert states(rig) == ["queued"]
        rig.exchange()
        assert states(rig) == ["sent"]
        rig.run_pass(2000)
        kinds = [type(one) for one in rig.published if isinstance(one, Order | PlanRequest)]
        assert kinds == [Order, PlanRequest]
        assert states(rig) == ["done"]
        assert rig.terminal.uplink(1e6) == []


def test_an_order_is_repeated_across_a_restart_until_its_outcome_comes():
    with bench(once({})) as rig:
        rig.up.send(signed(rig, Delete(1, 2)), 0)
        rig.radio.work(0, 0)
        rig.radio.work(0, 2)
        rig.restart_rover()
        rig.radio.work(0, 0)
        first, second, third = rig.published
        assert first == second == third
        rig.radio.handle(Outcome(id=first.id, done=False, text="no such frames"))
        rig.run_pass(2000)
        record = views.commands(rig.ground)[0]
        assert (record.state, record.answer) == ("refused", "no such frames")


def test_commands_run_in_order_however_they_arrive():
    with bench(once({})) as rig:
        orders = [Pin(1, 1), Delete(0, 5), Pin(1, 1, False)]
        packets = [signed(rig, command) for command in orders]
        deliver(rig, packets[:0:-1])
        assert obeyed(rig) == []
        deliver(rig, packets[:1])
        assert obeyed(rig) == orders


@pytest.mark.parametrize("slots", [[], ["radio.0"], ["radio.1"], ["radio.0", "radio.1"]])
def test_a_command_cannot_be_replayed_after_a_restart_or_damage(slots):
    with bench(once({})) as rig:
        packet = signed(rig, Delete(1, 2))
        deliver(rig, [packet])
        for slot in slots:
            (rig.state.root / slot).write_bytes(b"")
        rig.restart_rover()
        deliver(rig, [packet])
        rig.run_pass(2000)
        assert states(rig) == ["refused" if len(slots) == 2 else "done"]
        deliver(rig, [signed(rig, Delete(3, 4))])
        assert obeyed(rig) == [Delete(1, 2), Delete(3, 4)]


def test_a_command_too_old_to_be_remembered_stays_dead(monkeypatch):
    monkeypatch.setattr(commanding, "REMEMBERED_COMMANDS", 3)
    with bench(once({})) as rig:
        packets = [signed(rig, SendFrame(frame)) for frame in range(8)]
        deliver(rig, packets)
        deliver(rig, packets)
        assert obeyed(rig) == [SendFrame(frame) for frame in range(8)]


def test_a_new_ground_folder_can_command_an_old_rover():
    with bench(once({})) as rig:
        deliver(rig, [signed(rig, SendFrame(1))])
        rig.ground = rig.ground.with_name("second")
        rig.restart_ground()
        deliver(rig, [signed(rig, SendFrame(2))])
        assert obeyed(rig) == [SendFrame(1), SendFrame(2)]


def test_a_command_that_cannot_be_recorded_waits(monkeypatch):
    def full(path, data):
        raise OSError(28, "No space left on device")

    with bench(once({"m0": b"m"})) as rig:
        with monkeypatch.context() as patch:
            patch.setattr(memory, "_write", full)
            deliver(rig, [signed(rig, Delete(1, 2))])
            rig.radio.handle(OpenPass(budget_bytes=2000))
            rig.run_until(200)
            assert obeyed(rig) == [] and "m0" in rig.arrived
        rig.work()
        assert obeyed(rig) == [Delete(1, 2)]


def test_without_a_key_nothing_runs_at_either_end():
    with bench(once({})) as keyed, bench(once({}), key=None) as bare:
        deliver(bare, [signed(keyed, Delete(1, 2))])
        assert obeyed(bare) == [] and bare.events[0][0] == EventCode.UPLINK_REJECTED
        queue_command(bare.ground, Delete(1, 2))
        assert bare.terminal.uplink(0) == []
        assert "postcard keys" in views.commands(bare.ground)[0].answer


def test_nothing_forged_altered_or_replayed_takes_effect():
    assert trials.hostile_uplink(3000) == (0, 0)


def test_signed_nonsense_stops_neither_end():
    assert trials.malformed_contents(2000)


def test_the_ground_opens_a_pass_and_changes_the_contact_plan():
    with bench(filling(500), period={"every": "1h", "start": "30min", "volume": "3kB"}) as rig:
        queue_command(rig.ground, ChangeContacts("period: {every: never}"))
        queue_command(rig.ground, ChangeContacts("[{start: 5min, volume: 4kB}]"))
        queue_command(rig.ground, StartPass(2500))
        rig.run_until(200)
        assert states(rig) == ["refused", "done", "done"]
        rig.restart_rover()
        rig.run_until(4000)
        queue_command(rig.ground, ChangeContacts(""))
        rig.run_until(6000)
        assert [one.budget_bytes for one in views.passes(rig.ground)] == [2500, 4000, 3000]


def test_a_model_arrives_over_small_lossy_packets_and_holds_up_no_other_lane():
    model = random.Random(0).randbytes(200_000)
    down, up = ChannelSettings(1, 0.2), ChannelSettings(2, 0.2, 0.02, 0.2)
    with bench(filling(500), down, up, packet_size=340, uplink_packet_size=270) as rig:
        stored, answer = [], rig._answer

        def look(message):
            if isinstance(message, Order) and isinstance(message.command, ActivateModel):
                stored.append((rig.state.inbox / message.command.file).read_bytes())
            answer(message)

        rig._answer = look
        queue_model(rig.ground, model)
        queue_command(rig.ground, RollBackModel())
        queue_command(rig.ground, SendFrame(1))
        for number in range(10):
            rig.run_pass(2000)
            if number == 1:
                assert obeyed(rig) == [SendFrame(1)]
                rig.restart_rover()
                rig.restart_ground()
        assert stored == [model]
        assert [type(one) for one in obeyed(rig)] == [SendFrame, ActivateModel, RollBackModel]
        assert states(rig) == ["done"] * 3
        assert list(rig.state.inbox.iterdir()) == []


def test_keys_are_private_and_never_overwritten(postcard, tmp_path):
    postcard("keys", tmp_path / "keys")
    before = {path.name: path.read_bytes() for path in (tmp_path / "keys").iterdir()}
    assert "already" in postcard("keys", tmp_path / "keys").stdout
    assert before == {path.name: path.read_bytes() for path in (tmp_path / "keys").iterdir()}
    assert {"command.secret", "hub.key_secret", "client.key"} <= set(before)
    assert (tmp_path / "keys/command.secret").stat().st_mode & 0o077 == 0

import itertools
import random

import pytest

from benchmarks.link_rig import filling, once, plan_of
from benchmarks.trials import link as trials
from benchmarks.trials.link import bench
from postcard.bus.events import EventCode
from postcard.bus.messages import Delivered, Event, Fix, OpenPass, PlanRequest
from postcard.errors import InputError
from postcard.link import memory
from postcard_ground.link import views
from postcard_sim.channel import Channel, ChannelSettings

DATA = random.Random(0).randbytes(9000)


def requests(rig):
    return [message for message in rig.published if isinstance(message, PlanRequest)]


def codes(rig):
    return [code for code, _ in rig.events]


def outbox(rig):
    return sorted(path.name for path in rig.state.outbox.iterdir())


@pytest.mark.parametrize(("every_s", "packet_bytes"), [(3600, 340), (1800, 1000)])
def test_a_fifth_lost_each_way_from_mars_costs_at_most_five_passes(every_s, packet_bytes):
    further, over_budget = trials.lossy(0, every_s, packet_bytes)
    assert 1 <= max(further) <= 5
    assert over_budget == 0


def test_passes_alone_drive_resends_through_every_kind_of_fault():
    down, up = (ChannelSettings(seed, 0.2, 0.05, 0.3) for seed in (1, 2))
    with bench(filling(8000), down, up) as rig:
        for number in range(6):
            rig.run_pass(40_000, plan=number == 0)
        assert 1 <= max(rig.further_passes().values()) <= 5
        assert views.rejected_packets(rig.ground) > 0


@pytest.mark.parametrize("fault", ["link", "rover", "ground"])
def test_a_transfer_resumes_after_a_fault_at_each_packet(fault):
    trials_run = (trials.interrupted(fault, packets, 2500) for packets in itertools.count())
    results = list(itertools.takewhile(bool, trials_run))
    assert len(results) == 12
    assert all(resumed for resumed, _ in results)
    assert max(twice for _, twice in results) <= {"link": 1264, "rover": 632, "ground": 0}[fault]


def test_a_long_gap_is_sent_again_only_once():
    assert trials.interrupted("link", 3, 9000) == (True, 0)


def test_a_clean_link_is_mostly_payload():
    assert trials.payload_share(10_000, 40_000) >= 0.95


@pytest.mark.parametrize("link", [{}, {"packet_size": 160}, {"serial": {"device": "none"}}])
@pytest.mark.parametrize("budget", [2000, 40_000])
def test_the_overhead_is_exact_and_a_full_plan_fits(link, budget):
    with bench(filling(900), **link) as rig:
        rig.radio.handle(OpenPass(budget_bytes=budget))
        rig.run_until(60)
        overhead, framing = requests(rig)[0].overhead, rig.settings.framing_bytes
        planned = sum(overhead.cost(name, len(data)) for name, (data, _) in rig.planned.items())
        assert sum(len(one) + framing for _, one in rig.sent if one[1] == 16) == planned
        assert set(rig.further_passes().values()) == {0}
        assert budget - 320 <= rig.pass_bytes()[0] == rig.radio.health().sent_bytes <= budget
        assert max(len(one) for _, one in rig.sent) <= rig.settings.packet_size
        (record,) = views.passes(rig.ground)
        assert record.sent_bytes == record.received_bytes == rig.pass_bytes()[0]


@pytest.mark.parametrize("budget", [0, 29, 30, 100, 200])
def test_a_tiny_pass_keeps_its_budget(budget):
    with bench(once({"m0": DATA})) as rig:
        rig.run_pass(budget)
        assert sum(rig.pass_bytes().values()) <= budget
        assert (rig.radio.health().pass_number, rig.radio.health().pass_open) == (0, False)


def test_a_file_leaves_the_outbox_only_once_the_ground_has_it():
    with bench(
        once({"m0": b"", "f1-0.jpg": DATA}), ChannelSettings(), ChannelSettings(loss=1)
    ) as rig:
        rig.run_pass(20_000)
        rig.run_pass(20_000)
        assert outbox(rig) == ["f1-0.jpg", "m0"]
        assert rig.pass_bytes()[1] < 300
        rig.up = Channel(ChannelSettings())
        rig.run_pass(20_000)
        rig.work()
        assert outbox(rig) == []
        assert (rig.state.acknowledged / "f1-0.jpg").read_bytes() == DATA
        assert sorted(rig.published[-1].files) == ["f1-0.jpg", "m0"]


def test_unacknowledged_files_are_released_when_sent():
    with bench(once({"f1-0.jpg": DATA}), acknowledged=False) as rig:
        rig.run_pass(6000)
        assert outbox(rig) == ["f1-0.jpg"]
        rig.restart_rover()
        rig.run_pass(6000)
        assert Delivered(files=["f1-0.jpg"]) in rig.published
        assert rig.arrived["f1-0.jpg"] == (DATA, 1)
        assert len(rig.up) == 0


def test_a_large_file_takes_several_passes_and_starves_nothing():
    def plan(request):
        large = {"f1-full.png": DATA * 4} if request.pass_number == 0 else {}
        return {f"m{request.pass_number}": b"m" * 500, **large, f"i-{request.pass_number}": b"i"}

    with bench(plan) as rig:
        for _ in range(5):
            rig.run_pass(10_000)
        further = rig.further_passes()
        assert further.pop("f1-full.png") == 4
        assert set(further.values()) == {0}
        assert 2000 < requests(rig)[1].free_bytes < 2500


def test_the_rate_and_the_window_are_kept():
    period = {"every": "1h", "start": "10min", "duration": "100s"}
    with bench(filling(5000), period=period, rate="2400bit/s", packet_size=340) as rig:
        rig.run_until(5000)
        assert set(rig.further_passes().values()) == {0}
        for start_s in (600, 4200):
            sent = [(t, len(one)) for t, one in rig.sent if start_s - 600 <= t < start_s + 3000]
            before = 0
            for time_s, size in sent:
                assert start_s + before / 300 - 1e-6 <= time_s <= start_s + 100
                before += size
            assert 29_700 < before <= 30_000
        assert [one.sent_bytes for one in views.passes(rig.ground)] == [*rig.pass_bytes().values()]


def test_acknowledgements_within_a_pass_push_nothing_out():
    with bench(filling(500), period={"every": 100, "duration": 50}, rate=2400) as rig:
        rig.run_until(60, ground_every_s=1)
        assert len(rig.planned) > 20
        assert set(rig.further_passes().values()) == {0}


def test_the_daily_cap_holds_across_a_restart_and_a_clock_jump():
    with bench(filling(3000), daily_cap="25kB") as rig:
        for _ in range(2):
            rig.run_pass(10_000)
        rig.restart_rover()
        rig.now_s = 40 * 86400.0
        rig.radio.note_jump(rig.now_s)
        for _ in range(2):
            rig.run_pass(10_000)
        assert 24_500 < sum(rig.pass_bytes().values()) <= 25_000
        rig.now_s += 86400
        rig.run_pass(10_000)
        assert rig.pass_bytes()[4] > 9500


@pytest.mark.parametrize("jump_s", [-1e6, -150, 1e6])
@pytest.mark.parametrize("at_s", [130, 90, 105], ids=["idle", "planned", "open"])
def test_passes_go_on_after_the_clock_jumps(jump_s, at_s):
    with bench(filling(1000), period={"every": 100, "duration": 20, "rate": 2400}) as rig:
        rig.now_s = 2e6 + 21
        rig.run_until(2e6 + at_s)
        rig.now_s += jump_s
        rig.down, rig.up = Channel(ChannelSettings()), Channel(ChannelSettings())
        before = rig.radio.health().pass_number
        rig.run_until(rig.now_s + 400, ground_every_s=10)
        assert 3 <= rig.radio.health().pass_number - before <= 6
        assert max(rig.pass_bytes().values()) <= 6000
        assert all(name in rig.arrived for name, (_, n) in rig.planned.items() if n <= before + 1)


def test_a_numbered_pass_opens_only_once():
    with bench(filling(1000)) as rig:
        for number in (1, 0, 0, 0, 5):
            rig.radio.handle(OpenPass(budget_bytes=2000, pass_number=number, horizon=7))
        rig.work()
        rig.restart_rover()
        rig.radio.handle(OpenPass(budget_bytes=2000, pass_number=0))
        rig.work()
        assert [(one.pass_number, one.horizon) for one in requests(rig)] == [(0, 7)]


def test_without_a_plan_telemetry_goes_and_a_late_plan_is_kept():
    with bench(lambda request: None if request.pass_number == 0 else {}, plan_timeout=5) as rig:
        rig.radio.handle(OpenPass(budget_bytes=20_000))
        rig.run_until(60)
        assert len(requests(rig)) >= 4
        assert EventCode.PLAN_MISSING in codes(rig)
        assert views.health(rig.ground).budget_bytes == 20_000
        (rig.state.outbox / "m0").write_bytes(DATA)
        rig.radio.handle(plan_of(0, ["m0", "../escape", "absent"]))
        rig.run_pass(20_000)
        assert rig.arrived == {"m0": (DATA, 1)}


@pytest.mark.parametrize("slots", [["radio.0"], ["radio.1"], ["radio.0", "radio.1"]])
def test_damaged_state_strands_no_file_and_repeats_no_pass(slots):
    with bench(once({"m0": b"m", "f1-0.jpg": DATA})) as rig:
        rig.run_pass(5000)
        for slot in slots:
            (rig.state.root / slot).write_bytes(b"torn")
        rig.restart_rover()
        rig.run_pass(20_000)
        rig.work()
        assert rig.arrived["f1-0.jpg"] == (DATA, 1)
        assert outbox(rig) == []
        assert codes(rig).count(EventCode.STATE_DAMAGED) == len(slots)
        assert len(list(rig.state.damaged.iterdir())) == len(slots)


def test_a_newer_state_is_refused(monkeypatch):
    with bench(once({})) as rig:
        monkeypatch.setattr(memory, "VERSION", 0)
        with pytest.raises(InputError, match="format 1"):
            rig.restart_rover()


def test_a_file_that_changes_on_the_way_starts_again():
    with bench(once({"f1-0.jpg": DATA})) as rig:
        rig.run_pass(5000)
        (rig.state.outbox / "f1-0.jpg").write_bytes(DATA[::-1])
        for _ in range(2):
            rig.run_pass(20_000)
        assert rig.arrived["f1-0.jpg"][0] == DATA[::-1]


def test_a_failing_transport_loses_nothing_even_unacknowledged():
    def broken(packet):
        raise OSError("unplugged")

    with bench(once({"f1-0.jpg": DATA}), acknowledged=False) as rig:
        working, rig.send = rig.send, broken
        rig.radio.handle(OpenPass(budget_bytes=20_000))
        rig.run_until(30)
        assert not rig.radio.health().link_ok and not rig.radio.health().pass_open
        rig.send = working
        rig.run_pass(20_000)
        assert rig.arrived["f1-0.jpg"][0] == DATA and rig.radio.health().link_ok


def test_events_go_worst_first_and_never_change_the_plan():
    free = []
    for flood in (0, 3000):
        with bench(filling(900)) as rig:
            for index in range(flood):
                code = EventCode.STORE_FULL if index == 7 else EventCode.FRAME_DROPPED
                rig.radio.handle(Event(process=f"p{index % 300}", code=code, text="é" * 500))
            rig.radio.handle(Fix(status="fix", accepted=True, lat=1.5))
            for _ in range(2):
                rig.run_pass(2000)
            free.append([request.free_bytes for request in requests(rig)])
            assert set(rig.further_passes().values()) == {0}
            assert [fix.lat for fix in views.fixes(rig.ground)] == [1.5]
            if flood:
                assert views.events(rig.ground)[0].code == EventCode.STORE_FULL
    assert free[0] == free[1]

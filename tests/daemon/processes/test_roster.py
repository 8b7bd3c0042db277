import signal

from postcard.bus.messages import Heartbeat
from postcard.processes.roster import Roster
from postcard.processes.table import Kind


def test_restarts_back_off_and_start_afresh_after_a_steady_run():
    roster = Roster({"radio": Kind("radio")}, 0.0)
    delays = [roster.exited("radio", 1, 0.0) for _ in range(12)]
    assert delays[:3] == [0.1, 0.2, 0.4] and delays[-1] == 30
    assert (roster.to_start(29.0), roster.to_start(30.0)) == ([], ["radio"])
    assert roster.status().problems == ["radio is failed"]
    roster.started("radio", 7, 30.0)
    roster.hear(Heartbeat(process="radio", pid=7, grace_s=30), 31.0)
    assert roster.status().healthy and roster.exited("radio", -signal.SIGKILL, 45.0) == 0.1


def test_only_its_own_heartbeat_keeps_a_process_from_being_hung():
    roster = Roster({"radio": Kind("radio")}, 0.0)
    roster.started("radio", 7, 0.0)
    roster.hear(Heartbeat(process="radio", pid=7, grace_s=5), 1.0)
    roster.hear(Heartbeat(process="radio", pid=6, grace_s=500), 2.0)
    assert (roster.hung(5.9), roster.hung(6.0), roster.hung(7.0)) == ([], ["radio"], [])


def test_a_process_waits_for_its_listener_unless_that_one_has_died():
    kinds = {"recorder": Kind("recorder", after=()), "radio": Kind("radio")}
    roster = Roster(kinds, 0.0)
    assert roster.to_start(0.0) == ["recorder"]
    roster.started("recorder", 7, 0.0)
    assert roster.to_start(1.0) == []
    roster.exited("recorder", 1, 1.0)
    assert roster.to_start(1.0) == ["radio"]

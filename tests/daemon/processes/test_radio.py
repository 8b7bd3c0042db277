"""The radio's own process loop, on a real bus and a spool, with the test as its scheduler."""

import subprocess
import sys
from contextlib import closing, contextmanager

import pytest

from benchmarks.link_rig import plan_of
from postcard.bus.address import local_address
from postcard.bus.client import Node
from postcard.bus.hub import hub
from postcard.bus.messages import OpenPass, PlanRequest, RadioHealth, Tick
from postcard.config import load_config
from postcard.link.transport import open_transport
from postcard.state import StateFolder
from postcard_ground.link.terminal import Terminal
from tests.rig import write_config

SERVE = """
import sys
from pathlib import Path
from postcard.bus.address import local_address
from postcard.bus.client import Node
from postcard.config import load_config
from postcard.processes.radio import serve
assert not {"numpy", "numba"} & set(sys.modules)
config = load_config(Path(sys.argv[1]))
serve(config, Node("radio", local_address(config.state_dir)))
"""


@contextmanager
def radio(folder, **settings):
    path = write_config(folder, **settings)
    config = load_config(path)
    state = StateFolder(config.state_dir)
    state.create()
    address = local_address(state.root)

    def health(until=lambda _: True):
        while True:
            message = node.receive(1)
            assert process.poll() is None
            if isinstance(message, PlanRequest):
                name = f"m{message.pass_number}"
                if not (state.outbox / name).exists():
                    (state.outbox / name).write_bytes(bytes(message.free_bytes // 2))
                node.publish(plan_of(message.pass_number, [name]))
            elif isinstance(message, RadioHealth) and until(message):
                return message

    def arrived():
        names = []
        with (
            closing(open_transport(config.link, ground=True)) as transport,
            Terminal(folder, config.link, lambda name, *_: names.append(name)) as terminal,
        ):
            terminal.receive(transport.receive(), 0)
        return names

    with hub(address), Node("test", address) as node:
        node.subscribe(PlanRequest, RadioHealth)
        process = subprocess.Popen([sys.executable, "-c", SERVE, path], stderr=subprocess.DEVNULL)
        try:
            health()
            yield node, health, arrived
        finally:
            process.kill()
            process.wait()


def test_one_tick_covers_every_pass_before_it(tmp_path):
    period = {"every": "1h", "start": "10min", "duration": "20s", "rate": 2400}
    with radio(tmp_path, link={"spool": "spool", "period": period}) as (node, health, arrived):
        for time_s, expected in ((1, (-1, False)), (605, (0, True)), (9000, (2, False))):
            node.publish(Tick(time_s=time_s))
            answer = health(lambda one, time_s=time_s: one.time_s == time_s)
            assert (answer.pass_number, answer.pass_open) == expected
        assert arrived() == ["m0", "m1", "m2"]


@pytest.mark.parametrize("clock", ["bus", "system"])
def test_an_unplanned_pass_needs_no_tick(tmp_path, clock):
    with radio(tmp_path, clock=clock) as (node, health, arrived):
        node.publish(OpenPass(budget_bytes=5000, pass_number=0))
        closed = health(lambda one: one.pass_number == 0 and not one.pass_open)
        assert 2400 < closed.sent_bytes < 2700 and closed.in_flight == 1
        assert arrived() == ["m0"]

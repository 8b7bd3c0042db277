"""SIGKILL at random moments, of one process or of all, while frames and passes flow.

python -m benchmarks.trials.kills --kills 500
"""

import argparse
import os
import random
import signal
import sqlite3
import tempfile
import time
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

import psutil

from postcard import imaging
from postcard.bus.address import local_address
from postcard.bus.client import Node
from postcard.bus.messages import OpenPass, RadioHealth, Receipt
from postcard.bus.publisher import FramePublisher
from postcard.config import load_config
from postcard.downlink.products import parse_picture
from postcard.link.transport import open_transport
from postcard.processes.launch import spawn
from postcard.state import StateFolder
from postcard.store.frame_files import FrameFiles
from postcard_ground.link.terminal import Terminal
from tests.rig import PATIENCE_S, capture, write_config

BUDGET_BYTES = 15_000
FRAME_S, PASS_S = 0.05, 0.7


class Mission:
    """A camera and a ground station that outlive the rover's processes."""

    def __init__(self, folder, state_dir=None):
        self.config = load_config(write_config(folder, state_dir=str(state_dir or "state")))
        self.state = StateFolder(self.config.state_dir)
        self.state.create()
        self.log = (folder / "daemon.log").open("ab")
        self.supervisor = spawn("supervisor", self.config, log=self.log)
        self.node = Node("mission", local_address(self.state.root))
        self.node.subscribe(Receipt, RadioHealth, address="navcam", timeout_s=PATIENCE_S)
        self.camera = FramePublisher(self.node, "navcam")
        self.transport = open_transport(self.config.link, ground=True)
        self.terminal = Terminal(folder / "ground", self.config.link, self.on_file)
        self.received = {}
        self.radio = None
        self.receipted = self.checked = 0
        self.next_frame_s = self.next_pass_s = 0.0

    def close(self):
        self.supervisor.terminate()
        self.supervisor.wait()
        for resource in (self.terminal, self.transport, self.log):
            resource.close()
        self.node.__exit__()

    def on_file(self, name, data, _):
        assert self.received.setdefault(name, data) == data, f"{name} came twice, differently"

    def turn(self, driving=True):
        message = self.node.receive(0.01)
        self.camera.handle(message)
        if isinstance(message, Receipt):
            self.receipted = max(self.receipted, message.next_sequence)
        self.radio = message if isinstance(message, RadioHealth) else self.radio
        now_s = time.monotonic()
        if driving and now_s >= self.next_frame_s and not self.camera.full:
            self.next_frame_s = now_s + FRAME_S
            self.camera.publish(capture(self.camera.sequence))
        if now_s >= self.next_pass_s:
            self.next_pass_s = now_s + PASS_S
            self.terminal.receive(self.transport.receive(), now_s)
            for packet in self.terminal.uplink(now_s):
                self.transport.send(packet)
            number = self.radio.pass_number + 1 if self.radio else 0
            self.node.publish(OpenPass(budget_bytes=BUDGET_BYTES, pass_number=number, plan=driving))

    def run_until(self, condition, driving=True):
        give_up = time.monotonic() + PATIENCE_S
        while not condition():
            assert time.monotonic() < give_up, "the daemon did not recover"
            self.turn(driving)

    def kill(self, chance):
        """Returns whom it killed."""
        children = psutil.Process(self.supervisor.pid).children()
        if not children or chance.random() < 0.15:
            everyone = chance.random() < 0.5
            for process in [self.supervisor, *children] if everyone else [self.supervisor]:
                with suppress(ProcessLookupError):
                    os.kill(process.pid, signal.SIGKILL)
            self.supervisor.wait()
            self.supervisor = spawn("supervisor", self.config, log=self.log)
            return "all" if everyone else "supervisor"
        victim = chance.choice(children)
        with suppress(psutil.Error, IndexError):
            name = victim.cmdline()[3]
            victim.kill()
            return name
        return None

    def check_files(self, first):
        files = FrameFiles(self.state.frames)
        for number in range(first, self.receipted):
            assert files.read(number).payload == capture(number).image.data, number
        self.checked = self.receipted


def run(folder, kills, seed=0):
    chance, victims = random.Random(seed), Counter()
    with closing(Mission(folder)) as mission:
        mission.run_until(lambda: any(map(parse_picture, mission.received)))
        while victims.total() < kills:
            moment_s = time.monotonic() + chance.uniform(0.05, 1.0)
            mission.run_until(lambda: time.monotonic() >= moment_s)
            if victim := mission.kill(chance):
                victims[victim] += 1
            mission.check_files(mission.checked)

        mission.supervisor.terminate()  # a fresh start, rather than waiting out the back-offs
        mission.supervisor.wait()
        mission.supervisor = spawn("supervisor", mission.config, log=mission.log)
        so_far = len(mission.received)
        mission.run_until(lambda: len(mission.received) > so_far + 1)
        with closing(sqlite3.connect(mission.state.catalogue, timeout=60)) as db:
            busy = "SELECT count(*) FROM frames WHERE pending OR delivery = 1"
            mission.run_until(
                lambda: mission.camera.settled and not db.execute(busy).fetchone()[0], False
            )
            assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            rows = db.execute("SELECT frame, sequence, delivery FROM frames ORDER BY 1").fetchall()
        mission.check_files(0)

    assert [row[:2] for row in rows] == [(n, n) for n in range(mission.camera.sequence)]
    pictures = {name: picture for name in mission.received if (picture := parse_picture(name))}
    assert sorted(p.frame for p in pictures.values()) == [row[0] for row in rows if row[2]]
    for name in pictures:
        imaging.decode(imaging.Image(mission.received[name]))
    log = (folder / "daemon.log").read_text()
    assert "STATE_DAMAGED" not in log and "Traceback" not in log, log[-3000:]
    return {
        "kills": dict(victims),
        "frames stored": len(rows),
        "passes": mission.radio.pass_number + 1,
        "pictures received": len(pictures),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=500)
    with tempfile.TemporaryDirectory() as scratch:
        print(run(Path(scratch), parser.parse_args().kills))

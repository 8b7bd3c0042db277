"""A real camera process on a real bus, with the test in the catalogue's place."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager

from postcard.bus.address import local_address
from postcard.bus.client import Node
from postcard.bus.hub import hub
from postcard.bus.messages import Dropped, Event, Frame, Odometry, Panorama, Probe, Receipt
from tests.rig import PATIENCE_S


class Catalogue:
    def __init__(self, state_dir, node):
        self.state_dir, self.node = state_dir, node
        self.entries, self.others, self.next = [], [], {}
        self.already_stored = 0

    @property
    def frames(self):
        return [entry for entry in self.entries if isinstance(entry, Frame)]

    def events(self, name):
        return [
            each.text for each in self.others if isinstance(each, Event) and each.code.name == name
        ]

    def until(self, condition, meanwhile=lambda: None):
        give_up = time.monotonic() + PATIENCE_S
        while not condition():
            assert time.monotonic() < give_up, (len(self.entries), self.others[-5:])
            if (message := self.node.receive(0.05)) is None:
                meanwhile()
            elif isinstance(message, Frame | Dropped | Probe):
                self._acknowledge(message)
            else:
                self.others.append(message)

    def _acknowledge(self, message):
        expected = self.next.setdefault(message.boot, self.already_stored)
        if not isinstance(message, Probe) and message.sequence == expected:
            self.entries.append(message)
            expected = self.next[message.boot] = expected + getattr(message, "count", 1)
        token = getattr(message, "token", None)
        self.node.publish(
            Receipt(camera="nav", boot=message.boot, next_sequence=expected, token=token)
        )

    @contextmanager
    def camera(self, driver, options, env=None, **settings):
        """The process is killed at the end, as a power cut would."""
        camera = {"name": "nav", "driver": driver, "options": options, **settings}
        config = {"state_dir": str(self.state_dir), "link": {}, "cameras": [camera]}
        command = [sys.executable, "-m", "postcard.processes", "camera-nav", str(os.getpid())]
        with subprocess.Popen(command, stdin=subprocess.PIPE, env=env) as process:
            try:
                process.stdin.write(json.dumps(config, default=str).encode())
                process.stdin.close()
                yield process
            finally:
                process.kill()


@contextmanager
def catalogue_in(folder):
    folder.mkdir()
    with hub(local_address(folder)), Node("test", local_address(folder)) as node:
        node.subscribe(Frame, Dropped, Probe, Event, Odometry, Panorama)
        yield Catalogue(folder, node)

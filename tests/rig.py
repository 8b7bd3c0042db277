"""A real daemon for tests, started as a user would start it."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import yaml

from postcard import imaging, ladder
from postcard.bus import wire
from postcard.bus.address import local_address
from postcard.bus.client import Node
from postcard.bus.messages import Frame, OpenPass, RadioHealth, Receipt, Status, StatusRequest
from postcard.bus.publisher import FramePublisher
from postcard.capture import Capture, Pose
from postcard.config import Config, load_config

PATIENCE_S = 300  # a cold start compiles every kernel, perhaps on a busy machine


def ground_picture(number, size=(96, 128)):
    """Textured pixels that change from fine to coarse and back along the traverse."""
    random = np.random.default_rng(number)
    grain = (3, 4, 8)[number // 7 % 3]  # finer than this is sensor noise, and is never sent
    blocks = random.normal(128, 25, (-(-size[0] // grain), -(-size[1] // grain)))
    pixels = np.kron(blocks, np.ones((grain, grain)))[: size[0], : size[1]]
    return (pixels + random.normal(0, 6, size)).clip(0, 255).astype(np.uint8)


def capture(number, size=(96, 128)):
    image = imaging.Image(ladder.encode(ground_picture(number, size)))
    return Capture(image, 10.0 * number, Pose(2.0 * number, 2.0 * number, 0.0), f"{number}.jpg")


def wait_until(condition, what="the condition"):
    """For what no message announces, such as a file or a process's end."""
    give_up = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < give_up, f"gave up waiting for {what}"
        time.sleep(0.02)
    return result


@dataclass
class Rig:
    config: Config
    config_path: Path
    process: subprocess.Popen
    node: Node
    """Subscribed to every kind of message but frames."""

    def wait(self, kind, until=lambda _: True, asking=None):
        """The first message of a kind that meets a condition, repeating `asking` meanwhile."""
        give_up = time.monotonic() + PATIENCE_S
        while time.monotonic() < give_up:
            assert self.process.poll() is None, self.log_path.read_text()
            if asking is not None:
                self.node.publish(asking)
            again_s = time.monotonic() + 0.2
            while (message := self.node.receive(again_s - time.monotonic())) is not None:
                if isinstance(message, kind) and until(message):
                    return message
        raise AssertionError(f"no such {kind.__name__} came\n{self.log_path.read_text()[-3000:]}")

    def status(self, until=lambda status: status.healthy):
        return self.wait(Status, until, StatusRequest())

    def health(self, until):
        return self.status(lambda status: status.catalogue and until(status.catalogue)).catalogue

    def pid(self, name):
        def find(status):
            running = (p for p in status.processes if (p.name, p.state) == (name, "running"))
            return next((process.pid for process in running), None)

        return find(self.status(find))

    def send(self, captures, camera="navcam"):
        """Publish frames as one boot of a camera, and wait until all have a receipt."""
        with Node("test-camera", local_address(self.config.state_dir)) as node:
            node.subscribe(Receipt, address=camera, timeout_s=PATIENCE_S)
            publisher = FramePublisher(node, camera)
            for each in captures:
                publisher.wait_for_room()
                publisher.publish(each)
            publisher.finish()

    def hold_pass(self, number, budget_bytes):
        opening = OpenPass(budget_bytes=budget_bytes, pass_number=number)
        return self.wait(
            RadioHealth, lambda r: r.pass_number == number and not r.pass_open, opening
        )

    @property
    def log_path(self):
        return self.config_path.with_name("daemon.log")

    def events(self, name):
        """Logged events with this name, such as FRAME_DROPPED."""
        lines = self.log_path.read_text().splitlines()
        events = [json.loads(line) for line in lines if line.startswith("{") and line.endswith("}")]
        return [event for event in events if event["event"] == name]


def write_config(folder, **settings):
    """State and a spool link inside the folder, unless the settings say otherwise."""
    path = folder / "postcard.yaml"
    defaults = {"state_dir": "state", "link": {"spool": "spool"}, "clock": "bus"}
    path.write_text(yaml.safe_dump(defaults | settings))
    return path


@contextmanager
def daemon(folder, env=None, **settings):
    """`postcard run` on a config with these settings, given as plain YAML values."""
    path = write_config(folder, **settings)
    config = load_config(path)
    config.state_dir.mkdir(parents=True, exist_ok=True)
    command = [sys.executable, "-m", "postcard", "run", str(path)]
    with path.with_name("daemon.log").open("ab") as log:
        process = subprocess.Popen(command, stderr=log, env=env)
    try:
        with Node("test", local_address(config.state_dir)) as node:
            rig = Rig(config, path, process, node)
            kinds = [kind for kind in wire.KINDS.values() if kind is not Frame]
            while True:
                try:
                    node.subscribe(*kinds, timeout_s=1)
                    break
                except TimeoutError:
                    assert process.poll() is None, rig.log_path.read_text()
            yield rig
    finally:
        process.terminate()
        process.wait()

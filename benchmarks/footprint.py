"""What the flight configuration takes: memory, idle time, start-up and latency."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from benchmarks.harness import Row, duration, race
from postcard import imaging
from postcard.bus.address import local_address
from postcard.bus.client import Node
from postcard.bus.messages import Described, Frame, OpenPass, Plan, Receipt
from postcard.bus.publisher import FramePublisher
from postcard.capture import Capture
from postcard_ground.replay.demo import demo_drive
from postcard_ground.sim_map import write_rover_table
from postcard_sim.traverse import Simulation
from tests.rig import capture, daemon, ground_picture

COMMAND = Path(sys.executable).with_name("postcard")
IDLE_S = 20
CAMERA_SIZE = (240, 320)


def limit(work, value, text, most, target):
    return Row(work, "", text, target, value <= most)


def first_frame(rig):
    """Seconds until one frame is stored, and until it is described."""
    image = imaging.pack(ground_picture(0, CAMERA_SIZE))
    frame = Frame(
        camera="navcam",
        boot=1,
        sequence=0,
        payload=image.data,
        encoding="mono8",
        width=320,
        height=240,
    )
    stored_s = None
    while True:
        if stored_s is None:
            rig.node.publish(frame)
        message = rig.node.receive(0.02)
        if isinstance(message, Receipt) and stored_s is None:
            stored_s = time.perf_counter()
        if isinstance(message, Described):
            return stored_s, time.perf_counter()


def latencies(rig, planning):
    """Capture to receipt at 20 frames a second, with or without passes being planned meanwhile."""
    image, sent, waits = imaging.pack(ground_picture(1, CAMERA_SIZE)), [], []
    with Node("camera", local_address(rig.config.state_dir)) as node:
        node.subscribe(Receipt, Plan, address="timed")
        camera, plans = FramePublisher(node, "timed"), 0
        for _ in range(200):
            if planning:
                node.publish(OpenPass(budget_bytes=100_000, pass_number=plans))
            sent.append(time.perf_counter())
            camera.publish(Capture(image))
            while (message := node.receive(sent[-1] + 0.05 - time.perf_counter())) is not None:
                camera.handle(message)
                if isinstance(message, Receipt):
                    waits += [
                        time.perf_counter() - s for s in sent[len(waits) : message.next_sequence]
                    ]
                elif isinstance(message, Plan):
                    plans = message.pass_number + 1
        camera.finish()
    median, worst = np.quantile(waits, [0.5, 0.99])
    return f"median {duration(median)}, 99th percentile {duration(worst)}", plans


def flight_rows(folder):
    drive, localiser = demo_drive(), {"map": "rover.map"}
    write_rover_table(drive, folder / "rover.map")
    simulation = Simulation(drive)
    with daemon(folder, localiser=localiser, recorder={}, link={}) as rig:
        rig.status()
        rig.send(frame for frame, _ in simulation)
        rig.node.publish(simulation.panorama(10))
        rig.health(lambda health: health.stored and not health.waiting)
        rig.hold_pass(0, 100_000)
        time.sleep(5)
        family = [psutil.Process(rig.process.pid), *psutil.Process(rig.process.pid).children()]
        before = sum(map(cpu_s, family))
        time.sleep(IDLE_S)
        share = (sum(map(cpu_s, family)) - before) / IDLE_S
        megabytes = sum(process.memory_full_info().pss for process in family) / 1e6
        what = f"{len(family)} processes, localiser and recorder on"
        yield limit(
            f"Proportional set size after a pass and a fix, {what}",
            megabytes,
            f"{megabytes:.0f} MB",
            500,
            "500 MB",
        )
        yield limit(f"Idle, {what}", share, f"{share:.2%} of a core", 0.01, "1%")
        for arguments in (["--help"], ["status", rig.config_path]):
            (seconds,) = race(
                lambda: subprocess.run([COMMAND, *arguments], capture_output=True, check=True)
            )
            yield limit(f"`postcard {arguments[0]}`", seconds, duration(seconds), 0.3, "0.3 s")


def cpu_s(process):
    tasks = Path(f"/proc/{process.pid}/task").glob("*/schedstat")
    return sum(int(task.read_text().split()[0]) for task in tasks) / 1e9


def start_rows(folder):
    env = os.environ | {"NUMBA_CACHE_DIR": str(folder / "kernels")}
    for name in ("cold", "warm"):
        (folder / name).mkdir()
        began = time.perf_counter()
        with daemon(folder / name, env) as rig:
            stored, described = (moment - began for moment in first_frame(rig))
            rig.hold_pass(0, 50_000)
            text = f"stored in {duration(stored)}, described in {duration(described)}"
            if name == "cold":
                yield Row(
                    "First frame after a cold start", "", text, "stored first", stored < described
                )
                continue
            yield limit("First frame after a warm start", described, text, 3, "3 s")


def latency_rows(folder):
    with daemon(folder) as rig:
        rig.send(map(capture, range(5000)))
        rig.health(lambda health: health.stored == 5000 and not health.waiting)
        work = "Capture to durable catalogue, 320×240 at 20 a second"
        yield Row(work, "", latencies(rig, planning=False)[0])
        text, plans = latencies(rig, planning=True)
        yield Row(f"{work}, while {plans} passes are planned over 5,000 frames", "", text)


def rows():
    for part in (start_rows, flight_rows, latency_rows):
        with tempfile.TemporaryDirectory() as scratch:
            yield from part(Path(scratch))

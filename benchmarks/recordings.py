"""Reading a 2 GB bag, with poses matched, beside rosbags reading and deserialising it alone."""

import shutil
import tempfile
import tracemalloc
from collections import deque
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from rosbags.highlevel import AnyReader

from benchmarks.harness import Row, race, speedup
from postcard.units import format_size
from postcard_drivers.recordings.source import open_source
from tests.drivers.samples import Messages

BAGS = (
    ("ROS 2 SQLite", "mono8", 2e9),
    ("ROS 2 MCAP", "mono8", 5e8),
    ("lone MCAP", "mono8", 5e8),
    ("ROS 1", "mono8", 5e8),
    ("ROS 2 SQLite", "bgr8", 5e8),
)


def write_bag(folder, kind, encoding, size_bytes):
    """1024×1024 frames at 10 Hz, and odometry at 50 Hz."""
    messages = Messages(ros1=kind == "ROS 1")
    shape = (1024, 1024) if encoding == "mono8" else (1024, 1024, 3)
    pixels = np.random.default_rng(0).integers(0, 255, shape, np.uint8)

    def records():
        for tick in range(5 * round(size_bytes / pixels.size)):
            time_s = 1 + tick / 50
            yield "/odom", time_s, messages.odometry(time_s, tick / 50)
            if tick % 5 == 0:
                yield "/cam", time_s, messages.image(time_s + 0.01, pixels, encoding)

    path = folder / ("drive.bag" if kind == "ROS 1" else "drive")
    messages.write(path, records(), "MCAP" if "MCAP" in kind else "SQLITE3")
    return path / "drive.mcap" if kind == "lone MCAP" else path


def ours(path):
    deque(open_source(path), maxlen=0)


def bare(path):
    with AnyReader([path]) as bag:
        for connection, _, data in bag.messages():
            bag.deserialize(data, connection.msgtype)


def peak_bytes(path):
    tracemalloc.start()
    ours(path)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


def rows() -> Iterator[Row]:
    for kind, encoding, size_bytes in BAGS:
        with tempfile.TemporaryDirectory() as name:
            path = write_bag(Path(name), kind, encoding, size_bytes)
            work = f"Read a {format_size(size_bytes)} {kind} bag of {encoding}"
            times = race(lambda path=path: ours(path), lambda path=path: bare(path), rounds=3)
            yield speedup(work, "rosbags alone", *times, 0.8)
            if size_bytes >= 2e9:
                large = peak_bytes(path)
                shutil.rmtree(path)
                small = peak_bytes(write_bag(Path(name), kind, encoding, size_bytes / 10))
                measured = f"{format_size(large)} against {format_size(small)}"
                flat = large < small + 5e6
                yield Row(f"{work}: peak allocation", "a tenth of it", measured, "flat", flat)

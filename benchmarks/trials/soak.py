"""A long mission under a small quota, through the real processes.

python -m benchmarks.trials.soak --frames 200000 --passes 500 --quota 60MB
"""

import argparse
import sqlite3
import statistics
import subprocess
import tempfile
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import psutil

from postcard import imaging
from postcard.capture import Capture, Pose
from postcard.link.transport import open_transport
from postcard_ground.link.terminal import Terminal
from tests.rig import daemon, ground_picture

BUDGET_BYTES = 12_000
SIZE = (48, 64)


@dataclass(frozen=True)
class Sample:
    """The daemon just after a pass."""

    memory_mb: float
    handles: int
    disk_mb: float
    planning_cpu_s: float


def disk_bytes(folder):
    usage = subprocess.run(["du", "-s", "-B1", folder], capture_output=True, check=False)
    return int(usage.stdout.split()[0])


def run(folder, frames, passes, quota):
    """Returns a sample for each of ten stretches of the mission, and the totals."""
    per_pass, samples, planning = frames // passes, [], []
    with (
        daemon(folder, store={"quota": quota}) as rig,
        closing(open_transport(rig.config.link, ground=True)) as transport,
        Terminal(folder / "ground", rig.config.link, lambda *_: None) as terminal,
    ):
        scheduler = psutil.Process(rig.pid("scheduler"))
        for number in range(passes):
            end = (number + 1) * per_pass
            rig.send(
                Capture(
                    imaging.pack(ground_picture(n, SIZE)),
                    10.0 * n,
                    Pose(2.0 * n, 2.0 * n, 0.0),
                    f"NLB_{500_000_000 + n}EDR_F0500000NCAM00275M1.jpg",
                )
                for n in range(end - per_pass, end)
            )
            health = rig.health(lambda h: h.published == end and not h.waiting)
            before = sum(scheduler.cpu_times()[:2])
            rig.hold_pass(number, BUDGET_BYTES)
            planning.append(sum(scheduler.cpu_times()[:2]) - before)
            terminal.receive(transport.receive(), 0.0)
            for packet in terminal.uplink(0.0):
                transport.send(packet)
            assert health.store_bytes <= rig.config.store.quota
            if (number + 1) % max(passes // 10, 1) == 0:
                family = psutil.Process(rig.process.pid)
                family = [family, *family.children()]
                memory = sum(process.memory_full_info().uss for process in family)
                handles = sum(process.num_fds() for process in family)
                disk = disk_bytes(rig.config.state_dir)
                assert disk <= rig.config.store.quota
                samples.append(
                    Sample(memory / 1e6, handles, disk / 1e6, statistics.median(planning))
                )
                planning.clear()
        assert not any(process.restarts for process in rig.status().processes)
    with closing(sqlite3.connect(rig.config.state_dir / "catalogue.db")) as db:
        pages, size = (
            db.execute(f"PRAGMA page_{what}").fetchone()[0] for what in ("count", "size")
        )
    return samples, health, pages * size / health.stored


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=200_000)
    parser.add_argument("--passes", type=int, default=500)
    parser.add_argument("--quota", default="60MB")
    with tempfile.TemporaryDirectory() as scratch:
        samples, health, row_bytes = run(Path(scratch), **vars(parser.parse_args()))
    print(*samples, health, f"{row_bytes:.0f} bytes of catalogue a frame", sep="\n")

"""The daemon under a camera ten times too fast, a stopped worker and damaged kernel caches.

python -m benchmarks.trials.overload --seconds 60
"""

import argparse
import os
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import psutil

from postcard import imaging
from postcard.bus.address import local_address
from postcard.bus.client import Node
from postcard.bus.messages import Receipt
from postcard.bus.publisher import FramePublisher
from postcard.capture import Capture
from tests.rig import capture, daemon, ground_picture

SIZE = (480, 640)


def memory_mb(rig):
    supervisor = psutil.Process(rig.process.pid)
    return sum(one.memory_full_info().pss for one in [supervisor, *supervisor.children()]) / 1e6


def flood(folder, seconds):
    shot = Capture(imaging.pack(ground_picture(0, SIZE)))
    with daemon(folder, store={"quota": "300MB"}, hang_timeout="5s") as rig:
        rig.status()
        began = time.monotonic()
        rig.send([shot] * 500)
        rig.health(lambda health: health.stored == 500 and not health.waiting)
        rate = 10 * 500 / (time.monotonic() - began)
        os.kill(rig.pid("perception-0"), signal.SIGSTOP)
        with Node("flood", local_address(rig.config.state_dir)) as node:
            node.subscribe(Receipt, address="fast")
            camera, began, sent, samples = FramePublisher(node, "fast"), time.monotonic(), 0, []
            while (elapsed := time.monotonic() - began) < seconds:
                while sent < elapsed * rate:
                    camera.publish(shot)
                    sent += 1
                camera.handle(node.receive(0.002))
                if elapsed > len(samples) * seconds / 6:
                    samples.append(round(memory_mb(rig)))
            camera.finish()
        health = rig.health(lambda health: health.published == 500 + sent and not health.waiting)
        assert rig.events("PROCESS_HUNG") and health.store_bytes <= rig.config.store.quota
    print(f"{sent} frames at {rate:.0f} a second: {health}\nmemory in MB: {samples}")


def caches(folder):
    kernels = folder / "kernels"

    def start(name):
        (folder / name).mkdir()
        with daemon(folder / name, os.environ | {"NUMBA_CACHE_DIR": str(kernels)}) as rig:
            rig.send(map(capture, range(10)))
            rig.health(lambda health: health.stored == 10 and not health.waiting)
            rig.hold_pass(0, 15_000)
            faults = rig.events("PROCESS_EXITED") + rig.events("SELECTION_FAILED")
            assert not faults and any((folder / name / "state" / "outbox").glob("f*"))
        print(f"{name} cache: frames described and sent, with no restart")

    def truncate():
        for path in kernels.iterdir():
            os.truncate(path, path.stat().st_size // 2)

    start("empty")
    truncate()
    start("truncated")
    truncate()
    subprocess.run(["mount", "-o", "bind,ro", kernels, kernels], check=True)
    try:
        start("truncated, read-only")
    finally:
        subprocess.run(["umount", kernels], check=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=60)
    with tempfile.TemporaryDirectory() as scratch:
        flood(Path(scratch), parser.parse_args().seconds)
        caches(Path(scratch))

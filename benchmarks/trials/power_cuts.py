"""Power cuts on a real file system. Needs root, a loop device and mkfs.ext4.

The daemon runs on ext4 in an image file. A cut stops its processes and copies the image, which
holds only what reached the "medium": every unsynced write is lost. The copy is then recovered.

python -m benchmarks.trials.power_cuts --cuts 50
"""

import argparse
import random
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

import psutil

from benchmarks.trials.kills import Mission
from postcard.state import StateFolder
from postcard.store.recovery import recover
from tests.rig import capture


@contextmanager
def mounted(image, folder):
    folder.mkdir(exist_ok=True)
    subprocess.run(["mount", "-o", "loop,commit=600", image, folder], check=True)
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def cut(mission, image, copy):
    supervisor = psutil.Process(mission.supervisor.pid)
    family = [supervisor, *supervisor.children()]
    for process in family:
        process.suspend()
    while any(process.status() != psutil.STATUS_STOPPED for process in family):
        time.sleep(0.001)
    subprocess.run(["cp", "--sparse=always", image, copy], check=True)
    for process in family:
        process.resume()


def check(state, receipted):
    """Returns the frames that the recovered catalogue holds."""
    damage = []
    with recover(state, {}, damage.append) as catalogue:
        frames = catalogue.column("SELECT frame FROM frames WHERE disk_bytes > 0 ORDER BY 1")
        assert not damage and frames == list(range(len(frames))) and len(frames) >= receipted
        for number in frames[-80:]:
            assert catalogue.files.read(number).payload == capture(number).image.data
        for name in catalogue.column("SELECT name FROM in_flight"):
            folders = (state.staging, state.outbox, state.acknowledged)
            assert any((folder / name).exists() for folder in folders), name
    return len(frames)


def run(folder, cuts, seed=0):
    chance, image, copy = random.Random(seed), folder / "flash.img", folder / "cut.img"
    subprocess.run(
        ["mkfs.ext4", "-q", "-b", "4096", image, "400M"], check=True, capture_output=True
    )
    with (
        mounted(image, folder / "flash") as flash,
        closing(Mission(folder, flash / "state")) as mission,
    ):
        mission.run_until(lambda: mission.received)
        for _ in range(cuts):
            moment_s = time.monotonic() + chance.uniform(0.05, 0.8)
            mission.run_until(lambda: time.monotonic() >= moment_s)
            (flash / "never-synced").write_text("shows that a cut does lose unsynced writes")
            cut(mission, image, copy)
            (flash / "never-synced").unlink()
            with mounted(copy, folder / "after") as after:
                witness = after / "never-synced"
                assert not witness.exists() or not witness.read_text()
                frames = check(StateFolder(after / "state"), mission.receipted)
            copy.unlink()
    return {"cuts": cuts, "frames": frames, "passes": mission.radio.pass_number + 1}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cuts", type=int, default=50)
    with tempfile.TemporaryDirectory() as scratch:
        print(run(Path(scratch), parser.parse_args().cuts))

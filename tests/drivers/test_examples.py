"""Publishers written from the wire format alone, against a whole daemon."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from postcard.bus.address import local_address
from postcard_drivers.preflight.checklist import check
from postcard_ground.station import open_station
from tests.drivers.samples import write_folder
from tests.rig import daemon, wait_until

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def c_example(tmp_path):
    probe = ["cc", "-E", "-include", "zmq.h", "-"]
    if not shutil.which("cc") or subprocess.run(probe, input=b"", capture_output=True).returncode:
        pytest.skip("the C example needs a compiler and libzmq's headers (libzmq3-dev)")
    program = tmp_path / "publish_frames"
    source = EXAMPLES / "publish_frames.c"
    subprocess.run(["cc", "-Wall", "-Werror", source, "-lzmq", "-o", program], check=True)
    return program


def test_the_c_examples_frames_reach_the_ground(c_example, tmp_path):
    with daemon(tmp_path) as rig, open_station(tmp_path / "ground", rig.config.link):
        bus = local_address(rig.config.state_dir)
        subprocess.run([c_example, bus.publish, bus.subscribe, "6"], check=True)
        assert rig.health(lambda health: health.stored == 6 and not health.waiting).dropped == {}
        rig.hold_pass(0, 1_000_000)
        wait_until(lambda: len(list(tmp_path.glob("ground/images/[!.]*"))) == 6, "six pictures")


def test_the_python_example_and_a_check_beside_the_running_daemon(tmp_path):
    files = sorted(write_folder(tmp_path / "drive", 3).glob("*.png"))
    with daemon(tmp_path) as rig:
        bus = local_address(rig.config.state_dir)
        script = EXAMPLES / "publish_frames.py"
        subprocess.run(
            [sys.executable, script, bus.publish, bus.subscribe, "nav", *files], check=True
        )
        assert rig.health(lambda health: health.stored == 3).published == 3
        assert any("in use by the daemon" in finding.text for finding in check(rig.config))

"""The simulated rover through the real processes."""

from pathlib import Path

from postcard.camera.settings import CameraSettings
from postcard.settings import to_plain
from postcard_ground.replay.conductor import Passes, Result, conduct
from postcard_ground.replay.recording import replay_config
from postcard_sim.drive import Drive


def run_demo(out: Path, passes: Passes, length_m: float = 300.0, seed: int = 0) -> Result:
    drive = Drive(seed=seed, length_m=length_m, terrain="mountains", slip=0.05)
    camera = CameraSettings(name="navcam", driver="sim", options=to_plain(drive))
    return conduct(replay_config(out, camera), passes, out)

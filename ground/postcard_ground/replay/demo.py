"""The simulated rover through the real processes."""

from pathlib import Path

from msgspec.structs import replace

from postcard.camera.settings import CameraSettings
from postcard.localisation.settings import LocaliserSettings
from postcard.settings import to_plain
from postcard_ground.replay.conductor import Passes, Result, conduct
from postcard_ground.replay.recording import replay_config
from postcard_ground.sim_map import write_rover_table
from postcard_sim.drive import Drive

_PANORAMA_EVERY_M = 100.0
_MOST_PANORAMAS = 20


def demo_drive(length_m: float = 300.0, seed: int = 0) -> Drive:
    """Among mountains, on wheels that slip."""
    every_m = max(_PANORAMA_EVERY_M, length_m / _MOST_PANORAMAS)
    return Drive(
        seed=seed, length_m=length_m, terrain="mountains", slip=0.05, panorama_every_m=every_m
    )


def run_demo(out: Path, passes: Passes, drive: Drive) -> Result:
    camera = CameraSettings(name="navcam", driver="sim", options=to_plain(drive))
    config = replay_config(out, camera)
    table = config.state_dir / f"{drive.seed}-{drive.length_m:g}m.map"
    if not table.exists():
        table.parent.mkdir(parents=True, exist_ok=True)
        write_rover_table(drive, table)
    return conduct(replace(config, localiser=LocaliserSettings(table)), passes, out)

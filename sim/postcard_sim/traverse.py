"""A simulated drive, frame by frame or as a traverse folder."""

from collections.abc import Iterator
from pathlib import Path

import msgspec
import PIL.Image
from msgspec.structs import astuple

from postcard.bus.messages import Panorama
from postcard.capture import Capture, Pose
from postcard.errors import InputError
from postcard.imaging import Image, decode, pack
from postcard.tables import write_table
from postcard.terminal import progress
from postcard_sim.camera import render_frame
from postcard_sim.drive import Drive, Stream
from postcard_sim.maps import RoverMap, rover_map, write_map
from postcard_sim.panorama import HORIZON_ROW, render_panorama
from postcard_sim.route import Track, odometry, true_track
from postcard_sim.world import World

__all__ = ["Drive", "Simulation", "Truth", "simulate", "write_traverse"]

_COMPASS_SD_DEG = 3.0


class Truth(msgspec.Struct, frozen=True):
    """What the rover cannot know of a frame."""

    frame: int
    distance_m: float
    x_m: float
    y_m: float
    heading_deg: float
    basalt_share: float


class Simulation:
    """A drive whose frames can be rendered in any order. `chart` replaces the drive's own map."""

    def __init__(self, drive: Drive, chart: RoverMap | None = None) -> None:
        self.drive = drive
        self.track = true_track(drive)
        self.odometry = odometry(drive, self.track)
        self.world = World(drive, chart or rover_map(drive))

    def __len__(self) -> int:
        return len(self.track.distance_m)

    def __iter__(self) -> Iterator[tuple[Capture, Truth]]:
        return map(self.frame, range(len(self)))

    def frame(self, number: int) -> tuple[Capture, Truth]:
        distance_m, x_m, y_m, heading_deg = _at(self.track, number)
        random = self.drive.random(Stream.FRAME, number)
        pixels, basalt_share = render_frame(self.world, x_m, y_m, heading_deg, random)
        pose = Pose(*_at(self.odometry, number))
        time_s = distance_m / self.drive.speed_m_per_s
        capture = Capture(pack(pixels), time_s, pose, f"{number:06}.png")
        return capture, Truth(number, distance_m, x_m, y_m, heading_deg, round(basalt_share, 4))

    def panorama_due(self, number: int) -> bool:
        """True at the first frame, and at the first frame of each `panorama_every_m` after it."""
        if self.drive.panorama_every_m is None:
            return False
        legs = self.track.distance_m[[number - 1, number]] // self.drive.panorama_every_m
        return number == 0 or bool(legs[1] > legs[0])

    def panorama(self, number: int) -> Panorama:
        """The view all round from where a frame is taken, with a compass reading."""
        distance_m, x_m, y_m, heading_deg = _at(self.track, number)
        random = self.drive.random(Stream.PANORAMA, number)
        pixels, _ = render_panorama(self.world, x_m, y_m, heading_deg, random)
        return Panorama(
            encoding="mono8",
            width=pixels.shape[1],
            height=pixels.shape[0],
            time_s=distance_m / self.drive.speed_m_per_s,
            pose=Pose(*_at(self.odometry, number)),
            horizon_row=HORIZON_ROW,
            heading_deg=random.normal(heading_deg, _COMPASS_SD_DEG) % 360,
            group=number,
            payload=pixels.tobytes(),
        )


def _at(track: Track, number: int) -> tuple[float, float, float, float]:
    return (
        round(float(track.distance_m[number]), 4),
        round(float(track.x_m[number]), 4),
        round(float(track.y_m[number]), 4),
        round(float(track.heading_deg[number]), 4),
    )


def simulate(drive: Drive, chart: RoverMap | None = None) -> Iterator[tuple[Capture, Truth]]:
    """Each frame as the rover's camera and odometry give it, beside the truth."""
    return iter(Simulation(drive, chart))


def write_traverse(drive: Drive, folder: Path, chart: RoverMap | None = None) -> int:
    """Write a traverse whose label is the true basalt share, and return its number of frames.

    Beside it goes truth.csv; with panoramas, those and the rover's map go in panoramas/.
    """
    simulation = Simulation(drive, chart)
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise InputError(f"{folder} is not empty; name a new folder, or empty this one")
    if drive.panorama_every_m is not None:
        (folder / "panoramas").mkdir()
        write_map(folder / "panoramas" / "map.npz", simulation.world.chart)
    index, truths = [], []
    for capture, truth in progress(simulation, "rendering", len(simulation)):
        _save(capture.image, folder / capture.name)
        if simulation.panorama_due(truth.frame):
            view = simulation.panorama(truth.frame)
            image = Image(view.payload, view.encoding, view.width, view.height)
            _save(image, folder / "panoramas" / capture.name)
        index.append((capture.name, capture.time_s, *astuple(capture.pose), truth.basalt_share))
        truths.append(astuple(truth))
    write_table(folder / "truth.csv", Truth.__struct_fields__, truths)
    write_table(folder / "index.csv", ("file", "time_s", *Pose.__struct_fields__, "label"), index)
    return len(index)


def _save(image: Image, path: Path) -> None:
    PIL.Image.fromarray(decode(image)).save(path, compress_level=1)

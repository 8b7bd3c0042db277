"""Folders laid out as the EuRoC, TUM and KITTI data sets are."""

import math
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from postcard.camera.odometry import Odometer, Track
from postcard.capture import Pose
from postcard.cells import parse_time
from postcard.errors import InputError
from postcard_drivers.recordings.recording import Recording
from postcard_drivers.recordings.stills import list_stills
from postcard_drivers.recordings.traverse import Entry, read_entries

T = TypeVar("T")

_EUROC_TRUTHS = ("state_groundtruth_estimate0", "mocap0", "vicon0", "leica0")


def open_dataset(folder: Path, camera: str | None) -> Recording | None:
    """None if the folder has none of these layouts. `camera` defaults to the first."""
    for layout in (_euroc, _tum, _kitti):
        entries = layout(folder, camera)
        if entries is not None:
            if not entries:
                raise InputError(f"{folder} lists no frames; copy the whole data set")
            return read_entries(folder, entries)
    return None


def _choose(cameras: Sequence[Path], name: str | None, folder: Path) -> Path:
    for camera in cameras:
        if name is None or camera.stem == name.strip("/"):
            return camera
    names = ", ".join(camera.stem for camera in cameras)
    raise InputError(f"{folder} has no camera {name}; choose one of {names}")


def _rows(path: Path, parse: Callable[[list[str]], T]) -> list[T]:
    """Every line that starts with a number, so no comment or header."""
    rows = []
    with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
        for number, line in enumerate(file, start=1):
            if re.match(r'[\s"]*[-+.]?\d', line):
                try:
                    rows.append(parse(re.findall(r'[^\s,;"]+', line)))
                except (ValueError, IndexError) as error:
                    raise InputError(
                        f"{path}, line {number}: {line.strip()!r:.60} is cut short or malformed; "
                        "correct or remove it"
                    ) from error
    return rows


def _finite(text: str) -> float:
    if not math.isfinite(value := float(text)):
        raise ValueError(text)
    return value


def _timed(listing: Path, prefix: str, truth: Path | None, ticks_per_s: float) -> list[Entry]:
    """From lines of time and file name, and lines of time, x and y."""
    track, odometer = Track(kept=None), Odometer()
    if truth and truth.is_file():
        for ticks, x_m, y_m in _rows(truth, lambda row: [float(row[at]) for at in range(3)]):
            track.add(ticks / ticks_per_s, odometer.update(Pose(x_m=x_m, y_m=y_m)))
    frames = _rows(listing, lambda row: (_finite(row[0]) / ticks_per_s, row[1]))
    return [Entry(prefix + file, time_s, track.at(time_s)) for time_s, file in frames]


def _euroc(folder: Path, camera: str | None) -> list[Entry] | None:
    listings = [*folder.glob("mav0/cam*/data.csv"), *folder.glob("cam*/data.csv")]
    cameras = sorted(listing.parent for listing in listings)
    if (folder / "data.csv").is_file() and (folder / "data").is_dir():
        cameras = [folder]
    if not cameras:
        return None
    chosen = _choose(cameras, camera, folder)
    truths = (chosen.absolute().parent / name / "data.csv" for name in _EUROC_TRUTHS)
    prefix = (chosen / "data").relative_to(folder).as_posix() + "/"
    return _timed(chosen / "data.csv", prefix, next(filter(Path.is_file, truths), None), 1e9)


def _tum(folder: Path, camera: str | None) -> list[Entry] | None:
    listings = [path for name in ("rgb.txt", "depth.txt") if (path := folder / name).is_file()]
    if not listings:
        return None
    return _timed(_choose(listings, camera, folder), "", folder / "groundtruth.txt", 1)


def _kitti(folder: Path, camera: str | None) -> list[Entry] | None:
    own = re.fullmatch(r"image_\d+", folder.resolve().name)
    cameras = [folder] if own else sorted(filter(Path.is_dir, folder.glob("image_[0-9]*")))
    if not cameras:
        return None
    chosen = _choose(cameras, camera, folder)
    drive = chosen.resolve().parent
    if (chosen / "timestamps.txt").is_file():
        times = _rows(chosen / "timestamps.txt", lambda row: parse_time(" ".join(row)))
        images = next((path for path in sorted(chosen.glob("data*")) if path.is_dir()), chosen)
        poses = _satellite_poses(drive / "oxts" / "data")
    elif (drive / "times.txt").is_file():
        times = _rows(drive / "times.txt", lambda row: _finite(row[0]))
        images, poses = chosen, _camera_poses(drive)
    else:
        return None
    entries = []
    for place, name in enumerate(list_stills(images)):
        stem = Path(name).stem
        row = int(stem) if stem.isdecimal() else place
        file = (images / name).relative_to(folder).as_posix()
        entries.append(
            Entry(file, times[row] if row < len(times) else None, poses.get(row, Pose()))
        )
    return entries


def _satellite_poses(folder: Path) -> dict[int, Pose]:
    odometer = Odometer()
    return {
        int(path.stem): odometer.fix(lat, lon, (90 - math.degrees(yaw)) % 360)
        for path in sorted(folder.glob("*.txt"))
        if path.stem.isdecimal()
        for lat, lon, yaw in _rows(path, lambda row: [_finite(row[at]) for at in (0, 1, 5)])
    }


def _camera_poses(sequence: Path) -> dict[int, Pose]:
    """Each line is a 3×4 matrix in the first camera's axes: x to the right and z ahead."""
    places = (sequence / "poses.txt", sequence.parent.parent / "poses" / f"{sequence.name}.txt")
    path, odometer = next(filter(Path.is_file, places), None), Odometer()
    raw = _rows(path, lambda row: Pose(x_m=float(row[3]), y_m=float(row[11]))) if path else []
    return dict(enumerate(map(odometer.update, raw)))

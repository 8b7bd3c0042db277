"""From a path to its frames, whatever recorded them."""

import os
from collections.abc import Sequence
from pathlib import Path

from postcard.capture import Pose, Unreadable
from postcard.errors import InputError
from postcard.recorder.files import recording_files
from postcard_drivers.recordings import pds, video
from postcard_drivers.recordings.bag import open_bag
from postcard_drivers.recordings.bag_files import container, is_compressed_part
from postcard_drivers.recordings.bus_recording import open_bus_recording
from postcard_drivers.recordings.datasets import open_dataset
from postcard_drivers.recordings.missions import parse_product_name
from postcard_drivers.recordings.recording import Recording
from postcard_drivers.recordings.stills import list_stills, natural_order, read_stills, verified
from postcard_drivers.recordings.thinning import thin
from postcard_drivers.recordings.traverse import Entry, open_traverse, read_entries

_DEEPEST_FOLDER = 4
_KINDS = "images, a ROS bag, a video or PDS products"


def open_source(path: Path | str, topic: str | None = None, every: str | None = None) -> Recording:
    """Open a recording. `topic` picks its camera; `every`, such as 2m or 5s, thins it."""
    recording = _open(Path(path), topic)
    return thin(recording, every, path) if every else recording


def _open(path: Path, topic: str | None) -> Recording:
    if not (path.is_file() or path.is_dir()):
        cause = "is a device or a pipe" if path.exists() else "does not exist"
        raise InputError(f"{path} {cause}; give a folder or file of {_KINDS}")
    if own := recording_files(path):
        return open_bus_recording(own, topic, path)
    if path.is_file() and is_compressed_part(path):
        return _open(path.parent, topic)
    if container(path):
        return open_bag([path], topic, path)
    if path.is_dir():
        return _open_folder(path, topic)
    if path.name == "metadata.yaml":
        return _open(path.parent, topic)
    if path.name in ("rgb.txt", "depth.txt", "data.csv") and (
        dataset := open_dataset(path.parent, path.stem if path.suffix == ".txt" else None)
    ):
        return dataset
    if path.suffix.lower() == ".csv":
        return open_traverse(path)
    if path.suffix.lower() in video.SUFFIXES:
        return video.open_video(path)
    return _open_still(path)


def _open_still(path: Path) -> Recording:
    frame = verified(next(read_stills([(path, path.name)])))
    if isinstance(frame, Unreadable):
        remedy = (
            "" if ";" in frame.cause else "; copy it again, or see docs/recordings.md for formats"
        )
        raise InputError(f"{path}: {frame.cause}{remedy}")
    return Recording(lambda: iter([frame]), 1)


def _open_folder(folder: Path, topic: str | None) -> Recording:
    names = sorted((name for name in os.listdir(folder) if name[0] != "."), key=natural_order)  # noqa: PTH208
    if index := next((name for name in names if name.lower() == "index.csv"), None):
        return open_traverse(folder / index)
    if dataset := open_dataset(folder, topic):
        return dataset
    if stills := list_stills(folder):
        return _open_stills(folder, stills)
    paths = [folder / name for name in names]
    recordings = [
        path for path in paths if container(path) or path.suffix.lower() in video.SUFFIXES
    ]
    if len(recordings) > 1 and _is_split_bag(recordings):
        return open_bag(recordings, topic, folder)
    nested = [] if recordings else _nested_stills(folder, _DEEPEST_FOLDER)
    if nested and all(map(_is_product, nested)):
        return _open_stills(folder, nested)
    recordings = recordings or [
        folder / top for top in dict.fromkeys(Path(n).parts[0] for n in nested)
    ]
    if len(recordings) == 1:
        return _open(recordings[0], topic)
    if recordings:
        listed = ", ".join(path.name for path in recordings[:12])
        raise InputError(f"{folder} holds several recordings ({listed}); give the path of one")
    raise InputError(f"{folder} holds no images; give a folder or file of {_KINDS}")


def _is_split_bag(paths: Sequence[Path]) -> bool:
    """Recorders name the parts alike but for a number or a date."""
    names = {"".join(letter for letter in path.name if not letter.isdigit()) for path in paths}
    return len(names) == 1 and all(path.is_file() and container(path) for path in paths)


def _nested_stills(folder: Path, depth: int) -> list[str]:
    inner = [path for path in folder.iterdir() if path.is_dir() and path.name[0] != "."]
    return [
        f"{path.name}/{name}"
        for path in sorted(inner if depth else [], key=lambda path: natural_order(path.name))
        for name in list_stills(path) + _nested_stills(path, depth - 1)
    ]


def _is_product(name: str) -> bool:
    return Path(name).suffix.lower() in pds.DATA_SUFFIXES | {".lbl", ".xml"}


def _open_stills(folder: Path, names: list[str]) -> Recording:
    if all(map(_is_product, names)):
        # A product's name starts with its camera, so only its clock gives the order of the drive.
        named = {name: parse_product_name(Path(name).stem) for name in names}
        clocks = {name: product.clock_s for name, product in named.items() if product}
        if len(clocks) == len(names):
            names = sorted(names, key=clocks.__getitem__)
    return read_entries(folder, [Entry(name, None, Pose()) for name in names])

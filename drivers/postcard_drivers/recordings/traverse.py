"""A folder of images with an index.csv."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from postcard.capture import Capture, Pose
from postcard.errors import InputError
from postcard.tables import read_table
from postcard_drivers.recordings.recording import Frames, Recording
from postcard_drivers.recordings.stills import read_file, read_stills

PLACE_COLUMNS = ("time_s", "distance_m", "x_m", "y_m")


class Entry(NamedTuple):
    file: str
    time_s: float | None
    pose: Pose


def open_traverse(index: Path) -> Recording:
    table = read_table(index, ["file"])
    files = table.text("file")
    if not files:
        raise InputError(f"{index} lists no frames; add a row for each image")
    if "" in files:
        line = table.lines[files.index("")]
        raise InputError(f"{index}, line {line}: `file` is empty; name an image or remove the row")
    columns = [
        [None if math.isnan(value) else value for value in table.numbers(name).tolist()]
        for name in PLACE_COLUMNS
    ]
    entries = [
        Entry(file, time_s, Pose(*place))
        for file, time_s, *place in zip(files, *columns, strict=True)
    ]
    labels = [name for name in table.columns if name == "label" or name.startswith("label_")]
    recording = read_entries(index.parent, entries)
    return replace(recording, labels={name: table.numbers(name) for name in labels})


def read_entries(folder: Path, entries: Sequence[Entry]) -> Recording:
    """The listed files. If no entry has a time or a position, the files' own tags give them."""

    def locate(file: str) -> Path:
        written_on_windows = "\\" in file and not (folder / file).exists()
        return folder / (file.replace("\\", "/") if written_on_windows else file)

    def read() -> Frames:
        for file, time_s, pose in entries:
            frame = read_file(locate(file), file)
            yield Capture(frame.image, time_s, pose, file) if isinstance(frame, Capture) else frame

    if any(entry.time_s is not None or entry.pose != Pose() for entry in entries):
        return Recording(read, len(entries))
    return Recording(lambda: read_stills((locate(e.file), e.file) for e in entries), len(entries))

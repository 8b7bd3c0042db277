"""A folder of images with an index.csv."""

import math
from pathlib import Path

from msgspec.structs import replace

from postcard.capture import Capture, Pose
from postcard.errors import InputError
from postcard.tables import read_table
from postcard_drivers.recordings.recording import Frames, Recording
from postcard_drivers.recordings.stills import read_still


def open_traverse(index: Path) -> Recording:
    table = read_table(index, ["file"])
    if not len(table):
        raise InputError(f"{index} lists no frames; add a row for each image")
    places = [table.numbers(name).tolist() for name in ("time_s", "distance_m", "x_m", "y_m")]

    def read() -> Frames:
        for name, *place in zip(table.text("file"), *places, strict=True):
            time_s, *pose = (None if math.isnan(value) else value for value in place)
            frame = read_still(index.parent / name, name)
            yield (
                replace(frame, time_s=time_s, pose=Pose(*pose))
                if isinstance(frame, Capture)
                else frame
            )

    labels = [name for name in table.columns if name == "label" or name.startswith("label_")]
    return Recording(read, len(table), {name: table.numbers(name) for name in labels})

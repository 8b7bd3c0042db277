"""Any recording as a traverse folder, ready to label and train on."""

import math
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from postcard import ladder
from postcard.capture import Capture, Unreadable
from postcard.errors import InputError
from postcard.imaging import Image
from postcard.tables import write_table
from postcard.terminal import progress
from postcard_drivers.parallel import parallel_map
from postcard_drivers.recordings.missions import MissionCapture
from postcard_drivers.recordings.recording import no_readable_frame
from postcard_drivers.recordings.source import open_source
from postcard_drivers.recordings.traverse import PLACE_COLUMNS

_UNFINISHED = ".frames.partial"


@dataclass(frozen=True)
class Converted:
    frames: int
    skipped: list[Unreadable]


def convert(
    source: Path | str,
    out: Path,
    *,
    topic: str | None = None,
    every: str | None = None,
    workers: int | None = None,
) -> Converted:
    """Write `out/frames/` without loss, and `out/index.csv` with a `label` column to fill in."""
    recording = open_source(source, topic, every)
    folder = _prepare(out)
    rows: list[list[object]] = []
    skipped, stops = [], []
    labels = recording.labels
    files = parallel_map(_as_file, recording, workers=workers)
    for number, (suffix, frame) in enumerate(progress(files, "Converting", recording.count)):
        if isinstance(frame, Unreadable):
            skipped.append(frame)
            continue
        name = f"{len(rows):06}{_recognisable(frame.name)}.{suffix}"
        (folder / name).write_bytes(frame.image.data)
        place = [frame.time_s, frame.pose.distance_m, frame.pose.x_m, frame.pose.y_m]
        given = [float(values[number]) for values in labels.values()] or [math.nan]
        rows.append([f"frames/{name}", *place, *given])
        stops.append(frame.stop if isinstance(frame, MissionCapture) else None)
    if not rows:
        raise no_readable_frame(source, skipped)
    header = ["file", *PLACE_COLUMNS, *(labels or ["label"])]
    if any(stops):
        header += ["site", "drive"]
        rows = [[*row, *(stop or (None, None))] for row, stop in zip(rows, stops, strict=True)]
    folder.rename(out / "frames")
    write_table(out / "index.csv", header, rows)
    return Converted(len(rows), skipped)


def _prepare(out: Path) -> Path:
    """An index may hold an evening's labels, so nothing is ever written over."""
    if out.exists() and any(path.name != _UNFINISHED for path in out.iterdir()):
        raise InputError(f"{out} is not empty; name a new folder")
    shutil.rmtree(out / _UNFINISHED, ignore_errors=True)
    (out / _UNFINISHED).mkdir(parents=True)
    return out / _UNFINISHED


def _as_file(frame: Capture | Unreadable) -> tuple[str, Capture | Unreadable]:
    if isinstance(frame, Unreadable):
        return "", frame
    try:
        suffix, data = ladder.original(frame.image)
    except InputError as error:
        return "", Unreadable(frame.name, str(error))
    return suffix, replace(frame, image=Image(data))


def _recognisable(name: str) -> str:
    """The stem of a frame that was a file. Those from a bag or a video have only a number."""
    return "" if " #" in name else "-" + re.sub(r"[^A-Za-z0-9_.-]", "_", Path(name).stem)[:100]

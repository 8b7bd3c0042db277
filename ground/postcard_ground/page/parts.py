"""What the page's scripts are given, part by part, as JSON. A report embeds the same parts."""

import base64
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from postcard.bus.events import EventCode
from postcard.downlink.manifest import Note
from postcard.errors import InputError
from postcard.models.files import model_to_bytes
from postcard.science.attributes import Attributes
from postcard.science.model import Model
from postcard.science.route import measured_route
from postcard_ground.holdings import Snapshot
from postcard_ground.link import views
from postcard_ground.workbench import Given

if TYPE_CHECKING:
    from postcard_ground.archive import Archive, Arrival
    from postcard_ground.retraining import Trial

Part = dict[str, object]
UNDESCRIBED = -128
_SHOWN_COMMANDS = 200
_REQUEST = re.compile(r"SendFrame\(frame=(\d+), full=(True|False), partner=False")


def _encode_array(array: NDArray[Any]) -> Part:
    data = array.astype(array.dtype.newbyteorder("<"), copy=False).tobytes()
    return {"kind": array.dtype.name, "base64": base64.b64encode(data).decode()}


def to_json(part: object) -> bytes:
    """Arrays go as base64, which a browser reads far faster than a list of numbers."""
    return msgspec.json.encode(part, enc_hook=_encode_array)


def legible(text: str) -> str:
    """A file's name, which need not be UTF-8, as JSON can hold it."""
    return text.encode(errors="replace").decode()


def traverse(snapshot: Snapshot) -> Part:
    survey, rows = snapshot.survey, snapshot.survey.attributes
    along_m = _along_m(rows)
    shown = survey.model.columns_of("texture", "remainder", "score")
    descriptor = np.nan_to_num(rows.descriptor[:, shown], nan=UNDESCRIBED).astype(np.int8)
    return {
        "revision": snapshot.revision,
        "recording": snapshot.recording,
        "warning": legible(snapshot.warning),
        "model": _identity(survey.model),
        "columns": [survey.model.columns[at] for at in shown],
        "cameras": survey.cameras,
        "in_metres": along_m is not None,
        "along": rows.frame.astype(float) if along_m is None else along_m,
        "frame": rows.frame.astype(np.uint32),
        "camera": rows.camera.astype(np.uint8),
        "size_bytes": rows.size_bytes.astype(np.float32),
        "time_s": rows.time_s,
        "x_m": rows.x_m,
        "y_m": rows.y_m,
        "quality": rows.quality.astype(np.float32),
        "descriptor": list(descriptor.T),
        "listed": survey.listed.astype(np.uint8),
        "picture": snapshot.picture,
        "pictured": np.flatnonzero(snapshot.picture).tolist(),
    }


def _along_m(rows: Attributes) -> NDArray[np.float64] | None:
    """A distance that never falls, even where odometry was reset; None if the frames have none."""
    if len(rows) < 2 or not (along_m := measured_route(rows, spacing_m=0.0).along_m).any():
        return None
    return along_m + float(np.nan_to_num(rows.distance_m[0]))


def labels(all_given: Sequence[Given]) -> list[Part]:
    """A label is `built_in` if the model or the recording brought it."""
    return [
        {
            "name": given.label,
            "frames": given.frames.astype(np.uint32),
            "values": given.values,
            "built_in": given.label
            in (*given.snapshot.labels, *given.snapshot.survey.model.labels),
        }
        for given in all_given
    ]


def estimate(given: Given, quick: bool = False) -> Part:
    """Without `mean` while nothing can be said, and with a `fault` if the labels are refused.

    If it must be `quick`, that of a long traverse is only an `outline`.
    """
    part: Part = {"traverse": given.snapshot.revision, "label": given.label}
    part["labels"] = len(given.rows)
    if not given.has_estimate:
        return part
    part["outline"] = quick and given.needs_outline
    try:
        found = given.outline if part["outline"] else given.estimate
    except InputError as error:
        return part | {"fault": str(error)}
    columns = {"mean": found.mean, "low": found.low_90, "high": found.high_90}
    return part | {name: values.astype(np.float32) for name, values in columns.items()}


def trial(found: "Trial") -> Part:
    return {
        "model": _identity(found.model),
        "parent": _identity(found.parent),
        "size_bytes": len(model_to_bytes(found.model)),
        "command": found.command,
        "labelled": found.labelled,
        "comparisons": found.comparisons,
    }


def _identity(model: Model) -> Part:
    return {"id": model.id, "name": model.name, "labels": model.labels}


def stand_ins(snapshot: Snapshot, rows: NDArray[np.int64]) -> Part:
    return {"traverse": snapshot.revision, "rows": rows.astype(np.int32)}


def downlink(archive: "Archive") -> Part:
    """The rover's picks, the bytes that each pass delivered, and files that are not pictures."""
    with archive.unchanging():
        arrivals, manifests = archive.arrivals(), archive.manifests()
    notes = [(one.pass_number, note) for one in manifests for note in one.notes]
    delivered: dict[int, dict[str, int]] = {}
    for arrival in arrivals:
        kinds = delivered.setdefault(arrival.pass_number, {})
        kinds[arrival.kind] = kinds.get(arrival.kind, 0) + arrival.size_bytes
    return {
        "picks": list(_picks(notes, arrivals)),
        "delivered_bytes": delivered,
        "others": [one for one in arrivals if one.kind not in ("manifest", "picture")],
    }


def _picks(notes: Iterable[tuple[int, Note]], arrivals: Sequence["Arrival"]) -> Iterator[Part]:
    """Pair a frame's notes with its pictures in order; either may come before the other."""
    waiting: dict[tuple[int | None, bool], list[Arrival]] = {}
    for arrival in arrivals:
        if arrival.frame is not None:
            waiting.setdefault((arrival.frame, arrival.kind == "partner"), []).append(arrival)
    for pass_number, note in notes:
        queue = waiting.get((note.frame, note.reason == "partner"))
        yield {"pass_number": pass_number} | vars(note) | _arrived(queue.pop(0) if queue else None)
    for (frame, partner), queue in waiting.items():
        for arrival in () if partner else queue:
            yield {"pass_number": arrival.pass_number, "frame": frame} | _arrived(arrival)


def _arrived(arrival: "Arrival | None") -> Part:
    if arrival is None:
        return {"arrived": None}
    shown = "size_bytes", "width", "height", "full"
    return {"arrived": arrival.pass_number} | {name: getattr(arrival, name) for name in shown}


@dataclass(frozen=True)
class FrameRequest:
    frame: int
    full: bool
    refused: bool


def requests(commands: Iterable[views.CommandRecord]) -> Iterator[FrameRequest]:
    for command in commands:
        if found := _REQUEST.match(command.text):
            yield FrameRequest(int(found[1]), found[2] == "True", command.state == "refused")


def link(folder: Path) -> Part:
    """What the rover has reported, and the state of each command."""
    commands = views.commands(folder)
    return {
        "passes": views.passes(folder),
        "transfers": views.transfers(folder),
        "commands": commands[-_SHOWN_COMMANDS:],
        "requested": [one for one in requests(commands) if not one.refused],
        "health": views.health(folder),
        "events": views.events(folder),
        "event_names": {code.value: code.name for code in EventCode},
        "fixes": views.fixes(folder),
        "rejected_packets": views.rejected_packets(folder),
    }

"""The catalogue as a traverse folder, for when the rover is within a cable's reach."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from postcard import ladder
from postcard.durable import write_durably
from postcard.errors import InputError
from postcard.state import StateFolder
from postcard.store.catalogue import Delivery
from postcard.store.recovery import open_ready
from postcard.store.rows import read_rows
from postcard.tables import write_table

_HEADER = ("file", "frame", "camera", "name", "time_s", "distance_m", "x_m", "y_m")


@dataclass(frozen=True)
class Exported:
    frames: int
    skipped: list[str]


def export_traverse(
    state_dir: Path,
    out: Path,
    *,
    mark_delivered: bool = False,
    watch: Callable[[range], Iterable[int]] = iter,
) -> Exported:
    """Copy every stored image losslessly, with corrected positions. The daemon may be running.

    Frames are marked as delivered only once the whole copy is durable.
    """
    catalogue = open_ready(StateFolder(state_dir))
    if catalogue is None:
        raise InputError(f"{state_dir} holds no catalogue; run the daemon there first")
    with catalogue:
        if (out / "index.csv").exists():
            raise InputError(f"{out} already holds a traverse; name a new folder")
        (out / "frames").mkdir(parents=True, exist_ok=True)
        rows = read_rows(catalogue, "", 0, "disk_bytes > 0 AND fault = 0")
        attributes, cameras = rows.attributes, catalogue.cameras()
        poses = attributes.time_s, attributes.distance_m, attributes.x_m, attributes.y_m
        index, copied, skipped = [], [], []
        for row in watch(range(len(attributes))):
            frame = int(attributes.frame[row])
            try:
                suffix, data = ladder.original(catalogue.files.image(frame))
            except InputError as error:
                skipped.append(f"frame {frame}: {error}")
                continue
            file = f"frames/{frame:06d}.{suffix}"
            write_durably(out / file, data)
            camera = cameras[attributes.camera[row]]
            index.append((file, frame, camera, rows.names[row], *(pose[row] for pose in poses)))
            copied.append(frame)
        write_table(out / "index.csv", _HEADER, index)
        if mark_delivered:
            with catalogue.transaction():
                catalogue.set_delivery(copied, Delivery.ACKNOWLEDGED)
    return Exported(len(copied), skipped)

"""Catalogue rows as arrays, with positions corrected by the fixes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from postcard.bus.messages import Fix
from postcard.science.attributes import Attributes
from postcard.store.catalogue import Catalogue

Floats = NDArray[np.float64]

_RETELL_M = 2.0
"""A fix that moves frames further than this has their attributes sent again."""

_NUMBERS = (
    "frame, camera, coalesce(size_bytes, 0), time_s, distance_m, x_m, y_m, quality_percent,"
    " disk_bytes, priority, delivery, excluded, partner"
)


@dataclass(frozen=True)
class Rows:
    """Attributes, and what else plans and eviction need to know of the same frames."""

    attributes: Attributes
    names: list[str]
    disk_bytes: NDArray[np.int64]
    priority: NDArray[np.int64]
    delivery: NDArray[np.int64]
    excluded: NDArray[np.bool_]
    partner: NDArray[np.bool_]


def read_rows(
    catalogue: Catalogue, model_id: str, columns: int, where: str, *values: object
) -> Rows:
    """The frames that meet an SQL condition. Another model's descriptor counts as none."""
    found = catalogue.db.execute(
        f"SELECT {_NUMBERS}, model_id, descriptor, name FROM frames WHERE {where} ORDER BY frame",
        values,
    ).fetchall()
    numbers = np.array([row[:13] for row in found], np.float64).reshape(-1, 13).T
    frame, camera, size_bytes = numbers[:3].astype(np.int64)
    time_s, distance_m, x_m, y_m, quality_percent = numbers[3:8]
    disk_bytes, priority, delivery, excluded, partner = numbers[8:].astype(np.int64)

    current = [
        at for at, row in enumerate(found) if row[13] == model_id and len(row[14]) == columns
    ]
    levels = np.frombuffer(b"".join(found[at][14] for at in current), np.int8)
    descriptor = np.full((len(found), columns), np.nan)
    descriptor[current] = levels.reshape(len(current), columns)
    quality = np.full(len(found), np.nan)
    quality[current] = quality_percent[current] / 100

    east_m, north_m = _corrections(catalogue, distance_m, time_s)
    attributes = Attributes(
        frame=frame,
        camera=camera,
        size_bytes=size_bytes,
        time_s=time_s,
        distance_m=distance_m,
        x_m=x_m + east_m,
        y_m=y_m + north_m,
        quality=quality,
        descriptor=descriptor,
        model_id=model_id,
    )
    names = [row[15] for row in found]
    return Rows(attributes, names, disk_bytes, priority, delivery, excluded > 0, partner > 0)


def _corrections(catalogue: Catalogue, distance_m: Floats, time_s: Floats) -> Floats:
    """(2, frames): each fix's offset from its raw pose, interpolated by distance, else by time."""
    offsets = np.zeros((2, len(distance_m)))
    for column, along in (("time_s", time_s), ("distance_m", distance_m)):
        query = f"SELECT {column}, east_m, north_m FROM fixes WHERE {column} NOT NULL ORDER BY 1"
        fixes = catalogue.db.execute(query).fetchall()
        if not fixes:
            continue
        if column == "distance_m" and fixes[0][0] > 0:
            fixes.insert(0, (0.0, 0.0, 0.0))  # odometry has not drifted before it has moved
        at, *axes = np.array(fixes).T
        placed = np.isfinite(along)
        offsets[:, placed] = [np.interp(along[placed], at, axis) for axis in axes]
    return offsets


def add_fix(catalogue: Catalogue, fix: Fix) -> None:
    """Correct positions by an accepted fix. Raw poses stay as they are."""
    pose = fix.pose
    if (
        not fix.accepted
        or fix.x_m is None
        or fix.y_m is None
        or pose.x_m is None
        or pose.y_m is None
    ):
        return
    offset = (fix.x_m - pose.x_m, fix.y_m - pose.y_m)
    query = "SELECT * FROM fixes ORDER BY rowid DESC LIMIT 1"
    distance_m, time_s, *before = catalogue.db.execute(query).fetchone() or (None, None, 0.0, 0.0)
    catalogue.db.execute(
        "DELETE FROM fixes WHERE distance_m IS ? AND time_s IS ?", (pose.distance_m, fix.time_s)
    )
    catalogue.db.execute(
        "INSERT INTO fixes VALUES (?, ?, ?, ?)", (pose.distance_m, fix.time_s, *offset)
    )
    if np.hypot(*np.subtract(offset, before)) > _RETELL_M:
        catalogue.db.execute(
            "UPDATE frames SET told = 0 WHERE told AND coalesce(distance_m > ?, time_s > ?, 1)",
            (distance_m, time_s),
        )

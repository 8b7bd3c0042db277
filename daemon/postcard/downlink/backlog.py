"""Which frames' attributes go in a pass. A backlog goes coarse first and is filled in later."""

import bisect
import json
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from postcard.bus.messages import Overhead
from postcard.downlink.manifest import MAX_ROWS, MAX_RUNS, Manifest, encode_manifest
from postcard.downlink.products import manifest_name
from postcard.science.attributes import Attributes
from postcard.science.model import Model
from postcard.store.catalogue import Catalogue
from postcard.store.rows import read_rows

_TELLABLE = "NOT partner AND fault = 0"
_SMALLEST_ROW_BYTES = 4
_SLACK_BYTES = 8
"""For the headers of arrays that grow when the notes are added."""


@dataclass(frozen=True)
class Telling:
    """A manifest without notes yet, and what it may cost on the link."""

    manifest: Manifest
    cost_bytes: int


def runs(frames: NDArray[np.int64]) -> list[tuple[int, int]]:
    """Rising frame numbers as stretches: 1 2 3 7 is (1, 3), (7, 7)."""
    stretches = np.split(frames, np.flatnonzero(np.diff(frames) != 1) + 1)
    return [(int(stretch[0]), int(stretch[-1])) for stretch in stretches if len(stretch)]


def read_frames(catalogue: Catalogue, model: Model, frames: list[int]) -> Attributes:
    where = "frame IN (SELECT value FROM json_each(?))"
    return read_rows(catalogue, model.id, len(model.columns), where, json.dumps(frames)).attributes


def tell(
    catalogue: Catalogue,
    model: Model,
    pass_number: int,
    horizon: int,
    share_bytes: int,
    overhead: Overhead,
) -> Telling:
    """The most rows that fit the share: the newest frame, then every 2^k-th for falling k."""
    untold = f"SELECT frame FROM frames WHERE NOT told AND {_TELLABLE} AND frame <= ?"
    newest = catalogue.column(
        f"SELECT frame FROM frames WHERE {_TELLABLE} AND frame <= ? ORDER BY frame DESC LIMIT 1",
        horizon,
    )
    coarse = catalogue.column(
        untold.replace("frames", "frames INDEXED BY untold")
        + " ORDER BY coarseness DESC, frame DESC LIMIT ?",
        horizon,
        min(share_bytes // _SMALLEST_ROW_BYTES, MAX_ROWS // 2),
    )
    order = list(dict.fromkeys(newest + coarse)) if coarse else []
    rows = read_frames(catalogue, model, order)
    positions = np.searchsorted(rows.frame, order)
    head = Manifest(pass_number, catalogue.cameras(), _newly_stored(catalogue, horizon), rows, [])

    def telling(count: int) -> Telling:
        manifest = replace(head, rows=rows.take(np.sort(positions[:count])))
        size = len(encode_manifest(manifest)) + _SLACK_BYTES
        return Telling(manifest, overhead.cost(manifest_name(pass_number), size))

    if (whole := telling(len(order))).cost_bytes <= share_bytes:
        return whole
    too_many = bisect.bisect(range(len(order)), share_bytes, key=lambda n: telling(n).cost_bytes)
    return telling(max(too_many - 1, 0))


def _newly_stored(catalogue: Catalogue, horizon: int) -> list[tuple[int, int]]:
    """The frames since the last manifest, unless their gaps are too many to list."""
    since = int(catalogue.meta("announced") or -1)
    query = f"SELECT frame FROM frames WHERE frame > ? AND frame <= ? AND {_TELLABLE}"
    stored = runs(np.array(catalogue.column(query, since, horizon), np.int64))
    return stored if len(stored) <= MAX_RUNS else []


def mark_told(catalogue: Catalogue, manifest: Manifest, horizon: int) -> None:
    """A frame that was described while the plan was being made stays untold."""
    rows = manifest.rows
    described = np.isfinite(rows.quality).tolist()
    catalogue.db.executemany(
        "UPDATE frames SET told = 1 WHERE frame = ? AND (? OR model_id IS NOT ?)",
        zip(rows.frame.tolist(), described, [rows.model_id] * len(rows), strict=True),
    )
    catalogue.set_meta("announced", str(max(horizon, int(catalogue.meta("announced") or -1))))

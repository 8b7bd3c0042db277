"""Frames that should wait while a better one would serve: poor ones, and repeats."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from postcard.science.attributes import Attributes
from postcard.science.covariance import Floats, Indices
from postcard.science.model import Model
from postcard.science.request import Mask

POOR_QUALITY = 0.25

_SAME_LEVELS = 3
_LOOK_BACK = 4
_MOST_STOPS_APART = 3


def poor(attributes: Attributes) -> Mask:
    """Black, saturated or blurred. A frame of unknown quality is not poor."""
    return attributes.quality < POOR_QUALITY


def repeat_groups(model: Model, attributes: Attributes, parked: Mask) -> Indices:
    """A group number per row, shared by one camera's frames of one stop, and by copies."""
    count = len(attributes)
    order = np.argsort(attributes.camera, kind="stable")
    camera, stop = attributes.camera[order], np.cumsum(~parked)[order]
    same = np.flatnonzero((np.diff(camera) == 0) & (np.diff(stop) == 0))
    links = [(order[same], order[same + 1])]
    if model.columns_of("signature"):
        look = attributes.descriptor[:, model.columns_of("texture", "signature")]
        for back in range(1, _LOOK_BACK + 1):
            links.append(_copies(look, order, back))
        # Sorting by any generic mixture of the columns brings exact copies together.
        mixture = look @ np.cos(np.arange(look.shape[1]) + 1.0)
        links.append(_copies(look, np.argsort(mixture, kind="stable"), 1))
    first, second = np.hstack(links)
    graph = coo_array((np.ones(len(first), bool), (first, second)), (count, count))
    groups: Indices = connected_components(graph, directed=False)[1]
    return groups


def _copies(look: Floats, order: Indices, back: int) -> tuple[Indices, Indices]:
    earlier, later = order[:-back], order[back:]
    same = np.abs(look[earlier] - look[later]).max(axis=1) <= _SAME_LEVELS
    return earlier[same], later[same]


def leaders(groups: Indices, free: Mask, merit: Floats) -> Indices:
    """Each group's best free row, best first."""
    rows = np.flatnonzero(free)
    rows = rows[np.argsort(-merit[rows], kind="stable")]
    return rows[np.sort(np.unique(groups[rows], return_index=True)[1])]


def kept_apart(rows: Indices, parked: Mask, taken: Mask, picks: float) -> Indices:
    """Without the rows within a few stops of an earlier one, as far as enough remain to pick."""
    stop = np.cumsum(~parked)
    for reach in range(_MOST_STOPS_APART, 0, -1):
        used, kept = set(stop[taken].tolist()), []
        for row, at in zip(rows.tolist(), stop[rows].tolist(), strict=True):
            if used.isdisjoint(range(at - reach, at + reach + 1)):
                used.add(at)
                kept.append(row)
        if len(kept) > picks:
            return np.array(kept, np.int64)
    return rows

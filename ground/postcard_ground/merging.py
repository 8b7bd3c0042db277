"""Many passes' manifests into one row per frame."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from postcard.downlink.manifest import Manifest
from postcard.errors import InputError
from postcard.science.attributes import Attributes
from postcard.science.model import Model, encode_model

MAX_FRAMES = 5_000_000
_PLACE = ("time_s", "distance_m", "x_m", "y_m")


@dataclass(frozen=True)
class Survey:
    """A row for every frame known to exist, with descriptors under `model` alone.

    `listed` marks the rows that a manifest carried; the others' positions are interpolated.
    `camera` indexes `cameras`.
    """

    model: Model
    attributes: Attributes
    cameras: list[str]
    listed: NDArray[np.bool_]


def check_manifest(manifest: Manifest) -> None:
    """Refuse a manifest that decodes, but that no rover could have meant."""
    if sum(max(last - first + 1, 0) for first, last in manifest.stored) > MAX_FRAMES:
        raise InputError(f"it lists more than {MAX_FRAMES:,} frames")
    if ((manifest.rows.frame < 0) | (manifest.rows.frame >= 2**32)).any():
        raise InputError("it has a row whose frame number is out of range")


def describe_alike(one: Model, other: Model) -> bool:
    """Whether two models give a frame the same descriptor, as a retrained one and its parent do."""
    bare = (replace(model, name="", spacing_m=1.0, contents=()) for model in (one, other))
    return len(set(map(encode_model, bare))) == 1


def merge(
    manifests: Sequence[Manifest], received: Sequence[int], model: Model, alike: Collection[str]
) -> Survey:
    """Later manifests overrule earlier ones. `received` frames get a row in any case.

    Descriptors are taken only from the models in `alike`, which describe frames as `model` does.
    """
    stored = _frames_in([run for manifest in manifests for run in manifest.stored])
    rows = [manifest.rows.frame for manifest in manifests]
    frame = np.unique(np.concatenate([stored, np.array(received, np.int64), *rows]))
    count = len(frame)
    merged = Attributes(
        frame,
        np.zeros(count, np.int64),
        np.zeros(count, np.int64),
        **{name: np.full(count, np.nan) for name in (*_PLACE, "quality")},
        descriptor=np.full((count, len(model.columns)), np.nan),
        model_id=model.id,
    )
    cameras = list(dict.fromkeys(name for manifest in manifests for name in manifest.cameras))
    listed = np.zeros(count, bool)
    for manifest in manifests:
        at = np.searchsorted(frame, manifest.rows.frame)
        listed[at] = True
        _overlay(merged, at, manifest, cameras, manifest.rows.model_id in alike)
    for name in _PLACE:
        values = getattr(merged, name)
        if (known := np.isfinite(values)).any():
            values[~listed] = np.interp(frame[~listed], frame[known], values[known]).round(2)
    return Survey(model, merged, cameras, listed)


def _overlay(
    merged: Attributes, at: NDArray[np.intp], manifest: Manifest, cameras: list[str], alike: bool
) -> None:
    rows = manifest.rows
    for name in (*_PLACE, "size_bytes"):
        getattr(merged, name)[at] = getattr(rows, name)
    numbers = np.array([cameras.index(name) for name in manifest.cameras] or [0])
    merged.camera[at] = numbers.take(rows.camera, mode="clip")
    if alike and rows.descriptor.shape[1] == merged.descriptor.shape[1]:
        described = rows.described
        merged.descriptor[at[described]] = rows.descriptor[described]
        merged.quality[at[described]] = rows.quality[described]


def _frames_in(runs: Sequence[tuple[int, int]]) -> NDArray[np.int64]:
    """The union of the runs, in time that does not grow with their overlap."""
    pieces, next_frame = [np.empty(0, np.int64)], 0
    for first, last in sorted(runs):
        pieces.append(np.arange(max(first, next_frame), last + 1))
        next_frame = max(next_frame, last + 1)
    return np.concatenate(pieces)

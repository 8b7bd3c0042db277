"""Learn a model from traverses: textons, projection and hyperparameters."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from postcard.capture import Unreadable
from postcard.errors import InputError
from postcard.science.attributes import Attributes
from postcard.science.covariance import Floats, Indices
from postcard.science.descriptor import features, project, to_bytes
from postcard.science.model import LEVELS_PER_SCORE, Model, Scale, Smoothing
from postcard.science.prior import inputs
from postcard.science.request import Mask
from postcard.science.route import measured_route
from postcard.science.screening import poor
from postcard.science.smoothing import fit_smoothing
from postcard.science.view import View
from postcard.terminal import warn
from postcard_drivers.recordings.recording import Recording
from postcard_drivers.recordings.source import open_source
from postcard_ground.labels import label_column
from postcard_ground.modelling.evidence import Series, fit_content
from postcard_ground.modelling.measuring import Measured, Sight, learn_textons, measure, pixels_of
from postcard_ground.modelling.recipes import Recipe, recipe_named
from postcard_ground.modelling.regression import (
    MAX_SUPPORT,
    fit_head,
    folds,
    principal_axes,
    spread_rows,
)

MAX_LABEL_COLUMNS = 16
FEWEST_LABELS = 4
_FEWEST_FRAMES = 2
_SIGNATURE_COLUMNS = 4
_LONGEST_SIDE_PX = 512
_SMOOTHING_FRAMES = 2000


def train(
    sources: Sequence[Path | str],
    recipe: str = "default",
    *,
    labels: Sequence[str] | None = None,
    view: View | None = None,
    mask: Mask | None = None,
    descriptor_only: bool = False,
    name: str = "custom",
    credit: str = "",
    topic: str | None = None,
    scheduler: str | None = None,
) -> Model:
    """Train on every label column that the traverses fill in, or on those in `labels`.

    With no labels the model serves any label from the few that the ground gives. So it does if
    `descriptor_only`, but the labels then still shape the descriptor. Unless `view` sets a working
    resolution, the model keeps that of its training frames, halved to 512 or less.
    """
    if not sources:
        raise InputError("there is nothing to train on; name a traverse")
    recordings = [open_source(source, topic) for source in sources]
    sides_px = [
        _side_px(source, recording) for source, recording in zip(sources, recordings, strict=True)
    ]
    view = view or View()
    view = replace(view, max_side_px=view.max_side_px or max(min(sides_px), 16))
    try:
        model = train_on(recordings, recipe_named(recipe), labels, view, mask, scheduler)
    except InputError as error:
        raise InputError(f"{', '.join(map(str, sources))}: {error}") from error
    if descriptor_only:
        projection = replace(model.projection, scores_are_texture=True)
        model = replace(model, projection=projection, contents=())
    return replace(model, name=name, credit=credit)


def train_on(
    recordings: Sequence[Recording],
    recipe: Recipe,
    labels: Sequence[str] | None,
    view: View,
    mask: Mask | None = None,
    scheduler: str | None = None,
) -> Model:
    """The same from open recordings, which may be in memory."""
    wanted = _label_columns(recordings, labels)
    sight = Sight(recipe.perception, view, mask)
    textons = learn_textons(recordings, sight, recipe.textons, scheduler)
    measured = [measure(recording, sight, textons, scheduler) for recording in recordings]
    return fit_model(
        [each for each in measured if each.measurements], recipe, wanted, view, textons
    )


def fit_model(
    measured: Sequence[Measured],
    recipe: Recipe,
    labels: Sequence[str],
    view: View,
    textons: NDArray[np.float32],
) -> Model:
    """Everything after perception."""
    good = np.concatenate([~poor(each.attributes) for each in measured])
    if good.sum() < _FEWEST_FRAMES:
        raise InputError("fewer than two frames are sharp and well exposed; add more")
    measurements = [measurement for each in measured for measurement in each.measurements]
    table = np.array([features(measurement, recipe.supervised) for measurement in measurements])
    signature_size = _SIGNATURE_COLUMNS * recipe.supervised
    projection = principal_axes(
        table[good], len(textons), recipe.components, recipe.supervised, signature_size
    )
    spacing_m = _spacing_m(measured)
    model = Model(
        "custom",
        "",
        msgspec.to_builtins(recipe.perception),
        view,
        textons,
        projection,
        spacing_m,
        None,
        recipe.supervised,
    )
    values = _usable_labels(measured, labels, good)
    scales = {label: recipe.scale(column[np.isfinite(column)]) for label, column in values.items()}
    starts = np.cumsum([len(each.attributes) for each in measured])[:-1]
    held_out: dict[str, Floats] = {}
    if recipe.supervised and values:
        embedding = (table - projection.centre) @ projection.axes
        model, held_out = _with_heads(model, embedding, values, scales, starts)
    descriptor = np.array(
        [project(model.projection, each).descriptor for each in measurements], float
    )
    readouts = dict.fromkeys(values, (0.0,) * len(model.columns))
    for at, (label, scores) in zip(model.columns_of("score"), held_out.items(), strict=True):
        descriptor[np.isfinite(values[label]), at] = to_bytes(scores * LEVELS_PER_SCORE)
        readouts[label] = tuple((np.eye(len(model.columns))[at] / LEVELS_PER_SCORE).tolist())
    traverses = [
        dataclasses.replace(each.attributes, descriptor=own)
        for each, own in zip(measured, np.split(descriptor, starts), strict=True)
    ]
    if not recipe.supervised:
        model = replace(model, smoothing=_smoothing(model, traverses))
    givens = [inputs(model, traverse) for traverse in traverses]
    contents = []
    for label, column in values.items():
        series = [
            Series(given, np.flatnonzero(np.isfinite(own)), own[np.isfinite(own)])
            for given, own in zip(givens, np.split(column, starts), strict=True)
        ]
        start = recipe.start(label, column[np.isfinite(column)], readouts[label], spacing_m)
        contents.append(fit_content(start, series, recipe.least_noise))
    return replace(model, contents=tuple(contents))


def _label_columns(recordings: Sequence[Recording], asked: Sequence[str] | None) -> list[str]:
    """The first is the one that selection cares about most."""
    present = {
        name: None
        for recording in recordings
        for name, values in recording.labels.items()
        if np.isfinite(values).any()
    }
    if asked is None:
        wanted = sorted(present, key=lambda name: name != "label")
    else:
        wanted = list(dict.fromkeys(map(label_column, asked)))
    for name in wanted:
        if name not in present:
            raise InputError(
                f"no index.csv fills in {name}; choose from: {', '.join(present) or 'none'}"
            )
    if len(wanted) > MAX_LABEL_COLUMNS:
        raise InputError(
            f"there are over {MAX_LABEL_COLUMNS} label columns; pick some with --label"
        )
    return wanted


def _usable_labels(
    measured: Sequence[Measured], labels: Sequence[str], good: Mask
) -> dict[str, Floats]:
    usable = {}
    for label in labels:
        columns = [
            each.labels.get(label, np.full(len(each.attributes), np.nan)) for each in measured
        ]
        values = np.where(good, np.concatenate(columns), np.nan)
        if (np.abs(values) > 1e18).any():
            raise InputError(f"{label} has a value beyond 1e18; correct it or leave it empty")
        given = values[np.isfinite(values)]
        if len(given) >= FEWEST_LABELS and np.ptp(given) > 1e-18:
            usable[label] = values
        else:
            warn(f"not training on {label}: it needs {FEWEST_LABELS} good frames, and two values")
    return usable


def _with_heads(
    model: Model,
    embedding: Floats,
    values: dict[str, Floats],
    scales: dict[str, Scale],
    starts: Indices,
) -> tuple[Model, dict[str, Floats]]:
    """The model with a score for each label, and the labelled frames' held-out scores."""
    labelled = np.flatnonzero(np.isfinite(list(values.values())).any(axis=0))
    support = embedding[spread_rows(labelled, MAX_SUPPORT)].astype(np.float32)
    heads, held_out = [], {}
    for label, column in values.items():
        known = np.isfinite(column)
        fold = folds([int(own.sum()) for own in np.split(known, starts)])
        head, held_out[label] = fit_head(
            label, support.astype(float), embedding[known], column[known], scales[label], fold
        )
        heads.append(head)
    projection = replace(model.projection, support=support, heads=tuple(heads))
    return replace(model, projection=projection), held_out


def _smoothing(model: Model, traverses: Sequence[Attributes]) -> Smoothing:
    givens = [inputs(model, traverse) for traverse in traverses]
    first = slice(_SMOOTHING_FRAMES)
    return Smoothing(
        *fit_smoothing([(each.route.along_m[first], each.texture[first, 0]) for each in givens])
    )


def _spacing_m(measured: Sequence[Measured]) -> float:
    """From the traverses that have positions. With none, a step counts as a metre."""
    spacings_m = [
        measured_route(each.attributes, 1).spacing_m
        for each in measured
        if np.isfinite([each.attributes.distance_m, each.attributes.x_m]).any()
    ]
    return float(np.median(spacings_m)) if spacings_m else 1.0


def _side_px(source: Path | str, recording: Recording) -> int:
    for pixels in map(pixels_of, recording):
        if not isinstance(pixels, Unreadable):
            side_px: int = max(pixels.shape)
            while side_px > _LONGEST_SIDE_PX:
                side_px //= 2
            return side_px
    raise InputError(f"{source} has no readable frame; check the files or copy them again")

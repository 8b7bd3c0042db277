"""Learning on the ground, from the attributes that came down and the labels given so far."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from postcard.errors import InputError
from postcard.science.attributes import Attributes
from postcard.science.choice import choose
from postcard.science.covariance import Floats, Indices
from postcard.science.hypotheses import in_trained_units
from postcard.science.model import LEVELS_PER_UNIT, Content, Model
from postcard.science.prior import inputs
from postcard.science.reconstruction import Reconstructor
from postcard.science.request import Request
from postcard.science.route import measured_route
from postcard_ground.modelling.baselines import interpolation_errors
from postcard_ground.modelling.evidence import Series, fit_content
from postcard_ground.modelling.recipes import RECIPES
from postcard_ground.modelling.regression import ridge_fit

Labels = Mapping[str, tuple[Indices, Floats]]
"""For each label column, the rows that are labelled and their values."""

FEWEST_LABELS = 2
COUNTS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32)
_FOLDS = 5
_RIDGE = 8.0


@dataclass(frozen=True)
class Comparison:
    """Mean absolute errors at labelled frames that each model was not shown."""

    label: str
    labelled: int
    flying_error: float
    retrained_error: float


@dataclass(frozen=True)
class BudgetPoint:
    """What so many frames cost, and the mean absolute error with ours and with periodic ones."""

    frames: int
    size_bytes: int
    error: float
    periodic_error: float


def retrain(model: Model, attributes: Attributes, labels: Labels) -> Model:
    """Refit each label that has two values or more. Descriptors stay the same, byte for byte.

    A label that the model knows starts from what it knows, so a few labels move it only a little.
    """
    usable = {name: given for name, given in labels.items() if len(given[0]) >= FEWEST_LABELS}
    if not usable:
        raise InputError(f"retraining needs a label on {FEWEST_LABELS} frames; label some more")
    if not model.contents:
        model = replace(model, spacing_m=measured_route(attributes, model.spacing_m).spacing_m)
    given = inputs(model, attributes)
    contents = {content.label: content for content in model.contents}
    for label, (rows, values) in usable.items():
        order = np.argsort(rows)
        series = Series(given, np.asarray(rows)[order], np.asarray(values, float)[order])
        contents[label] = _refit(model, label, contents.get(label), series)
    name = model.name.removesuffix(" retrained") + " retrained"
    return replace(model, name=name, contents=tuple(contents.values()))


def cross_validate(model: Model, attributes: Attributes, labels: Labels) -> list[Comparison]:
    """The flying model against its retrained self, for each label with three values or more."""
    comparisons = []
    for label, (rows, values) in labels.items():
        if len(rows) <= FEWEST_LABELS:
            continue
        flying = Reconstructor(model, attributes, label)
        fold = np.argsort(np.argsort(rows)) % _FOLDS
        misses = np.zeros((2, len(rows)))
        for left_out in np.unique(fold):
            out = fold == left_out
            shown = rows[~out], values[~out]
            retrained = Reconstructor(retrain(model, attributes, {label: shown}), attributes, label)
            misses[:, out] = [
                each.median(*shown)[rows[out]] - values[out] for each in (flying, retrained)
            ]
        comparisons.append(Comparison(label, len(rows), *np.abs(misses).mean(axis=1).tolist()))
    return comparisons


def budget_curve(
    model: Model, attributes: Attributes, label: str, values: Floats, counts: Sequence[int] = COUNTS
) -> list[BudgetPoint]:
    """The error that each budget would buy. `values` has one per row, NaN where it is unknown.

    Only labelled frames are sent and scored. Periodic frames are joined by straight lines.
    """
    labelled = np.isfinite(values)
    reconstructor = Reconstructor(model, attributes, label)
    points = []
    for count in counts:
        if count >= labelled.sum():
            break
        request = Request(count, np.ones(len(values), np.int64), allowed=labelled)
        rows = np.array([pick.index for pick in choose(model, attributes, request).picks], np.int64)
        misses = np.abs(reconstructor.median(rows, values[rows]) - values)[labelled]
        periodic = interpolation_errors(values, count)
        size_bytes = int(attributes.size_bytes[rows].sum())
        points.append(BudgetPoint(count, size_bytes, float(misses.mean()), float(periodic.mean())))
    return points


def _refit(model: Model, label: str, known: Content | None, series: Series) -> Content:
    recipe = RECIPES["default" if model.explores else "paper"]
    if known is None or not in_trained_units(known, series.values):
        nothing = (0.0,) * len(model.columns)
        known = recipe.start(label, series.values, nothing, model.spacing_m)
    if not recipe.supervised:
        return fit_content(known, [series], recipe.least_noise)
    readout, held_out = _readout(model, known, series)
    # The kernel is fitted to scores that have not seen their own labels, in a column of their own.
    given = dataclasses.replace(series.given, descriptor=held_out[:, None])
    fitted = fit_content(
        replace(known, readout=(1.0,)),
        [Series(given, series.rows, series.values)],
        recipe.least_noise,
    )
    return replace(fitted, readout=tuple(readout.tolist()))


def _readout(model: Model, content: Content, series: Series) -> tuple[Floats, Floats]:
    """The readout after a ridge regression of its misses, and every frame's held-out score."""
    descriptor, columns = series.given.descriptor, model.columns_of("texture", "score")
    readout = np.array(content.readout)
    before = descriptor @ readout
    latent = content.scale.latent(series.values)
    trusted = series.given.trust[series.rows] > 0
    rows, misses = series.rows[trusted], (latent - before[series.rows])[trusted]
    basis = descriptor[rows][:, columns] / LEVELS_PER_UNIT
    basis -= basis.sum(axis=0) / max(len(rows), 1)
    readout[columns] += ridge_fit(basis, misses, _RIDGE)[1] / LEVELS_PER_UNIT
    scores = descriptor @ readout
    fold = np.arange(len(rows)) % _FOLDS
    for left_out in np.unique(fold):
        out = fold == left_out
        change = (
            ridge_fit(basis[~out], misses[~out], _RIDGE)[1] - ridge_fit(basis, misses, _RIDGE)[1]
        )
        scores[rows[out]] += basis[out] @ change
    return readout, scores

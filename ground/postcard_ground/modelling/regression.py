"""Learning the projection: principal components, and a kernel regression onto each label."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.spatial.distance import cdist

from postcard.science.covariance import Floats, Indices
from postcard.science.model import Head, Projection, Scale

MAX_SUPPORT = 256

_DIMENSIONS = 64
_FLICKER_DISCOUNT = 0.85
_MAX_REGRESSION_FRAMES = 4000
_SETTINGS = ((0.15, 0.03), (0.15, 0.3), (0.6, 0.1))
"""Sharpness and ridge: the usual pair, one for noisy labels, and one for intricate ones."""
_GAIN_TO_SWITCH = 0.9
_MOST_REFITS = 6
_FEWEST_FOLDS = 5


def principal_axes(
    features: Floats, textons: int, kept: int, root_histogram: bool, signature_size: int
) -> Projection:
    """The histogram and the quantiles weigh the same, and the embedding has unit total variance."""
    centre = features.mean(axis=0)
    variances = features.var(axis=0) + 1e-10
    weights = 1 / np.sqrt(variances * max(len(variances) - textons, 1))
    weights[:textons] = 1 / np.sqrt(variances[:textons].sum())
    weights /= np.sqrt(weights**2 @ variances)
    weighted = (features - centre) * weights
    strengths, axes = np.linalg.eigh(weighted.T @ weighted / len(features))
    dimensions = _DIMENSIONS if kept > 1 else 1
    sds, axes = np.sqrt(strengths[::-1].clip(1e-4))[:dimensions], axes[:, ::-1][:, :dimensions]
    # Halfway to whitening: the weaker components matter more than their variance says.
    axes = axes / np.sqrt(sds * sds.sum())
    axes = axes @ _steadiest_first(weighted @ axes)
    axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(dimensions)])
    sds = (weighted @ axes).std(axis=0).clip(0.01)
    return Projection(
        root_histogram,
        centre.astype(np.float32),
        (weights[:, None] * axes).astype(np.float32),
        texture_gains=(float(np.square(sds[:kept]).mean() ** -0.5),) * kept,
        remainder_gains=tuple((1 / sds[kept:] / math.sqrt(len(sds[kept:]) or 1)).tolist()),
        signature_size=signature_size,
        support=np.empty((0, dimensions), np.float32),
    )


def _steadiest_first(embedding: Floats) -> Floats:
    """A rotation. Terrain lasts from one frame to the next; pointing and shadows mostly do not."""
    steps = np.diff(embedding, axis=0)
    lasting = embedding.T @ embedding - _FLICKER_DISCOUNT * steps.T @ steps / 2
    return np.asarray(np.linalg.eigh(lasting)[1][:, ::-1])


def spread_rows(rows: Indices, most: int) -> Indices:
    """At most so many of the rows, evenly spread."""
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), most)).astype(np.int64)]


def folds(labelled_counts: Sequence[int]) -> Indices:
    """A fold for each labelled frame: its traverse or, among few traverses, a stretch of it."""
    present = [count for count in labelled_counts if count]
    pieces = 1 if len(present) >= 3 else math.ceil(_FEWEST_FOLDS / len(present))
    return np.concatenate(
        [at * pieces + np.arange(count) * pieces // count for at, count in enumerate(present)]
    )


def fit_head(
    label: str, support: Floats, embedding: Floats, values: Floats, scale: Scale, fold: Indices
) -> tuple[Head, Floats]:
    """The regression, and each frame's score from a regression that never saw its fold.

    The content model is fitted to those scores, so it learns how far to trust them at a new site.
    """
    latent = scale.latent(values)
    squares = cdist(embedding, support, "sqeuclidean")
    used = np.zeros(len(latent), bool)
    used[spread_rows(np.arange(len(latent)), _MAX_REGRESSION_FRAMES)] = True
    trials: list[tuple[float, Head, Floats]] = []
    for sharpness, ridge in _SETTINGS:
        strengths, axes = np.linalg.eigh(
            np.exp(-sharpness * cdist(support, support, "sqeuclidean"))
        )
        whiten = axes[:, strengths > 1e-4] / np.sqrt(strengths[strengths > 1e-4])
        basis = np.exp(-sharpness * squares) @ whiten
        scores = np.zeros(len(latent))
        for left_out in np.unique(fold):
            rest = used & (fold != left_out)
            offset, weights = _censored_fit(basis[rest], latent[rest], scale, ridge)
            scores[fold == left_out] = offset + basis[fold == left_out] @ weights
        offset, weights = _censored_fit(basis[used], latent[used], scale, ridge)
        head = Head(label, sharpness, offset, (whiten @ weights).astype(np.float32))
        misfit = float(np.square(scores.clip(scale.low, scale.high) - latent).mean())
        trials.append((misfit if trials else misfit * _GAIN_TO_SWITCH, head, scores))
    return min(trials, key=lambda trial: trial[0])[1:]


def _censored_fit(
    basis: Floats, latent: Floats, scale: Scale, ridge: float
) -> tuple[float, Floats]:
    """Ridge regression in which a score may overshoot a label at its bound, at no cost."""
    side, counted = scale.side(latent), np.ones(len(latent), bool)
    for _ in range(_MOST_REFITS):
        offset, weights = ridge_fit(basis[counted], latent[counted], ridge)
        before, counted = counted, side * (offset + basis @ weights - latent) <= 0
        if (counted == before).all() or not counted.any():
            break
    return offset, weights


def ridge_fit(basis: Floats, targets: Floats, ridge: float) -> tuple[float, Floats]:
    """The offset and the weights. The offset is not penalised."""
    if not len(targets):
        return 0.0, np.zeros(basis.shape[1])
    centre = basis.mean(axis=0)
    basis, level = basis - centre, targets.mean()
    if len(basis) < basis.shape[1]:
        weights = basis.T @ _ridge_solve(basis @ basis.T, targets - level, ridge)
    else:
        weights = _ridge_solve(basis.T @ basis, basis.T @ (targets - level), ridge)
    return float(level - centre @ weights), weights


def _ridge_solve(gram: Floats, moments: Floats, ridge: float) -> Floats:
    gram.flat[:: len(gram) + 1] += ridge
    return np.asarray(cho_solve(cho_factor(gram, check_finite=False), moments, check_finite=False))

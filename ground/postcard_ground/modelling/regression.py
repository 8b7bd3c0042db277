"""Learning the projection: principal components, and a kernel regression onto each label."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.linalg import solve
from scipy.spatial.distance import cdist

from postcard.science.covariance import Floats, Indices
from postcard.science.model import Head, Projection

MAX_SUPPORT = 700
REGRESSION_DIMENSIONS = 24

_DIMENSIONS = 64
_MAX_REGRESSION_FRAMES = 4000
_SHARPNESSES = (0.3, 0.8)
_RIDGES = (0.03, 0.2)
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
    axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(dimensions)])
    # Halfway to whitening: the weaker components matter more than their variance says.
    gains = 1 / np.sqrt(sds[:kept] * sds[:kept].mean())
    return Projection(
        root_histogram,
        centre.astype(np.float32),
        (weights[:, None] * axes).astype(np.float32),
        texture_gains=tuple(gains.tolist()),
        remainder_gains=tuple((1 / sds[kept:] / math.sqrt(len(sds[kept:]) or 1)).tolist()),
        signature_size=signature_size,
        support=np.empty((0, dimensions), np.float32),
    )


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
    label: str, support: Floats, embedding: Floats, latent: Floats, fold: Indices
) -> tuple[Head, Floats]:
    """The regression, and each frame's score from a regression that never saw its fold.

    The content model is fitted to those scores, so it learns how far to trust them at a new site.
    """
    squares = cdist(embedding, support, "sqeuclidean")
    used = np.zeros(len(latent), bool)
    used[spread_rows(np.arange(len(latent)), _MAX_REGRESSION_FRAMES)] = True
    trials = []
    for sharpness in _SHARPNESSES:
        strengths, axes = np.linalg.eigh(
            np.exp(-sharpness * cdist(support, support, "sqeuclidean"))
        )
        whiten = axes[:, strengths > 1e-3] / np.sqrt(strengths[strengths > 1e-3])
        basis = np.exp(-sharpness * squares) @ whiten
        for ridge in _RIDGES:
            scores = np.zeros(len(latent))
            for left_out in np.unique(fold):
                rest = used & (fold != left_out)
                offset, weights = ridge_fit(basis[rest], latent[rest], ridge)
                scores[fold == left_out] = offset + basis[fold == left_out] @ weights
            offset, weights = ridge_fit(basis[used], latent[used], ridge)
            head = Head(label, sharpness, offset, (whiten @ weights).astype(np.float32))
            trials.append((head, scores))
    return min(trials, key=lambda trial: float(np.square(trial[1] - latent).mean()))


def ridge_fit(basis: Floats, targets: Floats, ridge: float) -> tuple[float, Floats]:
    offset = float(targets.mean()) if len(targets) else 0.0
    normal = basis.T @ basis + ridge * np.eye(basis.shape[1])
    return offset, solve(normal, basis.T @ (targets - offset), assume_a="pos")

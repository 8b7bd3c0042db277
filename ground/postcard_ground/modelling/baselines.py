"""Other ways to choose frames, for `evaluate` to set beside ours. Each returns rows."""

import importlib
import importlib.util
import warnings

import numpy as np
from scipy.cluster.vq import kmeans2
from scipy.spatial.distance import cdist

from postcard.science.covariance import Covariance, Floats, Indices
from postcard_ground.modelling.regression import spread_rows

PHASES = (np.arange(10) + 0.5) / 10
_RELEVANCE = 0.5
_K_MEANS_ROUNDS = 20
_MAX_FACILITIES = 2000


def periodic(frames: int, count: int, phase: float) -> Indices:
    return ((np.arange(count) + phase) * frames / count).astype(np.int64)


def interpolation_errors(values: Floats, count: int) -> Floats:
    """For each phase, the mean absolute error of straight lines between periodic frames."""
    labelled = np.flatnonzero(np.isfinite(values))
    sent = (labelled[periodic(len(labelled), count, phase)] for phase in PHASES)
    return np.array(
        [np.abs(np.interp(labelled, rows, values[rows]) - values[labelled]).mean() for rows in sent]
    )


def maximum_entropy(covariance: Covariance, among: Indices, count: int) -> Indices:
    """Each pick has the greatest variance given the picks before it."""
    variance = (covariance.signal_variance() + covariance.noise)[among]
    factor = np.zeros((count, len(among)))
    picks = np.zeros(count, np.int64)
    for step in range(count):
        at = picks[step] = variance.argmax()
        shared = covariance.signal(among[at : at + 1], among)[0] - factor[:, at] @ factor
        factor[step] = shared / np.sqrt(variance[at])
        variance -= factor[step] ** 2
        variance[at] = -np.inf
    return among[picks]


def k_means(points: Floats, count: int) -> Indices:
    """The frame nearest each cluster's centre."""
    jitter = np.random.default_rng(0).normal(0, 1e-6, points.shape)  # frames may be identical
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # an empty cluster is no fault here
        centres = kmeans2(points + jitter, count, _K_MEANS_ROUNDS, minit="++", seed=0)[0]
    picks: list[int] = []
    for distances in cdist(centres, points):
        distances[picks] = np.inf
        picks.append(int(distances.argmin()))
    return np.array(picks)


def diversity_per_byte(points: Floats, quality: Floats, size_bytes: Indices, count: int) -> Indices:
    """Maximal marginal relevance: a frame's worth, less its likeness to the picks, per byte."""
    width = 2 * points.var(axis=0).sum() or 1
    likeness = np.zeros(len(points))
    picks: list[int] = []
    for _ in range(count):
        worth = (_RELEVANCE * quality + (1 - _RELEVANCE) * (1 - likeness)) / size_bytes.clip(1)
        worth[picks] = -np.inf
        picks.append(int(worth.argmax()))
        likeness = np.maximum(
            likeness, np.exp(-np.square(points - points[picks[-1]]).sum(axis=1) / width)
        )
    return np.array(picks)


def facility_location(points: Floats, count: int) -> Indices:
    """Greedily maximise each frame's likeness to its nearest pick, as apricot does."""
    rows = spread_rows(np.arange(len(points)), max(_MAX_FACILITIES, count))
    squares = cdist(points[rows], points[rows], "sqeuclidean")
    nearest = np.full(len(rows), squares.max())
    picks: list[int] = []
    for _ in range(count):
        remaining = np.minimum(squares, nearest).sum(axis=1)
        remaining[picks] = np.inf
        picks.append(int(remaining.argmin()))
        nearest = np.minimum(nearest, squares[picks[-1]])
    return rows[picks]


def apricot_location(points: Floats, count: int) -> Indices | None:
    """The same by apricot itself, where it is installed. It compiles for seconds at each call."""
    if importlib.util.find_spec("apricot") is None or len(points) > _MAX_FACILITIES:
        return None
    # It runs numba's threads, and those of OpenMP would kill every worker forked afterwards.
    setattr(importlib.import_module("numba").config, "THREADING_LAYER", "forksafe")  # noqa: B010
    selector = importlib.import_module("apricot").FacilityLocationSelection
    ranking = selector(count, metric="euclidean", optimizer="naive").fit(points).ranking
    return np.asarray(ranking, np.int64)

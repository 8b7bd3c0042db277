"""Seeded selection problems, and the slow, obvious solvers that ours is held against."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack
from scipy.signal import lfilter

from postcard.science.attributes import Attributes
from postcard.science.choice import objective
from postcard.science.covariance import Covariance, Factor, Floats, Term
from postcard.science.model import Model
from postcard.science.prior import inputs
from postcard.science.request import Mask, Request

SPACING_M = 2.0
_DESCRIPTOR_LEVELS = 15


def own_columns(points: Floats, noise: float) -> Covariance:
    term = Term(np.ones(len(points)), (Factor("gaussian", points),))
    return Covariance((term,), np.full(len(points), noise))


def terrain(frames: int, dimensions: int, seed: int, laps: int) -> tuple[Floats, Floats]:
    """Places in metres, and descriptors of unit variance that drift with the ground.

    One lap is a line. More go round a circle, and see the same ground again.
    """
    rng = np.random.default_rng(seed)
    lap = -(-frames // laps)
    ground = lfilter([0.3], [1, -0.95], rng.normal(size=(lap, dimensions)), axis=0)
    descriptors = ground[np.arange(frames) % lap] + rng.normal(0, 0.3, (frames, dimensions))
    if laps == 1:
        return SPACING_M * np.arange(frames)[:, None], descriptors
    angle = 2 * np.pi * np.arange(frames) / lap
    circle = np.column_stack([np.cos(angle), np.sin(angle)]) * lap * SPACING_M / (2 * np.pi)
    return circle + rng.normal(0, 1, (frames, 2)), descriptors


def columns_problem(frames: int, seed: int = 0, laps: int = 1) -> Covariance:
    """The paper's kernel over place and one descriptor: length scales 60 m and 1, noise 0.1."""
    place_m, descriptor = terrain(frames, 1, seed, laps)
    return own_columns(np.hstack([place_m / 60, descriptor]), 0.1)


def mixed_problem(frames: int, seed: int = 0, laps: int = 1) -> Covariance:
    """Every kind of term, with amplitude and noise that differ from frame to frame."""
    place_m, descriptors = terrain(frames, 9, seed, laps)
    score = np.tanh(descriptors[:, :1])
    place = Factor("exponential", place_m / 100)
    near, texture = Factor("gaussian", score / 0.7), Factor("gaussian", descriptors[:, 1:] / 3)
    parts = [(near, place), (near,), (place,), (Factor("linear", score),), (texture,), ()]
    amplitude = 0.4 * np.exp(-(score[:, 0] ** 2) / 2)
    terms = tuple(Term(amplitude, factors) for factors in [*parts, (texture, place)])
    return Covariance(terms, np.random.default_rng(seed).uniform(0.05, 0.15, frames))


def made_up_attributes(model: Model, frames: int, laps: int = 1) -> Attributes:
    place_m, descriptors = terrain(frames, len(model.columns), 0, laps)
    rng = np.random.default_rng(1)
    signature = model.columns_of("signature")
    descriptors[:, signature] = rng.normal(size=(frames, len(signature)))
    x_m, y_m = place_m.T if laps > 1 else np.full((2, frames), np.nan)
    return Attributes(
        frame=np.arange(frames),
        camera=np.zeros(frames, np.int64),
        size_bytes=rng.integers(6000, 14000, frames),
        time_s=10.0 * np.arange(frames),
        distance_m=SPACING_M * np.arange(frames),
        x_m=x_m,
        y_m=y_m,
        quality=rng.integers(60, 101, frames) / 100,
        descriptor=(_DESCRIPTOR_LEVELS * descriptors).round().clip(-127, 127),
        model_id=model.id,
    )


def model_problem(model: Model, frames: int, laps: int = 1) -> Covariance:
    """The covariance under which a model chooses."""
    return objective(model, inputs(model, made_up_attributes(model, frames, laps))).covariance


def determinant_formula(matrix: Floats, picks: Sequence[int], known: Mask | None = None) -> float:
    """I(picks; rest | known) = h(picks, known) + h(rest, known) − h(known) − h(all)."""
    picked = np.isin(np.arange(len(matrix)), picks)
    known = np.zeros(len(matrix), bool) if known is None else known
    first, second, third, whole = (
        np.linalg.slogdet(matrix[frames][:, frames])[1]
        for frames in (picked | known, ~picked, known, picked | ~picked)
    )
    return float(first + second - third - whole) / 2


def enumerated_optimum(matrix: Floats, request: Request) -> float:
    """The best of all sets that fit the budget and leave no room for another frame."""
    costs, inverse, best = request.costs, np.linalg.inv(matrix), 0.0
    for size in range(1, int((np.sort(costs).cumsum() <= request.budget).sum()) + 1):
        sets = np.array(list(itertools.combinations(range(len(costs)), size)))
        room = request.budget - costs[sets].sum(axis=1, keepdims=True)
        all_that_fit_are_in = (costs <= room).sum(axis=1) == (costs[sets] <= room).sum(axis=1)
        sets = sets[(room[:, 0] >= 0) & all_that_fit_are_in]
        among = sets[:, :, None], sets[:, None]
        nats = (np.linalg.slogdet(matrix[among])[1] + np.linalg.slogdet(inverse[among])[1]) / 2
        best = nats.max(initial=best)
    return float(best)


@dataclass(frozen=True)
class DenseGreedy:
    nats: float
    matrix: Floats
    inverse_triangle: Floats

    def appraise(self, picks: Sequence[int]) -> float:
        """The exact information of other picks."""
        among = np.ix_(sorted(picks), sorted(picks))
        roots = np.linalg.cholesky([self.matrix[among], self.inverse_triangle[among]])
        return float(np.log(roots.diagonal(axis1=1, axis2=2)).sum())


def dense_greedy(covariance: Covariance, count: int) -> DenseGreedy:
    """Greedy picks, by LAPACK's inverse and a pivoted Cholesky factorisation."""
    matrix = covariance.dense()
    triangle = lapack.dpotri(lapack.dpotrf(matrix.T, lower=True)[0], lower=True, overwrite_c=True)[
        0
    ]
    left = np.array([matrix.diagonal(), triangle.diagonal()])
    factor = np.zeros((2, count, len(matrix)))
    picks, information = [], 0.0
    for done in range(count):
        ratios = left[0] * left[1]
        ratios[picks] = 0
        pick = int(ratios.argmax())
        rows = np.array([matrix[pick], np.r_[triangle[pick, :pick], triangle[pick:, pick]]])
        rows -= (factor[:, None, :done, pick] @ factor[:, :done])[:, 0]
        factor[:, done] = rows / np.sqrt(left[:, pick, None])
        left -= factor[:, done] ** 2
        picks.append(pick)
        information += float(np.log(ratios[pick])) / 2
    return DenseGreedy(information, matrix, triangle)

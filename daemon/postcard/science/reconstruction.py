"""Every frame's content from the labels of a few."""

import copy
import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree
from scipy.special import softmax

from postcard.errors import InputError
from postcard.science.attributes import Attributes
from postcard.science.censoring import moments, scale_of, sites
from postcard.science.covariance import Covariance, Floats, Indices
from postcard.science.hypotheses import Hypotheses, Hypothesis, in_trained_units, labelled_priors
from postcard.science.mixture import LEAST_HALF_WIDTH, SDS_PER_HALF_WIDTH, Mixture
from postcard.science.model import Model, Scale
from postcard.science.posterior import posterior
from postcard.science.prior import Inputs, inputs, texture_spread
from postcard.science.request import Mask
from postcard.science.screening import poor

MAX_LABELS = 5000

_LABELS_TO_WEIGH = 96
_SWEEPS_FOR_MANY = 5
_LEAST_WEIGHT = 0.02
_MOST_BELIEFS = 4
_SUGGESTION_CANDIDATES = 64
_SUGGESTION_TARGETS = 2000
_PLACES_PER_TEXTURE = 4


@dataclass(frozen=True)
class Estimate:
    """A value per frame, in the label's units. All NaN for an untrained label with no values.

    `mean` is the posterior median, which has the least absolute error. The 90% interval is
    mean ± 1.645 · sd, cut at the label's bounds.
    """

    mean: Floats
    sd: Floats
    low_90: Floats
    high_90: Floats


@dataclass(frozen=True)
class _Belief:
    """One hypothesis given the labels. Its `covariance` has their stand-ins' noise added."""

    weight: float
    covariance: Covariance
    mean: Floats
    variance: Floats
    spread: float


class Reconstructor:
    """Reconstructs one label of one traverse, from as many sets of labels as are tried."""

    def __init__(self, model: Model, attributes: Attributes, label: str) -> None:
        self._frames = len(attributes)
        self._hypotheses = Hypotheses(model, inputs(model, attributes), label)
        self._taken: Indices | None = None

    def take(self, frames: Indices) -> "Reconstructor":
        """For these frames alone, as rows 0, 1, …. Their estimates stay what they would be."""
        some = copy.copy(self)
        some._frames, some._taken = len(frames), frames
        return some

    def median(self, rows: Indices, values: Floats) -> Floats:
        """The estimate without its intervals."""
        return _median(self._mixture(rows, values), rows, values)

    def estimate(self, rows: Indices, values: Floats) -> Estimate:
        if not len(rows) and not self._hypotheses.content:
            return Estimate(*np.full((4, self._frames), np.nan))
        mixture = self._mixture(rows, values)
        scale, mean, half = mixture.scale, _median(mixture, rows, values), mixture.half_width()
        half[rows] = LEAST_HALF_WIDTH / 2
        half *= scale.unit
        lowest, highest = (scale.centre + scale.unit * bound for bound in (scale.low, scale.high))
        low, high = np.maximum(mean - half, lowest), np.minimum(mean + half, highest)
        return Estimate(
            mean, half / SDS_PER_HALF_WIDTH, np.minimum(low, mean), np.maximum(high, mean)
        )

    def suggestion(self, rows: Indices, values: Floats, free: Indices) -> int:
        """Of the most uncertain free frames, the one that would cut the total variance most."""
        scale, (belief, *_) = self._beliefs(rows, values)
        expected = moments(belief.mean, belief.variance, scale)
        slope, own, known = expected.slope, expected.variance, belief.covariance
        half = _SUGGESTION_CANDIDATES // 2
        doubtful = free[np.argsort(-own[free], kind="stable")[:half]]
        candidates = np.union1d(doubtful, free[:: math.ceil(len(free) / half)])
        stride = math.ceil(self._frames / _SUGGESTION_TARGETS)
        targets = np.setdiff1d(np.arange(0, self._frames, stride), rows)
        explained = np.linalg.solve(known.dense(rows), known.signal(rows, targets))
        shared = known.signal(candidates, targets) - known.signal(candidates, rows) @ explained
        shared *= np.outer(slope[candidates], slope[targets]) * (candidates[:, None] != targets)
        cut = own[candidates] + stride * (shared**2).sum(axis=1) / (own[candidates] + 1e-9)
        return int(candidates[cut.argmax()])

    def _mixture(self, rows: Indices, values: Floats) -> Mixture:
        scale, beliefs = self._beliefs(rows, values)
        return Mixture(
            np.array([belief.weight for belief in beliefs]),
            np.array([belief.mean for belief in beliefs]),
            np.array([belief.spread * np.sqrt(belief.variance) for belief in beliefs]),
            scale,
        )

    def _beliefs(self, rows: Indices, values: Floats) -> tuple[Scale, list[_Belief]]:
        """The units, and the few hypotheses that the labels leave standing, likeliest first."""
        _check(rows, values, self._frames)
        order = np.argsort(rows)
        rows, values, content = rows[order], values[order], self._hypotheses.content
        if content and in_trained_units(content, values):
            scale, hypotheses = content.scale, self._hypotheses.as_trained(rows, values)
        else:
            hypotheses = self._hypotheses.as_new(scale := scale_of(values))
        if self._taken is not None:
            hypotheses = _restricted(hypotheses, self._taken)
        latent = scale.latent(values)
        some = slice(None, None, math.ceil(len(rows) / _LABELS_TO_WEIGH) or 1)
        found = sites(*labelled_priors(hypotheses, rows[some]), latent[some], scale)
        log_odds = found.log_evidence + [each.log_odds for each in hypotheses]
        weights = softmax(log_odds)
        kept = np.argsort(-weights, kind="stable")[: 1 if some.step > 1 else _MOST_BELIEFS]
        kept = kept[weights[kept] >= _LEAST_WEIGHT]
        stand_ins = found.values[kept], found.variances[kept]
        if some.step > 1:
            found = sites(
                *labelled_priors([hypotheses[kept[0]]], rows), latent, scale, None, _SWEEPS_FOR_MANY
            )
            stand_ins = found.values, found.variances
        return scale, [
            _belief(hypotheses[at], weights[at] / weights[kept].sum(), rows, *own)
            for at, *own in zip(kept, *stand_ins, strict=True)
        ]


def reconstruct(
    model: Model, attributes: Attributes, label: str, rows: Indices, values: Floats
) -> Estimate:
    """Estimate `label` for all frames, given its `values` at the distinct `rows`."""
    if not len(attributes):
        return Estimate(*np.empty((4, 0)))
    rows, values = np.asarray(rows, np.int64), np.asarray(values, float)
    return Reconstructor(model, attributes, label).estimate(rows, values)


def suggest(
    model: Model,
    attributes: Attributes,
    label: str,
    rows: Indices,
    values: Floats,
    candidates: Mask,
) -> int | None:
    """The candidate row whose label would cut the uncertainty most. Poor frames come last."""
    rows, values = np.asarray(rows, np.int64), np.asarray(values, float)
    free = candidates.copy()
    free[rows] = False
    if not free.any():
        return None
    good = free & ~poor(attributes)
    reconstructor = Reconstructor(model, attributes, label)
    return reconstructor.suggestion(rows, values, np.flatnonzero(good if good.any() else free))


def stand_ins(model: Model, attributes: Attributes, received: Indices) -> Indices:
    """For each row, the received row nearest in look and place, or −1 if none was received."""
    if not len(received):
        return np.full(len(attributes), -1)
    return nearest_rows(inputs(model, attributes), np.asarray(received, np.int64))


def nearest_rows(given: Inputs, received: Indices) -> Indices:
    place = given.route.place_m * (_PLACES_PER_TEXTURE / given.route.extent_m)
    points = np.hstack([place, 2 * given.texture / texture_spread(given)])
    nearest: Indices = received[KDTree(place[received]).query(place)[1]]
    seen = given.trust > 0
    if len(alike := received[seen[received]]):
        nearest[seen] = alike[KDTree(points[alike]).query(points[seen])[1]]
    nearest[received] = received
    return nearest


def _check(rows: Indices, values: Floats, frames: int) -> None:
    if len(rows) > MAX_LABELS:
        raise InputError(f"{len(rows)} labels are more than {MAX_LABELS}; split the traverse")
    if not (
        rows.shape == values.shape == np.unique(rows).shape
        and ((rows >= 0) & (rows < frames)).all()
        and (np.abs(values) < 1e30).all()
    ):
        raise InputError("labels need one finite value for each of some distinct frames")


def _restricted(hypotheses: list[Hypothesis], frames: Indices) -> list[Hypothesis]:
    priors = {id(each.prior): each.prior for each in hypotheses}
    cut = {
        key: replace(prior, mean=prior.mean[frames], covariance=prior.covariance.take(frames))
        for key, prior in priors.items()
    }
    return [replace(each, prior=cut[id(each.prior)]) for each in hypotheses]


def _belief(
    hypothesis: Hypothesis, weight: float, rows: Indices, values: Floats, variances: Floats
) -> _Belief:
    prior, mean = hypothesis.covariance(), hypothesis.mean(slice(None))
    known = replace(prior, noise=prior.noise + np.bincount(rows, variances, len(prior)))
    shift, variance = posterior(known, rows, values - mean[rows])
    return _Belief(weight, known, mean + shift, variance + prior.noise, hypothesis.spread)


def _median(mixture: Mixture, rows: Indices, values: Floats) -> Floats:
    median = mixture.scale.centre + mixture.scale.unit * mixture.median
    median[rows] = values
    return median

"""Every frame's content from the labels of a few."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from postcard.errors import InputError
from postcard.science.attributes import Attributes
from postcard.science.censoring import (
    LEAST_HALF_WIDTH,
    MARGIN,
    Sites,
    half_width_90,
    linearised,
    scale_of,
    sites,
)
from postcard.science.covariance import Covariance, Floats, Indices
from postcard.science.model import Content, Model, Scale
from postcard.science.posterior import posterior
from postcard.science.prior import (
    Inputs,
    Prior,
    inputs,
    texture_spread,
    trained_prior,
    untrained_covariance,
)
from postcard.science.request import Mask
from postcard.science.screening import poor

MAX_LABELS = 5000
SD_PER_HALF_WIDTH = 1 / 1.645

_LOG_ODDS_FOR_TRAINING = 2.0
_RIVAL_CONTRASTS = (1.0, 0.1, 0.01)
_FARTHEST_TRAINED_LATENT = 5.0
_ABSENT_BY_DEFAULT = -0.5
_PRIOR_LABELS = 2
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
    """A prior, and the labels as Gaussian observations under it."""

    prior: Prior
    scale: Scale
    rows: Indices
    sites: Sites
    spread: float

    def covariance(self) -> Covariance:
        noise = self.prior.covariance.noise.copy()
        noise[self.rows] += self.sites.variances
        return replace(self.prior.covariance, noise=noise)

    def latent(self) -> tuple[Floats, Floats]:
        residuals = self.sites.values - self.prior.mean[self.rows]
        shift, variance = posterior(self.covariance(), self.rows, residuals)
        return self.prior.mean + shift, variance + self.prior.covariance.noise


class Reconstructor:
    """Reconstructs one label of one traverse, from as many sets of labels as are tried."""

    def __init__(self, model: Model, attributes: Attributes, label: str) -> None:
        given = inputs(model, attributes)
        self._content = next((each for each in model.contents if each.label == label), None)
        self._trained = trained_prior(self._content, given) if self._content else None
        self._untrained = untrained_covariance(model, given)
        self._can_be_overruled = model.explores

    def estimate(self, rows: Indices, values: Floats) -> Estimate:
        if not len(rows) and not self._content:
            return Estimate(*np.full((4, len(self._untrained)), np.nan))
        belief = self._belief(rows, values)
        scale = belief.scale
        latent, variance = belief.latent()
        half = half_width_90(latent, belief.spread * np.sqrt(variance), scale)
        half[rows] = LEAST_HALF_WIDTH / 2
        lowest, highest = (scale.centre + scale.unit * bound for bound in (scale.low, scale.high))
        mean = (scale.centre + scale.unit * latent).clip(lowest, highest)
        mean[rows] = values
        half *= scale.unit
        low, high = np.maximum(mean - half, lowest), np.minimum(mean + half, highest)
        return Estimate(
            mean, half * SD_PER_HALF_WIDTH, np.minimum(low, mean), np.maximum(high, mean)
        )

    def suggestion(self, rows: Indices, values: Floats, free: Indices) -> int:
        """Of the most uncertain free frames, the one that would cut the total variance most."""
        belief = self._belief(rows, values)
        latent, variance = belief.latent()
        slope, own = linearised(latent, variance, belief.scale)
        half = _SUGGESTION_CANDIDATES // 2
        doubtful = free[np.argsort(-own[free], kind="stable")[:half]]
        candidates = np.union1d(doubtful, free[:: math.ceil(len(free) / half)])
        stride = math.ceil(len(latent) / _SUGGESTION_TARGETS)
        targets = np.setdiff1d(np.arange(0, len(latent), stride), rows)
        known = belief.covariance()
        explained = np.linalg.solve(known.dense(rows), known.signal(rows, targets))
        shared = known.signal(candidates, targets) - known.signal(candidates, rows) @ explained
        shared *= np.outer(slope[candidates], slope[targets]) * (candidates[:, None] != targets)
        cut = own[candidates] + stride * (shared**2).sum(axis=1) / (own[candidates] + 1e-9)
        return int(candidates[cut.argmax()])

    def _belief(self, rows: Indices, values: Floats) -> _Belief:
        _check(rows, values, len(self._untrained))
        content = self._content
        if not (content and self._trained and in_trained_units(content, values)):
            return _untrained_belief(self._untrained, rows, values)
        belief = _condition(self._trained, content.scale, rows, values, content.spread)
        if self._can_be_overruled and _contradicted(belief, self._untrained, values):
            return _untrained_belief(self._untrained, rows, values)
        return belief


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


def _contradicted(belief: _Belief, untrained: Covariance, values: Floats) -> bool:
    """True if the labels are far likelier for content never trained on, of any usual contrast."""
    scale, dense = belief.scale, untrained.dense(belief.rows)
    latent = (values - scale.centre) / scale.unit
    bar = belief.sites.log_evidence + _LOG_ODDS_FOR_TRAINING
    return any(
        sites(np.zeros(len(latent)), contrast * dense + 1, latent, scale).log_evidence > bar
        for contrast in _RIVAL_CONTRASTS
    )


def _condition(
    prior: Prior, scale: Scale, rows: Indices, values: Floats, spread: float = 1.0
) -> _Belief:
    latent = (values - scale.centre) / scale.unit
    found = sites(prior.mean[rows], prior.covariance.dense(rows), latent, scale)
    return _Belief(prior, scale, rows, found, spread)


def in_trained_units(content: Content, values: Floats) -> bool:
    """False if the labels are in other units than those of training."""
    scale = content.scale
    latent = (values - scale.centre) / scale.unit
    inside = (latent >= scale.low - MARGIN) & (latent <= scale.high + MARGIN)
    return bool((inside & (np.abs(latent) < _FARTHEST_TRAINED_LATENT)).all())


def _untrained_belief(covariance: Covariance, rows: Indices, values: Floats) -> _Belief:
    """The labels set their own units, and the size of their misfit sets the intervals' width."""
    scale = scale_of(values)
    absent = math.isfinite(scale.low) and bool((values == 0).any())
    prior = Prior(np.full(len(covariance), _ABSENT_BY_DEFAULT * absent), covariance)
    belief = _condition(prior, scale, rows, values)
    residuals = belief.sites.values - prior.mean[rows]
    misfit = residuals @ np.linalg.solve(belief.covariance().dense(rows), residuals)
    return replace(
        belief, spread=math.sqrt((_PRIOR_LABELS + misfit) / (_PRIOR_LABELS + len(rows) - 1))
    )

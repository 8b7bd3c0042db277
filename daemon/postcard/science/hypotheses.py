"""The ways in which a label may behave. Its few values weigh them, by their evidence.

A trained label most likely behaves as it did in training, but the site may differ. A label that
is new may vary with look or with place, follow a trained label or its opposite, or lie in patches
on one kind of ground.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from postcard.science.censoring import MARGIN
from postcard.science.covariance import Covariance, Floats, Indices, Term
from postcard.science.model import Content, Model, Scale
from postcard.science.prior import (
    Inputs,
    Prior,
    expected_share,
    following_covariance,
    patchy_covariance,
    smooth_covariance,
    trained_prior,
    untrained_covariance,
)

_MOST_RELATIVES = 4
_FARTHEST_TRAINED_LATENT = 5.0

# Log prior odds, against a label that varies with look at full contrast.
_TRAINED_ODDS = 3.0
_SHIFTED_ODDS = 1.0
_INVERTED_ODDS = 0.3
_SMOOTH_ODDS = -1.5
_FOLLOWING_ODDS = -1.0
_SAME_ODDS = -1.0
_OPPOSITE_ODDS = 0.0
_PATCHES_WITHIN_ODDS = 0.0
_PATCHES_ELSEWHERE_ODDS = 1.5
_BOUNDED_CONTRASTS = ((1.0, 0.0), (0.3, -1.5), (0.1, -3.0), (0.02, -5.0))
_OPEN_CONTRASTS = ((1.0, 0.0), (0.4, -0.5), (0.15, -2.0), (2.5, -1.0))

_SURPRISE_NATS = 3.0
_SHIFTED_DEVIATION = 1.3
_PATCH_MEAN, _PATCH_MEAN_OUTSIDE = -2.0, -2.75
_UNTRAINED_SPREAD = 0.85


@dataclass(frozen=True)
class Hypothesis:
    """latent = sign · (mean + deviation · the prior's variation) + an unknown level."""

    prior: Prior
    log_odds: float
    sign: int = 1
    deviation: float = 1.0
    level_sd: float = 0.0
    spread: float = _UNTRAINED_SPREAD

    def mean(self, rows: Indices | slice) -> Floats:
        return self.sign * self.prior.mean[rows]

    def covariance(self) -> Covariance:
        own, gain = self.prior.covariance, self.deviation
        terms = [replace(term, amplitude=gain * term.amplitude) for term in own.terms]
        return Covariance((*terms, Term(np.full(len(own), self.level_sd))), gain**2 * own.noise)


def labelled_priors(hypotheses: Sequence[Hypothesis], rows: Indices) -> tuple[Floats, Floats]:
    """The means (hypotheses, rows) and covariances (hypotheses, rows, rows) of some frames."""
    priors = {id(each.prior): each.prior for each in hypotheses}
    dense = {key: prior.covariance.dense(rows) for key, prior in priors.items()}
    return np.array([each.mean(rows) for each in hypotheses]), np.array(
        [each.deviation**2 * dense[id(each.prior)] + each.level_sd**2 for each in hypotheses]
    )


class Hypotheses:
    """For one label of one traverse."""

    def __init__(self, model: Model, given: Inputs, label: str) -> None:
        self.content = next((each for each in model.contents if each.label == label), None)
        self._trained = trained_prior(self.content, given) if self.content else None
        self._explores = model.explores
        zero = np.zeros(len(given.trust))
        self._free = [
            (Prior(zero, untrained_covariance(model, given)), 0.0),
            (Prior(zero, smooth_covariance(given)), _SMOOTH_ODDS),
        ]
        if following := following_covariance(model, given):
            self._free.append((Prior(zero, following), _FOLLOWING_ODDS))
        relatives = [self.content] if self.content else model.contents[:_MOST_RELATIVES]
        shares = [each for each in relatives if each.scale.bounded]
        self._of_shares = list(_relatives(shares, given)) if shares else []

    def as_trained(self, rows: Indices, values: Floats) -> list[Hypothesis]:
        """For values in the units of training.

        We send the frames that training is least sure of. Their labels often agree by chance,
        which says nothing against training; so its rivals are held back until labels surprise it.
        """
        assert self.content and self._trained
        scale = self.content.scale
        own = Hypothesis(self._trained, _TRAINED_ODDS, spread=self.content.spread)
        if not self._explores:
            return [own]
        shifted = replace(own, log_odds=_SHIFTED_ODDS, deviation=_SHIFTED_DEVIATION, level_sd=1)
        held_back = max(_SURPRISE_NATS - _surprise_nats(self._trained, scale, rows, values), 0)
        rivals = [replace(each, log_odds=each.log_odds - held_back) for each in self.as_new(scale)]
        return [own, shifted, replace(own, log_odds=_INVERTED_ODDS, sign=-1), *rivals]

    def as_new(self, scale: Scale) -> list[Hypothesis]:
        contrasts = _BOUNDED_CONTRASTS if scale.bounded else _OPEN_CONTRASTS
        free = [
            Hypothesis(prior, odds + own_odds, deviation=contrast, level_sd=math.sqrt(0.5))
            for prior, own_odds in self._free
            for contrast, odds in contrasts
        ]
        return free + self._of_shares if scale.bounded else free


def in_trained_units(content: Content, values: Floats) -> bool:
    scale, latent = content.scale, content.scale.latent(values)
    inside = (latent >= scale.low - MARGIN) & (latent <= scale.high + MARGIN)
    return bool((inside & (np.abs(latent) < _FARTHEST_TRAINED_LATENT)).all())


def _surprise_nats(prior: Prior, scale: Scale, rows: Indices, values: Floats) -> float:
    """Half the sum of the labels' squared misses, each in its own prior deviations."""
    own = prior.covariance.take(rows)
    latent = scale.latent(values)
    misses = prior.mean[rows] - scale.edge(latent)
    misses[misses * scale.side(latent) > 0] = 0  # beyond the bound that the label is on
    return float((misses**2 / (own.signal_variance() + own.noise)).sum() / 2)


def _relatives(shares: Sequence[Content], given: Inputs) -> Iterator[Hypothesis]:
    """How one share of the ground may relate to the trained ones, whose odds are split evenly."""
    patchy, split = patchy_covariance(given), math.log(len(shares))
    for content in shares:
        prior = trained_prior(content, given)
        yield Hypothesis(prior, _SAME_ODDS - split, spread=content.spread)
        yield Hypothesis(prior, _OPPOSITE_ODDS - split, sign=-1, spread=content.spread)
        share = expected_share(prior, content.scale)
        yield Hypothesis(_patches(patchy, share), _PATCHES_WITHIN_ODDS - split)
        yield Hypothesis(_patches(patchy, 1 - share), _PATCHES_ELSEWHERE_ODDS - split)


def _patches(patchy: Covariance, room: Floats) -> Prior:
    """Absent by default, and possible only as far as the frame has `room` for it."""
    terms = tuple(replace(term, amplitude=term.amplitude * room) for term in patchy.terms)
    mean = _PATCH_MEAN_OUTSIDE + (_PATCH_MEAN - _PATCH_MEAN_OUTSIDE) * room
    return Prior(mean, Covariance(terms, patchy.noise + room * (1 - room)))

"""The one entry to selection: from a model and the frames' attributes to the picks."""

from dataclasses import dataclass, replace

import numpy as np

from postcard.science.attributes import Attributes
from postcard.science.censoring import moments
from postcard.science.covariance import Covariance, Factor, Floats, Term
from postcard.science.model import LEVELS_PER_UNIT, Model
from postcard.science.novelty import ALIEN_NATS, novelty_nats
from postcard.science.prior import GOOD_QUALITY, Inputs, inputs, trained_prior, untrained_covariance
from postcard.science.reconstruction import nearest_rows
from postcard.science.request import Mask, Request, Selection
from postcard.science.screening import kept_apart, leaders, poor, repeat_groups
from postcard.science.selection import select

# Variances, where a label's range is 2. They were chosen by leaving out one leg of Mars at a time.
_OTHER_LABELS_WEIGHT = 0.2
_LABEL_NOISE = 0.04
_UNTRAINED_WEIGHT = 0.08
_UNTRAINED_TREND_WEIGHT = 0.03
_LEFTOVER_VARIANCE = 1.5
_LEFTOVER_POWER = 1.65

_SUMMARY_WEIGHT = 2.0
_EVEN_NOISE = 0.1


@dataclass(frozen=True)
class Objective:
    """The covariance of what the frames would show, and the nats that each alone can tell."""

    covariance: Covariance
    own_nats: Floats


def choose(model: Model, attributes: Attributes, request: Request) -> Selection:
    """The frames that tell the ground most, within the request's limits."""
    count = len(attributes)
    if not count:
        return Selection((), 0.0)
    given = inputs(model, attributes)
    known, forced = (
        np.zeros(count, bool) if mask is None else mask for mask in (request.known, request.forced)
    )
    free = ~known if request.allowed is None else ~known & request.allowed
    good = free & ~poor(attributes)
    described = attributes.described
    usual_cost = max(float(np.median(request.costs[good])), 1) if good.any() else 1
    picks, novelty = min(request.budget / usual_cost, count), np.zeros(count)
    if 2 * (good & described).sum() < good.sum():
        goal = _even_spacing(given, picks, known, good)
    else:
        goal = objective(model, given)
        if model.explores:
            look = _look(model, given, attributes)
            novelty = novelty_nats(look, given.trust, good & described, known & described, picks)
    claims = goal.own_nats + novelty
    groups = repeat_groups(model, attributes, given.route.parked)
    taken = (known | forced) & ~poor(attributes)
    fresh = good & (~np.isin(groups, groups[taken]) | (novelty >= ALIEN_NATS))
    rows = leaders(groups, fresh, given.quality * (1 + claims))
    if given.route.guessed:
        rows = kept_apart(rows, given.route.parked, taken, picks)
    first = np.isin(np.arange(count), rows)
    # Gains are weighed against costs, but a frame is no less doubtful or novel for being large.
    claims *= request.costs / usual_cost
    selection = select(goal.covariance, _screened(request, free, good | forced, first), claims)
    return _explained(selection, given, known, novelty)


def objective(model: Model, given: Inputs) -> Objective:
    """Labels in their own units, linearised about the prior, beside content not trained for.

    What labels say of the whole traverse is what they say of the other frames, which the
    covariance gives, plus what they say of their own, which is `own_nats`.
    """
    untrained = untrained_covariance(model, given)
    if not model.contents:
        return Objective(untrained, np.zeros(len(untrained)))
    priors = [trained_prior(content, given) for content in model.contents]
    if not model.explores:
        return Objective(priors[0].covariance, np.zeros(len(untrained)))
    shared, total, covered = np.zeros((3, len(untrained)))
    for at, (content, prior) in enumerate(zip(model.contents, priors, strict=True)):
        signal = prior.covariance.signal_variance()
        label = moments(prior.mean, signal + prior.covariance.noise, content.scale)
        weight = _OTHER_LABELS_WEIGHT / (len(priors) - 1) if at else 1
        shared += weight * label.slope**2 * signal
        total += weight * label.variance
        if content.scale.bounded:
            covered += (label.mean + 1) / 2
    # The labels share the first one's correlations, so that more labels do not slow the search.
    gain = np.sqrt(shared / priors[0].covariance.signal_variance())
    terms = [replace(term, amplitude=term.amplitude * gain) for term in priors[0].covariance.terms]
    for term in untrained.terms:
        trend = all(factor.kind == "linear" for factor in term.factors)
        weight = _UNTRAINED_TREND_WEIGHT if trend else _UNTRAINED_WEIGHT
        terms.append(replace(term, amplitude=term.amplitude * weight**0.5))
    if model.contents[0].scale.bounded:
        # Something fills the ground that no trained share covers, and one clear view shows what.
        leftover = given.trust * (1 - covered).clip(0) ** _LEFTOVER_POWER
        terms.append(Term(leftover * np.sqrt(_LEFTOVER_VARIANCE * leftover.mean())))
    noise = total - shared + _LABEL_NOISE / (given.quality / GOOD_QUALITY).clip(0.1, 1) ** 2
    # About half of what a frame shares with the others could be learned from them instead.
    own_nats = given.trust**2 * np.log1p((total - shared / 2) / _LABEL_NOISE) / 2
    return Objective(Covariance(tuple(terms), noise), own_nats)


def _look(model: Model, given: Inputs, attributes: Attributes) -> Floats:
    """What novelty is judged on. How well a frame compresses is a clue that costs nothing."""
    summaries = model.columns_of("remainder") + model.columns_of("score")[:1]
    sizes = attributes.size_bytes
    complexity = np.log2(sizes.clip(1)) * LEVELS_PER_UNIT * sizes.all()
    return np.column_stack(
        [
            given.descriptor[:, model.columns_of("texture")],
            _SUMMARY_WEIGHT * given.descriptor[:, summaries],
            complexity,
        ]
    )


def _even_spacing(given: Inputs, picks: float, known: Mask, free: Mask) -> Objective:
    """Position alone, at a length scale near the gap between picks."""
    along_m = given.route.along_m
    span_m = np.ptp(along_m[free]) or 1
    among = known & (along_m >= along_m[free].min()) & (along_m <= along_m[free].max())
    gap_m = span_m / np.clip(picks + among.sum(), 1, free.sum())
    term = Term(np.ones(len(free)), (Factor("gaussian", along_m[:, None] / gap_m),))
    return Objective(Covariance((term,), np.full(len(free), _EVEN_NOISE)), np.zeros(len(free)))


def _screened(request: Request, free: Mask, good: Mask, first: Mask) -> Request:
    """Repeats come last in their priority level. Poor frames go only if all others fit."""
    good = good & free
    priority = np.zeros(len(free), np.int64) if request.priority is None else request.priority
    rank = 2 * np.unique(priority, return_inverse=True)[1] + first + 1
    allowed = free if request.costs[good].sum() <= request.budget else good
    rank[~good] = 0
    return replace(
        request, allowed=allowed, priority=rank if np.unique(rank[allowed]).size > 1 else None
    )


def _explained(selection: Selection, given: Inputs, known: Mask, novelty: Floats) -> Selection:
    """Each pick stands for the frames for which the ground will show it."""
    if not selection.picks:
        return selection
    nearest = nearest_rows(
        given, np.r_[[pick.index for pick in selection.picks], np.flatnonzero(known)]
    )
    order = np.argsort(nearest, kind="stable")
    starts = np.searchsorted(nearest[order], np.arange(len(nearest) + 1))
    picks = tuple(
        replace(
            pick,
            stands_for=order[starts[pick.index] : starts[pick.index + 1]],
            novel=bool(novelty[pick.index] > 0),
        )
        for pick in selection.picks
    )
    return replace(selection, picks=picks)

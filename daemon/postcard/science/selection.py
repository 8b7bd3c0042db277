"""Choose the frames that say most about the others. docs/selection.md describes the method."""

from dataclasses import dataclass

import numpy as np

from postcard.errors import InputError
from postcard.science.covariance import Covariance, Floats, Indices
from postcard.science.request import Mask, Pick, Request, Selection
from postcard.science.solver import banded
from postcard.science.solver.ledger import Ledger, open_ledger
from postcard.science.solver.low_rank import low_rank_precision
from postcard.science.solver.matrices import Conditioned, Matrix, Stored, dense_pair
from postcard.science.solver.neighbourhoods import coordinates, evenly, partition
from postcard.science.solver.planning import Planner
from postcard.science.solver.precision import sparse_precision
from postcard.science.solver.steps import Steps
from postcard.science.solver.stretch import Stretch

MAX_FRAMES = 1_000_000
DENSE_FRAMES = 2048
"""Up to this many frames, all of C⁻¹ is formed and swaps go on until none gains."""

_SMALL_FRAMES = 384
_STRETCH_PICKS = 600
_STRETCH_ENTRIES = 20_000_000
_NARROW_BAND = 900
_WIDE_BAND = 700
_ANY_BAND_FRAMES = 12_000
_FACTOR_ENTRIES = 45_000_000
_SKETCH_CANDIDATES = 192
_SKETCH_OTHERS = 64


@dataclass(frozen=True)
class _Problem:
    covariance: Covariance
    known: Mask
    bonus: Floats
    ledger: Ledger
    steps: Steps


def select(covariance: Covariance, request: Request, novelty: Floats | None = None) -> Selection:
    """Maximise I(picks; rest | known) plus the picks' `novelty`, within the request's limits.

    `novelty` is each frame's own claim in nats, and is left out of `information_nats`. The budget
    is always used: no allowed frame that is left out would still fit.
    """
    count = len(covariance)
    bonus = np.zeros(count) if novelty is None else novelty
    _check(covariance, request, bonus)
    if not count or not (ledger := open_ledger(request)).fitting(capped=False).any():
        return Selection((), 0.0)
    known = np.zeros(count, bool) if request.known is None else request.known
    problem = _Problem(
        covariance, known, bonus, ledger, Steps(request.cut_off, request.interrupted)
    )
    stretches = _stretches(problem)
    planner = Planner(stretches, ledger, problem.steps, lambda picked: _sketch(problem, picked))
    planner.run()
    return _explain(problem, stretches, planner.picked)


def _check(covariance: Covariance, request: Request, bonus: Floats) -> None:
    count = len(covariance)
    if count > MAX_FRAMES:
        raise InputError(
            f"{count:,} frames are more than {MAX_FRAMES:,}; select from them in parts"
        )
    by_frame = [request.costs, request.known, request.allowed, request.forced, request.priority]
    by_frame += [quota.members for quota in request.quotas]
    if any(array is not None and len(array) != count for array in [*by_frame, bonus]):
        raise ValueError(f"every array of a request needs one entry for each of {count} frames")
    numbers = [bonus, covariance.noise, *(term.amplitude for term in covariance.terms)]
    numbers += [factor.points for factor in covariance.factors]
    if not all(np.isfinite(array).all() for array in numbers):
        raise ValueError("the covariance and the novelty must be finite")
    if (covariance.noise <= 0).any() or (request.costs < 0).any():
        raise ValueError("noise must be above zero, and no cost below it")


def _stretches(problem: _Problem) -> list[Stretch]:
    """The whole traverse; or, for very many picks, independent parts. Empty if interrupted."""
    ledger, count = problem.ledger, len(problem.covariance)
    free = np.flatnonzero(ledger.free)
    cheapest_first = free[np.lexsort((ledger.costs[free], -ledger.levels[free]))]
    picks = int((ledger.costs[cheapest_first].cumsum() <= ledger.room).sum()) + 1
    entries = (picks + int(problem.known.sum())) * count
    parts = max(-(-picks // _STRETCH_PICKS), -(-entries // _STRETCH_ENTRIES))
    if count <= DENSE_FRAMES // 2:
        parts = 1
    stretches = []
    for frames in partition(coordinates(problem.covariance), parts):
        if problem.steps.stop():
            return []
        dense = len(frames) * count <= DENSE_FRAMES**2
        if dense and len(frames) <= _SMALL_FRAMES:
            stretches.append(_small_stretch(problem, frames))
            continue
        own = problem.covariance.take(frames) if parts > 1 else problem.covariance
        form = _dense_precision if dense else _best_precision if parts == 1 else sparse_precision
        precision = form(own, problem.steps)
        if problem.steps.stop() or precision is None:
            return []
        known = problem.known[frames]
        matrices = Conditioned(own, np.flatnonzero(known)), precision
        stretches.append(
            Stretch(frames, matrices, known, problem.bonus[frames], dense, picks // parts)
        )
    return stretches


def _dense_precision(covariance: Covariance, steps: Steps) -> Matrix | None:
    band = banded.narrowest_band(covariance) or banded.full_band(len(covariance))
    entries = banded.inverse(covariance, band, steps)
    return None if entries is None else Stored(entries)


def _best_precision(covariance: Covariance, steps: Steps) -> Matrix | None:
    """C⁻¹ in the cheapest exact form that is affordable, or else an estimate."""
    count, band = len(covariance), banded.narrowest_band(covariance)
    if band is None:
        return sparse_precision(covariance, steps)
    if band.width() <= _NARROW_BAND and band.entries() <= _FACTOR_ENTRIES:
        return banded.BandedPrecision(list(banded.factorise(covariance, band, steps)), band, steps)
    most_rank = min(int(band.width()) // 2, _FACTOR_ENTRIES // count)
    if low_rank := low_rank_precision(covariance, most_rank, steps):
        return low_rank
    estimate = sparse_precision(covariance, steps)
    if estimate is None or count > _ANY_BAND_FRAMES:
        return estimate
    return banded.CheckedPrecision(estimate, list(banded.factorise(covariance, band, steps)), band)


def _small_stretch(problem: _Problem, frames: Indices) -> Stretch:
    """With both matrices written out, in a single step."""
    covariance, known = problem.covariance, problem.known[frames]
    own = covariance if len(frames) == len(covariance) else covariance.take(frames)
    matrices = dense_pair(own, np.flatnonzero(known))
    return Stretch(frames, matrices, known, problem.bonus[frames], True, len(frames))


def _sketch(problem: _Problem, picked: Mask) -> Stretch:
    """A sample of the problem that is small enough to solve after the time is up."""
    ledger = problem.ledger
    fitting = np.flatnonzero(ledger.fitting(capped=False))
    first = fitting[ledger.levels[fitting] == ledger.levels[fitting].max(initial=0)]
    claimants = fitting[np.argsort(-problem.bonus[fitting], kind="stable")]
    samples = [
        evenly(np.flatnonzero(picked), _SKETCH_CANDIDATES),
        evenly(first, _SKETCH_CANDIDATES),
        evenly(np.arange(len(picked)), _SKETCH_OTHERS),
        evenly(np.flatnonzero(problem.known), _SKETCH_OTHERS),
        claimants[problem.bonus[claimants] > 0][: _SKETCH_OTHERS // 4],
    ]
    return _small_stretch(problem, np.flatnonzero(np.bincount(np.concatenate(samples))))


def _explain(problem: _Problem, stretches: list[Stretch], picked: Mask) -> Selection:
    stretches = stretches or [_sketch(problem, picked)]
    picks = [pick for stretch in stretches for pick in stretch.explain(picked, problem.ledger)]
    unscored = picked.copy()
    unscored[[pick.index for pick in picks]] = False
    picks += [Pick(frame, 0.0, np.array([frame])) for frame in np.flatnonzero(unscored).tolist()]
    if len(stretches) > 1 or unscored.any():
        picks.sort(key=lambda pick: _place(problem, pick))
    nats = sum(pick.gain_nats for pick in picks)
    exact = len(stretches[0].frames) == len(picked) and stretches[0].matrices[1].exact
    if (picked | problem.known).all():
        nats, exact = 0.0, True
    elif not exact and (determined := _by_determinants(problem, picked)) is not None:
        nats, exact = determined, True
    return Selection(tuple(picks), max(nats, 0.0), problem.steps.cut_off, exact)


def _by_determinants(problem: _Problem, picked: Mask) -> float | None:
    """The exact information, if there is time for it and a band that need not be kept."""
    covariance, steps = problem.covariance, problem.steps
    band = banded.narrowest_band(covariance) if steps.cut_off is None else None
    if band is None or (len(picked) > _ANY_BAND_FRAMES and band.width() > _WIDE_BAND):
        return None
    nats = banded.information(covariance, band, picked, problem.known, steps)
    return nats if steps.cut_off is None else None


def _place(problem: _Problem, pick: Pick) -> tuple[int, float]:
    value = (pick.gain_nats + problem.bonus[pick.index]) * problem.ledger.weights[pick.index]
    return -problem.ledger.levels[pick.index], -value

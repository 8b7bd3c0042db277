"""A claim on the link for frames unlike the rest, which mutual information would rank last."""

import math

import numpy as np
from scipy.spatial.distance import cdist

from postcard.science.covariance import Floats, Indices
from postcard.science.request import Mask

_CANDIDATES = 32
_SAMPLE = 200
_REFERENCE = 4000
_COMPANY = 4
_WHITENING = 0.12
_FEWEST_FRAMES = 8
_NOISE_LEVELS = 2.0
_ODD, _STRANGE, _ALIEN = 2.0, 2.7, 7.0
_FIRST_DISCOVERY = 5
_PICKS_PER_DISCOVERY = 8
_NATS = 2.0
_ODD_NATS = 0.7
ALIEN_NATS = _NATS + math.log(_ALIEN)
"""A claim so large that it outweighs having seen that stop already."""


def novelty_nats(look: Floats, trust: Floats, free: Mask, known: Mask, picks: float) -> Floats:
    """Claims for the most isolated frames, on at most half of about so many `picks`.

    The first few frames ever sent must show what is usual, so only an alien frame gets ahead of
    them. After that a strange frame goes at once, and one pick in eight goes to a merely odd one.
    One more odd frame gets a small claim, which wins where little else is in doubt.
    """
    strangeness = trust * isolation(look, free, known)
    before = int(known.sum())
    turns = _turns(before + round(picks))
    rows = np.argsort(-strangeness, kind="stable")[: max(round(picks) // 2, 1)]
    bar = np.full(len(rows), _STRANGE if turns else _ALIEN)
    bar[: turns - _turns(before)] = _ODD
    claims = np.zeros(len(look))
    odd, sure = (
        rows[strangeness[rows] > _ODD][: turns - _turns(before) + 1],
        rows[strangeness[rows] > bar],
    )
    if turns:
        claims[odd] = _ODD_NATS * np.log(strangeness[odd])
    claims[sure] = _NATS + np.log(strangeness[sure])
    return claims


def _turns(picks: int) -> int:
    return (picks - _FIRST_DISCOVERY) // _PICKS_PER_DISCOVERY + 1


def isolation(look: Floats, free: Mask, known: Mask) -> Floats:
    """How many usual distances each of the most outlying free frames lies from any company.

    `look` is (frames, columns), in descriptor levels. A frame's company is a few other frames,
    or one that is known, or one that is more outlying still: a strange patch is claimed once.
    """
    found = np.zeros(len(look))
    reference, rows = np.flatnonzero(free | known), np.flatnonzero(free)
    if len(reference) < _FEWEST_FRAMES or not len(rows):
        return found
    reference = reference[:: math.ceil(len(reference) / _REFERENCE)]
    look, least = _stretched(look, reference)
    others, points, familiar = look[reference], look[rows], look[known]
    sample = others[:: math.ceil(len(others) / _SAMPLE)]
    usual = math.hypot(float(np.median(_distance_to_company(sample, others))), least)
    gap = cdist(np.median(sample, axis=0)[None], points)[0]
    for _ in range(min(_CANDIDATES, len(rows))):
        at = gap.argmax()
        if not gap[at]:
            break
        point = points[at][None]
        to_known = cdist(point, familiar).min(initial=np.inf)
        found[rows[at]] = min(gap[at], to_known, _distance_to_company(point, others)[0]) / usual
        gap = np.minimum(gap, cdist(point, points)[0])
    return found


def _stretched(look: Floats, reference: Indices) -> tuple[Floats, float]:
    """Stress the directions in which ordinary frames hardly vary. Also gives the noise's size."""
    usual = look[reference]
    reach = np.linalg.norm(usual - np.median(usual, axis=0), axis=1)
    variances, axes = np.linalg.eigh(
        np.atleast_2d(np.cov(usual[reach <= np.quantile(reach, 0.9)].T))
    )
    gains = (variances + _NOISE_LEVELS**2) ** -_WHITENING
    return look @ (axes * gains), _NOISE_LEVELS * float(np.linalg.norm(gains))


def _distance_to_company(points: Floats, others: Floats) -> Floats:
    company = min(_COMPANY, len(others) // 4)
    nearest: Floats = np.partition(cdist(points, others), company, axis=1)[:, : company + 1]
    return np.asarray(nearest.sum(axis=1) / company)

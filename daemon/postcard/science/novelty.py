"""A claim on the link for frames unlike the rest, which mutual information would rank last."""

import math

import numpy as np
from scipy.spatial.distance import cdist

from postcard.science.covariance import Floats
from postcard.science.request import Mask

_CANDIDATES = 32
_SAMPLE = 200
_REFERENCE = 4000
_COMPANY = 3
_USUAL_LEVELS = 6.0
_THRESHOLD = 3.0
_NATS = 4.0


def isolation(look: Floats, free: Mask, known: Mask) -> Floats:
    """How many usual distances each of the most outlying free frames lies from any company.

    `look` is (frames, columns), in descriptor levels. A frame's company is a few other frames,
    or one that is known, or one that is more outlying still: a strange patch is claimed once.
    """
    found = np.zeros(len(look))
    reference = np.flatnonzero(free | known)
    if len(reference) <= 2 * _COMPANY or not free.any():
        return found
    others = look[reference[:: math.ceil(len(reference) / _REFERENCE)]]
    sample = others[:: math.ceil(len(others) / _SAMPLE)]
    usual = math.hypot(float(np.median(_distance_to_company(sample, others))), _USUAL_LEVELS)
    rows = np.flatnonzero(free)
    points, familiar = look[rows], look[known]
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


def novelty_nats(look: Floats, free: Mask, known: Mask) -> Floats:
    claim: Floats = _NATS * np.log(np.maximum(isolation(look, free, known) / _THRESHOLD, 1))
    return claim


def _distance_to_company(points: Floats, others: Floats) -> Floats:
    nearest: Floats = np.partition(cdist(points, others), _COMPANY, axis=1)[:, _COMPANY]
    return nearest

"""Choose the frames that say most about the others."""

import numpy as np

from postcard.science.covariance import Covariance, Floats
from postcard.science.request import Pick, Request, Selection


def select(covariance: Covariance, request: Request, novelty: Floats | None = None) -> Selection:
    """Maximise I(picks; rest | known) plus the picks' `novelty`, within the request's limits."""
    count = len(covariance)
    nothing = np.zeros(count, bool)
    known = nothing if request.known is None else request.known
    forced = nothing if request.forced is None else request.forced
    level = np.zeros(count) if request.priority is None else request.priority
    level = np.where(forced, np.inf, level)
    bonus = np.zeros(count) if novelty is None else novelty
    free = ~known if request.allowed is None else ~known & request.allowed
    dense = covariance.dense()
    pair = [dense.copy(), np.linalg.inv(dense)]
    for row in np.flatnonzero(known):
        pair[0] -= np.outer(pair[0][row], pair[0][row]) / pair[0][row, row]
    room, chosen, gains = request.budget, [], []
    while len(rows := np.flatnonzero(free & (request.costs <= room))):
        rows = rows[level[rows] == level[rows].max()]
        gain = np.log(pair[0][rows, rows] * pair[1][rows, rows]) / 2
        best = np.argmax((gain + bonus[rows]) / np.maximum(request.costs[rows], 1))
        row = int(rows[best])
        for matrix in pair:
            matrix -= np.outer(matrix[row], matrix[row]) / matrix[row, row]
        chosen.append(row)
        gains.append(float(gain[best]))
        free[row] = False
        room -= int(request.costs[row])
    if not chosen:
        return Selection((), 0.0)
    nearest = (dense[chosen] / np.sqrt(dense[chosen, chosen])[:, None]).argmax(axis=0)
    picks = tuple(
        Pick(row, gain, np.flatnonzero(nearest == at), bool(bonus[row] > max(gain, 0)))
        for at, (row, gain) in enumerate(zip(chosen, gains, strict=True))
    )
    return Selection(picks, sum(gains))

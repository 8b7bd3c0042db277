"""The value of a set of picks, kept up to date as picks come and go.

I(A; rest) = ½ log det C_AA + ½ log det (C⁻¹)_AA, so both matrices are treated alike. For either
matrix M, with H = (M_AA)⁻¹ and B = H M_A·, adding frame j multiplies the determinant by
v_j = M_jj − M_jA B_·j, and exchanging pick i for j multiplies it by v_j H_ii + B_ij².
H is kept as a root T, with H = TᵀT, which stays accurate when the noise is slight.
"""

import copy
import math
from collections.abc import Iterator, Sequence

import numpy as np

from postcard.science.covariance import Floats, Indices
from postcard.science.solver.matrices import Matrix, column_squares, inverse_root

TOLERANCE_NATS = 1e-9
"""Values closer than this are a tie."""

_LEAST_SHARE = 1e-14
_CACHED_ENTRIES = 60_000
_LEAST_SPAN = 512


class Objective:
    """Σ over the matrices of ½ log det M_AA, plus the picks' `bonus`."""

    def __init__(self, matrices: Sequence[Matrix], bonus: Floats, picks: Indices) -> None:
        self.matrices = matrices
        self.bonus = bonus
        self.picks: list[int] = picks.tolist()
        self._diagonal = np.abs([matrix.diagonal for matrix in matrices]) + 1e-140
        self._floor = _LEAST_SHARE * self._diagonal
        self._rows = np.array([matrix.rows(picks) for matrix in matrices])
        self.refresh()

    def refresh(self) -> None:
        """Work everything out afresh, which clears the rounding that updates gather."""
        rows = self._rows[:, : len(self.picks)]
        roots = self._roots = inverse_root(rows[:, :, self.picks])
        explained = np.hstack([column_squares(roots @ rows[:, :, span]) for span in self.spans()])
        self._left = np.maximum(self._diagonal - explained, self._floor)
        pivots = roots.diagonal(axis1=1, axis2=2)
        self.value = float(self.bonus[self.picks].sum() - np.log(pivots).sum())

    def spans(self) -> list[slice]:
        """The frames in runs so short that a table of them by the picks stays in the cache."""
        step = max(_CACHED_ENTRIES // max(len(self.picks), 1), _LEAST_SPAN)
        return [slice(start, start + step) for start in range(0, len(self.bonus), step)]

    def move_to(self, picks: Indices) -> None:
        """Take other picks, keeping the rows of those that stay."""
        wanted = np.zeros(len(self.bonus), bool)
        wanted[picks] = True
        stays = np.flatnonzero(wanted[self.picks])
        wanted[self.picks] = False
        new = np.flatnonzero(wanted)
        places = np.delete(np.arange(len(picks)), stays[stays < len(picks)])
        self.reserve(len(picks))
        order = np.empty(len(picks), np.int64)
        for slot in stays.tolist():
            if slot >= len(picks):
                self._rows[:, places[0]] = self._rows[:, slot]
                order[places[0]], places = self.picks[slot], places[1:]
            else:
                order[slot] = self.picks[slot]
        order[places] = new
        for rows, matrix in zip(self._rows, self.matrices, strict=True):
            rows[places] = matrix.rows(new)
        self.picks = order.tolist()
        self.refresh()

    def reserve(self, count: int) -> None:
        """Make room for this many picks. Room that is never used takes no memory."""
        if count > self._rows.shape[1]:
            grown = np.empty((len(self.matrices), count * 3 // 2 + 16, len(self.bonus)))
            grown[:, : len(self.picks)] = self._rows[:, : len(self.picks)]
            self._rows = grown

    def covariance_rows(self) -> Floats:
        """The first matrix's row for each pick."""
        return self._rows[0, : len(self.picks)]

    def copy(self) -> "Objective":
        twin = copy.copy(self)
        twin.picks, twin._rows = self.picks.copy(), self._rows[:, : len(self.picks) + 2].copy()
        return twin

    def lone_gains(self) -> Floats:
        """Each frame's gain were it the only pick; it can never gain more."""
        return self._nats(self._diagonal)

    def gains(self) -> Floats:
        return self._nats(self._left)

    def losses(self) -> Floats:
        """What each pick adds to all the others."""
        pivots = column_squares(self._roots)
        losses: Floats = self.bonus[self.picks] - np.log(pivots.prod(axis=0)) / 2
        return losses

    def exchanges(self, slots: slice, spans: Sequence[slice] = (slice(None),)) -> Iterator[Floats]:
        """(slots, frames) for each span: the change in value if a pick gave way to a frame."""
        own = self._roots[:, :, slots]
        inverse, squares = own.transpose(0, 2, 1) @ self._roots, column_squares(own)[:, :, None]
        lost = self.bonus[self.picks[slots], None]
        for span in spans:
            ratios = inverse @ self._rows[:, : len(self.picks), span]
            ratios *= ratios
            ratios += squares * self._left[:, None, span]
            changes = self._nats(ratios, span)
            changes -= lost
            yield changes

    def add(self, frame: int) -> None:
        count = len(self.picks)
        self.reserve(count + 1)
        for side, matrix in enumerate(self.matrices):
            self._rows[side, count] = matrix.rows(np.array([frame]))
        roots = np.zeros((len(self.matrices), count + 1, count + 1))
        roots[:, :count, :count] = self._roots
        white = self._roots @ self._rows[:, :count, frame, None]
        roots[:, count:, :count] = -white.transpose(0, 2, 1) @ self._roots
        roots[:, count, count] = 1
        pivots = self._left[:, frame]
        roots[:, count] /= np.sqrt(pivots)[:, None]
        explained = (roots[:, count:] @ self._rows[:, : count + 1])[:, 0] ** 2
        self.value += math.log(pivots.prod()) / 2 + self.bonus[frame]
        self._roots, self._left = roots, np.maximum(self._left - explained, self._floor)
        self.picks.append(frame)

    def remove(self, frame: int) -> None:
        """Reflect the pick's column of T into the last row, and drop both."""
        slot, last = self.picks.index(frame), len(self.picks) - 1
        own = self._roots[:, None, :, slot]
        norms = np.sqrt(own @ own.transpose(0, 2, 1))
        mirror = own / norms
        restored = (mirror @ self._roots @ self._rows[:, : last + 1])[:, 0] ** 2
        self._left = self._left + restored
        mirror[:, 0, last] += np.copysign(1, mirror[:, 0, last])
        image = mirror @ self._roots / np.abs(mirror[:, :, last:])
        roots = self._roots[:, :last] - mirror[:, 0, :last, None] * image
        roots[:, :, slot] = roots[:, :, last]
        self._roots = roots[:, :, :last]
        self._rows[:, slot] = self._rows[:, last]
        self.value += math.log(norms.prod()) - self.bonus[frame]
        self.picks[slot] = self.picks[last]
        self.picks.pop()

    def _nats(self, ratios: Floats, span: slice = slice(None)) -> Floats:
        nats: Floats = np.log(ratios[0] * ratios[1] if len(ratios) == 2 else ratios[0])
        nats *= 0.5
        nats += self.bonus[span]
        return nats


def first_best(scores: Floats) -> int:
    """The earliest of the frames that tie for the best score."""
    return int(np.argmax(scores >= scores.max() - TOLERANCE_NATS))


def in_order_of_value(
    pair: Floats, bonus: Floats, weights: Floats, levels: Indices
) -> tuple[Indices, Floats]:
    """Order picks by level, then by gain times weight, and give each one's information gain.

    `pair` is (2, picks, picks). This is a pivoted Cholesky factorisation of both matrices.
    """
    count = len(bonus)
    left = pair.diagonal(axis1=1, axis2=2).copy()
    floor = _LEAST_SHARE * left
    factor = np.empty(pair.shape)
    waiting = levels.astype(np.float64)
    order, gains = np.empty(count, np.int64), np.empty(count)
    for done in range(count):
        nats = np.log(left[0] * left[1]) / 2
        pick = first_best(np.where(waiting == waiting.max(), (nats + bonus) * weights, -np.inf))
        row = pair[:, pick] - (factor[:, None, :done, pick] @ factor[:, :done])[:, 0]
        factor[:, done] = row / np.sqrt(left[:, pick, None])
        left = np.maximum(left - factor[:, done] ** 2, floor)
        order[done], gains[done], waiting[pick] = pick, nats[pick], -np.inf
    return order, gains

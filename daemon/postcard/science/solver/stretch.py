"""A set of frames solved as one problem: usually the whole traverse."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from postcard.science.covariance import Floats, Indices
from postcard.science.request import Mask, Pick
from postcard.science.solver.banded import CheckedPrecision
from postcard.science.solver.ledger import Ledger
from postcard.science.solver.matrices import Matrix, Stored, column_squares, inverse_root
from postcard.science.solver.objective import TOLERANCE_NATS, Objective, in_order_of_value
from postcard.science.solver.steps import Steps
from postcard.science.solver.swaps import Plan, improve

_FRAMES_PER_CROWDED_PICK = 40
_SHORTLIST = 600
_SHORTLIST_PER_PICK = 4
_SHORTLIST_SWEEPS = 12
_ROUNDS = 3
_ROUND_ENTRIES = 2_000_000
_MOST_ROUNDS = 30
_LEAST_EXPLAINED_SHARE = 0.01


class Stretch:
    """`frames` are rows of the whole problem; all other arrays here follow `frames`.

    `matrices` are the covariance given the known frames, and C⁻¹.
    """

    def __init__(
        self,
        frames: Indices,
        matrices: tuple[Matrix, Matrix],
        known: Mask,
        bonus: Floats,
        dense: bool,
        expected_picks: int,
    ) -> None:
        self.frames = frames
        self.matrices = matrices
        self.dense = dense
        self._known = known
        self._bonus = bonus
        self._expected_picks = expected_picks
        self._held = frames[:0], np.zeros((0, 0))

    @cached_property
    def _objective(self) -> Objective:
        if self.dense or self._expected_picks * _FRAMES_PER_CROWDED_PICK > len(self.frames):
            return Objective(self.matrices, self._bonus, self.frames[:0])
        # Picks far apart hardly meet in C⁻¹. Its diagonal alone bounds their gains, and tightly.
        bonus = self._bonus + np.log(self.matrices[1].diagonal) / 2
        objective = Objective(self.matrices[:1], bonus, self.frames[:0])
        objective.reserve(self._expected_picks)
        return objective

    def objective(self, picked: Mask) -> Objective:
        """The objective, brought up to date with the picks of the whole problem."""
        objective, wanted = self._objective, picked[self.frames]
        kept = wanted[objective.picks]
        wanted[objective.picks] = False
        if kept.all() and wanted.sum() <= 1:
            for frame in np.flatnonzero(wanted).tolist():
                objective.add(frame)
        else:
            objective.move_to(np.flatnonzero(picked[self.frames]))
        return objective

    def improve(self, picked: Mask, ledger: Ledger, level: int, capped: bool, steps: Steps) -> None:
        """Swap this level's picks for better ones, in `picked` and in the ledger."""
        entries = len(self.frames) * max(int(picked[self.frames].sum()), 1)
        rounds = int(np.clip(_ROUND_ENTRIES // entries, _ROUNDS, _MOST_ROUNDS))
        for _ in range(1 if self.dense else rounds):
            own = ledger.among(self.frames)
            own.free &= own.levels == level
            if not own.free.any() or steps.stop():
                return
            plan = Plan(self.objective(picked), own, level, capped)
            before = self.frames[plan.picks]
            if self.dense:
                after = self.frames[improve(plan, steps).picks]
            else:
                after = self.frames[self._improve_on_shortlist(plan, steps)]
            ledger.give_back(before)
            ledger.take(after)
            picked[before] = False
            picked[after] = True
            if np.array_equal(np.sort(before), np.sort(after)):
                return

    def _improve_on_shortlist(self, plan: Plan, steps: Steps) -> Indices:
        """Price every swap at once, then search among the frames that came nearest to a place."""
        picks = plan.picks
        promise = plan.best_changes(by_frame=True)
        if steps.stop() or self._settled(plan, promise.max()):
            return picks
        size = max(_SHORTLIST, _SHORTLIST_PER_PICK * len(picks))
        best = np.argsort(-promise, kind="stable")[:size]
        shortlist = np.sort(np.concatenate([picks, best[np.isfinite(promise[best])]]))
        objective = Objective(
            [Stored(self.matrices[0].among(shortlist)), Stored(self._precision_among(shortlist))],
            self._bonus[shortlist],
            np.searchsorted(shortlist, picks),
        )
        short = replace(plan, objective=objective, ledger=plan.ledger.among(shortlist))
        return shortlist[improve(short, steps, _SHORTLIST_SWEEPS).picks]

    def _settled(self, plan: Plan, most_promised: float) -> bool:
        """Whether a bound shows that no swap can improve the plan."""
        if most_promised > TOLERANCE_NATS or isinstance(self.matrices[1], CheckedPrecision):
            return False
        if len(plan.objective.matrices) == 2:
            return True
        # Priced by the diagonal of C⁻¹, a pick looks harder to spare than it is, by this factor.
        among = self._precision_among(np.sort(plan.picks))
        overlap = (column_squares(inverse_root(among)) * among.diagonal()).max(initial=1)
        return bool(most_promised + np.log(overlap) / 2 <= TOLERANCE_NATS)

    def _precision_among(self, frames: Indices) -> Floats:
        """For rising frames. The last answer is held, as most questions are about part of it."""
        held, entries = self._held
        places = np.searchsorted(held, frames)
        if not np.array_equal(np.append(held, -1)[places], frames):
            self._held = frames, self.matrices[1].among(frames)
            return self._held[1]
        return entries[places[:, None], places]

    def explain(self, picked: Mask, ledger: Ledger) -> list[Pick]:
        """The picks here in order of value."""
        picks = np.flatnonzero(picked[self.frames])
        if not len(picks):
            return []
        if "_objective" in vars(self):
            objective = self.objective(picked)
            slots, rows = np.argsort(objective.picks), objective.covariance_rows()
        else:
            slots, rows = np.arange(len(picks)), self.matrices[0].rows(picks)
        pair = [rows[slots[:, None], picks], self._precision_among(picks)]
        frames, bonus = self.frames[picks], self._bonus[picks]
        order, gains = in_order_of_value(
            np.array(pair), bonus, ledger.weights[frames], ledger.levels[frames]
        )
        nearest = self._nearest(picks, [rows[slot] for slot in slots])
        return [
            Pick(
                int(frames[at]), gain, self.frames[nearest == at], bool(bonus[at] > max(gain, 0.0))
            )
            for at, gain in zip(order.tolist(), gains.tolist(), strict=True)
        ]

    def _nearest(self, picks: Indices, rows: list[Floats]) -> Indices:
        """For each frame, the pick that alone explains most of its variance; −1 if none does."""
        variance = self.matrices[0].diagonal
        most = _LEAST_EXPLAINED_SHARE * variance
        nearest = np.full(len(variance), -1)
        for at, (row, own) in enumerate(zip(rows, variance[picks], strict=True)):
            explained = row * row / own
            nearest[explained > most] = at
            np.maximum(most, explained, out=most)
        nearest[self._known] = -1
        nearest[picks] = np.arange(len(picks))
        return nearest

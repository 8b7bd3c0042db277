"""The order in which a budget is spent: forced frames, quotas' minimums, then level by level."""

from collections.abc import Callable

import numpy as np

from postcard.science.request import Mask
from postcard.science.solver.ledger import Ledger
from postcard.science.solver.neighbourhoods import spread_ranks
from postcard.science.solver.objective import first_best
from postcard.science.solver.steps import Steps
from postcard.science.solver.stretch import Stretch

_UNSCORED = -1e6


class Planner:
    """Fills `picked`. Once interrupted it finishes on the small stretch that `sketch` makes.

    `stretches` is empty if the interruption came before they were ready.
    """

    def __init__(
        self,
        stretches: list[Stretch],
        ledger: Ledger,
        steps: Steps,
        sketch: Callable[[Mask], Stretch],
    ) -> None:
        self.picked = np.zeros(len(ledger.costs), bool)
        self._ledger = ledger
        self._steps = steps
        self._sketch = sketch
        self._hurried = False
        self._use(stretches)

    def _use(self, stretches: list[Stretch]) -> None:
        self._stretches = stretches
        self._stale = set(range(len(stretches)))
        self._scores = _UNSCORED - spread_ranks(len(self.picked))
        self._home = np.full(len(self.picked), -1)
        for at, stretch in enumerate(stretches):
            self._home[stretch.frames] = at

    def run(self) -> None:
        ledger = self._ledger
        forced = ledger.levels >= len(ledger.costs)
        self._spend(forced, capped=False)
        while (wanted := ledger.owed_next()).any():
            self._add_best(wanted & (ledger.levels == ledger.levels[wanted].max()))
        self._spend(~forced, capped=True)

    def _spend(self, frames: Mask, capped: bool) -> None:
        ledger = self._ledger
        searched: set[int] = set()
        while True:
            fitting = frames & ledger.fitting(capped)
            # A level may hold picks made for a quota, which can be bettered though no more fit.
            pending = set(ledger.levels[frames & self.picked].tolist()) - searched
            if fitting.any():
                pending.add(int(ledger.levels[fitting].max()))
            if not pending:
                return
            level = max(pending)
            self._fill(ledger.levels == level, capped)
            if level not in searched and not self._hurried:
                for stretch in self._stretches:
                    stretch.improve(self.picked, ledger, level, capped, self._steps)
                self._stale.update(range(len(self._stretches)))
            searched.add(level)

    def _fill(self, frames: Mask, capped: bool) -> None:
        ledger = self._ledger
        fitting = frames & ledger.fitting(capped)
        if ledger.all_fit(fitting, capped):
            self._take(fitting)
            return
        while fitting.any():
            if not self._add_best(fitting):
                self._take(self._cheap_run(fitting & (self._home < 0), capped))
            fitting &= ledger.fitting(capped)

    def _cheap_run(self, frames: Mask, capped: bool) -> Mask:
        """As many unscored frames as fit together, spread over the route."""
        ledger = self._ledger
        order = np.flatnonzero(frames & ledger.fitting(capped))
        order = order[np.argsort(-self._scores[order], kind="stable")]
        fits = ledger.costs[order].cumsum() <= ledger.room
        if capped:
            spent = (ledger.members[:, order] * ledger.costs[order]).cumsum(axis=1)
            fits &= (spent <= ledger.headroom.clip(0)[:, None]).all(axis=0)
        return np.isin(np.arange(len(frames)), order[fits])

    def _take(self, frames: Mask) -> None:
        self._ledger.take(np.flatnonzero(frames))
        self.picked |= frames
        self._stale.update(self._home[frames].tolist())

    def _add_best(self, frames: Mask) -> bool:
        """Add the best of the frames, and say whether any stretch had scored it."""
        if not self._hurried and self._steps.stop():
            self._hurried = True
            self._use([self._sketch(self.picked)])
        for at in self._stale - {-1}:
            stretch = self._stretches[at]
            gains = stretch.objective(self.picked).gains()
            self._scores[stretch.frames] = gains * self._ledger.weights[stretch.frames]
        best = first_best(np.where(frames, self._scores, -np.inf))
        self._ledger.take(best)
        self.picked[best] = True
        self._stale = {int(self._home[best])}
        return bool(self._home[best] >= 0)

"""Improve the picks of one priority level by pairwise swaps, and by restarts near the best plan."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from postcard.science.covariance import Floats, Indices
from postcard.science.solver.ledger import Ledger
from postcard.science.solver.objective import TOLERANCE_NATS, Objective, first_best
from postcard.science.solver.steps import Steps

_MOST_SWEEPS = 1000
_FEW_FRAMES = 40
_RESTARTS_OF_FEW = 48
_RESTARTS_OF_MANY = 8
_MOST_PICKS_RESTARTED = 40


@dataclass
class Plan:
    """Picks with their value and cost. Only frames of `level` move; `capped` applies quota caps."""

    objective: Objective
    ledger: Ledger
    level: int
    capped: bool

    def copy(self) -> "Plan":
        return Plan(self.objective.copy(), self.ledger.copy(), self.level, self.capped)

    @property
    def picks(self) -> Indices:
        return np.array(self.objective.picks, np.int64)

    def add(self, frame: int) -> None:
        self.objective.add(frame)
        self.ledger.take(frame)

    def remove(self, frame: int) -> None:
        self.objective.remove(frame)
        self.ledger.give_back(frame)

    def fill(self, last_choice: int | None = None) -> None:
        """Add frames by gain for their cost until no more fit."""
        while (fitting := self.ledger.fitting(self.capped)).any():
            if last_choice is not None and fitting.sum() > 1:
                fitting[last_choice] = False
            scores = self.objective.gains() * self.ledger.weights
            self.add(first_best(np.where(fitting, scores, -np.inf)))

    def changes(self, slots: slice, spans: Sequence[slice] = (slice(None),)) -> Iterator[Floats]:
        """(slots, frames) for each span: what each legal swap would gain; −∞ for the others."""
        picks = np.array(self.objective.picks[slots], np.int64)
        fixed = self.ledger.levels[picks] != self.level
        for span, changes in zip(spans, self.objective.exchanges(slots, spans), strict=True):
            changes[~self.ledger.exchangeable(picks, span, self.capped)] = -np.inf
            changes[fixed] = -np.inf
            yield changes

    def best_changes(self, by_frame: bool) -> Floats:
        """The most that a swap can gain, for each frame or else for each slot."""
        tables = self.changes(slice(None), self.objective.spans())
        if by_frame:
            return np.hstack([table.max(axis=0, initial=-np.inf) for table in tables])
        best: Floats = np.max([table.max(axis=1) for table in tables], axis=0)
        return best


def improve(plan: Plan, steps: Steps, sweeps: int = _MOST_SWEEPS) -> Plan:
    """A plan at least as good, with no room for another frame and no swap that improves it.

    The ledger's free frames must be those of the plan's level.
    """
    plan = plan.copy()
    plan.fill()
    bound, ceilings = _bounds(plan)
    if plan.objective.value >= bound - TOLERANCE_NATS:
        return plan
    plan = _descend(plan, steps, sweeps)
    tried = np.zeros(len(ceilings), bool)
    for _ in range(_restarts(plan)):
        hopeful = ~tried & (ceilings > plan.objective.value + TOLERANCE_NATS)
        frame = _next_restart(plan, np.flatnonzero(hopeful))
        if frame is None or steps.stop():
            break
        tried[frame] = True
        trial = _restart(plan, frame)
        if trial is not None:
            trial = _descend(trial, steps, sweeps)
            if trial.objective.value > plan.objective.value + TOLERANCE_NATS:
                plan = trial
    return plan


def _descend(plan: Plan, steps: Steps, sweeps: int) -> Plan:
    for _ in range(sweeps):
        if not plan.objective.picks or steps.stop():
            break
        best = plan.best_changes(by_frame=False)
        order = np.argsort(-best.round(9), kind="stable")[: (best > TOLERANCE_NATS).sum()]
        if not len(order):
            break
        trial = _swept(plan, plan.picks[order], steps, may_leave_room=True)
        # Past half the frames a further pick loses information, so filling up can undo the gain.
        if trial.objective.value <= plan.objective.value:
            trial = _swept(plan, plan.picks[order], steps, may_leave_room=False)
        if trial.objective.value <= plan.objective.value:
            break
        plan = trial
    return plan


def _swept(plan: Plan, picks: Indices, steps: Steps, may_leave_room: bool) -> Plan:
    """Give each of these picks its best swap in turn."""
    plan = plan.copy()
    for pick in picks.tolist():
        if steps.stop():
            break
        slot = plan.objective.picks.index(pick)
        changes = next(plan.changes(slice(slot, slot + 1)))[0]
        if not may_leave_room:
            costs = plan.ledger.costs
            cheapest = costs[plan.ledger.free].min(initial=costs[pick])
            changes[plan.ledger.room + costs[pick] - costs >= cheapest] = -np.inf
        if changes.max() > 2 * TOLERANCE_NATS:
            plan.remove(pick)
            plan.add(first_best(changes))
    plan.fill()
    plan.objective.refresh()
    return plan


def _bounds(plan: Plan) -> tuple[float, Floats]:
    """The most that any plan can be worth, and any plan that differs from this in a given frame.

    No frame gains more among others than alone, so a fractional knapsack of lone gains is a bound.
    """
    ledger, lone, picks = plan.ledger, plan.objective.lone_gains(), plan.picks
    moves = ledger.levels[picks] == plan.level
    frames = np.concatenate([picks[moves], np.flatnonzero(ledger.free)])
    room = ledger.room + int(ledger.costs[picks[moves]].sum())
    frames = frames[ledger.costs[frames] <= room]
    frames = frames[np.argsort(-lone[frames] * ledger.weights[frames], kind="stable")]
    left_out = frames[ledger.costs[frames].cumsum() > room][:1]
    price = float((lone[left_out].clip(0) / ledger.costs[left_out]).sum())
    surplus = lone - price * ledger.costs
    bound = float(lone[picks[~moves]].sum() + price * room + surplus[frames].clip(0).sum())
    ceilings = np.full(len(lone), -np.inf)
    ceilings[frames] = bound + np.where(ledger.free, surplus.clip(None, 0), 0)[frames]
    return bound, ceilings


def _restarts(plan: Plan) -> int:
    """Swaps cannot trade one large frame for two small ones, nor move two picks at once."""
    costs = plan.ledger.costs[plan.ledger.levels == plan.level]
    if len(plan.ledger.costs) <= _FEW_FRAMES:
        return _RESTARTS_OF_FEW
    unequal = costs.min() < costs.max()
    return _RESTARTS_OF_MANY if unequal and len(plan.picks) <= _MOST_PICKS_RESTARTED else 0


def _next_restart(plan: Plan, frames: Indices) -> int | None:
    """The pick, or the other frame, whose change of side looks best at the going price of room."""
    if not len(frames) or not plan.objective.picks:
        return None
    picks, costs = plan.picks, plan.ledger.costs
    losses = plan.objective.losses()
    price = max(losses.sum(), 0) / max(costs[picks].sum(), 1)
    swaps = next(plan.objective.exchanges(slice(None))) - price * (costs - costs[picks, None])
    promise = np.maximum(swaps.max(axis=0), plan.objective.gains() - price * costs)
    promise[picks] = price * costs[picks] - losses
    return int(frames[first_best(promise[frames])])


def _restart(plan: Plan, frame: int) -> Plan | None:
    """Drop a pick, or push a frame in, and repair the plan. None if a quota would suffer."""
    trial = plan.copy()
    ledger = trial.ledger
    if not ledger.free[frame]:
        trial.remove(frame)
        trial.fill(last_choice=frame)
    else:
        trial.add(frame)
        while ledger.room < 0:
            picks, losses = trial.picks, trial.objective.losses()
            movable = (ledger.levels[picks] == plan.level) & (picks != frame)
            if not movable.any():
                return None
            per_cost = losses / ledger.costs[picks].clip(0.5, -ledger.room)
            trial.remove(int(picks[first_best(np.where(movable, -per_cost, -np.inf))]))
        trial.fill()
    overspent = plan.capped and (ledger.headroom < plan.ledger.headroom.clip(None, 0)).any()
    return None if overspent or (ledger.owed > plan.ledger.owed.clip(0)).any() else trial

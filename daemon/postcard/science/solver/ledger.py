"""What a plan has spent, and what its limits still allow."""

from dataclasses import dataclass, replace

import numpy as np

from postcard.science.covariance import Floats, Indices
from postcard.science.request import Mask, Request


@dataclass
class Ledger:
    """By frame: `costs`, `weights` (1 / relative cost), `levels` (higher first), `free` to pick.

    By quota: `members` (quotas, frames), the cost that may yet be spent, and the picks still owed.
    """

    room: int
    costs: Indices
    weights: Floats
    levels: Indices
    free: Mask
    members: Mask
    headroom: Indices
    owed: Indices

    def copy(self) -> "Ledger":
        return replace(self, free=self.free.copy())

    def among(self, frames: Indices) -> "Ledger":
        names = ("costs", "weights", "levels", "free", "members")
        return replace(self, **{name: getattr(self, name)[..., frames] for name in names})

    def take(self, frames: int | Indices) -> None:
        self._book(frames, 1)

    def give_back(self, frames: int | Indices) -> None:
        self._book(frames, -1)

    def _book(self, frames: int | Indices, sign: int) -> None:
        self.free[frames] = sign < 0
        self.room -= sign * int(self.costs[frames].sum())
        if len(self.members):
            frames = np.atleast_1d(frames)
            self.headroom = self.headroom - sign * (self.members[:, frames] @ self.costs[frames])
            self.owed = self.owed - sign * self.members[:, frames].sum(axis=1)

    def fitting(self, capped: bool = True) -> Mask:
        fitting = self.free & (self.costs <= self.room)
        if capped:
            for members, headroom in zip(self.members, self.headroom, strict=True):
                fitting &= ~members | (self.costs <= headroom)
        return fitting

    def all_fit(self, frames: Mask, capped: bool) -> bool:
        costs = self.costs[frames]
        within_quotas = self.members[:, frames] @ costs <= self.headroom.clip(0)
        return bool(costs.sum() <= self.room and (not capped or within_quotas.all()))

    def exchangeable(self, picks: Indices, span: slice, capped: bool) -> Mask:
        """(picks, frames of the span): whether the frame could take the pick's place."""
        freed, costs = self.costs[picks, None], self.costs[span]
        legal = self.free[span] & (costs <= self.room + freed)
        for members, headroom, owed in zip(self.members, self.headroom, self.owed, strict=True):
            inside = members[picks, None]
            if capped:
                legal &= ~members[span] | (costs <= headroom + freed * inside)
            if owed >= 0:
                legal &= members[span] | ~inside
        return legal

    def owed_next(self) -> Mask:
        """Frames that the first quota still short can have, leaving room for the rest if any do."""
        fitting = self.fitting()
        members = self.members & fitting
        short = np.flatnonzero((self.owed > 0) & members.any(axis=1))
        if not len(short):
            return np.zeros(len(fitting), bool)
        cheapest = [np.sort(self.costs[members[quota]])[: self.owed[quota]] for quota in short]
        spare = min(
            self.room - sum(int(costs.sum()) for costs in cheapest),
            self.headroom[short[0]] - cheapest[0].sum(),
        )
        limit = cheapest[0][-1] + spare if spare >= 0 else cheapest[0][0]
        wanted: Mask = members[short[0]] & (self.costs <= limit)
        return wanted


def open_ledger(request: Request) -> Ledger:
    costs = np.asarray(request.costs, np.int64)
    free = np.ones(len(costs), bool) if request.allowed is None else request.allowed.copy()
    if request.known is not None:
        free &= ~request.known
    levels = np.zeros(len(costs), np.int64)
    if request.priority is not None:
        levels += np.unique(request.priority, return_inverse=True)[1]
    if request.forced is not None:
        levels += len(costs) * request.forced
    total = int(costs.sum())
    caps = [total if quota.max_cost is None else quota.max_cost for quota in request.quotas]
    return Ledger(
        room=min(int(request.budget), total),
        costs=costs,
        weights=max(total / len(costs), 1) / np.maximum(costs, 0.5),
        levels=levels,
        free=free,
        members=np.array([quota.members for quota in request.quotas], bool).reshape(-1, len(costs)),
        headroom=np.array([min(cap, total) for cap in caps], np.int64),
        owed=np.array([quota.min_count for quota in request.quotas], np.int64),
    )

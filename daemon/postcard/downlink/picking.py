"""Filling a pass with frames: the rung, the costs and the operators' limits around `choose`."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from postcard import ladder
from postcard.bus.messages import Reason
from postcard.config import Limit, SchedulerSettings
from postcard.downlink.backlog import runs
from postcard.downlink.cargo import Cargo, Parcel
from postcard.downlink.products import Picture
from postcard.errors import InputError
from postcard.science.attributes import Attributes
from postcard.science.request import Mask, Pick, Quota, Request, Selection
from postcard.store.rows import Rows

Chooser = Callable[[Attributes, Request], Selection]
Costs = NDArray[np.int64]

_SAMPLES = 5
_ROUNDS = 8


@dataclass
class Picker:
    """Only the top rung's sizes are known ahead. Others are estimated from a few frames, and the
    plan is topped up as the picks' true sizes become known.
    """

    cargo: Cargo
    rows: Rows
    settings: SchedulerSettings
    choose: Chooser
    partner_of: Callable[[int], int | None]
    interrupted: Callable[[], bool]
    information_nats: float = 0.0

    def __post_init__(self) -> None:
        frames = self.rows.attributes.frame
        requested = np.isin(frames, [choice.frame for choice in self.cargo.choices])
        self._known = (self.rows.delivery > 0) | requested
        self._sendable = (self.rows.disk_bytes > 0) & ~self.rows.excluded
        self._spent = np.zeros(len(frames), np.int64)
        self._cameras = self.cargo.catalogue.cameras()
        self._encoded: dict[tuple[int, int], list[Parcel]] = {}

    @property
    def candidates(self) -> Mask:
        return self._sendable & ~self._known

    @property
    def waiting(self) -> bool:
        return bool(self.candidates.any())

    def fill(self, above_priority: float = -np.inf) -> None:
        """Add the best frames of the bins above a priority, until no other fits."""
        eligible = self.rows.priority > above_priority
        if not (self.candidates & eligible).any() or not self.cargo.free_bytes:
            return
        rungs, costs = self._rungs_and_costs(self.candidates & eligible)
        for _ in range(_ROUNDS):
            allowed = self.candidates & eligible
            if not (allowed & (costs <= self.cargo.free_bytes)).any():
                return
            request = Request(
                budget=self.cargo.free_bytes,
                costs=costs.copy(),
                known=self._known.copy(),
                allowed=allowed,
                priority=self.rows.priority,
                quotas=tuple(map(self._quota, self.settings.limits)),
                interrupted=self.interrupted,
            )
            selection = self.choose(self.rows.attributes, request)
            taken = [self._take(pick, int(rungs[pick.index]), costs) for pick in selection.picks]
            lost = sum(
                pick.gain_nats for pick, ok in zip(selection.picks, taken, strict=True) if not ok
            )
            self.information_nats += selection.information_nats - lost
            if all(taken) and np.array_equal(costs, request.costs):
                return

    def _rungs_and_costs(self, candidates: Mask) -> tuple[NDArray[np.int64], Costs]:
        """The best rung at which `min_frames` frames of median size fit, or else the last.

        A frame that would not fit even alone steps further down, or it could never be sent.
        """
        wanted = min(self.settings.min_frames, int(candidates.sum()))
        for rung in range(len(self.settings.ladder)):
            costs = self._costs(rung, candidates)
            if np.median(costs[candidates]) * wanted <= self.cargo.free_bytes:
                break
        rungs = np.full(len(costs), rung)
        for lower in range(rung + 1, len(self.settings.ladder)):
            too_large = candidates & (costs > self.cargo.free_bytes)
            if too_large.any():
                rungs[too_large] = lower
                costs[too_large] = self._costs(lower, too_large)[too_large]
        return rungs, costs

    def _costs(self, rung: int, candidates: Mask) -> Costs:
        attributes, cargo = self.rows.attributes, self.cargo
        sizes = attributes.size_bytes * (rung == 0)
        for camera in np.unique(attributes.camera[candidates & (sizes == 0)]):
            unknown = (attributes.camera == camera) & (sizes == 0)
            rows = np.flatnonzero(unknown & candidates)
            samples = rows[np.unique(np.linspace(0, len(rows) - 1, _SAMPLES).astype(int))]
            found = [len(each[0].data) for row in samples if (each := self._parcels(row, rung))]
            sizes[unknown] = np.median(found) if found else cargo.free_bytes + 1
        name = Picture(0, rung, ladder.SUFFIXES[self.settings.ladder[rung].codec]).name
        more_digits = np.char.str_len(attributes.frame.astype(str)) - 1
        costs: Costs = cargo.overhead.cost(name, sizes) + more_digits
        if self.settings.send_partners:
            costs *= 1 + np.isin(attributes.camera, self._stereo_cameras(candidates))
        costs += cargo.manifest_costs(attributes.frame, self.rows.names)
        return costs

    def _stereo_cameras(self, candidates: Mask) -> list[int]:
        attributes = self.rows.attributes
        cameras, first = np.unique(attributes.camera[candidates], return_index=True)
        frames = attributes.frame[candidates][first].tolist()
        return [c for c, f in zip(cameras, frames, strict=True) if self.partner_of(f) is not None]

    def _parcels(self, row: int, rung: int) -> list[Parcel]:
        """The frame and, if so configured, its partner. None of it if the frame is unreadable."""
        if (row, rung) not in self._encoded:
            frame = int(self.rows.attributes.frame[row])
            partner = self.partner_of(frame) if self.settings.send_partners else None
            parcels = self._encoded[row, rung] = []
            for source in (frame,) if partner is None else (frame, partner):
                try:
                    parcels.append(self.cargo.picture(frame, source, rung))
                except InputError:  # corrupt, or evicted since the rows were read
                    break
        return self._encoded[row, rung]

    def _take(self, pick: Pick, rung: int, costs: Costs) -> bool:
        row, parcels = pick.index, self._parcels(pick.index, rung)
        if not parcels:
            self._sendable[row] = False
            return False
        costs[row] = sum(parcel.cost_bytes for parcel in parcels)
        quotas = [quota for quota in map(self._quota, self.settings.limits) if quota.members[row]]
        room = min([self.cargo.free_bytes] + [q.max_cost for q in quotas if q.max_cost is not None])
        if costs[row] > room:
            return False
        attributes = self.rows.attributes
        frame = int(attributes.frame[row])
        reason: Reason = "novel" if pick.novel else "informative"
        if np.isnan(attributes.quality[row]):
            reason = "periodic"
        stands_for = runs(np.sort(attributes.frame[pick.stands_for]))
        self.cargo.add_picture(parcels[0], frame, reason, pick.gain_nats, stands_for)
        for partner in parcels[1:]:
            self.cargo.add_picture(partner, frame, "partner")
        self._known[row] = True
        self._spent[row] = costs[row]
        return True

    def _quota(self, limit: Limit) -> Quota:
        """What is left of a limit after the picks so far."""
        members = np.ones(len(self._spent), bool)
        if limit.camera is not None:
            numbers = [at for at, name in enumerate(self._cameras) if name == limit.camera]
            members &= np.isin(self.rows.attributes.camera, numbers)
        if limit.priority is not None:
            members &= self.rows.priority == limit.priority
        spent = self._spent[members]
        left = None if limit.max_size is None else int(limit.max_size - spent.sum())
        return Quota(members, max(limit.min_frames - int(np.count_nonzero(spent)), 0), left)


def evenly_spaced(_: Attributes, request: Request) -> Selection:
    """The choice of last resort, which needs no model and no compiled code."""
    assert request.allowed is not None
    rows = np.flatnonzero(request.allowed & (request.costs <= request.budget))
    count = min(int(request.budget // np.median(request.costs[rows])), len(rows))
    shares = np.array_split(rows, max(count, 1))
    return Selection(tuple(Pick(int(share[len(share) // 2]), 0.0, share) for share in shares), 0.0)

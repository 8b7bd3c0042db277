"""The scheduler process without its socket: a message in, its answer out."""

import math
import sqlite3
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from postcard.bus.client import printable
from postcard.bus.events import EventCode
from postcard.bus.messages import (
    CatalogueHealth,
    FileQueued,
    Message,
    Order,
    Plan,
    PlanRequest,
    QueueFile,
)
from postcard.config import Config
from postcard.database import is_damage
from postcard.downlink import orders, outbox
from postcard.downlink.instruments import queue_file
from postcard.downlink.picking import evenly_spaced
from postcard.downlink.planner import Planner
from postcard.errors import InputError
from postcard.models.files import load_model
from postcard.science.attributes import Attributes
from postcard.science.model import Model
from postcard.science.request import Request, Selection
from postcard.state import StateFolder
from postcard.store.catalogue import Catalogue
from postcard.store.recovery import open_ready
from postcard.store.shelf import ModelShelf
from postcard.units import format_size

_SEARCH_SHARE = 0.6
"""Of the deadline. The rest is for encoding and writing the files."""
_WARM_UP_FRAMES = 24
_QUEUE_SHARE = 4
"""Other instruments' files may wait in one part in this many of the quota."""


@dataclass
class Deadline:
    """Interrupts the search at a time, or at the same question as a recorded run was."""

    clock: Callable[[], float]
    until_s: float
    cut_off: int | None
    asked: int = 0

    def __call__(self) -> bool:
        self.asked += 1
        if self.cut_off is None and self.clock() >= self.until_s:
            self.cut_off = self.asked
        return self.cut_off is not None and self.asked >= self.cut_off


@dataclass
class Scheduler:
    config: Config
    report: Callable[[EventCode, str], None]
    clock: Callable[[], float]
    perception_ok: bool = True

    def warm_up(self) -> None:
        """Load the solver and compile its kernels now, rather than against a deadline."""
        model, frames = load_model(), np.arange(_WARM_UP_FRAMES)
        along = frames.astype(np.float64)
        descriptor = np.rint(50 * np.sin(np.outer(along, 1 + np.arange(len(model.columns)))))
        ones, quality = np.ones_like(frames), np.ones(len(frames))
        attributes = Attributes(
            frames, 0 * ones, ones, along, along, along, along, quality, descriptor, model.id
        )
        self._choose(model, attributes, Request(9, 2 + frames % 2, known=frames == 0))

    def handle(self, message: Message) -> Message | None:
        """No answer, if the catalogue is not there or cannot be written; the asker asks again."""
        if isinstance(message, CatalogueHealth):
            self.perception_ok = message.perception_ok
            return None
        try:
            # Opened for each message, as the catalogue may have been rebuilt since the last.
            catalogue = open_ready(StateFolder(self.config.state_dir))
            if catalogue is None:
                return None
            with catalogue:
                return self._answer(catalogue, message)
        except (OSError, sqlite3.Error) as error:
            code = EventCode.STATE_DAMAGED if is_damage(error) else EventCode.STORE_FULL
            self.report(code, f"the scheduler cannot use the store: {error}")
            return None

    def _answer(self, catalogue: Catalogue, message: Message) -> Message | None:
        outbox.settle(catalogue)
        if isinstance(message, PlanRequest):
            plan = outbox.latest_plan(catalogue)
            repeated = plan and plan.pass_number == message.pass_number
            return plan if repeated else self._plan(catalogue, message)
        if isinstance(message, Order):
            before = catalogue.model_id
            outcome = orders.obey(catalogue, self.config, message)
            if catalogue.model_id != before:
                self.report(EventCode.MODEL_ACTIVATED, outcome.text)
            return outcome
        if isinstance(message, QueueFile):
            try:
                queue_file(catalogue, message, self.config.store.quota // _QUEUE_SHARE)
            except InputError as error:
                self.report(EventCode.FILE_REFUSED, str(error))
                return FileQueued(name=message.name, refusal=printable(str(error)))
            return FileQueued(name=message.name)
        return None

    def _plan(self, catalogue: Catalogue, request: PlanRequest) -> Plan:
        started_s = self.clock()
        allowed_s = math.inf if request.deadline_s is None else request.deadline_s
        deadline = Deadline(self.clock, started_s + _SEARCH_SHARE * allowed_s, request.cut_off)
        model = self._model(catalogue)
        horizon = self._horizon(catalogue) if request.horizon is None else request.horizon
        planner = Planner(
            catalogue,
            model,
            orders.scheduler_settings(catalogue, self.config),
            lambda attributes, wanted: self._choose(model, attributes, wanted),
            lambda frame: orders.partner_of(catalogue, self.config, frame),
        )
        draft = planner.draft(request, horizon, deadline)
        plan = Plan(
            pass_number=request.pass_number,
            files=list(draft.files),
            choices=draft.cargo.choices,
            information_nats=draft.information_nats,
            model_id=model.id,
            horizon=horizon if horizon >= 0 else None,
            cut_off=deadline.cut_off,
        )
        outbox.commit(catalogue, draft, plan, horizon)

        name = f"pass {plan.pass_number}"
        took_s = self.clock() - started_s
        self.report(EventCode.PASS_PLANNED, f"{name}: {len(plan.choices)} frames in {took_s:.3f} s")
        if plan.cut_off is not None:
            self.report(EventCode.PLANNING_CUT_OFF, f"{name}: cut off at step {plan.cut_off}")
        if draft.frames_waiting and not draft.cargo.parcels:
            room = format_size(request.free_bytes)
            self.report(EventCode.BUDGET_TOO_SMALL, f"{name}: no picture fits in {room}")
        return plan

    def _model(self, catalogue: Catalogue) -> Model:
        """Without the flying model no descriptor counts, and the built-in one goes by position."""
        try:
            return ModelShelf(catalogue.state).load(catalogue.model_id)
        except InputError:
            return load_model()

    def _horizon(self, catalogue: Catalogue) -> int:
        """The last frame to consider. Those still waiting for perception wait for the next pass,
        unless perception is down or nothing else could be sent.
        """
        waiting = catalogue.value("SELECT min(frame) FROM frames WHERE pending")
        described = "SELECT 1 FROM frames WHERE disk_bytes > 0 AND frame < ? AND delivery = 0"
        sendable = f"{described} AND NOT partner AND NOT excluded AND fault = 0 LIMIT 1"
        if waiting is not None and self.perception_ok and catalogue.value(sendable, waiting):
            return int(waiting) - 1
        return catalogue.last_frame

    def _choose(self, model: Model, attributes: Attributes, request: Request) -> Selection:
        try:
            from postcard.science.choice import choose

            return choose(model, attributes, request)
        except Exception as error:  # whatever is broken, the pass must not go empty
            self.report(EventCode.SELECTION_FAILED, f"sending periodic frames instead: {error!r}")
            return evenly_spaced(attributes, request)

"""A recording's passes and commands, decided again by the flight code, without sockets."""

import tempfile
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path

from msgspec.structs import replace

from postcard.bus import commands
from postcard.bus.events import EventCode
from postcard.bus.messages import (
    Delivered,
    Described,
    Evicted,
    Fix,
    Message,
    Numbered,
    Order,
    Outcome,
    Plan,
    PlanRequest,
    QueueFile,
)
from postcard.config import Config, StoreSettings
from postcard.downlink.scheduler import Scheduler
from postcard.errors import InputError
from postcard.models.files import model_from_bytes
from postcard.recorder.channels import Setup
from postcard.science.model import Model
from postcard.settings import convert
from postcard.state import StateFolder
from postcard.store.keeper import Keeper
from postcard.store.shelf import ModelShelf
from postcard.store.worker import Worker
from postcard.units import Duration, Size

_UNBOUNDED = StoreSettings(quota=Size(10**15), free_floor=Size(0), batch_wait=Duration(0))


def rerun(
    recorded: Iterator[Message | Setup],
    warn: Callable[[str], None],
    model: Model | None = None,
    config: Config | None = None,
) -> Iterator[Plan]:
    """The plans that this version makes, under another model or config if one is given.

    What timing decided is taken from the recording: which frames were described in time, which
    were evicted, and where a deadline cut the search.
    """
    setup = next(recorded, None)
    if not isinstance(setup, Setup):
        raise InputError("the recording is empty or has lost its start; give its whole folder")
    with tempfile.TemporaryDirectory() as scratch:
        plain = setup.config | {"state_dir": scratch, "link": {}}
        base = config or convert(plain, Config, "the recording's config")
        rover = _Rover(replace(base, state_dir=Path(scratch), store=_UNBOUNDED, model=None), warn)
        with rover.keeper.catalogue:
            for message in chain([setup], recorded):
                if isinstance(message, Setup):
                    if flying := model or (message.model and model_from_bytes(message.model)):
                        rover.fly(flying)
                elif plan := rover.take(message):
                    yield plan


class _Rover:
    def __init__(self, config: Config, warn: Callable[[str], None]) -> None:
        def report(code: EventCode, text: str) -> None:
            if code.severity == "error":
                warn(text)

        self._state = StateFolder(config.state_dir)
        self._state.create()
        self.keeper = Keeper(config, report, 0.0)
        self._scheduler = Scheduler(config, report, lambda: 0.0)
        self._worker = Worker(config, "rerun")
        self._requests: dict[int, PlanRequest] = {}
        self._orders: dict[int, Order] = {}
        self._changes = 0

    def fly(self, model: Model) -> None:
        self._changes += 1
        ModelShelf(self._state).activate(model, self._changes)
        self.keeper.catalogue.use_model(model.id)

    def take(self, message: Message) -> Plan | None:
        catalogue = self.keeper.catalogue
        match message:
            case Numbered() | Fix():
                self.keeper.step(message, 0.0)
            case Described(frame=frame):
                if catalogue.value("SELECT pending FROM frames WHERE frame = ?", frame):
                    with catalogue.transaction():
                        catalogue.attach([self._worker.describe(frame, catalogue.model_id)])
            case Evicted(frames=frames):
                kept = set(catalogue.column("SELECT frame FROM frames WHERE disk_bytes > 0"))
                with catalogue.transaction():
                    catalogue.erase(kept.intersection(frames))
            case Order(command=commands.ActivateModel() | commands.RollBackModel()):
                pass  # the next Setup has the model itself
            case Order():
                self._orders[message.id] = message
            case Outcome() if message.id in self._orders:
                self._scheduler.handle(self._orders.pop(message.id))
            case QueueFile():
                self._scheduler.handle(message)
            case Delivered():
                self._deliver(message)
            case PlanRequest():
                self._requests.setdefault(message.pass_number, message)
            case Plan() if message.pass_number in self._requests:
                return self._plan(message)
        return None

    def _deliver(self, recorded: Delivered) -> None:
        """Files that the recorded run never sent stay in flight, which conditions plans alike."""
        for path in list(self._state.outbox.iterdir()):
            if path.name in recorded.files:
                path.replace(self._state.acknowledged / path.name)
        self._scheduler.handle(recorded)

    def _plan(self, recorded: Plan) -> Plan | None:
        request = self._requests.pop(recorded.pass_number)
        horizon = -1 if recorded.horizon is None else recorded.horizon
        repeat = replace(request, deadline_s=None, horizon=horizon, cut_off=recorded.cut_off)
        plan = self._scheduler.handle(repeat)
        return plan if isinstance(plan, Plan) else None

"""The supervisor's decisions: what to start, what to kill, and whether all is well."""

import math
import signal
from collections import deque
from dataclasses import dataclass

from msgspec.structs import replace

from postcard.bus.events import EventCode
from postcard.bus.messages import (
    CatalogueHealth,
    Event,
    Heartbeat,
    Message,
    ProcessHealth,
    RadioHealth,
    Status,
)
from postcard.processes.table import Kind

FIRST_DELAY_S, LONGEST_DELAY_S = 0.1, 30.0
STEADY_S = 10.0
"""A process that has run this long starts its back-off afresh."""
_FAILURES = 5
_ORDER_WAIT_S = 120.0
_RECENT_EVENTS = 20


@dataclass
class _Child:
    kind: Kind
    due_s: float
    """When it is to be started or, once it has been, when it will count as hung."""
    pid: int | None = None
    listening_s: float | None = None
    restarts: int = 0
    failures: int = 0
    killed: bool = False
    fault: str = ""


class Roster:
    def __init__(self, kinds: dict[str, Kind], now_s: float) -> None:
        self._children = {name: _Child(kind, now_s) for name, kind in kinds.items()}
        self._order_until_s = now_s + _ORDER_WAIT_S
        self._catalogue: CatalogueHealth | None = None
        self._radio: RadioHealth | None = None
        self._events: deque[Event] = deque(maxlen=_RECENT_EVENTS)
        self._lost_cameras: dict[str, str] = {}

    def due_s(self) -> float:
        due = (
            max(child.due_s, self._order_until_s) if self._held(child) else child.due_s
            for child in self._children.values()
        )
        return min(due)

    def to_start(self, now_s: float) -> list[str]:
        return [
            name
            for name, child in self._children.items()
            if child.pid is None and now_s >= child.due_s
            if now_s >= self._order_until_s or not self._held(child)
        ]

    def _held(self, child: _Child) -> bool:
        """Order holds for a first start only, and not behind a process that has failed."""
        return (child.pid, child.restarts) == (None, 0) and any(
            other.kind.name in child.kind.after and other.listening_s is None and not other.restarts
            for other in self._children.values()
        )

    def started(self, name: str, pid: int, now_s: float) -> None:
        child = self._children[name]
        child.pid, child.due_s = pid, now_s + child.kind.start_s

    def hung(self, now_s: float) -> list[str]:
        """The processes that have been silent too long. Each is named once."""
        names = [n for n, child in self._children.items() if child.pid and now_s >= child.due_s]
        for name in names:
            self._children[name].due_s = math.inf
        return names

    def exited(self, name: str, code: int, now_s: float) -> float:
        """Returns the delay before the restart."""
        child = self._children[name]
        if child.listening_s is not None and now_s - child.listening_s >= STEADY_S:
            child.failures = 0
        delay_s: float = min(FIRST_DELAY_S * 2 ** min(child.failures, 20), LONGEST_DELAY_S)
        child.pid, child.listening_s, child.due_s = None, None, now_s + delay_s
        child.killed = code == -signal.SIGKILL
        child.restarts += 1
        child.failures += 1
        return delay_s

    def hear(self, message: Message | None, now_s: float) -> None:
        if isinstance(message, Heartbeat):
            child = self._children.get(message.process)
            if child and child.pid == message.pid:
                child.due_s = now_s + message.grace_s
                child.listening_s = now_s if child.listening_s is None else child.listening_s
                if now_s - child.listening_s >= STEADY_S:
                    child.fault = ""
        elif isinstance(message, CatalogueHealth):
            self._catalogue = message
        elif isinstance(message, RadioHealth):
            self._radio = message
        elif isinstance(message, Event):
            self._note(message)

    def _note(self, event: Event) -> None:
        self._events.append(event)
        if event.process not in self._children:
            return
        if event.code == EventCode.BAD_SETTING:
            self._children[event.process].fault = event.text
        elif event.code == EventCode.CAMERA_LOST:
            self._lost_cameras[event.process] = event.text
        elif event.code == EventCode.CAMERA_CONNECTED:
            self._lost_cameras.pop(event.process, None)

    def processes(self) -> list[ProcessHealth]:
        return [_health(name, child) for name, child in self._children.items()]

    def status(self) -> Status:
        processes = self.processes()
        problems = [
            f"{process.name} is {process.state}" + (f": {process.fault}" if process.fault else "")
            for process in processes
            if process.state != "running"
        ]
        problems += [f"{name}: {text}" for name, text in self._lost_cameras.items()]
        if self._catalogue and not self._catalogue.perception_ok:
            problems.append("perception is down, so frames are chosen by position alone")
        if self._catalogue and not self._catalogue.store_ok:
            problems.append("the store has no room for frames")
        if self._radio and not self._radio.link_ok:
            problems.append("the link's transport is failing")
        return Status(
            healthy=not problems,
            problems=problems,
            processes=processes,
            catalogue=self._catalogue,
            radio=self._radio,
            events=list(self._events),
        )


def _health(name: str, child: _Child) -> ProcessHealth:
    health = ProcessHealth(name, "running", child.pid, child.restarts, child.fault)
    if child.listening_s is not None:
        return health
    if child.failures >= _FAILURES and not child.killed:
        return replace(health, state="failed")
    if child.restarts:
        return replace(health, state="restarting")
    return replace(health, state="starting" if child.pid else "waiting")

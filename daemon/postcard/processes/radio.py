"""The radio process: passes, files, telemetry and commands. It keeps mission time."""

import math
import time
from contextlib import closing

from postcard.bus import messages
from postcard.bus.client import Node
from postcard.config import Config
from postcard.link.radio import Radio
from postcard.link.transport import Transport, open_transport
from postcard.state import StateFolder

HEALTH_S = 4.0
_LOOK_S = 1.0
_JUMP_S = 5.0
_LONGEST_TICK_S = 7 * 86400.0
_LATEST_S = 1e12


def serve(config: Config, node: Node) -> None:
    folder = StateFolder(config.state_dir)
    folder.create()
    real_time = config.clock == "system"
    with closing(open_transport(config.link)) as transport:
        radio = Radio(config.link, folder, transport, node.publish, node.report, real_time)
        node.subscribe(
            messages.Tick,
            messages.OpenPass,
            messages.Plan,
            messages.Outcome,
            messages.CatalogueHealth,
            messages.Status,
            messages.Event,
            messages.Fix,
        )
        _loop(radio, node, transport, SystemClock(radio) if real_time else BusClock(radio))


class SystemClock:
    """Mission time is the system's, which may be set at any moment."""

    def __init__(self, radio: Radio) -> None:
        self._radio = radio
        self._offset_s = time.time() - time.monotonic()

    def tick(self, time_s: float) -> None:
        """Ticks are for the other clock."""

    def work(self) -> tuple[float, bool]:
        """Returns how long to wait, and whether a tick has just been caught up with."""
        now_s, monotonic_s = time.time(), time.monotonic()
        if abs(now_s - monotonic_s - self._offset_s) > _JUMP_S:
            self._radio.note_jump(now_s)
        self._offset_s = now_s - monotonic_s
        wake = self._radio.work(now_s, monotonic_s)
        return min(wake.at_s - time.time(), wake.after_s), False


class BusClock:
    """Mission time follows Ticks, stopping at each moment between two at which work is due."""

    def __init__(self, radio: Radio) -> None:
        self._radio = radio
        self._now_s = self._target_s = radio.time_s
        self._ticking = self._owed = False

    def tick(self, time_s: float) -> None:
        if not abs(time_s) < _LATEST_S:
            return
        if not self._ticking:
            self._now_s = time_s
        elif not 0 <= time_s - self._now_s <= _LONGEST_TICK_S:
            self._radio.note_jump(time_s)
            self._now_s = time_s
        self._target_s, self._ticking, self._owed = time_s, True, True

    def work(self) -> tuple[float, bool]:
        wake = self._radio.work(self._now_s, time.monotonic(), scheduled=self._ticking)
        if wake.at_s <= self._now_s:
            return 0.0, False
        if wake.planning:
            return wake.after_s, False
        if self._now_s < self._target_s:
            self._now_s = min(wake.at_s, self._target_s)
            return 0.0, False
        owed, self._owed = self._owed, False
        return wake.after_s, owed


def _loop(radio: Radio, node: Node, transport: Transport, clock: SystemClock | BusClock) -> None:
    health_at = -math.inf
    while True:
        wait_s, caught_up = clock.work()
        if caught_up or time.monotonic() >= health_at:
            node.publish(radio.health())
            health_at = time.monotonic() + HEALTH_S
        descriptor = transport.fileno()
        wait_s = min(wait_s, _LOOK_S if descriptor is None else HEALTH_S)
        message = node.receive(max(wait_s, 0), [] if descriptor is None else [descriptor])
        if isinstance(message, messages.Tick):
            clock.tick(message.time_s)
        elif message is not None:
            radio.handle(message)
            if isinstance(message, messages.OpenPass):
                health_at = -math.inf

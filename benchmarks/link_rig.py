"""A radio and a ground terminal joined by simulated channels, in one process and simulated time."""

import math
import random
from collections.abc import Callable
from pathlib import Path

from postcard.bus.events import EventCode
from postcard.bus.messages import Message, OpenPass, Order, Outcome, Plan, PlanRequest
from postcard.link.radio import Radio
from postcard.link.settings import LinkSettings
from postcard.state import StateFolder
from postcard_ground.link.terminal import Terminal
from postcard_sim.channel import Channel, ChannelSettings

Planner = Callable[[PlanRequest], dict[str, bytes] | None]
CLEAN = ChannelSettings()


def filling(picture_bytes: int, seed: int = 0) -> Planner:
    """A manifest, then pictures of about this size until the pass is full to the byte."""

    def plan(request: PlanRequest) -> dict[str, bytes]:
        number, free = request.pass_number, request.free_bytes
        chance = random.Random(seed * 1_000_003 + number)
        files: dict[str, bytes] = {}
        while True:
            name = f"f{1000 * number + len(files)}-0.jpg" if files else f"m{number}"
            size = int(picture_bytes * chance.uniform(0.7, 1.3)) if files else free // 20
            while size > 0 and (excess := request.overhead.cost(name, size) - free) > 0:
                size -= max(excess // 2, 1)
            if size <= 0:
                return files
            files[name] = chance.randbytes(size)
            free -= request.overhead.cost(name, size)

    return plan


def once(files: dict[str, bytes]) -> Planner:
    return lambda request: files if request.pass_number == 0 else {}


class Rig:
    """It stands in for the radio's transport, and for a scheduler that obeys every order."""

    def __init__(
        self,
        root: Path,
        settings: LinkSettings,
        planner: Planner,
        down: ChannelSettings = CLEAN,
        up: ChannelSettings = CLEAN,
    ) -> None:
        self.settings, self.planner = settings, planner
        self.state, self.ground = StateFolder(root / "rover"), root / "ground"
        self.state.create()
        self.down, self.up = Channel(down), Channel(up)
        self.now_s = 0.0
        self.sent: list[tuple[float, bytes]] = []
        self.published: list[Message] = []
        self.events: list[tuple[EventCode, str]] = []
        self.planned: dict[str, tuple[bytes, int]] = {}
        self.arrived: dict[str, tuple[bytes, int]] = {}
        self.orders: dict[int, Order] = {}
        self._answered = 0
        self.restart_rover()
        self.terminal = Terminal(self.ground, settings, self._on_file)

    def restart_rover(self) -> None:
        self.radio = Radio(self.settings, self.state, self, self.published.append, self._report)

    def restart_ground(self) -> None:
        self.terminal.close()
        self.terminal = Terminal(self.ground, self.settings, self._on_file)

    def _report(self, code: EventCode, text: str) -> None:
        self.events.append((code, text))

    def _on_file(self, name: str, data: bytes, pass_number: int) -> None:
        self.arrived[name] = data, pass_number

    def send(self, packet: bytes) -> None:
        self.sent.append((self.now_s, packet))
        self.down.send(packet, self.now_s)

    def receive(self) -> list[bytes]:
        return self.up.receive(self.now_s)

    def fileno(self) -> None:
        return None

    def close(self) -> None:
        self.terminal.close()

    def _answer(self, message: Message) -> None:
        if isinstance(message, Order):
            self.orders[message.id] = message
            self.radio.handle(Outcome(id=message.id, done=True))
        if isinstance(message, PlanRequest) and (files := self.planner(message)) is not None:
            for name, data in files.items():
                (self.state.outbox / name).write_bytes(data)
                self.planned[name] = data, message.pass_number
            self.radio.handle(plan_of(message.pass_number, list(files)))

    def work(self) -> float:
        """Let the radio do all that is due now. Returns when it next has work."""
        while True:
            wake = self.radio.work(self.now_s, self.now_s)
            if wake.at_s > self.now_s and self._answered == len(self.published):
                return min(wake.at_s, self.now_s + wake.after_s)
            while self._answered < len(self.published):
                self._answered += 1
                self._answer(self.published[self._answered - 1])

    def exchange(self) -> None:
        """The ground takes what has arrived, and replies."""
        self.terminal.receive(self.down.receive(self.now_s), self.now_s)
        for packet in self.terminal.uplink(self.now_s):
            self.up.send(packet, self.now_s)

    def run_pass(self, budget_bytes: int, plan: bool = True) -> None:
        """An unplanned pass in which no time goes by, and the ground's reply."""
        self.radio.handle(OpenPass(budget_bytes=budget_bytes, plan=plan))
        self.work()
        self.exchange()

    def run_until(self, end_s: float, ground_every_s: float = 60.0) -> None:
        while self.now_s < end_s:
            ground_s = (math.floor(self.now_s / ground_every_s) + 1) * ground_every_s
            self.now_s = min(self.work(), ground_s, end_s)
            if self.now_s >= min(ground_s, end_s):
                self.exchange()

    def pass_bytes(self) -> dict[int, int]:
        """Counted at the transport, apart from anything that the radio says."""
        totals: dict[int, int] = {}
        for _, packet in self.sent:
            number = int.from_bytes(packet[6:8], "big")
            totals[number] = totals.get(number, 0) + len(packet) + self.settings.framing_bytes
        return totals

    def further_passes(self) -> dict[str, float]:
        """For each planned file, the passes after its own that it took to arrive intact."""
        return {
            name: self.arrived[name][1] - number
            if name in self.arrived and self.arrived[name][0] == data
            else math.inf
            for name, (data, number) in self.planned.items()
        }


def plan_of(pass_number: int, files: list[str]) -> Plan:
    return Plan(
        pass_number=pass_number,
        files=files,
        choices=[],
        information_nats=0.0,
        model_id="0" * 8,
        horizon=None,
        cut_off=None,
    )

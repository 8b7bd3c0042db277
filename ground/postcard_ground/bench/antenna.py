"""The ground's end of the link, behind a simulated channel. It counts what the rover transmits."""

from contextlib import suppress
from dataclasses import dataclass

from msgspec.structs import replace

from postcard.link.contacts import Window
from postcard.link.packets import Malformed, unpack_down
from postcard.link.transport import Transport
from postcard_ground.bench.scenario import Scenario
from postcard_ground.link.terminal import Terminal
from postcard_sim.channel import Channel


@dataclass
class Usage:
    """One pass: the budget that the scenario gave it, and the bytes that left the rover."""

    budget_bytes: int
    sent_bytes: int = 0


class Antenna:
    def __init__(
        self,
        scenario: Scenario,
        windows: list[Window],
        transport: Transport,
        terminal: Terminal,
        framing_bytes: int,
    ) -> None:
        outages = tuple((one.at, one.at + one.lasts) for one in scenario.faults_of("outage"))
        channel = replace(scenario.channel, outages=scenario.channel.outages + outages)
        self._down = Channel(replace(channel, seed=2 * channel.seed))
        self._up = Channel(replace(channel, seed=2 * channel.seed + 1))
        self._windows, self._framing_bytes = windows, framing_bytes
        self._transport, self._terminal = transport, terminal
        self.usage: dict[int, Usage] = {}

    @property
    def descriptors(self) -> list[int]:
        descriptor = self._transport.fileno()
        return [] if descriptor is None else [descriptor]

    def listen(self, time_s: float) -> None:
        for packet in self._transport.receive():
            self._down.send(packet, time_s)
            with suppress(Malformed):  # a real radio's damage hides which pass it belongs to
                number = unpack_down(packet)[1]
                if number not in self.usage:
                    self.usage[number] = Usage(self._budget_bytes(time_s))
                self.usage[number].sent_bytes += len(packet) + self._framing_bytes

    def exchange(self, time_s: float) -> None:
        """Deliver what has crossed the channel by now, both ways."""
        self.listen(time_s)
        self._terminal.receive(self._down.receive(time_s), time_s)
        for packet in self._terminal.uplink(time_s):
            self._up.send(packet, time_s)
        for packet in self._up.receive(time_s):
            self._transport.send(packet)

    def _budget_bytes(self, time_s: float) -> int:
        begun = [window for window in self._windows if window.start_s <= time_s]
        return begun[-1].budget_bytes if begun else 0

"""One direction of a radio link, with seeded faults. The caller keeps the time."""

import heapq
import random
from typing import Annotated

from msgspec import Meta

from postcard.settings import Section

Probability = Annotated[float, Meta(ge=0, le=1)]
_MOST_PLACES_LATE = 8


class ChannelSettings(Section, frozen=True):
    """The probabilities are per packet. Nothing sent in an outage, (start_s, end_s), arrives."""

    seed: int = 0
    loss: Probability = 0.0
    corruption: Probability = 0.0
    reordering: Probability = 0.0
    delay_s: Annotated[float, Meta(ge=0)] = 0.0
    outages: tuple[tuple[float, float], ...] = ()

    def __post_init__(self) -> None:
        if any(end_s < start_s for start_s, end_s in self.outages):
            raise ValueError("an outage ends before it starts; write it as [start_s, end_s]")


class Channel:
    """A corrupted packet has up to eight bits flipped.

    A reordered one falls up to eight places behind, among the packets that are received with it.
    """

    def __init__(self, settings: ChannelSettings) -> None:
        self._settings = settings
        self._random = random.Random(settings.seed)
        self._in_flight: list[tuple[float, int, float, bytes]] = []
        self._sent = 0

    def __len__(self) -> int:
        return len(self._in_flight)

    def send(self, packet: bytes, now_s: float) -> None:
        settings, chance = self._settings, self._random
        lost, corrupted, reordered = (
            chance.random() < p for p in (settings.loss, settings.corruption, settings.reordering)
        )
        if lost or any(start_s <= now_s < end_s for start_s, end_s in settings.outages):
            return
        self._sent += 1
        place = self._sent + (chance.randint(1, _MOST_PLACES_LATE) + 0.5 if reordered else 0)
        content = self._corrupt(packet) if corrupted else packet
        heapq.heappush(self._in_flight, (now_s + settings.delay_s, self._sent, place, content))

    def _corrupt(self, packet: bytes) -> bytes:
        damaged, bits = bytearray(packet), 8 * len(packet)
        for bit in self._random.sample(range(bits), min(self._random.randint(1, 8), bits)):
            damaged[bit // 8] ^= 1 << bit % 8
        return bytes(damaged)

    def receive(self, now_s: float) -> list[bytes]:
        arrived = []
        while self._in_flight and self._in_flight[0][0] <= now_s:
            arrived.append(heapq.heappop(self._in_flight)[2:])
        return [packet for _, packet in sorted(arrived)]

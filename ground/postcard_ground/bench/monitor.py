"""What the bench learns from the rover's bus, and the times that it takes from it."""

from collections import deque

from postcard.bus.messages import (
    CatalogueHealth,
    Message,
    Plan,
    Pong,
    RadioHealth,
    Receipt,
    Status,
)

HEARD = (CatalogueHealth, Plan, Pong, RadioHealth, Receipt, Status)


class Monitor:
    """`now_s` is monotonic time. Frames that wait through a recovery count toward no latency."""

    def __init__(self) -> None:
        self.catalogue: CatalogueHealth | None = None
        self.radio: RadioHealth | None = None
        self.pids: dict[str, int | None] = {}
        self.planned: set[str] = set()
        self.pong: int | None = None
        self.latencies_s: list[float] = []
        self.recoveries_s: list[float] = []
        self.running = False
        self._harmed_s: float | None = None
        self._unreceipted: deque[tuple[int, float]] = deque()

    def note_frame(self, number: int, now_s: float) -> None:
        if self.running:
            self._unreceipted.append((number, now_s))

    def note_harm(self, now_s: float | None) -> None:
        """A process or the power has gone. The recovery is timed from `now_s`, once known."""
        self.running, self._harmed_s = False, now_s
        self._unreceipted.clear()

    def hear(self, message: Message | None, now_s: float) -> None:
        match message:
            case CatalogueHealth():
                self.catalogue = message
            case RadioHealth():
                self.radio = message
            case Plan():
                self.planned.update(message.files)
            case Pong():
                self.pong = message.token
            case Receipt():
                while self._unreceipted and self._unreceipted[0][0] < message.next_sequence:
                    self.latencies_s.append(now_s - self._unreceipted.popleft()[1])
            case Status() if all(process.state == "running" for process in message.processes):
                pids = {process.name: process.pid for process in message.processes}
                if pids != self.pids:  # or else it was sent before the harm took effect
                    self.pids, self.running = pids, True
                    if self._harmed_s is not None:
                        self.recoveries_s.append(now_s - self._harmed_s)
                    self._harmed_s = None

"""One scenario, step by step on the simulator's clock."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count

from postcard.bus.client import Node, random_id
from postcard.bus.messages import Message, Panorama, Ping, StatusRequest, Tick
from postcard.bus.publisher import FramePublisher
from postcard.capture import Capture
from postcard_ground.archive import Archive
from postcard_ground.bench.antenna import Antenna
from postcard_ground.bench.camera import Camera
from postcard_ground.bench.monitor import HEARD, Monitor
from postcard_ground.bench.rig import Rig
from postcard_ground.bench.rover import Miss, Rover
from postcard_ground.bench.scenario import Scenario
from postcard_ground.bench.timeline import Timeline

_CAMERA = "navcam"
_REPEAT_S = 0.1
_PAST_S = 1e-3
"""Ticks lie just past a step, so that the radio's answer covers all that was due at it."""


@dataclass
class Run:
    """In lock step, time waits for the rover. At a pace, the rover has to keep up."""

    scenario: Scenario
    rig: Rig
    timeline: Timeline
    node: Node
    rover: Rover
    camera: Camera
    antenna: Antenna
    archive: Archive
    monitor: Monitor = field(default_factory=Monitor)
    time_s: float = 0.0
    owed: set[str] | None = None
    """The files that had been planned when the scenario closed."""

    def __post_init__(self) -> None:
        self._publisher = FramePublisher(self.node, _CAMERA)
        self._harms = deque(self.scenario.faults_of("kill", "power"))
        self._power_back_s = 0.0

    def play(self) -> None:
        self.rover.power_on()
        self._until(self._subscribe, "the bus to answer")
        self._until(lambda: self.monitor.running, "the daemon to start", StatusRequest())
        if self.rig.camera:
            self._until(self._has_frame, "the camera's first frame", StatusRequest())
        pace, started_s = self.rig.pace_of(self.scenario), time.monotonic()
        for step in count():
            if pace != "lock-step":
                self._idle(started_s + step * self.scenario.step / pace)
            before_s = self.time_s if step else -float("inf")
            self.time_s = step * self.scenario.step
            self._step(before_s, pace == "lock-step" or self.time_s >= self.timeline.give_up_s)
            if self._is_over():
                break
        self._catch_up()
        self._await_descriptors()

    def _subscribe(self) -> bool:
        try:
            self.node.subscribe(*HEARD, address=_CAMERA, timeout_s=1)
        except TimeoutError:
            return False
        return True

    def _has_frame(self) -> bool:
        return self.monitor.catalogue is not None and self.monitor.catalogue.published > 0

    def _step(self, before_s: float, waiting: bool) -> None:
        if not self.rover.powered and self.time_s >= self._power_back_s:
            self.rover.power_on()
            self.monitor.note_harm(time.monotonic())
            if waiting:
                self._await_recovery()
        for item in self.camera.until(self.time_s, self.rover.powered):
            self._publish(item, waiting)
        if waiting and self.rover.powered and self.timeline.plans_between(before_s, self.time_s):
            self._await_descriptors()
        self.node.publish(self._tick())
        self._harm()  # now, so that it falls in the middle of the work just given
        if waiting and self.rover.powered:
            self._catch_up()
        elif not self.monitor.running:
            self.node.publish(StatusRequest())
        self.antenna.exchange(self.time_s)

    def _publish(self, item: Capture | Message, waiting: bool) -> None:
        if isinstance(item, Capture):
            if waiting:
                self._until(lambda: not self._publisher.full, "room for a frame")
            self.monitor.note_frame(len(self.camera.shots) - 1, time.monotonic())
            self._publisher.publish(item)
            return
        self.node.publish(item)
        if waiting and isinstance(item, Panorama):
            self._drain("localiser")
            self._drain("catalogue")

    def _harm(self) -> None:
        """One at a time: a harm that falls in another's recovery waits for its end."""
        if not (self._harms and self._harms[0].at <= self.time_s and self.monitor.running):
            return
        fault = self._harms.popleft()
        if pid := self.monitor.pids.get(fault.process or ""):
            self.monitor.note_harm(time.monotonic())
            self.rover.kill(pid)
        else:
            self.monitor.note_harm(None)
            self.rover.power_off()
            self._power_back_s = self.time_s + fault.lasts

    def _is_over(self) -> bool:
        radio, timeline = self.monitor.radio, self.timeline
        if self._harms or not (self.rover.powered and self.monitor.running and radio):
            return False
        late = self.time_s >= timeline.give_up_s
        closed = radio.time_s > timeline.close_s and not radio.pass_open
        if self.owed is None and (closed or late):
            self.owed = set(self.monitor.planned)
        return self.owed is not None and (late or self.owed <= self.archive.file_names())

    def _tick(self) -> Tick:
        return Tick(time_s=self.time_s + _PAST_S)

    def _await_recovery(self) -> None:
        self._until(lambda: self.monitor.running, "the daemon to recover", StatusRequest())

    def _catch_up(self) -> None:
        def radio_is_done() -> bool:
            return self.monitor.radio is not None and self.monitor.radio.time_s > self.time_s

        self._await_recovery()
        self._until(lambda: self._publisher.settled, "a frame's receipt")
        self._until(radio_is_done, "the radio", self._tick())

    def _await_descriptors(self) -> None:
        def described() -> bool:
            health = self.monitor.catalogue
            if health is None or health.published < len(self.camera.shots):
                return False
            return self.rig.camera is not None or not health.waiting

        self.monitor.catalogue = None
        self._until(described, "frames to be described", StatusRequest())

    def _drain(self, process: str) -> None:
        ping = Ping(process=process, token=random_id())
        self._until(lambda: self.monitor.pong == ping.token, f"the {process}", ping)

    def _until(self, done: Callable[[], bool], what: str, asking: Message | None = None) -> None:
        give_up_s, ask_s = time.monotonic() + self.rig.patience, 0.0
        while not done():
            now_s = time.monotonic()
            if now_s >= give_up_s:
                raise Miss(f"at {self.time_s:g} s, waited {self.rig.patience:g} s for {what}")
            if asking and now_s >= ask_s:
                self.node.publish(asking)
                ask_s = now_s + _REPEAT_S
            self._listen(_REPEAT_S)

    def _idle(self, until_s: float) -> None:
        heard = True
        while (wait_s := until_s - time.monotonic()) > 0 or heard:
            heard = self._listen(min(wait_s, _REPEAT_S))

    def _listen(self, wait_s: float) -> bool:
        message = self.node.receive(wait_s, self.antenna.descriptors)
        self.monitor.hear(message, time.monotonic())
        self._publisher.handle(message)
        self.antenna.listen(self.time_s)
        self.rover.booting &= not self.monitor.running
        self.rover.check()
        return message is not None

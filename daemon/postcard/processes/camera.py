"""A camera's process: reads its driver and publishes the frames."""

import json
import time
import zlib
from contextlib import suppress
from typing import Any

import msgspec

from postcard.bus.client import Node
from postcard.bus.events import EventCode
from postcard.bus.messages import Gnss, Message, Odometry, Receipt, Tick
from postcard.bus.publisher import FramePublisher
from postcard.camera.drivers import Items, Offer, SpoolDriver, load_driver
from postcard.camera.ledger import Ledger
from postcard.camera.odometry import Odometer
from postcard.camera.settings import CameraSettings
from postcard.camera.shutter import Shutter
from postcard.capture import Capture, Driver, Pose, Unreadable
from postcard.config import Config
from postcard.durable import write_durably

_FIRST_RETRY_S, _LONGEST_RETRY_S = 0.25, 5.0
_OPENING_S = 300.0
_ROUTE = "route-v1.json"
_SAVE_ROUTE_M, _SAVE_ROUTE_S = 0.5, 1.0
_MESSAGES_A_TURN = 1000


def serve(config: Config, node: Node) -> None:
    camera = config.camera(node.instance)
    assert camera is not None
    driver, settings = load_driver(camera, config.folder)
    if driver.live:
        node.subscribe(Receipt, Odometry, Gnss, Tick, address=camera.name)
        _Live(config, camera, node, driver, settings).run()
    node.subscribe(Receipt, address=camera.name)
    with node.busy(_OPENING_S):
        items = driver.read(settings)
    _play(camera, node, items)
    while True:
        node.receive()


def _play(camera: CameraSettings, node: Node, items: Items) -> None:
    """Publish a source that can wait, leaving out what an earlier run had published."""
    source = (camera.driver, camera.options, camera.trigger)  # another source starts from its own 0
    boot = zlib.crc32(json.dumps(source, sort_keys=True, default=str).encode())
    publisher = FramePublisher(node, camera.name, boot)
    shutter = Shutter(camera, node.report)
    to_skip = publisher.resume()
    for item in items:
        while (message := node.receive(0)) is not None:
            publisher.handle(message)
        publisher.handle(None)
        frame: Capture | Unreadable | None = item if isinstance(item, Unreadable) else None
        other = item
        if isinstance(item, Capture):
            frame, other = shutter.expose(item, item.time_s, item.pose)
        shutter.hear(other, 0.0)
        if to_skip:
            to_skip -= frame is not None
            continue
        if frame is not None:
            publisher.wait_for_room()
            publisher.publish(frame)
        if isinstance(other, Message):
            node.publish(other)
    publisher.finish()
    node.report(EventCode.CAMERA_FINISHED, f"{camera.name} sent {publisher.sequence} frames")


class _Live:
    """Reads a camera for ever, connecting again whenever it goes away."""

    def __init__(
        self, config: Config, camera: CameraSettings, node: Node, driver: Driver[Any], settings: Any
    ) -> None:
        self._config, self._name, self._node = config, camera.name, node
        self._driver, self._settings = driver, settings
        self._folder = config.state_dir / "cameras" / camera.name
        self._folder.mkdir(parents=True, exist_ok=True)
        self._shutter = Shutter(camera, node.report, self._saved_route())
        self._saved_pose, self._next_save_s = self._shutter.odometer.pose, 0.0
        spool = isinstance(driver, SpoolDriver)
        self._publisher = FramePublisher(node, camera.name, boot=0 if spool else None)
        self._ledger = Ledger(self._folder / "taken", self._publisher.resume()) if spool else None
        self._fault: str | None = ""

    def run(self) -> None:
        retry_s = _FIRST_RETRY_S
        while True:
            try:
                for item in self._connect():
                    self._listen(0)
                    self._take(item)
                fault = "the stream ended"
            except Exception as error:  # drivers, a third party's among them, may raise anything
                fault = str(error) or type(error).__name__
            retry_s = _FIRST_RETRY_S if self._fault is None else min(2 * retry_s, _LONGEST_RETRY_S)
            if fault != self._fault:
                self._node.report(EventCode.CAMERA_LOST, f"{self._name}: {fault}")
            self._fault = fault
            retry_at = time.monotonic() + retry_s
            while time.monotonic() < retry_at:
                self._listen(_FIRST_RETRY_S)

    def _connect(self) -> Items:
        if isinstance(self._driver, SpoolDriver) and self._ledger:
            return self._driver.read_new(self._settings, self._ledger.taken)
        return self._driver.read(self._settings)

    def _listen(self, wait_s: float) -> None:
        for _ in range(_MESSAGES_A_TURN):
            message = self._node.receive(wait_s)
            self._publisher.handle(message)
            self._shutter.hear(message, time.monotonic())
            if message is None:
                break
            wait_s = 0
        self._save_route()

    def _take(self, item: msgspec.Struct | None) -> None:
        now_s = time.monotonic()
        if not isinstance(item, Capture | Offer | Unreadable):
            self._shutter.hear(item, now_s)
            if isinstance(item, Pose | Message):
                self._node.publish(Odometry(pose=item) if isinstance(item, Pose) else item)
            return
        if self._fault is not None:
            self._fault = None
            self._node.report(EventCode.CAMERA_CONNECTED, f"{self._name} gives frames")
        if isinstance(item, Unreadable):
            self._publisher.publish(item)
            return
        clock_s = self._shutter.tick_s if self._config.clock == "bus" else time.time()
        time_s, pose = self._shutter.stamp(item, now_s, clock_s)
        frame, view = self._shutter.expose(item, time_s, pose, None if self._ledger else now_s)
        if self._ledger and isinstance(item, Offer):
            while self._publisher.full:
                self._listen(_FIRST_RETRY_S)
            self._ledger.note(item.key, self._publisher.sequence + (frame is not None))
        if frame is not None:
            self._publisher.publish(frame)
        if view is not None:
            self._node.publish(view)

    def _saved_route(self) -> Odometer:
        """Odometry often restarts with the computer, and the route must not start again with it."""
        with suppress(OSError, msgspec.DecodeError):
            return msgspec.json.decode((self._folder / _ROUTE).read_bytes(), type=Odometer)
        return Odometer(origin=self._config.localiser.origin if self._config.localiser else None)

    def _save_route(self) -> None:
        odometer = self._shutter.odometer
        moved_m = abs((odometer.pose.distance_m or 0) - (self._saved_pose.distance_m or 0))
        if moved_m >= _SAVE_ROUTE_M and time.monotonic() >= self._next_save_s:
            self._saved_pose, self._next_save_s = odometer.pose, time.monotonic() + _SAVE_ROUTE_S
            with suppress(OSError):  # the catalogue reports a full disk; frames must keep flowing
                write_durably(self._folder / _ROUTE, msgspec.json.encode(odometer))

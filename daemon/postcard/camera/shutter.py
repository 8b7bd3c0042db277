"""From what a driver yields to what its camera publishes. No socket or clock is touched here."""

import math
from collections.abc import Callable

import msgspec
from msgspec.structs import replace

from postcard.bus.events import EventCode
from postcard.bus.messages import Gnss, Odometry, Panorama, Tick
from postcard.camera.calibration import Calibration
from postcard.camera.drivers import Offer
from postcard.camera.odometry import Odometer, Track
from postcard.camera.settings import CameraSettings, Mounting
from postcard.camera.trigger import Trigger
from postcard.capture import Capture, Pose, Unreadable
from postcard.errors import InputError

FROZEN_FRAMES = 5
BLIND_PERIOD_S = 10.0
"""A distance trigger that has no odometry takes a frame this often, rather than none."""


class Shutter:
    """Gives frames their time and pose, picks them by the triggers, and sets them upright.

    `now_s` is monotonic time, and `clock_s` the time to give a frame that has none, if any.
    """

    def __init__(
        self,
        camera: CameraSettings,
        report: Callable[[EventCode, str], None],
        odometer: Odometer | None = None,
    ) -> None:
        self.odometer = odometer or Odometer()
        self.calibration = camera.calibration.load() if camera.calibration else None
        self.tick_s: float | None = None
        self._camera, self._report = camera, report
        self._mounting = camera.mounting or Mounting()
        self._trigger = Trigger(camera.trigger) if camera.trigger else None
        self._skyline = Trigger(camera.skyline_trigger) if camera.skyline_trigger else None
        self._track = Track()
        self._own_odometry = False
        self._blind_shots, self._next_blind_s = 0, -math.inf
        self._last_data, self._repeats = b"", 0

    def hear(self, item: msgspec.Struct | None, now_s: float) -> None:
        """Take in what is not a frame. A driver's own odometry outranks that on the bus."""
        if isinstance(item, Tick):
            self.tick_s = item.time_s
        elif isinstance(item, Calibration) and not self._camera.calibration:
            self.calibration = item
        elif isinstance(item, Gnss) and self.odometer.raw is None:
            self._track.add(now_s, self.odometer.fix(item.lat, item.lon))
        elif isinstance(item, Pose):
            self._own_odometry = True
            self._track.add(now_s, self._follow(item))
        elif isinstance(item, Odometry) and not self._own_odometry:
            self._track.add(now_s, self._follow(item.pose))

    def _follow(self, raw: Pose) -> Pose:
        resets = self.odometer.resets
        pose = self.odometer.update(raw)
        if self.odometer.resets > resets:
            text = f"odometry started again; the route goes on from {pose.distance_m or 0:.1f} m"
            self._report(EventCode.ODOMETRY_RESET, text)
        return pose

    def stamp(
        self, item: Capture | Offer, now_s: float, clock_s: float | None
    ) -> tuple[float | None, Pose]:
        """The time and pose of a live frame."""
        age_s = item.age_s if isinstance(item, Offer) else 0.0
        time_s = clock_s - age_s if item.time_s is None and clock_s is not None else item.time_s
        if isinstance(item, Capture) and item.pose != Pose():
            self.hear(item.pose, now_s)
            return time_s, self.odometer.pose
        return time_s, self._track.at(min(now_s - age_s, self._track.end_s))

    def expose(
        self, item: Capture | Offer, time_s: float | None, pose: Pose, now_s: float | None = None
    ) -> tuple[Capture | Unreadable | None, Panorama | None]:
        """The frame to store and the view for the localiser, if each is due.

        Without `now_s`, as for a recording, a frame that the trigger cannot judge is kept.
        """
        stored = self._is_due(time_s, pose, now_s)
        skyline = self._skyline if self._skyline and self._skyline.can_tell(time_s, pose) else None
        sighted = bool(skyline and self.calibration and skyline.fires(time_s, pose))
        if not (stored or sighted):
            return None, None
        frame = item.load() if isinstance(item, Offer) else item
        if isinstance(frame, Unreadable):
            return frame if stored else None, None
        self._watch_for_freeze(frame.image.data)
        frame = Capture(frame.image, time_s, pose, frame.name)
        try:
            return self._upright(frame) if stored else None, self._view(frame) if sighted else None
        except InputError as error:
            return Unreadable(frame.name, str(error)) if stored else None, None

    def _is_due(self, time_s: float | None, pose: Pose, now_s: float | None) -> bool:
        if self._trigger is None:
            return True
        if self._trigger.can_tell(time_s, pose):
            return self._trigger.fires(time_s, pose)
        if now_s is None:
            return True
        if now_s < self._next_blind_s:
            return False
        self._blind_shots, self._next_blind_s = self._blind_shots + 1, now_s + BLIND_PERIOD_S
        if self._blind_shots == 2:
            self._report(
                EventCode.ODOMETRY_RESET,
                f"no odometry or time has come for trigger {self._camera.trigger}; "
                f"taking a frame every {BLIND_PERIOD_S:g} s until it does",
            )
        return True

    def _watch_for_freeze(self, data: bytes) -> None:
        self._repeats = self._repeats + 1 if data == self._last_data else 1
        self._last_data = data
        if self._repeats == FROZEN_FRAMES:
            text = f"{self._camera.name} gave the same picture {FROZEN_FRAMES} times running"
            self._report(EventCode.CAMERA_FROZEN, text)

    def _upright(self, frame: Capture) -> Capture:
        if not self._mounting.quarter_turns:
            return frame
        from postcard.camera.optics import turn

        return replace(frame, image=turn(frame.image, self._mounting.quarter_turns))

    def _view(self, frame: Capture) -> Panorama:
        from postcard.camera.optics import rectify, turn

        assert self.calibration is not None
        rectified, focal_px = rectify(frame.image, self.calibration)
        image = turn(rectified, self._mounting.quarter_turns)
        heading_deg = frame.pose.heading_deg
        return Panorama(
            encoding=image.encoding,
            width=image.width,
            height=image.height,
            time_s=frame.time_s,
            pose=frame.pose,
            focal_px=focal_px,
            heading_deg=None
            if heading_deg is None
            else (heading_deg + self._mounting.yaw_deg) % 360,
            payload=image.data,
        )

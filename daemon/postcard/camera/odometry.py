"""From raw odometry and satellite fixes to one unbroken route, and the pose at a given time."""

import bisect
import math

import msgspec

from postcard.capture import Pose

_EQUATOR_M, _ECCENTRICITY_SQUARED = 6378137.0, 6.69437999014e-3
_ODOMETRY_JITTER_M, _GNSS_JITTER_M = 0.05, 3.0
_NEAR_ORIGIN_M, _SMALLEST_JUMP_M = 1.0, 1.0
_KEPT_POSES = 20_000


class Odometer(msgspec.Struct):
    """Gives raw poses a distance driven, and carries the route on when their source resets.

    A reset is an odometer that runs back, or a position that leaps to the origin. Later poses are
    then turned and shifted to continue from the last one. Until then they pass unchanged.
    """

    pose: Pose = Pose()
    resets: int = 0
    origin: tuple[float, float] | None = None
    raw: Pose | None = None
    step_m: float = 0.0
    shift: tuple[float, float, float] = (0.0, 0.0, 0.0)
    turn_deg: float = 0.0
    milestone: tuple[float, float, float] | None = None

    def update(self, raw: Pose) -> Pose:
        fields = (raw.distance_m, raw.x_m, raw.y_m, raw.heading_deg)
        if raw == Pose() or not all(value is None or abs(value) < 1e12 for value in fields):
            return self.pose
        if self.raw is None:
            self.milestone = None
        elif self._is_reset(self.raw, raw):
            self._rejoin(raw)
        self.step_m = _apart_m(self.raw, raw) if self.raw else 0.0
        self.raw = raw
        x_m, y_m = self._placed(raw)
        distance_m = None if raw.distance_m is None else raw.distance_m + self.shift[0]
        heading_deg = None if raw.heading_deg is None else (raw.heading_deg + self.turn_deg) % 360
        return self._advance(Pose(distance_m, x_m, y_m, heading_deg), _ODOMETRY_JITTER_M)

    def fix(self, lat: float, lon: float, heading_deg: float | None = None) -> Pose:
        """Take a satellite fix, in metres from the first one, unless there is odometry."""
        if self.raw is not None or not (abs(lat) <= 90 and abs(lon) <= 360) or lat == lon == 0:
            return self.pose
        self.origin = self.origin or (lat, lon)
        east_m, north_m = east_north(lat, lon, self.origin)
        return self._advance(Pose(None, east_m, north_m, heading_deg), _GNSS_JITTER_M)

    def _is_reset(self, last: Pose, raw: Pose) -> bool:
        if last.distance_m is not None and raw.distance_m is not None:
            return raw.distance_m < last.distance_m - _ODOMETRY_JITTER_M
        leap_m = _apart_m(last, raw)
        near_origin = _apart_m(Pose(x_m=0, y_m=0), raw) < min(_NEAR_ORIGIN_M, leap_m / 10)
        return near_origin and leap_m > _SMALLEST_JUMP_M + 5 * self.step_m

    def _rejoin(self, raw: Pose) -> None:
        self.resets += 1
        if self.pose.heading_deg is not None and raw.heading_deg is not None:
            self.turn_deg = self.pose.heading_deg - raw.heading_deg
        self.shift = (0.0, 0.0, 0.0)
        x_m, y_m = self._placed(raw)
        self.shift = (
            (self.pose.distance_m or 0) - (raw.distance_m or 0),
            (self.pose.x_m or 0) - (x_m or 0),
            (self.pose.y_m or 0) - (y_m or 0),
        )

    def _placed(self, raw: Pose) -> tuple[float | None, float | None]:
        if raw.x_m is None or raw.y_m is None:
            return None, None
        cos, sin = math.cos(math.radians(self.turn_deg)), math.sin(math.radians(self.turn_deg))
        return (
            raw.x_m * cos + raw.y_m * sin + self.shift[1],
            raw.y_m * cos - raw.x_m * sin + self.shift[2],
        )

    def _advance(self, pose: Pose, jitter_m: float) -> Pose:
        """Measure from a milestone that moves only by more than the jitter of a parked rover."""
        if pose.distance_m is None and pose.x_m is not None and pose.y_m is not None:
            driven_m = self.pose.distance_m or 0.0
            at_m, x_m, y_m = self.milestone = self.milestone or (driven_m, pose.x_m, pose.y_m)
            beyond_m = math.hypot(pose.x_m - x_m, pose.y_m - y_m)
            if beyond_m > jitter_m:
                self.milestone = (at_m + beyond_m, pose.x_m, pose.y_m)
            pose = Pose(max(driven_m, at_m + beyond_m), pose.x_m, pose.y_m, pose.heading_deg)
        self.pose = pose
        return pose


def _apart_m(one: Pose, other: Pose) -> float:
    if one.x_m is None or one.y_m is None or other.x_m is None or other.y_m is None:
        return 0.0
    return math.hypot(one.x_m - other.x_m, one.y_m - other.y_m)


def east_north(lat: float, lon: float, origin: tuple[float, float]) -> tuple[float, float]:
    """Metres from a nearby origin on the WGS 84 ellipsoid, by the radii half-way between."""
    middle = math.radians((lat + origin[0]) / 2)
    squash = 1 - _ECCENTRICITY_SQUARED * math.sin(middle) ** 2
    east = math.radians((lon - origin[1] + 180) % 360 - 180) * math.cos(middle) / squash**0.5
    north = math.radians(lat - origin[0]) * (1 - _ECCENTRICITY_SQUARED) / squash**1.5
    return east * _EQUATOR_M, north * _EQUATOR_M


class Track:
    """Poses in time order: the latest `kept`, or all of them."""

    def __init__(self, kept: int | None = _KEPT_POSES) -> None:
        self._kept = kept
        self._times: list[float] = []
        self._poses: list[Pose] = []

    @property
    def end_s(self) -> float:
        return self._times[-1] if self._times else -math.inf

    def add(self, time_s: float, pose: Pose) -> None:
        if time_s < self.end_s:  # the clock was set back; what it said before no longer compares
            at = bisect.bisect_left(self._times, time_s)
            del self._times[at:], self._poses[at:]
        self._times.append(time_s)
        self._poses.append(pose)
        if self._kept and len(self._times) > 2 * self._kept:
            del self._times[: self._kept], self._poses[: self._kept]

    def at(self, time_s: float, reach_s: float = 2.0) -> Pose:
        """Interpolated; beyond either end, the nearest pose within `reach_s`, else an empty one."""
        if not self._times or not self._times[0] - reach_s <= time_s <= self.end_s + reach_s:
            return Pose()
        after = bisect.bisect_right(self._times, time_s)
        if after in (0, len(self._times)) or self._times[after - 1] == time_s:
            return self._poses[max(after - 1, 0)]
        share = (time_s - self._times[after - 1]) / (self._times[after] - self._times[after - 1])
        start, end = self._poses[after - 1 : after + 1]

        def between(one: float | None, other: float | None) -> float | None:
            return None if one is None or other is None else one + share * (other - one)

        return Pose(
            between(start.distance_m, end.distance_m),
            between(start.x_m, end.x_m),
            between(start.y_m, end.y_m),
            (start if share < 0.5 else end).heading_deg,
        )

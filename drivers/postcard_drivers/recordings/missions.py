"""Mars missions' own notions of when and where: spacecraft clock, site and drive."""

import re
import string
from typing import NamedTuple

from msgspec.structs import replace

from postcard.camera.odometry import Odometer
from postcard.capture import Capture, Pose

_NAMES = (
    # Spirit and Opportunity, Curiosity, Perseverance, InSight
    r"[12][A-Z](?P<clock>\d{9})[A-Z]{3}(?P<site>[\w#]{2})(?P<drive>[\w#]{2})[A-Z]\d{4}",
    r"[A-Z]{2}\w[\w](?P<clock>\d{9})[A-Z]{3}\w{2}(?P<site>\w{3})(?P<drive>\w{4})[A-Z_]{4}\d{5}",
    r"[A-Z]{2}\w{2}\d{4}\w(?P<clock>\d{10})_(?P<ms>\d{3})\w{5}(?P<site>\w{3})(?P<drive>\w{4})",
    r"[CD]\d{3}[A-Z]\d{4}\w(?P<clock>\d{9})[A-Z]{3}",
)


class Stop(NamedTuple):
    """The rover's motion counter. Frames that share it were taken from one spot."""

    site: int
    drive: int


class MissionCapture(Capture, frozen=True):
    """As it comes from a label, its pose is measured from its own site's origin."""

    stop: Stop | None = None


class ProductName(NamedTuple):
    clock_s: float
    stop: Stop | None


def parse_product_name(stem: str) -> ProductName | None:
    for pattern in _NAMES:
        if match := re.match(pattern, stem.upper(), re.ASCII):
            parts = match.groupdict()
            site, drive = (_counter(parts.get(part, "_")) for part in ("site", "drive"))
            stop = None if site is None or drive is None else Stop(site, drive)
            return ProductName(int(parts["clock"]) + int(parts.get("ms", 0)) / 1000, stop)
    return None


def _counter(code: str) -> int | None:
    """A counter that has outgrown its digits goes on in letters: 99 is followed by A0."""
    if code.isdecimal():
        return int(code)
    if not code.isalnum():
        return None
    if len(code) > 2:
        return (
            int(code[0], 36) * 10 ** (len(code) - 1) + int(code[1:])
            if code[1:].isdecimal()
            else None
        )
    if code[0].isalpha():
        return 100 + string.ascii_uppercase.index(code[0]) * 36 + int(code[1], 36)
    return 1036 + int(code[0]) * 26 + string.ascii_uppercase.index(code[1])


class SiteChain:
    """Joins sites into one route. Each new site is taken to begin where the rover was last seen."""

    def __init__(self) -> None:
        self._origins: dict[int | None, tuple[float, float]] = {}
        self._odometer = Odometer()

    def place(self, frame: MissionCapture) -> MissionCapture:
        local, last = frame.pose, self._odometer.pose
        if local.x_m is None or local.y_m is None:
            return frame
        site = frame.stop.site if frame.stop else None
        x_m, y_m = self._origins.setdefault(site, (last.x_m or 0.0, last.y_m or 0.0))
        pose = Pose(x_m=x_m + local.x_m, y_m=y_m + local.y_m)
        return replace(frame, pose=self._odometer.update(pose))

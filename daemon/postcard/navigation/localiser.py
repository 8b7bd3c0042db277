"""Answers panoramas with fixes, and decides which of them may correct the route."""

import math
import zlib
from collections import deque
from collections.abc import Callable, Sequence

import numpy as np
from msgspec.structs import replace

from postcard.bus.events import EventCode
from postcard.bus.messages import FileQueued, Fix, Gnss, Message, Panorama, QueueFile
from postcard.capture import Pose
from postcard.errors import InputError
from postcard.localisation import skyline_code
from postcard.localisation.drift import GATE, SD_PER_RADIUS, Anchor, Estimate
from postcard.localisation.horizon_table import HorizonTable
from postcard.localisation.locating import MIN_SAMPLES, Location, locate, whole_area
from postcard.localisation.screening import Area
from postcard.localisation.settings import LocaliserSettings
from postcard.localisation.sighting import Attitude, Sighting
from postcard.models.sky import find_skyline
from postcard.navigation.memory import Memory, Report
from postcard.navigation.views import sight_parts

_SEARCH_M = 400.0, 3000.0  # the least radius leaves rivals to compare with; the most bounds memory
_GNSS_AGE_S = 5.0
_KEPT_GNSS = 2048
_KEPT_SKYLINES = 200


class Localiser:
    """Positions are in odometry's axes. `clock` is monotonic time, and `memory` is to be kept."""

    def __init__(
        self,
        table: HorizonTable,
        settings: LocaliserSettings,
        memory: Memory,
        report: Report,
        clock: Callable[[], float],
    ) -> None:
        self._table, self._settings, self._report, self._clock = table, settings, report, clock
        site = self._site = table.terrain.site
        origin = settings.origin or (site.lat, site.lon)
        self._axes = replace(site, lat=origin[0], lon=origin[1])
        self.memory = (
            memory if memory.origin == origin else Memory(origin, None, None, memory.skylines)
        )
        self._parts: dict[float, Panorama] = {}
        self._gnss: deque[tuple[float, Gnss]] = deque(maxlen=_KEPT_GNSS)

    def warm_up(self) -> None:
        """Compile the kernels now, rather than against a deadline."""
        find_skyline(np.repeat(np.arange(64, dtype=np.uint8), 64).reshape(64, 64))
        row, column = np.unravel_index(self._table.known.argmax(), self._table.known.shape)
        cell = self._table.lattice.part(slice(row, None), slice(column, None))
        ridge = Sighting(0.0, 1.0, np.sin(np.arange(360) / 9), np.ones(360), Attitude())
        locate(self._table, ridge, Area(cell.west_m, cell.north_m, cell.cell_m))

    def hear(self, message: Message | None) -> list[Panorama] | None:
        """Take in a message. Returns a view's parts once they have all come."""
        if isinstance(message, Gnss):
            if abs(message.lat) <= 90 and abs(message.lon) <= 360 and 0 <= message.sd_m < math.inf:
                self._gnss.append((self._clock(), message))
        elif isinstance(message, FileQueued) and message.name in self.memory.skylines:
            left = {
                name: data for name, data in self.memory.skylines.items() if name != message.name
            }
            self.memory = replace(self.memory, skylines=left)
        elif isinstance(message, Panorama):
            return self._collect(message)
        return None

    def waiting_files(self) -> list[QueueFile]:
        return [QueueFile(name=name, payload=data) for name, data in self.memory.skylines.items()]

    def answer(self, parts: Sequence[Panorama]) -> Fix:
        view, started_s = parts[0], self._clock()
        try:
            sighting = sight_parts(parts)
        except InputError as error:
            self._report(EventCode.PANORAMA_SKIPPED, f"a panorama cannot be used: {error}")
            return Fix(status="no-fix")
        self._queue(sighting, view.pose)
        odometry, satellites = self._predict(view.pose), self._satellites(view, started_s)
        give_up_s = started_s + self._settings.deadline
        area = self._area(odometry or satellites)
        location = locate(self._table, sighting, area, expired=lambda: self._clock() > give_up_s)
        return self._judge(location, view, {"odometry": odometry, "GNSS": satellites})

    def _collect(self, part: Panorama) -> list[Panorama] | None:
        if part.parts == 1:
            return [part]
        if any(held.group != part.group for held in self._parts.values()):
            self._report(EventCode.PANORAMA_SKIPPED, "a new view began before the last was whole")
            self._parts.clear()
        self._parts[part.mast_deg] = part
        if len(self._parts) < part.parts:
            return None
        whole, self._parts = list(self._parts.values()), {}
        return whole

    def _queue(self, sighting: Sighting, pose: Pose) -> None:
        if self._settings.send_skyline and np.isfinite(sighting.elevation_deg).sum() >= MIN_SAMPLES:
            data = skyline_code.encode_sighting(sighting)
            name = f"{abs(pose.distance_m or 0):06.0f}m-{zlib.crc32(data):08x}{skyline_code.SUFFIX}"
            newest = [*self.memory.skylines.items(), (name, data)][-_KEPT_SKYLINES:]
            self.memory = replace(self.memory, skylines=dict(newest))

    def _predict(self, pose: Pose) -> Estimate | None:
        if pose.x_m is None or pose.y_m is None:
            return None
        anchor = self.memory.anchor or Anchor(Estimate(0.0, 0.0, float(self._settings.start_error)))
        return anchor.predict(pose.x_m, pose.y_m, pose.distance_m, self._settings.drift)

    def _satellites(self, view: Panorama, now_s: float) -> Estimate | None:
        """The reading nearest in time: by their own stamps if both have one, else by arrival."""

        def age_s(heard: tuple[float, Gnss]) -> float:
            stamp_s = heard[1].time_s
            if stamp_s is None or view.time_s is None:
                return now_s - heard[0]
            return abs(stamp_s - view.time_s)

        fresh = [heard for heard in self._gnss if age_s(heard) <= _GNSS_AGE_S]
        if not fresh:
            return None
        reading = min(reversed(fresh), key=age_s)[1]
        return Estimate(*self._axes.to_local(reading.lat, reading.lon), reading.sd_m)

    def _area(self, expected: Estimate | None) -> Area:
        """No prior goes into the search, so that its answer is an independent check."""
        if expected is None:
            whole = whole_area(self._table)
            return replace(whole, radius_m=min(whole.radius_m, _SEARCH_M[1]))
        centre = self._site.to_local(*self._axes.to_geographic(expected.x_m, expected.y_m))
        return Area(*centre, min(_SEARCH_M[0] + GATE * expected.sd_m, _SEARCH_M[1]))

    def _judge(self, location: Location, view: Panorama, checks: dict[str, Estimate | None]) -> Fix:
        fix = Fix(status=location.status, time_s=view.time_s, pose=view.pose)
        if best := location.best:
            found = Estimate(
                *self._axes.to_local(best.lat, best.lon), best.radius_95_m * SD_PER_RADIUS
            )
            fix = self._placed(fix, found)
        if not best or location.status != "fix":
            late = ", at the deadline" if location.cut_short else ""
            self._report(EventCode.NO_FIX, f"{location.status}{late}: {location.reason}")
            return fix
        for source, expected in checks.items():
            if expected and not expected.agrees_with(found):
                text = (
                    f"a fix lies {expected.apart_m(found):.0f} m from where {source} has the rover"
                )
                self._report(EventCode.FIX_REJECTED, f"{text}, to ±{expected.sd_m:.0f} m")
                return fix
        odometry, pose = checks["odometry"], view.pose
        estimate = odometry.corrected_by(found) if odometry else found
        fix = replace(self._placed(fix, estimate), accepted=True)
        if pose.x_m is not None and pose.y_m is not None:
            anchor = Anchor(estimate, pose.x_m, pose.y_m, pose.distance_m or 0.0)
            self.memory = replace(self.memory, anchor=anchor, accepted=fix)
        text = f"{fix.lat:.5f},{fix.lon:.5f} within {fix.radius_95_m:.0f} m"
        self._report(EventCode.POSITION_FIXED, text)
        return fix

    def _placed(self, fix: Fix, at: Estimate) -> Fix:
        lat, lon = self._axes.to_geographic(at.x_m, at.y_m)
        radius_m = at.sd_m / SD_PER_RADIUS
        return replace(fix, x_m=at.x_m, y_m=at.y_m, lat=lat, lon=lon, radius_95_m=radius_m)

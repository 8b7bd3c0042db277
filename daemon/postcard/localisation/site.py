"""The flat frame in which a map is searched: metres east and north of one point on a body."""

import math

import msgspec
import numpy as np

BODIES = {
    "earth": (6_378_137.0, 1 / 298.257223563),
    "moon": (1_737_400.0, 0.0),
    "mars": (3_396_190.0, 0.0),
}
"""Equatorial radius in metres, and flattening."""


class Site(msgspec.Struct, frozen=True):
    """The origin of an azimuthal equidistant frame, which holds at the poles too.

    The sphere's formulae are scaled by the ellipsoid's two radii of curvature at the origin. On
    Earth that is right to centimetres at 5 km and to a few metres at 50 km.
    """

    lat: float = 0.0
    lon: float = 0.0
    radius_m: float = BODIES["earth"][0]
    flattening: float = BODIES["earth"][1]

    def to_local(self, lat: float, lon: float) -> tuple[float, float]:
        east, north, up = self._axes() @ Site(lat, lon)._axes()[2]
        off_axis = math.hypot(east, north)
        stretch = math.atan2(off_axis, up) / off_axis if off_axis else 1.0
        east_radius_m, north_radius_m = self._radii_m()
        return float(east * stretch * east_radius_m), float(north * stretch * north_radius_m)

    def to_geographic(self, x_m: float, y_m: float) -> tuple[float, float]:
        """Latitude, and longitude in the origin's own convention (±180° or 0 to 360°)."""
        east, north = np.divide((x_m, y_m), self._radii_m())
        arc = math.hypot(east, north)
        shrink = np.sinc(arc / math.pi)
        x, y, z = np.array([east * shrink, north * shrink, math.cos(arc)]) @ self._axes()
        lon = math.degrees(math.atan2(y, x))
        return math.degrees(math.atan2(z, math.hypot(x, y))), lon % 360 if self.lon > 180 else lon

    def north_deg(self, x_m: float, y_m: float) -> float:
        """The bearing of true north at a point, clockwise from the frame's y axis."""
        north = self._axes() @ Site(*self.to_geographic(x_m, y_m))._axes()[1]
        return math.degrees(math.atan2(north[0], north[1]))

    def _radii_m(self) -> tuple[float, float]:
        eccentricity_2 = self.flattening * (2 - self.flattening)
        squeeze = 1 - eccentricity_2 * math.sin(math.radians(self.lat)) ** 2
        east_m = self.radius_m / math.sqrt(squeeze)
        return east_m, east_m * (1 - eccentricity_2) / squeeze

    def _axes(self) -> np.typing.NDArray[np.float64]:
        """East, north and up, as rows in the body's own axes."""
        sin_lat, sin_lon = np.sin(np.radians([self.lat, self.lon]))
        cos_lat, cos_lon = np.cos(np.radians([self.lat, self.lon]))
        return np.array(
            [
                [-sin_lon, cos_lon, 0.0],
                [-sin_lat * cos_lon, -sin_lat * sin_lon, cos_lat],
                [cos_lat * cos_lon, cos_lat * sin_lon, sin_lat],
            ]
        )

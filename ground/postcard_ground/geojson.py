"""The traverse as GeoJSON: its route, a point for each frame, and its position fixes."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import msgspec
import numpy as np

from postcard.errors import InputError
from postcard.link.telemetry import FixReport
from postcard_ground.exports import estimated
from postcard_ground.holdings import Snapshot
from postcard_ground.page.parts import legible
from postcard_ground.workbench import Given

RADIUS_M = {"earth": 6_371_009.0, "mars": 3_396_190.0, "moon": 1_737_400.0}
_ODOMETRY = 'LOCAL_CS["Odometry",UNIT["metre",1],AXIS["x",EAST],AXIS["y",NORTH]]'


@dataclass(frozen=True)
class Anchor:
    """A point known both in odometry and in degrees, about which the ground is taken as flat."""

    body: str
    lat: float
    lon: float
    x_m: float = 0.0
    y_m: float = 0.0

    def degrees(self, x_m: float, y_m: float) -> tuple[float, float]:
        radius_m = RADIUS_M[self.body]
        east = math.degrees((x_m - self.x_m) / (radius_m * math.cos(math.radians(self.lat))))
        north = math.degrees((y_m - self.y_m) / radius_m)
        return round((self.lon + east + 180) % 360 - 180, 8), round(self.lat + north, 8)


def find_anchor(body: str, origin: str, fixes: Sequence[FixReport]) -> Anchor:
    """From the LAT,LON of odometry's origin or, if that is empty, from the last accepted fix."""
    if body not in RADIUS_M:
        raise InputError(f"{body!r:.40} is not one of {', '.join(RADIUS_M)}")
    if origin.strip():
        try:
            lat, lon = map(float, origin.replace(",", " ").split())
        except ValueError:
            lat = lon = math.nan
        if not (abs(lat) < 90 and abs(lon) <= 360):
            raise InputError(f"{origin!r:.40} is not a place; write it like -4.59,137.44")
        return Anchor(body, lat, lon)
    for fix in reversed(fixes):
        if fix.accepted and math.isfinite(fix.lat + fix.lon + fix.x_m + fix.y_m):
            return Anchor(body, fix.lat, fix.lon, fix.x_m, fix.y_m)
    raise InputError("no position fix has come down; give the LAT,LON of x = y = 0")


def traverse_geojson(
    snapshot: Snapshot,
    all_given: Sequence[Given],
    fixes: Sequence[FixReport],
    anchor: Anchor | None,
) -> bytes:
    """In degrees about the anchor or, without one, in odometry's metres, which `crs` declares."""

    def place(x_m: float, y_m: float) -> tuple[float, float] | None:
        if math.isnan(x_m + y_m):
            return None
        return anchor.degrees(x_m, y_m) if anchor else (x_m, y_m)

    rows = snapshot.survey.attributes
    places = list(map(place, rows.x_m.tolist(), rows.y_m.tolist()))
    route = [point for point in places if point]
    features = [_feature("LineString", route if len(route) > 1 else None, {"kind": "route"})]
    for point, properties in zip(places, _frames(snapshot, all_given), strict=True):
        features.append(_feature("Point", point, {"kind": "frame"} | properties))
    for fix in fixes:
        shown = "status", "accepted", "time_s", "lat", "lon", "radius_95_m"
        properties = {"kind": "fix"} | {name: getattr(fix, name) for name in shown}
        features.append(_feature("Point", place(fix.x_m, fix.y_m), properties))
    return msgspec.json.encode({"type": "FeatureCollection", **_crs(anchor), "features": features})


def _crs(anchor: Anchor | None) -> dict[str, object]:
    """Only degrees on Earth go without saying."""
    if anchor and anchor.body == "earth":
        return {}
    name = (
        {"mars": "IAU_2015:49900", "moon": "IAU_2015:30100"}[anchor.body] if anchor else _ODOMETRY
    )
    return {"crs": {"type": "name", "properties": {"name": name}}}


def _feature(kind: str, coordinates: object, properties: object) -> dict[str, object]:
    geometry = {"type": kind, "coordinates": coordinates} if coordinates else None
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def _frames(snapshot: Snapshot, all_given: Sequence[Given]) -> Iterator[dict[str, object]]:
    rows = snapshot.survey.attributes
    columns = {name: getattr(rows, name) for name in ("frame", "time_s", "distance_m", "quality")}
    columns |= estimated(all_given)
    files = (legible(name) or None for name in snapshot.files)
    for values in zip(files, *map(np.ndarray.tolist, columns.values()), strict=True):
        yield dict(zip(("file", *columns), values, strict=True))

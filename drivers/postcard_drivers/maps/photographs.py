"""Position from picture files and a map file: all that `postcard locate` does."""

import io
import math
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from postcard.durable import write_durably
from postcard.errors import InputError
from postcard.imaging import Pixels
from postcard.localisation import skyline_code
from postcard.localisation.camera import Pinhole, Shot, Strip, sight
from postcard.localisation.horizon_table import HorizonTable
from postcard.localisation.locating import Location, locate, whole_area
from postcard.localisation.peaks import find_peaks
from postcard.localisation.screening import Area, Effort
from postcard.localisation.sighting import Attitude, Sighting
from postcard.localisation.templates import PEAK_COUNT, Likelihood
from postcard_drivers.maps.drawing import draw_location
from postcard_drivers.maps.tables import azimuths_for, is_table_file, open_table, table_from_dem
from postcard_drivers.skylines import read_skyline


class Query(msgspec.Struct, frozen=True, kw_only=True):
    """The options of `postcard locate`, by the same names, in metres, degrees and seconds."""

    dem: Path
    near: tuple[float, float] | None = None
    radius: float | None = None
    prior: float | None = None
    focal_px: float | None = None
    distortion: tuple[float, ...] | None = None
    centre_px: tuple[float, ...] | None = None
    mast_angles: tuple[float, ...] | None = None
    mast_pitch: float = 0.0
    panorama: float | None = None
    cylindrical: bool = False
    horizon_row: float | None = None
    heading: float | None = None
    pitch: float | None = None
    roll: float | None = None
    heading_sd: float | None = None
    tilt_sd: float | None = None
    mast: float | None = None
    map_error: float | None = None
    crs: str | None = None
    likelihood: Likelihood = "skyline"
    deadline: float | None = None
    draw: Path | None = None
    save_skyline: Path | None = None


def locate_pictures(paths: Sequence[Path], query: Query) -> tuple[Location, Sighting]:
    """`paths` are pictures taken from one spot, or one skyline file."""
    for out in (query.draw, query.save_skyline):
        if out and out.exists() and any(map(out.samefile, [*paths, query.dem])):
            raise InputError(f"{out} is one of the inputs; give the output another name")
    query.dem.stat()
    sighting, pictures = _read_sighting(paths, query)
    table, area = _read_map(query, azimuths_for(sighting))
    give_up = time.monotonic() + (math.inf if query.deadline is None else query.deadline)
    effort = Effort(query.likelihood)
    location = locate(table, sighting, area, effort, lambda: time.monotonic() > give_up)
    if query.save_skyline:
        _save(query.save_skyline, skyline_code.encode_sighting(sighting))
    if query.draw:
        png = io.BytesIO()
        draw_location(location, table.terrain, pictures).save(png, "PNG")
        _save(query.draw, png.getvalue())
    return location, sighting


def summary(location: Location, sighting: Sighting) -> dict[str, object]:
    """The result as plain data."""
    best = location.best
    peaks = find_peaks(sighting.elevation_deg, sighting.start_deg, sighting.step_deg)
    names = "lat", "lon", "radius_95_m", "heading_deg", "pitch_deg", "roll_deg"
    return {
        "status": location.status,
        **{name: getattr(best, name, None) for name in names},
        "reason": location.reason,
        "cut_short": location.cut_short,
        "candidates": msgspec.to_builtins(location.candidates),
        "peaks": [peak._asdict() for peak in peaks[:PEAK_COUNT]],
        "hypotheses": location.shortlist.hypotheses if location.shortlist else 0,
        "stages": msgspec.to_builtins(location.stages),
    }


def describe_location(location: Location) -> str:
    lines = [location.status + (f": {location.reason}" if location.reason else "")]
    if location.cut_short:
        lines.append("The deadline cut the search short.")
    lines += [
        f"  {found.lat:.5f},{found.lon:.5f} within {found.radius_95_m:.0f} m, "
        f"heading {found.heading_deg:.1f}°, "
        f"probability {found.probability[0]:.2f} to {found.probability[1]:.2f}"
        for found in location.candidates
    ]
    if location.shortlist:
        lines += ["", f"{'stage':<30}{'left':>14}{'work':>12}"]
        lines.append(f"{'cells × headings × tilts':<30}{location.shortlist.hypotheses:>14,}")
        lines += [f"{s.name:<30}{s.candidates:>14,}{s.work:>12,}" for s in location.stages]
    return "\n".join(lines)


def _save(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_durably(path, data)


def _read_sighting(
    paths: Sequence[Path], query: Query
) -> tuple[Sighting, list[tuple[Pixels, Shot]]]:
    turns_deg = query.mast_angles or (0.0,)
    if len(turns_deg) != len(paths):
        raise InputError(
            f"there are {len(paths)} pictures; give --mast-angles one angle for each, like -30,0,30"
        )
    pictures = []
    for path, turn_deg in zip(paths, turns_deg, strict=True):
        if len(paths) == 1 and (stored := _stored_sighting(path)):
            return replace(stored, attitude=_attitude(stored.attitude, query)), []
        pixels, skyline = read_skyline(path)
        try:
            camera = _camera(pixels, query)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        shot = Shot(camera, skyline.rows, skyline.confidence, turn_deg, query.mast_pitch)
        pictures.append((pixels, shot))
    return sight([shot for _, shot in pictures], _attitude(Attitude(), query)), pictures


def _stored_sighting(path: Path) -> Sighting | None:
    with path.open("rb") as file:
        data = file.read(skyline_code.MAX_BYTES)
    try:
        return skyline_code.decode_sighting(data) if data.startswith(skyline_code.MAGIC) else None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _attitude(stored: Attitude, query: Query) -> Attitude:
    given = query.heading, query.pitch, query.roll, query.heading_sd, query.tilt_sd
    fields = zip(Attitude.__struct_fields__, given, strict=True)
    return msgspec.structs.replace(stored, **{n: value for n, value in fields if value is not None})


def _camera(pixels: Pixels, query: Query) -> Pinhole | Strip:
    height, width = pixels.shape[:2]
    if query.panorama is not None and query.focal_px is None:
        return Strip(width, height, query.panorama, query.horizon_row, query.cylindrical)
    if query.focal_px is None or query.panorama is not None:
        raise InputError("its lens is unclear; give either --focal-px F or --panorama 360")
    if width >= 3 * height and math.isclose(width, math.tau * query.focal_px, rel_tol=0.01):
        return Strip(width, height, 360, query.horizon_row, cylindrical=True)
    if query.centre_px and len(query.centre_px) != 2:
        raise InputError("its principal point is unclear; write --centre-px like 511.5,383.5")
    centre_px = (query.centre_px[0], query.centre_px[1]) if query.centre_px else None
    return Pinhole(width, height, query.focal_px, query.distortion or (), centre_px)


def _read_map(query: Query, azimuths: int) -> tuple[HorizonTable, Area]:
    sd_m = query.prior or math.inf
    if is_table_file(query.dem):
        table = open_table(query.dem, query.mast, query.map_error)
        whole = whole_area(table)
        x_m, y_m = (
            table.terrain.site.to_local(*query.near) if query.near else (whole.x_m, whole.y_m)
        )
        off_m = math.hypot(x_m - whole.x_m, y_m - whole.y_m)
        if off_m > whole.radius_m + (query.radius or 0):
            site = table.terrain.site
            raise InputError(
                f"{query.dem} lies around {site.lat:.4f},{site.lon:.4f}, {off_m / 1000:.1f} km "
                "from the search; correct --near (latitude first), or build another table"
            )
        all_m = whole.radius_m + off_m
        return table, Area(x_m, y_m, min(query.radius or all_m, all_m), sd_m)
    if query.near is None or query.radius is None:
        raise InputError(f"{query.dem}: where to search is unknown; give --near and --radius")
    table = table_from_dem(
        query.dem,
        query.near,
        query.radius,
        azimuths=azimuths,
        mast_m=query.mast,
        error_m=query.map_error,
        crs=query.crs,
    )
    return table, Area(0.0, 0.0, query.radius, sd_m)

"""GeoTIFF, SRTM .hgt and ASCII grids, resampled about a site so that y points to true north."""

import math
import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from postcard.errors import InputError, require
from postcard.localisation.site import BODIES, Site
from postcard.localisation.terrain import Heights, Lattice, Terrain
from postcard.localisation.voids import make_terrain

REACH_M = 50_000.0
MAX_RADIUS_M = 100_000.0
_NEAR_HALF_CELLS = 450
_FAR_HALF_CELLS = 750
_ELLIPSOID = re.compile(r'(?:SPHEROID|ELLIPSOID)\["[^"]*",([\d.eE+]+),([\d.eE+]+)')
_METRES = {"ft": 0.3048, "foot": 0.3048, "feet": 0.3048, "us survey foot": 1200 / 3937, "km": 1e3}


def read_terrain(
    path: Path,
    lat: float,
    lon: float,
    radius_m: float,
    *,
    crs: str | None = None,
    error_m: float | None = None,
) -> Terrain:
    """The terrain for a search within `radius_m` of a point, and what can be seen from there.

    Latitude and longitude are in the map's own datum. `crs` replaces the file's coordinate system:
    an EPSG code or a PROJ string, or earth, moon or mars for a grid in degrees.
    """
    if not 0 < radius_m <= MAX_RADIUS_M:
        raise InputError(f"a radius of {radius_m:g} m cannot be searched; choose 1m to 100km")
    rasterio = require("rasterio", "maps")
    path.stat()
    try:
        with warnings.catch_warnings(), rasterio.Env():
            warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
            with rasterio.open(path.resolve()) as dataset:
                return _Map(dataset, crs, lat, lon).terrain(radius_m, error_m)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (rasterio.errors.RasterioError, rasterio._err.CPLE_BaseError, ValueError) as error:
        cause = " ".join(str(error.__cause__ or error).split()).rstrip(".")
        raise InputError(
            f"{path}: cannot be read as a map ({cause}); give a whole GeoTIFF, ASCII grid or "
            "SRTM tile with its original name, such as N46E008.hgt"
        ) from error


class _Map:
    """An open raster, seen from one site."""

    def __init__(self, dataset: Any, crs: str | None, lat: float, lon: float) -> None:
        from rasterio.crs import CRS

        self._dataset = dataset
        self._crs = _coordinate_system(dataset, crs)
        ellipsoid = _ELLIPSOID.search(self._crs.to_wkt())
        if not ellipsoid:
            raise InputError("its coordinate system lies on no body; name another with --crs")
        radius_m, inverse_flattening = map(float, ellipsoid.groups())
        self._site = Site(lat, lon, radius_m, inverse_flattening and 1 / inverse_flattening)
        body = f"+a={radius_m} +f={self._site.flattening}"
        self._local = CRS.from_proj4(f"+proj=aeqd +lat_0={lat} +lon_0={lon} {body}")
        self._degrees = CRS.from_proj4(f"+proj=longlat {body}")
        if self._crs.is_geographic and dataset.bounds.right > 181:
            self._crs = CRS.from_proj4(f"+proj=longlat {body} +lon_wrap=180")

    def terrain(self, radius_m: float, error_m: float | None) -> Terrain:
        finest_m, post_m = self._posts_m()
        near_cell_m = max(min(finest_m, 30.0), radius_m / 300)
        near = Lattice.around(0, 0, _NEAR_HALF_CELLS * near_cell_m, near_cell_m)
        reach_m = max(radius_m + REACH_M, near.north_m)
        reach_m = min(reach_m, max(self._extent_m(post_m), near.north_m))
        far = Lattice.around(0, 0, reach_m, max(finest_m, reach_m / _FAR_HALF_CELLS))
        heights = self._resample(near, finest_m)
        if not np.isfinite(heights[np.hypot(*near.centres()) <= radius_m + near_cell_m]).any():
            lat, lon = self._middle()
            raise InputError(
                f"it has no heights within {radius_m:g} m of {self._site.lat:g},{self._site.lon:g}"
                f"; its middle is at {lat:.4f},{lon:.4f}, so check the position (latitude first)"
            )
        post_m = max(post_m, near_cell_m)
        outer = far, self._resample(far, finest_m)
        return make_terrain(self._site, (near, heights), outer, post_m, error_m)

    def _middle(self) -> tuple[float, float]:
        """The latitude and longitude of the raster's middle."""
        from rasterio.warp import transform

        x, y = self._dataset.xy(self._dataset.height // 2, self._dataset.width // 2)
        (lon,), (lat,) = transform(self._crs, self._degrees, [x], [y])
        return lat, lon

    def _posts_m(self) -> tuple[float, float]:
        """The shorter and the longer side of a cell on the ground."""
        if self._crs.is_geographic:
            across, down = np.radians(self._dataset.res) * self._site.radius_m
            sides = [across * max(math.cos(math.radians(self._site.lat)), 0.25), down]
        else:
            sides = [side * self._crs.linear_units_factor[1] for side in self._dataset.res]
        return float(min(sides)), float(max(sides))

    def _extent_m(self, post_m: float) -> float:
        """A distance from the site that holds the whole raster."""
        middle_m = math.hypot(*self._site.to_local(*self._middle()))
        return middle_m + 0.55 * post_m * math.hypot(*self._dataset.shape)

    def _resample(self, lattice: Lattice, finest_m: float) -> Heights:
        from rasterio.enums import Resampling
        from rasterio.transform import Affine
        from rasterio.vrt import WarpedVRT

        data, cell_m = self._dataset, lattice.cell_m
        west_m, north_m = lattice.west_m - cell_m / 2, lattice.north_m + cell_m / 2
        undeclared = {"int16": -32768, "int32": -9999, "float32": -9999, "float64": -9999}
        # GDAL would guess the scale from bounding boxes, and so blur any rotated grid.
        scale = min(1.0, 2 * finest_m / cell_m)
        with WarpedVRT(
            data,
            src_crs=self._crs,
            src_nodata=undeclared.get(data.dtypes[0]) if data.nodata is None else data.nodata,
            crs=self._local,
            transform=Affine(cell_m, 0, west_m, 0, -cell_m, north_m),
            width=lattice.columns,
            height=lattice.rows,
            resampling=Resampling.cubic,
            tolerance=0.01,
            dtype="float32",
            nodata=math.nan,
            XSCALE=scale,
            YSCALE=scale,
        ) as warped:
            counts = warped.read(1)
        unit_m = _METRES.get((data.units[0] or "").lower(), 1.0)
        counts[np.abs(counts) > 1e7] = np.nan
        heights: Heights = (counts * data.scales[0] + data.offsets[0]) * unit_m
        return heights


def _coordinate_system(dataset: Any, given: str | None) -> Any:
    from rasterio.crs import CRS
    from rasterio.errors import CRSError

    if dataset.transform.is_identity or dataset.count > 2:
        raise InputError("it is a picture, not a placed grid of heights; give an elevation map")
    if given is None and dataset.crs:
        return dataset.crs
    _, bottom, _, top = dataset.bounds
    if given is None and (max(abs(bottom), abs(top)) > 91 or dataset.res[0] > 0.1):
        raise InputError("it names no coordinate system; add its .prj file, or --crs EPSG:CODE")
    given = given or "earth"
    if body := BODIES.get(given.lower()):
        given = f"+proj=longlat +a={body[0]} +f={body[1]}"
    try:
        return CRS.from_string(given)
    except CRSError:
        raise InputError(
            f"{given!r} is no coordinate system; write it like EPSG:32611, moon or mars"
        ) from None

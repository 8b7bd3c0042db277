"""Horizon tables from elevation maps, ahead of time or on demand."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from postcard import map_file
from postcard.errors import InputError
from postcard.localisation.horizon_table import MAST_M, HorizonTable, build_table
from postcard.localisation.sighting import Sighting
from postcard.localisation.terrain import Lattice
from postcard_drivers.maps.elevation import read_terrain

_NARROW_DEG = 30


def azimuths_for(sighting: Sighting) -> int:
    """A narrow view needs a table of half degrees."""
    return 720 if sighting.span_deg < _NARROW_DEG else 360


def table_from_dem(
    dem: Path,
    near: tuple[float, float],
    radius_m: float,
    *,
    cell_m: float | None = None,
    azimuths: int = 360,
    mast_m: float | None = None,
    error_m: float | None = None,
    crs: str | None = None,
) -> HorizonTable:
    """The table for the square that holds a circle about `near` (latitude, longitude).

    By default a cell is half the map's post or a hundredth of the radius, whichever is larger,
    and finer where that would pass 60 m. The sweep runs on every core.
    """
    terrain = read_terrain(dem, *near, radius_m, crs=crs, error_m=error_m or None)
    cell_m = cell_m or max(terrain.post_m / 2, min(radius_m / 100, 60.0), radius_m / 200)
    lattice = Lattice.around(0, 0, radius_m, cell_m)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return build_table(terrain, lattice, mast_m or MAST_M, azimuths, mapper=pool.map)


def is_table_file(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(map_file.MAGIC)) == map_file.MAGIC


def open_table(path: Path, mast_m: float | None, error_m: float | None) -> HorizonTable:
    """A table file, whose mast height cannot be changed without a new sweep."""
    table = map_file.read_map(path)
    if mast_m not in (None, table.mast_m):
        raise InputError(f"{path} is for a mast of {table.mast_m:g} m; rebuild it with --mast")
    return replace(table, terrain=replace(table.terrain, error_m=error_m)) if error_m else table

"""The horizon table that a simulated rover carries."""

import math
from pathlib import Path

import numpy as np

from postcard.localisation.horizon_table import build_table
from postcard.localisation.site import Site
from postcard.localisation.terrain import Lattice
from postcard.localisation.voids import make_terrain
from postcard.map_file import write_map
from postcard_sim.drive import Drive
from postcard_sim.maps import rover_map
from postcard_sim.route import true_track
from postcard_sim.world import MAST_HEIGHT_M

_MARGIN_M = 600.0
_MAX_SIDE_CELLS = 500
_LEAST_ERROR_M = 0.5  # mounds and rocks are on no map


def write_rover_table(drive: Drive, path: Path) -> None:
    """Cover the route and a margin. The origin is the start, which stands at latitude 0, 0."""
    chart, track = rover_map(drive), true_track(drive)
    heights_m = np.where(chart.voids(), np.float32("nan"), chart.heights_m)
    corner_m = -chart.start_column * chart.cell_m, chart.start_row * chart.cell_m
    grid = Lattice(*corner_m, chart.cell_m, *heights_m.shape), heights_m
    site = Site(radius_m=chart.planet_radius_m, flattening=0.0)
    terrain = make_terrain(site, grid, grid, chart.cell_m, max(drive.map_error_m, _LEAST_ERROR_M))
    sides_m = [float(np.ptp(axis)) + 2 * _MARGIN_M for axis in (track.y_m, track.x_m)]
    cell_m = max(chart.cell_m, max(sides_m) / _MAX_SIDE_CELLS)
    rows, columns = (math.ceil(side_m / cell_m) + 1 for side_m in sides_m)
    west_m, north_m = float(track.x_m.min()) - _MARGIN_M, float(track.y_m.max()) + _MARGIN_M
    area = Lattice(west_m, north_m, cell_m, rows, columns)
    write_map(path, build_table(terrain, area, MAST_HEIGHT_M))

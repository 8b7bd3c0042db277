"""The elevation map that the rover carries: procedural, or read from a NumPy file."""

import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from postcard.errors import InputError
from postcard_sim.drive import Drive, Stream
from postcard_sim.splines import Noise, Singles

EARTH_RADIUS_M = 6_371_000.0
MAX_CELLS = 64_000_000
_VERSION = 1
_HIGHEST_M = 30_000
_CELLS, _CELL_M = 401, 30.0
_RELIEF_M = {"plain": 70.0, "mountains": 600.0}


@dataclass(frozen=True)
class RoverMap:
    """Square cells; row 0 is the northmost, column 0 the westmost, and NaN is a void.

    The drive starts at (`start_row`, `start_column`), where whole numbers are cell centres.
    """

    heights_m: Singles
    cell_m: float
    start_row: float
    start_column: float
    planet_radius_m: float = EARTH_RADIUS_M

    def __post_init__(self) -> None:
        shape = self.heights_m.shape
        if len(shape) != 2 or min(shape) < 4 or self.heights_m.size > MAX_CELLS:
            raise InputError(f"heights_m has shape {shape}; give 4×4 to {MAX_CELLS:,} cells")
        if self.voids().all():
            raise InputError("heights_m is all voids; give a map with heights")
        if not (0 < self.cell_m < np.inf and self.planet_radius_m > 0):
            raise InputError("cell_m and planet_radius_m must be positive numbers of metres")
        if not (0 <= self.start_row < shape[0] and 0 <= self.start_column < shape[1]):
            raise InputError(f"the start is off the map; give a row and column within {shape}")

    def voids(self) -> NDArray[np.bool_]:
        """NaN, and the codes such as −32768 and −9999 by which map files mark missing heights."""
        return np.asarray(~(np.abs(self.heights_m) < _HIGHEST_M) | (self.heights_m == -9999))


def rover_map(drive: Drive) -> RoverMap:
    """The map of this drive. The world differs from it by smooth error, mounds and rocks."""
    if drive.map_file is not None:
        return read_map(Path(drive.map_file).expanduser(), drive.map_cell_m)
    random = drive.random(Stream.MAP)
    centre = _CELLS // 2
    y_m, x_m = (np.indices((_CELLS, _CELLS), dtype=np.float64) - centre) * _CELL_M
    ridges = sum(
        np.exp(-np.abs(Noise(random, 1500 / 2**octave)(x_m, y_m))) * 0.45**octave
        for octave in range(5)
    )
    rise = np.clip((np.hypot(x_m, y_m) - 800) / 3000, 0, 1)
    basin = 0.02 + 0.98 * rise * rise * (3 - 2 * rise)
    heights_m = 1000 + _RELIEF_M[drive.terrain] * basin * ridges
    return RoverMap(heights_m.astype(np.float32), _CELL_M, centre, centre)


def read_map(path: Path, cell_m: float | None = None) -> RoverMap:
    """Read a .npy of heights, or a .npz of RoverMap's fields. The start defaults to the centre."""
    try:
        with path.open("rb") as file:
            loaded = np.load(file)
            fields = {"heights_m": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
    except (ValueError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is not a NumPy array file; give a .npy or .npz") from error
    try:
        if fields.get("version", _VERSION) > _VERSION:
            raise InputError("it was written by a newer Postcard; upgrade this one")
        if "heights_m" not in fields:
            raise InputError("it has no array named heights_m; save the heights under that name")
        if cell_m is None and "cell_m" not in fields:
            raise InputError("it does not give its cell size; set map_cell_m (--map-cell)")
        heights_m = np.atleast_2d(fields["heights_m"]).astype(np.float32)
        return RoverMap(
            heights_m,
            float(cell_m or fields["cell_m"]),
            float(fields.get("start_row", heights_m.shape[0] // 2)),
            float(fields.get("start_column", heights_m.shape[1] // 2)),
            float(fields.get("planet_radius_m", EARTH_RADIUS_M)),
        )
    except (ValueError, TypeError) as error:
        raise InputError(f"{path}: {error}") from error


def write_map(path: Path, chart: RoverMap) -> None:
    with path.open("wb") as file:
        np.savez_compressed(file, version=_VERSION, **vars(chart))

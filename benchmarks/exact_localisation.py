"""The paper's problem, 36 km² at 30 m, and three ways to find its best cell and heading."""

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from benchmarks.true_horizons import PLACES, World, photograph
from postcard.jit import kernel
from postcard.localisation.horizon_table import UNITS_PER_DEG, HorizonTable, build_table
from postcard.localisation.pruning import PrunedSearch, cost_of
from postcard.localisation.pyramid import Pyramid
from postcard.localisation.screening import Effort
from postcard.localisation.sighting import Sighting
from postcard.localisation.templates import levelled, make_templates
from postcard.localisation.terrain import Lattice
from postcard_drivers.maps.elevation import read_terrain

AZIMUTHS = 360


def paper_problem(panoramas: int) -> tuple[HorizonTable, list[Sighting]]:
    """200×200 cells of the Sierra, and panoramas of unknown heading with 3 m of map error."""
    place, random = PLACES["sierra"], np.random.default_rng(0)
    terrain = read_terrain(place.dem, place.lat, place.lon, 3000)
    table = build_table(terrain, Lattice(-2985, 2985, 30, 200, 200))
    world = World(place, random)
    horizons = [world.horizon_deg(*world.stand(random, 2900)) for _ in range(panoramas)]
    return table, [photograph(horizon_deg, random) for horizon_deg in horizons]


def pruned(pyramid: Pyramid, sighting: Sighting) -> PrunedSearch:
    budget = Effort().evaluations
    templates = make_templates(sighting, AZIMUTHS, "skyline")
    search = PrunedSearch(pyramid, *templates, range(AZIMUTHS), budget)
    search.advance(0, budget)
    return search


def exhaustive(pyramid: Pyramid, sighting: Sighting) -> int:
    """The least cost, by the same vectorised kernel at every cell and heading."""
    whole, _ = make_templates(sighting, AZIMUTHS, "skyline")
    cells = np.flatnonzero(pyramid.counts[: pyramid.levels[1, 2]])
    return _least_cost(pyramid.features, cells, whole[2:])


@kernel
def _least_cost(features, cells, template):
    least = 1 << 62
    for cell in cells:
        for tilt in range(len(template[0])):
            for turn in range(AZIMUTHS):
                least = min(least, cost_of(features, (cell, cell), template, tilt, turn))
    return least


class Correlator:
    """Least squares by circular correlation: single precision, with the map's spectra kept.

    It cannot have a robust cost, so it solves an easier problem than the other two.
    """

    def __init__(self, table: HorizonTable) -> None:
        horizons = table.angles.reshape(-1, AZIMUTHS) * np.float32(1 / UNITS_PER_DEG)
        self._spectra = scipy.fft.rfft(horizons)
        self._half_energy = 0.5 * (horizons * horizons).sum(axis=1)

    def best_cell(self, sighting: Sighting) -> int:
        (pitch_deg, _), (roll_deg, _) = sighting.tilt_prior()
        line_deg = np.nan_to_num(levelled(sighting, pitch_deg, roll_deg, AZIMUTHS)[0])
        spectrum = scipy.fft.rfft(line_deg.astype(np.float32)).conj()
        peaks: list[NDArray[np.float32]] = [
            scipy.fft.irfft(self._spectra[at : at + 256] * spectrum, AZIMUTHS).max(axis=1)
            for at in range(0, len(self._spectra), 256)  # a batch stays in the cache
        ]
        return int((self._half_energy - np.concatenate(peaks)).argmin())

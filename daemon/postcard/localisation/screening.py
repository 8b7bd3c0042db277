"""From the horizon table to a short list of distinct candidates, with bounds on all the rest."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import msgspec
import numpy as np

from postcard.localisation.bounded_ratio import BoundedRatio
from postcard.localisation.horizon_table import UNITS_PER_DEG, HorizonTable
from postcard.localisation.pruning import Hypotheses, PrunedSearch
from postcard.localisation.pyramid import LEVELS, build_pyramid
from postcard.localisation.sighting import Sighting
from postcard.localisation.templates import Likelihood, Templates, make_templates
from postcard.localisation.terrain import Lattice
from postcard.science.covariance import Floats
from postcard.science.request import Mask

ROBUST = 0.95
COMPASS_GATE = 4.0  # standard deviations
REGION_CELLS = 5  # a candidate stands for the cells this near, which cannot be told from it
_REGION_DEG = 6.0
_FREEDOM = 20.0  # the map's errors are smooth, so a skyline is worth about this many measurements
_NOISE_DEG = 0.03
_WIDENING, _WIDEST = 1.4, 60  # the margin of computed hypotheses, in temperatures
_SLICE = 250_000  # evaluations between looks at the deadline
_PEAK_GAP = 0.1, 0.02  # log(u / l) for each peak, and more for each degree of its height


class Area(msgspec.Struct, frozen=True):
    """Where to search. With `sd_m`, the centre is also an odometry prior of that spread."""

    x_m: float
    y_m: float
    radius_m: float
    sd_m: float = math.inf


class Effort(msgspec.Struct, frozen=True):
    """What may be computed. The limits are counted work, so that a search repeats exactly."""

    likelihood: Likelihood = "skyline"
    evaluations: int = 12_000_000
    candidates: int = 160


class Stage(msgspec.Struct, frozen=True):
    """`work` counts costs evaluated or horizons rendered; `candidates` is what was left after."""

    name: str
    candidates: int
    work: int


class Seed(NamedTuple):
    x_m: float
    y_m: float
    heading_deg: float
    pitch_deg: float
    roll_deg: float


@dataclass(frozen=True)
class Shortlist:
    """`posterior` is over the cells of `lattice`. `seeds` are the cheapest first.

    If `certified`, the regions around the seeds surely hold 95% of the posterior.
    """

    lattice: Lattice
    posterior: BoundedRatio
    seeds: list[Seed]
    stages: list[Stage]
    hypotheses: int
    certified: bool

    def region(self, seeds: list[Seed]) -> Mask:
        return _region(self.lattice, seeds)


def screen(
    table: HorizonTable,
    sighting: Sighting,
    area: Area,
    effort: Effort,
    expired: Callable[[], bool],
) -> Shortlist | None:
    """Split blocks until the candidates surely hold 95% of the posterior, or are too many to.

    None if the area holds no known ground.
    """
    lattice, angles, searched = crop(table, area)
    if not searched.any():
        return None
    azimuths = angles.shape[2]
    whole, peaks = make_templates(sighting, azimuths, effort.likelihood)
    headings = heading_range(sighting, azimuths, table.terrain.site.north_deg(area.x_m, area.y_m))
    pyramid = build_pyramid(angles, searched, effort.likelihood)
    search = PrunedSearch(pyramid, whole, peaks, headings, effort.evaluations)

    def reach(margin: float) -> bool:
        while not search.advance(margin, _SLICE):
            if search.exhausted or expired():
                return False
        return True

    finished = reach(0)
    search.dive()
    noise = _NOISE_DEG * UNITS_PER_DEG * whole.weight.sum(axis=1).max()
    temperature = max(search.best_cost, noise, 1) / _FREEDOM
    gap = _fixed_gap(whole) if effort.likelihood == "peaks" else 0.0
    margin = temperature
    while True:
        margin *= _WIDENING
        finished = finished and reach(margin)
        seeds = _distinct(search.computed(margin), lattice, whole, azimuths, effort.candidates)
        computed = search.posterior(temperature)
        posterior = BoundedRatio(computed.lower * math.exp(-gap), computed.upper)
        certified = posterior.probability(_region(lattice, seeds))[0] >= ROBUST
        room = len(seeds) < effort.candidates and margin < _WIDEST * temperature
        if certified or not (finished and room):
            stages = _stages(search, len(seeds))
            return Shortlist(lattice, posterior, seeds, stages, search.size, certified)


def crop(table: HorizonTable, area: Area) -> tuple[Lattice, np.typing.NDArray[np.int16], Mask]:
    """The part of the table around the area, and the cells to search in it."""
    reach = area.radius_m / table.lattice.cell_m + 1
    middle = table.lattice.indices(np.array(area.x_m), np.array(area.y_m))
    rows, columns = (
        slice(max(0, math.floor(at - reach)), max(0, math.ceil(at + reach) + 1)) for at in middle
    )
    lattice = table.lattice.part(rows, columns)
    x_m, y_m = lattice.centres()
    inside = np.hypot(x_m - area.x_m, y_m - area.y_m) <= area.radius_m + 0.75 * lattice.cell_m
    return lattice, table.angles[rows, columns], inside & table.known[rows, columns]


def heading_range(sighting: Sighting, azimuths: int, north_deg: float) -> range:
    """The table's azimuths that the compass allows."""
    read = sighting.attitude
    half = math.ceil(COMPASS_GATE * read.heading_sd_deg * azimuths / 360)
    if read.heading_deg is None or 2 * half >= azimuths:
        return range(azimuths)
    first = (round((read.heading_deg + north_deg) * azimuths / 360) - half) % azimuths
    return range(first, first + 2 * half + 1)


def _fixed_gap(templates: Templates) -> float:
    """The paper's gap between log u and log l, which no computation closes."""
    used = templates.weight[0, ::2] > 0
    heights_deg = np.abs(templates.low[0, ::2][used]) / UNITS_PER_DEG
    return float((_PEAK_GAP[0] + _PEAK_GAP[1] * heights_deg).sum())


def _distinct(
    found: Hypotheses, lattice: Lattice, templates: Templates, azimuths: int, most: int
) -> list[Seed]:
    """The cheapest hypothesis of each region of position and heading."""
    row, column = np.divmod(found.cell, lattice.columns)
    heading_deg: Floats = found.heading * 360 / azimuths % 360
    rough = ((row // 2 * lattice.columns + column // 2) * 180 + heading_deg // 2).astype(int)
    left = np.sort(np.unique(rough, return_index=True)[1])
    seeds: list[Seed] = []
    while len(left) and len(seeds) < most:
        best = left[0]
        x_m = lattice.west_m + column[best] * lattice.cell_m
        y_m = lattice.north_m - row[best] * lattice.cell_m
        pose = x_m, y_m, heading_deg[best], *templates.tilts_deg[found.tilt[best]]
        seeds.append(Seed(*map(float, pose)))
        apart = np.hypot(row[left] - row[best], column[left] - column[best]) > REGION_CELLS
        turned = np.abs(np.abs(heading_deg[left] - heading_deg[best]) - 180) < 180 - _REGION_DEG
        left = left[apart | turned]
    return seeds


def _region(lattice: Lattice, seeds: list[Seed]) -> Mask:
    region = np.zeros((lattice.rows, lattice.columns), bool)
    for seed in seeds:
        rows, columns = (
            slice(max(0, round(float(at)) - REGION_CELLS), round(float(at)) + REGION_CELLS + 1)
            for at in lattice.indices(np.array(seed.x_m), np.array(seed.y_m))
        )
        region[rows, columns] = True
    return region


def _stages(search: PrunedSearch, seeds: int) -> list[Stage]:
    """A level's candidates are the blocks that had to be split."""
    stages = []
    for level in range(LEVELS - 1, 0, -1):
        what = "peaks" if level == LEVELS - 1 else "skyline"
        name = f"{what}, blocks of {4**level} cells"
        stages.append(Stage(name, int(search.splits[level]), int(search.work[level])))
    return [*stages, Stage("skyline, cells", seeds, int(search.work[0]))]

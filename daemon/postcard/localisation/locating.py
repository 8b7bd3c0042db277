"""Position from a skyline: screen the table, render the candidates, and say what is known."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

import msgspec
import numpy as np

from postcard.localisation.alignment import HEADING, ZOOM, Aligner, Match, Prior, X, Y
from postcard.localisation.bounded_ratio import BoundedRatio
from postcard.localisation.horizon_table import HorizonTable
from postcard.localisation.screening import ROBUST, Area, Effort, Shortlist, Stage, screen
from postcard.localisation.sighting import Sighting, wrap_deg
from postcard.localisation.terrain import Terrain

Status = Literal["fix", "ambiguous", "no-fix"]

MIN_SAMPLES = 12
MAX_FIX_RADIUS_M = 500.0
_FIRST_STEPS, _LAST_STEPS = 2, 12
_FINALISTS = 16
_REPORTED = 5
_FOCAL_SD_PERCENT = 1.0
Q = dict(inflate=2.0, floor=0.7, null=-4.0, soft=1.5)


class Candidate(msgspec.Struct, frozen=True):
    """A region where the rover may be. `probability` is its lower and upper bound."""

    lat: float
    lon: float
    x_m: float
    y_m: float
    radius_95_m: float
    heading_deg: float
    pitch_deg: float
    roll_deg: float
    probability: tuple[float, float]


@dataclass(frozen=True)
class Location:
    """`candidates` are the best first. `reason` says, in words, why there is no fix."""

    status: Status
    reason: str = ""
    candidates: list[Candidate] = field(default_factory=list)
    stages: list[Stage] = field(default_factory=list)
    shortlist: Shortlist | None = None
    match: Match | None = None
    cut_short: bool = False

    @property
    def best(self) -> Candidate | None:
        return self.candidates[0] if self.candidates else None


def locate(
    table: HorizonTable,
    sighting: Sighting,
    area: Area | None = None,
    effort: Effort | None = None,
    expired: Callable[[], bool] = lambda: False,
) -> Location:
    """Search `area`, by default the whole table.

    `expired` is asked between small pieces of work. Once it says True, the search returns what it
    knows, and whatever it left undone counts against a fix.
    """
    area = area or whole_area(table)
    if np.isfinite(sighting.elevation_deg).sum() < MIN_SAMPLES:
        return Location("no-fix", "too little skyline is in view")
    shortlist = screen(table, sighting, area, effort or Effort(), expired)
    if shortlist is None:
        return Location("no-fix", "the map has no heights in the search area")
    prior = pose_prior(table.terrain, sighting, area)
    aligner = Aligner(table.terrain, table.mast_m, sighting, prior)
    matches, stages, rendered = _render(aligner, shortlist, area, expired)
    if not matches:
        return Location("no-fix", "no candidate stands on known ground", [], stages, shortlist)
    unrendered = shortlist.posterior.probability(~shortlist.region(shortlist.seeds[:rendered]))[1]
    return _decide(table.terrain, matches, unrendered, area, stages, shortlist, expired())


def whole_area(table: HorizonTable) -> Area:
    at = table.lattice
    east_m, south_m = (at.columns - 1) * at.cell_m / 2, (at.rows - 1) * at.cell_m / 2
    return Area(at.west_m + east_m, at.north_m - south_m, math.hypot(east_m, south_m))


def pose_prior(terrain: Terrain, sighting: Sighting, area: Area) -> Prior:
    read = sighting.attitude
    heading = 0.0, math.inf
    if read.heading_deg is not None:
        heading = read.heading_deg + terrain.site.north_deg(area.x_m, area.y_m), read.heading_sd_deg
    beliefs = (
        (area.x_m, area.sd_m),
        (area.y_m, area.sd_m),
        (0.0, terrain.error_m),
        heading,
        *sighting.tilt_prior(),
        (0.0, 1e-3 if sighting.is_panorama else _FOCAL_SD_PERCENT),
    )
    mean, sd = np.array(beliefs).T
    return Prior(mean, sd, math.pi * area.radius_m**2)


def _render(
    aligner: Aligner, shortlist: Shortlist, area: Area, expired: Callable[[], bool]
) -> tuple[list[Match], list[Stage], int]:
    """A few steps from every seed, then many from the best. Also returns the seeds tried."""
    matches, tried = [], 0
    for seed in shortlist.seeds:
        if tried and expired():
            break
        tried += 1
        if match := aligner.fit(np.array([*seed[:2], 0.0, *seed[2:], 0.0]), _FIRST_STEPS):
            matches.append(match)
    matches.sort(key=lambda match: -match.score)
    first = Stage("rendered horizons", min(len(matches), _FINALISTS), aligner.renders)
    for rank, match in enumerate(matches[:_FINALISTS]):
        if not (rank and expired()):
            matches[rank] = aligner.fit(match, _LAST_STEPS) or match
    modes: list[Match] = []
    for match in sorted(matches, key=lambda match: -match.evidence):
        if not any(_same_mode(match, mode) for mode in modes):
            modes.append(match)
    last = Stage("fitted poses", min(len(modes), _FINALISTS), aligner.renders - first.work)
    return modes, [*shortlist.stages, first, last], tried


def _apart_m(first: Match, second: Match) -> float:
    return math.hypot(first.pose[X] - second.pose[X], first.pose[Y] - second.pose[Y])


def _spread_m(match: Match) -> float:
    """The standard deviation along the worst direction."""
    (xx, xy), (_, yy) = match.covariance[:2, :2]
    return math.sqrt((xx + yy) / 2 + math.hypot((xx - yy) / 2, xy))


def _same_mode(match: Match, mode: Match) -> bool:
    if _apart_m(match, mode) > 2 * _spread_m(mode):
        return False
    return abs(float(wrap_deg(match.pose[HEADING] - mode.pose[HEADING]))) < 3


def _decide(
    terrain: Terrain,
    matches: list[Match],
    unrendered: float,
    area: Area,
    stages: list[Stage],
    shortlist: Shortlist,
    cut_short: bool,
) -> Location:
    """Weigh the regions against each other, against the unrendered, and against none at all."""
    own_m = [
        math.hypot(2.45 * Q["inflate"] * _spread_m(m), Q["floor"] * terrain.post_m) for m in matches
    ]
    leaders: list[int] = []
    region = np.empty(len(matches), int)
    for at, match in enumerate(matches):
        near = (
            n
            for n, first in enumerate(leaders)
            if _apart_m(match, matches[first]) < 2 * own_m[first]
        )
        region[at] = next(near, len(leaders))
        if region[at] == len(leaders):
            leaders.append(at)
    logs = np.array([*(m.evidence for m in matches), Q["null"]]) / Q["soft"]
    *weights, chance = np.exp(logs - logs.max())
    mass = np.bincount(region, weights)
    # The places that were not rendered are taken to be no better than the rivals that were.
    rivals = mass[1:].sum() if len(mass) > 1 else mass[0]
    unseen = rivals * unrendered / max(1 - unrendered, 1e-3)
    posterior = BoundedRatio(np.array([*mass, chance, 0.0]), np.array([*mass, chance, unseen]))
    low, high = posterior.probabilities()
    candidates = []
    for number, first in enumerate(leaders[:_REPORTED]):
        if number and high[number] < 0.01:
            continue
        members = np.flatnonzero(region == number)
        reach_m = np.array(
            [math.hypot(_apart_m(matches[at], matches[first]), own_m[at]) for at in members]
        )
        order = reach_m.argsort()
        held = np.cumsum(np.take(weights, members[order])) >= ROBUST * mass[number]
        radius_m = max(own_m[first], reach_m[order[held.argmax()]])
        candidates.append(
            _candidate(terrain, matches[first], radius_m, (low[number], high[number]))
        )
    status, reason = _status(candidates[0], float(low[-2]), area)
    return Location(status, reason, candidates, stages, shortlist, matches[0], cut_short)


def _status(best: Candidate, by_chance: float, area: Area) -> tuple[Status, str]:
    if by_chance > 0.5:
        return "no-fix", "no place in the search area explains the skyline better than chance"
    if best.probability[0] < ROBUST:
        return "ambiguous", "the best place is not clearly ahead of the others, or of chance"
    if best.radius_95_m > MAX_FIX_RADIUS_M:
        return "ambiguous", "the skyline changes too little from place to place"
    return "fix", ""


def _candidate(
    terrain: Terrain, match: Match, radius_m: float, probability: tuple[float, float]
) -> Candidate:
    x_m, y_m = map(float, match.pose[:2])
    heading_deg, pitch_deg, roll_deg = map(float, match.pose[HEADING:ZOOM])
    heading_deg = (heading_deg - terrain.site.north_deg(x_m, y_m)) % 360
    lat, lon = terrain.site.to_geographic(x_m, y_m)
    low, high = map(float, probability)
    return Candidate(
        lat, lon, x_m, y_m, float(radius_m), heading_deg, pitch_deg, roll_deg, (low, high)
    )

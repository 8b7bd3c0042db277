"""Position from a skyline: screen the table, render the candidates, and say what is known."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from msgspec.structs import replace

from postcard.localisation.alignment import Aligner, Match, Prior, X, Y
from postcard.localisation.horizon_table import HorizonTable
from postcard.localisation.screening import Area, Effort, Seed, Shortlist, Stage, screen
from postcard.localisation.sighting import Sighting
from postcard.localisation.terrain import Terrain
from postcard.localisation.verdict import Candidate, Status, weigh

MIN_SAMPLES = 12
_FLAT_DEG = 0.1
_PRIOR_GATE = 4.5  # standard deviations
_FIRST_STEPS, _LAST_STEPS = 2, 12
_FINALISTS = 24
_HOPELESS = 12.0  # nats behind the best, for each unit of the skyline's worth
_CLOSE = 3.0  # nats
_STRAY_CELLS = 3  # how far a fit may leave the search area
_FOCAL_SD_PERCENT = 1.0
_UNRENDERED_RIVALS = 3.0  # a full list holds the cheapest rivals, so the rest weigh little more


@dataclass(frozen=True)
class Location:
    """`candidates` are the best first. `reason` says, in words, why there is no fix."""

    status: Status
    reason: str = ""
    candidates: list[Candidate] = field(default_factory=list)
    match: Match | None = None
    stages: list[Stage] = field(default_factory=list)
    shortlist: Shortlist | None = None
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
    area, effort = area or whole_area(table), effort or Effort()
    if np.isfinite(sighting.elevation_deg).sum() < MIN_SAMPLES:
        return Location("no-fix", "too little skyline is in view")
    if sighting.relief_deg() < _FLAT_DEG:
        return Location("no-fix", "the skyline is flat")
    area = replace(area, radius_m=min(area.radius_m, _PRIOR_GATE * area.sd_m))
    shortlist = screen(table, sighting, area, effort, expired)
    if shortlist is None:
        return Location("no-fix", "the map has no heights in the search area")
    prior = pose_prior(table.terrain, sighting, area)
    aligner = Aligner(table.terrain, table.mast_m, sighting, prior)
    reach_m = area.radius_m + _STRAY_CELLS * table.lattice.cell_m

    def inside(match: Match | None) -> Match | None:
        if match and math.hypot(match.pose[X] - area.x_m, match.pose[Y] - area.y_m) <= reach_m:
            return match
        return None

    matches, rendering, tried = _render(aligner, shortlist.seeds, inside, expired)
    stages, cut_short = shortlist.stages + rendering, expired()
    if not matches:
        reason = "every candidate's fit left the search area or the map"
        return Location("no-fix", reason, [], None, stages, shortlist, cut_short)
    rest = shortlist.posterior.probability(~shortlist.region(shortlist.seeds[:tried]))[1]
    unrendered = rest / max(1 - rest, 1e-6)
    if tried == effort.candidates and not cut_short:
        unrendered = min(unrendered, _UNRENDERED_RIVALS)
    verdict = weigh(table.terrain, aligner, matches, shortlist.hypotheses, unrendered)
    polishing = aligner.renders - sum(stage.work for stage in rendering)
    stages.append(Stage("regions", len(verdict.candidates), polishing))
    return Location(*verdict, stages, shortlist, cut_short)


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
    return Prior(*np.array(beliefs).T)


def _render(
    aligner: Aligner,
    seeds: list[Seed],
    inside: Callable[[Match | None], Match | None],
    expired: Callable[[], bool],
) -> tuple[list[Match], list[Stage], int]:
    """A few steps from every seed, then many from the finalists. Also counts the seeds tried."""
    matches, tried = [], 0
    for seed in seeds:
        if tried and expired():
            break
        tried += 1
        if match := inside(aligner.fit(np.array([*seed[:2], 0.0, *seed[2:], 0.0]), _FIRST_STEPS)):
            matches.append(match)
    matches.sort(key=lambda match: -match.evidence)
    gap = _HOPELESS * aligner.resemblance.worth
    finalists = sum(match.evidence > matches[0].evidence - gap for match in matches[:_FINALISTS])
    first = Stage("rendered horizons", finalists, aligner.renders)
    for rank in range(finalists):
        if not (rank and expired()):
            matches[rank] = inside(aligner.fit(matches[rank], _LAST_STEPS)) or matches[rank]
    top = max((match.evidence for match in matches), default=0.0)
    close = sum(match.evidence > top - _CLOSE for match in matches)
    return matches, [first, Stage("fitted poses", close, aligner.renders - first.work)], tried

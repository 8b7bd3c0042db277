"""From fitted poses to regions with probabilities and radii, and to a status."""

import math
from typing import Literal, NamedTuple

import msgspec
import numpy as np

from postcard.localisation.alignment import HEADING, ZOOM, Aligner, Match, apart_m
from postcard.localisation.bounded_ratio import BoundedRatio
from postcard.localisation.screening import ROBUST
from postcard.localisation.sighting import wrap_deg
from postcard.localisation.terrain import Terrain

Status = Literal["fix", "ambiguous", "no-fix"]

MAX_FIX_RADIUS_M = 500.0
_REPORTED = 5
_WEIGHED = 12  # regions whose own radius is worked out; later ones borrow the last
_SCATTER_REACH_M, _SCATTER_NATS, _SCATTER_GAIN = 750.0, 3.5, 1.5
_SAME_POSTS, _SAME_DEG = 0.5, 3.0
# The best that chance scores against the outline, measured on skylines sought in the wrong place:
# so much for each unit of worth among 10⁸ hypotheses, and less for each decade fewer.
_CHANCE, _CHANCE_PER_DECADE, _DECADES = -4.5, 2.7, (5.4, 8.0)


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


class Verdict(NamedTuple):
    status: Status
    reason: str
    candidates: list[Candidate]
    match: Match


class _Region(NamedTuple):
    """The best pose, the radius that it would have alone, and every pose near it."""

    leader: Match
    own_m: float
    members: list[Match]


def weigh(
    terrain: Terrain, aligner: Aligner, matches: list[Match], hypotheses: int, unrendered: float
) -> Verdict:
    """Weigh the regions against each other, against the unrendered, and against none at all.

    The places that were not rendered are taken to hold at most `unrendered` times the mass of the
    rivals that were, or of the best region if it has none.
    """
    matches = _distinct(matches, terrain.post_m)
    regions = _regions(aligner, matches)
    resemblance = aligner.resemblance
    by_chance = resemblance.outline_score + resemblance.worth * _CHANCE
    by_chance += _CHANCE_PER_DECADE * (max(math.log10(hypotheses), _DECADES[0]) - _DECADES[1])
    top = max(by_chance, *(match.evidence for match in matches))
    mass = [sum(math.exp(match.evidence - top) for match in region.members) for region in regions]
    known = [*mass, math.exp(by_chance - top)]
    unseen = unrendered * (sum(mass[1:]) if len(mass) > 1 else mass[0])
    low, high = BoundedRatio(np.array([*known, 0.0]), np.array([*known, unseen])).probabilities()
    first, *rivals = np.argsort(np.negative(mass), kind="stable")[:_REPORTED]
    polished, radius_m = aligner.polish(regions[first].leader)
    places = {first: (polished, math.hypot(radius_m, _scatter_m(regions[first].leader, matches)))}
    places |= {rank: regions[rank][:2] for rank in rivals if high[rank] >= 0.01}
    candidates = [
        _candidate(terrain, *place, (float(low[rank]), float(high[rank])))
        for rank, place in places.items()
    ]
    return Verdict(*_status(candidates[0], float(low[-2])), candidates, polished)


def _status(best: Candidate, by_chance: float) -> tuple[Status, str]:
    if by_chance > 0.5:
        return "no-fix", "no place in the search area explains the skyline better than chance"
    if best.probability[0] < ROBUST:
        return "ambiguous", "the best place is not clearly ahead of the others, or of chance"
    if best.radius_95_m > MAX_FIX_RADIUS_M:
        return "ambiguous", "the skyline changes too little from place to place"
    return "fix", ""


def _scatter_m(leader: Match, matches: list[Match]) -> float:
    """A radius for the poses around that fit nearly as well, as many do among near, low hills."""
    distances_m = np.array([apart_m(match, leader) for match in matches])
    near = distances_m < _SCATTER_REACH_M
    scores = np.array([match.score for match in matches])[near]
    weights = np.exp((scores - scores.max()) / _SCATTER_NATS)
    return _SCATTER_GAIN * math.sqrt(np.average(distances_m[near] ** 2, weights=weights))


def _distinct(matches: list[Match], post_m: float) -> list[Match]:
    """The best first. Seeds that came to the same pose count once."""
    kept: list[Match] = []
    for match in sorted(matches, key=lambda match: -match.score):
        if not any(
            apart_m(match, other) < _SAME_POSTS * post_m
            and abs(wrap_deg(match.pose[HEADING] - other.pose[HEADING])) < _SAME_DEG
            for other in kept
        ):
            kept.append(match)
    return kept


def _regions(aligner: Aligner, matches: list[Match]) -> list[_Region]:
    regions: list[_Region] = []
    for match in matches:
        for region in regions:
            if apart_m(match, region.leader) < min(2 * region.own_m, MAX_FIX_RADIUS_M):
                region.members.append(match)
                break
        else:
            weighed = len(regions) < _WEIGHED
            own_m = aligner.radius_m(match) if weighed else regions[-1].own_m
            regions.append(_Region(match, own_m, [match]))
    return regions


def _candidate(
    terrain: Terrain, leader: Match, radius_m: float, probability: tuple[float, float]
) -> Candidate:
    x_m, y_m = map(float, leader.pose[:2])
    heading_deg, pitch_deg, roll_deg = map(float, leader.pose[HEADING:ZOOM])
    heading_deg = (heading_deg - terrain.site.north_deg(x_m, y_m)) % 360
    lat, lon = terrain.site.to_geographic(x_m, y_m)
    return Candidate(lat, lon, x_m, y_m, radius_m, heading_deg, pitch_deg, roll_deg, probability)

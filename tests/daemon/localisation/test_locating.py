import math
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.true_horizons import PLACES, World, photograph
from postcard.localisation.alignment import Aligner
from postcard.localisation.horizon_table import table_from_heights
from postcard.localisation.locating import locate, pose_prior
from postcard.localisation.screening import Area, Effort
from postcard.localisation.sighting import Attitude
from postcard.localisation.terrain import Lattice
from postcard_drivers.maps.tables import table_from_dem
from tests.daemon.localisation.hills import CELL_M, hill_table, hills, view

AT = 217.0, -341.0


def miss_m(candidate, at=AT):
    return math.dist((candidate.x_m, candidate.y_m), at)


@pytest.mark.parametrize("likelihood", ["skyline", "peaks"])
def test_a_tilted_panorama_gives_position_and_angles_off_the_grid(likelihood):
    found = locate(hill_table(), view(*AT, (203.4, 1.0, -0.7)), effort=Effort(likelihood))
    best = found.best
    assert miss_m(best) < 5 and best.radius_95_m < 60
    angles = best.heading_deg, best.pitch_deg, best.roll_deg
    assert angles == pytest.approx((203.4, 1.0, -0.7), abs=0.15)
    assert found.status == "fix" and best.probability[0] >= 0.95
    assert found.stages[0].name.startswith("peaks") and found.stages[-1].candidates == 1


def test_the_papers_fixed_gap_never_closes():
    table, sighting = hill_table(), view(*AT)
    computed, fixed = (
        locate(table, sighting, effort=Effort(name)).shortlist for name in ("skyline", "peaks")
    )
    assert computed.certified
    assert (fixed.posterior.lower <= 0.5 * fixed.posterior.upper).all()


@pytest.mark.parametrize("attitude", [Attitude(), Attitude(2.0, 8.3, 2.4)], ids=["bare", "read"])
def test_one_frame_across_north_is_enough(attitude):
    found = locate(hill_table(), view(*AT, (358, 8, 2), 70, attitude))
    assert found.status == "fix" and miss_m(found.best) < min(30, found.best.radius_95_m)


def test_a_tree_in_front_of_the_ridge_does_no_harm():
    clear = view(*AT)
    tree_deg = 8 * np.exp(-(((clear.bearing_deg - clear.bearing_deg[99]) / 14) ** 2))
    found = locate(hill_table(), replace(clear, elevation_deg=clear.elevation_deg + tree_deg))
    assert found.status == "fix" and miss_m(found.best) < 10


def test_twin_basins_are_rivals_until_odometry_chooses():
    basin = hills()[50:150, 50:150]
    twins = np.tile(basin, (3, 4))
    table = table_from_heights(twins, CELL_M, area=Lattice(-1800, 300, CELL_M, 21, 121))
    sighting = view(-1500, 0, heights=twins)
    found = locate(table, sighting)
    assert found.status == "ambiguous"
    assert sorted(round(c.x_m, -2) for c in found.candidates[:2]) == [-1500, 1500]
    hurried = locate(table, sighting, expired=lambda: True)
    assert hurried.status == "ambiguous" and hurried.best.probability[0] < 0.95
    chosen = locate(table, sighting, Area(1400, 50, 4000, sd_m=200))
    assert chosen.status == "fix" and miss_m(chosen.best, (1500, 0)) < 30


@pytest.mark.parametrize("seed", [1, 2])
def test_another_countrys_skyline_gives_no_fix(seed):
    assert locate(hill_table(), view(*AT, heights=hills(seed))).status != "fix"


def test_what_says_nothing_gives_no_fix_and_the_reason():
    table, flat = hill_table(), view(0, 0, (0, 2, -1), heights=np.zeros((201, 201)))
    assert "flat" in locate(table, flat).reason
    assert "too little" in locate(table, view(*AT, span_deg=1)).reason
    assert "no heights" in locate(table, view(*AT), Area(9000, 0, 100)).reason


def test_a_deadline_returns_what_is_known():
    table, sighting = hill_table(), view(*AT, (120, 8, 2), 25)
    whole = locate(table, sighting)
    early = locate(table, sighting, expired=lambda: True)
    assert early.cut_short and not whole.cut_short and early.best
    assert sum(s.work for s in early.stages) < sum(s.work for s in whole.stages)


def test_the_jacobian_agrees_with_finite_differences():
    terrain, sighting = hill_table().terrain, view(*AT, (70, 9, 3), 80)
    aligner = Aligner(terrain, 2.0, sighting, pose_prior(terrain, sighting, Area(0, 0, 750)))
    pose = np.array([*AT, 0, 70, 9, 3, 0])
    for axis, step in enumerate(np.diag([15, 15, 1, 0.4, 0.2, 0.2, 1])):
        ahead, behind = (aligner.match(pose + way * step).misfit.residual_deg for way in (1, -1))
        change, predicted = (ahead - behind) / 2, aligner.match(pose).jacobian @ step
        assert np.median(np.abs(predicted - change)) < 0.25 * np.median(np.abs(change)), axis


def test_panoramas_of_the_real_sierra_with_map_error(data):
    place, random = PLACES["sierra"], np.random.default_rng(5)
    table, world = table_from_dem(place.dem, (place.lat, place.lon), 1500), World(place, random)
    misses_m = []
    for _ in range(6):
        at = world.stand(random, 1400)
        found = locate(table, photograph(world.horizon_deg(*at), random))
        misses_m.append(miss_m(found.best, at))
        assert found.status == "fix" and misses_m[-1] < found.best.radius_95_m < 100
    assert np.median(misses_m) < 15

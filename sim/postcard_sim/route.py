"""Where the rover truly is at each frame, and where its odometry says it is."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from postcard.errors import InputError
from postcard_sim.drive import MAX_FRAMES, Drive, Stream
from postcard_sim.splines import Floats, Noise

_WANDER_DEG = 10.0
_HEADING_WALK_DEG = 1.0  # for each √m driven and each unit of slip


@dataclass(frozen=True)
class Track:
    """A value for each frame."""

    distance_m: Floats
    x_m: Floats
    y_m: Floats
    heading_deg: Floats


def true_track(drive: Drive) -> Track:
    if drive.waypoints_m:
        return _through_waypoints(drive)
    distance_m = _stations(drive.length_m, drive.spacing_m)
    if drive.route == "loop":
        radius_m = drive.length_m / drive.laps / (2 * np.pi)
        heading = np.radians(drive.heading_deg) + distance_m / radius_m
        x_m = radius_m * (np.cos(heading[0]) - np.cos(heading))
        y_m = radius_m * (np.sin(heading) - np.sin(heading[0]))
        return Track(distance_m, x_m, y_m, np.degrees(heading) % 360)
    wander = Noise(drive.random(Stream.ROUTE), 20)(distance_m, np.zeros_like(distance_m))
    heading_deg = drive.heading_deg + _WANDER_DEG * wander
    steps = drive.spacing_m * np.exp(1j * np.radians(heading_deg[:-1]))
    return _integrate(steps, heading_deg)


def odometry(drive: Drive, truth: Track) -> Track:
    """Dead reckoning. Slip comes and goes along the way, and turns the heading at random."""
    if drive.slip == 0:
        return truth
    random = drive.random(Stream.ODOMETRY)
    driven_m = np.diff(truth.distance_m)
    looseness = Noise(random, 40)(truth.distance_m[1:], np.zeros_like(driven_m))
    stretch = 1 + drive.slip * np.exp(0.5 * looseness - 0.125)
    turns_deg = random.normal(0, drive.slip * _HEADING_WALK_DEG * np.sqrt(driven_m))
    drift_deg = _total(turns_deg)
    steps = np.diff(truth.y_m + 1j * truth.x_m) * stretch * np.exp(1j * np.radians(drift_deg[1:]))
    return _integrate(steps, truth.heading_deg + drift_deg)


def _total(steps: Floats) -> Floats:
    return np.concatenate([[0], np.cumsum(steps)])


def _integrate(steps: NDArray[np.inexact], heading_deg: Floats) -> Track:
    """Steps are north + i·east."""
    return Track(_total(np.abs(steps)), _total(steps.imag), _total(steps.real), heading_deg % 360)


def _stations(length_m: float, spacing_m: float) -> Floats:
    if not length_m / spacing_m < MAX_FRAMES:
        raise InputError(
            f"{length_m:g} m at a frame every {spacing_m:g} m is over {MAX_FRAMES:,} frames; "
            "shorten the drive or widen the spacing"
        )
    return np.arange(int(length_m / spacing_m + 1e-9) + 1, dtype=np.float64) * spacing_m


def _through_waypoints(drive: Drive) -> Track:
    corners = np.array([0, *(complex(y_m, x_m) for x_m, y_m in drive.waypoints_m * drive.laps)])
    legs = np.diff(corners)
    legs = legs[legs != 0]
    if not legs.size or not np.isfinite(legs).all():
        raise InputError("waypoints_m lead nowhere; give metres east and north of the start")
    route = _integrate(legs, np.degrees(np.angle(legs)))
    distance_m = _stations(route.distance_m[-1], drive.spacing_m)
    leg = np.searchsorted(route.distance_m[:-1], distance_m, "right") - 1
    return Track(
        distance_m,
        np.interp(distance_m, route.distance_m, route.x_m),
        np.interp(distance_m, route.distance_m, route.y_m),
        route.heading_deg[leg],
    )

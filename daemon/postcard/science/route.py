"""Where each frame was taken, from whichever position columns are filled in."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg.lapack import dtbtrs

from postcard.science.attributes import Attributes
from postcard.science.covariance import Floats
from postcard.science.request import Mask

_PARKED_STEP = 0.02
_PAUSE_PER_SESSION_GAP = 8
_PAUSE_PER_BURST_GAP = 100
_SESSION_SHARE = 0.6
_LONGEST_BURST = 40
_FEWEST_PAUSES = 4
_SHORTEST_ROUTE_STEPS = 60


@dataclass(frozen=True)
class Route:
    """`along_m` (frames,) never falls. `place_m` is (frames, 2) on a map, else (frames, 1).

    `parked` marks the frames taken at the same stop as the frame before. Stops are `guessed`
    where only the clock shows them, and the rover may then have stayed put between two.
    """

    along_m: Floats
    place_m: Floats
    parked: Mask
    guessed: bool

    @property
    def extent_m(self) -> float:
        return float(np.linalg.norm([np.ptp(axis) for axis in self.place_m.T])) or 1.0

    @property
    def spacing_m(self) -> float:
        """The mean step between stops."""
        return float(self.along_m[-1]) / max(int((~self.parked).sum()) - 1, 1) or 1.0

    def trend(self, values: Floats, weights: Floats, length_m: float) -> Floats:
        """Σⱼ kᵢⱼ wⱼ vⱼ / Σⱼ kᵢⱼ wⱼ with kᵢⱼ = exp(−|alongᵢ − alongⱼ| / length), in linear time."""
        band = np.ones((2, len(values)), order="F")
        band[1, :-1] = -np.exp(-np.diff(self.along_m) / length_m)
        own = np.array([weights * values, weights]).T
        behind, ahead = (dtbtrs(band, own, uplo="L", trans=way, diag="U")[0] for way in "NT")
        total, weight = (behind + ahead - own).T
        trend: Floats = total / (weight + 1e-6)
        return trend


def measured_route(attributes: Attributes, spacing_m: float) -> Route:
    """Use the map and odometry. With neither, stops are taken to be `spacing_m` apart."""
    place_m = np.column_stack([attributes.x_m, attributes.y_m])
    on_map_m = np.hypot(np.diff(attributes.x_m), np.diff(attributes.y_m))
    driven_m = np.diff(attributes.distance_m)
    driven_m[driven_m < 0] = np.nan  # odometry was reset
    mapped = _mostly_known(on_map_m)
    blind = not mapped and not _mostly_known(driven_m)
    if blind:
        parked = _bursts(np.diff(_held(attributes.time_s)))
        steps_m = np.diff(attributes.frame) * np.where(parked, _PARKED_STEP, 1) * spacing_m
    else:
        moved_m = on_map_m if mapped else driven_m
        parked = moved_m < _PARKED_STEP * _usual(moved_m)
        steps_m = driven_m if _mostly_known(driven_m) else on_map_m
        steps_m = np.where(np.isnan(steps_m), np.nanmedian(steps_m), steps_m)
    along_m = np.r_[0, steps_m.cumsum()]
    if mapped:
        known = np.isfinite(attributes.x_m + attributes.y_m)
        axes = [np.interp(along_m, along_m[known], axis[known]) for axis in place_m.T]
        place_m = np.where(known[:, None], place_m, np.column_stack(axes)) - place_m[known.argmax()]
    guessed = blind and bool(parked.sum() > _SESSION_SHARE * len(parked))
    return Route(along_m, place_m if mapped else along_m[:, None], np.r_[False, parked], guessed)


def route(attributes: Attributes, spacing_m: float) -> Route:
    """The route in the metres of a model trained at `spacing_m`.

    Real metres are kept, unless frames are so far apart that the model would call them all
    unrelated, or the whole route so short that it would call them all alike.
    """
    real = measured_route(attributes, spacing_m)
    stops = max(int((~real.parked).sum()) - 1, 1)
    least = spacing_m / 2 * min(_SHORTEST_ROUTE_STEPS / stops, 1)
    stretch = float(np.clip(real.spacing_m, least, 2 * spacing_m)) / real.spacing_m
    return replace(real, along_m=real.along_m * stretch, place_m=real.place_m * stretch)


def _mostly_known(steps: Floats) -> bool:
    return bool(np.isfinite(steps).sum() * 2 >= len(steps) and (steps > 0).any())


def _usual(steps: Floats) -> float:
    """The mean step, undisturbed by a few jumps."""
    moving = steps[steps > 0]
    return float(np.minimum(moving, np.quantile(moving, 0.95)).mean())


def _held(times_s: Floats) -> Floats:
    """Where most frames have a time, one without it takes that of the frame before."""
    known = np.isfinite(times_s)
    if known.sum() * 2 < len(known):
        return times_s
    return np.asarray(times_s[np.maximum.accumulate(np.arange(len(known)) * known)])


def _bursts(gaps_s: Floats) -> Mask:
    """Which gaps lie inside a short run of frames between long pauses."""
    known = np.sort(gaps_s[gaps_s >= 0])
    if not len(known):
        return np.zeros(len(gaps_s), bool)
    # The gap in which a random moment falls, but not one of the few longest.
    at = int(np.searchsorted(known.cumsum(), known.sum() / 2))
    pause_s = known[max(min(at, len(known) - _FEWEST_PAUSES), 0)]
    short = (gaps_s >= 0) & (gaps_s < pause_s / _PAUSE_PER_SESSION_GAP)
    if short.mean() <= _SESSION_SHARE:  # frames mostly come singly, so ask for more evidence
        short &= gaps_s < pause_s / _PAUSE_PER_BURST_GAP
    run = np.cumsum(~short)
    inside: Mask = short & (np.bincount(run)[run] <= _LONGEST_BURST)
    return inside

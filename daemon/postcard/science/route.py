"""Where each frame was taken, in metres, from whichever position columns are filled in."""

from dataclasses import dataclass

import numpy as np

from postcard.science.attributes import Attributes
from postcard.science.covariance import Floats


@dataclass(frozen=True)
class Route:
    """`along_m` is (frames,). `place_m` is (frames, 2) on a map, and otherwise (frames, 1)."""

    along_m: Floats
    place_m: Floats

    @property
    def extent_m(self) -> float:
        return float(np.linalg.norm(np.ptp(self.place_m, axis=0))) if len(self.along_m) else 0.0


def route(attributes: Attributes, spacing_m: float) -> Route:
    """Use the map, else odometry, else take frames to be `spacing_m` apart."""
    along_m = _filled(attributes.frame, attributes.distance_m)
    east_m, north_m = (_filled(attributes.frame, at) for at in (attributes.x_m, attributes.y_m))
    if east_m is None or north_m is None:
        if along_m is None:
            along_m = np.arange(len(attributes)) * spacing_m
        return Route(along_m, along_m[:, None])
    place_m = np.column_stack([east_m - east_m[0], north_m - north_m[0]])
    if along_m is None:
        along_m = np.r_[0, np.linalg.norm(np.diff(place_m, axis=0), axis=1).cumsum()]
    return Route(along_m, place_m)


def _filled(frame: Floats, values: Floats) -> Floats | None:
    known = np.isfinite(values)
    if known.sum() < 2:
        return None
    return np.interp(frame, frame[known], values[known])

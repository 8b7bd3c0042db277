"""The settings of a simulated drive."""

from enum import IntEnum
from typing import Literal

import msgspec
import numpy as np

from postcard.errors import InputError

MAX_FRAMES = 1_000_000
MAX_LENGTH_M = 2_000_000.0


class Stream(IntEnum):
    """Each use of chance has a stream of its own, so that changing one leaves the others alone."""

    MAP = 0
    FIELDS = 1
    SURFACE = 2
    SUN = 3
    ROUTE = 4
    ODOMETRY = 5
    FRAME = 6
    PANORAMA = 7


class Drive(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Positions are metres east and north of the start; headings are clockwise from north.

    `slip` is the share by which odometry overstates the distance driven. A `loop` is a circle
    driven `laps` times in `length_m`. With `waypoints_m`, they set the route and its length.
    `map_file` replaces the procedural `terrain`: see `maps.read_map`.
    """

    seed: int = 0
    length_m: float = 250.0
    spacing_m: float = 2.0
    speed_m_per_s: float = 1.0
    shadows: bool = False
    slip: float = 0.0
    route: Literal["line", "loop"] = "line"
    laps: int = 1
    heading_deg: float = 90.0
    waypoints_m: tuple[tuple[float, float], ...] = ()
    terrain: Literal["plain", "mountains"] = "plain"
    map_file: str | None = None
    map_cell_m: float | None = None
    map_error_m: float = 3.0
    panorama_every_m: float | None = None

    def __post_init__(self) -> None:
        for name, low, high in (
            ("seed", 0, 2**63),
            ("length_m", 0.01, MAX_LENGTH_M),
            ("spacing_m", 0.01, 10_000),
            ("speed_m_per_s", 1e-6, 1000),
            ("slip", 0, 0.5),
            ("laps", 1, 10_000),
            ("heading_deg", -360, 360),
            ("map_cell_m", 0.1, 10_000),
            ("map_error_m", 0, 100),
            ("panorama_every_m", 0.01, MAX_LENGTH_M),
        ):
            value = getattr(self, name)
            if value is not None and not low <= value <= high:
                raise InputError(f"{name} is {value}; give a value from {low:g} to {high:g}")
        if self.waypoints_m and self.route == "loop":
            raise InputError("waypoints_m and route: loop each set the route; keep one of them")
        if self.laps > 1 and self.route != "loop" and not self.waypoints_m:
            raise InputError("a line has no laps; choose the loop route or give waypoints")

    def random(self, stream: Stream, index: int = 0) -> np.random.Generator:
        return np.random.default_rng([self.seed, stream, index])

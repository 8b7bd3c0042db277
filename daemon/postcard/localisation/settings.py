"""The localiser's section of the configuration."""

from pathlib import Path
from typing import Annotated

import msgspec

from postcard.units import Duration, Length

Latitude = Annotated[float, msgspec.Meta(ge=-90, le=90)]
Longitude = Annotated[float, msgspec.Meta(ge=-180, le=360)]


class LocaliserSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """`map` is a table file from `postcard map`.

    Odometry counts east and north from `origin` (latitude, longitude; default: the map's own
    origin), which is known to `start_error`. Its error grows by `drift` of the distance driven.
    Both are standard deviations.
    """

    map: Path
    origin: tuple[Latitude, Longitude] | None = None
    start_error: Length = Length(50)
    drift: Annotated[float, msgspec.Meta(gt=0, le=1)] = 0.05
    deadline: Duration = Duration(30)
    send_skyline: bool = True

"""From Panorama messages to a sighting."""

import math
from collections.abc import Sequence

from msgspec.structs import astuple

from postcard.bus.messages import Panorama
from postcard.errors import InputError
from postcard.imaging import Image, decode
from postcard.localisation.camera import Pinhole, Shot, Strip, sight
from postcard.localisation.sighting import Attitude, Sighting
from postcard.models.sky import find_skyline


def sight_parts(parts: Sequence[Panorama]) -> Sighting:
    """One picture keeps its own axes. Several are each levelled by their own tilt readings."""
    first = parts[0]
    if len(parts) == 1:
        attitude = Attitude(first.heading_deg, first.pitch_deg, first.roll_deg)
        return sight([_shot(first, 0.0, 0.0, 0.0)], attitude)
    shots = [
        _shot(part, part.mast_deg - first.mast_deg, part.pitch_deg or 0.0, part.roll_deg or 0.0)
        for part in parts
    ]
    level = None if first.pitch_deg is None else 0.0, None if first.roll_deg is None else 0.0
    return sight(shots, Attitude(first.heading_deg, *level))


def _shot(part: Panorama, *mast_deg: float) -> Shot:
    numbers = [v for v in (*astuple(part), *astuple(part.pose)) if isinstance(v, float)]
    if not all(math.isfinite(number) and abs(number) < 1e12 for number in numbers):
        raise InputError("one of its readings is not a finite number; leave it out instead")
    pixels = decode(Image(part.payload, part.encoding, part.width, part.height))
    height, width = pixels.shape[:2]
    camera = (
        Strip(width, height, horizon_row=part.horizon_row)
        if part.focal_px is None
        else Pinhole(width, height, part.focal_px)
    )
    skyline = find_skyline(pixels)
    return Shot(camera, skyline.rows, skyline.confidence, *mast_deg)

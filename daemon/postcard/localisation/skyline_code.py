"""A sighting in a few hundred bytes, so that operators can repeat the search on the ground.

"PCSK", a version byte, then zlib over: start and step (float32), heading, pitch, roll and their
two standard deviations (float32, NaN for no reading), and for n samples n low bytes, n high bytes
and n confidences. A sample is the change of elevation in 0.02°, zigzag coded. Confidence counts
quarters, and 0 marks a gap. Numbers are little-endian.
"""

import math
import struct
import zlib

import numpy as np
from msgspec.structs import astuple

from postcard.errors import InputError
from postcard.localisation.sighting import Attitude, Sighting

MAGIC = b"PCSK"
SUFFIX = ".skyline"
MAX_BYTES = 16_384
_VERSION = 1
_HEADER = struct.Struct("<7f")
_UNIT_DEG = 0.02
_MAX_SAMPLES = 4096


def encode_sighting(sighting: Sighting) -> bytes:
    seen = np.isfinite(sighting.elevation_deg)
    changes = np.zeros(len(seen), int)
    changes[seen] = np.diff(np.rint(sighting.elevation_deg[seen] / _UNIT_DEG), prepend=0)
    zigzag = np.where(changes < 0, -2 * changes - 1, 2 * changes)
    quarters = seen * np.rint(4 * sighting.confidence).clip(1, 4)
    readings = (math.nan if value is None else value for value in astuple(sighting.attitude))
    header = _HEADER.pack(sighting.start_deg, sighting.step_deg, *readings)
    planes = np.array([zigzag % 256, zigzag // 256, quarters]).astype(np.uint8)
    return MAGIC + bytes([_VERSION]) + zlib.compress(header + planes.tobytes(), 9)


def decode_sighting(data: bytes) -> Sighting:
    if data[:4] != MAGIC or len(data) < 5:
        raise InputError("it is not a skyline file; give one that Postcard wrote")
    if data[4] > _VERSION:
        raise InputError("it was written by a newer Postcard; upgrade this one")
    damaged = InputError("the skyline is damaged or cut short; fetch it again")
    stream = zlib.decompressobj()
    try:
        body = stream.decompress(data[5:], _HEADER.size + 3 * _MAX_SAMPLES + 1)
        start_deg, step_deg, *angles, heading_sd_deg, tilt_sd_deg = _HEADER.unpack_from(body)
        low, high, quarters = (
            np.frombuffer(body[_HEADER.size :], np.uint8).reshape(3, -1).astype(int)
        )
    except (zlib.error, struct.error, ValueError) as error:
        raise damaged from error
    sizes = step_deg, heading_sd_deg, tilt_sd_deg
    if not (stream.eof and abs(start_deg) <= 360 and all(0 < size <= 360 for size in sizes)):
        raise damaged
    zigzag = low + 256 * high
    elevation_deg = np.cumsum(zigzag >> 1 ^ -(zigzag & 1)) * _UNIT_DEG
    heading_deg, pitch_deg, roll_deg = (a if math.isfinite(a) else None for a in angles)
    attitude = Attitude(heading_deg, pitch_deg, roll_deg, heading_sd_deg, tilt_sd_deg)
    elevation_deg[quarters == 0] = np.nan
    return Sighting(start_deg, step_deg, elevation_deg, quarters / 4, attitude)

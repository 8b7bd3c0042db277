"""The horizon table file: all that a rover needs of a map, memory-mapped with no GIS library.

A preamble ("PCMAP", a version byte, the header's length and a CRC-32 of all that follows), a JSON
header, then six little-endian arrays, each starting on a multiple of 64 bytes: the horizon angles,
the known cells, and the heights and doubts of the near and the far layer.
"""

import math
import mmap
import struct
import zlib
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from postcard.durable import write_durably
from postcard.errors import InputError
from postcard.localisation.horizon_table import HorizonTable
from postcard.localisation.site import Site
from postcard.localisation.terrain import Lattice, Layer, Terrain

MAGIC = b"PCMAP"
_VERSION = 1
_PREAMBLE = struct.Struct("<5sBxxII")
_ALIGNMENT = 64


class _Header(msgspec.Struct, frozen=True):
    site: Site
    error_m: float
    post_m: float
    mast_m: float
    azimuths: int
    table: Lattice
    near: Lattice
    far: Lattice

    def layout(self) -> list[tuple[str, tuple[int, ...]]]:
        cells, *layers = ((at.rows, at.columns) for at in (self.table, self.near, self.far))
        grids = [(dtype, shape) for shape in layers for dtype in ("<f4", "u1")]
        return [("<i2", (*cells, self.azimuths)), ("?", cells), *grids]


def write_map(path: Path, table: HorizonTable) -> None:
    terrain, azimuths = table.terrain, table.angles.shape[2]
    near, far = terrain.near, terrain.far
    facts = terrain.site, terrain.error_m, terrain.post_m, table.mast_m, azimuths
    header = _Header(*facts, table.lattice, near.lattice, far.lattice)
    text = msgspec.json.encode(header, enc_hook=lambda scalar: scalar.item())
    data = bytearray(_PREAMBLE.size) + text
    arrays = table.angles, table.known, near.heights, near.doubt_m, far.heights, far.doubt_m
    for array, (dtype, _) in zip(arrays, header.layout(), strict=True):
        data += bytes(-len(data) % _ALIGNMENT)
        data += np.ascontiguousarray(array, dtype).data
    checksum = zlib.crc32(memoryview(data)[_PREAMBLE.size :])
    _PREAMBLE.pack_into(data, 0, MAGIC, _VERSION, len(text), checksum)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_durably(path, bytes(data))


def read_map(path: Path) -> HorizonTable:
    """Check the file and map it. The arrays are read-only, and the system may page them out."""
    with path.open("rb") as file:
        preamble = file.read(_PREAMBLE.size).ljust(_PREAMBLE.size)
        magic, version, length, checksum = _PREAMBLE.unpack(preamble)
        if magic != MAGIC:
            raise InputError(f"{path} is not a horizon table; make one with `postcard map`")
        data = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    if version > _VERSION:
        raise InputError(f"{path} was written by a newer Postcard; upgrade this one")
    try:
        if zlib.crc32(data[_PREAMBLE.size :]) != checksum:
            raise ValueError("wrong checksum")
        header = msgspec.json.decode(data[_PREAMBLE.size :][:length], type=_Header)
        angles, known, *grids = _arrays(data, header, _PREAMBLE.size + length)
    except (ValueError, msgspec.DecodeError) as error:
        raise InputError(f"{path} is damaged ({error}); copy it again or rebuild it") from error
    near, far = Layer(header.near, *grids[:2]), Layer(header.far, *grids[2:])
    terrain = Terrain(header.site, near, far, header.error_m, header.post_m)
    return HorizonTable(terrain, header.table, header.mast_m, angles, known)


def _arrays(data: memoryview, header: _Header, offset: int) -> list[NDArray[Any]]:
    arrays = []
    for dtype, shape in header.layout():
        if min(shape) < 1:
            raise ValueError("an empty array")
        offset += -offset % _ALIGNMENT
        arrays.append(np.frombuffer(data, dtype, math.prod(shape), offset).reshape(shape))
        offset += arrays[-1].nbytes
    return arrays

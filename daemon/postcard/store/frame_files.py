"""A file for each frame, complete enough to rebuild the catalogue from.

Layout: the magic `PCFRAME`, a version byte, the CRC-32 and the header's length (32 bits each,
big-endian), the Frame message's JSON header, then its payload. The CRC covers those last two.
"""

import os
import struct
import zlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path

import msgspec

from postcard.bus.messages import Frame
from postcard.durable import sync_folder
from postcard.errors import InputError
from postcard.imaging import Image

VERSION = 1
BLOCK_BYTES = 4096
_MAGIC = b"PCFRAME"
_PREFIX = struct.Struct(">7sBII")
_FRAMES_PER_FOLDER = 1000


class FrameFiles:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def path(self, number: int) -> Path:
        return self._folder / f"{number // _FRAMES_PER_FOLDER}/{number}.frame"

    def numbers(self) -> Iterator[int]:
        for _, _, names in os.walk(self._folder):
            for name in names:
                stem, _, suffix = name.partition(".")
                if suffix == "frame" and stem.isdecimal():
                    yield int(stem)

    def write(self, frames: Mapping[int, Frame]) -> None:
        """Write all, then sync all, so that the medium sees one burst. Durable on return."""
        folders = {self.path(number).parent for number in frames}
        for folder in folders:
            if not folder.is_dir():
                folder.mkdir()
                sync_folder(self._folder)
        with ExitStack() as stack:
            files = [stack.enter_context(self.path(number).open("wb")) for number in frames]
            for file, frame in zip(files, frames.values(), strict=True):
                header = _header(frame)
                crc = zlib.crc32(frame.payload, zlib.crc32(header))
                file.write(_PREFIX.pack(_MAGIC, VERSION, crc, len(header)) + header)
                file.write(frame.payload)
                file.flush()
            for file in files:
                os.fsync(file.fileno())
        for folder in folders:
            sync_folder(folder)

    def sync(self, number: int) -> None:
        """Make durable a file that a killed process may have left in the page cache."""
        with self.path(number).open("rb") as file:
            os.fsync(file.fileno())
        sync_folder(self.path(number).parent)

    def read(self, number: int) -> Frame:
        path = self.path(number)
        try:
            data = path.read_bytes()
            magic, version, crc, header_bytes = _PREFIX.unpack_from(data)
        except (OSError, struct.error) as error:
            raise InputError(f"{path} cannot be read: {error}") from error
        if (magic, version) != (_MAGIC, VERSION):
            raise InputError(f"{path} is not a frame file of version {VERSION}")
        if crc != zlib.crc32(memoryview(data)[_PREFIX.size :]):
            raise InputError(f"{path} is damaged: its checksum is wrong")
        end = _PREFIX.size + header_bytes
        try:
            frame = msgspec.json.decode(data[_PREFIX.size : end], type=Frame)
        except ValueError as error:
            raise InputError(f"{path} is damaged: {error}") from error
        return msgspec.structs.replace(frame, payload=data[end:])

    def image(self, number: int) -> Image:
        return image_of(self.read(number))

    def remove(self, number: int) -> None:
        self.path(number).unlink(missing_ok=True)

    def prune(self) -> None:
        """Remove the folders that eviction has emptied."""
        for folder in self._folder.iterdir():
            if folder.is_dir() and not any(folder.iterdir()):
                folder.rmdir()


def image_of(frame: Frame) -> Image:
    return Image(frame.payload, frame.encoding, frame.width, frame.height)


def disk_bytes(frame: Frame) -> int:
    """What the frame's file takes, in whole blocks."""
    size = _PREFIX.size + len(_header(frame)) + len(frame.payload)
    return -(-size // BLOCK_BYTES) * BLOCK_BYTES


def _header(frame: Frame) -> bytes:
    return msgspec.json.encode(msgspec.structs.replace(frame, payload=b""))

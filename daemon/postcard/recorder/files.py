"""A recording: a folder of numbered MCAP files that rotate under a quota."""

import os
import struct
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
import zstandard
from mcap.exceptions import McapError
from mcap.reader import NonSeekingReader
from mcap.writer import Writer

from postcard.bus.messages import Message
from postcard.config import RecorderSettings
from postcard.durable import sync_folder
from postcard.errors import InputError
from postcard.recorder import channels
from postcard.recorder.channels import Setup

VERSION = 1
_LIBRARY = "postcard recording "
_PATTERN = "postcard-" + "[0-9]" * 8 + ".mcap"


class _File:
    def __init__(self, path: Path) -> None:
        self.stream = path.open("xb")
        self.writer = Writer(self.stream)
        self.writer.start(library=f"{_LIBRARY}{VERSION}")
        self.channels: dict[str, int] = {}
        sync_folder(path.parent)

    def write(self, message: Message | Setup, now_s: float) -> None:
        stamp = max(int(now_s * 1e9), 0)
        for topic, value in channels.entries(message, now_s):
            if topic not in self.channels:
                named = channels.schema(type(value))
                number = (
                    self.writer.register_schema(named[0], "jsonschema", named[1]) if named else 0
                )
                self.channels[topic] = self.writer.register_channel(topic, "json", number)
            self.writer.add_message(self.channels[topic], stamp, msgspec.json.encode(value), stamp)


class Recorder:
    """Files are only appended to, so one that a power cut ends is whole up to its last `sync`."""

    def __init__(self, folder: Path, settings: RecorderSettings) -> None:
        self._folder = folder
        self._quota = settings.quota
        self._file_bytes = min(settings.file_size, settings.quota // 4)
        self._file: _File | None = None
        self._setup: Setup | None = None

    def write(self, message: Message | Setup, now_s: float) -> None:
        if self._file is None:
            self._file = self._open(now_s)
        if isinstance(message, Setup):
            self._setup = message
        self._file.write(message, now_s)
        if self._file.stream.tell() >= self._file_bytes:
            self.close()

    def sync(self) -> None:
        if self._file:
            self._file.writer.flush()
            os.fsync(self._file.stream.fileno())

    def close(self) -> None:
        """Finish the file with its index. The next message starts another."""
        file, self._file = self._file, None
        if file:
            with file.stream:
                file.writer.finish()
                file.stream.flush()
                os.fsync(file.stream.fileno())

    def abandon(self) -> None:
        """Give up a file that could not be written, keeping what reached it."""
        file, self._file = self._file, None
        if file:
            with suppress(OSError):
                file.stream.close()

    def _open(self, now_s: float) -> _File:
        self._folder.mkdir(parents=True, exist_ok=True)
        paths = sorted(self._folder.glob(_PATTERN))
        number = int(paths[-1].stem[-8:]) + 1 if paths else 0
        # Room for the new file, and for the chunk by which it may pass its size.
        room = self._quota - 2 * self._file_bytes
        for path in reversed(paths):
            room -= path.stat().st_size
            if room < 0:
                path.unlink()
        file = _File(self._folder / f"postcard-{number:08d}.mcap")
        if self._setup:
            file.write(self._setup, now_s)
        return file


def recording_files(path: Path) -> list[Path]:
    """The files of one of our recordings, given one of them, their folder or the one above."""
    if (path / "recording").is_dir():
        path = path / "recording"
    if path.is_dir():
        return sorted(path.glob(_PATTERN))
    with path.open("rb") as file:
        return [path] if _version(file.read(128)) is not None else []


def _version(head: bytes) -> int | None:
    _, found, rest = head.partition(_LIBRARY.encode())
    return int(rest[:1]) if head.startswith(b"\x89MCAP") and found and rest[:1].isdigit() else None


def read_recording(
    paths: list[Path], on_cut: Callable[[Path], None] = lambda _: None
) -> Iterator[Message | Setup]:
    """Every message, in the order of the bus. A cut file gives what it holds."""
    for path in paths:
        with path.open("rb") as file:
            if (_version(file.read(128)) or 0) > VERSION:
                raise InputError(f"{path} was recorded by a newer Postcard; upgrade this one")
            file.seek(0)
            records = NonSeekingReader(file, validate_crcs=True).iter_messages(log_time_order=False)
            try:
                for _, channel, record in records:
                    if (message := channels.restore(channel.topic, record.data)) is not None:
                        yield message
            except (McapError, struct.error, ValueError, zstandard.ZstdError):
                on_cut(path)

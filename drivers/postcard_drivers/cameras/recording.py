"""A recording, played as a camera that loses nothing."""

from collections.abc import Iterator
from pathlib import Path

from postcard.capture import Capture, Driver, Unreadable
from postcard.settings import Section
from postcard_drivers.recordings.thinning import check_spacing


class RecordingSettings(Section, frozen=True):
    path: Path
    topic: str | None = None
    every: str | None = None

    def __post_init__(self) -> None:
        if self.every:
            check_spacing(self.every)


def _read(settings: RecordingSettings) -> Iterator[Capture | Unreadable]:
    from postcard_drivers.recordings.source import open_source

    return iter(open_source(settings.path, settings.topic, settings.every))


RECORDING = Driver(RecordingSettings, _read, live=False)

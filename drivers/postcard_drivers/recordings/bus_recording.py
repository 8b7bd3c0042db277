"""One camera's frames from Postcard's own recording of its bus."""

from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from postcard.bus.messages import Dropped, Frame
from postcard.bus.publisher import WINDOW_FRAMES
from postcard.capture import Capture, Unreadable
from postcard.errors import InputError
from postcard.recorder.files import read_recording
from postcard.store.frame_files import image_of
from postcard.terminal import warn
from postcard_drivers.recordings.recording import Frames, Recording

_LONGEST_GAP = 10_000


def open_bus_recording(files: list[Path], camera: str | None, origin: Path) -> Recording:
    """A frame that was sent twice is read once, and one that was dropped keeps its number."""

    def cut(path: Path) -> None:
        warn(f"{path} is cut short; using the frames before the cut")

    counts = Counter(name for name, _ in _frames(files, cut))
    listed = ", ".join(f"{name} ({count})" for name, count in counts.items())
    if not counts:
        raise InputError(f"{origin} holds no frame; record while a camera is running")
    if camera is None and len(counts) > 1:
        raise InputError(f"{origin} has several cameras: {listed}; choose one with --topic")
    # Either the camera's name or its channel, /camera/NAME/raw.
    chosen = (camera or next(iter(counts))).removeprefix("/camera/").strip("/").partition("/")[0]
    if chosen not in counts:
        raise InputError(f"{origin} has no camera {camera}; choose one of {listed}")
    return Recording(
        lambda: (frame for name, frame in _frames(files, lambda _: None) if name == chosen),
        counts[chosen],
    )


def _frames(
    files: list[Path], on_cut: Callable[[Path], None]
) -> Iterator[tuple[str, Capture | Unreadable]]:
    boots: dict[tuple[str, int], _Boot] = {}
    latest: dict[str, _Boot] = {}
    for entry in read_recording(files, on_cut):
        if isinstance(entry, Frame | Dropped):
            boot = boots.setdefault((entry.camera, entry.boot), _Boot())
            if (before := latest.get(entry.camera, boot)) is not boot:
                yield from ((entry.camera, frame) for frame in before.finish())
            latest[entry.camera] = boot
            yield from ((entry.camera, frame) for frame in boot.take(entry))
    for camera, boot in latest.items():
        yield from ((camera, frame) for frame in boot.finish())


class _Boot:
    """Puts a camera's entries in sequence. One that is early waits while others could be resent."""

    def __init__(self) -> None:
        self._next: int | None = None
        self._held: dict[int, Frame | Dropped] = {}

    def take(self, entry: Frame | Dropped) -> Frames:
        due = self._next or 0
        if entry.sequence >= due:
            self._held.setdefault(entry.sequence, entry)
        oldest = entry.sequence if entry.resend_from is None else entry.resend_from
        while self._held and (
            min(self._held) <= max(self._next or 0, oldest) or len(self._held) > WINDOW_FRAMES
        ):
            yield from self._release()

    def finish(self) -> Frames:
        while self._held:
            yield from self._release()

    def _release(self) -> Frames:
        entry = self._held.pop(min(self._held))
        first = entry.sequence
        missing = range(first if self._next is None else self._next, first)
        yield from _unreadable(entry.camera, missing, "missing from the recording")
        if isinstance(entry, Dropped):
            self._next = first + entry.count
            cause = f"dropped by its camera ({entry.detail or entry.reason})"
            yield from _unreadable(entry.camera, range(first, self._next), cause)
        else:
            self._next = first + 1
            image = image_of(entry)
            yield Capture(image, entry.time_s, entry.pose, entry.name or f"{entry.camera} #{first}")


def _unreadable(camera: str, sequences: range, cause: str) -> Frames:
    return (Unreadable(f"{camera} #{sequence}", cause) for sequence in sequences[:_LONGEST_GAP])

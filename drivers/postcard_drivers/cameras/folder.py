"""A folder into which other software drops images. Nothing in it is changed or removed."""

import fcntl
import signal
import time
from collections.abc import Container, Iterator
from pathlib import Path

from postcard.camera.drivers import Offer, SpoolDriver
from postcard.capture import Capture, Unreadable
from postcard.errors import InputError
from postcard.settings import Section
from postcard.units import Duration

_POLL_S = 0.25
_IDLE_SHARE = 0.005


class FolderSettings(Section, frozen=True):
    """A file is taken once it is closed, whole, and unchanged for `settle`.

    One that is still not whole after `give_up` is counted as corrupt.
    """

    path: Path
    pattern: str = "*"
    settle: Duration = Duration(0.5)
    give_up: Duration = Duration(60)


def _watch(settings: FolderSettings, taken: Container[str] = ()) -> Iterator[Offer | None]:
    from postcard_drivers.recordings.stills import list_stills

    first_seen_s: dict[str, float] = {}
    offered: set[str] = set()
    folder_time, next_scan_s = 0, 0.0
    while True:
        if not settings.path.is_dir():
            raise InputError(f"{settings.path} is not a folder; create it, or correct `path`")
        changed_at = settings.path.stat().st_mtime_ns
        # A file rewritten in place leaves the folder's time alone, so look now and then anyway.
        if first_seen_s or changed_at != folder_time or time.monotonic() >= next_scan_s:
            folder_time, start_s = changed_at, time.thread_time()
            files = _files(list_stills(settings.path), settings)
            now_s = time.monotonic()
            next_scan_s = now_s + (time.thread_time() - start_s) / _IDLE_SHARE
            offered &= files.keys()
            new = [key for key in files if key not in taken and key not in offered]
            first_seen_s = {key: first_seen_s.get(key, now_s) for key in new}
            for key in new:
                offer = _offer(files[key], key, now_s - first_seen_s[key], settings)
                if offer:
                    offered.add(key)
                    del first_seen_s[key]
                yield offer
        yield None
        time.sleep(_POLL_S)


def _key(path: Path) -> tuple[int, str]:
    """When the file was written, and what tells this content under this name from any other."""
    try:
        status = path.stat()
    except OSError:
        return 0, ""
    return status.st_mtime_ns, f"{path.name}/{status.st_size}/{status.st_mtime_ns}"


def _files(names: list[str], settings: FolderSettings) -> dict[str, Path]:
    """By key, oldest first."""
    paths = [settings.path / name for name in names]
    keyed = [(*_key(path), path) for path in paths if path.match(settings.pattern)]
    return {key: path for _, key, path in sorted(keyed, key=lambda entry: entry[0]) if key}


def _offer(path: Path, key: str, unchanged_s: float, settings: FolderSettings) -> Offer | None:
    from postcard_drivers.recordings.stills import read_stills, verified

    if unchanged_s < settings.settle or _is_open_for_writing(path):
        return None
    frame = verified(next(read_stills([(path, path.name)])))
    written_ns, key_now = _key(path)
    if key_now != key or (isinstance(frame, Unreadable) and unchanged_s < settings.give_up):
        return None
    time_s = frame.time_s if isinstance(frame, Capture) else None
    return Offer(lambda: frame, time_s, max(time.time() - written_ns / 1e9, 0), key)


def _is_open_for_writing(path: Path) -> bool:
    """The kernel refuses a read lease on such a file. Only its owner or root may ask."""
    try:
        with path.open("rb") as file:
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)  # the default would end this process
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


FOLDER = SpoolDriver(FolderSettings, _watch, read_new=_watch)

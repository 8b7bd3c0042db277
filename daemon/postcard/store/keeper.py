"""The catalogue process without its socket: messages and the time in, messages out."""

import math
import sqlite3
from collections.abc import Callable

from postcard.bus.events import EventCode
from postcard.bus.messages import (
    CatalogueHealth,
    Described,
    Evicted,
    Fix,
    Frame,
    Message,
    Numbered,
    Probe,
    Receipt,
    StatusRequest,
    WorkerReady,
)
from postcard.config import Config
from postcard.database import is_damage
from postcard.errors import InputError
from postcard.state import StateFolder
from postcard.store.dispatch import Dispatcher
from postcard.store.eviction import Space
from postcard.store.frame_files import disk_bytes
from postcard.store.intake import Intake
from postcard.store.recovery import recover
from postcard.store.rows import add_fix
from postcard.store.shelf import ModelShelf

Report = Callable[[EventCode, str], None]

_BATCH_ENTRIES = 32
_BATCH_BYTES = 8_000_000
_RESULT_WAIT_S = 0.1
_HEALTH_BUSY_S, _HEALTH_IDLE_S = 0.25, 5.0


class Keeper:
    def __init__(self, config: Config, report: Report, now_s: float) -> None:
        state = StateFolder(config.state_dir)
        self._report = report
        self._cameras = {camera.name: camera for camera in config.cameras}
        self._batch_wait_s = config.store.batch_wait
        self.catalogue = recover(
            state, self._cameras, lambda text: report(EventCode.STATE_DAMAGED, text)
        )
        shelf = ModelShelf(state)
        try:
            shelf.configure(config.model)
        except (InputError, OSError) as error:
            report(EventCode.BAD_SETTING, str(error))
        self.catalogue.use_model(shelf.active_id)
        self._space = Space(self.catalogue, config.store)
        self._dispatcher = Dispatcher(self.catalogue, config.hang_timeout, now_s)
        self._entries: list[Numbered] = []
        self._entry_bytes = 0
        self._fixes: list[Fix] = []
        self._store_ok = self._perception_ok = True
        self._commit_s = math.inf
        self._health_s = now_s

    @property
    def due_s(self) -> float:
        """When `step` must next be called, if no message comes first."""
        return min(self._commit_s, self._health_s)

    def step(self, message: Message | None, now_s: float) -> list[Message]:
        """Take in a message, if there is one, and do whatever is due."""
        self._take(message, now_s)
        committing = now_s >= self._commit_s
        out = self._commit(now_s) if committing else []
        reporting = now_s >= self._health_s
        if committing or reporting or isinstance(message, WorkerReady):
            out += self._dispatcher.jobs(now_s)
        if self._dispatcher.results or self._dispatcher.suspects:
            self._commit_s = min(self._commit_s, now_s + _RESULT_WAIT_S)
        if reporting:
            self._health_s = now_s + _HEALTH_IDLE_S
            self._watch_perception(now_s)
            out.append(self.health())
        return out

    def _take(self, message: Message | None, now_s: float) -> None:
        if isinstance(message, Numbered):
            self._entries.append(message)
            self._entry_bytes += disk_bytes(message) if isinstance(message, Frame) else 0
            full = len(self._entries) >= _BATCH_ENTRIES or self._entry_bytes >= _BATCH_BYTES
            wait_s = 0 if full or isinstance(message, Probe) else self._batch_wait_s
            self._commit_s = min(self._commit_s, now_s + wait_s)
        elif isinstance(message, WorkerReady | Described):
            self._dispatcher.hear(message, now_s)
        elif isinstance(message, StatusRequest):
            self._health_s = now_s
        elif isinstance(message, Fix):
            self._fixes.append(message)
            self._commit_s = now_s

    def _commit(self, now_s: float) -> list[Message]:
        """What cannot be stored gets no receipt: its source sends it again or counts it."""
        entries = self._entries
        self._entries, self._entry_bytes, self._commit_s = [], 0, math.inf
        self._health_s = min(self._health_s, now_s + _HEALTH_BUSY_S)
        out: list[Message] = []
        try:
            if frames := [each for each in entries if isinstance(each, Frame)]:
                evicted, fitting = self._make_room(frames)
                out += evicted
                left_out = set(map(id, frames[fitting:]))
                entries = [each for each in entries if id(each) not in left_out]
            out += self._write(entries)
        except (OSError, sqlite3.Error) as error:
            if is_damage(error):
                raise
            self._store_ok = False
            self._report(EventCode.STORE_FULL, f"the store cannot be written: {error}")
        finally:
            self._dispatcher.results.clear()
            self._dispatcher.suspects.clear()
        if not self._waiting() and self.catalogue.finished_cameras():
            self._health_s = now_s
        return out

    def _make_room(self, frames: list[Frame]) -> tuple[list[Evicted], int]:
        """Also returns how many fit: a batch that is larger than the store goes in by parts."""
        sizes, fitting = list(map(disk_bytes, frames)), len(frames)
        while fitting:
            evicted, self._store_ok = self._space.make_room(sum(sizes[:fitting]))
            if self._store_ok:
                break
            fitting //= 2
        if evicted:
            self._report(EventCode.FRAMES_EVICTED, f"{len(evicted)} frames evicted")
        if not self._store_ok:
            self._report(EventCode.STORE_FULL, "no room under the quota or above the free floor")
        return [Evicted(frames=evicted)] if evicted else [], fitting

    def _write(self, entries: list[Numbered]) -> list[Receipt]:
        catalogue = self.catalogue
        intake = Intake(catalogue, self._cameras)
        try:
            with catalogue.transaction():
                receipts = intake.take(entries)
                corrupt = catalogue.attach(self._dispatcher.results)
                aside = [frame for frame in self._dispatcher.suspects if catalogue.strike(frame)]
                for fix in self._fixes:
                    add_fix(catalogue, fix)
        except (OSError, sqlite3.OperationalError):
            for number in intake.frames:
                catalogue.files.remove(number)
            raise
        self._fixes.clear()
        for text in intake.drops + corrupt:
            self._report(EventCode.FRAME_DROPPED, text)
        for frame in aside:
            self._report(EventCode.FRAME_SET_ASIDE, f"frame {frame} killed a worker twice")
        return receipts

    def _watch_perception(self, now_s: float) -> None:
        ok = self._dispatcher.perception_ok(now_s)
        if ok and not self._perception_ok:
            self._report(EventCode.PERCEPTION_RESTORED, "frames are being described again")
        elif self._perception_ok and not ok:
            self._report(EventCode.PERCEPTION_DOWN, "no worker answers; frames go by position")
        self._perception_ok = ok

    def _waiting(self) -> int:
        return int(self.catalogue.value("SELECT count(*) FROM frames WHERE pending"))

    def health(self) -> CatalogueHealth:
        counts = self.catalogue.counts()
        dropped = {
            name.removeprefix("dropped "): count
            for name, count in counts.items()
            if name.startswith("dropped ")
        }
        return CatalogueHealth(
            published=counts.get("stored", 0) + sum(dropped.values()),
            stored=counts.get("stored", 0),
            dropped=dropped,
            waiting=self._waiting(),
            evicted=counts.get("evicted", 0),
            delivered=counts.get("delivered", 0),
            last_frame=self.catalogue.last_frame,
            store_bytes=self._space.used_bytes(),
            free_bytes=self._space.free_bytes(),
            model_id=self.catalogue.model_id,
            perception_ok=self._perception_ok,
            store_ok=self._store_ok,
            finished=self.catalogue.finished_cameras(),
        )

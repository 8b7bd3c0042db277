"""Handing undescribed frames to perception workers, and noticing frames that kill them."""

from dataclasses import dataclass

from postcard.bus.messages import Described, Job, WorkerReady
from postcard.store.catalogue import Catalogue

_JOB_FRAMES = 16
_JOB_BYTES = 4_000_000


@dataclass
class _Worker:
    boot: int
    frames: list[int]
    heard_s: float


class Dispatcher:
    """Oldest frames first, so that the described frames are always the start of the traverse."""

    def __init__(self, catalogue: Catalogue, patience_s: float, now_s: float) -> None:
        self._catalogue = catalogue
        self._patience_s = patience_s
        self._workers: dict[str, _Worker] = {}
        self._idle: set[str] = set()
        self._heard_s = now_s
        self.results: list[Described] = []
        """Waiting for the next commit."""
        self.suspects: list[int] = []
        """Frames on which a worker died, waiting for the next commit."""

    def perception_ok(self, now_s: float) -> bool:
        return now_s - self._heard_s < self._patience_s

    def hear(self, message: WorkerReady | Described, now_s: float) -> None:
        self._heard_s = now_s
        worker = self._workers.get(message.worker)
        if isinstance(message, Described):
            self.results.append(message)
            if worker and message.frame in worker.frames:
                worker.frames.remove(message.frame)
                worker.heard_s = now_s
            return
        if worker and worker.boot != message.boot:
            self.suspects += worker.frames[:1]
        self._workers[message.worker] = _Worker(message.boot, [], now_s)
        self._idle.add(message.worker)

    def jobs(self, now_s: float) -> list[Job]:
        for name, worker in list(self._workers.items()):
            if now_s - worker.heard_s > 2 * self._patience_s:
                self.suspects += self._workers.pop(name).frames[:1]
                self._idle.discard(name)
        jobs = []
        while self._idle and not self.suspects and (frames := self._next_frames()):
            name = self._idle.pop()
            self._workers[name].frames = list(frames)
            jobs.append(Job(worker=name, model_id=self._catalogue.model_id, frames=frames))
        return jobs

    def _next_frames(self) -> list[int]:
        taken = {frame for worker in self._workers.values() for frame in worker.frames}
        taken.update(result.frame for result in self.results)
        frames: list[int] = []
        size = 0
        for frame, disk_bytes, strikes in self._catalogue.db.execute(
            "SELECT frame, disk_bytes, strikes FROM frames WHERE pending ORDER BY frame LIMIT ?",
            (len(taken) + _JOB_FRAMES,),
        ).fetchall():
            if frame in taken:
                continue
            if strikes:  # alone, so that a second death can only be this frame's doing
                return frames or [frame]
            frames.append(frame)
            size += disk_bytes
            if size >= _JOB_BYTES or len(frames) == _JOB_FRAMES:
                break
        return frames

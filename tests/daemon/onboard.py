"""The catalogue, a worker and the scheduler in one process, with no sockets and a made-up clock."""

import numpy as np

from postcard.bus.messages import (
    Delivered,
    Described,
    Frame,
    Job,
    Order,
    Overhead,
    PlanRequest,
    Probe,
    WorkerReady,
)
from postcard.config import load_config
from postcard.downlink.manifest import decode_manifest
from postcard.downlink.scheduler import Scheduler
from postcard.state import StateFolder
from postcard.store.keeper import Keeper
from postcard.store.worker import Worker
from tests.rig import capture, write_config

OVERHEAD = Overhead(file_bytes=50, packet_bytes=20, segment_bytes=1000)


def frame(sequence, picture=None, camera="navcam", boot=1, **changes):
    shot = capture(sequence if picture is None else picture)
    fields = {
        "time_s": shot.time_s,
        "pose": shot.pose,
        "name": shot.name,
        "payload": shot.image.data,
    }
    return Frame(camera=camera, boot=boot, sequence=sequence, **fields | changes)


class Onboard:
    def __init__(self, folder, **settings):
        self.config = load_config(write_config(folder, **settings))
        self.state = StateFolder(self.config.state_dir)
        self.state.create()
        self.events = []
        self.now_s = 0.0
        self.passes = self.orders = 0
        self.keeper = Keeper(self.config, self.report, self.now_s)
        self.scheduler = Scheduler(self.config, self.report, lambda: self.now_s)

    def report(self, code, text):
        self.events.append((code.name, text))

    def reported(self, name):
        return [text for code, text in self.events if code == name]

    def restart(self):
        self.catalogue.db.close()
        self.keeper = Keeper(self.config, self.report, self.now_s)

    @property
    def catalogue(self):
        return self.keeper.catalogue

    def feed(self, messages):
        """Returns everything published until the catalogue has committed."""
        out = [answer for message in messages for answer in self.keeper.step(message, self.now_s)]
        self.now_s += 0.2
        return out + self.keeper.step(None, self.now_s)

    def next_sequence(self, resend_from=0, sequence=0, camera="navcam", boot=1):
        probe = Probe(camera=camera, boot=boot, sequence=sequence, resend_from=resend_from, token=7)
        return next(
            out.next_sequence for out in self.feed([probe]) if getattr(out, "token", 0) == 7
        )

    def job(self, boot=1):
        out = self.feed([WorkerReady(worker="0", boot=boot)])
        return next((message for message in out if isinstance(message, Job)), None)

    def describe(self, fake=None):
        """Work off the backlog; `fake(frame)` stands in for perception's descriptor value."""
        worker = Worker(self.config, "0")
        while job := self.job():
            if fake is None:
                self.feed([worker.describe(number, job.model_id) for number in job.frames])
                continue
            columns = len(worker._shelf.load(job.model_id).columns)
            self.feed(
                Described(
                    worker="0",
                    frame=number,
                    model_id=job.model_id,
                    descriptor=np.broadcast_to(fake(number), columns).astype(np.int8).tobytes(),
                    quality=1.0,
                )
                for number in job.frames
            )

    def plan(self, budget_bytes, **options):
        request = PlanRequest(
            pass_number=self.passes,
            pass_bytes=budget_bytes,
            free_bytes=budget_bytes,
            overhead=OVERHEAD,
            **options,
        )
        self.passes += 1
        return self.scheduler.handle(request)

    def cost(self, names):
        return sum(OVERHEAD.cost(name, (self.state.outbox / name).stat().st_size) for name in names)

    def manifest(self, plan):
        return decode_manifest((self.state.outbox / plan.files[0]).read_bytes())

    def acknowledge(self, plan):
        for name in plan.files:
            (self.state.outbox / name).replace(self.state.acknowledged / name)
        self.scheduler.handle(Delivered(files=plan.files))

    def order(self, command):
        self.orders += 1
        return self.scheduler.handle(Order(id=self.orders, command=command))

    def kept(self):
        return sorted(self.catalogue.files.numbers())

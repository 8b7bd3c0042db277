"""A perception worker: stored frames in, descriptors out."""

from postcard.bus.client import BEAT_S, Node, random_id
from postcard.bus.messages import Job, WorkerReady
from postcard.config import Config
from postcard.store.worker import Worker


def serve(config: Config, node: Node) -> None:
    worker = Worker(config, node.instance)
    worker.warm_up()
    node.subscribe(Job, address=node.instance)
    ready = WorkerReady(worker=node.instance, boot=random_id())
    wait_s = 0.05
    while True:
        node.publish(ready)
        job = node.receive(wait_s)
        wait_s = min(2 * wait_s, BEAT_S)  # the catalogue may not have been listening yet
        if isinstance(job, Job):
            for frame in job.frames:
                node.publish(worker.describe(frame, job.model_id))
                node.beat()

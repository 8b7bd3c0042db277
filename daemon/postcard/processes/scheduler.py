"""The scheduler process: plans each pass, and carries out the ground's commands."""

import time
from contextlib import nullcontext

from postcard.bus.client import Node
from postcard.bus.messages import CatalogueHealth, Delivered, Order, PlanRequest, QueueFile
from postcard.config import Config
from postcard.downlink.scheduler import Scheduler
from postcard.processes.table import COMPILE_S

_PLANNING_S = 600.0


def serve(config: Config, node: Node) -> None:
    scheduler = Scheduler(config, node.report, time.monotonic)
    node.subscribe(PlanRequest, Delivered, Order, QueueFile, CatalogueHealth)
    with node.busy(COMPILE_S):
        scheduler.warm_up()
    while True:
        message = node.receive()
        with node.busy(_PLANNING_S) if isinstance(message, PlanRequest) else nullcontext():
            if message and (answer := scheduler.handle(message)):
                node.publish(answer)

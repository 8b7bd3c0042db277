"""The catalogue process: stores frames, hands them to perception, and keeps the account."""

import sqlite3
import time

from postcard.bus.client import Node
from postcard.bus.events import EventCode
from postcard.bus.messages import (
    Described,
    Dropped,
    Event,
    Fix,
    Frame,
    Probe,
    StatusRequest,
    WorkerReady,
)
from postcard.config import Config
from postcard.store.keeper import Keeper


def serve(config: Config, node: Node) -> None:
    keeper = Keeper(config, node.report, time.monotonic())
    node.subscribe(Frame, Dropped, Probe, WorkerReady, Described, Fix, Event, StatusRequest)
    while True:
        message = node.receive(keeper.due_s - time.monotonic())
        if _scheduler_found_damage(message):
            raise sqlite3.DatabaseError("the scheduler found damage; restarting to check")
        for answer in keeper.step(message, time.monotonic()):
            node.publish(answer)


def _scheduler_found_damage(message: object) -> bool:
    damage = ("scheduler", EventCode.STATE_DAMAGED)
    return isinstance(message, Event) and (message.process, message.code) == damage

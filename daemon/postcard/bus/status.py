"""Asking a running daemon how it is."""

import time

from postcard.bus.address import Address
from postcard.bus.client import Node
from postcard.bus.messages import Status, StatusRequest


def ask_status(address: Address, timeout_s: float = 3.0) -> Status | None:
    """None if no daemon answers in time."""
    give_up = time.monotonic() + timeout_s
    with Node("status", address) as node:
        try:
            node.subscribe(Status, timeout_s=timeout_s)
        except TimeoutError:
            return None
        while time.monotonic() < give_up:
            node.publish(StatusRequest())
            if isinstance(status := node.receive(0.25), Status):
                return status
    return None

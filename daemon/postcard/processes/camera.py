"""A camera's process: reads its driver and publishes the frames."""

from collections.abc import Iterator

import msgspec

from postcard.bus.client import Node
from postcard.bus.events import EventCode
from postcard.bus.messages import Message, Receipt
from postcard.bus.publisher import FramePublisher
from postcard.camera.drivers import load_driver
from postcard.capture import Capture, Unreadable
from postcard.config import Config


def serve(config: Config, node: Node) -> None:
    camera = config.camera(node.instance)
    assert camera is not None
    driver, settings = load_driver(camera, config.folder)
    node.subscribe(Receipt, address=camera.name)
    _play(node, camera.name, driver.read(settings))


def _play(node: Node, camera: str, items: Iterator[msgspec.Struct | None]) -> None:
    publisher = FramePublisher(node, camera, boot=0)
    to_skip = publisher.resume()
    for item in items:
        while (message := node.receive(0)) is not None:
            publisher.handle(message)
        publisher.handle(None)
        if to_skip:
            to_skip -= isinstance(item, Capture | Unreadable)
        elif isinstance(item, Capture | Unreadable):
            publisher.wait_for_room()
            publisher.publish(item)
        elif isinstance(item, Message):
            node.publish(item)
    publisher.finish()
    node.report(EventCode.CAMERA_FINISHED, f"{camera} sent {publisher.sequence} frames")
    while True:
        node.receive()

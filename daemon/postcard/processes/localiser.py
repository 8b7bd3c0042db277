"""The localiser: panoramas in, fixes and compact skylines out."""

import math
import time

from postcard.bus.client import Node
from postcard.bus.events import EventCode
from postcard.bus.messages import FileQueued, Gnss, Panorama
from postcard.config import Config
from postcard.errors import InputError
from postcard.map_file import read_map
from postcard.navigation.localiser import Localiser
from postcard.navigation.memory import recall, remember
from postcard.processes.table import COMPILE_S
from postcard.state import StateFolder

_REPEAT_S = 3.0
_MESSAGES_A_TURN = 1000


def serve(config: Config, node: Node) -> None:
    settings, state = config.localiser, StateFolder(config.state_dir)
    assert settings is not None
    try:
        table = read_map(settings.map)
    except OSError as error:
        raise InputError(f"{settings.map}: {error.strerror}; make it with `postcard map`") from None
    localiser = Localiser(table, settings, recall(state, node.report), node.report, time.monotonic)
    localiser.warm_up()
    node.subscribe(Panorama, Gnss, FileQueued)
    saved, repeat_s = localiser.memory, 0.0
    fix = saved.accepted  # the last run may have died between saving and publishing it
    while True:
        if localiser.memory is not saved:
            saved = localiser.memory
            remember(state, saved, node.report)
        if fix or time.monotonic() >= repeat_s:
            for message in ([fix] if fix else []) + localiser.waiting_files():
                node.publish(message)
            repeat_s = time.monotonic() + _REPEAT_S
        wait_s = repeat_s - time.monotonic() if saved.skylines else math.inf
        view, fix = localiser.hear(node.receive(wait_s)), None
        if view:
            # On the bus's clock, time waits for the localiser, and so no view grows stale.
            view = _newest(view, localiser, node) if config.clock == "system" else view
            with node.busy(settings.deadline + COMPILE_S):
                fix = localiser.answer(view)


def _newest(view: list[Panorama], localiser: Localiser, node: Node) -> list[Panorama]:
    for _ in range(_MESSAGES_A_TURN):
        if (message := node.receive(0)) is None:
            break
        if newer := localiser.hear(message):
            node.report(EventCode.PANORAMA_SKIPPED, "a newer panorama was already waiting")
            view = newer
    return view

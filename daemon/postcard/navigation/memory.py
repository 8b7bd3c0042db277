"""What the localiser must still know after a restart."""

from collections.abc import Callable
from contextlib import suppress

import msgspec

from postcard.bus.events import EventCode
from postcard.bus.messages import Fix
from postcard.durable import write_durably
from postcard.localisation.drift import Anchor
from postcard.state import StateFolder

Report = Callable[[EventCode, str], None]
_NAME = "localiser-v1.json"


class Memory(msgspec.Struct, frozen=True):
    """`anchor` counts from `origin`. `skylines` wait, by name, for the scheduler."""

    origin: tuple[float, float] | None = None
    anchor: Anchor | None = None
    accepted: Fix | None = None
    skylines: dict[str, bytes] = {}


def recall(state: StateFolder, report: Report) -> Memory:
    path = state.root / _NAME
    try:
        return msgspec.json.decode(path.read_bytes(), type=Memory)
    except FileNotFoundError:
        return Memory()
    except (OSError, ValueError) as error:
        report(EventCode.STATE_DAMAGED, f"{path}: {error}; the localiser goes by raw odometry")
        with suppress(OSError):
            state.set_aside(path)
        return Memory()


def remember(state: StateFolder, memory: Memory, report: Report) -> None:
    try:
        write_durably(state.root / _NAME, msgspec.json.encode(memory))
    except OSError as error:
        report(EventCode.STORE_FULL, f"the localiser's state cannot be written: {error}")

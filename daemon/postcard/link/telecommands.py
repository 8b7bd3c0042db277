"""Commands as bytes: an envelope, an opcode and the arguments. Opcodes are never reused."""

from typing import Annotated

import msgspec

from postcard.bus import commands
from postcard.link import layout
from postcard.link.layout import U16, U32, U63
from postcard.link.packets import UP_OVERHEAD_BYTES, Malformed

MAX_COMMAND_BYTES = 1_000_000
NONCE_BITS = 24
"""A command's id is a counter followed by random bits, so that two stations' ids differ."""


class Envelope(msgspec.Struct, frozen=True):
    """The rover runs an id once, in its own epoch only, and not before the id `after`."""

    epoch: U32
    id: U63
    after: U63


class StartPass(msgspec.Struct, frozen=True):
    """Open an unplanned pass."""

    budget_bytes: U32


class ChangeContacts(msgspec.Struct, frozen=True):
    """Replace the contact plan, in YAML. Empty text returns to the config's."""

    yaml: str


class UploadModel(msgspec.Struct, frozen=True):
    """Store a model file and activate it."""

    data: bytes


class Part(msgspec.Struct, frozen=True):
    """A piece of the opcode and arguments of a command that is too long for one packet."""

    index: U16
    count: U16
    data: Annotated[bytes, msgspec.Meta(max_length=65535)]


Command = commands.SchedulerCommand | StartPass | ChangeContacts | UploadModel

COMMANDS: dict[int, type[Command | Part]] = {
    1: commands.SendFrame,
    2: commands.Prioritise,
    3: commands.Exclude,
    4: commands.Pin,
    5: commands.Delete,
    6: commands.ChangeScheduler,
    7: commands.ActivateModel,
    8: commands.RollBackModel,
    32: StartPass,
    33: ChangeContacts,
    34: UploadModel,
    64: Part,
}
_OPCODES = {kind: opcode for opcode, kind in COMMANDS.items()}


def encode_command(command: Command | Part) -> bytes:
    return bytes([_OPCODES[type(command)]]) + layout.encode(command)


def decode_command(data: bytes) -> Command | Part:
    if not data or data[0] not in COMMANDS:
        raise Malformed("unknown opcode; the ground's Postcard may be newer than the rover's")
    return layout.decode(COMMANDS[data[0]], data[1:])


def split_command(envelope: Envelope, data: bytes, packet_bytes: int) -> list[bytes]:
    """The packet bodies that carry an encoded command: itself if it fits, or else its parts."""
    head = layout.encode(envelope)
    room = packet_bytes - UP_OVERHEAD_BYTES - len(head)
    if len(data) <= room:
        return [head + data]
    room -= len(encode_command(Part(0, 0, b"")))
    starts = range(0, len(data), room)
    return [
        head + encode_command(Part(index, len(starts), data[start : start + room]))
        for index, start in enumerate(starts)
    ]

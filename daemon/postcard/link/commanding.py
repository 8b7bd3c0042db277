"""The rover's side of commanding: each authentic command is put together and accepted once."""

from postcard.bus.client import random_id
from postcard.link import layout
from postcard.link.memory import Accepted, Assembly, Ledger
from postcard.link.packets import Malformed
from postcard.link.telecommands import (
    COMMANDS,
    MAX_COMMAND_BYTES,
    NONCE_BITS,
    Envelope,
    Part,
)
from postcard.link.telemetry import Answer, MissingParts

REMEMBERED_COMMANDS = 512
_MOST_WAITING = 256
_MOST_ARRIVING_BYTES = 4 * MAX_COMMAND_BYTES
_BITMAP_BYTES = 128
_TOO_OLD = "its number is too old to tell whether it has run"


def receive_command(ledger: Ledger, body: bytes) -> None:
    """Take in the body of a command packet whose signature is good."""
    envelope, data = layout.decode_start(Envelope, body)
    if envelope.epoch != ledger.epoch:
        raise Malformed("a command was signed before the radio lost its state")
    if _seen(ledger, envelope.id):
        due = ledger.answers_due
        if envelope.id not in (*ledger.accepted, *due) and len(due) < REMEMBERED_COMMANDS:
            due.append(envelope.id)
        return
    if len(ledger.accepted) >= _MOST_WAITING:
        raise Malformed("too many commands are waiting to run")
    in_parts = data and COMMANDS.get(data[0]) is Part
    part = layout.decode(Part, data[1:]) if in_parts else Part(0, 1, data)
    if part.index >= part.count or (part.count - 1) * len(part.data) > MAX_COMMAND_BYTES:
        raise Malformed("a command is over 1 MB, or its part is out of range")
    assembly = ledger.arriving.get(envelope.id)
    if assembly is None or assembly.count != part.count:
        _make_room(ledger)
        assembly = ledger.arriving[envelope.id] = Assembly(envelope.after, part.count)
    assembly.parts[part.index] = part.data
    if len(assembly.parts) == assembly.count:
        _accept_ready(ledger)


def _seen(ledger: Ledger, command: int) -> bool:
    return command <= ledger.floor or command in ledger.accepted or command in ledger.answers


def _make_room(ledger: Ledger) -> None:
    """Forget the newest unfinished commands; the ground sends them again."""
    arriving = ledger.arriving
    while (
        len(arriving) >= _MOST_WAITING
        or sum(sum(map(len, one.parts.values())) for one in arriving.values())
        > _MOST_ARRIVING_BYTES
    ):
        del arriving[max(arriving)]


def _accept_ready(ledger: Ledger) -> None:
    for command, assembly in sorted(ledger.arriving.items()):
        if command <= ledger.floor:
            del ledger.arriving[command]
        elif len(assembly.parts) == assembly.count and _seen(ledger, assembly.after):
            data = b"".join(assembly.parts[index] for index in range(assembly.count))
            ledger.accepted[command] = Accepted(data, random_id())
            del ledger.arriving[command]


def conclude(ledger: Ledger, command: int, done: bool, text: str) -> None:
    del ledger.accepted[command]
    ledger.answers[command] = done, layout.clip(text, 255)
    ledger.answers_due.append(command)
    if len(ledger.answers) > REMEMBERED_COMMANDS:
        oldest = min(ledger.answers)
        ledger.floor = max(ledger.floor, oldest)
        del ledger.answers[oldest]
        del ledger.answers_due[: -2 * REMEMBERED_COMMANDS]


def last_counter(ledger: Ledger) -> int:
    """Where a station that has lost its own count must go on from."""
    highest = max((ledger.floor, *ledger.accepted, *ledger.answers))
    return min(highest >> NONCE_BITS, 2**32 - 1)


def answer(ledger: Ledger, command: int, text_bytes: int) -> Answer:
    done, text = ledger.answers.get(command, (False, _TOO_OLD))
    return Answer(command, done, layout.clip(text, text_bytes))


def missing_parts(ledger: Ledger) -> list[MissingParts]:
    reports = []
    for command, assembly in ledger.arriving.items():
        bits = sum(1 << index for index in range(assembly.count) if index not in assembly.parts)
        for first in range(0, assembly.count, 8 * _BITMAP_BYTES):
            some = (bits >> first) % (1 << 8 * _BITMAP_BYTES)
            if bitmap := some.to_bytes(_BITMAP_BYTES, "little").rstrip(b"\0"):
                reports.append(MissingParts(command, first, bitmap))
    return reports

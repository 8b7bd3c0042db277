"""`postcard status`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from postcard.terminal import PATH, json_option, show
from postcard.units import format_size

if TYPE_CHECKING:
    from postcard.bus.messages import Status


@click.command()
@click.argument("config", type=PATH)
@json_option
def status(config: Path, as_json: bool) -> None:
    """Show a running daemon's health. Exits with 0 only if it is healthy."""
    import msgspec

    from postcard.bus.address import local_address
    from postcard.bus.messages import Status
    from postcard.bus.status import ask_status
    from postcard.config import load_config

    state_dir = load_config(config).state_dir
    answer = ask_status(local_address(state_dir)) if state_dir.is_dir() else None
    if answer is None:
        problem = f"no daemon answers on {state_dir}; start one with `postcard run {config}`"
        answer = Status(
            healthy=False, problems=[problem], processes=[], catalogue=None, radio=None, events=[]
        )
    show(msgspec.to_builtins(answer), "\n".join(_lines(answer)), as_json)
    if not answer.healthy:
        raise SystemExit(f"not healthy: {answer.problems[0]}")


def _lines(status: "Status") -> Iterator[str]:
    yield "healthy" if status.healthy else "NOT HEALTHY"
    yield from (f"  ! {problem}" for problem in status.problems)
    for process in status.processes:
        pid = process.pid or "-"
        yield f"{process.name:<20} {process.state:<11} pid {pid}, {process.restarts} restarts"
    if store := status.catalogue:
        reasons = "".join(f", {count} {reason}" for reason, count in store.dropped.items())
        yield (
            f"frames  {store.published} published, {store.stored} stored, "
            f"{sum(store.dropped.values())} dropped{reasons}; {store.waiting} waiting, "
            f"{store.delivered} delivered, {store.evicted} evicted"
        )
        yield f"store   {format_size(store.store_bytes)} used, {format_size(store.free_bytes)} free"
        yield f"model   {store.model_id}"
    if (radio := status.radio) and radio.pass_number >= 0:
        yield (
            f"radio   pass {radio.pass_number} {'open' if radio.pass_open else 'closed'}, "
            f"{format_size(radio.sent_bytes)} of {format_size(radio.budget_bytes)}, "
            f"{radio.in_flight} files in flight"
        )
    for event in status.events[-5:]:
        yield f"{event.code.severity:<7} {event.code.value} {event.process}: {event.text}"

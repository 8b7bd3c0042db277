"""What `replay` and `demo` share: the options of their passes, and how a result is shown."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from postcard.terminal import show, warn
from postcard.units import format_size

if TYPE_CHECKING:
    from postcard_ground.replay.conductor import Result

_NAMED_DROPS = 50

loss_option = click.option(
    "--loss", type=click.FloatRange(0, 0.9), default=0.0, help="The share of packets lost each way."
)


def windows_option(default: int) -> Callable[[Any], Any]:
    return click.option(
        "--windows",
        type=click.IntRange(1, 10_000),
        default=default,
        show_default=True,
        help="Evenly spaced passes, the last after the final frame.",
    )


def show_result(result: "Result", as_json: bool) -> None:
    import msgspec

    for text in result.drops[:_NAMED_DROPS]:
        warn(f"skipped: {text}")
    if len(result.drops) > _NAMED_DROPS:
        warn(f"and {len(result.drops) - _NAMED_DROPS} more, which --json lists")
    counts = result.frames
    lines = [
        f"{counts.published} frames published: {counts.stored} stored, {counts.dropped} dropped"
    ]
    lines += [
        f"pass {number}: {format_size(window.sent_bytes)} of {format_size(window.budget_bytes)}, "
        + (f"frames {' '.join(map(str, window.frames))}" if window.frames else "no frame arrived")
        for number, window in enumerate(result.windows)
    ]
    lines += [
        f"skyline fix after {fix.distance_m:.0f} m: {round(fix.x_m)} m east, "
        f"{round(fix.y_m)} m north, within {fix.radius_95_m:.0f} m"
        for fix in result.fixes
    ]
    show(msgspec.to_builtins(result), "\n".join([*lines, f"report: {result.report}"]), as_json)

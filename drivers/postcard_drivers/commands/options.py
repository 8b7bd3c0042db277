"""What the commands that read a recording share."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from postcard.terminal import warn

if TYPE_CHECKING:
    from postcard.capture import Unreadable

every_option = click.option(
    "--every", metavar="SPACING", help="Thin the recording to a frame every 2m, 5s or the like."
)
workers_option = click.option(
    "--workers", type=click.IntRange(1, 1024), help="Processes to use. Default: one per core."
)
scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="Work on this Dask scheduler's cluster."
)


def report_skipped(frames: "Sequence[Unreadable]") -> list[dict[str, str]]:
    """Name each on standard error, and return them for --json."""
    for frame in frames:
        warn(f"skipped {frame.name}: {frame.cause}")
    return [{"file": frame.name, "cause": frame.cause} for frame in frames]

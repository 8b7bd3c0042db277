"""`postcard demo`."""

from pathlib import Path

import click

from postcard.terminal import LENGTH, PATH, SIZE, json_option
from postcard_ground.commands.passes import loss_option, show_result, windows_option


@click.command()
@click.option("--out", type=PATH, default="out/demo", show_default=True, help="The ground folder.")
@click.option("--budget", type=SIZE, default="80kB", show_default=True, help="Bytes in each pass.")
@windows_option(3)
@click.option("--length", type=LENGTH, default="300m", show_default=True, help="How far to drive.")
@click.option("--seed", type=click.IntRange(0), default=0, help="Another seed is another site.")
@loss_option
@json_option
def demo(
    out: Path, budget: int, windows: int, length: float, seed: int, loss: float, as_json: bool
) -> None:
    """Drive the simulated rover, and report what reached the ground."""
    from postcard_ground.replay.conductor import Passes
    from postcard_ground.replay.demo import demo_drive, run_demo

    show_result(run_demo(out, Passes(budget, windows, loss), demo_drive(length, seed)), as_json)

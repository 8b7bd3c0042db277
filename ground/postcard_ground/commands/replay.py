"""`postcard replay`."""

from pathlib import Path

import click

from postcard.terminal import PATH, SIZE, json_option, model_option, topic_option
from postcard_drivers.commands.options import every_option, workers_option
from postcard_ground.commands.passes import loss_option, show_result, windows_option


@click.command()
@click.argument("source", type=PATH)
@click.option("--budget", type=SIZE, required=True, help="Bytes in each pass, such as 120kB.")
@click.option("--out", type=PATH, required=True, help="The folder for what the ground receives.")
@windows_option(1)
@model_option
@loss_option
@topic_option
@every_option
@click.option("--mask", type=PATH, help="An image that is black where the rover is in view.")
@click.option("--config", type=PATH, help="Take `scheduler`, `perception` and `model` from here.")
@click.option("--record", is_flag=True, help="Record the bus to OUT/recording.")
@workers_option
@json_option
def replay(
    source: Path,
    budget: int,
    out: Path,
    windows: int,
    model: str | None,
    loss: float,
    topic: str | None,
    every: str | None,
    mask: Path | None,
    config: Path | None,
    record: bool,
    workers: int | None,
    as_json: bool,
) -> None:
    """Run a recording through the real processes. Run it again to resume."""
    from postcard.config import load_config
    from postcard_ground.replay import recording
    from postcard_ground.replay.conductor import Passes

    flight = load_config(config) if config else None
    result = recording.replay(
        source,
        Passes(budget, windows, loss),
        out,
        model=model or (flight.model if flight else None),
        topic=topic,
        every=every,
        view=flight.perception.view if flight else None,
        mask=mask,
        workers=workers,
        record=record,
        scheduler=flight.scheduler if flight else None,
    )
    show_result(result, as_json)

"""postcard experiment"""

from pathlib import Path

import click

from postcard.terminal import PATH, json_option, progress, show


@click.command()
@click.option("--seed", type=click.IntRange(0), default=0, help="Another seed, another lava field.")
@click.option(
    "--tests", type=click.IntRange(1, 100), default=6, show_default=True, help="Test traverses."
)
@click.option("--shadows/--no-shadows", default=None, help="Run one lighting only. Default: both.")
@click.option(
    "--out",
    type=PATH,
    default="out/experiment",
    show_default=True,
    help="The folder for the plots.",
)
@json_option
def experiment(seed: int, tests: int, shadows: bool | None, out: Path, as_json: bool) -> None:
    """Repeat the selection paper's field trial in the simulator, with both recipes."""
    from postcard.errors import require
    from postcard_ground.experiment import run_experiment, summary

    require("matplotlib", "ground")
    lightings = (False, True) if shadows is None else (shadows,)
    runs = list(progress(run_experiment(seed, tests, lightings, out), "Runs", 2 * len(lightings)))
    result = {run.name: run.evaluation.to_json() for run in runs}
    show(result, f"{summary(runs)}\nPlots are in {out}", as_json)

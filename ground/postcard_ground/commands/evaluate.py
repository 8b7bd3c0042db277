"""postcard evaluate"""

import json
from pathlib import Path

import click

from postcard.terminal import PATH, json_option, show, topic_option
from postcard_drivers.commands.options import scheduler_option
from postcard_ground.commands.train import label_option, recipe_option


@click.command()
@click.argument("traverses", type=PATH, nargs=-1, required=True)
@click.option(
    "--model",
    help="A model file, mars-navcam or built-in. Default: train on the other traverses, leaving "
    "each out in turn; for a lone traverse, the built-in model.",
)
@recipe_option
@label_option
@click.option(
    "--frames",
    type=lambda text: tuple(map(int, text.split(","))),
    default="2,3,4,6,8,12",
    show_default=True,
    metavar="N,N,...",
    help="The counts of frames to send.",
)
@click.option(
    "--subtraverses",
    type=click.IntRange(0, 10_000),
    default=0,
    help="Pool so many seeded parts of each traverse, for steadier figures.",
)
@click.option(
    "--out",
    type=PATH,
    default="out/evaluation",
    show_default=True,
    help="The folder for the plots and results.",
)
@topic_option
@scheduler_option
@json_option
def evaluate(
    traverses: tuple[Path, ...],
    model: str | None,
    recipe: str,
    labels: tuple[str, ...],
    frames: tuple[int, ...],
    subtraverses: int,
    out: Path,
    topic: str | None,
    scheduler: str | None,
    as_json: bool,
) -> None:
    """Measure error against budget on labelled traverses, beside the baselines, with plots."""
    from postcard.durable import write_durably
    from postcard.errors import require
    from postcard.models.files import load_model
    from postcard_ground import evaluation
    from postcard_ground.modelling.figures import write_figures

    if (labels or recipe != "default") and (model or len(traverses) == 1):
        raise click.UsageError(
            "--recipe and --label apply to leaving one out: give several traverses and no --model"
        )
    require("matplotlib", "ground")
    scored = evaluation.evaluate(
        traverses,
        load_model(model) if model else None,
        recipe=recipe,
        labels=labels or None,
        counts=frames,
        subtraverses=subtraverses,
        topic=topic,
        scheduler=scheduler,
    )
    plots = write_figures(scored, traverses, out, topic)
    write_durably(out / "evaluation.json", json.dumps(scored.to_json(), indent=1).encode())
    result = scored.to_json() | {"plots": list(map(str, plots))}
    show(result, f"{scored.to_text()}\n\nPlots and evaluation.json are in {out}", as_json)

"""postcard train"""

from pathlib import Path

import click

from postcard.terminal import PATH, json_option, show, topic_option
from postcard_drivers.commands.options import scheduler_option

recipe_option = click.option(
    "--recipe",
    type=click.Choice(["default", "paper"], case_sensitive=False),
    default="default",
    help="paper: 32 textons, one smoothed PCA value and a plain Gaussian process.",
)
label_option = click.option(
    "--label",
    "labels",
    multiple=True,
    metavar="COLUMN",
    help="Train on this label column only; repeat it for more. The first counts most in selection.",
)


@click.command()
@click.argument("traverses", type=PATH, nargs=-1, required=True)
@click.option("--out", type=PATH, required=True, help="The model file to write.")
@recipe_option
@label_option
@click.option("--no-labels", is_flag=True, help="Learn the textures alone, and ignore any labels.")
@click.option(
    "--descriptor-only",
    is_flag=True,
    help="Let the labels shape the descriptor, but assume nothing about labels given later.",
)
@click.option(
    "--roi",
    type=lambda text: tuple(map(float, text.split(","))),
    default="0,0.5,1,1",
    show_default=True,
    metavar="LEFT,TOP,RIGHT,BOTTOM",
    help="The part to look at, in fractions of the frame.",
)
@click.option(
    "--max-side-px",
    type=int,
    help="The working resolution. Default: the frames', halved to 512 or less.",
)
@click.option("--mask", type=PATH, help="An image that is black where the rover is in view.")
@click.option("--name", default="custom", help="What reports call the model.")
@click.option("--credit", default="", help="Whose data it was trained on; kept in the file.")
@topic_option
@scheduler_option
@json_option
def train(
    traverses: tuple[Path, ...],
    out: Path,
    recipe: str,
    labels: tuple[str, ...],
    no_labels: bool,
    descriptor_only: bool,
    roi: tuple[float, float, float, float],
    max_side_px: int | None,
    mask: Path | None,
    name: str,
    credit: str,
    topic: str | None,
    scheduler: str | None,
    as_json: bool,
) -> None:
    """Learn textons, projection and hyperparameters from traverses, labelled or not."""
    from postcard.camera.mask import load_mask
    from postcard.models.files import MAGIC, save_model
    from postcard.science.view import View
    from postcard_drivers.outputs import check_output
    from postcard_ground import training

    if len(roi) != 4:
        raise click.UsageError("--roi takes four fractions of the frame, such as 0,0.5,1,1")
    if labels and no_labels:
        raise click.UsageError("--label and --no-labels contradict each other; keep one")
    check_output(out, (*traverses, mask), MAGIC)
    model = training.train(
        traverses,
        recipe,
        labels=() if no_labels else labels or None,
        view=View(roi, max_side_px),
        mask=load_mask(mask) if mask else None,
        descriptor_only=descriptor_only,
        name=name,
        credit=credit,
        topic=topic,
        scheduler=scheduler,
    )
    save_model(model, out)
    show(
        {"model": model.id, "out": str(out), "labels": model.labels, "columns": model.columns},
        f"Model {model.id}, trained on {', '.join(model.labels) or 'no labels'}: {out}",
        as_json,
    )

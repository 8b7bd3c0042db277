"""postcard describe"""

from pathlib import Path

import click

from postcard.terminal import PATH, json_option, model_option, show, topic_option
from postcard_drivers.commands.options import (
    every_option,
    report_skipped,
    scheduler_option,
    workers_option,
)


def _fractions(text: str) -> tuple[float, ...]:
    fractions = tuple(map(float, text.split(",")))
    if len(fractions) != 4:
        raise ValueError("give four fractions of the frame, such as 0,0.5,1,1")
    return fractions


@click.command()
@click.argument("source", type=PATH)
@click.option("--out", type=PATH, required=True, help="The attributes.csv to write.")
@model_option
@topic_option
@every_option
@click.option(
    "--roi",
    type=_fractions,
    metavar="LEFT,TOP,RIGHT,BOTTOM",
    help="The part to look at, in fractions of the frame. Default: the model's.",
)
@click.option(
    "--max-side-px",
    type=click.IntRange(0),
    help="Shrink frames to this longer side first; 0 keeps every pixel. Default: the model's.",
)
@click.option("--mask", type=PATH, help="An image that is black where the rover is in view.")
@workers_option
@scheduler_option
@json_option
def describe(
    source: Path,
    out: Path,
    model: str | None,
    topic: str | None,
    every: str | None,
    roi: tuple[float, float, float, float] | None,
    max_side_px: int | None,
    mask: Path | None,
    workers: int | None,
    scheduler: str | None,
    as_json: bool,
) -> None:
    """Write each frame's position, size and texture descriptor."""
    from postcard.attributes_csv import write_attributes
    from postcard.camera.mask import load_mask
    from postcard.models.files import load_model
    from postcard.science.view import View
    from postcard_drivers import describing
    from postcard_drivers.outputs import check_output

    check_output(out, (source, model, mask), b"frame,file,bytes,")
    loaded = load_model(model)
    side_px = loaded.view.max_side_px if max_side_px is None else max_side_px or None
    described = describing.describe(
        source,
        loaded,
        topic=topic,
        every=every,
        view=View(roi or loaded.view.roi, side_px),
        mask=load_mask(mask) if mask else None,
        workers=workers,
        scheduler=scheduler,
    )
    write_attributes(out, described.attributes, loaded, described.files)
    skipped = report_skipped(described.skipped)
    count = len(described.files)
    show(
        {"frames": count, "skipped": skipped, "model": loaded.id, "out": str(out)},
        f"Described {count} frames in {out}; skipped {len(skipped)}.",
        as_json,
    )

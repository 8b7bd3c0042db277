"""postcard reconstruct"""

from pathlib import Path

import click

from postcard.terminal import PATH, json_option, model_option, show, warn


@click.command()
@click.argument("attributes", type=PATH)
@click.option("--labels", type=PATH, required=True, help="A CSV file: frame, and label columns.")
@model_option
@click.option("--out", type=PATH, required=True, help="The estimate.csv to write.")
@json_option
def reconstruct(
    attributes: Path, labels: Path, model: str | None, out: Path, as_json: bool
) -> None:
    """Estimate every frame's content from the labels of a few."""
    import numpy as np

    from postcard_ground.estimates import reconstruct_files

    estimates = reconstruct_files(attributes, labels, out, model)
    for name, estimate in estimates.items():
        if np.isnan(estimate.mean).all():
            warn(f"{labels}: {name} is empty and the model does not know it, so it stays empty")
    frames = len(next(iter(estimates.values())).mean)
    result = {"out": str(out), "frames": frames, "labels": list(estimates)}
    show(result, f"Estimated {', '.join(estimates)} for {frames} frames: {out}", as_json)

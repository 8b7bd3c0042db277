"""Skyline accuracy: cross-validated on real masks, then the shipped network on other pictures."""

from pathlib import Path

import click
import numpy as np
from sklearn.model_selection import GroupKFold

from benchmarks.harness import DATA
from postcard.imaging import grey
from postcard.localisation.skyline import Floats, Network, extract_skyline
from postcard.models.sky import find_skyline, shipped_network
from postcard_ground.sky_training import (
    draw_examples,
    fit_network,
    labelled_pictures,
    read_labelled,
)
from postcard_sim.maps import rover_map
from postcard_sim.panorama import render_panorama
from postcard_sim.traverse import Drive
from postcard_sim.world import World

TOLERANCE_PX = 5


def outing(picture: Path) -> str:
    """Ten sols on Mars; in the Alps, one camera's run of a thousand numbers or more."""
    return picture.stem[:2] if picture.parent.name == "mars" else picture.stem[:5]


def measure(picture: Path, network: Network) -> Floats:
    """For each column: has sky, right in colour, right in grey, confidence, is null."""
    pixels, truth = read_labelled(picture)
    found = [extract_skyline(version, network) for version in (pixels, grey(pixels))]
    right = [np.abs(skyline.rows - truth) <= TOLERANCE_PX for skyline in found]
    return np.array([truth > 0, *right, found[0].confidence, np.isnan(found[0].rows)])


def report(name: str, pictures: list[Floats]) -> None:
    columns = np.hstack(pictures)
    _, colour, in_grey, confidence, _ = columns[:, columns[0] > 0]
    sure, skyless = confidence >= 0.8, columns[4, columns[0] == 0]
    print(
        f"{name}, {len(pictures)} pictures: within {TOLERANCE_PX} px {colour.mean():.1%}, in grey "
        f"{in_grey.mean():.1%}; confidence ≥ 0.8 in {sure.mean():.0%}, right in "
        f"{colour[sure].mean():.1%} of those and {colour[~sure].mean():.0%} of the rest"
        + (f"; null in {skyless.mean():.0%} of columns without sky" if skyless.size else ""),
        flush=True,
    )


def cross_validate(folds: int) -> None:
    sets = {name: labelled_pictures(DATA / "skylines" / name) for name in ("alps", "mars")}
    pictures = [picture for members in sets.values() for picture in members]
    examples = [draw_examples(picture, seed) for seed, picture in enumerate(pictures)]
    results = {}
    for train, test in GroupKFold(folds).split(pictures, groups=list(map(outing, pictures))):
        network = fit_network([examples[index] for index in train])
        results |= {pictures[index]: measure(pictures[index], network) for index in test}
    for name, members in sets.items():
        report(f"skylines/{name}, cross-validated", [results[picture] for picture in members])


def simulated(worlds: int) -> None:
    errors = []
    for seed in range(worlds):
        drive = Drive(seed=seed, terrain="mountains")
        world, random = World(drive, rover_map(drive)), np.random.default_rng(seed)
        pixels, truth = render_panorama(world, 0, 0, 0, random)
        errors.append(np.nan_to_num(np.abs(find_skyline(pixels).rows - truth), nan=np.inf))
    print(
        f"{worlds} simulated panoramas: median error {np.median(errors):.2f} px, "
        f"within 1 px {np.mean(np.array(errors) <= 1):.1%}"
    )


@click.command()
@click.option("--folds", default=3, show_default=True, help="0 skips the cross-validation.")
@click.option("--worlds", default=5, show_default=True, help="Simulated panoramas.")
def main(folds: int, worlds: int) -> None:
    if folds:
        cross_validate(folds)
    photographs = labelled_pictures(DATA / "photos" / "alps")
    report("photos/alps", [measure(picture, shipped_network()) for picture in photographs])
    simulated(worlds)


if __name__ == "__main__":
    main()

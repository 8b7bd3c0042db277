"""Accuracy of the localiser: python -m benchmarks.trials.localisation COMMAND."""

import csv
import math
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np

from benchmarks.exact_localisation import exhaustive, paper_problem, pruned
from benchmarks.harness import DATA
from benchmarks.true_horizons import PLACES, World, photograph
from postcard.localisation.camera import Pinhole, Shot, sight
from postcard.localisation.horizon_table import UNITS_PER_DEG, build_table
from postcard.localisation.locating import Location, locate
from postcard.localisation.pyramid import build_pyramid
from postcard.localisation.screening import Area, Effort, screen
from postcard.localisation.sighting import Attitude
from postcard.localisation.site import Site
from postcard.localisation.terrain import Lattice
from postcard.localisation.voids import make_terrain
from postcard_drivers.maps.tables import azimuths_for, table_from_dem
from postcard_drivers.skylines import read_skyline

RADIUS_M = 3000.0
AREA = Area(0.0, 0.0, RADIUS_M)
PHOTOS = DATA / "photos" / "alps"


class Outcome(NamedTuple):
    is_fix: bool
    error_m: float
    radius_m: float


def outcome(location: Location, x_m: float, y_m: float) -> Outcome:
    if not (best := location.best):
        return Outcome(False, math.inf, math.inf)
    error_m = math.hypot(best.x_m - x_m, best.y_m - y_m)
    return Outcome(location.status == "fix", error_m, best.radius_95_m)


def report(name: str, outcomes: list[Outcome]) -> None:
    is_fix, error_m, radius_m = np.transpose(outcomes)
    fixed = is_fix > 0
    text = (
        f"{name}: {len(outcomes)} views, best candidate's median error {np.median(error_m):.0f} m, "
        f"{np.sum(error_m <= 300)} within 300 m; {fixed.sum()} fixes"
    )
    if fixed.any():
        text += (
            f", median error {np.median(error_m[fixed]):.1f} m, median radius "
            f"{np.median(radius_m[fixed]):.0f} m, {np.sum((error_m <= radius_m)[fixed])} inside, "
            f"{np.sum(error_m[fixed] > 1000)} over 1 km wrong"
        )
    print(text, flush=True)


@click.group()
def main() -> None:
    pass


@main.command()
@click.option("--trials", default=500, show_default=True)
def pruning(trials: int) -> None:
    """The pruned search against trying every cell and heading."""
    table, sightings = paper_problem(trials)
    pyramid = build_pyramid(table.angles, table.known, "skyline")
    agreed, ratios = 0, []
    for sighting in sightings:
        search = pruned(pyramid, sighting)
        agreed += search.best_cost == exhaustive(pyramid, sighting)
        ratios.append(search.size / search.work.sum())
    print(
        f"{agreed} of {trials} optima agree, with {np.median(ratios):.0f} times fewer evaluations"
    )
    lists = [screen(table, one, Area(0, 0, 1e4), Effort(), lambda: False) for one in sightings[:50]]
    certified = [found for found in lists if found and found.certified]
    work = np.median([sum(stage.work for stage in found.stages) for found in certified])
    print(
        f"{len(certified)} of {len(lists)} regions certified, in a median of {work:,.0f} "
        f"evaluations: {search.size / work:.0f} times fewer"
    )


@main.command()
@click.argument("places", nargs=-1, type=click.Choice(list(PLACES)))
@click.option("--trials", default=40, show_default=True)
@click.option("--span", default=360, show_default=True, help="A frame also has a compass.")
@click.option("--likelihood", type=click.Choice(["skyline", "peaks"]), default="skyline")
@click.option("--seed", default=2, show_default=True, help="0 and 1 served to set the constants.")
def rendered(places: tuple[str, ...], trials: int, span: int, likelihood: str, seed: int) -> None:
    """Skylines drawn off the grid, from a world that differs from the map by 3 m."""
    for name in places or PLACES:
        place, random = PLACES[name], np.random.default_rng(seed)
        table = table_from_dem(place.dem, (place.lat, place.lon), RADIUS_M)
        outcomes = []
        for trial in range(trials):
            if trial % 10 == 0:
                world = World(place, random, error_m=0 if name == "sea" else 3)
            x_m, y_m = world.stand(random, 0.9 * RADIUS_M)
            sighting = photograph(world.horizon_deg(x_m, y_m), random, span, compass=span < 360)
            outcomes.append(outcome(locate(table, sighting, AREA, Effort(likelihood)), x_m, y_m))
        report(name, outcomes)


@main.command()
@click.option("--seed", default=2, show_default=True)
def photographs(seed: int) -> None:
    """Alpine photographs, with the search centred 0.8 to 2.4 km off the truth."""
    random = np.random.default_rng(seed)
    results: dict[str, list[Outcome]] = {"no angles": [], "compass and tilt": [], "elsewhere": []}
    with (PHOTOS / "poses.csv").open() as file:
        rows = list(csv.DictReader(file))
    previous = None
    for row in random.permutation(rows):
        pixels, skyline = read_skyline(PHOTOS / f"{row['name']}.jpg")
        camera = Pinhole(pixels.shape[1], pixels.shape[0], float(row["focal_px"]))
        sighting = sight([Shot(camera, skyline.rows, skyline.confidence)], Attitude())
        truth = float(row["lat"]), float(row["lon"])
        offset = random.uniform(800, 2400) * np.exp(2j * np.pi * random.random())
        near = Site(*truth).to_geographic(offset.real, offset.imag)
        table = table_from_dem(
            PHOTOS / "N46E008.tif", near, RADIUS_M, azimuths=azimuths_for(sighting)
        )
        views = [("no angles", table, sighting)]
        if row["heading_deg"]:
            fitted = [float(row[f"{angle}_deg"]) for angle in ("heading", "pitch", "roll")]
            attitude = Attitude(*random.normal(fitted, [3, 0.5, 0.5]).tolist())
            views.append(("compass and tilt", table, replace(sighting, attitude=attitude)))
        if previous and math.hypot(*previous.terrain.site.to_local(*truth)) > 2 * RADIUS_M:
            views.append(("elsewhere", previous, views[-1][2]))
        for name, chart, view in views:
            at = chart.terrain.site.to_local(*truth)
            results[name].append(outcome(locate(chart, view, AREA), *at))
        previous = table
    for name, outcomes in results.items():
        report(name, outcomes)


@main.command()
@click.option("--points", default=40, show_default=True)
def grass(points: int) -> None:
    """The table against GRASS r.horizon, on the Sierra's heights taken as a plain grid."""
    differences = np.abs(list(grass_differences_deg(points)))
    print(
        f"{differences.size:,} horizons: median difference {np.median(differences):.3f}°, "
        f"90th percentile {np.quantile(differences, 0.9):.2f}°"
    )


def grass_differences_deg(points: int) -> Iterator[np.ndarray]:
    """GRASS looks from the ground, so the table is built with no mast and no blind distance."""
    import rasterio

    with rasterio.open(PLACES["sierra"].dem) as dataset:
        heights = dataset.read(1)[250:850, 250:850].astype(np.float32)
    grid = Lattice(500_015.0, 600 * 30 - 15.0, 30.0, 600, 600), heights
    area = grid[0].part(slice(250, 350), slice(250, 350))
    table = build_table(make_terrain(Site(), grid, grid, 30.0), area, mast_m=0, nearest_m=30)
    cells = np.random.default_rng(0).integers(100, size=(points, 2))
    x_m, y_m = area.centres()
    script = "r.in.bin -f input=heights output=dem bytes=4 rows=600 cols=600 "
    script += "north=18000 south=0 east=518000 west=500000 && g.region raster=dem"
    for number, (row, column) in enumerate(cells):
        at = f"{x_m[row, column]},{y_m[row, column]}"
        script += f" && r.horizon -d elevation=dem coordinates={at} direction=0 step=1"
        script += f" file={number}.csv"
    with tempfile.TemporaryDirectory() as folder:
        heights.tofile(Path(folder, "heights"))
        command = ["grass", "-c", "EPSG:32611", "place", "--exec", "sh", "-c", script]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        for number, (row, column) in enumerate(cells):
            from_east, horizon = np.loadtxt(f"{folder}/{number}.csv", delimiter=",", skiprows=1).T
            azimuths = np.rint(90 - from_east).astype(int) % 360
            yield table.angles[row, column, azimuths] / UNITS_PER_DEG - horizon


if __name__ == "__main__":
    main()

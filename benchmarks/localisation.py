"""The search against exhaustive and FFT search, and the horizon table against topocalc."""

import importlib.util
import statistics
import subprocess
import sys
from collections.abc import Iterator
from functools import partial

import numpy as np
import rasterio

from benchmarks.exact_localisation import Correlator, exhaustive, paper_problem, pruned
from benchmarks.harness import DATA, Row, duration, one_core, race, speedup
from benchmarks.true_horizons import PLACES
from postcard.localisation.horizon_table import table_from_heights
from postcard.localisation.locating import locate
from postcard.localisation.pyramid import build_pyramid

_PANORAMAS = 21
_PHOTOGRAPH = "dsc03145_01024.jpg", "--near", "46.445,8.86", "--focal-px", "1706.67"


def rows() -> Iterator[Row]:
    with one_core():
        yield from _search()
        yield from _table()
        yield from _commands()


def _search() -> Iterator[Row]:
    table, sightings = paper_problem(_PANORAMAS)
    prepare = partial(build_pyramid, table.angles, table.known, "skyline")
    pyramid, correlator = prepare(), Correlator(table)
    ways = partial(pruned, pyramid), correlator.best_cell
    times = [race(*(partial(way, one) for way in ways), rounds=3) for one in sightings]
    ours_s, fft_s = np.median(times, axis=0)
    (exhaustive_s,) = race(partial(exhaustive, pyramid, sightings[0]))  # the same work for any view
    work = "Best cell and heading for a panorama, 36 km² at 30 m"
    yield speedup(work, "numba exhaustive search", ours_s, exhaustive_s, 10)
    yield speedup(work, "FFT correlation, spectra kept", ours_s, fft_s, 10)
    ours_s, fft_s = race(prepare, partial(Correlator, table), rounds=2)
    yield speedup("Preparing that table for the search", "its spectra", ours_s, fft_s)
    whole_s = statistics.median(race(*(partial(locate, table, one) for one in sightings), rounds=1))
    yield Row(
        "The whole fix from that panorama: preparing, search, rendering", "none", duration(whole_s)
    )


def _table() -> Iterator[Row]:
    with rasterio.open(PLACES["sierra"].dem) as dataset:
        heights_m = dataset.read(1).astype(np.float64)
    for side, every, target in (200, 1, 5), (1000, 23, 20):
        grid_m = np.ascontiguousarray(heights_m[:side, :side])
        ours, work = partial(table_from_heights, grid_m, 30.0), f"Horizon table, {side}×{side}×360"
        if importlib.util.find_spec("topocalc") is None:
            yield Row(work, "topocalc is not installed", duration(race(ours, rounds=1)[0]))
            continue
        azimuths = range(-180, 180, every)
        ours_s, peer_s = race(ours, partial(_topocalc, grid_m, azimuths), rounds=1)
        peer = "topocalc" + (f", scaled from {len(azimuths)} azimuths" if every > 1 else "")
        yield speedup(work, peer, ours_s, peer_s * 360 / len(azimuths), target)


def _topocalc(grid_m: np.ndarray, azimuths: range) -> None:
    from topocalc.horizon import horizon

    for azimuth in azimuths:
        horizon(azimuth, grid_m, 30.0)


def _commands() -> Iterator[Row]:
    folder = DATA / "photos" / "alps"
    picture, *options = _PHOTOGRAPH
    search = (
        "locate",
        folder / picture,
        *options,
        "--dem",
        folder / "N46E008.tif",
        "--radius",
        "3km",
    )
    for work, arguments in (
        ("`postcard skyline`, a 1024-pixel photograph", ("skyline", folder / picture)),
        ("`postcard locate`, from photograph and GeoTIFF, no angles", search),
    ):
        command = [sys.executable, "-m", "postcard", *arguments]
        (seconds,) = race(
            partial(subprocess.run, command, check=True, capture_output=True), rounds=1
        )
        yield Row(work, "none", duration(seconds))

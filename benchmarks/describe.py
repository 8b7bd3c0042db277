"""`describe` on a folder of JPEGs, per frame, beside the library pipeline with its decoding."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import PIL.Image

from benchmarks.harness import Row, duration, one_core, race, speedup
from benchmarks.library_pipeline import FftPipeline
from benchmarks.perception import frame, python, textons
from postcard.models.files import load_model
from postcard.science.perception import PAPER
from postcard.science.view import View
from postcard_drivers.describing import describe

FOLDERS = ((256, 256, 60), (1024, 1024, 8))


def write_folder(folder, width, height, count):
    mosaic = np.tile(frame(2048, 2048), (2, 2))
    for number in range(count):
        pixels = mosaic[256 * (number % 8) :, 256 * (number // 8 % 8) :][:height, :width]
        PIL.Image.fromarray(pixels).save(folder / f"{number}.jpg", quality=90)


def runners(folder):
    """Ours on every pixel, ours at the model's working resolution, and the library pipeline."""
    model, pipeline = load_model(), FftPipeline(textons(PAPER, 32))

    def library():
        for path in folder.iterdir():
            pipeline.histogram(np.asarray(PIL.Image.open(path).convert("L")))

    return (
        lambda: describe(folder, model, view=View(), workers=1),
        lambda: describe(folder, model, workers=1),
        library,
    )


def command_rows(folder):
    """On every core, as users run it. The first run finds no compiled kernel."""
    for count in (100, 3000):
        frames = folder / str(count)
        frames.mkdir()
        write_folder(frames, 256, 256, count)
        arguments = ["describe", str(frames), "--out", str(folder / "attributes.csv")]
        code = f"import sys, postcard.cli; sys.argv[1:] = {arguments}; postcard.cli.main()"
        cache = str(frames.with_suffix(".cache"))
        cold_s, warm_s = (python(code, NUMBA_CACHE_DIR=cache)[1] for _ in range(2))
        work = f"`postcard describe`, {count:,} JPEGs of 256×256, start-up included"
        yield Row(work, "none", f"{duration(warm_s)} ({duration(cold_s)} with an empty cache)")


def rows() -> Iterator[Row]:
    peer = "library pipeline with its decoding"
    for width, height, count in FOLDERS:
        with tempfile.TemporaryDirectory() as folder, one_core():
            write_folder(Path(folder), width, height, count)
            full_s, default_s, peer_s = (each / count for each in race(*runners(Path(folder))))
        work = f"`describe`, {width}×{height} JPEGs, per frame, one core"
        yield speedup(f"{work}, every pixel", peer, full_s, peer_s, 4)
        if max(width, height) > (load_model().view.max_side_px or np.inf):
            yield speedup(f"{work}, default working resolution", peer, default_s, peer_s)
    with tempfile.TemporaryDirectory() as folder:
        yield from command_rows(Path(folder))

"""`describe` on a folder of JPEGs, per frame, beside the library pipeline with its decoding."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import PIL.Image

from benchmarks.harness import Row, one_core, race, speedup
from benchmarks.library_pipeline import FftPipeline
from benchmarks.perception import frame, textons
from postcard.models.files import load_model
from postcard.science.perception import PAPER
from postcard.science.view import View
from postcard_drivers.describing import describe

FOLDERS = ((256, 256, 60), (1024, 1024, 8))


def write_folder(folder, width, height, count):
    mosaic = frame(2048, 2048)
    for number in range(count):
        pixels = np.roll(mosaic, (256 * number, 256 * (number // 8)), (0, 1))[:height, :width]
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

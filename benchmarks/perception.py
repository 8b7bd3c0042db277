"""Frame to histogram on one core, beside the library pipelines, on the same pixels."""

import json
import os
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import PIL.Image
from scipy.cluster.vq import kmeans2

from benchmarks.harness import DATA, Row, duration, one_core, race, speedup
from benchmarks.library_pipeline import FftPipeline, Filter2dPipeline
from postcard.jit import kernel
from postcard.science.perception import DEFAULT, PAPER, Perceiver, sample_responses
from postcard.science.texture import stencils
from postcard.science.texture.blocks import LANES, ROWS, load, store
from postcard.science.texture.sweep import TILE_PX
from postcard.science.texture.tile import TileFilter
from postcard.science.view import View

SIZES = ((256, 256), (320, 240), (512, 512), (1024, 1024), (2048, 2048))
AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+bmi,+bmi2"}
FIRST_FRAME = """
import numpy as np
from postcard.science.perception import DEFAULT, Perceiver, View
grey = np.random.default_rng(0).integers(256, size=(256, 256), dtype=np.uint8)
Perceiver(DEFAULT, np.eye(8), View()).measure(grey)
"""


def frame(width, height):
    """A mosaic of Curiosity frames, or without them, of noise. Time does not depend on content."""
    paths = sorted(DATA.glob("traverses/gale-a/frames/*.jpg"))[:64]
    if paths:
        tiles = np.array([PIL.Image.open(path).convert("L") for path in paths])
    else:
        tiles = np.random.default_rng(0).integers(256, size=(64, 256, 256), dtype=np.uint8)
    return tiles.reshape(8, 8, 256, 256).swapaxes(1, 2).reshape(2048, 2048)[:height, :width].copy()


def textons(recipe, count):
    samples = sample_responses(frame(512, 512), recipe, View(), 4000, 0)
    return kmeans2(samples, count, minit="points", seed=0)[0]


def seconds(width, height):
    """Of the paper's recipe, the default with 128 textons, the FFT pipeline and filter2D's."""
    grey, paper = frame(width, height), textons(PAPER, 32)
    runners = [
        Perceiver(PAPER, paper, View()).measure,
        Perceiver(DEFAULT, textons(DEFAULT, 128), View()).measure,
        FftPipeline(paper).histogram,
        Filter2dPipeline(paper).histogram,
    ]
    # Frames come in a stream, so each side is timed with its own data in cache.
    repeats = max(1, 500_000 // grey.size)

    def stream(run):
        for _ in range(repeats):
            run(grey)

    with one_core():
        times = race(*(partial(stream, run) for run in runners), rounds=5 if repeats > 1 else 3)
    return [each / repeats for each in times]


@kernel
def multiply_adds(values, rounds):
    """Enough independent chains to fill the arithmetic units, and few enough for the registers."""
    a, b, c = load(values, (0, 0)), load(values, (ROWS, 0)), load(values, (2 * ROWS, 0))
    factor = values[0, 0]
    for _ in range(rounds):
        a, b, c = a * factor + factor, b * factor + factor, c * factor + factor
    store(values, (0, 0), a + b + c)


def operations_per_tile():
    """Additions and multiply-adds in the filters and in the distances to 32 textons."""
    total = 32 * 4 * TILE_PX[0] * TILE_PX[1]  # one instruction multiplies and adds two int16 pairs
    for step in TileFilter(*TILE_PX).steps:
        source, target, last = step.args[0], step.args[1], step.args[-1]
        if step.func is stencils.correlate:
            total += 2 * len(last) * target.size
        elif step.func is stencils.cross:
            total += 2 * len(step.args[2]) * target.size
        elif step.func in (stencils.widen, stencils.heighten):
            total += 2 * len(last) * source.size
    return total


def share_of_peak(width, height, frame_s):
    rounds = 1_000_000
    with one_core():
        (loop_s,) = race(lambda: multiply_adds(np.zeros((3 * ROWS, LANES), np.float32), rounds))
    peak = 3 * ROWS * LANES * rounds / loop_s
    rate = operations_per_tile() * width * (height // 2) / np.prod(TILE_PX) / frame_s
    return Row(
        f"Arithmetic rate, {width}×{height}",
        "a loop of multiply-adds in registers",
        f"{rate / peak:.0%} of peak ({rate / 1e9:.0f} of {peak / 1e9:.0f} G operations a second)",
    )


def python(code, **environment):
    """What a new interpreter prints, and how long it takes."""
    start = time.perf_counter()
    root = Path(__file__).parents[1]
    command = [sys.executable, "-c", code]
    output = subprocess.check_output(command, env=os.environ | environment, cwd=root)
    return output, time.perf_counter() - start


def rows() -> Iterator[Row]:
    for width, height in SIZES:
        paper_s, default_s, fft_s, filter2d_s = seconds(width, height)
        work = f"Frame to histogram, {width}×{height}"
        yield speedup(work, "float32 FFT and matrix product", paper_s, fft_s, 5)
        yield speedup(work, "cv2.filter2D and matrix product", paper_s, filter2d_s)
        yield Row(
            f"Default recipe, 128 textons, {width}×{height}",
            "the paper's recipe",
            f"{default_s / paper_s:.2f}× its time ({duration(default_s)})",
            "at most 1.5×",
            default_s <= 1.5 * paper_s,
        )
        if width == 1024:
            yield share_of_peak(width, height, paper_s)

    if platform.machine() == "x86_64":
        for side in (256, 1024):
            code = f"from benchmarks.perception import seconds; print(seconds({side}, {side}))"
            paper_s, _, fft_s, _ = json.loads(python(code, **AVX2)[0])
            work = f"Frame to histogram, {side}×{side}, numba limited to AVX2"
            yield speedup(work, "float32 FFT and matrix product, not limited", paper_s, fft_s, 5)

    with tempfile.TemporaryDirectory() as cache:
        cold_s, warm_s = (python(FIRST_FRAME, NUMBA_CACHE_DIR=cache)[1] for _ in range(2))
    measured = f"{duration(warm_s)} ({duration(cold_s)} with an empty cache)"
    yield Row("A new process measures its first frame", "", measured, "3 s", warm_s <= 3)

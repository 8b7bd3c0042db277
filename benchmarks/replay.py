"""From the camera to the durable, described catalogue, against the library pipeline alone."""

import io
import multiprocessing
import statistics
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import numpy as np
import PIL.Image

from benchmarks.harness import DATA, Row, duration, speedup
from benchmarks.library_pipeline import FftPipeline
from postcard.bus.messages import CatalogueHealth, StatusRequest
from postcard.camera.settings import CameraSettings
from postcard.models.files import load_model
from postcard_ground.replay.recording import replay_config
from postcard_ground.replay.session import start

WARM_FRAMES = 100


@cache
def pipeline():
    return FftPipeline(np.ascontiguousarray(load_model().textons[:32]))


def library_histogram(path):
    return pipeline().histogram(
        np.asarray(PIL.Image.open(io.BytesIO(path.read_bytes())).convert("L"))
    )


def library_seconds_a_frame(paths):
    with multiprocessing.get_context("spawn").Pool(2) as pool:
        pool.map(library_histogram, paths[:20], chunksize=2)
        began = time.perf_counter()
        pool.map(library_histogram, paths, chunksize=8)
        return (time.perf_counter() - began) / len(paths)


def our_seconds_a_frame(folder, out):
    """From a moment when all processes are up and few frames are done, until all are committed."""
    camera = CameraSettings(name="camera", driver="recording", options={"path": str(folder)})
    with start(replay_config(out, camera, workers=2), CatalogueHealth) as session:
        began = None
        for health in session.answers(StatusRequest(), CatalogueHealth):
            done = health.stored - health.waiting
            if began is None and done >= WARM_FRAMES:
                began = time.perf_counter(), done
            if health.finished and not health.waiting:
                return (time.perf_counter() - began[0]) / (done - began[1])
    raise AssertionError("the answers never end")


def rows():
    for name, count in (("gale-raw", 4000), ("drone-fields", 1000)):
        pictures = sorted((DATA / "traverses" / name / "frames").iterdir())
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch) / "frames"
            folder.mkdir()
            for number in range(count):
                (folder / f"{number}.jpg").symlink_to(pictures[number % len(pictures)])
            turns = [
                (our_seconds_a_frame(folder, Path(scratch) / n), library_seconds_a_frame(pictures))
                for n in "123"
            ]
        ours, peer = np.median(turns, axis=0)
        sides = PIL.Image.open(pictures[0]).size
        size = "×".join(map(str, sides))
        if max(sides) > (working_px := load_model().view.max_side_px):
            size += f" described at {working_px} px"
        work = f"`replay`, camera to described, durable catalogue, two cores, {size}, a frame"
        yield speedup(work, "FFT pipeline in two processes, storing nothing", ours, peer, 3)

    times = []
    for _ in range(3):
        with tempfile.TemporaryDirectory() as out:
            source = DATA / "traverses" / "gale-a"
            options = ["--budget", "120kB", "--windows", "3", "--out", out]
            began = time.perf_counter()
            command = [sys.executable, "-m", "postcard", "replay", source, *options]
            subprocess.run(command, check=True, capture_output=True)
            times.append(time.perf_counter() - began)
    yield Row(
        "`postcard replay` of gale-a, start to report", "", duration(statistics.median(times))
    )

"""`train`, beside the paper's training as it is best written with libraries."""

import math
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import PIL.Image
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel

from benchmarks.harness import DATA, Row, one_core, race, speedup
from benchmarks.library_pipeline import FftPipeline
from postcard.tables import read_table
from postcard_ground.modelling.measuring import TEXTON_FRAMES, TEXTON_SAMPLES
from postcard_ground.training import train
from postcard_sim.traverse import Drive, write_traverse

PEER = "library pipeline with scikit-learn's k-means and Gaussian process"


def library_training(traverses):
    """As many samples and k-means rounds as ours, and one start for each optimiser."""
    indexes = [read_table(each / "index.csv", ["file"]) for each in traverses]
    files = [index.path.parent / name for index in indexes for name in index.text("file")]
    frames = [np.asarray(PIL.Image.open(file).convert("L")) for file in files]
    random, samples = np.random.default_rng(0), []
    for grey in frames[:: math.ceil(len(frames) / TEXTON_FRAMES)]:
        responses = FftPipeline().responses(grey)
        samples.append(responses[random.choice(len(responses), TEXTON_SAMPLES // TEXTON_FRAMES)])
    textons = KMeans(32, n_init=1, max_iter=30, random_state=0).fit(np.vstack(samples, dtype=float))
    pipeline = FftPipeline(textons.cluster_centers_.astype(np.float32))
    value = PCA(1, whiten=True).fit_transform([pipeline.histogram(grey) for grey in frames])
    # Traverses lie far apart, which makes them independent.
    place = np.hstack([1e4 * at + np.arange(len(index)) for at, index in enumerate(indexes)])
    place, labels = place[:, None], np.hstack([index.numbers("label") for index in indexes])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        smoother = GaussianProcessRegressor(ConstantKernel() * RBF(3) + WhiteKernel())
        smoothed = smoother.fit(place, value).predict(place)
        content = GaussianProcessRegressor(ConstantKernel() * RBF([10, 1]) + WhiteKernel())
        return content.fit(np.column_stack([place, smoothed]), 2 * labels - 1)


def compare(name, traverses):
    paper_s, default_s, peer_s = race(
        lambda: train(traverses, "paper", labels=["label"]),
        lambda: train(traverses, labels=["label"]),
        lambda: library_training(traverses),
        rounds=2,
    )
    yield speedup(f"`train --recipe paper`, {name}, one core", PEER, paper_s, peer_s, 3)
    yield speedup(f"`train`, {name}, one core", PEER, default_s, peer_s, 3)


def rows() -> Iterator[Row]:
    with one_core(), tempfile.TemporaryDirectory() as folder:
        write_traverse(Drive(), Path(folder, "drive"))
        yield from compare("126 simulated frames", [Path(folder, "drive")])
        if DATA.is_dir():
            legs = [DATA / "traverses" / f"gale-{leg}" for leg in "abcd"]
            yield from compare("442 Mars frames", legs)

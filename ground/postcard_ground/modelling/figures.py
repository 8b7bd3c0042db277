"""The plots of an evaluation, among them those of Figures 6 to 9 of the selection paper."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from postcard.capture import Unreadable
from postcard.errors import require
from postcard.imaging import eight_bit
from postcard.science.choice import objective
from postcard.science.covariance import Indices
from postcard.science.prior import inputs
from postcard.science.reconstruction import reconstruct
from postcard_drivers.recordings.source import open_source
from postcard_ground.evaluation import Evaluation
from postcard_ground.modelling import trials
from postcard_ground.modelling.measuring import pixels_of
from postcard_ground.modelling.regression import spread_rows
from postcard_ground.modelling.scores import LabelScores

_EXAMPLE_FRAMES = 4
_MATRIX_SIDE = 600
_NOT_PLOTTED = (trials.ZERO, trials.MEDIAN, trials.PERIODIC_MEDIAN)
_STYLES: dict[str, dict[str, object]] = {
    trials.OURS: {"color": "#0b5cad", "linewidth": 2.5, "marker": "o", "zorder": 3},
    trials.OURS_PER_BYTE: {"color": "#0b5cad", "linestyle": ":", "marker": "o"},
    trials.PERIODIC: {"color": "#d1495b", "linewidth": 2, "marker": "s"},
    trials.INTERPOLATION: {"color": "#d1495b", "linestyle": "--"},
    trials.NO_FRAMES: {"color": "black", "linestyle": ":", "marker": "_"},
    "random": {"color": "#999999"},
    "maximum entropy": {"color": "#2a9d8f"},
    "k-means": {"color": "#e9a820"},
    "diversity per byte": {"color": "#8e6bbf"},
    "facility location": {"color": "#8c564b"},
}


def write_figures(
    evaluation: Evaluation, sources: Sequence[Path | str], folder: Path, topic: str | None = None
) -> list[Path]:
    """PNG files: errors and their spread for each label, and an example for each traverse."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = []
    for name, figure in _figures(evaluation, sources, topic):
        paths.append(folder / (re.sub(r"[^\w-]+", "_", name)[:200] + ".png"))
        figure.savefig(paths[-1], dpi=100)
    return paths


def _figures(
    evaluation: Evaluation, sources: Sequence[Path | str], topic: str | None
) -> Iterator[tuple[str, Any]]:
    for label, scores in evaluation.labels.items():
        yield f"error-{label}", _errors(label, scores)
        yield f"spread-{label}", _spread(label, scores)
    for trial, source in zip(evaluation.traverses, sources, strict=True):
        label = max(trial.labels, key=lambda name: np.isfinite(trial.labels[name]).sum())
        rows = trials.our_rows(
            trial.model, trial.attributes, np.isfinite(trial.labels[label]), _EXAMPLE_FRAMES
        )
        if len(rows):
            yield f"covariance-{trial.traverse}", _covariance(trial, rows)
            yield (
                f"traverse-{trial.traverse}",
                _traverse(trial, label, np.sort(rows), source, topic),
            )


def _figure(title: str, width: float, height: float) -> Any:
    figure = require("matplotlib.figure", "ground").Figure((width, height), layout="constrained")
    figure.suptitle(title, parse_math=False)
    return figure


def _errors(label: str, scores: LabelScores) -> Any:
    figure = _figure(f"Reconstruction error of {label}", 12, 4.5)
    by_frames, by_bytes = figure.subplots(1, 2, sharey=True)
    for name, method in scores.methods.items():
        if name in _NOT_PLOTTED:
            continue
        curve, style = method.overall, _STYLES.get(name, {"color": "#8c564b", "linestyle": ":"})
        by_bytes.plot(np.divide(curve.size_bytes, 1000), curve.errors, label=name, **style)
        if name != trials.OURS_PER_BYTE:
            by_frames.plot(curve.frames, curve.errors, **style)
    by_frames.set(xlabel="frames sent", ylabel="mean absolute error", ylim=(0, None))
    by_bytes.set(xlabel="kB of pictures sent")
    figure.legend(loc="outside right center", frameon=False)
    return figure


def _spread(label: str, scores: LabelScores) -> Any:
    figure = _figure(f"Error of {label} by traverse, over all counts of frames", 8, 4.5)
    axes = figure.subplots()
    names = list(scores.methods[trials.OURS].traverses)
    for shift, method in ((-0.17, trials.OURS), (0.17, trials.PERIODIC)):
        curves = scores.methods[method].traverses
        boxes = axes.boxplot(
            [curves[name].errors if name in curves else [] for name in names],
            positions=np.arange(len(names)) + shift,
            widths=0.28,
            patch_artist=True,
            boxprops={"facecolor": _STYLES[method]["color"]},
            medianprops={"color": "white"},
        )
        boxes["boxes"][0].set_label(method)
    axes.set_xticks(range(len(names)), names, parse_math=False)
    axes.set(ylabel="mean absolute error", ylim=(0, None))
    axes.legend(frameon=False)
    return figure


def _covariance(trial: trials.Trial, sent: Indices) -> Any:
    figure = _figure(f"Covariance of {trial.traverse}, with the frames sent", 6, 5)
    axes = figure.subplots()
    rows = spread_rows(np.arange(len(trial.attributes)), _MATRIX_SIDE)
    matrix = objective(trial.model, inputs(trial.model, trial.attributes)).covariance.signal(
        rows, rows
    )
    edges = (-0.5, len(trial.attributes) - 0.5)
    figure.colorbar(axes.imshow(matrix, extent=(*edges, *edges[::-1])))
    axes.plot(sent, sent, "o", color="black", markeredgecolor="white")
    axes.set(xlabel="frame", ylabel="frame")
    return figure


def _traverse(
    trial: trials.Trial, label: str, sent: Indices, source: Path | str, topic: str | None
) -> Any:
    figure = _figure(f"{trial.traverse}: {label} from {len(sent)} frames", 11, 8)
    grid = figure.add_gridspec(3, len(sent), height_ratios=(1.2, 1.3, 0.8))
    frames, truth = trial.attributes.frame, trial.labels[label]
    for number, frame in zip(range(frames[sent[-1]] + 1), open_source(source, topic), strict=False):
        for at in np.flatnonzero(frames[sent] == number):
            picture = figure.add_subplot(grid[0, at], title=f"frame {number}", xticks=[], yticks=[])
            if not isinstance(pixels := pixels_of(frame), Unreadable):
                picture.imshow(eight_bit(pixels), cmap="gray")
    estimate = reconstruct(trial.model, trial.attributes, label, sent, truth[sent])
    content = figure.add_subplot(grid[1, :], ylabel="content")
    colour = _STYLES[trials.OURS]["color"]
    content.fill_between(
        frames,
        estimate.low_90,
        estimate.high_90,
        color=colour,
        alpha=0.2,
        linewidth=0,
        label="90% interval",
    )
    content.plot(frames, estimate.mean, color=colour, label="estimate")
    content.plot(frames, truth, "k.", markersize=4, label="truth")
    content.plot(
        frames[sent], truth[sent], "o", color=_STYLES[trials.PERIODIC]["color"], label="sent"
    )
    content.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4, frameon=False)
    texture = inputs(trial.model, trial.attributes).texture[:, 0]
    figure.add_subplot(grid[2, :], sharex=content, xlabel="frame", ylabel="texture_1").plot(
        frames, texture, "k"
    )
    return figure

"""One trial: every way of choosing frames from one traverse, and the error that each leaves."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from postcard.science.attributes import Attributes
from postcard.science.choice import choose, objective
from postcard.science.covariance import Floats, Indices
from postcard.science.mixture import SDS_PER_HALF_WIDTH
from postcard.science.model import Model
from postcard.science.prior import inputs
from postcard.science.reconstruction import Estimate, Reconstructor
from postcard.science.request import Mask, Request
from postcard_ground.modelling import baselines

OURS = "mutual information"
OURS_PER_BYTE = "mutual information per byte"
PERIODIC = "periodic"
INTERPOLATION = "periodic, interpolated"
NO_FRAMES = "no frames"
MEDIAN = "median of our labels"
PERIODIC_MEDIAN = "median of periodic labels"
ZERO = "constant zero"

_KEPT_SHARE = 0.8
_SHORTEST_WINDOW = 0.6
_DRAWS_PER_SUBTRAVERSE = 3


@dataclass(frozen=True)
class Trial:
    """`seed` is None for a whole traverse, and otherwise draws a sub-traverse of it."""

    traverse: str
    model: Model
    attributes: Attributes
    labels: Mapping[str, Floats]
    counts: Sequence[int]
    seed: tuple[int, int] | None = None
    with_apricot: bool = False


@dataclass(frozen=True)
class Outcome:
    """The mean absolute error over all labelled frames, when `count` frames could be sent."""

    traverse: str
    label: str
    method: str
    count: int
    size_bytes: float
    error: float


@dataclass(frozen=True)
class Misses:
    """At the frames that we did not send: the absolute errors, and 1.645 sd."""

    label: str
    errors: Floats
    half_widths: Floats


def run_trial(trial: Trial) -> tuple[list[Outcome], list[Misses]]:
    random = np.random.default_rng(trial.seed or 0)
    if trial.seed is not None:
        trial = subtraverse(trial, random)
    labelled = np.asarray(np.isfinite(list(trial.labels.values())).any(axis=0))
    counts = [count for count in trial.counts if count < labelled.sum()]
    choices = list(_choices(trial, labelled, counts, random)) if counts else []
    outcomes, misses = [], []
    for label, values in trial.labels.items():
        known = np.isfinite(values)
        if not (known.any() and counts):
            continue
        reconstructor = Reconstructor(trial.model, trial.attributes, label)
        errors = list(_fixed_errors(trial, reconstructor, label, counts))
        for method, count, sent in choices:
            rows = sent[known[sent]]
            if not len(rows):
                continue
            size_bytes = float(trial.attributes.size_bytes[sent].sum())
            error = _error(reconstructor.median(rows, values[rows]), values)
            errors.append((method, count, size_bytes, error))
            if method in (OURS, PERIODIC):
                median = np.full(len(values), np.median(values[rows]))
                median[rows] = values[rows]
                name = MEDIAN if method == OURS else PERIODIC_MEDIAN
                errors.append((name, count, size_bytes, _error(median, values)))
            if method == OURS:
                estimate = reconstructor.estimate(rows, values[rows])
                misses.append(_misses(label, estimate, values, rows))
        outcomes += [Outcome(trial.traverse, label, *error) for error in errors]
    return outcomes, misses


def our_rows(
    model: Model, attributes: Attributes, allowed: Mask, budget: int, per_byte: bool = False
) -> Indices:
    costs = attributes.size_bytes if per_byte else np.ones(len(attributes), np.int64)
    picks = choose(model, attributes, Request(budget, costs, allowed=allowed)).picks
    return np.array([pick.index for pick in picks], np.int64)


def subtraverse(trial: Trial, random: np.random.Generator) -> Trial:
    """A window of 60 to 100% of the traverse, with 80% of its frames kept."""
    count = len(trial.attributes)
    window = max(int(count * random.uniform(_SHORTEST_WINDOW, 1)), 1)
    kept = random.choice(window, max(int(window * _KEPT_SHARE), 1), replace=False)
    rows = random.integers(count - window + 1) + np.sort(kept)
    labels = {label: values[rows] for label, values in trial.labels.items()}
    return replace(trial, attributes=trial.attributes.take(rows), labels=labels)


def _choices(
    trial: Trial, labelled: Mask, counts: Sequence[int], random: np.random.Generator
) -> Iterator[tuple[str, int, Indices]]:
    model, attributes, among = trial.model, trial.attributes, np.flatnonzero(labelled)
    given = inputs(model, attributes)
    points, sizes, most = given.texture[among], attributes.size_bytes[among], max(counts)
    rankings = {
        "maximum entropy": baselines.maximum_entropy(
            objective(model, given).covariance, among, most
        ),
        "diversity per byte": among[
            baselines.diversity_per_byte(points, given.quality[among], sizes, most)
        ],
        "facility location": among[baselines.facility_location(points, most)],
    }
    if trial.with_apricot and (ranking := baselines.apricot_location(points, most)) is not None:
        rankings["facility location (apricot)"] = among[ranking]
    for count in counts:
        yield OURS, count, our_rows(model, attributes, labelled, count)
        yield (
            OURS_PER_BYTE,
            count,
            our_rows(model, attributes, labelled, int(count * sizes.mean()), True),
        )
        draws = len(baselines.PHASES) if trial.seed is None else _DRAWS_PER_SUBTRAVERSE
        for phase in random.choice(baselines.PHASES, draws, replace=False):
            yield PERIODIC, count, among[baselines.periodic(len(among), count, phase)]
            yield "random", count, random.choice(among, count, replace=False)
        yield "k-means", count, among[baselines.k_means(points, count)]
        for method, rows in rankings.items():
            yield method, count, rows[:count]


def _fixed_errors(
    trial: Trial, reconstructor: Reconstructor, label: str, counts: Sequence[int]
) -> Iterator[tuple[str, int, float, float]]:
    """The baselines that use none of the choices."""
    values = trial.labels[label]
    unaided = reconstructor.estimate(np.empty(0, np.int64), np.empty(0)).mean
    for count in counts:
        size_bytes = count * float(trial.attributes.size_bytes.mean())
        yield (
            INTERPOLATION,
            count,
            size_bytes,
            float(baselines.interpolation_errors(values, count).mean()),
        )
        yield ZERO, count, 0, _error(np.zeros(len(values)), values)
        if label in trial.model.labels:
            yield NO_FRAMES, count, 0, _error(unaided, values)


def _error(estimate: Floats, values: Floats) -> float:
    return float(np.nanmean(np.abs(estimate - values)))


def _misses(label: str, estimate: Estimate, values: Floats, sent: Indices) -> Misses:
    unsent = np.isfinite(values)
    unsent[sent] = False
    return Misses(
        label, np.abs(estimate.mean - values)[unsent], SDS_PER_HALF_WIDTH * estimate.sd[unsent]
    )

"""The results of many trials, pooled, as numbers and as a table."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

import msgspec
import numpy as np

from postcard.science.covariance import Floats
from postcard_ground.modelling.trials import INTERPOLATION, OURS, PERIODIC, Misses, Outcome


class Curve(msgspec.Struct, frozen=True):
    """The bytes sent and the error at each count of frames, and the mean error over them."""

    frames: list[int]
    size_bytes: list[float]
    errors: list[float]
    mean_error: float


class Method(msgspec.Struct, frozen=True):
    """Overall, every traverse weighs the same."""

    overall: Curve
    traverses: dict[str, Curve]


class Intervals(msgspec.Struct, frozen=True):
    """How mean ± 1.645 sd did on the frames not sent. A lower interval score is better.

    The rival has the one width that holds 90% of these very errors, which is the best constant.
    """

    coverage: float
    score: float
    constant_width_score: float


class LabelScores(msgspec.Struct, frozen=True):
    trained: bool
    methods: dict[str, Method]
    intervals: Intervals

    def error(self, method: str) -> float:
        return self.methods[method].overall.mean_error


def pool(outcomes: Sequence[Outcome], misses: Sequence[Misses], trained: bool) -> LabelScores:
    """The scores of one label."""
    grouped: dict[str, dict[str, list[Outcome]]] = defaultdict(lambda: defaultdict(list))
    for outcome in outcomes:
        grouped[outcome.method][outcome.traverse].append(outcome)
    methods = {}
    for method, traverses in grouped.items():
        curves = {
            name: _curve([(each.count, each.size_bytes, each.error) for each in own])
            for name, own in traverses.items()
        }
        points = [
            point
            for curve in curves.values()
            for point in zip(curve.frames, curve.size_bytes, curve.errors, strict=True)
        ]
        methods[method] = Method(_curve(points), curves)
    errors = np.concatenate([each.errors for each in misses])
    half_widths = np.concatenate([each.half_widths for each in misses])
    ranked = dict(sorted(methods.items(), key=lambda item: item[1].overall.mean_error))
    return LabelScores(trained, ranked, _intervals(errors, half_widths))


def table(label: str, scores: LabelScores) -> str:
    ours = scores.methods[OURS]
    header = ["method", *map(str, ours.overall.frames), "mean", "÷ periodic", *ours.traverses]
    rows = [header]
    for name, method in scores.methods.items():
        overall = method.overall
        by_count = dict(zip(overall.frames, overall.errors, strict=True))
        errors = [*(by_count.get(count) for count in ours.overall.frames), overall.mean_error]
        by_traverse = [
            curve.mean_error if (curve := method.traverses.get(each)) else None
            for each in ours.traverses
        ]
        ratio = _ratio(overall.mean_error, scores, PERIODIC)
        rows.append([name, *map(_figure, errors), ratio, *map(_figure, by_traverse)])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows
    ]
    intervals, kind = scores.intervals, "trained" if scores.trained else "not trained"
    return "\n".join(
        [
            f"{label} ({kind}): mean absolute error by frames sent",
            *lines,
            f"Ours ÷ {INTERPOLATION}: {_ratio(scores.error(OURS), scores, INTERPOLATION)}",
            f"90% intervals hold {intervals.coverage:.1%} of the frames not sent",
            f"Interval score {intervals.score:.3g}; "
            f"at the best constant width {intervals.constant_width_score:.3g}",
        ]
    )


def _curve(points: Sequence[tuple[int, float, float]]) -> Curve:
    counts = sorted({count for count, _, _ in points})
    sizes = [fmean(size for at, size, _ in points if at == count) for count in counts]
    errors = [fmean(error for at, _, error in points if at == count) for count in counts]
    return Curve(counts, sizes, errors, fmean(errors))


def _intervals(errors: Floats, half_widths: Floats) -> Intervals:
    if not len(errors):
        return Intervals(1.0, 0.0, 0.0)
    # The interval score: the width, plus 2 / α times the amount by which the truth lies outside.
    ours, constant = (
        float(np.mean(2 * half + 20 * (errors - half).clip(0)))
        for half in (half_widths, np.quantile(errors, 0.9))
    )
    return Intervals(float(np.mean(errors <= half_widths)), ours, constant)


def _ratio(error: float, scores: LabelScores, method: str) -> str:
    known = method in scores.methods and scores.error(method) > 0
    return f"{error / scores.error(method):.2f}" if known else "-"


def _figure(error: float | None) -> str:
    return "-" if error is None else f"{error:.3f}" if 0.01 <= error < 100 else f"{error:.2g}"

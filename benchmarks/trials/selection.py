"""How near selection comes to the optimum, and what its approximations cost."""

import argparse
from dataclasses import replace
from unittest.mock import patch

import numpy as np

from benchmarks.problems import (
    columns_problem,
    dense_greedy,
    enumerated_optimum,
    mixed_problem,
    model_problem,
    own_columns,
)
from postcard.models.files import SHIPPED, load_model
from postcard.science import selection
from postcard.science.covariance import Covariance
from postcard.science.request import Request

NO_FACTOR = dict.fromkeys(("_NARROW_BAND", "_WIDE_BAND", "_ANY_BAND_FRAMES", "_FACTOR_ENTRIES"), 0)
"""Limits that send a problem small enough to check down the path of the largest."""


def share_of_optimum(seed: int, largest_cost: int, longer: bool) -> float:
    rng = np.random.default_rng(seed)
    frames, most = ((int(rng.integers(10, 19)), 5), (int(rng.integers(41, 70)), 3))[longer]
    scattered = own_columns(rng.uniform(0, 4, (frames, 2)), 0.1)
    covariance = (mixed_problem(frames, seed), columns_problem(frames, seed), scattered)[seed % 3]
    costs = rng.integers(1, largest_cost + 1, frames)
    request = Request(int(rng.integers(2, most + 1) * costs.mean()), costs)
    found = selection.select(covariance, request).information_nats
    return found / enumerated_optimum(covariance.dense(), request)


def against_exact(covariance: Covariance, picks: int, limits: dict[str, int]) -> str:
    """Under these limits, and then with no time at all, beside the search on dense matrices."""
    request = Request(picks, np.ones(len(covariance), np.int64))
    with patch.multiple(selection, DENSE_FRAMES=selection.DENSE_FRAMES, **limits):
        found = selection.select(covariance, request)
    with patch.object(selection, "DENSE_FRAMES", 2 * len(covariance)):
        best = selection.select(covariance, request).information_nats
    hurried = selection.select(covariance, replace(request, cut_off=0))
    exact = dense_greedy(covariance, 0)
    true, hasty = (exact.appraise([pick.index for pick in each.picks]) for each in (found, hurried))
    return (
        f"keeps {true / best:.1%}, reports {found.information_nats / true:.1%} of that; "
        f"with no time keeps {hasty / best:.0%}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", type=int, default=150)
    parser.add_argument("--frames", type=int, default=3000)
    size = parser.parse_args()
    kinds = {
        "2 to 5 of 10 to 18": (1, False),
        "2 or 3 of 41 to 69": (1, True),
        "a byte budget, of 10 to 18": (30, False),
    }
    for name, kind in kinds.items():
        shares = [share_of_optimum(seed, *kind) for seed in range(size.problems)]
        print(f"{name}: mean {np.mean(shares):.2%} of the optimum, least {min(shares):.2%}")
    random = np.random.default_rng(0)
    own = {
        "a line": columns_problem(size.frames),
        "ten laps": columns_problem(size.frames, laps=10),
        "3 scattered columns": own_columns(random.uniform(0, 8, (size.frames, 3)), 0.1),
        "8 scattered columns": own_columns(random.normal(0, 0.7, (size.frames, 8)), 0.1),
    }
    for name, covariance in own.items():
        print(f"{name}: {against_exact(covariance, 40, {})}")
        print(f"{name}, by the estimate alone: {against_exact(covariance, 40, NO_FACTOR)}")
    for name in SHIPPED:
        for laps, picks in ((1, 40), (10, 40), (1, 700)):
            covariance = model_problem(load_model(name), size.frames, laps)
            print(f"{name}, {laps} laps, {picks} picks: {against_exact(covariance, picks, {})}")


if __name__ == "__main__":
    main()

"""How near selection comes to the optimum, and what its approximations cost."""

import argparse
from unittest.mock import patch

import numpy as np

from benchmarks.problems import (
    columns_problem,
    enumerated_optimum,
    mixed_problem,
    model_problem,
    own_columns,
)
from postcard.models.files import load_model
from postcard.science import selection
from postcard.science.covariance import Covariance
from postcard.science.request import Request


def share_of_optimum(seed: int, largest_cost: int) -> float:
    rng = np.random.default_rng(seed)
    frames = int(rng.integers(10, 19))
    scattered = own_columns(rng.uniform(0, 4, (frames, 2)), 0.1)
    covariance = (mixed_problem(frames, seed), columns_problem(frames, seed), scattered)[seed % 3]
    costs = rng.integers(1, largest_cost + 1, frames)
    request = Request(int(rng.integers(2, 6) * costs.mean()), costs)
    found = selection.select(covariance, request).information_nats
    return found / enumerated_optimum(covariance.dense(), request)


def against_exact(covariance: Covariance, picks: int) -> str:
    request = Request(picks, np.ones(len(covariance), np.int64))
    found = selection.select(covariance, request)
    chosen = np.isin(np.arange(len(covariance)), [pick.index for pick in found.picks])
    with patch.object(selection, "DENSE_FRAMES", len(covariance)):
        best = selection.select(covariance, request).information_nats
        true = selection.select(covariance, Request(picks, request.costs, allowed=chosen))
    kept, reported = true.information_nats / best, found.information_nats / true.information_nats
    return f"keeps {kept:.2%} of the exact search's information; reports {reported:.2%} of its own"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", type=int, default=90)
    parser.add_argument("--frames", type=int, default=3000)
    size = parser.parse_args()
    for name, largest_cost in (("counts", 1), ("byte budgets", 30)):
        shares = [share_of_optimum(seed, largest_cost) for seed in range(size.problems)]
        print(f"{name}: mean {np.mean(shares):.2%} of the optimum, least {min(shares):.2%}")
    for laps in (1, 10):
        problems = {"own columns": columns_problem(size.frames, laps=laps)}
        for name in ("built-in", "mars-navcam"):
            problems[name] = model_problem(load_model(name), size.frames, laps)
        for name, covariance in problems.items():
            print(f"{name}, {laps} laps: {against_exact(covariance, 40)}", flush=True)


if __name__ == "__main__":
    main()

"""The field trial of the selection paper, repeated in the simulator."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from postcard.tables import read_table, write_table
from postcard_drivers.parallel import parallel_map
from postcard_ground.evaluation import Evaluation, evaluate
from postcard_ground.modelling.figures import write_figures
from postcard_ground.modelling.recipes import RECIPES
from postcard_ground.modelling.trials import INTERPOLATION, OURS, PERIODIC
from postcard_ground.training import train
from postcard_sim.traverse import Drive, write_traverse

COUNTS = (2, 3, 4, 5, 6, 8, 12)
LENGTHS_M = (200, 300)


@dataclass(frozen=True)
class Run:
    recipe: str
    shadows: bool
    evaluation: Evaluation

    @property
    def name(self) -> str:
        return self.recipe + ("-shadows" if self.shadows else "")


def run_experiment(
    seed: int = 0,
    tests: int = 6,
    shadows: Sequence[bool] = (False, True),
    figures: Path | None = None,
) -> Iterator[Run]:
    """Train each recipe on one traverse and test it on the others. Labels are ±1 for basalt."""
    random = np.random.default_rng(seed)
    seeds = random.integers(2**31, size=tests + 1).tolist()
    lengths_m = random.integers(*LENGTHS_M, size=tests + 1, endpoint=True).tolist()
    for shadowed in shadows:
        with TemporaryDirectory(prefix="postcard-") as scratch:
            drives = [
                (
                    Drive(seed=own, length_m=length_m, shadows=shadowed),
                    Path(scratch, f"test-{at}" if at else "training"),
                )
                for at, (own, length_m) in enumerate(zip(seeds, lengths_m, strict=True))
            ]
            training, *tested = parallel_map(_labelled_traverse, drives)
            for recipe in reversed(RECIPES):
                model = train([training], recipe)
                run = Run(
                    recipe, shadowed, evaluate(tested, model, counts=COUNTS, with_apricot=False)
                )
                if figures:
                    write_figures(run.evaluation, tested, figures / run.name)
                yield run


def summary(runs: Sequence[Run]) -> str:
    lines = [
        "Mean absolute error on labels of ±1, by frames sent",
        " " * 42 + "".join(f"{count:7}" for count in COUNTS),
    ]
    for run in runs:
        for method in (OURS, PERIODIC, INTERPOLATION):
            errors = run.evaluation.labels["label"].methods[method].overall.errors
            lines.append(f"{run.name:18}{method:24}" + "".join(f"{error:7.3f}" for error in errors))
    return "\n".join(lines)


def _labelled_traverse(job: tuple[Drive, Path]) -> Path:
    drive, folder = job
    write_traverse(drive, folder)
    index = read_table(folder / "index.csv", ["file"])
    labels = np.where(index.numbers("label") > 0.5, 1, -1).tolist()
    write_table(
        index.path,
        ["file", "distance_m", "label"],
        zip(index.text("file"), index.numbers("distance_m").tolist(), labels, strict=True),
    )
    return folder

"""Error against budget over labelled traverses, beside the baselines."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import msgspec
import numpy as np

from postcard.errors import InputError
from postcard.models.files import load_model
from postcard.science.model import Model
from postcard.terminal import progress, warn
from postcard_drivers.describing import describe
from postcard_drivers.parallel import parallel_map
from postcard_drivers.recordings.source import open_source
from postcard_ground.modelling.scores import LabelScores, pool, table
from postcard_ground.modelling.trials import OURS, Trial, run_trial
from postcard_ground.training import train

COUNTS = (2, 3, 4, 6, 8, 12)


@dataclass(frozen=True)
class Evaluation:
    """`traverses` holds each whole traverse under the model that it was tested with."""

    protocol: str
    labels: dict[str, LabelScores]
    traverses: Sequence[Trial]

    def to_json(self) -> dict[str, object]:
        return {"protocol": self.protocol, "labels": msgspec.to_builtins(self.labels)}

    def to_text(self) -> str:
        return "\n\n".join([self.protocol, *(table(*item) for item in self.labels.items())])


def evaluate(
    sources: Sequence[Path | str],
    model: Model | None = None,
    *,
    recipe: str = "default",
    labels: Sequence[str] | None = None,
    counts: Sequence[int] = COUNTS,
    subtraverses: int = 0,
    with_apricot: bool = True,
    topic: str | None = None,
    scheduler: str | None = None,
) -> Evaluation:
    """Score every label column of the traverses.

    With no model, each traverse is tested under one trained on the others, by `recipe` and on
    `labels`; a lone traverse is tested under the built-in model. With `subtraverses`, so many
    seeded parts of each traverse are pooled in its place, which steadies the figures; apricot is
    too slow for those, and is left out.
    """
    _check(sources, counts, topic)
    if model is None and len(sources) == 1:
        model = load_model(None)
    trainer = partial(train, recipe=recipe, labels=labels, topic=topic, scheduler=scheduler)
    traverses = []
    for at, (name, source) in enumerate(zip(_names(sources), sources, strict=True)):
        own = model or trainer([*sources[:at], *sources[at + 1 :]])
        described = describe(Path(source), own, topic=topic, scheduler=scheduler)
        for frame in described.skipped:
            warn(f"skipped {frame.name}: {frame.cause}")
        trial = Trial(name, own, described.attributes, described.labels, sorted(set(counts)))
        traverses.append(replace(trial, with_apricot=with_apricot and not subtraverses))
    protocol = f"Model {model.name} ({model.id})" if model else f"Leaving one out, {recipe} recipe"
    return score(traverses, protocol, subtraverses, scheduler)


def score(
    traverses: Sequence[Trial], protocol: str, subtraverses: int = 0, scheduler: str | None = None
) -> Evaluation:
    """The same for traverses that are described already."""
    trials = [
        replace(traverse, seed=(at, draw))
        for at, traverse in enumerate(traverses)
        for draw in range(subtraverses)
    ] or traverses
    results = list(
        progress(parallel_map(run_trial, trials, scheduler=scheduler), "Scoring", len(trials))
    )
    outcomes = [outcome for own, _ in results for outcome in own]
    misses = [miss for _, own in results for miss in own]
    labels = {
        label: pool(
            [outcome for outcome in outcomes if outcome.label == label],
            [miss for miss in misses if miss.label == label],
            trained=all(label in traverse.model.labels for traverse in traverses),
        )
        for label in dict.fromkeys(outcome.label for outcome in outcomes if outcome.method == OURS)
    }
    if not labels:
        names = ", ".join(traverse.traverse for traverse in traverses)
        raise InputError(f"{names}: too few frames are labelled; label more, or lower --frames")
    parts = f"{subtraverses} sub-traverses each" if subtraverses else "whole traverses"
    return Evaluation(f"{protocol}; {parts}", labels, traverses)


def _check(sources: Sequence[Path | str], counts: Sequence[int], topic: str | None) -> None:
    if not sources or min(counts, default=0) < 1:
        raise InputError("evaluation needs a traverse, and counts of frames from 1 up")
    paths = [Path(source).resolve() for source in sources]
    for source, path in zip(sources, paths, strict=True):
        if paths.count(path) > 1:
            raise InputError(
                f"{source} is named twice, so it would be tested on itself; name it once"
            )
        if not any(
            np.isfinite(values).any() for values in open_source(path, topic).labels.values()
        ):
            raise InputError(f"{source} has no labels; add a label column to its index.csv")


def _names(sources: Sequence[Path | str]) -> list[str]:
    names = [Path(source).resolve().name for source in sources]
    return names if len(set(names)) == len(names) else list(map(str, sources))

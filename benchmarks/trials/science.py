"""The science return on Curiosity's traverses: the figures of docs/evaluation.md."""

import argparse
import itertools
import json
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import replace
from functools import cache
from pathlib import Path
from unittest.mock import patch

import numpy as np
import PIL.Image

from benchmarks.harness import DATA
from benchmarks.trials import spoilt
from postcard import ladder
from postcard.models.files import SHIPPED, load_model
from postcard.science import choice
from postcard.science.descriptor import Describer
from postcard.science.reconstruction import Reconstructor
from postcard_drivers.describing import describe
from postcard_ground.evaluation import COUNTS, score
from postcard_ground.modelling.baselines import PHASES, periodic
from postcard_ground.modelling.trials import Trial, our_rows, subtraverse
from postcard_ground.training import train

LEGS = "abcd"


def folder(leg):
    return DATA / "traverses" / f"gale-{leg}"


@cache
def trained(legs, **options):
    return train([folder(leg) for leg in legs], **options)


def held_out(seen=3, **options):
    """Each leg, under a model of each set of so many other legs."""
    options = {"labels": ("label",)} | options
    for legs in reversed(list(itertools.combinations(LEGS, seen))):
        model = trained(legs, **options)
        for leg in sorted(set(LEGS) - set(legs)):
            described = describe(folder(leg), model)
            yield Trial(f"gale-{leg}", model, described.attributes, described.labels, COUNTS)


def chosen(model, attributes, count):
    return our_rows(model, attributes, np.ones(len(attributes), bool), count)


def ours_and_periodic(trials, parts, label="label"):
    errors = []
    for (at, whole), draw in itertools.product(enumerate(trials), range(parts)):
        random = np.random.default_rng((at, draw))
        trial = subtraverse(whole, random)
        truth = trial.labels[label]
        reconstructor = Reconstructor(trial.model, trial.attributes, label)
        for count in COUNTS:
            choices = (
                chosen(trial.model, trial.attributes, count),
                periodic(len(truth), count, random.choice(PHASES)),
            )
            errors.append(
                [np.abs(reconstructor.median(rows, truth[rows]) - truth).mean() for rows in choices]
            )
    return np.mean(errors, axis=0)


def compare(name, trials, parts):
    ours, others = ours_and_periodic(list(trials), parts)
    print(f"{name}: {ours:.3f} against {others:.3f} for periodic frames, {ours / others:.2f}")


def gale(parts):
    """Leaving one out, trained on `label` alone."""
    trials = list(held_out())
    for each in (0, parts):
        print(score(trials, "Leaving one out", each).to_text(), end="\n\n")


def variants(parts):
    """Less training, other recipes, and the criterion without a frame's own information."""
    parts = max(parts // 2, 1)
    compare("three labels", held_out(labels=None), parts)
    compare("two legs", held_out(2), max(parts // 3, 1))
    compare("descriptor only", held_out(descriptor_only=True), parts)
    compare("no labels", held_out(labels=()), parts)
    compare("paper", held_out(recipe="paper"), parts)
    whole = choice.objective

    def of_the_rest(model, given):
        goal = whole(model, given)
        return replace(goal, own_nats=0 * goal.own_nats)

    with patch.object(choice, "objective", of_the_rest):
        compare("no own information", held_out(), parts)


def overruling(_):
    """The error when the site's labels are the opposite of what training taught."""
    errors = []
    for trial in held_out():
        truth = 1 - trial.labels["label"]
        reconstructor = Reconstructor(trial.model, trial.attributes, "label")
        choices = [chosen(trial.model, trial.attributes, count) for count in (0, *COUNTS)]
        errors.append(
            [np.abs(reconstructor.median(rows, truth[rows]) - truth).mean() for rows in choices]
        )
    print(dict(zip((0, *COUNTS), np.mean(errors, axis=0).round(3).tolist(), strict=True)))


def replayed(source, model, out):
    """The frames that arrive when one pass has room for about twelve, and the attributes."""
    command = ["replay", source, "--budget", "135kB", "--model", model, "--out", out, "--json"]
    result = subprocess.run(
        [sys.executable, "-m", "postcard", *map(str, command)], capture_output=True, check=True
    )
    return [frame for window in json.loads(result.stdout)["windows"] for frame in window["frames"]]


def faults(_):
    """Blank and blurred frames in `gale-raw`, and its bursts, through `select` and `replay`."""
    rows = spoilt.rows_of(folder("raw"))
    for seed, name in itertools.product(range(3), SHIPPED):
        with tempfile.TemporaryDirectory() as scratch:
            source, model = Path(scratch, "spoilt"), load_model(name)
            bad = spoilt.with_faults(rows, source, seed)
            sent = {"select": chosen(model, describe(source, model).attributes, 12).tolist()}
            if not seed:
                sent["replay"] = replayed(source, name, Path(scratch, "out"))
        for way, frames in sent.items():
            repeats = len(frames) - len({spoilt.stop_of(rows[frame]) for frame in frames})
            spoiled = len(bad.keys() & frames)
            print(f"{name}, {way}: {len(frames)} sent, {spoiled} spoilt, {repeats} stops repeated")


def foreign(_):
    """How often one foreign frame in a leg of one terrain is among six sent."""
    rows = {leg: spoilt.rows_of(folder(leg)) for leg in "bc"}
    guests = {
        "fields": spoilt.rows_of(DATA / "traverses" / "drone-fields")[::12],
        "rock": [row for row in rows["c"] if float(row["label"]) > 0.95][::6],
        "soil": [row for row in rows["b"] if float(row["label_soil"]) > 0.95][::6],
    }
    hosts = (("b", "label_soil", ("fields", "rock")), ("c", "label", ("fields", "soil")))
    models = {name: load_model(name) for name in SHIPPED}
    models["trained on a and d"] = trained(("a", "d"), labels=("label",))
    for (name, model), (leg, label, kinds) in itertools.product(models.items(), hosts):
        described, describer = describe(folder(leg), model), Describer(model)
        for kind in kinds:
            found = Counter()
            for number, row in enumerate(guests[kind]):
                pixels = np.asarray(PIL.Image.open(row["file"]).convert("L").resize((256, 256)))
                guest, at = describer.describe(pixels), 3 + 4 * number
                host = described.attributes.take(described.labels[label] > 0.95)
                host.descriptor[at], host.quality[at] = guest.descriptor, guest.quality
                host.size_bytes[at] = len(ladder.encode(pixels))
                found[at in chosen(model, host, 6)] += 1
            print(f"{name}: {kind} in gale-{leg}, {found[True]} of {found.total()}")


def main():
    trials = {each.__name__: each for each in (gale, variants, overruling, faults, foreign)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"Default: all of {', '.join(trials)}.")
    parser.add_argument("--subtraverses", type=int, default=50)
    options = parser.parse_args()
    for name in options.names or trials:
        print(f"## {trials[name].__doc__}", flush=True)
        trials[name](options.subtraverses)


if __name__ == "__main__":
    main()

"""Every frame's content from the labels of a few."""

from dataclasses import dataclass

import numpy as np

from postcard.science.attributes import Attributes
from postcard.science.covariance import Floats, Indices
from postcard.science.model import Model
from postcard.science.posterior import posterior
from postcard.science.prior import covariance
from postcard.science.request import Mask


@dataclass(frozen=True)
class Estimate:
    """A value per frame, in the label's units. NaN where nothing can be said."""

    mean: Floats
    sd: Floats
    low_90: Floats
    high_90: Floats


def reconstruct(
    model: Model, attributes: Attributes, label: str, rows: Indices, values: Floats
) -> Estimate:
    """Estimate `label` for all frames, given its `values` at the `rows`."""
    if not len(rows):
        return Estimate(*np.full((4, len(attributes)), np.nan))
    mean, variance = posterior(covariance(model, attributes), rows, values - values.mean())
    mean, sd = mean + values.mean(), np.sqrt(variance) * (values.std() or 1)
    mean[rows], sd[rows] = values, 0
    return Estimate(mean, sd, mean - 1.645 * sd, mean + 1.645 * sd)


def suggest(
    model: Model,
    attributes: Attributes,
    label: str,
    rows: Indices,
    values: Floats,
    candidates: Mask,
) -> int | None:
    """The candidate whose label would cut the uncertainty most."""
    _, variance = posterior(covariance(model, attributes), rows, values)
    free = np.setdiff1d(np.flatnonzero(candidates), rows)
    return int(free[variance[free].argmax()]) if len(free) else None


def stand_ins(model: Model, attributes: Attributes, received: Indices) -> Indices:
    """For each row, the received row that best stands for it, or −1 if none was received."""
    if not len(received):
        return np.full(len(attributes), -1)
    best = received[
        covariance(model, attributes).signal(received, np.arange(len(attributes))).argmax(axis=0)
    ]
    best[received] = received
    return best

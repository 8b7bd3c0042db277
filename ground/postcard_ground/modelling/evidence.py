"""Fit a label's mean and kernel by their evidence, and calibrate its intervals.

Each round refreshes the censored labels' stand-ins, then takes one Fisher scoring step on the log
hyperparameters: gradient ½ (αᵀ ∂C α − tr C⁻¹∂C), curvature ½ tr(C⁻¹∂C C⁻¹∂C′), with α = C⁻¹r.
A log-normal prior about the starting values keeps a few labels from driving any to an extreme.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from postcard.science.censoring import Sites, sites
from postcard.science.covariance import Factor, Floats, Indices
from postcard.science.mixture import HELD, Mixture
from postcard.science.model import Content, Kernel, Part
from postcard.science.prior import KINDS, Inputs, covariance, mean_basis
from postcard_ground.modelling.regression import spread_rows

_ROUNDS = 12
_SWEEPS_PER_ROUND = 3
_BLOCK_FRAMES = 160
_MAX_BLOCKS = 12
_LOG_PRECISION = 2.0
_WEIGHT_PRECISIONS = np.array([30.0, 12, 12, 12])
_SPREADS = np.geomspace(0.6, 2.5, 24)
_CALIBRATION_LABELS = (2, 4, 8)
_FEWEST_TO_CALIBRATE = 40


@dataclass(frozen=True)
class Series:
    """One traverse and its labels. Traverses are independent, given the hyperparameters."""

    given: Inputs
    rows: Indices
    values: Floats


@dataclass(frozen=True)
class _Block:
    given: Inputs
    scores: Floats
    rows: Indices
    basis: Floats
    latent: Floats


def fit_content(start: Content, series: Sequence[Series], least_noise: float) -> Content:
    """Improve on `start`. A mean that starts at zero stays there, as in the paper."""
    blocks = _blocks(start, series)
    centre = _to_logs(start.kernel)
    logs, weights = centre.copy(), np.array(start.weights)
    found: list[Sites | None] = [None] * len(blocks)
    for _ in range(_ROUNDS):
        kernel = _from_logs(start.kernel, logs)
        gradient, curvature = _LOG_PRECISION * (centre - logs), _LOG_PRECISION * np.eye(len(logs))
        moments, normal = _WEIGHT_PRECISIONS * start.weights, np.diag(_WEIGHT_PRECISIONS)
        for at, block in enumerate(blocks):
            dense, derivatives = _dense(kernel, block)
            mean = block.basis @ weights
            found[at] = own = sites(
                mean, dense, block.latent, start.scale, found[at], _SWEEPS_PER_ROUND
            )
            inverse = np.linalg.inv(dense + np.diag(own.variances))
            alpha, steps = inverse @ (own.values - mean), inverse @ derivatives
            gradient += (derivatives @ alpha @ alpha - np.trace(steps, axis1=1, axis2=2)) / 2
            curvature += np.tensordot(steps, steps, ([1, 2], [2, 1])) / 2
            moments += block.basis.T @ inverse @ own.values
            normal += block.basis.T @ inverse @ block.basis
        if logs[-1] <= math.log(least_noise) and gradient[-1] < 0:
            curvature[-1, -1] = 1e9  # hold the noise on its floor, and let the others adapt
        logs += np.linalg.solve(curvature, gradient).clip(-1, 1)
        logs[-1] = max(logs[-1], math.log(least_noise))
        if any(start.weights):
            weights = np.linalg.solve(normal, moments)
    fitted = replace(start, kernel=_from_logs(start.kernel, logs), weights=tuple(weights.tolist()))
    return replace(fitted, spread=_spread(fitted, blocks))


def _blocks(content: Content, series: Sequence[Series]) -> list[_Block]:
    """Stretches short enough for dense algebra, and no more of them than the fit needs."""
    blocks = []
    for each in series:
        if not len(each.rows):
            continue
        basis = mean_basis(each.given, content.readout)
        latent = content.scale.latent(each.values)
        for part in np.array_split(np.arange(len(latent)), math.ceil(len(latent) / _BLOCK_FRAMES)):
            rows = each.rows[part]
            blocks.append(_Block(each.given, basis[:, 1:2], rows, basis[rows], latent[part]))
    return [blocks[at] for at in spread_rows(np.arange(len(blocks)), _MAX_BLOCKS)]


def _to_logs(kernel: Kernel) -> Floats:
    return np.log(
        [*(part.variance for part in kernel.parts), *kernel.lengths.values(), kernel.noise]
    )


def _from_logs(shape: Kernel, logs: Floats) -> Kernel:
    values = iter(np.exp(logs).tolist())
    parts = tuple(Part(next(values), part.inputs) for part in shape.parts)
    return Kernel(parts, {name: next(values) for name in shape.lengths}, next(values))


def _dense(kernel: Kernel, block: _Block) -> tuple[Floats, Floats]:
    """The block's covariance, and its derivative by each log hyperparameter."""
    whole, rows = covariance(kernel, block.given, block.scores), block.rows
    factors: dict[str, Factor] = {}
    for part, term in zip(kernel.parts, whole.terms, strict=True):
        factors |= zip(part.inputs, term.factors, strict=True)
    kernels = {name: factor.block(rows, rows) for name, factor in factors.items()}
    terms = [
        math.prod(
            (kernels[name] for name in part.inputs),
            start=np.outer(term.amplitude[rows], term.amplitude[rows]),
        )
        for part, term in zip(kernel.parts, whole.terms, strict=True)
    ]
    by_length = [
        sum(term for part, term in zip(kernel.parts, terms, strict=True) if name in part.inputs)
        * np.log(kernels[name].clip(1e-300))
        * (-2 if KINDS[name] == "gaussian" else -1)
        for name in kernel.lengths
    ]
    dense = sum(terms) + np.diag(whole.noise[rows])
    return dense, np.array([*terms, *by_length, kernel.noise * np.eye(len(rows))])


def _spread(content: Content, blocks: Sequence[_Block]) -> float:
    """The factor on the sd at which 90% intervals hold 90%, given a few evenly spaced labels."""
    if sum(len(block.rows) for block in blocks) < _FEWEST_TO_CALIBRATE:
        return content.spread
    scale, held = content.scale, []
    for block in blocks:
        dense, prior_mean = _dense(content.kernel, block)[0], block.basis @ content.weights
        for count in _CALIBRATION_LABELS:
            seen = np.unique(((np.arange(count) + 0.5) * len(dense) / count).astype(np.int64))
            among = dense[np.ix_(seen, seen)]
            own = sites(prior_mean[seen], among, block.latent[seen], scale)
            gains = np.linalg.solve(among + np.diag(own.variances), dense[seen])
            mean = prior_mean + (own.values - prior_mean[seen]) @ gains
            sd = np.sqrt((dense.diagonal() - (gains * dense[seen]).sum(axis=0)).clip(0))
            unseen = np.delete(np.arange(len(dense)), seen)
            laws = (
                Mixture(np.ones(1), mean[None, unseen], spread * sd[None, unseen], scale)
                for spread in _SPREADS
            )
            held.append([law.holds(block.latent[unseen]) for law in laws])
    return float(_SPREADS[np.abs(np.hstack(held).mean(axis=1) - HELD).argmin()])

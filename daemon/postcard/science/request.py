"""What a selection is asked for, and what it answers. Indices are rows of the attributes."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Quota:
    """Limits on the picks among some frames, such as one camera's."""

    members: Mask
    min_count: int = 0
    max_cost: int | None = None


@dataclass(frozen=True)
class Request:
    """Spend `budget` on frames of the given `costs`. For a count of frames, every cost is 1.

    `known` frames are on the ground or on their way: they condition the choice and are not picked.
    Only `allowed` frames can be picked. `forced` frames go first, as far as they fit; then the
    quotas' minimum counts; then each `priority` level, highest first. A forced frame counts
    toward a quota's `max_cost`, but is not held back by it.

    Search is bounded by counted steps, so that it repeats exactly. `interrupted` is asked between
    steps; once it says yes, the best plan so far is returned with the step count as `cut_off`, and
    a request with that `cut_off` gives the same plan again.
    """

    budget: int
    costs: NDArray[np.int64]
    known: Mask | None = None
    allowed: Mask | None = None
    forced: Mask | None = None
    priority: NDArray[np.int64] | None = None
    quotas: tuple[Quota, ...] = ()
    cut_off: int | None = None
    interrupted: Callable[[], bool] | None = None


@dataclass(frozen=True)
class Pick:
    """A chosen frame, the information it adds to the picks before it, and the rows it stands for.

    `novel` marks a frame chosen for being unlike the rest rather than for what it says of them.
    """

    index: int
    gain_nats: float
    stands_for: NDArray[np.int64]
    novel: bool = False


@dataclass(frozen=True)
class Selection:
    """Picks in order of value. `information_nats` is I(picks; the rest | known), nothing added.

    It is an estimate unless `exact`; docs/selection.md says when.
    """

    picks: tuple[Pick, ...]
    information_nats: float
    cut_off: int | None = None
    exact: bool = True

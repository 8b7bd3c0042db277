"""The page's two questions to the model: what would a budget buy, and is retraining worth it?"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from postcard.science.model import Model
from postcard_ground.holdings import Snapshot
from postcard_ground.workbench import Given

if TYPE_CHECKING:
    from postcard_ground.learning import BudgetPoint, Comparison


@dataclass(frozen=True)
class Trial:
    """A retrained model, and how it compares with the one that it started from.

    `command` is the number of its uplink, once that is queued.
    """

    model: Model
    parent: Model
    labelled: dict[str, int]
    comparisons: list["Comparison"]
    command: int | None = None


def try_retraining(snapshot: Snapshot, all_given: Sequence[Given]) -> Trial:
    from postcard_ground.learning import cross_validate, retrain

    flying, attributes = snapshot.survey.model, snapshot.survey.attributes
    labels = {given.label: (given.rows, given.values) for given in all_given if len(given.rows)}
    model = retrain(flying, attributes, labels)
    labelled = {label: len(rows) for label, (rows, _) in labels.items()}
    return Trial(model, flying, labelled, cross_validate(flying, attributes, labels))


@functools.lru_cache(4)
def budgets(given: Given) -> list["BudgetPoint"]:
    from postcard_ground.learning import budget_curve

    survey = given.snapshot.survey
    return budget_curve(survey.model, survey.attributes, given.label, given.by_row())

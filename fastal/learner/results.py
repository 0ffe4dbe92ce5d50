"""A learner's labels for its own pool: people's where there are any, and else the model's."""

from typing import NamedTuple

import numpy as np

from ..history.ledger import LABELLED
from .audit.goal_state import GoalState
from .audit.goals import ErrorGoal
from .audit.uniform import UniformAudit
from .current import CurrentModel
from .labelling import Labelling
from .tasks import Regression

_SOURCES = np.array(["predicted", "audited", "human"], object)
_PREDICTED, _AUDITED, _HUMAN = range(3)


class FinalLabels(NamedTuple):
    """A label for every row of the pool.

    Attributes
    ----------
    labels : ndarray
    confidence : ndarray
        1 for a person's label. NaN where the model has none, or now prefers another label to
        the certified one.
    source : ndarray
        "human", "audited" for a label that a certificate covers, or "predicted".
    low, high : ndarray or None
        For numbers, the ends of each one's interval.
    """

    labels: np.ndarray
    confidence: np.ndarray
    source: np.ndarray
    low: np.ndarray | None
    high: np.ndarray | None


def certified_labels(goal: GoalState, uniform: UniformAudit) -> tuple[np.ndarray, Labelling]:
    """List the unlabelled rows that a met goal covers, or else `auto_label`'s last result."""
    rows, labelling = np.empty(0, np.int64), Labelling(np.empty(0, np.int16), [])
    if isinstance(goal.goal, ErrorGoal) and goal.audit and goal.is_audited():
        labelling = goal.audit.frozen
        rows = np.arange(len(labelling.targets))
    elif uniform.certificate:
        rows, labelling = uniform.certificate.event.rows, uniform.certificate.labelling
    places = np.flatnonzero(goal.ledger.state[rows] != LABELLED)
    return rows[places], labelling.at(places)


def merged_labels(
    model: CurrentModel, predicted: Labelling, rows: np.ndarray, certified: Labelling
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Overwrite predictions by the ``certified`` labels of some ``rows``, and those by people's.

    Give the labels, their sources, and the rows certified with another class than the predicted.
    """
    task, (human_rows, human) = model.task, model.human_labels()
    source = np.full(model.ledger.n_rows, _PREDICTED, np.int8)
    classes = list(dict.fromkeys([*human.classes, *certified.classes]))
    targets, overruled = predicted.among(task, classes).targets, rows[:0]
    if len(rows):
        own = certified.among(task, classes).targets
        if not isinstance(task, Regression):
            overruled = rows[task.loss(targets[rows], own) > 0]
        targets[rows], source[rows] = own, _AUDITED
    targets[human_rows], source[human_rows] = human.among(task, classes).targets, _HUMAN
    return task.labels(targets, classes), source, overruled


def final_labels(
    model: CurrentModel, rows: np.ndarray, certified: Labelling, coverage: float | None = None
) -> FinalLabels:
    """Give the `merged_labels` with their confidence and, for a ``coverage``, any intervals."""
    outputs, low, high = None, None, None
    if isinstance(model.task, Regression) and coverage is not None:
        outputs, (human_rows, human) = model.apply(np.asarray), model.human_labels()
        low, high = model.task.interval(outputs, coverage)
        low[human_rows] = high[human_rows] = human.targets
    predicted, risks = model.predict_with_risks(outputs)
    labels, source, overruled = merged_labels(model, predicted, rows, certified)
    confidence = 1 - risks if model.can_judge else np.full_like(risks, np.nan)
    confidence[overruled], confidence[source == _HUMAN] = np.nan, 1
    return FinalLabels(labels, confidence, _SOURCES[source], low, high)

"""Predicted labels, and their losses against people's answers."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np

from ..history.answers import AnswerTable
from ..history.events import Event
from ..history.ledger import Ledger
from .tasks import Task


class Labelling(NamedTuple):
    """Predicted targets, and the classes that they refer to."""

    targets: np.ndarray
    classes: list[Any]

    @classmethod
    def of(cls, event: Event) -> Self:
        """Read the predictions that an event holds."""
        return cls(event.arrays["targets"], event.details["classes"])

    @classmethod
    def from_answers(cls, task: Task, ledger: Ledger, rows: np.ndarray, classes: list[Any]) -> Self:
        """Give people's labels for some rows, in the same form."""
        return cls(task.targets(ledger.labels, classes)[ledger.codes[rows]], classes)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self  # it never changes, and may be as long as the pool

    @property
    def least_loss(self) -> float:
        """The least loss of a wrong label: 1, but for sets any share above 0."""
        return float(self.targets.ndim == 1)

    def at(self, places: np.ndarray) -> "Labelling":
        """Keep some of the predictions."""
        return Labelling(self.targets[places], self.classes)

    def labels(self, task: Task) -> np.ndarray:
        """Give the predictions as users get them."""
        return task.labels(self.targets, self.classes)

    def renamed(self, old: Any, new: Any) -> "Labelling":
        """Follow a class that is renamed, or merged into another."""
        return Labelling(self.targets, [new if name == old else name for name in self.classes])

    def among(self, task: Task, classes: list[Any]) -> "Labelling":
        """Give the same predictions for another list of classes."""
        if classes == self.classes:
            return self
        distinct, inverse = np.unique(self.targets, axis=0, return_inverse=True)
        labels = task.read_all(task.labels(distinct, self.classes))
        return Labelling(task.targets(labels, classes)[inverse.ravel()], classes)


Loss = Callable[[Labelling, list[Any]], np.ndarray]
"""Measures each prediction against a stored label, from 0 to 1."""


def task_loss(task: Task, predicted: Labelling, labels: list[Any]) -> np.ndarray:
    """Measure each prediction against a stored label, by a task's loss."""
    named = (name for label in dict.fromkeys(labels) for name in task.classes_of(label))
    classes = list(dict.fromkeys([*predicted.classes, *named]))
    return task.loss(predicted.among(task, classes).targets, task.targets(labels, classes))


def answers_about(answers: AnswerTable, rows: np.ndarray) -> tuple[AnswerTable, np.ndarray]:
    """Keep the answers about some distinct rows, and give each one's place among those."""
    kept, order = answers.take(np.isin(answers.rows, rows)), rows.argsort()
    return kept, order[np.searchsorted(rows, kept.rows, sorter=order)]


def loss_ranges(
    loss: Loss, predicted: Labelling, rows: np.ndarray, answers: AnswerTable, labels: list[Any]
) -> np.ndarray:
    """Give each distinct row's least and greatest loss over its answers; NaN if it has none.

    A test takes whichever is worse for it, or rechecking chosen rows could flatter the model.
    """
    kept, places = answers_about(answers, rows)
    ranges = np.full((len(rows), 2), np.nan)
    if len(places):
        losses = loss(predicted.at(places), [labels[code] for code in kept.codes.tolist()])
        np.fmin.at(ranges[:, 0], places, losses)
        np.fmax.at(ranges[:, 1], places, losses)
    return ranges

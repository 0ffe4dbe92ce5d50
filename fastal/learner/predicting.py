"""The predictions that a learner and its exported model both offer."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..errors import FastalError
from ..pools import Pool
from .model.hints import Hints
from .model.predictor import Predictor
from .tasks import Regression, Task

INTERVAL_COVERAGE = 0.9
"""The share of numbers that intervals hold by default, which an audit checks."""


def decide(task: Task, outputs: np.ndarray) -> np.ndarray:
    """Record each row's "target" and its "risk", so that a chunk's outputs need not be kept."""
    targets = task.decide(outputs)
    found = np.empty(len(targets), [("target", targets.dtype, targets.shape[1:]), ("risk", "f4")])
    found["target"] = targets
    found["risk"] = task.expected_loss(targets, outputs) if task.has_loss else np.nan
    return found


class Predictions(NamedTuple):
    """A fitted model's predictions for some rows, in each of the forms that users ask for."""

    predictor: Predictor
    pool: Pool
    hints: Hints | None
    classes: list[Any]
    """The classes on offer, which may be more than the model was fitted to."""
    can_judge: bool
    """Whether the training labels differ, without which a confidence means nothing."""

    def labels(self) -> np.ndarray:
        """Give each row's label."""
        task = self.predictor.task
        return task.labels(self._apply(task.decide, for_labels=True), self.predictor.classes)

    def with_confidence(self) -> tuple[np.ndarray, np.ndarray]:
        """Give each row's label, and 1 - its expected loss."""
        task = self.predictor.task
        found = self._apply(partial(decide, task), for_labels=not task.has_loss)
        confidence = 1 - found["risk"] if self.can_judge else np.full_like(found["risk"], np.nan)
        return task.labels(found["target"].copy(), self.predictor.classes), confidence

    def probabilities(self) -> np.ndarray:
        """Give a column for each class on offer."""
        if isinstance(self.predictor.task, Regression):
            raise FastalError("numbers have no probabilities; call predict_interval")
        found = self._apply(np.asarray)
        if self.predictor.classes == self.classes:
            return found
        column_of = {name: column for column, name in enumerate(self.classes)}
        padded = np.zeros((len(found), len(self.classes)), found.dtype)
        padded[:, [column_of[name] for name in self.predictor.classes]] = found
        return padded

    def interval(self, coverage: float) -> tuple[np.ndarray, np.ndarray]:
        """Give the low and high ends of each row's prediction interval."""
        if not isinstance(self.predictor.task, Regression):
            raise FastalError("only a regression has intervals; call predict_proba")
        return self.predictor.task.interval(self._apply(np.asarray), coverage)

    def _apply(self, function: Callable[..., np.ndarray], for_labels: bool = False) -> np.ndarray:
        predictor = self.predictor.for_labels() if for_labels else self.predictor
        return predictor.apply(self.pool, function, self.hints)

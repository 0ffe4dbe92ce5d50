"""The predictions that a learner and its exported model both offer."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ..errors import FastalError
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


class Predicting(ABC):
    """Turns a model's outputs into labels, confidences, probabilities and intervals."""

    @property
    @abstractmethod
    def _task(self) -> Task: ...

    @abstractmethod
    def _over(
        self, X: Any, function: Callable[[np.ndarray], np.ndarray], for_labels: bool = False
    ) -> np.ndarray:
        """Apply a function to the outputs for some rows, or to those of `Predictor.for_labels`."""

    @abstractmethod
    def _class_lists(self) -> tuple[list[Any], list[Any], bool]:
        """List the outputs' classes and those on offer, and tell whether labels have differed."""

    def predict(self, X: Any) -> np.ndarray:
        """Predict each row's label."""
        targets = self._over(X, self._task.decide, for_labels=True)
        return self._task.labels(targets, self._class_lists()[0])

    def predict_with_confidence(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        """Return what `predict` does, and each prediction's probability.

        For a set, that is its expected Jaccard similarity, and for a number, the chance of being
        within the tolerance. It is NaN with no tolerance, and while all training labels are alike.
        """
        found = self._over(X, partial(decide, self._task), for_labels=not self._task.has_loss)
        classes, _, can_judge = self._class_lists()
        confidence = 1 - found["risk"] if can_judge else np.full_like(found["risk"], np.nan)
        return self._task.labels(found["target"].copy(), classes), confidence

    def predict_proba(self, X: Any) -> np.ndarray:
        """Predict probabilities, with one column for each of ``classes``."""
        if isinstance(self._task, Regression):
            raise FastalError("numbers have no probabilities; call predict_interval")
        found = self._over(X, np.asarray)
        classes, offered, _ = self._class_lists()
        if classes == offered:
            return found
        column_of = {name: column for column, name in enumerate(offered)}
        padded = np.zeros((len(found), len(offered)), found.dtype)
        padded[:, [column_of[name] for name in classes]] = found
        return padded

    def predict_interval(
        self, X: Any, coverage: float = INTERVAL_COVERAGE
    ) -> tuple[np.ndarray, np.ndarray]:
        """Give the low and high ends of a range for each row's number.

        The model expects a ``coverage`` share of labels in their ranges. An audit checks that.
        """
        if not isinstance(self._task, Regression):
            raise FastalError("only a regression has intervals; call predict_proba")
        return self._task.interval(self._over(X, np.asarray), coverage)

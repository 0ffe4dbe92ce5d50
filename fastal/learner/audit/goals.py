"""What a user can aim for. Each goal limits the total loss of the rows that nobody has labelled."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...checks import check_number
from ...errors import FastalError
from ...history.ledger import Ledger
from ..labelling import Labelling, task_loss
from ..tasks import Find, Regression, Task

DEFAULT_SHARE = 0.05
"""The share that may be missed, if ``find`` or ``tolerance`` comes without one."""


@dataclass(frozen=True)
class ErrorGoal:
    """At most a share of the pool's final labels are wrong."""

    task: Task
    max_error: float
    confidence: float

    reward = 0.0
    """How much the allowed loss grows with each loss that is found."""

    def allowed(self, ledger: Ledger) -> float:
        """Give the most loss that may be left."""
        return self.max_error * ledger.n_rows

    def decide(self, outputs: np.ndarray) -> np.ndarray:
        """Give the targets that rows get if nobody labels them."""
        return self.task.decide(outputs)

    def risks(self, predicted: Labelling, outputs: np.ndarray, classes: list[Any]) -> np.ndarray:
        """Give the loss that a model with these classes expects of each prediction."""
        return self.task.expected_loss(predicted.among(self.task, classes).targets, outputs)

    def losses(self, predicted: Labelling, labels: list[Any]) -> np.ndarray:
        """Measure each prediction against a stored label."""
        return task_loss(self.task, predicted, labels)

    def estimate(self, loss_left: float, ledger: Ledger) -> float:
        """Turn the loss that is left into the share of the pool that is wrong."""
        return loss_left / ledger.n_rows

    def settings(self) -> dict[str, Any]:
        """Give the arguments that make this goal."""
        tolerance = getattr(self.task, "tolerance", None)
        return {"max_error": self.max_error, "confidence": self.confidence, "tolerance": tolerance}

    def __str__(self) -> str:
        wrong = "wrong"
        if isinstance(self.task, Regression):
            wrong = f"off by more than {self.task.tolerance:g}"
        claim = f"at most {percent(self.max_error)} of the pool's labels are {wrong}"
        return claim + ", counting a set by its share of wrong tags" * self.task.takes_sets


@dataclass(frozen=True)
class RecallGoal:
    """People have seen a share of one class. Each of its rows that they have not is a loss."""

    task: Find
    recall: float
    confidence: float

    @property
    def reward(self) -> float:
        return (1 - self.recall) / self.recall

    def allowed(self, ledger: Ledger) -> float:
        return self.reward * ledger.class_counts[self.task.target]

    def decide(self, outputs: np.ndarray) -> np.ndarray:
        return np.zeros(len(outputs), np.int8)  # no prediction makes a row seen

    def risks(self, predicted: Labelling, outputs: np.ndarray, classes: list[Any]) -> np.ndarray:
        return self.task.chance(outputs, classes)

    def losses(self, predicted: Labelling, labels: list[Any]) -> np.ndarray:
        return np.array([label == self.task.target for label in labels], float)

    def estimate(self, loss_left: float, ledger: Ledger) -> float:
        n_found = ledger.class_counts[self.task.target]
        return n_found / (n_found + loss_left) if n_found else 0.0

    def settings(self) -> dict[str, Any]:
        return {"find": self.task.target, "recall": self.recall, "confidence": self.confidence}

    def __str__(self) -> str:
        return f"people have seen at least {percent(self.recall)} of the class {self.task.target!r}"


Goal = ErrorGoal | RecallGoal


def make_goal(task: Task, max_error: Any, recall: Any, confidence: Any) -> Goal | None:
    """Check a goal's arguments against its task."""
    confidence = check_number(confidence, "confidence", 0, 1)
    if isinstance(task, Find):
        if max_error is not None:
            raise FastalError("a goal either finds a class or limits the errors, not both")
        recall = 1 - DEFAULT_SHARE if recall is None else recall
        return RecallGoal(task, check_number(recall, "recall", 0, 1), confidence)
    if recall is not None:
        raise FastalError("a recall is the share of one class", find="name that class")
    if isinstance(task, Regression) and task.tolerance is not None:
        max_error = DEFAULT_SHARE if max_error is None else max_error
    elif max_error is None:
        return None
    elif isinstance(task, Regression):
        raise FastalError(
            "max_error counts the predictions that are too far off", tolerance="say how far that is"
        )
    return ErrorGoal(task, check_number(max_error, "max_error", 0, 1), confidence)


def percent(share: float) -> str:
    """Write a share that a user gave, with all of its digits."""
    return f"{100 * share:g}%"

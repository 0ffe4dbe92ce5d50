"""The known labels of some rows: they answer a learner, and score it."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..errors import FastalError
from ..history.labels import LabelEncoder
from ..learner.tasks import Classification, Find, MultiLabel, Regression, Task

METRICS = {
    Classification: "test error",
    Find: "share not found yet",
    MultiLabel: "1 - Jaccard similarity",
    Regression: "root mean square error",
}


@dataclass(frozen=True)
class Truth:
    """Each row's label, as a learner is told it and as the task's target."""

    task: Task
    classes: list[Any]
    labels: np.ndarray
    targets: np.ndarray

    @classmethod
    def read(cls, task: Task, y: Any, n_rows: int) -> Self:
        """Check that ``y`` has a label for each row, and that there is something to learn."""
        codes, stored = LabelEncoder(kind=task).encode(y, True)
        if len(codes) != n_rows:
            raise FastalError(f"there are {len(codes)} labels for {n_rows} rows")
        if len(stored) < 2 or n_rows < 4:
            raise FastalError("a simulation needs four rows, and at least two classes or values")
        classes = list(dict.fromkeys(name for label in stored for name in task.classes_of(label)))
        if isinstance(task, Find) and task.target not in classes:
            raise FastalError(f"no row has the class to find, {task.target!r}: {classes[:20]}")
        labels = np.fromiter(stored, object, len(stored))
        return cls(task, classes, labels[codes], task.targets(stored, classes)[codes])

    def subset(self, rows: np.ndarray) -> Self:
        """Keep some rows."""
        return replace(self, labels=self.labels[rows], targets=self.targets[rows])

    def answer(self, rows: np.ndarray) -> list[Any]:
        """Label some rows."""
        return self.labels[rows].tolist()

    def share_wrong(self, predicted: np.ndarray) -> float:
        """Give the task's mean loss, which is what a goal limits."""
        targets = self.task.targets(predicted.tolist(), self.classes)
        return float(self.task.loss(targets, self.targets).mean())

    def error(self, predicted: np.ndarray) -> float:
        """Score a label for each row, by the task's entry in `METRICS`."""
        if isinstance(self.task, Regression):
            return float(np.sqrt(np.mean((predicted - self.targets) ** 2)))
        return self.share_wrong(predicted)

    def share_missed(self, seen: np.ndarray) -> float:
        """Give the share of the class to find that is not among some rows."""
        assert isinstance(self.task, Find)
        is_wanted = self.targets == self.classes.index(self.task.target)
        return float(1 - is_wanted[seen].sum() / is_wanted.sum())

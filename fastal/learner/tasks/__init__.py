"""What differs between jobs: how a label is stored and read, and its targets, uncertainty and loss.

One model serves every task. It fits the task's `responses` by least squares, and the task turns
its scores into outputs. Nothing here imports SciPy, so that reading a campaign stays quick.
"""

from typing import Any

from ...checks import check_choice
from ...errors import FastalError
from .base import Task
from .classification import Classification, Find
from .multilabel import MultiLabel
from .regression import Regression

__all__ = ["TASKS", "Classification", "Find", "MultiLabel", "Regression", "Task", "make_task"]

TASKS = (Classification.name, MultiLabel.name, Regression.name)


def make_task(task: str = "classification", find: Any = None, tolerance: Any = None) -> Task:
    """Make the task that a learner's arguments describe."""
    check_choice(task, "task", TASKS)
    if find is not None and task != Classification.name:
        raise FastalError(f"find names one class, so it does not go with a {task} task")
    if task == Regression.name:
        return Regression(tolerance)
    if tolerance is not None:
        raise FastalError("a tolerance is only for regression", task="choose regression")
    if task == MultiLabel.name:
        return MultiLabel()
    return Classification() if find is None else Find(find)

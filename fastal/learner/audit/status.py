"""A goal's progress, in plain values and in words."""

from typing import Any

import numpy as np

from ...history.ledger import LABELLED, PENDING
from ..tasks import Classification
from .goal_state import GoalState
from .goals import RecallGoal, percent

SKIPS_WORTH_NAMING = 0.1
"""Skips are named once they take this share of the loss that the goal allows."""


def goal_summary(goal_state: GoalState) -> dict[str, Any]:
    """Describe a goal without fitting a model."""
    goal, ledger, is_met = goal_state.goal, goal_state.ledger, goal_state.is_met
    if goal is None:
        return {"goal": None}
    n_left = None
    if is_met or goal_state.expected_total is not None:
        n_left = 0 if is_met else max((goal_state.expected_total or 0) - ledger.count(LABELLED), 1)
    summary: dict[str, Any] = {
        "goal": goal.settings(),
        "n_left": n_left,
        "estimates": list(goal_state.estimates),
        "blocked_by": None if is_met else goal_state.careless,
        "n_to_review": len(goal_state.to_check()),
    }
    if isinstance(goal, RecallGoal):
        summary["found"] = _found(goal_state, ledger.code(goal.task.target))
    return {**summary, "status": _status(goal_state, summary)}


def _found(goal_state: GoalState, code: int) -> list[list[int]]:
    """List the number of labels at which each row of a class was found, and the count by then."""
    rows = goal_state.ledger.answers().rows
    in_order = rows[np.sort(np.unique(rows, return_index=True)[1])]
    n_labels = np.flatnonzero(goal_state.ledger.codes[in_order] == code) + 1
    points = np.column_stack([n_labels, np.arange(1, len(n_labels) + 1)])
    return [[0, 0], *points[:: len(points) // 500 + 1].tolist(), [len(in_order), len(points)]]


def _status(goal_state: GoalState, summary: dict[str, Any]) -> str:
    goal, ledger = goal_state.goal, goal_state.ledger
    assert goal
    claim, n_labels = f"with {percent(goal.confidence)} confidence, {goal}", ledger.count(LABELLED)
    if goal_state.is_met:
        return f"Done after {n_labels:,} labels: {claim}."
    if summary["n_left"] is not None:
        n_left = int(float(f"{summary['n_left']:.2g}"))
        lines = [f"About {n_left:,} more label{'s' * (n_left > 1)} should show that, {claim}."]
    else:
        lines = [f"The goal is to show that, {claim}. The next batches will tell what that takes."]
    n_classes = sum(count > 0 for count in ledger.class_counts.values())
    if isinstance(goal, RecallGoal) and n_labels and not goal.allowed(ledger):
        lines.append(f"No label so far is {goal.task.target!r}; check how it is spelled.")
    elif isinstance(goal.task, Classification) and n_classes == 1:
        lines.append("Every label so far names the same class, which can certify nothing.")
    if (n_skipped := len(goal_state.team.skipped())) > SKIPS_WORTH_NAMING * goal.allowed(ledger):
        lines.append(
            f"Skipped rows count against it: {n_skipped:,} of the {int(goal.allowed(ledger)):,} "
            "that it allows. A class for rows that fit no other costs less."
        )
    if name := summary["blocked_by"]:
        lines.append(
            f"Wrong labels are in the way: {name} gives far more unlikely labels than the others "
            f"do. Have someone else review {name}'s labels."
        )
    if summary["n_to_review"]:
        lines.append(f"It waits for a review of {summary['n_to_review']:,} labels in doubt.")
    if n_pending := ledger.count(PENDING):
        lines.append(f"That includes {n_pending:,} pending; release any that will not come back.")
    return " ".join(lines)

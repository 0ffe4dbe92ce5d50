"""How the predictions that went out with recent batches have fared."""

from typing import NamedTuple

import numpy as np

from ...history.ledger import SKIPPED
from ..labelling import Labelling, answers_about
from .goal_state import GoalState

MOST_KEPT = 4000
"""Older predictions come from a model that no longer says much about this one."""


class TrackRecord(NamedTuple):
    """Predictions that have been answered or skipped, as arrays of one length."""

    risks: np.ndarray
    losses: np.ndarray
    n_labels: np.ndarray
    """The labels that the model had when it made each."""


def track_record(goal_state: GoalState) -> TrackRecord:
    """Measure recent predictions by the answers that count. A skip is a loss, as in the audit."""
    goal, ledger, recent, n_kept = goal_state.goal, goal_state.ledger, [], 0
    for event in reversed(goal_state.forecasts):
        recent.append(event)
        if (n_kept := n_kept + len(event.rows)) >= MOST_KEPT:
            break
    if not (goal and recent):
        return TrackRecord(np.empty(0), np.empty(0), np.empty(0))
    classes = ledger.classes
    parts = [Labelling.of(event) for event in recent]
    if not goal.reward:
        parts = [part.among(goal.task, classes) for part in parts]
    rows, latest = np.unique(np.concatenate([event.rows for event in recent]), return_index=True)
    predicted = Labelling(np.concatenate([part.targets for part in parts])[latest], classes)
    risks = np.concatenate([event.arrays["risks"] for event in recent])[latest]
    n_labels = np.concatenate([np.full(len(e.rows), e.details["n_labels"]) for e in recent])[latest]
    answers, places = answers_about(goal_state.team.trusted_answers(), rows)
    losses = goal.losses(predicted.at(places), [ledger.labels[c] for c in answers.codes.tolist()])
    skipped = np.flatnonzero(ledger.state[rows] == SKIPPED)
    places = np.append(places, skipped)
    return TrackRecord(risks[places], np.append(losses, np.ones(len(skipped))), n_labels[places])

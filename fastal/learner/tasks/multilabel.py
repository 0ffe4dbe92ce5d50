"""A set of tags a row."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ...errors import FastalError
from ...history.values import as_list, is_missing
from .base import LEAST_UNCERTAINTY, MOST_CALIBRATED, Task
from .platt import fit_platt, sigmoid

USUAL_SLOPE, PRIOR_PRECISIONS = 5.0, np.array([0.25, 0.5])
"""A tag's logit rises about so fast with its score. The precisions hold a rare tag's slope near
that, and its intercept near the logit of its share."""

N_STEPS = 10
"""Enough for a slope to double, and then settle."""


class MultiLabel(Task):
    """A label is stored as a sorted tuple. Targets and outputs have a column for each tag."""

    name = "multilabel"

    def read(self, label: Any) -> tuple:
        is_single = isinstance(label, str) or not isinstance(label, Iterable)
        if is_single and is_missing(label):
            raise FastalError(
                f"a label is missing ({label!r}); skip its row, or give an empty set for no tags"
            )
        tags = [] if isinstance(label, Mapping) else as_list(label, "a label")
        if isinstance(label, Mapping) or not all(map(_is_tag, tags)):
            raise FastalError(f"a label must be a set of names or whole numbers, not {label!r}")
        if len(set(tags)) < len(tags) and set(tags) <= {0, 1}:
            raise FastalError(f"a label must list its tags, but {label!r} is a row of 0s and 1s")
        return self.label_of(tags)

    def read_all(self, labels: Any) -> list[Any]:
        """Also read a table of 0s and 1s, whose tags are its columns' names or numbers."""
        if len(getattr(labels, "shape", ())) != 2:
            if isinstance(labels, set | frozenset):
                labels = [labels]  # one row's tags, since a set has no order to match the ids'
            return super().read_all(labels)
        table = labels.toarray() if hasattr(labels, "toarray") else np.asarray(labels)
        if table.dtype.kind in "US" or not np.isin(table, (0, 1)).all():
            return list(map(self.read, table))
        tags = np.array(getattr(labels, "columns", range(table.shape[1])), object)
        return [self.read(tags[row]) for row in table.astype(bool)]

    def classes_of(self, stored: Any) -> Sequence[Any]:
        return stored

    def label_of(self, classes: Sequence[Any]) -> tuple:
        return tuple(sorted(set(classes), key=lambda tag: (isinstance(tag, str), tag)))

    def targets(self, labels: list[Any], classes: list[Any]) -> np.ndarray:
        columns = {tag: column for column, tag in enumerate(classes)}
        targets = np.zeros((len(labels), len(classes)), bool)
        for row, tags in enumerate(labels):
            targets[row, [columns[tag] for tag in tags if tag in columns]] = True
        return targets

    def labels(self, targets: np.ndarray, classes: list[Any]) -> np.ndarray:
        labels: list[set] = [set() for _ in range(len(targets))]
        for tag, column in zip(classes, targets.T, strict=True):
            for row in np.flatnonzero(column).tolist():
                labels[row].add(tag)
        return np.fromiter(labels, object, len(labels))

    def decide(self, outputs: np.ndarray) -> np.ndarray:
        return outputs > 0.5

    def loss(self, predicted: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Compute 1 - Jaccard: the share of wrong tags among those that either set has."""
        return (predicted != targets).sum(axis=1) / (predicted | targets).sum(axis=1).clip(1)

    def expected_loss(self, predicted: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        """Take tags as independent, and the number that are missed, if any, at its mean."""
        n_predicted, others = predicted.sum(axis=1), np.where(predicted, 0, outputs)
        n_right, none_missed = (outputs - others).sum(axis=1), (1 - others).prod(axis=1)
        n_missed = np.maximum(others.sum(axis=1) / (1 - none_missed).clip(LEAST_UNCERTAINTY), 1)
        share = none_missed / n_predicted.clip(1) + (1 - none_missed) / (n_predicted + n_missed)
        return 1 - np.where(n_predicted, n_right * share, none_missed)

    def responses(self, targets: np.ndarray, n_classes: int) -> np.ndarray:
        return (targets - _shares(targets)).astype(np.float32)

    def calibrate(self, scores: np.ndarray, variances: Any, targets: np.ndarray) -> np.ndarray:
        """Fit each tag's Platt scaling."""
        shares, step = _shares(targets), len(targets) // MOST_CALIBRATED + 1
        scores, targets = scores[::step].T, targets[::step].T
        prior = np.column_stack([np.full_like(shares, USUAL_SLOPE), np.log(shares / (1 - shares))])
        return fit_platt(scores, targets, prior, PRIOR_PRECISIONS, N_STEPS).T.astype(np.float32)

    def outputs(self, scores: np.ndarray, variances: Any, calibration: np.ndarray) -> np.ndarray:
        slopes, intercepts = calibration
        return sigmoid(scores * slopes + intercepts)

    def uncertainty(self, outputs: np.ndarray, classes: list[Any]) -> np.ndarray:
        uncertainties = 1 - np.abs(2 * outputs - 1)  # no columns until a tag has been seen
        return np.maximum(
            uncertainties.sum(axis=1) / max(uncertainties.shape[1], 1), LEAST_UNCERTAINTY
        )


def _is_tag(tag: Any) -> bool:
    return isinstance(tag, str | int) and not isinstance(tag, bool) and tag != ""


def _shares(targets: np.ndarray) -> np.ndarray:
    return (targets.sum(axis=0) + 0.5) / (len(targets) + 1)

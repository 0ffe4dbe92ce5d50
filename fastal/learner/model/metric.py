"""The kernel's distances on a table: columns that matter count more, and noise counts less."""

from dataclasses import dataclass

import numpy as np

from ...pools import Rows
from ...pools.algebra import evenly, squared_lengths
from .arrays import Arrays, checked

IDLE_SHARE = 1.5
"""All columns together get this much importance unearned, as few labels show few of them."""

MOST_WHITENED = 128
"""With more columns, labels are too few to show which directions vary within a class."""

MOST_ROWS = 2000
"""So many rows fix a covariance of that size well enough."""


@dataclass(frozen=True)
class LearnedMetric:
    """A linear map of scaled rows: a weight for each column, a matrix, or None for no change."""

    weights: np.ndarray | None = None

    def transform(self, rows: Rows) -> Rows:
        """Map scaled rows to the rows that the kernel compares."""
        if self.weights is None:
            return rows
        return rows * self.weights if self.weights.ndim == 1 else rows @ self.weights

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Give what `from_arrays` reads."""
        return {} if self.weights is None else {"metric": self.weights}

    @classmethod
    def from_arrays(cls, arrays: Arrays, n_features: int) -> "LearnedMetric":
        """Check and rebuild a metric."""
        if "metric" not in arrays:
            return cls()
        shape = [n_features] * (1 if arrays["metric"].ndim == 1 else 2)
        return cls(checked(arrays, "metric", np.float32, *shape))


def fit_metric(
    rows: np.ndarray, classes: np.ndarray | None, importances: np.ndarray, sample: np.ndarray
) -> LearnedMetric:
    """Weigh columns by ``importances``, then whiten within the rows' ``classes``, if any.

    The pool's ``sample`` keeps a mean squared length of 1.
    """
    n_features = rows.shape[1]
    weights = np.sqrt(importances + IDLE_SHARE / n_features)
    if classes is not None and n_features <= MOST_WHITENED:
        kept = evenly(len(rows), MOST_ROWS)
        weights = weights[:, None] * _whitener(rows[kept] * weights, classes[kept])
    weights = weights.astype(np.float32)
    length = float(np.sqrt(squared_lengths(LearnedMetric(weights).transform(sample[::3])).mean()))
    return LearnedMetric(weights / (length or 1))


def _whitener(rows: np.ndarray, classes: np.ndarray) -> np.ndarray:
    _, classes, counts = np.unique(classes, return_inverse=True, return_counts=True)
    sums = np.add.reduceat(rows[classes.argsort(kind="stable")], counts.cumsum() - counts)
    within = rows - (sums / counts[:, None])[classes]
    spreads, axes = np.linalg.eigh(within.T @ within)
    if len(rows) < 2 * len(counts) or spreads[-1] < 1e-6:
        return np.eye(len(axes))
    # Adding the typical spread shrinks the widest directions, and stretches none by much.
    return axes / np.sqrt(spreads + spreads @ spreads / spreads.sum())

"""What a uniform sample of labels shows about a model."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import special

from ..predicting import INTERVAL_COVERAGE
from ..tasks import Regression, Task

MISSED_SHARE, MISSED_RATIO = 0.1, 3
"""A class is being missed if so large a share of it is, at so many times the others' rate."""


@dataclass(frozen=True)
class Accuracy:
    """A model's accuracy on its audit.

    Attributes
    ----------
    estimate : float or None
        The share of audit rows that it gets right, with skipped rows counted as wrong. For sets
        it is the mean Jaccard similarity, and for numbers the share within the tolerance.
    low, high : float or None
        A Clopper-Pearson interval. Unanswered rows count as wrong for one end and right for
        the other, and so do unlabelled rows that no draw could reach, such as added ones.
    confidence : float
    n_audited, n_unanswered : int
        The audit rows that have a label, and those that are skipped or still out.
    by_class : list of dict
        Each class's "name", "n_audited", "recall" and "precision". A share of nothing is None.
    commonest_share : float or None
        The share of audit rows in the commonest class, which a constant guess would get right.
    missed : str or None
        A class that the model misses far more often than the others.
    mean_absolute_error, root_mean_square_error : float or None
        For numbers.
    interval_coverage : float or None
        For numbers, the share of audit labels within their 90% intervals.
    """

    estimate: float | None
    low: float | None
    high: float | None
    confidence: float
    n_audited: int
    n_unanswered: int
    by_class: list[dict[str, Any]] = field(default_factory=list)
    commonest_share: float | None = None
    missed: str | None = None
    mean_absolute_error: float | None = None
    root_mean_square_error: float | None = None
    interval_coverage: float | None = None


def exact_interval(right: float, n_unknown: int, n: int, confidence: float) -> tuple[float, float]:
    """Bound a proportion, however the unknown ones of ``n`` draws turn out."""
    tail, most = (1 - confidence) / 2, right + n_unknown
    low = special.betaincinv(right, n - right + 1, tail) if right else 0.0
    high = special.betaincinv(most + 1, n - most, 1 - tail) if most < n else 1.0
    return float(low), float(high)


def class_figures(task: Task, predicted: list[Any], given: list[Any]) -> dict[str, Any]:
    """Give the fields of `Accuracy` that concern classes, from stored labels."""
    pairs = [
        (set(task.classes_of(guess)), set(task.classes_of(label)))
        for guess, label in zip(predicted, given, strict=True)
    ]
    n_predicted = Counter(name for guess, _ in pairs for name in guess)
    n_given = Counter(name for _, label in pairs for name in label)
    n_right = Counter(name for guess, label in pairs for name in guess & label)
    names = sorted(n_given | n_predicted, key=lambda name: (-n_given[name], str(name)))
    n_missed = n_given - n_right

    def is_missed(name: Any) -> bool:
        others = (n_missed.total() - n_missed[name]) / max(n_given.total() - n_given[name], 1)
        return n_missed[name] > n_given[name] * max(MISSED_SHARE, MISSED_RATIO * others)

    missed = sorted(filter(is_missed, names), key=lambda name: -n_missed[name])
    return {
        "by_class": [
            {
                "name": str(name),
                "n_audited": n_given[name],
                "recall": n_right[name] / n_given[name] if n_given[name] else None,
                "precision": n_right[name] / n_predicted[name] if n_predicted[name] else None,
            }
            for name in names
        ],
        "commonest_share": max(n_given.values(), default=0) / len(given),
        "missed": str(missed[0]) if missed else None,
    }


def number_figures(task: Regression, outputs: np.ndarray, given: list[Any]) -> dict[str, Any]:
    """Give the fields of `Accuracy` that concern numbers."""
    values, (low, high) = np.array(given), task.interval(outputs, INTERVAL_COVERAGE)
    errors = task.decide(outputs) - values
    return {
        "mean_absolute_error": float(np.abs(errors).mean()),
        "root_mean_square_error": float(np.sqrt(np.square(errors).mean())),
        "interval_coverage": float(((low <= values) & (values <= high)).mean()),
    }

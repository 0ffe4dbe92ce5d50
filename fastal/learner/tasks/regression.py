"""One number a row."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...checks import check_number
from ...errors import FastalError
from .base import Task

LARGEST = 1e100
"""The squares of larger labels could overflow."""

LOGISTIC_SCALE = math.sqrt(3) / math.pi
"""The scale of a logistic distribution whose standard deviation is 1."""

GROWTHS, GROWTH_SPREAD = np.linspace(-1.5, 1.5, 61), 0.25
"""The slopes to try for log(noise) against the score, and their prior's standard deviation."""

WIDENING_POWER = 0.3
"""A Gaussian process would have 0.5, but it overstates how much worse its remote rows are. Those
are the rows that get labelled, so the intervals of all the others would be too narrow."""


def widening(variances: np.ndarray) -> np.ndarray:
    """Give the factor by which each row's error exceeds its noise."""
    return (1 + variances) ** WIDENING_POWER


class Regression(Task):
    """Targets are floats. Outputs are the mean and the standard deviation of each row's value.

    Errors are taken to be logistic, as real ones have heavier tails than a normal distribution.
    A prediction is wrong if it is more than ``tolerance`` from the label.
    """

    name = "regression"
    needs_variances = True

    def __init__(self, tolerance: Any = None) -> None:
        self.tolerance = None if tolerance is None else check_number(tolerance, "tolerance")
        self.has_loss = tolerance is not None

    def read(self, label: Any) -> float:
        try:
            value = float(label)
        except (TypeError, ValueError, OverflowError):
            value = math.nan
        if not abs(value) < LARGEST:
            raise FastalError(f"a label must be a number within ±{LARGEST:g}, not {label!r}")
        return value

    def classes_of(self, stored: Any) -> Sequence[Any]:
        return ()

    def targets(self, labels: list[Any], classes: list[Any]) -> np.ndarray:
        return np.array(labels, float)

    def labels(self, targets: np.ndarray, classes: list[Any]) -> np.ndarray:
        return targets

    def decide(self, outputs: np.ndarray) -> np.ndarray:
        return outputs[:, 0]

    def loss(self, predicted: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return (np.abs(predicted - targets) > self._required_tolerance()).astype(float)

    def expected_loss(self, predicted: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        offset, scale = predicted - outputs[:, 0], LOGISTIC_SCALE * outputs[:, 1]
        tolerance = self._required_tolerance()
        low, high = (np.tanh((offset + end) / scale / 2) for end in (-tolerance, tolerance))
        return 1 - (high - low) / 2

    def interval(self, outputs: np.ndarray, coverage: float) -> tuple[np.ndarray, np.ndarray]:
        """Give the ends of a range that holds each row's value with probability ``coverage``."""
        coverage = check_number(coverage, "coverage", 0, 1)
        reach = 2 * math.atanh(coverage) * LOGISTIC_SCALE * outputs[:, 1]
        return outputs[:, 0] - reach, outputs[:, 0] + reach

    def responses(self, targets: np.ndarray, n_classes: int) -> np.ndarray:
        centre, unit = _centre_and_unit(targets)
        return ((targets - centre) / unit).astype(np.float32)[:, None]

    def calibrate(self, scores: np.ndarray, variances: Any, targets: np.ndarray) -> np.ndarray:
        """Fit the noise's size, and how it grows with the score, as it does for prices."""
        (centre, unit), scores = _centre_and_unit(targets), scores[:, 0].astype(float)
        errors = ((targets - centre) / unit - scores) / widening(variances)
        # A few labels can be fitted exactly by chance, so one small error is added to theirs.
        squares = errors**2 + 1 / len(errors) ** 3
        sizes = squares * np.exp(-2 * np.outer(GROWTHS, scores - scores.mean()))
        best = np.argmin(len(errors) * np.log(sizes.mean(axis=1)) + (GROWTHS / GROWTH_SPREAD) ** 2)
        noise = unit * math.sqrt(sizes[best].mean()) * math.exp(-GROWTHS[best] * scores.mean())
        return np.array([centre, unit, noise, GROWTHS[best], scores.min(), scores.max()])

    def outputs(self, scores: np.ndarray, variances: Any, calibration: np.ndarray) -> np.ndarray:
        centre, unit, noise, growth, lowest, highest = calibration
        scores = scores[:, 0].astype(float)
        spread = noise * np.exp(growth * scores.clip(lowest, highest))
        spread *= 1 if variances is None else widening(variances)
        return np.column_stack([centre + unit * scores, spread])

    def uncertainty(self, outputs: np.ndarray, classes: list[Any]) -> np.ndarray:
        return outputs[:, 1]

    def _required_tolerance(self) -> float:
        if self.tolerance is None:
            raise FastalError(
                "a predicted number is neither right nor wrong without a tolerance",
                tolerance="say how far off a prediction may be",
            )
        return self.tolerance


def _centre_and_unit(targets: np.ndarray) -> tuple[float, float]:
    centre = float(targets.mean())
    return centre, float(targets.std()) or abs(centre) or 1.0

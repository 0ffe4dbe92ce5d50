"""What the model, the policy and the audit need to know about a kind of label."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from ...history.labels import LabelKind

LEAST_UNCERTAINTY = 1e-6
"""Uncertainties are divided by one another, so none may be zero."""

MOST_CALIBRATED = 2000
"""So many labels fix a calibration's few parameters well enough."""


class Task(LabelKind, ABC):
    """A kind of label.

    *Labels* are the user's values. *Targets* are the same as an array, whose first axis is rows.
    *Outputs* are a model's beliefs, as a matrix with a row for each row.
    *Scores* are the model's estimates of the `responses`, and *variances* say how uncertain
    each row's scores are, in units of the labels' noise. They are None unless `needs_variances`.
    """

    name: str
    has_loss = True
    """Whether a prediction can be called wrong, which a number cannot without a tolerance."""
    needs_variances = False

    @abstractmethod
    def targets(self, labels: list[Any], classes: list[Any]) -> np.ndarray:
        """Turn stored labels into targets. A class that is not in ``classes`` matches none."""

    @abstractmethod
    def labels(self, targets: np.ndarray, classes: list[Any]) -> np.ndarray:
        """Turn targets into the labels that users get."""

    @abstractmethod
    def decide(self, outputs: np.ndarray) -> np.ndarray:
        """Give the targets with the least expected loss."""

    @abstractmethod
    def loss(self, predicted: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Measure how wrong each row's predicted target is, from 0 to 1."""

    @abstractmethod
    def expected_loss(self, predicted: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        """Give the mean `loss` of each predicted target, if ``outputs`` are right."""

    @abstractmethod
    def responses(self, targets: np.ndarray, n_classes: int) -> np.ndarray:
        """Give the float32 matrix that the model fits, with values of about unit size around 0."""

    @abstractmethod
    def calibrate(self, scores: np.ndarray, variances: Any, targets: np.ndarray) -> np.ndarray:
        """Fit the parameters of `outputs`, to each row's score under a model of the other rows."""

    @abstractmethod
    def outputs(self, scores: np.ndarray, variances: Any, calibration: np.ndarray) -> np.ndarray:
        """Turn the model's scores into outputs."""

    @abstractmethod
    def uncertainty(self, outputs: np.ndarray, classes: list[Any]) -> np.ndarray:
        """Give the score by which rows are shortlisted for labelling. It is never zero."""

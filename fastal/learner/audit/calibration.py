"""Calibrating a model's risks, which are its expected losses, against the losses that occurred.

Only the audit's cost depends on this. Its certificate does not.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from ..tasks.platt import fit_platt

PRIOR_SPREADS, N_STEPS = np.array([0.2, 0.7]), 20
"""The prior standard deviations of the slope around 1 and the intercept around 0, in logits. A
Newton step moves by at most one of them."""

LEAST_RISK = 1e-4
"""No model is believed to be surer than this, so that one error among sure rows stays finite."""


class Calibration(NamedTuple):
    """Platt's scaling of expected losses.

    ``severity`` is the size of a typical loss: 1 for a wrong class, and less for some wrong tags.
    """

    intercept: float
    slope: float
    severity: float

    def __call__(self, expected: np.ndarray) -> np.ndarray:
        return expit(self.intercept + self.slope * _logits(expected))


def calibrate(expected: np.ndarray, losses: np.ndarray, weights: np.ndarray) -> Calibration:
    """Fit the losses of predictions that were made before their labels came."""
    scores, prior = _logits(expected)[None], np.array([[1.0, 0.0]])
    [[slope, intercept]] = fit_platt(
        scores, losses, prior, PRIOR_SPREADS**-2, N_STEPS, PRIOR_SPREADS, weights
    )
    severity = losses @ losses / losses.sum() if losses.any() else 1.0
    return Calibration(intercept, max(slope, 0.0), severity)


def _logits(expected: np.ndarray) -> np.ndarray:
    return logit(np.clip(expected.astype(float), LEAST_RISK, 1 - LEAST_RISK))

"""The sequential test behind every certificate: a bet against "too many errors are left".

Draw t reveals the loss ℓ of a random row, from 0 to 1. It has a *stake* r, and an *exposure* s
such that the mean of r·ℓ is at least s·m, where m is the total loss of the rows that it could have
drawn. So exp(s·m)·(1 - r·ℓ) has a mean of at most 1, and by Ville's inequality the product of these
ever reaches 1/δ with probability at most δ. docs/goal.md has the whole argument.
"""

from typing import NamedTuple

import numpy as np


class Draws(NamedTuple):
    """An audit's draws in order. Exposures and stakes may have a row for each of several bets."""

    exposures: np.ndarray
    stakes: np.ndarray
    losses: np.ndarray
    offsets: np.ndarray
    """For each draw, a number d with m ≥ loss_left + d: the losses found since the draw, minus the
    unanswered rows that it could not reach."""

    def log_evidence(self, loss_left: float) -> np.ndarray:
        """Give the log e-value, Σ s·m + log(1 - r·ℓ), after 0, 1, ... draws."""
        steps = self.exposures * np.maximum(loss_left + self.offsets, 0)
        steps = np.atleast_2d(steps + np.log1p(-self.stakes * self.losses))
        return np.append(0, log_mean(steps.cumsum(axis=1)))

    def rule_out(self, loss_left: float, delta: float) -> bool:
        """Test whether the total loss is below ``loss_left``: the e-value must reach 1/δ."""
        return bool(self.log_evidence(loss_left).max() >= -np.log(delta))


def log_mean(logs: np.ndarray) -> np.ndarray:
    """Compute log(mean(exp(logs))) over the bets. A mean of e-values is an e-value."""
    largest = logs.max(axis=0)
    return largest + np.log(np.exp(logs - largest).mean(axis=0))


def least_excess(allowed: float, step: float) -> float:
    """Give the least total loss above ``allowed``, if every loss is a multiple of ``step``.

    With a step of 0, losses can be as close to ``allowed`` as they like.
    """
    if not step:
        return allowed
    return (int(allowed / step + 1e-9) + 1) * step  # 0.29 * 100 falls just short of 29

"""Confidence sets for classes of functions, from all labels. docs/algorithm.md proves them."""

import math

import numpy as np
from scipy.special import logsumexp

from ...pools import Rows
from ...selector.metrics.base import Metric
from .bounds import Bounds, Sample, sure_sides
from .stage_model import DecisionFunction

LEAST_CHANCE = 1e-300  # keeps the logarithm finite for a member that rules a label out


class MemberBounds(Bounds):
    """The members of a finite class whose likelihood is at least delta times the class's mean."""

    def __init__(self, labelled: Sample, delta: float) -> None:
        chances = labelled.pool.take(np.arange(len(labelled.signs)))
        log_likelihoods = _log(np.where(labelled.signs[:, None] > 0, chances, 1 - chances)).sum(0)
        least = logsumexp(log_likelihoods, b=delta / len(log_likelihoods))
        self.members = np.flatnonzero(log_likelihoods >= least)
        self.leads = log_likelihoods[self.members] - least

    def sides(self, rows: Rows) -> np.ndarray:
        return _agreed(rows[:, self.members])

    def forecast(self, rows: Rows, sizes: np.ndarray) -> np.ndarray:
        # Under the best member, each label costs another its KL divergence from it.
        chances = rows[:, self.members]
        best = chances[:, [self.leads.argmax()]]
        fits = (best * _log(chances) + (1 - best) * _log(1 - chances)).mean(axis=0)
        lasting = [self.leads >= size * (fits.max() - fits) for size in sizes]
        return np.array([np.mean(_agreed(chances[:, lasts]) != 0) for lasts in lasting])


class LeastSquaresBounds(Bounds):
    """Bounds the least-squares member's error by a multiple of D against all labelled rows."""

    def __init__(
        self, fitted: DecisionFunction, metric: Metric, log_cover: float, delta: float
    ) -> None:
        self.fitted, self.metric = fitted, metric
        self.squared_radius = 4 * (7 + 2 * (log_cover - math.log(delta)))  # 4, as it is for 2h - 1

    def sides(self, rows: Rows) -> np.ndarray:
        scores = self.fitted(rows)
        return sure_sides(scores, scores**2 > self.squared_radius * self.metric.scores(rows))

    def forecast(self, rows: Rows, sizes: np.ndarray) -> np.ndarray:
        # D² is taken to fall in inverse proportion to the labels.
        variances = np.outer(self.metric.scores(rows), 1 / (1 + sizes / self.metric.count))
        return (self.fitted(rows)[:, None] ** 2 > self.squared_radius * variances).mean(axis=0)


def _log(chances: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(chances, LEAST_CHANCE))


def _agreed(chances: np.ndarray) -> np.ndarray:
    return np.subtract((chances > 0.5).all(axis=1), (chances <= 0.5).all(axis=1), dtype=np.int8)

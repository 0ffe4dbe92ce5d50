"""What the stage loop needs from a model."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from ...pools import Pool, Rows
from ...selector.driver import Selection, greedy
from ...selector.metrics.base import Metric
from ...selector.progress import Bar
from .bounds import Bounds, Evidence, Sample

DecisionFunction: TypeAlias = Callable[[Rows], np.ndarray]
"""Gives each of a model's rows a number that is positive where the label seems to be +1."""


class Classifier(NamedTuple):
    """A fitted classifier, and a few words on what it is."""

    decision_function: DecisionFunction
    name: str
    member: int | str | None = None


class StageModel(ABC):
    """A hypothesis class on a pool: its diversity, fit, confidence radius and final classifier."""

    pool: Pool
    """The rows as the model sees them."""

    transform: Callable[[Rows], Rows] = staticmethod(lambda rows: rows)
    """Maps new rows to the form of those in `pool`. It may be sent to Dask workers."""

    margin_scale = 1.0
    """The theory's stage ℓ is confident where |2h - 1| exceeds this times 2^-ℓ."""

    dimension: float | None = None
    """The stopping rule's dimension, or None to measure it on the first design."""

    caveat = ""
    """What the guarantee assumes beyond the model."""

    @property
    def max_margin(self) -> float:
        """The largest |2h - 1| that a fit can give; a stage that demands as much is left out."""
        return math.inf

    def successor(self) -> "StageModel | None":
        """Give the model to go on with if the labels rule this one out, if there is one."""
        return None

    def pick(
        self, offered: np.ndarray, known: np.ndarray, n_picks: int, epsilon: float, slack: float
    ) -> Selection:
        """Pick up to ``n_picks`` of the offered rows greedily, while any has a D over epsilon."""
        pool = self.pool.subset(offered)

        def run(metric: Metric) -> Selection:
            with Bar(None, None) as bar:
                return greedy(pool, metric, n_picks, epsilon, slack, report=bar)

        picked = self.with_metric(run, pool, n_picks, self.pool.take(known) if len(known) else None)
        return Selection(offered[picked.indices], picked.diversity)

    def pick_informative(
        self, earlier: Sample, offered: np.ndarray, known: np.ndarray, n_picks: int, slack: float
    ) -> Selection:
        """Do as `pick`. Some models learn from ``earlier`` labels where a label teaches most."""
        return self.pick(offered, known, n_picks, 0.0, slack)

    @abstractmethod
    def confidence_radius(self, level: int, delta: float) -> float:
        """Bound a fit's error at x over D(x, Q), except with probability δ/(ℓ(ℓ+1))."""

    @abstractmethod
    def with_metric(
        self, run: Callable[[Metric], Selection], pool: Pool, n_picks: int, known: Rows
    ) -> Selection:
        """Call ``run`` with the model's diversity against the ``known`` rows."""

    @abstractmethod
    def fit(self, queried: Sample) -> DecisionFunction:
        """Estimate 2h - 1 from one stage's labels."""

    @abstractmethod
    def fit_classifier(self, pseudo_labelled: Sample, queried: Sample) -> Classifier | None:
        """Fit the paper's final classifier, if it exists. ``queried`` may only break ties."""

    @abstractmethod
    def bounds(self, evidence: Evidence, delta: float) -> Bounds:
        """Find the sharp schedule's confidence set. All of a run's fail with a chance of δ."""

    @abstractmethod
    def fit_consistent(self, pseudo_labelled: Sample, queried: Sample) -> Classifier | None:
        """Fit the labels, moving from that fit only to agree with the pseudo-labels, if it can."""

    def fit_fallback(self, queried: Sample) -> Classifier:
        """Fit a classifier to noisy labels."""
        return Classifier(self.fit(queried), "a least-squares fit")

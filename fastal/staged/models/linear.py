"""The models with a linear design: Algorithm 1 itself, its kernel form, and our logistic form."""

import math
from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from ...pools import LocalPool, Pool, Rows
from ...pools.affine import AS_GIVEN, Affine
from ...pools.algebra import evenly
from ...selector.api import with_linear_metric
from ...selector.driver import Selection
from ...selector.metrics.base import Metric
from ...selector.metrics.kernel import Kernel
from .bounds import Bounds, Evidence, NoBounds, Sample, whitening
from .glm import DesignMatrix, fit_bounded_logistic, fit_ridge, fit_tuned_logistic
from .logistic_bounds import LogisticBounds
from .logistic_path import likeliest, logistic_path
from .nystrom import EXACT, KernelFeatures
from .ridge_bounds import RidgeBounds
from .stage_model import Classifier, DecisionFunction, StageModel
from .svm import fit_hard_margin

MOST_WHITENED = 1024  # columns; whitening costs their square for each row
ROWS_A_COLUMN = 10  # with fewer rows, even all of their labels would decide none
WEIGHTED_VALUES = 2**21  # a logistic design copies this much of the pool: choice enough


class LinearModel(StageModel):
    """P(y = 1) = (1 + ⟨w, x⟩) / 2, with ‖w‖ ≤ norm_bound."""

    def __init__(self, pool: Pool, affine: Affine, norm_bound: float) -> None:
        self.pool, self.affine, self.norm_bound = pool, affine, norm_bound
        self.dimension = affine.n_features(pool.n_columns)

    def confidence_radius(self, level: int, delta: float) -> float:
        events = 2 * level * (level + 1) * self.pool.n_rows
        return math.sqrt(2 * math.log(events / delta)) + self.norm_bound

    def with_metric(
        self, run: Callable[[Metric], Selection], pool: Pool, n_picks: int, known: Rows
    ) -> Selection:
        return with_linear_metric(run, pool, n_picks, known, affine=self.affine)

    def fit(self, queried: Sample) -> DecisionFunction:
        return self._times(fit_ridge(DesignMatrix(queried.pool, self.affine), queried.signs))

    def fit_classifier(self, pseudo_labelled: Sample, queried: Sample) -> Classifier | None:
        weights = fit_hard_margin(pseudo_labelled.pool, self.affine, pseudo_labelled.signs)
        return None if weights is None else Classifier(self._times(weights), "a hard-margin SVM")

    @cached_property
    def basis(self) -> np.ndarray:
        """The map that whitens the pool, after which no change of the columns' units matters.

        As |⟨w, x⟩| ≤ 1 on every row of a linear model, its weights are then at most 1 long.
        """
        gram = DesignMatrix(self.pool, self.affine).gram()
        scales = np.where(gram.diagonal() > 0, gram.diagonal(), np.inf) ** -0.5
        # Any rotation would whiten too; the triangular one does not turn with rounding errors.
        upper = np.linalg.qr(whitening(gram * np.outer(scales, scales))[0].T).R
        axes = upper.T * np.copysign(1, upper.diagonal())
        return scales[:, None] * axes * self.pool.n_rows**0.5

    def successor(self) -> StageModel | None:
        logistic = LogisticModel(self.pool, self.affine, self.norm_bound)
        logistic.basis = self.basis
        return logistic

    def bounds(self, evidence: Evidence, delta: float) -> Bounds:
        if not self._is_worth_whitening():
            return NoBounds()
        return RidgeBounds(evidence, self.affine, self.basis, 1.0, delta)

    def fit_consistent(self, pseudo_labelled: Sample, queried: Sample) -> Classifier | None:
        pool, signs = pseudo_labelled
        weights = self._fit_all(queried)
        margins = signs * pool.apply(self._times(weights))
        if margins.min() <= 0:
            separator = fit_hard_margin(pool, self.affine, signs)
            if separator is None:
                return None
            # Add just enough of it, and a little more, to put every row on its side.
            needed = -margins / (signs * pool.apply(self._times(separator)))
            weights = weights + (1.001 * needed.max() or 1.0) * separator
        return Classifier(self._times(weights), "a fit to all labels")

    def _fit_all(self, queried: Sample) -> np.ndarray:
        """Fit the ridge, or a logistic regression if that is nearer to the labels."""
        signed = self._signed(queried)
        ridge = np.linalg.solve(signed.T @ signed + np.eye(signed.shape[1]), signed.sum(axis=0))
        logistic = _fit_logistic(signed)
        means = np.minimum(signed @ ridge, 1), np.tanh(signed @ logistic / 2)
        return self.basis @ (ridge, logistic)[np.linalg.norm(1 - np.array(means), axis=1).argmin()]

    def _signed(self, sample: Sample) -> np.ndarray:
        return sample.pool.apply(self._times(self.basis)) * sample.signs[:, None]

    def _is_worth_whitening(self) -> bool:
        is_small = self.pool.n_columns <= min(MOST_WHITENED, self.pool.n_rows / ROWS_A_COLUMN)
        return is_small and self.basis.size > 0

    def fit_fallback(self, queried: Sample) -> Classifier:
        # The design's intercept is small, so the penalty would keep it from fitting a rare class.
        affine = self.affine._replace(intercept=1.0) if self.affine.intercept else self.affine
        weights = fit_tuned_logistic(queried.pool, affine, queried.signs)
        return Classifier(partial(affine.times, weights=weights), "a logistic regression")

    def _times(self, weights: np.ndarray) -> Callable[[Rows], np.ndarray]:
        return partial(self.affine.times, weights=weights)


class LogisticModel(LinearModel):
    """P(y = 1) = 1 / (1 + exp(-⟨w, x⟩)), with ‖w‖ ≤ norm_bound. docs/algorithm.md has the proof."""

    @cached_property
    def largest_logit(self) -> float:
        """The largest |⟨w, x⟩| that the norm bound allows on the pool."""
        return self.norm_bound * math.sqrt(self.pool.apply(self.affine.squared_norms).max())

    @property
    def max_margin(self) -> float:
        return math.tanh(self.largest_logit / 2)

    @property
    def slope(self) -> float:
        """The sigmoid's least slope over the pool and every allowed w."""
        # The cap avoids overflow; a stage takes the whole pool long before it.
        return (2 * math.cosh(min(self.largest_logit, 100) / 2)) ** -2

    def confidence_radius(self, level: int, delta: float) -> float:
        d, t = self.affine.n_features(self.pool.n_columns), math.log(level * (level + 1) / delta)
        noise = math.sqrt(d + 2 * math.sqrt(d * t) + 2 * t) / 2
        return (noise / self.slope + self.norm_bound) / 2

    def fit(self, queried: Sample) -> DecisionFunction:
        matrix, signs = DesignMatrix(queried.pool, self.affine), queried.signs
        logit = self._times(fit_bounded_logistic(matrix, signs, self.slope, self.norm_bound))
        return lambda rows: np.tanh(logit(rows) / 2)

    def successor(self) -> None:
        return None

    def pick_informative(
        self, earlier: Sample, offered: np.ndarray, known: np.ndarray, n_picks: int, slack: float
    ) -> Selection:
        """Scale each row by the root of its curvature, as a far row's label teaches nothing."""
        if not self._is_worth_whitening():
            return super().pick_informative(earlier, offered, known, n_picks, slack)
        fit = likeliest(logistic_path(self._signed(earlier)))
        offered = offered[evenly(len(offered), max(WEIGHTED_VALUES // len(fit.root), 4 * n_picks))]
        rows = np.union1d(offered, known)
        whiten = self._times(self.basis)
        weighted = self.pool.subset(rows).apply(lambda X: fit.weighted(whiten(X)), len(fit.root))
        model = LinearModel(LocalPool(weighted, n_threads=self.pool.n_threads), AS_GIVEN, 1.0)
        picked = model.pick(rows.searchsorted(offered), rows.searchsorted(known), n_picks, 0, slack)
        return Selection(rows[picked.indices], picked.diversity)

    def bounds(self, evidence: Evidence, delta: float) -> Bounds:
        if not self._is_worth_whitening():
            return NoBounds()
        return LogisticBounds(evidence, self.affine, self.basis, delta)

    def _fit_all(self, queried: Sample) -> np.ndarray:
        return self.basis @ _fit_logistic(self._signed(queried))


class KernelModel(LinearModel):
    """The linear model in a kernel's feature space."""

    def __init__(self, pool: Pool, kernel: Kernel, norm_bound: float, max_rank: int | None) -> None:
        self.features = KernelFeatures(kernel, pool, max_rank)
        features = LocalPool(self.features.of_pool, n_threads=pool.n_threads)
        super().__init__(features, AS_GIVEN, norm_bound)
        self.dimension, self.transform = None, self.features.transform
        if self.features.missed > EXACT:
            self.caveat = (
                f" within {features.n_columns} Nyström features, which miss up to "
                f"{self.features.missed:.1e} of k(x, x)"
            )


class BoundedKernelModel(KernelModel):
    """A kernel with too many features to whiten, whose norm bound does that work instead."""

    @cached_property
    def basis(self) -> np.ndarray:
        return np.eye(self.pool.n_columns)

    def successor(self) -> None:
        return None

    def bounds(self, evidence: Evidence, delta: float) -> Bounds:
        return RidgeBounds(evidence, self.affine, self.basis, self.norm_bound, delta)

    def _fit_all(self, queried: Sample) -> np.ndarray:
        return fit_ridge(DesignMatrix(queried.pool, self.affine), queried.signs)


def _fit_logistic(signed: np.ndarray) -> np.ndarray:
    return likeliest(logistic_path(signed)).weights

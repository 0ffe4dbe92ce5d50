"""The model and the policy on one pool: all of the numerical work that a learner asks for."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..errors import FastalError
from ..pools import Pool, Rows
from .model.fitting import N_LANDMARKS, Training, fit_predictor
from .model.hints import Hints
from .model.outliers import without_outliers
from .model.predictor import Predictor
from .model.scaling import fit_scaling, sample_rows
from .model.unlabelled import PoolSample
from .policy.classes import for_classes
from .policy.policy import Policy
from .policy.rare import for_search
from .policy.variance import for_numbers, for_tags
from .tasks import Classification, Find, Regression, Task

__all__ = ["Trainer", "Training"]

ROUND_WORK = 1e10
"""Labels times landmarks squared, at most, in the model that a batch is chosen by."""

NUMBER_KNEE = 10.0
"""Columns are squashed less for predicting numbers, which often follow them in a straight line."""


class _Fitted(NamedTuple):
    training: Training
    model: Predictor


class Trainer:
    """Fits models to the rows of a pool, and chooses batches among them."""

    def __init__(
        self, pool: Pool, task: Task, n_threads: int | None, hints: Hints | None = None
    ) -> None:
        if hints is not None and not isinstance(task, Classification):
            raise FastalError(f"hints are for one class a row, and the task is {task.name}")
        self.pool, self.task, self.n_threads, self.hints = pool, task, n_threads, hints
        self._last: _Fitted | None = None
        self._cleaned: tuple[Training, Training] | None = None

    def fit(self, training: Training) -> Predictor:
        """Fit a model, unless the last one was fitted to this very object."""
        last = self._last
        if last is None or last.training is not training:
            last = self._last = _Fitted(training, self._fit(training, N_LANDMARKS))
        return last.model

    def apply(
        self,
        training: Training,
        function: Callable[[np.ndarray], np.ndarray],
        rows: np.ndarray | None = None,
        for_labels: bool = False,
    ) -> np.ndarray:
        """Apply a function to the model's outputs, chunk by chunk, for sorted rows or for all."""
        model = self.fit(training).for_labels() if for_labels else self.fit(training)
        if rows is None:
            return model.apply(self.pool, function, self.hints)
        hints = None if self.hints is None else self.hints.subset(rows)
        return model.apply(self.pool.subset(rows), function, hints)

    def batch(
        self,
        training: Training,
        n: int,
        free: np.ndarray,
        pending: np.ndarray,
        rng: np.random.Generator,
        is_fitted: bool = False,
    ) -> np.ndarray:
        """Pick ``n`` of the ``free`` rows, away from the ``pending`` ones.

        Many labels get a quicker model for this, unless the full one ``is_fitted`` anyway.
        """
        if not 0 < n < len(free):
            return free[:n]
        task, (labelled, targets, _), model = self.task, training, None
        if not isinstance(task, Find) and (targets != targets[:1]).any():
            n_landmarks = int((ROUND_WORK / len(labelled)) ** 0.5)
            is_quick = n_landmarks < N_LANDMARKS and not is_fitted
            model = self._fit(training, n_landmarks) if is_quick else self.fit(training)
        policy = Policy(self.pool, (model or self._sample_for(labelled)).scaling, self.n_threads)
        if isinstance(task, Find):
            return for_search(policy, task.target, training, self.hints, n, free, pending, rng)
        if task.needs_variances:
            return for_numbers(policy, model, n, free, labelled, pending, rng)
        if model is None:
            return policy.cover(n, free, self.pool.take(np.r_[labelled, pending]), rng)
        if isinstance(task, Classification):
            return for_classes(policy, model, training, self.hints, n, free, pending, rng)
        return for_tags(policy, model, n, free, labelled, pending, rng)

    def cleaned(self, training: Training) -> Training:
        """Give the targets that are fitted: for numbers, with any gross outliers replaced."""
        if not (isinstance(self.task, Regression) and len(training.rows)):
            return training
        if self._cleaned is None or self._cleaned[0] is not training:
            rows = self._sample_for(training.rows).scaling.transform(self.pool.take(training.rows))
            targets = without_outliers(rows, training.targets, self.n_threads)
            self._cleaned = training, training._replace(targets=targets)
        return self._cleaned[1]

    def _fit(self, training: Training, n_landmarks: int) -> Predictor:
        sample = self._sample_for(training.rows)
        rows = sample.scaling.transform(self.pool.take(training.rows))
        return fit_predictor(
            self.task, self.cleaned(training), rows, sample, self.hints, self.n_threads, n_landmarks
        )

    @cached_property
    def _sample(self) -> PoolSample:
        return self._draw_sample(None)

    def _draw_sample(self, labelled: Rows) -> PoolSample:
        positions, rows = sample_rows(self.pool)
        knee = NUMBER_KNEE if self.task.needs_variances else 1.0
        return PoolSample(positions, rows, fit_scaling(rows, labelled, knee), self.n_threads)

    def _sample_for(self, labelled: np.ndarray) -> PoolSample:
        """Give the pool's sample, rescaled if a column varies only among the labelled rows."""
        scaling = self._sample.scaling
        if scaling.scale.all() or not len(labelled):
            return self._sample
        overlooked = labelled[self.pool.subset(labelled).apply(scaling.overlooks)]
        return self._draw_sample(self.pool.take(overlooked)) if len(overlooked) else self._sample

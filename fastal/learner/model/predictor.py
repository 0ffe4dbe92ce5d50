"""A fitted model, from raw rows to a task's outputs."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import sparse

from ...errors import FastalError
from ...pools import Pool, Rows
from ..tasks import Task
from .arrays import Arrays, checked, indices, require
from .forest import Forest
from .hints import Hints
from .kernel_ridge import Posterior, kernel
from .metric import LearnedMetric
from .scaling import Scaling

KERNEL_VALUES = 2**19
"""So many kernel values are held at once, which keeps them in the processor's cache."""

KERNEL_WORK, FOREST_WORK = 30, 150_000
"""The multiplications that take as long as a kernel value's division, and as a row's trees."""

N_HELD = 128
"""About so many values a row are held besides its columns and scores."""

MOST_HINTED_SCORES = 2**22
"""Hints are added on the client, to so many scores at a time."""


@dataclass(frozen=True)
class Predictor:
    """Scores rows by kernel values at ``landmarks``, plus any linear model, forest and hints.

    The task turns scores into outputs. ``held_out`` has outputs for the training rows, each from
    models that did not see its label. It is not saved.
    """

    task: Task
    classes: list[Any]
    scaling: Scaling
    metric: LearnedMetric
    landmarks: Rows
    weights: np.ndarray
    slopes: np.ndarray | None
    forest: Forest | None
    hint_weight: float
    posterior: Posterior | None
    calibration: np.ndarray
    held_out: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))

    @property
    def n_features(self) -> int:
        """The number of columns that raw rows have."""
        return len(self.scaling.scale)

    @property
    def work(self) -> int:
        """About how many multiplications it takes to score a row."""
        n_stored = self.landmarks.size // len(self.weights)
        per_landmark = n_stored + self.weights.shape[1] + KERNEL_WORK
        return len(self.weights) * per_landmark + (FOREST_WORK if self.forest else 0)

    def for_labels(self) -> "Predictor":
        """Give a model for the labels alone. It skips the variances, most of a number's work."""
        return replace(self, posterior=None)

    def decision_function(self, scaled: Rows) -> np.ndarray:
        """Estimate the responses of scaled rows."""
        mapped = self.metric.transform(scaled)
        scores = np.empty((mapped.shape[0], self.weights.shape[1]), np.float32)
        step = KERNEL_VALUES // len(self.weights) + 1
        for start in range(0, len(scores), step):
            part = slice(start, start + step)
            scores[part] = kernel(mapped[part], self.landmarks) @ self.weights
        if self.slopes is not None:
            scores += self.scaling.unsquash(scaled) @ self.slopes[:-1] + self.slopes[-1]
        if self.forest is not None:
            scores += self.forest.decision_function(scaled)
        return scores

    def outputs(self, rows: Rows) -> np.ndarray:
        """Give the task's outputs for raw rows that have no hints."""
        scaled, variances = self.scaling.transform(rows), None
        if self.posterior is not None:
            variances = self.posterior.variances(self.metric.transform(scaled))
        return self._outputs(self.decision_function(scaled), variances)

    def apply(
        self, pool: Pool, function: Callable[[np.ndarray], np.ndarray], hints: Hints | None = None
    ) -> np.ndarray:
        """Apply a function to the outputs for any rows, chunk by chunk."""
        light = replace(self, held_out=self.held_out[:0])  # a Dask worker is sent a copy
        n_values = len(self.weights) if self.scaling.is_sparse else N_HELD + self.n_features
        n_values += len(self.classes)
        if hints is None or not self.hint_weight:
            return pool.apply(lambda rows: function(light.outputs(rows)), n_values)
        hints, results = hints.matched(self.classes), []
        n_blocks = pool.n_rows * len(self.classes) // MOST_HINTED_SCORES + 1
        for block in np.array_split(np.arange(pool.n_rows), n_blocks):
            scores = pool.subset(block).apply(light._scores, n_values)
            scores += self.hint_weight * hints.subset(block).evidence()
            results.append(function(self._outputs(scores, None)))
        return np.concatenate(results)

    def _scores(self, rows: Rows) -> np.ndarray:
        return self.decision_function(self.scaling.transform(rows))

    def _outputs(self, scores: np.ndarray, variances: np.ndarray | None) -> np.ndarray:
        outputs = self.task.outputs(scores, variances, self.calibration)
        if not np.isfinite(outputs).all():
            raise FloatingPointError("the model's outputs are not finite")
        return outputs

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Give plain arrays, from which `from_arrays` makes a model that predicts the same."""
        arrays = {
            "weights": self.weights,
            "hint_weight": np.asarray(self.hint_weight),
            "calibration": self.calibration,
            **self.scaling.to_arrays(),
            **self.metric.to_arrays(),
            **_rows_to_arrays("landmarks", self.landmarks),
        }
        if self.slopes is not None:
            arrays["slopes"] = self.slopes
        if self.forest is not None:
            arrays |= self.forest.to_arrays()
        if self.posterior is not None:
            arrays |= _rows_to_arrays("anchors", self.posterior.anchors)
            arrays |= {"factor": self.posterior.factor, "noise": np.asarray(self.posterior.noise)}
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays, task: Task, classes: list[Any]) -> "Predictor":
        """Rebuild a model, or raise `FastalError` if the arrays are not those of a sound one."""
        scaling = Scaling.from_arrays(arrays)
        slopes = forest = posterior = None
        n_features, n_outputs = len(scaling.scale), len(classes) or int(task.needs_variances)
        landmarks = _rows_from_arrays(arrays, "landmarks", scaling)
        if "slopes" in arrays:
            slopes = checked(arrays, "slopes", np.float32, n_features + 1, n_outputs)
        if "forest.roots" in arrays:
            forest = Forest.from_arrays(arrays, n_features, n_outputs)
        needs_dense = forest or "metric" in arrays
        require(not (scaling.is_sparse and needs_dense), "scaling.is_sparse")
        if task.needs_variances:
            anchors = _rows_from_arrays(arrays, "anchors", scaling)
            factor = checked(arrays, "factor", np.float32, anchors.shape[0], anchors.shape[0])
            noise = float(checked(arrays, "noise", float))
            posterior = Posterior(anchors, np.asfortranarray(factor), noise)
        require("calibration" in arrays and arrays["calibration"].dtype.kind == "f", "calibration")
        predictor = cls(
            task,
            classes,
            scaling,
            LearnedMetric.from_arrays(arrays, n_features),
            landmarks,
            checked(arrays, "weights", np.float32, landmarks.shape[0], n_outputs),
            slopes,
            forest,
            float(checked(arrays, "hint_weight", float)),
            posterior,
            np.asarray(arrays["calibration"]),
        )
        try:  # only the task knows what its calibration must be like
            with np.errstate(all="ignore"):
                outputs = predictor.outputs(scaling.centre[None])
        except (ValueError, TypeError, IndexError, FloatingPointError) as error:
            raise FastalError(f"the model is damaged: {error}") from None
        require(outputs.shape == (1, n_outputs + task.needs_variances), "calibration")
        return predictor


def _rows_to_arrays(name: str, rows: Rows) -> dict[str, np.ndarray]:
    if isinstance(rows, np.ndarray):
        return {name: rows}
    columns, starts = rows.indices.astype(np.int32), rows.indptr.astype(np.int32)
    return {name: rows.data, f"{name}.columns": columns, f"{name}.starts": starts}


def _rows_from_arrays(arrays: Arrays, name: str, scaling: Scaling) -> Rows:
    n_features = len(scaling.scale)
    if scaling.is_sparse:
        values = checked(arrays, name, np.float32, None)
        columns = indices(arrays, f"{name}.columns", n_features, len(values))
        starts = indices(arrays, f"{name}.starts", len(values) + 1, None)
        require(len(starts) and starts[0] == 0 and (np.diff(starts) >= 0).all(), f"{name}.starts")
        rows = sparse.csr_array((values, columns, starts), (len(starts) - 1, n_features))
    else:
        rows = checked(arrays, name, np.float32, None, n_features)
    require(rows.shape[0], name)
    return rows

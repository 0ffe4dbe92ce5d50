"""Algorithm 2: finite classes of functions, and classes that users bring."""

import math
from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any, Protocol, runtime_checkable

import numpy as np

from ...checks import check_number
from ...errors import FastalError
from ...pools import LocalPool, Pool, Rows
from ...pools.affine import AS_GIVEN
from ...selector.api import started
from ...selector.driver import Selection
from ...selector.metrics.base import Metric
from ...selector.metrics.classes import CallbackMetric, PairMetric
from .bounds import Bounds, Evidence, Sample
from .class_bounds import LeastSquaresBounds, MemberBounds
from .stage_model import Classifier, DecisionFunction, StageModel

MAX_MEMBERS = 4096  # a design keeps a weight for each pair: 128 MB


@runtime_checkable
class FunctionClass(Protocol):
    """A class of functions h from rows to P(y = 1), for ``StagedLearner(model=...)``.

    Each method gets rows as a float64 array, which it must not change, and labels as 0 and 1.
    """

    def log_cover(self, gamma: float) -> float:
        """Bound the logarithm of the size of a cover of the class to within ``gamma``."""

    def diversity(self, X: np.ndarray, S: np.ndarray) -> np.ndarray:
        """Compute D(x, S) for each row of X, or an upper bound that never rises as S grows.

        S may have no rows.
        """

    def fit(self, X: np.ndarray, y: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """Return the member with the least squared error."""

    def fit_classifier(self, X: np.ndarray, y: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """Return the member whose side of ½ disagrees with the fewest labels."""


class FiniteClass:
    """A finite class of functions from rows to P(y = 1), for ``StagedLearner(model=...)``.

    Parameters
    ----------
    members : sequence or mapping
        Each member is a function of an array of rows, or its predictions on the pool; a
        matrix has one member a row. A mapping's keys, or a DataFrame's columns, name them.
    """

    def __init__(self, members: Any) -> None:
        named = dict(members.items() if hasattr(members, "items") else enumerate(members))
        self.names, self.members = list(named), list(named.values())
        if not 1 <= len(self.members) <= MAX_MEMBERS:
            raise FastalError(
                f"a finite class takes 1 to {MAX_MEMBERS} members, not {len(self.members)}; "
                "a matrix of predictions has one member a row"
            )
        self.is_callable = callable(self.members[0])
        if any(callable(member) != self.is_callable for member in self.members):
            raise FastalError("members must be all functions, or all predictions on the pool")

    def predictions(self, rows: Rows) -> np.ndarray:
        """Call every member on the rows, and return one column for each."""
        if not self.is_callable:
            raise FastalError(
                "the class holds predictions on the pool only; apply the chosen member, "
                "run.member, to new rows yourself"
            )
        dense = AS_GIVEN.dense(rows)
        return self.table([member(dense) for member in self.members], len(dense))

    def table(self, predictions: list[Any], n_rows: int) -> np.ndarray:
        """Check the members' predictions, and return one column for each."""
        columns = [np.asarray(values, float) for values in predictions]
        for name, values in zip(self.names, columns, strict=True):
            if values.shape != (n_rows,) or not ((values >= 0) & (values <= 1)).all():
                raise FastalError(
                    f"member {name!r} must give one probability in [0, 1] for each of {n_rows} rows"
                )
        return np.column_stack(columns)


class _GeneralModel(StageModel):
    margin_scale = 2.0

    @property
    def max_margin(self) -> float:
        return 1.0

    @abstractmethod
    def log_cover(self) -> float: ...

    def confidence_radius(self, level: int, delta: float) -> float:
        events, n_rows = level * (level + 1) / delta, self.pool.n_rows
        rounding = 2 * (8 + math.sqrt(8 * math.log(8 * events * n_rows**2)))
        return math.sqrt(8 * (math.log(2 * events) + self.log_cover()) + rounding) + 1


class FiniteModel(_GeneralModel):
    """A finite class, whose pool is the table of its members' predictions."""

    def __init__(self, pool: Pool, members: FiniteClass) -> None:
        self.members, self.transform = members, members.predictions
        if members.is_callable:
            table = _one_thread(pool).apply(members.predictions, len(members.names))
        else:
            table = members.table(members.members, pool.n_rows)
        self.pool = LocalPool(table, n_threads=pool.n_threads)

    def log_cover(self) -> float:
        return math.log(self.pool.n_columns)

    def with_metric(
        self, run: Callable[[Metric], Selection], pool: Pool, n_picks: int, known: Rows
    ) -> Selection:
        return run(started(PairMetric(pool.n_columns), known))

    def fit(self, queried: Sample) -> DecisionFunction:
        return self.fit_fallback(queried).decision_function

    def fit_classifier(self, pseudo_labelled: Sample, queried: Sample) -> Classifier:
        sides = pseudo_labelled.pool.apply(lambda rows: rows > 0.5)
        errors = (sides != (pseudo_labelled.signs > 0)[:, None]).sum(axis=0)
        # Members that differ only near the boundary tie, as no row there has a pseudo-label.
        return self._least_squares(queried, errors == errors.min(), "the fewest errors")

    def bounds(self, evidence: Evidence, delta: float) -> Bounds:
        return MemberBounds(evidence.labelled, delta)

    def fit_consistent(self, pseudo_labelled: Sample, queried: Sample) -> Classifier:
        return self.fit_classifier(pseudo_labelled, queried)

    def fit_fallback(self, queried: Sample) -> Classifier:
        return self._least_squares(queried, True, "the least squared error")

    def _least_squares(self, queried: Sample, allowed: np.ndarray | bool, merit: str) -> Classifier:
        errors = queried.pool.take(np.arange(len(queried.signs)))
        errors -= (queried.signs > 0)[:, None]
        best = int(np.where(allowed, np.einsum("ij,ij->j", errors, errors), np.inf).argmin())
        name = self.members.names[best]
        return Classifier(
            lambda rows: 2 * rows[:, best] - 1, f"member {name!r}, with {merit}", name
        )


class CustomModel(_GeneralModel):
    """A class that follows `FunctionClass`."""

    def __init__(self, pool: Pool, functions: FunctionClass) -> None:
        self.pool, self.functions = _one_thread(pool), functions

    def log_cover(self) -> float:
        size = self.functions.log_cover(1 / self.pool.n_rows)
        return check_number(size, "the model's log_cover", allow_low=True)

    def with_metric(
        self, run: Callable[[Metric], Selection], pool: Pool, n_picks: int, known: Rows
    ) -> Selection:
        return run(started(CallbackMetric(self.functions.diversity, pool.n_columns), known))

    def fit(self, queried: Sample) -> DecisionFunction:
        return _fitted(self.functions.fit, queried)

    def fit_classifier(self, pseudo_labelled: Sample, queried: Sample) -> Classifier:
        decision_function = _fitted(self.functions.fit_classifier, pseudo_labelled)
        return Classifier(decision_function, "the member with the fewest errors")

    def bounds(self, evidence: Evidence, delta: float) -> Bounds:
        metric = CallbackMetric(self.functions.diversity, self.pool.n_columns)
        metric.add(evidence.labelled.pool.apply(AS_GIVEN.dense))
        return LeastSquaresBounds(self.fit(evidence.labelled), metric, self.log_cover(), delta)

    def fit_consistent(self, pseudo_labelled: Sample, queried: Sample) -> Classifier:
        fitted = self.fit(queried)
        if ((pseudo_labelled.pool.apply(fitted) > 0) == (pseudo_labelled.signs > 0)).all():
            return Classifier(fitted, "the least-squares member")
        return self.fit_classifier(pseudo_labelled, queried)


def _fitted(fit: Callable[..., Any], sample: Sample) -> DecisionFunction:
    member = fit(sample.pool.apply(AS_GIVEN.dense), (sample.signs > 0).astype(float))
    if not callable(member):
        raise FastalError("the model's fit and fit_classifier must return a function of rows")
    return partial(_decision_function, member)


def _decision_function(member: Callable[[np.ndarray], np.ndarray], rows: Rows) -> np.ndarray:
    values = np.asarray(member(AS_GIVEN.dense(rows)), float)
    if values.shape != rows.shape[:1] or not (np.abs(values - 0.5) < 0.5 + 1e-9).all():
        raise FastalError("a fitted member must return one probability in [0, 1] for each row")
    return 2 * values - 1


def _one_thread(pool: Pool) -> Pool:
    """View a pool such that users' functions, which may not be thread-safe, run one at a time."""
    return LocalPool(pool.matrix, pool.positions, 1) if isinstance(pool, LocalPool) else pool

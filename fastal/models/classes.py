"""Algorithm 2: finite classes of functions, and classes that users bring."""

import math
from abc import abstractmethod
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Protocol, runtime_checkable

import numpy as np

from ..pools import LocalPool, Pool, Rows
from ..pools.affine import AS_GIVEN
from ..selector.api import started
from ..selector.classes import CallbackMetric, PairMetric
from ..selector.driver import Selection
from ..selector.metric import Metric
from .stage_model import Classifier, Lean, StageModel

MAX_MEMBERS = 4096


@runtime_checkable
class FunctionClass(Protocol):
    """A class of functions h from rows to P(y = 1), for ``StagedLearner(model=...)``.

    Each method gets rows as a float64 array, and labels as 0 and 1.
    """

    def log_cover(self, gamma: float) -> float:
        """Bound the logarithm of the size of a cover of the class to within ``gamma``."""

    def diversity(self, X: np.ndarray, S: np.ndarray) -> np.ndarray:
        """Compute D(x, S), or an upper bound that never rises as S grows, for each row of X."""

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
        matrix has one member a row. A mapping's keys name the members.
    """

    def __init__(self, members: Any) -> None:
        named = members if isinstance(members, Mapping) else dict(enumerate(members))
        self.names, self.members = list(named), list(named.values())
        if not 1 <= len(self.members) <= MAX_MEMBERS:
            raise ValueError(
                f"a finite class takes 1 to {MAX_MEMBERS} members, not {len(self.members)}; "
                "a matrix of predictions has one member a row"
            )

    def predictions(self, rows: Rows) -> np.ndarray:
        """Call every member on the rows, and return one column for each."""
        if not all(map(callable, self.members)):
            raise ValueError(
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
                raise ValueError(
                    f"member {name!r} must give one probability in [0, 1] for each of {n_rows} rows"
                )
        return np.column_stack(columns)


class _GeneralModel(StageModel):
    # |h - ½| cannot exceed ½, so stage 1 would eliminate nothing.
    first_level = 2
    margin_scale = 2.0

    @abstractmethod
    def log_cover(self) -> float: ...

    def width(self, level: int, delta: float) -> float:
        events, n_rows = level * (level + 1) / delta, self.pool.n_rows
        rounding = 2 * (8 + math.sqrt(8 * math.log(8 * events * n_rows**2)))
        return math.sqrt(8 * (math.log(2 * events) + self.log_cover()) + rounding) + 1


class FiniteModel(_GeneralModel):
    """A finite class, whose pool is the table of its members' predictions."""

    def __init__(self, pool: Pool, members: FiniteClass) -> None:
        self.members = members
        if all(map(callable, members.members)):
            table = _one_thread(pool).apply(members.predictions, len(members.names))
        else:
            table = members.table(members.members, pool.n_rows)
        self.pool = LocalPool(table, n_threads=getattr(pool, "n_threads", None))

    def features(self, rows: Rows) -> Rows:
        return self.members.predictions(rows)

    def log_cover(self) -> float:
        return math.log(self.pool.n_columns)

    def with_metric(self, run: Callable[[Metric], Selection], pool: Pool, known: Rows) -> Selection:
        return run(started(PairMetric(pool.n_columns), known))

    def fit(self, queried: Pool, signs: np.ndarray) -> Lean:
        return self.fall_back(queried, signs).lean

    def separate(self, pseudo_labelled: Pool, signs: np.ndarray) -> Classifier:
        wrong = pseudo_labelled.apply(lambda rows: rows > 0.5) != (signs > 0)[:, None]
        return self._best(wrong.sum(axis=0), "the fewest errors")

    def fall_back(self, queried: Pool, signs: np.ndarray) -> Classifier:
        errors = queried.take(np.arange(len(signs))) - (signs > 0)[:, None]
        return self._best(np.einsum("ij,ij->j", errors, errors), "the least squared error")

    def _best(self, losses: np.ndarray, merit: str) -> Classifier:
        best = int(losses.argmin())
        name = self.members.names[best]
        return Classifier(
            lambda rows: 2 * rows[:, best] - 1, f"member {name!r}, with {merit}", name
        )


class CustomModel(_GeneralModel):
    """A class that follows `FunctionClass`."""

    def __init__(self, pool: Pool, functions: FunctionClass) -> None:
        self.pool, self.functions = _one_thread(pool), functions

    def log_cover(self) -> float:
        return self.functions.log_cover(1 / self.pool.n_rows)

    def with_metric(self, run: Callable[[Metric], Selection], pool: Pool, known: Rows) -> Selection:
        return run(started(CallbackMetric(self.functions.diversity, pool.n_columns), known))

    def fit(self, queried: Pool, signs: np.ndarray) -> Lean:
        return _fitted(self.functions.fit, queried, signs)

    def separate(self, pseudo_labelled: Pool, signs: np.ndarray) -> Classifier:
        lean = _fitted(self.functions.fit_classifier, pseudo_labelled, signs)
        return Classifier(lean, "the member with the fewest errors")


def _fitted(fit: Callable[..., Any], pool: Pool, signs: np.ndarray) -> Lean:
    return partial(_lean, fit(pool.apply(AS_GIVEN.dense), (signs > 0).astype(float)))


def _lean(member: Callable[[np.ndarray], np.ndarray], rows: Rows) -> np.ndarray:
    values = np.asarray(member(AS_GIVEN.dense(rows)), float)
    if values.shape != rows.shape[:1] or not np.isfinite(values).all():
        raise ValueError("a fitted member must return one probability for each row")
    return 2 * values - 1


def _one_thread(pool: Pool) -> Pool:
    """View a pool such that users' functions, which may not be thread-safe, run one at a time."""
    return LocalPool(pool.matrix, pool.positions, 1) if isinstance(pool, LocalPool) else pool

"""`select` and `diversity`: arguments are checked here, and a metric is chosen."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import numpy as np

from ..checks import check_count, check_number, check_positions
from ..errors import FastalError
from ..pools import LocalPool, Pool, Rows, as_pool
from ..pools.affine import AS_GIVEN, Affine
from ..pools.containers import check_names, column_names
from ..pools.survey import MAX_SCORE, BadRow, check_scores
from ..threads import serial_blas
from .driver import Selection, greedy
from .kernels import make_kernel
from .metrics.base import Imprecise, Metric
from .metrics.kernel import KernelMetric
from .metrics.linear import ROUND_VALUES, TallMetric, WideMetric
from .progress import Bar, Progress

Result = TypeVar("Result")

THIN = 0.02
"""Below this share of stored values, sparse products with the picks beat the screen."""
NARROW, NARROW_THIN, ROWS_PER_COLUMN = 512, 128, 100
"""With so few columns, and so many rows for each, a d × d factor costs little beside the pool."""
COLUMNS_PER_PICK = 4
"""A row takes d²/2 products with a factor, and 2d for each pick without one."""
MAX_TALL_WIDTH = 16384
"""The widest factor, which takes 2 GB."""


def select(
    X: Any,
    n: int | None = None,
    *,
    threshold: float | None = None,
    given: Any = None,
    candidates: Any = None,
    ridge: float = 1.0,
    kernel: Any = None,
    slack: float = 0.0,
    n_threads: int | None = None,
    progress: Progress = None,
) -> Selection:
    """Pick rows greedily, each the most diverse against those picked before it.

    The diversity of a row x against a set S is D = sqrt(xᵀ(ridge·I + Σ zzᵀ)⁻¹x), summed over
    the rows z in S. Rows are taken as given: neither centred nor scaled.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_columns)
        The pool: an array, memory map, data frame, tensor, sparse matrix or Dask array.
    n : int, optional
        The most rows to pick.
    threshold : float, optional
        Stop when no row has D above this. Give ``n``, ``threshold`` or both.
    given : array-like of int, optional
        Positions of rows that are already chosen. They start S, and are not picked.
    candidates : array-like of int, optional
        Positions of the only rows that may be picked.
    ridge : float, default 1
    kernel : {"rbf", "polynomial"}, RBF, Polynomial or callable, optional
        Measure D in this kernel's feature space. A callable takes two arrays of rows and
        returns the matrix of their kernel values.
    slack : float in [0, 1), default 0
        Each pick's D² is at least ``1 - slack`` times the best on offer. More is faster.
    n_threads : int, optional
        By default, one for each processor. It does not change the picks.
    progress : bool or callable, optional
        By default, a run of over a second shows a bar in a terminal or a notebook. A callable
        is given the number of picks so far.

    Returns
    -------
    Selection
        The picks' row positions in ``indices``, and their D in ``diversity``.

    Examples
    --------
    >>> select([[1, 0], [0, 2], [0, 3]], 2).indices
    array([2, 0])
    """
    if n is None and threshold is None:
        raise FastalError("give n, threshold or both")
    pool, ridge = _check_shared(X, ridge, n_threads)
    most = pool.n_rows if n is None else min(check_count(n, "n"), pool.n_rows)
    if threshold is not None:
        threshold = check_number(threshold, "threshold", allow_low=True)
    slack = check_number(slack, "slack", 0, 1, allow_low=True)
    known = excluded = None
    if given is not None:
        excluded = check_positions(given, "given", pool.n_rows)
        with _positions_from(excluded):
            known = _finite(pool.take(excluded), ridge, "X")
    offered = pool
    if candidates is not None:
        candidates = check_positions(candidates, "candidates", pool.n_rows)
        if excluded is not None:
            candidates, excluded = np.setdiff1d(candidates, excluded, assume_unique=True), None
        offered = pool.subset(candidates)

    with Bar(progress, None if n is None else most) as bar, _positions_from(candidates):

        def run(metric: Metric) -> Selection:
            return greedy(offered, metric, most, threshold, slack, excluded, bar)

        if kernel is None:
            picked = with_linear_metric(run, offered, most, known, ridge)
        else:
            picked = run(started(KernelMetric(make_kernel(kernel, pool), ridge), known))
    return picked if candidates is None else Selection(candidates[picked.indices], picked.diversity)


def diversity(
    X: Any, S: Any, *, ridge: float = 1.0, kernel: Any = None, n_threads: int | None = None
) -> np.ndarray:
    """Measure the diversity D of each row of ``X`` against the rows of ``S``.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_columns)
    S : array-like of shape (n_chosen, n_columns)
        Rows, not positions. It may be empty.
    ridge, kernel, n_threads
        As in `select`.

    Returns
    -------
    ndarray of shape (n_rows,)
    """
    pool, ridge = _check_shared(X, ridge, n_threads)
    chosen = as_pool(np.empty((0, pool.n_columns)) if isinstance(S, list) and not S else S, 1, "S")
    if chosen.n_columns != pool.n_columns:
        raise FastalError(f"S has {chosen.n_columns} columns, but X has {pool.n_columns}")
    check_names(S, "S", column_names(X), "X")
    known = _finite(chosen.take(np.arange(chosen.n_rows)), ridge, "S")

    def run(metric: Metric) -> np.ndarray:
        return check_scores(pool.apply(metric.diversity, metric.width), limit=MAX_SCORE**0.5)

    if kernel is None:
        return with_linear_metric(run, pool, 0, known, ridge)
    return run(started(KernelMetric(make_kernel(kernel, pool), ridge), known))


def with_linear_metric(
    run: Callable[[Metric], Result],
    pool: Pool,
    n_picks: int,
    known: Rows = None,
    ridge: float = 1.0,
    affine: Affine = AS_GIVEN,
) -> Result:
    """Call ``run`` with the form of linear diversity that suits the pool's shape."""
    width = affine.n_features(pool.n_columns)
    total = min(n_picks, pool.n_rows) + (0 if known is None else known.shape[0])
    narrow = NARROW_THIN if pool.density < THIN else NARROW
    is_narrow = n_picks > 0 and width <= narrow and pool.n_rows >= ROWS_PER_COLUMN * width
    is_short = (total < width and not is_narrow) or width > MAX_TALL_WIDTH
    # Each form keeps more digits of badly scaled columns than the one before.
    if is_short and pool.density < THIN:
        with suppress(Imprecise):
            return run(started(KernelMetric(affine, ridge), known))
    is_few = COLUMNS_PER_PICK * total < width or 2 * total * width <= ROUND_VALUES
    is_factor_large = pool.n_rows < 2 * width or width > MAX_TALL_WIDTH  # beside float32 rows
    if is_short and (is_few or is_factor_large):
        try:
            return run(started(WideMetric(width, ridge, affine), known))
        except Imprecise:
            if width > MAX_TALL_WIDTH:
                raise
    return run(started(TallMetric(width, ridge, affine), known))


def started(metric: Metric, known: Rows) -> Metric:
    """Count the ``known`` rows, if there are any, as the metric's first picks."""
    if known is not None and known.shape[0]:
        with serial_blas:
            metric.add(known)
    return metric


def _check_shared(X: Any, ridge: float, n_threads: int | None) -> tuple[Pool, float]:
    if n_threads is not None:
        check_count(n_threads, "n_threads", 1)
    return as_pool(X, n_threads), check_number(ridge, "ridge", 1e-30, 1e30)


def _finite(rows: Rows, ridge: float, name: str) -> Rows:
    check_scores(LocalPool(rows).apply(AS_GIVEN.squared_norms) / ridge, name=name)
    return rows


@contextmanager
def _positions_from(subset: np.ndarray | None) -> Iterator[None]:
    """Make an error about a row of a subset name the row's position in the whole."""
    try:
        yield
    except BadRow as error:
        if subset is None:
            raise
        raise BadRow(int(subset[error.position])) from None

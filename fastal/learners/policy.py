"""The budgeted policy: set aside what the model is sure of, then diversify over the rest."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from ..checks import check_count, check_positions
from ..models.softmax import Blend, KernelSoftmax, LinearSoftmax
from ..models.space import Space
from ..pools import Pool, Rows, as_matrix, as_pool
from ..pools.survey import BadRow, fingerprint
from ..threads import serial_blas
from .batches import ANCHORS, BLOCK, Labelled, covering, doubt, informative

SCAN_VALUES = 2**24
"""Beyond this many values, and 50,000 rows, each batch comes from a fresh sample of the pool."""


class Policy:
    """Chooses batches among the rows of a pool."""

    def __init__(self, pool: Pool, space: Space, n_threads: int | None) -> None:
        self.pool, self.space, self.n_threads = pool, space, n_threads

    @serial_blas
    def batch(
        self,
        n: int,
        free: np.ndarray,
        pending: np.ndarray,
        known: np.ndarray,
        y: np.ndarray,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """Pick ``n`` of the ``free`` rows, given the ``known`` rows' classes 0, 1, ... in ``y``."""
        if not 0 < n < len(free):
            return free[:n]
        if not y.any():
            return self.explore(n, free, self.pool.take(np.append(known, pending)), rng)
        rows, n_classes = self.space.straight(self.pool.take(known))[0], int(y.max()) + 1
        model = LinearSoftmax(rows, y, n_classes)
        stored = rows.nnz // len(y) + 1 if self.space.is_sparse else rows.shape[1]
        n_scanned = max(SCAN_VALUES // (stored + 8 * n_classes), 50_000, 5 * _shortlist_size(n))
        if len(free) > n_scanned:
            free = free[np.sort(rng.choice(len(free), n_scanned, replace=False, shuffle=False))]

        def doubts(raw: Rows) -> np.ndarray:
            straight, is_junk = self.space.straight(raw)
            return np.where(is_junk, 0, doubt(model.probabilities(straight)))

        width = n_classes + (0 if self.space.is_sparse else rows.shape[1])
        shortlist = free[self._shortlist(self.pool.subset(free).apply(doubts, width), n, rng)]
        shortlist = np.append(pending, shortlist)
        candidates = self.space.straight(self.pool.take(shortlist))[0]
        teacher = KernelSoftmax(self.space.bent(rows), y, n_classes, Blend(20, 3), ANCHORS)
        picks = informative(
            candidates,
            model.probabilities(candidates),
            teacher.probabilities(self.space.bent(candidates)),
            Labelled(rows, model.probabilities(rows), y),
            len(pending),
            n,
            self.n_threads,
        )
        return shortlist[picks]

    @serial_blas
    def explore(
        self, n: int, free: np.ndarray, known: Rows, rng: np.random.Generator
    ) -> np.ndarray:
        """Pick ``n`` of the ``free`` rows that stand for the pool, away from the ``known`` rows."""
        size = _shortlist_size(n)
        drawn = free[rng.choice(len(free), min(len(free), size * 7 // 5), replace=False)]
        rows, is_junk = self.space.straight(_checked(self.pool, drawn))
        kept = np.argsort(is_junk, kind="stable")[: max(min(size, (~is_junk).sum()), n)]
        stack = sparse.vstack if self.space.is_sparse else np.vstack
        rows = stack([self.space.straight(known)[0], rows[kept]])
        return drawn[kept[covering(rows, known.shape[0], n, self.n_threads) - known.shape[0]]]

    @serial_blas
    def follow(
        self,
        n: int,
        free: np.ndarray,
        probabilities: np.ndarray,
        known: Rows,
        known_probabilities: np.ndarray,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """Pick ``n`` of the ``free`` rows by another model's probabilities, one row of each.

        ``probabilities`` has a row for every row of the pool.
        """
        doubts = doubt(probabilities)[free]
        if not 0 < n < len(free):
            return free[np.argsort(-doubts, kind="stable")[:n]]
        if probabilities.shape[1] < 2 or not known.shape[0] or np.ptp(doubts) == 0:
            return self.explore(n, free, known, rng)
        while True:  # Junk shows only once a row is read, and then makes room for others.
            shortlist = self._shortlist(doubts, n, rng)
            candidates, is_junk = self.space.straight(_checked(self.pool, free[shortlist]))
            if (is_junk & (doubts[shortlist] > 0)).sum() <= len(shortlist) // 10:
                break
            doubts[shortlist[is_junk]] = 0
        kept = np.argsort(is_junk, kind="stable")[: max((~is_junk).sum(), n)]
        shortlist = free[shortlist[kept]]
        own = probabilities[shortlist].astype(np.float32)
        fitted = known_probabilities.astype(np.float32)
        labelled = Labelled(self.space.straight(known)[0], fitted, fitted.argmax(axis=1))
        return shortlist[informative(candidates[kept], own, own, labelled, 0, n, self.n_threads)]

    def _shortlist(self, doubts: np.ndarray, n: int, rng: np.random.Generator) -> np.ndarray:
        """Index the most doubtful rows, with ties drawn at random. Junk has no doubt."""
        size = min(_shortlist_size(n), max(n, int(np.count_nonzero(doubts))))
        least = np.partition(doubts, -size)[-size]
        above, tied = np.flatnonzero(doubts > least), np.flatnonzero(doubts == least)
        return np.sort(np.append(above, rng.choice(tied, size - len(above), replace=False)))


def _shortlist_size(n: int) -> int:
    return max(BLOCK, 4 * n)


def _checked(pool: Pool, positions: np.ndarray) -> Rows:
    rows = pool.take(positions)
    try:
        fingerprint(as_pool(rows))
    except BadRow as error:
        raise BadRow(int(positions[error.position])) from None
    return rows


def guided_batch(
    pool: Pool,
    n: int,
    free: np.ndarray,
    probabilities: Any,
    known: Rows,
    known_probabilities: Callable[[np.ndarray], Any],
    random_state: Any,
) -> np.ndarray:
    """Do what `next_batch` does, with labelled rows that need not be in the pool.

    ``known_probabilities`` is given the checked ``probabilities``, and only if it is needed.
    """
    if not 0 < n < len(free) and probabilities is None:
        return free[:n]
    policy, rng = Policy(pool, Space(pool, 1000), None), np.random.default_rng(random_state)
    if probabilities is None:
        return policy.explore(n, free, known, rng)
    checked = _probabilities(probabilities, pool.n_rows)
    fitted = _probabilities(known_probabilities(checked), known.shape[0])
    return policy.follow(n, free, checked, known, fitted, rng)


def next_batch(
    X: Any,
    probabilities: Any,
    labelled: Any,
    n: int,
    *,
    candidates: Any = None,
    random_state: Any = 0,
) -> np.ndarray:
    """Choose the next rows to label, by `Learner`'s policy but with your own classifier.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_columns)
        Features of every row, labelled or not, such as a network's last hidden layer.
    probabilities : array-like of shape (n_rows, n_classes), or None
        Your classifier's class probabilities for every row. With None, or with no labelled
        rows, the batch is one that covers the pool.
    labelled : array-like of int
        Positions of the labelled rows.
    n : int
        The batch's size. It is smaller if the candidates run out.
    candidates : array-like of int, optional
        Positions of the only rows that may be picked.
    random_state : int or numpy.random.Generator, default 0

    Returns
    -------
    ndarray of int64
        Row positions.
    """
    pool, n = as_pool(X), check_count(n, "n")
    labelled = check_positions(labelled, "labelled", pool.n_rows)
    is_free = np.full(pool.n_rows, candidates is None)
    if candidates is not None:
        is_free[check_positions(candidates, "candidates", pool.n_rows)] = True
    is_free[labelled] = False
    free, known = np.flatnonzero(is_free), _checked(pool, labelled)
    return guided_batch(pool, n, free, probabilities, known, lambda p: p[labelled], random_state)


def _probabilities(values: Any, n_rows: int) -> np.ndarray:
    values = as_matrix(values, "probabilities")
    values = np.ascontiguousarray(values, np.result_type(values.dtype, np.float32))
    if len(values) != n_rows:
        raise ValueError(f"probabilities has {len(values)} rows, but there are {n_rows}")
    if n_rows and not (values.min() >= 0 and values.max() <= 1.001):
        row = np.argmin(((values >= 0) & (values <= 1.001)).all(axis=1))
        raise ValueError(f"row {row} of probabilities is not in [0, 1]; apply softmax to logits")
    return values

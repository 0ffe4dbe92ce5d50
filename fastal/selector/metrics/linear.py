"""Linear diversity, xᵀA⁻¹x with A = ridge·I + Σzzᵀ, through a square root of A⁻¹."""

from abc import abstractmethod

import numpy as np
from scipy.linalg import blas, lapack

from ..._native.greedy import Wide
from ..._native.screen import Reader, Tall
from ...pools import LocalPool, Rows
from ...pools.affine import Affine
from ...pools.algebra import squared_lengths, stack
from ...threads import map_threads
from .base import FAINT, MAX_FALL, UNDERFLOW, Imprecise, Metric, Round

FRESH_MARGIN = 3e-5
"""About the relative margin, for each column, of a bound that is computed from the factor."""
COSTLY_WIDTH = 256
"""From about this width, to compute all bounds so costs more than a few rounds in float64."""
CHEAP_WIDTH, STEEP_FALL = 64, 30
"""Narrow rows do not wait for loose bounds: they start anew each time scores fall so many fold."""

ROUND_VALUES = 2**17
"""The values in one round's updates, which then stay in cache."""
ROUND_WORK = 2**28
"""The values that one round's picks may rotate, so that Ctrl-C is soon seen."""

WHITENED_ROWS = 64
"""The rows of one thread's task: enough for BLAS to reach its speed."""

EPSILON, MAX_ERROR = 2.0**-52, 3e-7
"""float64's precision, and the share of a score that it may blur; tickets blur 1e-7 more."""
MAX_REFLECTED, ROTATED_ROWS = 1e14, 256
"""Given rows whose first score is higher are rotated in, so many at a time."""

TOO_LARGE = "the rows are too large beside ridge, and too nearly dependent,"


class LinearMetric(Metric):
    """A metric in which each pick takes some uuᵀ from A⁻¹, so a shard can screen its rows."""

    def __init__(self, width: int, ridge: float, affine: Affine) -> None:
        self.width, self.ridge, self.affine = width, ridge, affine
        self.updates = np.empty((0, width))
        """The u's of the latest picks, oldest first."""
        self.factor = np.empty((0, width))
        """A lower triangular T with A⁻¹ = TᵀT, unless `updates` reaches back to the start."""

    def scores(self, rows: Rows) -> np.ndarray:
        return squared_lengths(self.whiten(self.affine.dense(rows)))

    def precise_scores(self, rows: Rows) -> np.ndarray:
        with np.errstate(all="ignore"):
            dense = self.affine.dense(rows)
            first_scores = squared_lengths(dense) / self.ridge
            scores = squared_lengths(self.whiten(dense))
            if (fallen := first_scores > MAX_FALL * np.maximum(scores, UNDERFLOW**2)).any():
                self.check_digits(rows[fallen], scores[fallen])
        return scores

    def diversity(self, rows: Rows) -> np.ndarray:
        values = super().diversity(rows)
        if (tiny := values < UNDERFLOW).any():
            whitened = self.whiten(self.affine.dense(rows[tiny]) * UNDERFLOW**-2)
            values[tiny] = np.hypot.reduce(whitened, axis=1, initial=0) * UNDERFLOW**2
        return values

    def forget_updates(self, margin: float) -> bool:
        """Have bounds start anew from a factor, if that beats their relative ``margin``."""
        return False

    @abstractmethod
    def whiten(self, rows: np.ndarray) -> np.ndarray:
        """Multiply rows, in place if possible, by the square root of A⁻¹."""


class TallMetric(LinearMetric):
    """Keeps a d × d triangular factor: the form for many picks."""

    def __init__(self, width: int, ridge: float, affine: Affine) -> None:
        super().__init__(width, ridge, affine)
        self.factor = np.diag(np.full(width, ridge**-0.5))
        self._shortlist, self._first_score = Tall(), 0.0  # of a pick in `updates`
        self._store, self._n_stored = self.updates, 0  # `updates` is a window on its last rows

    def __getstate__(self) -> dict[str, object]:
        return {**self.__dict__, "_store": self._store[:0], "_n_stored": 0}

    def whiten(self, rows: np.ndarray) -> np.ndarray:
        return blas.dtrmm(1.0, self.factor.T, rows.T, trans_a=True, overwrite_b=True).T

    def check_digits(self, rows: Rows, scores: np.ndarray) -> None:
        # Each entry of y = Tx is off by the rounding of its terms, and moves ‖y‖² by 2ye + e².
        dense = self.affine.dense(rows)
        errors = EPSILON * np.sqrt(np.square(dense) @ np.square(self.factor.T))
        whitened = np.abs(self.whiten(dense))
        whitened *= np.sqrt(scores / squared_lengths(whitened))[:, None]  # as when it was scored
        if (((2 * whitened + errors) * errors).sum(axis=1) > MAX_ERROR * scores).any():
            raise Imprecise(TOO_LARGE)

    def add(self, rows: Rows) -> None:
        lengths = LocalPool(rows).apply(self.affine.squared_norms) / self.ridge
        is_long = lengths > MAX_REFLECTED
        if not is_long.all():
            self._reflect(rows[~is_long] if is_long.any() else rows)
        long = np.flatnonzero(is_long)
        long = long[np.argsort(-lengths[long])]
        for start in range(0, len(long), ROTATED_ROWS):
            self._rotate(rows[long[start : start + ROTATED_ROWS]])
        self.count, self.updates = rows.shape[0], self.updates[:0]

    def _reflect(self, rows: Rows) -> None:
        """Add rows by a blocked QR, which is quick but lets a long row spoil the others' digits."""
        upper = lapack.dtrtri(self.factor.T)[0]
        step = max(2**20 // self.width, 64)
        for start in range(0, rows.shape[0], step):
            chunk = self.affine.dense(rows[start : start + step])
            upper = lapack.dtpqrt(0, min(self.width, 32), upper, chunk, overwrite_a=True)[0]
        self.factor = np.ascontiguousarray(lapack.dtrtri(upper)[0].T)

    def _rotate(self, rows: Rows) -> None:
        """Add rows by picking them all."""
        while n_rows := rows.shape[0]:
            terms = Round(np.zeros(n_rows, np.uint64), 0, 0, FAINT**2, True, None, n_rows, 1)
            picks, scores = self.pick(rows, terms)
            if not len(picks):
                return
            self.check_digits(rows[picks], scores)
            rows = rows[np.delete(np.arange(n_rows), picks)]

    def pick(self, rows: Rows, terms: Round) -> tuple[np.ndarray, np.ndarray]:
        most = min(ROUND_VALUES, ROUND_WORK // rows.shape[0]) // self.width + 16
        if terms.limit > most:
            terms = terms._replace(limit=most)
        n_kept, end = len(self.updates), self._n_stored
        if end + terms.limit > len(self._store):
            if len(self._store) < 2 * (n_kept + terms.limit):
                self._store = np.empty((3 * (n_kept + terms.limit), self.width))
            self._store[:n_kept], end = self.updates, n_kept
        reader = Reader(rows, None, *self.affine)
        self._shortlist.load(reader, self.factor, self._store[end:], terms.n_threads)
        picks, scores = terms.run(self._shortlist)
        self.count, self._n_stored = self.count + len(picks), end + len(picks)
        # For a row that missed more than about half its width, the factor is the cheaper way.
        n_kept = min(n_kept + len(picks), self.width // 2 + 8)
        if len(picks) and self.width <= CHEAP_WIDTH:
            self._first_score = max(self._first_score, scores.item(0))
            if self._first_score > STEEP_FALL * scores.item(-1):
                n_kept, self._first_score = 0, 0.0
        self.updates = self._store[self._n_stored - n_kept : self._n_stored]
        return picks, scores

    def forget_updates(self, margin: float) -> bool:
        if helps := margin > FRESH_MARGIN * self.width * (1 + self.width / COSTLY_WIDTH):
            self.updates = self.updates[:0]
        return helps


class WideMetric(LinearMetric):
    """Keeps two vectors a pick and no d × d matrix: the form for far fewer picks than columns."""

    def __init__(self, width: int, ridge: float, affine: Affine) -> None:
        super().__init__(width, ridge, affine)
        self._store = np.empty((2, 0, width))

    def __getstate__(self) -> dict[str, object]:
        return {**self.__dict__, "_store": self._store[:, : self.count]}

    def whiten(self, rows: np.ndarray) -> np.ndarray:
        return rows * self.ridge**-0.5 - rows @ self.updates.T @ self._store[1, : self.count]

    def check_digits(self, rows: Rows, scores: np.ndarray) -> None:
        if (self.affine.squared_norms(rows) / self.ridge > MAX_FALL * scores).any():
            raise Imprecise(TOO_LARGE)

    def add(self, rows: Rows) -> None:
        # With Z = V S Wᵀ, the square root of A⁻¹ only shrinks each right singular vector.
        known = self.affine.dense(rows)
        _, singular, directions = np.linalg.svd(known, full_matrices=False)
        if singular[0] ** 2 > MAX_FALL * (self.ridge + singular[-1] ** 2):
            raise Imprecise(TOO_LARGE)
        root, shrunk = self.ridge**-0.5, (self.ridge + singular**2) ** -0.5
        length = singular * root * shrunk
        self._store = np.zeros((2, len(known), self.width))
        self._store[0, : len(singular)] = length[:, None] * directions
        self._store[1, : len(singular)] = (length / (root + shrunk))[:, None] * directions
        self.count, self.updates = len(known), self._store[0]

    def pick(self, rows: Rows, terms: Round) -> tuple[np.ndarray, np.ndarray]:
        if self.count + terms.limit > self._store.shape[1]:
            grown = np.empty((2, 2 * self.count + terms.limit, self.width))
            grown[:, : self.count] = self._store[:, : self.count]
            self._store = grown
        updates, partners = self._store[0], self._store[1]
        dense, first, root = self.affine.dense(rows), self.count, self.ridge**-0.5
        if 2 * first * self.width <= ROUND_VALUES:
            picks, scores = terms.run(Wide(dense, updates, partners, first, root))
        else:
            # Threads take the earlier picks out of the rows, and the new picks start from there.
            chunks = np.split(dense, range(WHITENED_ROWS, len(dense), WHITENED_ROWS))
            whitened = stack(map_threads(self.whiten, chunks, terms.n_threads))
            picks, scores = terms.run(Wide(whitened, updates[first:], partners[first:], 0, 1.0))
            new = updates[first : first + len(picks)]
            new[:] = root * new - new @ partners[:first].T @ updates[:first]
        self.count += len(picks)
        self.updates = updates[: self.count]
        return picks, scores

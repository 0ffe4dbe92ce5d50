"""A learner's rows: the pool, their ids, and the fingerprint that ties them to a saved file."""

from copy import copy
from typing import Any, Self

import numpy as np

from ..errors import FastalError
from ..pools import Pool, as_pool, join
from ..pools.absent import AbsentPool
from ..pools.containers import check_names, column_names
from ..pools.survey import check_finite, fingerprint
from .ids import Ids
from .saving import SavedFile


def matching_pool(
    X: Any, n_columns: int, columns: list[Any], n_threads: int | None, owner: str = "the pool"
) -> Pool:
    """Wrap rows as a pool, if their columns are those of ``owner``."""
    pool = as_pool(X, n_threads)
    if pool.n_columns != n_columns:
        raise FastalError(f"X has {pool.n_columns} columns; {owner} has {n_columns}")
    check_names(X, "X", columns, owner)
    return pool


class Dataset:
    """The pool as it is now. If the learner comes from a file, X must be that file's, or None."""

    def __init__(self, X: Any, ids: Any, n_threads: int | None, file: SavedFile) -> None:
        self.n_threads, self.columns = n_threads, column_names(X)
        self.pool: Pool
        if X is None and (saved := file.pool):
            self.pool, self.fingerprint = AbsentPool(*saved["shape"]), saved["fingerprint"]
        else:
            self.pool = as_pool(X, n_threads)
            if not self.pool.n_rows:
                raise FastalError("X has no rows")
            self.fingerprint = fingerprint(self.pool)
        file.check_pool(self.details)
        self.ids = Ids(X, ids, self.pool.n_rows)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Share the pool, and the ids until either copy adds some."""
        self.ids.is_shared = True
        return copy(self)

    @property
    def details(self) -> dict[str, Any]:
        """What a file records of the pool."""
        return {"shape": [self.pool.n_rows, self.pool.n_columns], "fingerprint": self.fingerprint}

    def require_pool(self) -> None:
        """Raise an error if the learner was loaded without its pool."""
        if isinstance(self.pool, AbsentPool):
            self.pool.refuse()

    def matching(self, X: Any) -> Pool:
        """Wrap further rows as a pool, if they have this one's columns."""
        self.require_pool()
        return matching_pool(X, self.pool.n_columns, self.columns, self.n_threads)

    def to_predict(self, X: Any) -> Pool:
        """Do `matching`, and check the values too."""
        pool = self.matching(X)
        check_finite(pool)
        return pool

    def append(self, X: Any, ids: Any) -> np.ndarray:
        """Add rows and give their positions, or refuse them and change nothing."""
        new, first = self.matching(X), self.pool.n_rows
        if new.n_rows:
            grown, joined = fingerprint(new, after=(self.fingerprint, first)), join(self.pool, new)
            self.ids = self.ids.extended(X, ids, new.n_rows)  # the last step that may refuse
            self.pool, self.fingerprint = joined, grown
        return np.arange(first, first + new.n_rows)

    def replace(self, X: Any) -> None:
        """Move to new features for the same rows."""
        pool = as_pool(X, self.n_threads)
        if pool.n_rows != self.pool.n_rows:
            raise FastalError(f"X has {pool.n_rows:,} rows; the pool has {self.pool.n_rows:,}")
        self.fingerprint = fingerprint(pool)
        self.pool, self.columns = pool, column_names(X)

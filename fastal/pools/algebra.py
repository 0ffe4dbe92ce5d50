"""Operations on rows that are dense or sparse, in the rows' own type. `affine` builds on them."""

import numpy as np
from scipy import sparse

from .._native.products import add_products
from .base import Rows


def to_dense(rows: Rows) -> np.ndarray:
    """Fill in the zeros of sparse rows. Dense rows are returned as they are."""
    return rows.toarray() if sparse.issparse(rows) else rows


def inner(left: Rows, right: Rows) -> np.ndarray:
    """Compute the inner products of two sets of rows."""
    if isinstance(left, np.ndarray) or isinstance(right, np.ndarray):
        return left @ right.T
    kind = np.float32 if left.dtype == right.dtype == np.float32 else np.float64
    out = np.zeros((left.shape[0], right.shape[0]), kind)
    assert left.shape[1] == right.shape[1]
    left, by_column = (side.tocsr().astype(kind, copy=False) for side in (left, right.T))
    add_products(left, by_column, out)
    return out


def evenly(n_rows: int, size: int) -> np.ndarray:
    """Spread at most ``size`` positions over ``n_rows``."""
    return np.linspace(0, n_rows - 1, min(n_rows, size)).astype(int)


def stack(parts: list[Rows]) -> Rows:
    """Join sets of rows, all dense or all sparse."""
    return np.vstack(parts) if isinstance(parts[0], np.ndarray) else sparse.vstack(parts, "csr")


def squared_lengths(rows: Rows) -> np.ndarray:
    """Compute each row's squared length."""
    if isinstance(rows, np.ndarray):
        return np.einsum("ij,ij->i", rows, rows)
    return rows.multiply(rows).sum(axis=1)


def column_moments(rows: Rows) -> tuple[int, np.ndarray, np.ndarray]:
    """Count rows, and find each column's mean and summed squared distance from it."""
    n_rows, n_columns = rows.shape
    if isinstance(rows, np.ndarray):
        dense = rows.astype(float, order="C")
        mean = np.ones(n_rows) @ dense / n_rows
        dense -= mean
        total, scatter = np.ones(n_rows) @ dense, np.einsum("ij,ij->j", dense, dense)
    else:
        rows = rows.astype(float)
        rows.sum_duplicates()
        mean = np.bincount(rows.indices, rows.data, n_columns) / n_rows
        gaps = rows.data - mean[rows.indices]
        zeros = n_rows - np.bincount(rows.indices, minlength=n_columns)
        total = np.bincount(rows.indices, gaps, n_columns) - zeros * mean
        scatter = np.bincount(rows.indices, gaps**2, n_columns) + zeros * mean**2
    # The total is the mean's rounding error, which would pass for spread in a constant column.
    return n_rows, mean + total / n_rows, np.maximum(scatter - total**2 / n_rows, 0)

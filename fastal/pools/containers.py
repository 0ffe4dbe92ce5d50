"""Turns users' containers into a NumPy or CSR array, without importing their libraries."""

from copy import copy
from typing import Any

import numpy as np

from ..errors import FastalError
from .base import Rows

NO_VECTOR = -1
"""The length of a cell that is missing, or is a single value."""


def library_of(X: Any) -> set[str]:
    """Name the top-level packages that define an object's class and its bases."""
    return {kind.__module__.partition(".")[0] for kind in type(X).__mro__}


def column_names(X: Any) -> list[Any]:
    """List a data frame's column names; other containers have none."""
    return list(getattr(X, "column_names" if "pyarrow" in library_of(X) else "columns", ()))


def check_names(X: Any, name: str, expected: list[Any], other: str) -> None:
    """Refuse a data frame whose columns are not those of the ``other`` one, in order."""
    for found, own in zip(column_names(X), expected, strict=False):
        if found != own:
            raise FastalError(f"{name} has the column {found!r} where {other} has {own!r}")


def as_matrix(X: Any, name: str = "X") -> Rows:
    """Return a two-dimensional real array, dense or CSR, that shares memory where it can."""
    if type(X) is not np.ndarray:
        X = _unwrap(X, name)
    if X.dtype.kind in "OUST" and X.ndim in (1, 2):
        columns = X.T if X.ndim == 2 else [X]
        numbers = [_numbers(values, j, name) for j, values in enumerate(columns)]
        X = _stack(numbers, len(X)) if X.ndim == 2 else numbers[0]
    check_layout(X, name)
    return X


def check_layout(X: Any, name: str) -> None:
    """Refuse a shape or an element type that cannot be a pool."""
    if X.ndim != 2 or X.shape[1] == 0:
        raise FastalError(
            f"{name} must have two dimensions, rows and at least one column; its shape is {X.shape}"
        )
    if X.dtype.kind not in "biuf":
        raise FastalError(f"{name} must hold real numbers, not {X.dtype}")
    if not X.dtype.isnative:
        raise FastalError(f"{name} has another machine's byte order; convert it with astype")


def _unwrap(X: Any, name: str) -> Rows:
    libraries = library_of(X)
    if libraries & {"cupy", "cupyx"}:
        return _unwrap(X.get(), name)
    if "scipy" in libraries:
        return _csr(X, name)
    if "torch" in libraries and hasattr(X, "detach"):
        if X.device.type == "meta" or "sparse" in str(X.layout):
            raise FastalError(f"{name} must be a dense tensor that holds its values")
        X = X.detach().cpu()
        # NumPy has no bfloat16, and no 8-bit floats.
        return (
            X.float() if str(X.dtype).startswith(("torch.bfloat", "torch.float8")) else X
        ).numpy()
    if "pandas" in libraries and X.ndim == 2:
        kinds = set(X.dtypes)
        if kinds and all(map(_leaves_out_zeros, kinds)):
            return _unwrap(X.sparse.to_coo(), name)
        if all(isinstance(kind, np.dtype) and kind.kind in "iuf" for kind in kinds):
            return X.to_numpy()
        columns = list(X.items())
    elif "polars" in libraries and hasattr(X, "collect"):
        raise FastalError(f"{name} is a lazy frame; collect it first")
    elif "polars" in libraries and hasattr(X, "columns"):
        if all(kind.is_float() or kind.is_integer() for kind in X.dtypes):
            return X.to_numpy()
        columns = [(column.name, column) for column in X.get_columns()]
    elif "pyarrow" in libraries and hasattr(X, "column_names"):
        columns = list(zip(X.column_names, X.columns, strict=True))
    elif libraries & {"pandas", "polars", "pyarrow"}:
        return _column(X, getattr(X, "name", None) or 0, name)
    elif np.ma.is_masked(X):
        row = np.argwhere(np.ma.getmaskarray(X))[0, 0]
        raise FastalError(f"row {row} of {name} has a masked value")
    else:
        try:
            return np.asarray(X)
        except ValueError as error:
            _check_lengths([_length(row) for row in X], name)
            raise FastalError(f"the rows of {name} must be flat lists of numbers") from error
    return _stack([_column(column, label, name) for label, column in columns], len(X))


def _csr(X: Any, name: str) -> Rows:
    from scipy.sparse import coo_array, csr_array

    check_layout(X, name)
    # SciPy's conversions trust a matrix's indices, as does our native code.
    try:
        if X.format == "coo":
            coo_array((X.data, X.coords), X.shape)
        else:
            X = copy(X) if hasattr(X, "indptr") else X.tocsr()  # the check may replace arrays
            X.check_format(full_check=True)
            if X.indptr[-1] == 0 and X.indptr.any():  # the check passes over an empty matrix
                raise ValueError("indptr must not fall")
    except ValueError as error:
        raise FastalError(f"{name} is not a valid sparse matrix: {error}") from None
    return csr_array(X, dtype=float if X.dtype == np.longdouble else None)


def _leaves_out_zeros(kind: Any) -> bool:
    fill = getattr(kind, "fill_value", None)
    return isinstance(fill, int | float | np.number) and fill == 0


def _column(column: Any, label: Any, name: str) -> np.ndarray:
    """Read a pandas, Polars or Arrow column, with NaN for a missing value."""
    libraries = library_of(column)
    kind = column.type if "pyarrow" in libraries else column.dtype
    if str(kind).lower().startswith(("categor", "dictionary", "enum")):
        raise FastalError(_advice(label, name, "holds categories"))
    if hasattr(kind, "pyarrow_dtype"):  # pandas around an Arrow column
        values = _arrow_values(column.array.__arrow_array__(), _place(label, name))
    elif "pyarrow" in libraries:
        values = _arrow_values(column, _place(label, name))
    elif "pandas" in libraries and kind.kind in "biufO" and column.hasnans:
        values = column.to_numpy(object if kind.kind == "O" else float, na_value=np.nan)
    else:
        values = column.to_numpy()
    return _numbers(values, label, name)


def _arrow_values(column: Any, place: str) -> np.ndarray:
    if not hasattr(column, "null_count"):  # a tensor
        return column.to_numpy()
    if hasattr(column, "chunks"):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    column = getattr(column, "storage", column)
    if not hasattr(column, "value_lengths") or column.null_count == len(column):
        return column.to_numpy(zero_copy_only=False)
    _check_lengths(column.value_lengths().fill_null(NO_VECTOR).to_numpy(), place)
    return column.flatten().to_numpy(zero_copy_only=False).reshape(len(column), -1)


def _length(cell: Any) -> int:
    is_single = isinstance(cell, str) or getattr(cell, "ndim", None) == 0
    return len(cell) if hasattr(cell, "__len__") and not is_single else NO_VECTOR


def _check_lengths(lengths: Any, place: str) -> None:
    """If any rows hold vectors, name the first whose vector is missing or of an unusual length."""
    lengths = np.asarray(lengths)
    if lengths.min() == lengths.max() or lengths.max() <= 0:
        return
    usual = np.bincount(lengths[lengths > 0]).argmax()
    row = np.argmax(lengths != usual)
    found = "no vector" if lengths[row] == NO_VECTOR else f"a vector of length {lengths[row]}"
    raise FastalError(f"row {row} of {place} holds {found}; others have length {usual}")


def _place(label: Any, name: str) -> str:
    return f"column {label!r} of {name}"


def _advice(label: Any, name: str, fault: str) -> str:
    return f"{_place(label, name)} {fault}; drop it, or encode it as numbers"


def _numbers(values: np.ndarray, label: Any, name: str) -> np.ndarray:
    """Read one column, whose cells are numbers or equally long lists of numbers."""
    if values.dtype.kind in "biuf":
        return values
    if values.dtype.kind not in "OUST":
        raise FastalError(_advice(label, name, f"holds {values.dtype} values"))
    cells: list[Any] = values.tolist()
    texts = (cell for cell in values.ravel().tolist() if isinstance(cell, str | bytes))
    text = next((t for t in texts if values.dtype == object or not _reads_as_number(t)), None)
    if text is not None:
        raise FastalError(_advice(label, name, f"holds text, such as {text[:40]!r}"))
    is_nested = bool(cells) and isinstance(cells[0], np.ndarray) and cells[0].dtype == np.float32
    try:
        return np.array(cells, np.float32 if is_nested else float)
    except (TypeError, ValueError):
        _check_lengths([_length(cell) for cell in cells], _place(label, name))
        fault = "holds neither real numbers nor lists of them"
        raise FastalError(_advice(label, name, fault)) from None


def _reads_as_number(text: str | bytes) -> bool:
    # NumPy turns every cell of a nested list into text if one cell is text.
    try:
        float(text)
    except ValueError:
        return False
    return True


def _stack(columns: list[np.ndarray], n_rows: int) -> np.ndarray:
    if len(columns) == 1 and columns[0].ndim == 2:
        return columns[0]
    return np.column_stack(columns) if columns else np.empty((n_rows, 0))

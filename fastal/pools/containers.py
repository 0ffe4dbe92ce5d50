"""Turns users' containers into a NumPy or CSR array, without importing their libraries."""

from typing import Any

import numpy as np

from .base import Rows


def library_of(X: Any) -> set[str]:
    """Name the top-level packages that define an object's class and its bases."""
    return {kind.__module__.partition(".")[0] for kind in type(X).__mro__}


def column_names(X: Any) -> list[Any]:
    """List a data frame's column names; other containers have none."""
    return list(getattr(X, "column_names" if "pyarrow" in library_of(X) else "columns", ()))


def as_matrix(X: Any, name: str = "X") -> Rows:
    """Return a two-dimensional real array, dense or CSR, that shares memory where it can."""
    if type(X) is not np.ndarray:
        X = _unwrap(X, name)
    if X.dtype.kind in "OUST" and X.ndim == 2:
        X = _stack([_numbers(X[:, j], j, name) for j in range(X.shape[1])], len(X))
    check_layout(X, name)
    return X


def check_layout(X: Any, name: str) -> None:
    """Refuse a shape or an element type that cannot be a pool."""
    if X.ndim != 2 or X.shape[1] == 0:
        raise ValueError(
            f"{name} must have two dimensions, rows and at least one column; its shape is {X.shape}"
        )
    if X.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold real numbers, not {X.dtype}")
    if not X.dtype.isnative:
        raise ValueError(f"{name} has another machine's byte order; convert it with astype")


def _unwrap(X: Any, name: str) -> Rows:
    libraries = library_of(X)
    if "scipy" in libraries:
        from scipy.sparse import csr_array

        return csr_array(X)
    if "torch" in libraries:
        if X.device.type != "cpu" or "sparse" in str(X.layout):
            raise ValueError(f"{name} must be a dense tensor on the CPU")
        # NumPy has no bfloat16.
        return (X.detach().float() if str(X.dtype) == "torch.bfloat16" else X.detach()).numpy()
    if "pandas" in libraries and X.ndim == 2:
        if X.shape[1] and all(hasattr(kind, "fill_value") for kind in X.dtypes):
            return _unwrap(X.sparse.to_coo(), name)
        if len(set(X.dtypes)) == 1 and X.dtypes.iloc[0].kind in "biuf" and X.values.dtype != object:
            return X.to_numpy()
        columns = [(label, column.to_numpy(na_value=np.nan)) for label, column in X.items()]
    elif "polars" in libraries and hasattr(X, "columns"):
        if all(kind.is_numeric() and not kind.is_decimal() for kind in X.dtypes):
            return X.to_numpy()
        columns = [(column.name, column.to_numpy()) for column in X.get_columns()]
    elif "pyarrow" in libraries and hasattr(X, "column_names"):
        columns = [(label, _arrow_values(X[label])) for label in X.column_names]
    elif libraries & {"pandas", "polars", "pyarrow"}:
        values = _arrow_values(X) if "pyarrow" in libraries else X.to_numpy()
        return _numbers(values, getattr(X, "name", None) or 0, name)
    elif np.ma.is_masked(X):
        row = np.argwhere(np.ma.getmaskarray(X))[0, 0]
        raise ValueError(f"row {row} of {name} has a masked value")
    else:
        try:
            return np.asarray(X)
        except ValueError as error:
            raise ValueError(f"the rows of {name} differ in length") from error
    return _stack([_numbers(values, label, name) for label, values in columns], len(X))


def _arrow_values(column: Any) -> np.ndarray:
    if not hasattr(column, "null_count"):  # a tensor
        return column.to_numpy()
    if hasattr(column, "chunks"):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    column = getattr(column, "storage", column)
    if hasattr(column.type, "list_size") and not column.null_count:
        return column.flatten().to_numpy(zero_copy_only=False).reshape(-1, column.type.list_size)
    return column.to_numpy(zero_copy_only=False)


def _numbers(values: np.ndarray, label: Any, name: str) -> np.ndarray:
    """Read one column, whose cells are numbers or equally long lists of numbers."""
    if values.dtype.kind in "biuf":
        return values
    cells: list[Any] = values.tolist() if values.dtype.kind in "OUST" else []
    text = next((cell for cell in cells if isinstance(cell, str | bytes)), None)
    if text is not None and values.dtype.kind != "O":
        text = next((cell for cell in cells if not _reads_as_number(cell)), None)
    if text is not None:
        raise ValueError(
            f"column {label!r} of {name} holds text, such as {text[:40]!r}; "
            "drop it, or encode it as numbers"
        )
    try:
        if values.dtype.kind in "OUST":
            is_nested = bool(cells) and isinstance(cells[0], np.ndarray)
            return np.array(cells, cells[0].dtype if is_nested else float)
    except (TypeError, ValueError):
        pass
    raise ValueError(
        f"column {label!r} of {name} must hold real numbers, or equally long lists of them"
    )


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

"""Tables that are in memory: pandas, Polars and Arrow frames, and Python's own containers."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...errors import FastalError
from ...pools.containers import library_of
from ..cells import Cells, as_column
from ..table import Table
from .arrow import arrow_column, is_dictionary
from .records import table_of

NAME = "the table"


def is_records(source: Any) -> bool:
    """Tell whether a table is a list with a dict for each row."""
    return isinstance(source, list) and bool(source) and all(isinstance(r, Mapping) for r in source)


def is_column(values: Any) -> bool:
    """Tell a collection of cells from one cell."""
    return hasattr(values, "__len__") and not isinstance(values, str | bytes)


def as_frame(source: Any) -> Any:
    """Give a Hugging Face ``Dataset`` as an Arrow table of its rows, and anything else as it is."""
    is_dataset = "datasets" in library_of(source) and hasattr(source, "num_rows")
    if is_dataset and isinstance(source, Mapping):
        raise FastalError(f"this data set has the splits {list(source)}; pass one of them")
    return source.with_format("arrow")[:] if is_dataset else source


def read_frame(source: Any) -> Table:
    """Take a frame, a dict of columns or a list of dicts."""
    source = as_frame(source)
    libraries, spelling = library_of(source), {}
    if is_records(source):
        return table_of(NAME, source, "row {}".format)
    if "pandas" in libraries and source.ndim == 2:
        spelling = source.attrs.get("spelling", {})
        pairs = list(type(source)(source).items())  # without attrs, which each column would copy
    elif isinstance(source, Mapping):
        pairs = list(source.items())
    elif "polars" in libraries and hasattr(type(source), "get_columns"):
        pairs = [(column.name, column) for column in source.get_columns()]
    elif "pyarrow" in libraries and hasattr(source, "column_names"):
        pairs = list(zip(source.column_names, source.columns, strict=True))
    else:
        raise FastalError(
            "a table is a pandas, Polars or Arrow frame, a dict of columns or a list of dicts, "
            f"not {type(source).__name__}"
        )
    lengths = {len(column) if is_column(column) else -1 for _, column in pairs}
    if len(lengths) != 1 or -1 in lengths:
        raise FastalError("a table needs columns, each a sequence of the same length")
    columns = [_in_arrow(column) for _, column in pairs]
    return Table(
        NAME,
        [str(name) for name, _ in pairs],
        list(map(_column, columns)),
        categorical={i for i, column in enumerate(columns) if is_dictionary(column)},
        spelling=spelling,
    )


def _in_arrow(column: Any) -> Any:
    """Hand a column whose type only its own library knows over to Arrow."""
    import pyarrow as pa

    libraries = library_of(column)
    if "polars" in libraries:
        return column.to_list() if str(column.dtype) == "Object" else column.to_arrow()
    if np.ma.is_masked(column):
        return pa.array(column)
    if "pandas" not in libraries or isinstance(column.dtype, np.dtype):
        return column
    values = getattr(column, "array", column)
    if "interval" in str(getattr(values, "categories", values).dtype):  # as pandas.cut gives
        return pa.array(
            [None if cell != cell else str(cell) for cell in values]
        ).dictionary_encode()
    if hasattr(values, "to_timestamp"):
        return np.asarray(values.to_timestamp())
    try:
        return pa.array(values)
    except (pa.ArrowException, TypeError, UnicodeError):  # as for sparse or mixed values
        return np.asarray(values)


def _column(column: Any) -> Cells:
    if "pyarrow" in library_of(column):
        return arrow_column(column)
    if hasattr(column, "dtype") and (array := np.asarray(column)).dtype.kind in "biufmM":
        return array
    cells = column.tolist() if hasattr(column, "tolist") else column
    return as_column([_plain(cell) for cell in cells])


def _plain(cell: Any) -> Any:
    if type(cell).__name__ in ("NAType", "NaTType"):
        return None
    return cell.item() if isinstance(cell, np.number | np.bool_) else cell

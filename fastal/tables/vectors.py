"""Columns with a vector in each cell: lists, or their text such as "[0.1, 0.2]"."""

from collections import Counter
from typing import Any

import numpy as np

from .cells import SAMPLE_ROWS, Cells, cells_of, is_missing, kind_of, text_of
from .table import Table


def vector_length(cells: Cells) -> int:
    """Give the length of a column's first vector, or 0 if it does not begin with one."""
    if kind_of(cells) not in "OT":
        return cells.shape[1] if cells.ndim == 2 else 0
    for cell in cells_of(cells[:SAMPLE_ROWS]):
        if isinstance(cell, str):
            if not cell.lstrip().startswith("[") and not is_missing(cell):
                return 0
            cell = cell.replace("...", "")  # refused later, by name
        if (vector := _vector(cell)) is None or len(vector):
            return 0 if vector is None else len(vector)
    return 0


def is_ragged(cells: Cells) -> bool:
    """Tell whether a column's first lists mostly differ in length, as lists of tags do."""
    first = cells_of(cells[:SAMPLE_ROWS])
    filled = (c for c in first if isinstance(c, list | tuple | np.ndarray) or not is_missing(c))
    lengths = Counter(len(v) for v in map(_vector, filled) if v is not None)
    return 2 * max(lengths.values(), default=0) <= lengths.total()


def read_vectors(table: Table, position: int) -> np.ndarray:
    """Stack a column's vectors, or name the row of one that is missing or unlike the rest."""
    cells = table.columns[position]
    if kind_of(cells) == "V":
        return cells
    vectors = []
    for row, cell in enumerate(cells_of(cells)):
        if (vector := _vector(cell)) is None:
            text = text_of(cell)
            fault = "a vector cut short with '...'" if "..." in text else "not a list of numbers"
            raise table.error(row, position, f"holds {{cell}}, {fault}. Save it whole.")
        vectors.append(vector)
    lengths = Counter(filter(None, map(len, vectors)))
    usual = lengths.most_common(1)[0][0] if lengths else 1
    for row, vector in enumerate(vectors):
        if len(vector) != usual:
            fault = f"has {len(vector)} values, but most rows have {usual}."
            raise table.error(row, position, f"{fault} Give every row a vector of the same length.")
    return np.array(vectors)


def _vector(cell: Any) -> np.ndarray | None:
    """Read one cell: an empty vector if it is missing, and None if it is something else."""
    try:
        if isinstance(cell, list | tuple | np.ndarray):
            vector = np.asarray(cell)
            return vector if vector.ndim == 1 and vector.dtype.kind in "biuf" else None
        if is_missing(cell):
            return np.empty(0)
        text = text_of(cell).strip()
        if text[0] + text[-1] == "[]":  # JSON has commas, and NumPy prints none
            return np.array(text[1:-1].split("," if "," in text else None), float)
    except ValueError:
        pass
    return None

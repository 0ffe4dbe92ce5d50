"""Users' values as plain lists and arrays."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ..errors import FastalError

_SURROGATE = re.compile(r"[\ud800-\udfff]")


def as_list(values: Any, name: str) -> list[Any]:
    """List the plain Python values of a flat collection, or of one lone value."""
    if isinstance(values, Mapping):
        raise FastalError(f"{name} must be a list, not a mapping; pass its keys() or its values()")
    if hasattr(values, "to_pylist"):
        values = values.to_pylist()
    elif getattr(values, "ndim", 0) > 1:
        raise FastalError(f"{name} must be flat, but its shape is {tuple(values.shape)}")
    elif hasattr(values, "tolist") and getattr(values.dtype, "kind", "O") not in "MmO":
        values = values.tolist()
        return values if isinstance(values, list) else [values]
    elif hasattr(values, "tolist") and not isinstance(values, np.ndarray | np.generic):
        values = values.tolist()
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        values = [values]
    return [
        value.item() if isinstance(value, np.generic) and value.dtype.kind not in "Mm" else value
        for value in values
    ]


def as_array(values: list[Any]) -> np.ndarray:
    """Put values in an array that gives each back as it was."""
    kinds = set(map(type, values))
    if len(kinds) == 1 and kinds <= {bool, int, float, str}:
        array = np.array(values)
        if array.tolist() == values:
            return array
    return np.fromiter(values, object, len(values))


def is_missing(label: Any) -> bool:
    """Tell whether a value is None, NaN, pandas' NA or empty text."""
    return label is None or type(label).__name__ == "NAType" or label != label or label == ""


def in_order(values: Iterable[Any]) -> list[Any]:
    """Sort values, by how they are written if they cannot be compared."""
    values = list(values)
    try:
        return sorted(values)
    except TypeError:
        return sorted(values, key=repr)


def appended(array: np.ndarray, extra: np.ndarray) -> np.ndarray:
    """Lengthen a flat array, leaving room behind it so that the next call need not copy it.

    ``array`` must own its memory, or be what this last returned.
    """
    room, size = array.base, len(array) + len(extra)
    if not isinstance(room, np.ndarray) or len(room) < size:
        room = np.empty(size + size // 4, array.dtype)
        room[: len(array)] = array
    room[len(array) : size] = extra
    return room[:size]


def check_text(values: Iterable[Any], what: str) -> None:
    """Refuse text that no file can hold, such as an emoji that was cut in half."""
    for value in values:
        if isinstance(value, tuple):
            check_text(value, what)
        elif isinstance(value, str) and not value.isascii() and _SURROGATE.search(value):
            raise FastalError(f"{what} {value!r} is not valid text: it holds half of a character")

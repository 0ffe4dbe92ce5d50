"""A column's cells as they are held, and their text.

A column is a NumPy array of numbers, truth values, times or, with two dimensions, vectors; or an
array of objects; or a long column of text, which Arrow holds in far less memory.
"""

import json
from collections.abc import Sequence
from datetime import date, datetime
from typing import Any, TypeAlias

import numpy as np

Cells: TypeAlias = Any
ArrowText: TypeAlias = Any
"""An Arrow array of strings, in which a missing cell is empty."""

SAMPLE_ROWS = 200  # enough to tell how a file is laid out
MISSING = (
    *("", "na", "n/a", "n.a.", "nan", "nat", "<na>", "null", "none", "\\n"),
    *("?", "-", "--", "–", "—", ".", "#n/a", "#div/0!", "#value!", "#num!"),
)
"""What people and programs write for "no value", in lower case."""


def as_column(cells: Sequence[Any]) -> Cells:
    """Hold Python values in an array of their type if they share one, and else as objects."""
    kinds = set(map(type, cells))
    if kinds == {float} or kinds == {bool} or (kinds == {int} and max(map(abs, cells)) < 2**63):
        return np.array(cells)
    if kinds and kinds <= {datetime, date} and not any(getattr(c, "tzinfo", None) for c in cells):
        return np.array(cells, "M8[us]")
    return np.fromiter(cells, object, len(cells))


def kind_of(column: Cells) -> str:
    """Give NumPy's letter for a column's type, with "V" for vectors and "T" for Arrow's text."""
    if not isinstance(column, np.ndarray):
        return "T"
    return "V" if column.ndim > 1 else column.dtype.kind


def cells_of(column: Cells) -> list[Any]:
    """List a column's cells as Python values."""
    kind = kind_of(column)
    if kind in "Mm":
        return column.astype(f"{kind}8[us]").tolist()
    return column.to_pylist() if kind == "T" else list(column) if kind in "fV" else column.tolist()


def text_of(cell: Any) -> str:
    """Spell a cell as a person would type it. A missing one is blank."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, list | tuple | dict | np.ndarray):
        return json.dumps(cell, ensure_ascii=False, default=_as_json)
    if cell is None or cell != cell:
        return ""
    if isinstance(cell, bool | np.bool_):
        return str(cell).lower()
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    if isinstance(cell, datetime):
        return str(cell).removesuffix(" 00:00:00")
    return str(cell).removesuffix(".0")


def _as_json(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray) else text_of(value)


def texts_of(column: Cells) -> list[str]:
    """Spell each cell of a column."""
    cells = cells_of(column)
    return cells if kind_of(column) == "T" else list(map(text_of, cells))


def is_missing(cell: Any) -> bool:
    """Tell whether a cell says that it has no value."""
    return text_of(cell).strip().lower() in MISSING


def as_text(column: Cells) -> ArrowText:
    """Spell a whole column, for Arrow's functions."""
    import pyarrow as pa

    if (kind := kind_of(column)) == "T":
        return column
    if kind in "biu":
        return pa.array(column).cast(pa.large_string())
    texts = texts_of(column)
    try:
        return pa.array(texts, pa.large_string())
    except UnicodeEncodeError:  # half of an emoji, from text that was cut short
        return pa.array([text.encode(errors="replace") for text in texts]).cast(pa.large_string())


def factorize(text: ArrowText) -> tuple[np.ndarray, ArrowText]:
    """Give each cell's place among the distinct cells, and those, so that each is read once."""
    coded = (text.combine_chunks() if hasattr(text, "chunks") else text).dictionary_encode()
    return coded.indices.to_numpy(), coded.dictionary


def matches(text: ArrowText, pattern: str) -> np.ndarray:
    """Mark the cells that match a regular expression from end to end."""
    from pyarrow import compute

    return np.asarray(compute.match_substring_regex(text, f"^(?:{pattern})$"))


def lowered(text: ArrowText) -> ArrowText:
    """Put cells in lower case with no space around them, and blank the missing ones."""
    import pyarrow as pa
    from pyarrow import compute

    text = compute.utf8_lower(compute.utf8_trim_whitespace(text))
    return compute.if_else(compute.is_in(text, pa.array(MISSING, text.type)), "", text)

"""What a label's cell holds, a class, a set of tags or a number, and whole columns of labels."""

import ast
import json
import re
import warnings
from collections.abc import Container
from typing import Any

import numpy as np

from ..errors import FastalError
from ..tables.cells import cells_of, kind_of, text_of
from ..tables.numbers import finite_numbers, scan_column
from ..tables.table import Table
from ..tables.text import fold
from .classes import class_key

NO_TAGS = "none"
INDICATOR_FAULT = "has a 0 or 1 for each tag. List the names of the tags that apply instead."
_TAG_SEPARATOR = re.compile(r"[;|\n；]")
_COMMA = re.compile(r"[,，、]")
_BARE_GAP = re.compile(r"(?<=')\s+(?=')|(?:(?<=[\d.])|(?<=True)|(?<=False))\s+(?=[\dTF][^']*$)")
MAX_LITERAL = 10_000  # characters: no label is longer, and Python's parser is slow and recursive


def unwrap(cell: Any) -> Any:
    """Give a cell as text, a number or a list, opening Label Studio's JSON and Python's lists."""
    if isinstance(cell, str):
        cell = cell.strip()
        is_tuple = cell[:2] in ("('", '("') and cell.endswith(")")
        if (cell[:1] + cell[-1:] in ("[]", "{}") or is_tuple) and len(cell) < MAX_LITERAL:
            cell = _literal(cell)
    if isinstance(cell, np.ndarray):
        cell = cell.tolist()
    if isinstance(cell, list) and len(cell) == 1 and isinstance(cell[0], dict):
        cell = cell[0]
    if isinstance(cell, dict):
        known = [cell[key] for key in ("choices", "number", "rating") if key in cell]
        cell = known[0] if known else cell
    if isinstance(cell, list | tuple | set | frozenset):
        return [text_of(tag).strip() for tag in cell]
    return "" if cell is None or cell != cell else cell


def _literal(text: str) -> Any:
    # NumPy prints ['a' 'b'], which Python would join into one tag.
    for parse in (json.loads, lambda text: ast.literal_eval(_BARE_GAP.sub(", ", text))):
        try:
            with warnings.catch_warnings(action="ignore"):
                value = parse(text)
            json.dumps(value, default=list)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
        return [] if value == {} else value
    return text


def split_tags(cell: Any, known: Container[str] = ()) -> list[str]:
    """Split an unwrapped cell. A tag whose key is `known` may contain a separator."""
    if isinstance(cell, list):
        return list(filter(None, cell))
    text = text_of(cell)
    if fold(text) == NO_TAGS and NO_TAGS not in known:
        return []
    parts = [text]
    for separator in (_TAG_SEPARATOR, _COMMA):
        parts = [p for t in parts for p in ([t] if class_key(t) in known else separator.split(t))]
    return list(filter(None, map(str.strip, parts)))


def is_indicator_row(tags: list[str]) -> bool:
    """Tell a row such as [1, 0, 1] from a list of tags, which has no repeats."""
    keys = set(map(class_key, tags))
    return len(keys) < len(tags) and (keys <= {"0", "1"} or keys <= {"true", "false"})


def format_label(label: Any) -> str:
    """Spell a label for a cell, so that it is read back the same.

    Parameters
    ----------
    label : object
        A class, a number, or a collection of tags.

    Returns
    -------
    str
        Tags are sorted and parted by semicolons, or form a JSON list where that would be unclear.
    """
    if not isinstance(label, set | frozenset | tuple | list):
        return "" if label is None else str(label)
    tags = sorted(map(str, label))
    text = "; ".join(tags)
    is_clear = text and split_tags(unwrap(text)) == tags
    return text if is_clear else json.dumps(tags, ensure_ascii=False)


def column_labels(table: Table, name: str, task: str) -> np.ndarray:
    """Read a column that has a label in every row."""
    position = table.find(name)
    column = table.columns[position]
    if task == "multilabel" and kind_of(column) == "V" and np.isin(column, (0, 1)).all():
        sets = (frozenset(np.flatnonzero(marks).tolist()) for marks in column)
        return np.fromiter(sets, object, len(column))  # it has a 0 or 1 for each tag
    is_plain = kind_of(column) in "biuf"
    cells = column.tolist() if is_plain else list(map(unwrap, cells_of(column)))
    for row, cell in enumerate(cells):
        if cell == "" or cell != cell:
            raise FastalError(
                f"{table.path}, {table.place(row)}: {name!r} is blank. Label every row."
            )
        if task == "multilabel":
            if is_indicator_row(tags := split_tags(cell)):
                raise table.error(row, position, f"holds {{cell}}, which {INDICATOR_FAULT}")
            cells[row] = frozenset(tags)
        elif isinstance(cell, list | dict):
            if isinstance(cell, dict) or len(cell) != 1:
                fault = "holds {cell}, which is not one label."
                raise table.error(row, position, fault, task="read sets of tags (multilabel)")
            cells[row] = cell[0]
    if task == "classification":
        return np.asarray(column) if is_plain else np.array(list(map(text_of, cells)))
    labels = np.fromiter(cells, object, len(cells))
    if task == "multilabel":
        return labels
    return finite_numbers(table, {position: scan_column(labels)}, None)[0]

"""Hints from the columns of a table."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ..answers.classes import class_key
from ..errors import FastalError
from ..learner.model.hint_names import class_places
from ..tables.schema import typed_frame
from ..tables.table import Table
from ..tables.text import listing

_CHANCE = re.compile(r"0\.\d+")
_CHANCES = re.compile(r"""\[\s*[-\d.]|\{(?!.*:\s*["'])""")  # not [refund] or {"label": "refund"}
_WHOLE = re.compile(r"^(-?\d+)\.0$")


def column_hints(table: Table | None, names: Sequence[str], classes: Iterable[Any] = ()) -> Any:
    """Read each row's hint, and spell it as the known ``classes`` are spelled.

    One column holds a label, a list of probabilities in the classes' order, or a JSON object of
    them by class. Or each column holds the probabilities of the class that it is named after.
    """
    if table is None:
        raise FastalError("Hints are a column of a table.", items="give one")
    class_of = {class_key(str(name)): name for name in classes}
    cells = [cell.strip() for cell in table.texts(names[0])]
    keys = {cell: class_key(cell) for cell in dict.fromkeys(cells) if cell}
    first = next(iter(keys), "")
    opening = first[0] if _CHANCES.match(first) else ""
    if len(names) > 1 or any(map(_CHANCE.fullmatch, set(keys.values()) - class_of.keys())):
        return _by_class(table, names, class_of)
    if not opening:
        # pandas saves the class 1 as 1.0 in a column with blanks.
        label_of = {cell: class_of.get(key, _WHOLE.sub(r"\1", cell)) for cell, key in keys.items()}
        return list(map(label_of.get, cells))
    parsed = [_parse(table, names[0], row, cell, opening) for row, cell in enumerate(cells)]
    named = list(dict.fromkeys(key for own in parsed for key in own))
    matrix = np.array([[own.get(key, np.nan) for key in named] for own in parsed], np.float32)
    return matrix if opening == "[" else dict(zip(named, matrix.T, strict=True))


def _by_class(table: Table, names: Sequence[str], class_of: dict[str, Any]) -> dict[str, Any]:
    frame = typed_frame(table, names, dict.fromkeys(names, "number"))
    chances = {name: frame[name].to_numpy() for name in frame}
    if len(names) > 1:
        return chances
    others = [str(name) for key, name in class_of.items() if key != class_key(names[0])]
    if len(others) in (0, len(class_of)):
        raise FastalError(
            f"{names[0]!r} holds probabilities, but of which class? Name the column after it.",
            classes="declare the classes",
        )
    return chances | dict.fromkeys(others, (1 - sum(chances.values())) / len(others))


def _parse(table: Table, name: str, row: int, cell: str, opening: str) -> dict[Any, float]:
    try:
        value = json.loads(cell or "{}")
        pairs = enumerate(value) if cell[:1] == opening == "[" else value.items()
        return {key: float(chance) for key, chance in pairs}
    except (ValueError, TypeError, AttributeError, RecursionError):
        raise FastalError(
            f"{table.place(row)}: the hint {listing([cell])} in {name!r} is neither a label "
            "nor probabilities written as the others are."
        ) from None


def hints_at(hints: Any, rows: np.ndarray) -> Any:
    """Keep some rows of what `column_hints` gave."""
    if isinstance(hints, dict):
        return {name: column[rows] for name, column in hints.items()}
    return hints[rows] if isinstance(hints, np.ndarray) else [hints[row] for row in rows]


def check_hints(hints: Any, classes: Sequence[Any]) -> None:
    """Refuse hints that name none of the declared classes, which would silently do nothing."""
    if isinstance(hints, np.ndarray) or not classes:
        return
    names = [str(name) for name in dict.fromkeys(hints) if name is not None]
    if max(class_places(tuple(names), tuple(classes)), default=-1) < 0:
        raise FastalError(
            f"No hint names a class. The hints name {listing(names, 5) or 'nothing'}, and "
            f"the classes are {listing(classes, 5)}."
        )

"""How earlier versions read tables, for what they saved.

A campaign that still points at a table is converted once: its fingerprint shows which reading is
right, and its features are then written beside it. A saved encoder keeps its categories' keys.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

import numpy as np

from .cells import Cells, kind_of, texts_of
from .names import LEAST_COUNTED, is_id_or_label
from .numbers import Scan, scan_column
from .schema import EXACT_DIGITS, category_key
from .table import HIDDEN, Table
from .text import fold

LEGACY_READINGS = ("pandas 3.1", "pandas 3.0")
"""Format 1 took pandas' rounding. Versions before 3.0 round as it does, and later ones as 3.1."""

FORMAT_2 = "fastal 0.2"
FIRST_MISSING = ("", "?", "na", "n/a", "#n/a", "<na>", "nan", "nat", "none", "null")
"""The words for a missing category in that version."""

KEPT_DIGITS = 17  # by pandas 3.0, leading zeros included
_PARTS = re.compile(r"\s*([+-]?)(\d*)\.?(\d*)(?:[eE]([+-]?\d+))?\s*")
_POWERS = [float(f"1e{power}") for power in range(309)]


def legacy_columns(table: Table, free: list[int], kept: set[int], reading: str) -> list[int]:
    """Choose among the ``free`` columns as an earlier version did."""

    def is_feature(position: int) -> bool:
        name, column = table.given_names[position], table.columns[position]
        if table.set_aside.get(position, HIDDEN) != HIDDEN:
            return False
        if is_id_or_label(name):
            return reading != FORMAT_2 and fold(name) in ("rowname", "rownames")
        if position != free[0] or len(column) < LEAST_COUNTED or kind_of(column) == "b":
            return True
        values = scan_column(column).values
        return not (values[0] in (0, 1) and (np.diff(values) == 1).all())

    return [position for position in free if position in kept or is_feature(position)]


def scan_legacy(column: Cells, reading: str) -> Scan:
    """Read a column as an earlier version did. In format 1, any mark was a decimal mark."""
    if reading == FORMAT_2 or kind_of(column) not in "OT":
        return scan_column(column)
    texts = [text.replace(",", ".") for text in texts_of(column)]
    scan = scan_column(np.array(texts, object))
    if reading == "pandas 3.0" and re.search("[.eE]", "".join(texts)):
        for row in np.flatnonzero(np.isfinite(scan.values)).tolist():
            if parts := _PARTS.fullmatch(texts[row]):
                scan.values[row] = _round_stepwise(*parts.groups(""))
    return Scan(scan.values, bad=scan.bad)


def _round_stepwise(sign: str, whole: str, fraction: str, exponent: str) -> float:
    """Gather the digits in a float and scale it, rounding at each step, as pandas 3.0 does."""
    digits = (whole + fraction)[:KEPT_DIGITS]
    value = float(digits[:EXACT_DIGITS])
    for digit in digits[EXACT_DIGITS:]:
        value = value * 10 + int(digit)
    power, top = int(exponent or 0) + len(whole) - len(digits), len(_POWERS) - 1
    if power > 0:
        value *= _POWERS[min(power, top)]
    elif power < -top:
        value = value / _POWERS[min(-power - top, top)] / _POWERS[top]
    else:
        value /= _POWERS[-power]
    return -value if sign == "-" else value


def earlier_category_keys(text: str) -> Iterator[str]:
    """Yield the keys that fastal 0.2 may have given a cell, which depended on its Python type."""
    yield category_key(text, FIRST_MISSING, None)
    yield str(text.encode()).casefold()
    with suppress(ValueError, TypeError):
        value = json.loads(text)
        yield ascii(value).casefold()
        yield (
            repr(float(np.float32(value)))
            if isinstance(value, float)
            else str(tuple(value)).casefold()
        )
    with suppress(ValueError):
        yield str(moment := datetime.fromisoformat(text))
        yield str(np.datetime64(moment.replace(tzinfo=None), "ns").astype(int))
    if ":" in text:
        yield category_key(str(scan_column(np.array([text], object)).values[0]))

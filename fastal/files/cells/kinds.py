"""Choosing each column's kind from its cells, and parsing the table to match."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ...checks import check_choice
from .._text import listing
from .dates import scan_dates
from .grid import SAMPLE_ROWS, Column, Grid, text_of, texts_of
from .numbers import Scan, is_missing, scan_numbers, settle_doubts
from .vectors import is_ragged, read_vectors, vector_length

KINDS = ("number", "date", "vector", "text")
# With this many different numbers for each different word, the words are slips, not categories.
NUMBERS_PER_SLIP = 20
NUMBERS_FOR_ONE_SLIP = 5  # where the word is in a single cell
# Leading zeros, and more digits than a float keeps. Spaces that could cross lines would take the
# square of a run of blank cells.
_CODE = re.compile(r"\n[^\S\n]*+'?(0\d++|\d{17,}+)[^\S\n]*+\n")


def typed_frame(
    grid: Grid,
    names: Sequence[str],
    kinds: Mapping[str, str],
    decimal: str | None,
    dayfirst: bool | None,
) -> Any:
    """Do the work of `TableFile.frame`."""
    import pandas as pd

    forced = {grid.find(name): check_choice(kind, name, KINDS) for name, kind in kinds.items()}
    positions = {name: grid.find(name) for name in names}
    numbers, dates, values = {}, {}, {}
    chosen = {}
    for name, i in positions.items():
        cells, kind = grid.columns[i], forced.get(i)
        if not kind and all(map(is_missing, cells)):
            kind = "text"  # which a later file cannot contradict
        if kind == "vector" or (not kind and vector_length(cells) and not is_ragged(cells)):
            chosen[name], values[i] = "vector", _objects(list(read_vectors(grid, i)))
        elif kind in (None, "number") and (scan := _as_numbers(grid, i, kind)):
            chosen[name], numbers[i] = "number", scan
        elif kind in (None, "date") and (readings := _as_dates(grid, i, kind)):
            chosen[name], dates[i] = "date", readings
        else:
            chosen[name] = "text"
            values[i] = _objects([text if text.strip() else None for text in texts_of(cells)])
    decimal = settle_doubts(grid, numbers, decimal)
    dayfirst = _settle_order(grid, dates, dayfirst)
    values |= {i: scan.values.astype(float) for i, scan in numbers.items()}
    values |= {i: ways.get(bool(dayfirst), next(iter(ways.values()))) for i, ways in dates.items()}
    columns = {name: values[i] for name, i in positions.items()}
    frame = pd.DataFrame(
        # pandas would make text its own type, in which a missing cell is NaN.
        {n: pd.Series(v, dtype=object) if v.dtype == object else v for n, v in columns.items()},
        index=range(grid.n_rows),
    )
    spelling = {"columns": list(names), "kinds": chosen, "decimal": decimal, "dayfirst": dayfirst}
    frame.attrs["spelling"] = spelling
    return frame


def _objects(cells: list[Any]) -> np.ndarray:
    return np.fromiter(cells, object, len(cells))


def _as_numbers(grid: Grid, position: int, kind: str | None) -> Scan | None:
    """Read a column as numbers if that is its kind, or if its cells say so."""
    cells = grid.columns[position]
    if not kind and not _may_be_numbers(cells):
        return None
    scan = scan_numbers(cells, truth=bool(kind))
    if not scan.bad:
        return scan
    words = {text_of(cells[row]) for row in scan.bad}
    least = NUMBERS_PER_SLIP * len(words) if scan.bad[1:] else NUMBERS_FOR_ONE_SLIP
    if not kind and len(set(texts_of(cells))) - len(words) < least:
        return None
    fault = f"holds {listing([text_of(cells[scan.bad[0]])])}, not a number. Correct or clear it."
    remedies = {"categories": "take the column as categories", "ignore": "leave it out"}
    raise grid.error(scan.bad[0], position, fault, **({} if kind else remedies))


def _may_be_numbers(cells: Column) -> bool:
    if isinstance(cells, np.ndarray) and cells.dtype != object:
        return cells.dtype.kind in "iuf" and cells.ndim == 1
    sample = cells[:: 1 + len(cells) // SAMPLE_ROWS]
    if 2 * len(scan_numbers(sample).bad) > len(sample):
        return False
    return not _CODE.search("\n".join(["", *[c for c in cells if isinstance(c, str)], ""]))


def _as_dates(grid: Grid, position: int, kind: str | None) -> dict[bool, np.ndarray]:
    """Give a column's dates for each value of `dayfirst` under which all its cells are dates."""
    cells = grid.columns[position]
    monthly, bad = scan_dates(cells, dayfirst=False)
    is_open = any(isinstance(cell, str) and not cell[:4].isdigit() for cell in cells)
    daily, other_bad = scan_dates(cells, dayfirst=True) if is_open else (monthly, bad)
    if kind and bad is not None and other_bad is not None:
        row = max(bad, other_bad)
        fault = f"holds {listing([text_of(cells[row])])}, not a date like the rest."
        raise grid.error(row, position, f"{fault} Write it as 2024-12-31, or clear it.")
    ways = (False, monthly, bad), (True, daily, other_bad)
    return {dayfirst: dates for dayfirst, dates, row in ways if row is None}


def _settle_order(
    grid: Grid, dates: dict[int, dict[bool, np.ndarray]], dayfirst: bool | None
) -> bool | None:
    """Tell whether days come first, by the file's own dates or else by `dayfirst`."""
    proved = {way for ways in dates.values() if len(ways) == 1 for way in ways}
    if len(proved) == 1:
        return proved.pop()
    for position, ways in dates.items():
        if dayfirst is None and len(ways) == 2:
            for row in np.flatnonzero(ways[True].view("i8") != ways[False].view("i8"))[:1]:
                raise grid.error(
                    row,
                    position,
                    f"holds {listing([grid.columns[position][row]])}, with either the day or the "
                    "month first. Save dates as 2024-12-31.",
                    dayfirst="say which",
                )
    return dayfirst

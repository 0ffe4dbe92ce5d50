"""Delimited text that holds a pool, which may have no header or be parted by spaces."""

import re
from dataclasses import replace
from itertools import islice

import numpy as np

from ...errors import FastalError
from ..cells import SAMPLE_ROWS
from ..names import is_id_or_label
from ..numbers import is_number
from ..table import UNNAMED, Table
from ..text import FilePath, reading
from .delimited import Layout, find_layout
from .header import header_doubt

# A first row this many ranges away from every column's other values is not one of them.
OUTLYING_RANGES = 3
_BARE = re.compile(r"(?ai)[+-]?((\d+[.,]?\d*|\.\d+)(e[+-]?\d+)?|nan|inf)")


def read_numeric_text(path: FilePath, guess: bool) -> Table:
    """Read a pool's cells. Unnamed columns are called by position, from 1.

    With `guess`, a first row of numbers is data, and no doubt about the layout is raised.
    """
    layout = (not guess and _spaced_layout(path)) or find_layout(path, guess=guess)
    first, sample = layout.header, layout.sample()
    if not sample:
        raise FastalError(f"{path} has no rows below line {layout.offset}.")
    if not guess:  # np.savetxt writes its header as a comment
        first = [first[0].removeprefix("# "), *first[1:]]
    is_header = _is_header(replace(layout, header=first), sample, guess)
    if not (is_header or guess):
        _refuse_short_header(layout)
    names = [name if name and is_header else str(i) for i, name in enumerate(first, 1)]
    layout = replace(layout, header=names, offset=layout.offset - (not is_header))
    table = layout.read()
    blank = [i for i, name in enumerate(first) if not name]
    table.set_aside = {i: UNNAMED for i in blank if is_header or not any(row[i] for row in sample)}
    return table


def _refuse_short_header(layout: Layout) -> None:
    """Refuse rows just under several names, as when decimal commas have split their cells."""
    with reading(layout.path) as stream:
        above = ["", *islice(stream, layout.offset - 1)][-1]
    names = [name for name in above.split(layout.separator) if name.strip()]
    if names[1:] and not above.startswith("#"):
        raise FastalError(
            f"{layout.path}, line {layout.offset}: {len(layout.header)} cells, under only "
            f"{len(names)} names. With decimal commas, part the columns by semicolons or tabs."
        )


def _spaced_layout(path: FilePath) -> Layout | None:
    """Recognise columns of numbers parted by spaces, as np.savetxt writes them."""
    with reading(path) as stream:
        lines = [(n, line) for n, line in enumerate(islice(stream, SAMPLE_ROWS), 1) if line.strip()]
    if any("\t" in line for _, line in lines):
        return None
    rows = [line.split() for _, line in lines]
    is_data = ["," not in line and all(map(_BARE.fullmatch, line.split())) for _, line in lines]
    start = is_data.index(True) if any(is_data) else 0
    if not lines or not all(is_data[start:]) or len(rows[start]) < 2:
        return None
    if start:
        number, line = lines[start - 1]
        if len(names := line.removeprefix("#").split()) == len(rows[start]):
            return Layout(path, " ", names, number)
        if not line.startswith("#"):
            return None  # one column of numbers such as 1 200
    return Layout(path, " ", rows[start], lines[start][0])


def _is_header(layout: Layout, sample: list[list[str]], guess: bool) -> bool:
    """Judge the first row by those of its cells that stand above numbers."""
    first, is_numeric = layout.header, _BARE.fullmatch if guess else _is_numeric
    above = [i for i, name in enumerate(first) if name and is_numeric(sample[0][i].strip())]
    numbers = [first[i] for i in above if is_numeric(first[i])]
    if not numbers or any(map(is_id_or_label, first)):
        return True
    # pandas calls the columns of a bare array 0, 1, 2, ...
    counts = len(numbers) > 1 and numbers == [str(i) for i in range(len(numbers))]
    if counts and (not first[0] or any("." in cell for cells in sample for cell in cells)):
        return True
    if counts or len(numbers) < len(above) or (not guess and _stands_apart(first, sample, above)):
        raise header_doubt(f"{layout.path}, line {layout.offset}", first)
    return False


def _is_numeric(text: str) -> bool:
    return bool(_BARE.fullmatch(text)) or is_number(text)


def _stands_apart(first: list[str], sample: list[list[str]], columns: list[int]) -> bool:
    """Tell whether a row of numbers is unlike those below it, as years or wavelengths are."""
    try:
        rows = [
            [row[i].replace(",", ".") for i in columns[:SAMPLE_ROWS]] for row in [first, *sample]
        ]
        values = np.array(rows, float)
    except ValueError:
        return False
    own, rest = values[0], values[1:]
    if not np.isfinite(values).all() or len(set(own)) < len(own):
        return False
    is_whole = values == values.round()
    if is_whole[0].all() and not is_whole[1:].any():
        return True
    steps = np.diff(values)
    is_even = np.isclose(steps, steps[:, :1])
    if len(own) > 2 and is_even[0].all() and not is_even[1:].all(axis=1).any():
        return True
    low, high = rest.min(axis=0), rest.max(axis=0)
    margin = OUTLYING_RANGES * np.where(high > low, high - low, np.abs(high) + 1)
    return bool(((own < low - margin) | (own > high + margin)).all())

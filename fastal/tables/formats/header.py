"""Finding a table's header among titles and notes, and refusing rows that are not data."""

import re
from collections.abc import Collection, Iterable, Sequence

import numpy as np

from ...errors import FastalError
from ..cells import is_missing, kind_of, matches, texts_of
from ..numbers import is_number
from ..table import Table
from ..text import fold, listing

Wanted = Sequence[Collection[str]]
"""Groups of names. The header has one of each group's."""

N_COMPARED = 20
"""A row at the top is judged by so many below it."""
_TOTALS = ("total", "totals", "grand total", "sum")
_NUMERAL = re.compile(r"\s*-?\d[\d.,]*\s*")
_VALUE = re.compile(r"\s*[-+($£€]?\d[\d\s.,:/%)+TZ-]*")  # a number, a date or a time


def find_wanted(rows: Iterable[Sequence[str]], wanted: Wanted) -> int | None:
    """Find the first row that has the wanted names."""
    groups = [set(map(fold, group)) for group in wanted]
    for number, cells in enumerate(rows if groups else ()):
        names = set(map(fold, cells))
        if all(names & group for group in groups):
            return number
    return None


def _heads_numbers(rows: Sequence[Sequence[str]], pair: list[int], width: int) -> bool:
    """Tell whether one row is all names and the next has a number, as under names of groups."""
    marks = [[_NUMERAL.fullmatch(c) for c in rows[number] if c.strip()] for number in pair]
    return len(marks) == 2 and len(marks[0]) == width and not any(marks[0]) and any(marks[1])


def find_header(rows: Sequence[Sequence[str]], width: int) -> int:
    """Find the first row that is neither empty nor a title above a table of this width."""
    filled = [[i for i, cell in enumerate(cells) if cell.strip()] for cells in rows]
    used = [number for number, cells in enumerate(filled) if cells]
    width = min(width, max(filled[number][-1] + 1 for number in used))  # trailing separators
    for rank, number in enumerate(used):
        own, below = filled[number], used[rank + 1 :]
        is_lone = len(own) == 1 and not own[0] == 1 == width - 1  # not pandas' ",text"
        # Notes of several cells end short of the table's edge, and a gap parts them from it.
        edge = next((n for n in below if filled[n][-1] >= width - 1), number)
        is_note = own[-1] < width - 1 and not all(filled[number:edge])
        is_group = len(own) + (own[0] > 0) < width and _heads_numbers(rows, below[:2], width)
        if not (is_lone or is_note or is_group or len(rows[number]) < width - 1):
            # One remark beside a single column does not make the rows above it titles.
            is_table = 2 * sum(len(filled[n]) >= min(len(own), 2) for n in below) >= len(below)
            return number if is_table else used[0]
    return used[0]


def count_extra_headers(rows: Sequence[Sequence[str]]) -> int:
    """Count the first rows that Qualtrics adds under the header: questions, and its own ids."""
    for number, cells in enumerate(rows[:2], 1):
        if any(cells) and all(cell.startswith('{"ImportId"') for cell in cells if cell):
            return number
    return 0


def refuse_second_header(table: Table) -> None:
    """Refuse a first row with words above numbers or dates, such as units or questions."""
    words, n_filled = [], 0
    for column in table.columns:
        first, _, *below = [*texts_of(column[:N_COMPARED]), "", ""]
        filled = [cell for cell in below if not is_missing(cell)]
        n_filled += bool(first.strip())
        if len(filled) > 2 and all(map(_VALUE.fullmatch, filled)) and not is_missing(first):
            if _VALUE.fullmatch(first) or is_number(first):
                return
            words.append(first)
    # One word, such as "unknown", may stand for missing values in a real row.
    is_alone = len(words) == n_filled and len(table.columns) > 1
    if len(set(words)) > 1 or (words and (is_alone or fold(words[0]).endswith("response"))):
        raise FastalError(
            f"{table.path}, {table.place(0)}: {listing(sorted(set(words)), 3)} above numbers looks "
            "like a second header. Keep one row of names, and delete the others."
        )


def refuse_repeated_header(table: Table) -> None:
    """Refuse a row that repeats the header, as where files were joined end to end."""
    rows = np.arange(len(table))
    for name, column in zip(table.given_names, table.columns, strict=True):
        if (kind := kind_of(column)) not in "OT" or len(table.columns) < 2 or not len(rows):
            return
        cells = column if len(rows) == len(column) else column.take(rows)
        if kind == "T":
            rows = rows[matches(cells, r"\x{feff}?" + "".join(f"\\x{{{ord(c):x}}}" for c in name))]
        else:
            rows = rows[[text.lstrip("\ufeff") == name for text in texts_of(cells)]]
    if len(rows):
        raise FastalError(
            f"{table.path}, {table.place(rows[0])}: this repeats the header. Delete it."
        )


def refuse_data_header(table: Table) -> None:
    """Refuse a header that could be data: numbers, and words that recur in their columns."""
    names = {i: name for i, name in enumerate(table.given_names) if name}
    words = [i for i, name in names.items() if not is_number(name)]
    # pandas calls the columns of a bare array 0, 1, 2, ...
    if len(words) == len(names) or list(names.values()) == list(map(str, range(len(names)))):
        return
    if all(names[i] in texts_of(table.columns[i]) for i in words):
        raise header_doubt(str(table.path), table.given_names)


def header_doubt(place: str, cells: list[str]) -> FastalError:
    """Word the refusal of a first row that could be read either way."""
    return FastalError(
        f"{place}: {listing(cells, 5)} could be a header or a row. Give the columns a header of "
        "names that are not numbers, such as x1, x2."
    )


def refuse_totals(table: Table) -> None:
    """Refuse a last row that sums up the others."""
    cells = (texts_of(column[len(table) - 1 :])[0].strip() for column in table.columns)
    last = list(filter(None, cells))
    is_named = bool(last[1:]) and last[0].lower().rstrip(":") in _TOTALS
    if is_named and all(map(is_number, last[1:])) and _is_once(table, last[0]):
        place = f"{table.path}, {table.place(len(table) - 1)}"
        raise FastalError(f"{place}: {last[0]!r} looks like a row of totals. Delete it.")


def _is_once(table: Table, text: str) -> bool:
    return texts_of(table.columns[0]).count(text) == 1

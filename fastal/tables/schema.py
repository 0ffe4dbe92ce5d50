"""Which of a table's columns are features and of what kind, and their values."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..errors import FastalError
from . import dates, numbers
from .cells import (
    MISSING,
    SAMPLE_ROWS,
    Cells,
    as_text,
    factorize,
    is_missing,
    kind_of,
    matches,
    texts_of,
)
from .names import FEW_ROWS, counts_rows, is_id_or_label
from .table import HIDDEN, Table
from .text import fold
from .vectors import is_ragged, read_vectors, vector_length

KINDS = ("number", "category", "date", "vector", "text", "image")

# Reasons to leave a column out. Each follows "it". First come the roles that a user gives.
ID, LABEL, HINT, IGNORED = "holds the ids", "holds the labels", "holds hints", "is ignored"
ROLES = (ID, LABEL, HINT, HIDDEN, IGNORED)
NAMED = "is named like an id or a label"
COUNTER = "numbers the rows, like an id"
CONSTANT = "has one value"
PROSE = "holds free text"
DISTINCT = "has another value in most rows, like an id"
MIXED = "mixes numbers or dates with other text"

MOST_CATEGORIES = 100
"""Rarer values share one feature: a few hundred labels say nothing about each of them."""
N_SAMPLED, LONG = 2000, 50_000
PROSE_WORDS = 5
"""Names and addresses are shorter than this on average, and sentences are longer."""
MOST_STRAY_WORDS, NUMBERS_PER_WORD, NUMBERS_FOR_ONE_CELL = 3, 8, 5
"""A few words such as "unknown" count as missing, among so many different numbers for each."""
EXACT_DIGITS = 15  # a float keeps no more, so longer codes stay text
_DATE_LIKE = re.compile(r"\d{1,4}([-/.])\d\d?\1\d{1,4}\b")
_CODE = r"\s*'?(?:0\d+|\d{17,})\s*"


@dataclass(frozen=True)
class Schema:
    """How a table's columns are taken, as plain JSON values.

    Attributes
    ----------
    kinds : dict
        One of `KINDS` for each feature, in the table's order.
    left_out : dict
        For each other column, its role or the reason.
    decimal, dayfirst
        How the table spells numbers and dates, if that is known.
    """

    kinds: dict[str, str]
    left_out: dict[str, str] = field(default_factory=dict)
    decimal: str | None = None
    dayfirst: bool | None = None


class Numbers(NamedTuple):
    """Floats, of which NaN is missing, and the first row of each word that is no number."""

    values: np.ndarray
    words: dict[str, int]


class Categories(NamedTuple):
    """Each cell's place among the distinct ``texts``."""

    codes: np.ndarray
    texts: list[str]


def infer_schema(
    table: Table, named: Iterable[tuple[str, str]] = (), keep: Iterable[str] = ()
) -> Schema:
    """Choose each column's kind: as the user says, or else by its name and its cells.

    ``named`` pairs columns with one of `KINDS` or `ROLES`. A kind overrules a role, except that of
    being ignored. The columns in ``keep`` are features, whatever they look like.
    """
    chosen = choose_columns(table, named, keep)
    kept = set(map(table.find, keep))
    free = [position for position, choice in chosen.items() if choice is None]
    for position, guess in zip(free, _each(table, _guess, free), strict=True):
        if position in kept and guess not in (*KINDS, CONSTANT):
            guess = "number" if guess == COUNTER else "category"
        chosen[position] = guess
    pairs = [(table.names[position], str(choice)) for position, choice in chosen.items()]
    kinds = {name: choice for name, choice in pairs if choice in KINDS}
    left_out = {name: choice for name, choice in pairs if choice not in KINDS}
    return Schema(kinds, left_out)


def _each(table: Table, function: Callable[[Table, int], Any], positions: list[int]) -> list[Any]:
    """Apply a function to some columns: side by side if they are long, as Arrow frees the GIL."""
    from ..threads import map_threads  # which loads SciPy

    return map_threads(partial(function, table), positions, None if len(table) > LONG else 1)


def choose_columns(
    table: Table, named: Iterable[tuple[str, str]], keep: Iterable[str]
) -> dict[int, str | None]:
    """Give each column its kind or the reason to leave it out, or None if its cells must decide."""
    given: dict[int, str] = {}
    kept = set(map(table.find, keep))
    for name, choice in sorted(named, key=lambda pair: pair[1] not in KINDS):
        for position in [table.find(name)] if choice in KINDS else table.find_all(name):
            if position in kept and choice in (HINT, HIDDEN):
                continue
            first = given.setdefault(position, choice)
            if first in KINDS and first != choice and choice in (*KINDS, IGNORED):
                raise FastalError(f"column {name!r} is named in two ways; choose one")
    free = {fold(name): i for i, name in enumerate(table.names) if i not in given}
    if {"x", "y", "z"} <= free.keys():
        kept.add(free["y"])
    elif {"x", "y"} <= free.keys() and free["y"] not in kept:
        raise FastalError(
            f"{table.path}: column 'y' could be a coordinate or the labels.",
            keep="use it as a feature",
            ignore="leave it out",
        )

    def choice_for(position: int) -> str | None:
        if position in given or position in kept:
            return given.get(position)
        is_named = is_id_or_label(table.given_names[position])
        return table.set_aside.get(position, NAMED if is_named else None)

    return {i: choice_for(i) for i in range(len(table.names)) if not table.is_filler(i)}


def value_kind(table: Table, position: int) -> str | None:
    """Tell whether a column holds numbers, dates or vectors, by any spelling."""
    column = table.columns[position]
    if vector_length(column) and not is_ragged(column):
        return "vector"
    if (kind := kind_of(column)) in "bfmM":
        return {"b": None, "M": "date"}.get(kind, "number")
    if kind in "iu":
        return "number" if column.max() < 10**16 else None
    sample = column[:: len(column) // SAMPLE_ROWS + 1]
    if 2 * len(numbers.scan_column(sample).bad) <= len(sample) and _holds_numbers(table, position):
        return "number"
    if None in dates.scan_column(sample).unread:
        scan = dates.scan_dates(table, position)
        is_given = any(not np.isnat(reading).all() for reading in scan.readings)
        return "date" if None in scan.unread and is_given and not _has_codes(column) else None
    return None


def _holds_numbers(table: Table, position: int) -> bool:
    scan, column = numbers.scan_numbers(table, position), table.columns[position]
    if len(scan.truths) or np.isnan(scan.values).all() or _has_codes(column):
        return False
    if not len(scan.bad):
        return True
    words = _words(column, scan.bad)
    # Cells such as "<0.5" are values, so only a rare slip of that kind may count as missing.
    n_with_digits = matches(as_text(column.take(scan.bad)), r".*\d.*").sum()
    if n_with_digits > max(n_words := len(words), len(column) // 100):
        return False
    least = NUMBERS_PER_WORD * n_words if len(scan.bad) > 1 else NUMBERS_FOR_ONE_CELL
    return n_words <= MOST_STRAY_WORDS and len(np.unique(scan.values)) - 1 >= least


def _has_codes(column: Cells) -> bool:
    """Look for leading zeros, and more digits than a float keeps."""
    if kind_of(column) == "O":
        column = np.array([cell for cell in column if isinstance(cell, str | int)], object)
    return bool(matches(as_text(column), _CODE).any())


def _guess(table: Table, position: int) -> str:
    """Name the kind of a column, or the reason to leave it out."""
    column, kind = table.columns[position], value_kind(table, position)
    if kind == "vector":
        return kind
    if kind and position not in table.categorical:
        is_number = kind == "number"
        scan: Any = (numbers.scan_numbers if is_number else dates.scan_dates)(table, position)
        values = scan.values if is_number else scan.readings[scan.unread[1] is None].view("i8")
        if (values == values[0]).all() or np.isnan(values).all():
            return CONSTANT
        is_counter = (
            is_number and not len(scan.times) and counts_rows(table.names[position], values)
        )
        return COUNTER if is_counter else kind
    codes, distinct = table.scan(position, _coded)
    # Sorted, so that the order of the rows changes nothing.
    sample = distinct.sort()[:: len(distinct) // N_SAMPLED + 1].to_pylist()
    if len(distinct) < N_SAMPLED and len(set(map(category_key, sample))) < 2:
        return CONSTANT
    texts = [text for text in sample if not is_missing(text)]
    n_known = len(codes) - int(matches(distinct, r"\s*")[codes].sum())
    is_varied, is_many = len(distinct) > n_known / 2, len(distinct) > MOST_CATEGORIES
    if np.mean(list(map(_n_words, texts))) >= PROSE_WORDS:
        return PROSE if is_varied or is_many else "category"
    n_values = sum(numbers.is_number(text) or bool(_DATE_LIKE.match(text)) for text in texts)
    if is_many and 2 * n_values > len(texts) and not _has_codes(column):
        return MIXED
    return DISTINCT if is_varied and n_known >= FEW_ROWS else "category"


def _n_words(text: str) -> float:
    # Chinese, Japanese and Thai put no spaces between words, which have about two characters.
    unspaced = re.findall("[\u0e00-\u0e7f\u3040-\u9fff]", text[:200])
    return len(text[:200].split()) + len(unspaced) / 2


def category_key(text: str, missing: Iterable[str] = MISSING, form: Any = "NFKC") -> str:
    """Spell alike the cells that are one category, such as 7, 7.0 and " 7". Missing is ""."""
    text = (unicodedata.normalize(form, text) if form else text).strip().casefold()
    if text in missing:
        return ""
    try:
        is_exact = len(text) <= EXACT_DIGITS and "_" not in text
        return repr(float(text) + 0.0).removesuffix(".0") if is_exact else text
    except ValueError:
        return text


def _coded(column: Cells) -> tuple[np.ndarray, Any]:
    return factorize(as_text(column))


def _words(column: Cells, rows: np.ndarray) -> dict[str, int]:
    """Give the first of some rows that holds each word."""
    codes, distinct = _coded(column.take(rows))
    first = rows[np.unique(codes, return_index=True)[1]].tolist()
    pairs = zip(map(category_key, distinct.to_pylist()), first, strict=True)
    return dict(reversed(list(pairs)))


def parse(table: Table, schema: Schema, **stated: Any) -> tuple[dict[str, Any], Schema]:
    """Give the values of a schema's features, and the schema with the table's spelling.

    ``decimal`` and ``dayfirst`` may be stated, for cells that leave them in doubt. The values are
    `Numbers`, `Categories`, an array of times, a matrix of vectors, or a column of texts or paths.
    """
    positions = {name: table.find(name) for name in schema.kinds}
    stated = table.spelling | {key: value for key, value in stated.items() if value is not None}

    def of_kind(kind: str) -> list[int]:
        return [positions[name] for name, own in schema.kinds.items() if own == kind]

    scans = dict(
        zip(own := of_kind("number"), _each(table, numbers.scan_numbers, own), strict=True)
    )
    floats, decimal = numbers.settle_numbers(table, scans, stated.get("decimal"), schema.decimal)
    dated = {i: dates.scan_dates(table, i) for i in of_kind("date")}
    times, dayfirst = dates.settle_dates(table, dated, stated.get("dayfirst"), schema.dayfirst)
    values: dict[int, Any] = dict(times)
    for i, scan in scans.items():
        words = _words(table.columns[i], scan.bad) if len(scan.bad) else {}
        values[i] = Numbers(floats[i].astype(float, copy=False), words)
    for i in of_kind("category"):
        codes, distinct = table.scan(i, _coded)
        values[i] = Categories(codes, distinct.to_pylist())
    values |= {i: read_vectors(table, i) for i in of_kind("vector")}
    values |= {i: table.columns[i] for i in of_kind("text") + of_kind("image")}
    found = {name: values[position] for name, position in positions.items()}
    return found, replace(schema, decimal=decimal, dayfirst=dayfirst)


def _frame_kind(table: Table, position: int) -> str:
    """Leave times of day and durations as text, which is more use to a reader than seconds."""
    kind = value_kind(table, position) or "text"
    return "text" if kind == "number" and len(numbers.scan_numbers(table, position).times) else kind


def typed_frame(table: Table, names: Iterable[str], kinds: Mapping[str, str], **stated: Any) -> Any:
    """Give some columns as a pandas frame of numbers, dates, vectors and text."""
    import pandas as pd

    forced = {table.find(name): kind for name, kind in kinds.items()}
    positions = {name: table.find(name) for name in names}
    chosen = {name: forced.get(i) or _frame_kind(table, i) for name, i in positions.items()}
    values, schema = parse(table, Schema(chosen), **stated)
    for name, kind in chosen.items():
        if kind == "number":
            if values[name].words and positions[name] in forced:
                row = min(values[name].words.values())
                raise table.error(row, positions[name], "holds {cell}, not a number.")
            values[name] = values[name].values
        elif kind != "date":
            cells = values[name] if kind == "vector" else texts_of(values[name])
            cells = [None if isinstance(cell, str) and not cell.strip() else cell for cell in cells]
            values[name] = pd.Series(cells, dtype=object)  # or a missing text would be NaN
    frame = pd.DataFrame(values, index=range(len(table)))
    spelling = {"decimal": schema.decimal, "dayfirst": schema.dayfirst}
    frame.attrs["spelling"] = {"columns": list(chosen), "kinds": chosen, **spelling}
    return frame

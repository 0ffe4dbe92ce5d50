"""Numbers as people write them: decimal commas, thousands marks, currencies, times and gaps."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from numbers import Number
from typing import Any

import numpy as np

from ..errors import FastalError
from .cells import SAMPLE_ROWS, ArrowText, Cells, as_text, factorize, kind_of, lowered, matches
from .table import Table

MAX_LENGTH = 400  # of a number's text: a float has at most 309 digits before the point

_NARROW = str.maketrans("０１２３４５６７８９．，＋－％−\xa0\u202f\u2009", "0123456789.,+-%-   ")
_CURRENCY = "[$£€¥₹]"


def _pattern(decimal: str, group: str) -> str:
    """Match a number in lower case. Python's re and Arrow's RE2 both read this."""
    groups = "|".join(rf"(?:[{mark}]\d{{3}})+" for mark in f"{group}'’ ")
    lakhs = r"|(?:,\d\d)+,\d{3}" * (group == ",")
    return (
        rf"'?(?P<before>\(?[+-]?{_CURRENCY}? ?[+-]?)"
        rf"(?P<whole>[1-9]\d{{0,2}}(?:{groups}{lakhs})|\d*)"
        rf"(?:[{decimal}](?P<fraction>\d*))?(?:e\+?(?P<power>-?\d{{1,4}}))?"
        rf" ?(?P<unit>%|{_CURRENCY})?(?P<after>[)-]?)"
    )


_NUMBER = {".": _pattern(".", ","), ",": _pattern(",", ".")}
# What those let through: no digits, two signs, half of an accountant's brackets.
_MALFORMED = r"[^\de]*(?:e.*)?|[^\d]*[(+-][^\d]*[+-].*|[^\d]*[(+-].*-|'?\(.*[^)]|[^(]*\)"
_DOLLARS = r"[^\d]*[$£] ?[+-]?[\d.]*,\d{3}\D*"  # whose comma is never a decimal mark
_BARE = r"[+-]?(?:\d+[{0}]?\d*|[{0}]\d+)(?:e[+-]?\d{{1,4}})?"
_THOUSANDS = r"[+-]?[1-9]\d{0,2}\.\d{3}"
_TIMES = (
    r"(?:(?P<days>-?\d+) days?,? \+?)?(?P<hours>\d{1,4}):(?P<minutes>[0-5]\d)"
    r"(?::(?P<seconds>[0-5]\d(?:\.\d+)?))? ?(?P<half>[ap]m)?",
    r"p(?:(?P<days>-?\d+)d)?t(?:(?P<hours>\d+)h)?(?:(?P<minutes>\d+)m)?"
    r"(?:(?P<seconds>\d+(?:\.\d+)?)s)?(?P<half>)",
)
_SECONDS = {"days": 86400, "hours": 3600, "minutes": 60, "seconds": 1}
_WORDS = {"inf": np.inf, "+inf": np.inf, "infinity": np.inf, "-inf": -np.inf, "-infinity": -np.inf}


def _no_rows() -> np.ndarray:
    return np.empty(0, int)


@dataclass
class Scan:
    """What the cells of one column say by themselves."""

    values: np.ndarray  # NaN where a cell is missing or holds something else
    marks: set[str] = field(default_factory=set)  # the decimal marks that some cell proves
    with_comma: np.ndarray | None = None  # if cells such as 1.200 differ by the decimal mark
    # These list rows.
    bad: np.ndarray = field(default_factory=_no_rows)  # something else
    truths: np.ndarray = field(default_factory=_no_rows)  # true and false, read as 1 and 0
    times: np.ndarray = field(default_factory=_no_rows)  # durations and times of day, as seconds


def is_number(text: str) -> bool:
    """Tell whether a text is a number with either decimal mark."""
    text = text.strip().lower().translate(_NARROW)
    if len(text) > MAX_LENGTH or re.fullmatch(_MALFORMED, text, re.ASCII):
        return False
    return any(re.fullmatch(pattern, text, re.ASCII) for pattern in _NUMBER.values())


def scan_numbers(table: Table, position: int) -> Scan:
    """Read the cells that can be read only one way."""
    return table.scan(position, scan_column)


def scan_column(column: Cells) -> Scan:
    """Do `scan_numbers` for any column."""
    if (kind := kind_of(column)) in "biuf":
        return Scan(column, truths=np.arange(len(column) * (kind == "b")))
    if kind == "m":
        return Scan(column / np.timedelta64(1, "s"), times=np.arange(len(column)))
    is_typed = np.array([_is_real(cell) for cell in column] if kind == "O" else [], bool)
    if not is_typed.any():
        return _scan_text(as_text(column))
    scan = _scan_text(as_text(np.where(is_typed, "", column)))
    for values in (own for own in (scan.values, scan.with_comma) if own is not None):
        values[is_typed] = [float(str(cell)) for cell in column[is_typed]]  # huge ones are infinite
    return scan


def _is_real(cell: Any) -> bool:
    return isinstance(cell, Number) and not isinstance(cell, bool | complex)


def _scan_text(text: ArrowText) -> Scan:
    import pyarrow as pa
    from pyarrow import compute

    with suppress(pa.ArrowInvalid):  # the usual column, which needs no pattern
        head = text[:SAMPLE_ROWS]
        _cast(head)
        if (matches(head, r".*\..*") & ~matches(head, _THOUSANDS)).any():
            return Scan(_cast(text), {"."})
        if not compute.any(compute.match_substring(text, ".")).as_py():
            return Scan(_cast(text))
    codes, distinct = factorize(text)
    if not compute.all(compute.string_is_ascii(distinct)).as_py():
        distinct = pa.array([cell.translate(_NARROW) for cell in distinct.to_pylist()], text.type)
    distinct = lowered(distinct)
    point, comma = _read(distinct, "."), _read(distinct, ",")
    is_point, is_comma = ~np.isnan(point), ~np.isnan(comma)
    only = {".": is_point & ~is_comma, ",": is_comma & ~is_point}
    marks = {mark for mark, proves in only.items() if proves.any()}
    point, comma = np.where(is_point, point, comma), np.where(is_comma, comma, point)
    is_in_doubt = not np.array_equal(point, comma, equal_nan=True)
    is_truth, is_time, is_bad = np.zeros((3, len(point)), bool)
    if len(rest := np.flatnonzero(np.isnan(point) & ~matches(distinct, ""))):
        words = distinct.take(rest)
        point[rest] = read_seconds(words)
        is_time[rest] = ~np.isnan(point[rest])
        for word, value in {**_WORDS, "true": 1, "false": 0}.items():
            found = rest[np.asarray(compute.equal(words, word))]
            point[found], is_truth[found] = value, word not in _WORDS
        comma[rest], is_bad[rest] = point[rest], np.isnan(point[rest])
    rows = (np.flatnonzero(marked[codes]) for marked in (is_bad, is_truth, is_time))
    return Scan(point[codes], marks, comma[codes] if is_in_doubt else None, *rows)


def _cast(text: ArrowText, blank: float = np.nan) -> np.ndarray:
    """Read bare numbers and blanks, correctly rounded."""
    from pyarrow import compute

    given = compute.if_else(compute.equal(text, ""), None, text)
    return np.array(given.cast("float64").fill_null(blank))


def _read(text: ArrowText, decimal: str) -> np.ndarray:
    """Read the cells that are numbers with this decimal mark, and give NaN for the others."""
    import pyarrow as pa
    from pyarrow import compute

    values, is_bare = np.full(len(text), np.nan), matches(text, _BARE.format(decimal))
    values[is_bare] = _cast(compute.replace_substring(text.filter(is_bare), ",", "."))
    rows = np.flatnonzero(~is_bare & matches(text, _NUMBER[decimal]))
    text = text.take(rows)
    is_sound = ~matches(text, _MALFORMED + f"|{_DOLLARS}" * (decimal == ","))
    found = compute.extract_regex(text.filter(is_sound), f"^{_NUMBER[decimal]}$")
    power = _cast(found.field("power"), 0).astype(int) - 2 * matches(found.field("unit"), "%")
    whole = compute.replace_substring_regex(found.field("whole"), r"\D", "")
    parts = [whole, ".", found.field("fraction"), "e", as_text(power), ""]
    parts = [pa.scalar(part, text.type) if isinstance(part, str) else part for part in parts]
    sizes = _cast(compute.binary_join_element_wise(*parts))
    is_negative = matches(found.field("before"), ".*[(-].*") | matches(found.field("after"), "-")
    values[rows[is_sound]] = np.where(is_negative, -sizes, sizes)
    return values


def read_seconds(text: ArrowText) -> np.ndarray:
    """Read durations and times of day, in lower case, as seconds. Other cells are NaN."""
    from pyarrow import compute

    seconds = np.full(len(text), np.nan)
    for pattern in _TIMES:
        is_time = matches(text, pattern) & ~matches(text, "pt")
        found = compute.extract_regex(text.filter(is_time), f"^{pattern}$")
        parts = {name: _cast(found.field(name), 0) for name in _SECONDS}
        is_am, is_pm = (matches(found.field("half"), half) for half in ("am", "pm"))
        parts["hours"] = np.where(is_am | is_pm, parts["hours"] % 12 + 12 * is_pm, parts["hours"])
        seconds[is_time] = sum(size * parts[name] for name, size in _SECONDS.items())
    return seconds


def settle_numbers(
    table: Table, scans: dict[int, Scan], stated: str | None, earlier: str | None = None
) -> tuple[dict[int, np.ndarray], str | None]:
    """Settle cells such as 1.200, or refuse them. Give the values, and the decimal mark if known.

    The column's other cells decide, then the ``stated`` mark, then the other columns, then an
    ``earlier`` file's. Failing those, a comma is a decimal mark between semicolons, and a point is
    one in every other file.
    """
    if stated not in (None, ".", ","):
        raise FastalError(f"decimal must be '.' or ',', not {stated!r}")
    decimal = stated or _only({mark for scan in scans.values() for mark in scan.marks}) or earlier
    usual, values = "," if table.separator == ";" else ".", {}
    for position, scan in scans.items():
        mark, values[position] = _only(scan.marks) or decimal, scan.values
        if scan.with_comma is None:
            continue
        rows = np.flatnonzero(np.abs(scan.values - scan.with_comma) > 0)
        if not (mark or scan.marks):  # a decimal mark gives the smaller reading
            is_point = np.abs(scan.values[rows]) < np.abs(scan.with_comma[rows])
            rows = rows[is_point != (usual == ".")]
        for row in rows[: 0 if mark else 1]:
            raise table.error(
                row,
                position,
                f"holds {{cell}}, which could be {scan.values[row]:g} or {scan.with_comma[row]:g}. "
                "Save the numbers with no thousands marks, and not all with three decimals.",
                decimal="say which is the decimal mark",
            )
        values[position] = scan.with_comma if (mark or usual) == "," else scan.values
    return values, decimal


def _only(marks: set[str]) -> str | None:
    return min(marks) if len(marks) == 1 else None


def finite_numbers(
    table: Table, scans: dict[int, Scan], decimal: str | None, **remedies: str
) -> list[np.ndarray]:
    """Do `settle_numbers` for columns in which every cell must be a plain, finite number."""
    for position, scan in scans.items():
        for row in [*scan.times[:1], *scan.bad[:1]][:1]:
            raise table.error(row, position, "holds {cell}, not a number.", **remedies)
        for row in np.flatnonzero(~np.isfinite(scan.values))[:1]:
            is_blank = matches(as_text(table.columns[position][row : row + 1]), r"\s*").all()
            fault = "has no value." if is_blank else "holds {cell}, not a number."
            raise table.error(row, position, fault, **remedies)
    return list(settle_numbers(table, scans, decimal)[0].values())

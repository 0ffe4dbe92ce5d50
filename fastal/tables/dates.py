"""Dates as people write them: in ISO form, with the day or the month first, or a month's name."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from .cells import ArrowText, Cells, as_text, factorize, kind_of, lowered, matches
from .numbers import read_seconds
from .table import Table

# Not the calendar module's names, which change with the locale.
_NAMES = "january february march april may june july august september october november december"
MONTHS = {
    name[:length]: number for number, name in enumerate(_NAMES.split(), 1) for length in (3, 4, 9)
}
_ISO = r"\d{4}-\d\d(?:-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?)?)?"
_PART, _ORDINAL = r"\d{1,4}|[a-z]{3,9}", "(?:st|nd|rd|th)?"
_DATE = (
    rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?P<first>{_PART}){_ORDINAL}(?P<mark>[-/. ]) ?"
    rf"(?P<second>{_PART}){_ORDINAL}[-/., ] ?(?P<third>\d{{1,4}})"
    r"(?:(?:t|,? +)(?P<time>\d\d?:\d\d[\d:.]*(?:\pZ?[ap]m)?)"
    r" ?(?:z|utc|gmt|(?P<sign>[+-])(?P<hours>\d\d):?(?P<minutes>\d\d)?)?)?"
)
_VERSION = r"\d[. ]\d\d?[. ]\d\d|\d\d[. ]\d[. ]\d\d"  # such as 1.2.10
CENTURY_PIVOT = 69  # two-digit years from here on are the 1900s, as in POSIX


class Dates(NamedTuple):
    """A column read with the month first and with the day first, in UTC.

    ``unread`` has, for each of the two, the first row that it cannot read, or None.
    """

    readings: tuple[np.ndarray, np.ndarray]
    unread: tuple[int | None, int | None] = (None, None)


def scan_dates(table: Table, position: int) -> Dates:
    """Read a column of dates in both orders."""
    return table.scan(position, scan_column)


def scan_column(column: Cells) -> Dates:
    """Do `scan_dates` for any column."""
    from pyarrow import compute

    if kind_of(column) == "M":
        return Dates((times := column.astype("M8[us]"), times))
    text = as_text(column)
    with suppress(ValueError):  # Arrow reads the usual form far faster
        if matches(text, f"{_ISO}|").all():
            given = compute.if_else(compute.equal(text, ""), None, text)
            return Dates((times := np.asarray(given.cast("timestamp[us]")), times))
    codes, distinct = factorize(text)
    distinct = lowered(distinct)
    for short, whole in [(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3"), (r"^(\d{4}-\d\d)$", r"\1-01")]:
        distinct = compute.replace_substring_regex(distinct, short, whole)
    is_date = matches(distinct, _DATE) & ~matches(distinct, _VERSION)
    times = np.full((2, len(distinct)), "NaT", "M8[us]")
    times[:, is_date] = _read(distinct.filter(is_date))
    is_unread = (np.isnat(times) & ~matches(distinct, ""))[:, codes]
    monthly, daily = (int(marks.argmax()) if marks.any() else None for marks in is_unread)
    return Dates((times[0, codes], times[1, codes]), (monthly, daily))


def _read(text: ArrowText) -> np.ndarray:
    """Read cells that match `_DATE`, with the month first and with the day first."""
    from pyarrow import compute

    field = compute.extract_regex(text, f"^{_DATE}$").field
    first, second, third, hours, minutes = (
        _numbers(field(name)) for name in ("first", "second", "third", "hours", "minutes")
    )
    is_iso = matches(field("first"), r"\d{4}")
    is_short = matches(field("third"), r"\d\d") & ~is_iso
    year = np.where(is_iso, first, third + is_short * np.where(third < CENTURY_PIVOT, 2000, 1900))
    has_year = is_iso | is_short | matches(field("third"), r"\d{4}")
    clock = compute.replace_substring_regex(field("time"), r"\pZ", "")
    seconds = np.where(matches(clock, ""), 0, read_seconds(clock))
    zone = np.where(matches(field("sign"), "-"), -60, 60) * (60 * hours + minutes)
    offset = np.nan_to_num(1e6 * (seconds - zone)).round().astype("m8[us]")
    may_be_day = ~matches(field("first"), "[a-z]+")
    must_be_day = matches(field("second"), "[a-z]+") | matches(field("mark"), r"\.")
    readings = []
    for is_day in (may_be_day & must_be_day, may_be_day):
        month = np.where(is_iso | is_day, second, first)
        day = np.where(is_iso, third, np.where(is_day, first, second))
        months = (12 * (year - 1970) + month - 1).astype("M8[M]")
        days = months.astype("M8[D]") + (day - 1).astype("m8[D]")
        is_real = (month >= 1) & (month <= 12) & (days.astype("M8[M]") == months)
        is_real &= has_year & (seconds < 86400)
        readings.append(np.where(is_real, days + offset, np.datetime64("NaT", "us")))
    return np.array(readings)


def _numbers(text: ArrowText) -> np.ndarray:
    """Read digits or a month's name. Anything else is 0."""
    codes, distinct = factorize(text)
    parts = distinct.to_pylist()
    return np.array([int(p) if p.isdigit() else MONTHS.get(p, 0) for p in parts], int)[codes]


def settle_dates(
    table: Table, scans: dict[int, Dates], stated: bool | None, earlier: bool | None = None
) -> tuple[dict[int, np.ndarray], bool | None]:
    """Settle cells such as 01/02/2024, or refuse them, in the order that `settle_numbers` has."""
    proved = {}
    for position, scan in scans.items():
        if None not in scan.unread:
            fault = "holds {cell}, not a date like the rest. Write it as 2024-12-31, or clear it."
            raise table.error(max(row or 0 for row in scan.unread), position, fault)
        if scan.unread != (None, None):
            proved[position] = scan.unread[1] is None
    shown = next(iter(proved.values())) if len(set(proved.values())) == 1 else earlier
    dayfirst, values = shown if stated is None else stated, {}
    for position, scan in scans.items():
        monthly, daily = scan.readings
        if (order := proved.get(position, dayfirst)) is None:
            for row in np.flatnonzero(monthly.view("i8") != daily.view("i8"))[:1]:
                fault = "holds {cell}, with either the day or the month first."
                advice = "Save dates as 2024-12-31."
                raise table.error(row, position, f"{fault} {advice}", dayfirst="say which")
        values[position] = daily if order else monthly
    return values, dayfirst

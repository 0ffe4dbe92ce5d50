"""Finding the row that an id in a labeller's file stands for."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ..tables.text import listing, refuse
from .entry import Entry

RowOf = Callable[[str], int | None]

_WHOLE = re.compile(r"(\d+)[.,]00?")  # not 1.000, which may be a thousand
_NUMBER = re.compile(r"\d+(\.\d+)?")
MAX_ZEROS = 20  # more than any id is padded with
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_FRAGILE_ID = re.compile(
    rf"""(?!(0|[1-9]\d{{0,10}})\Z)          # from 12 digits, Excel saves 1.23457E+11
    ( [\s'=+\-@\#]
    | (true|false)\Z
    | (?=\D*\d)                             # numbers, dates and times
      ([\d\s.,:/%$€£()+\-] | (?<=\d)[etz] | {_MONTH} | [ap]m)++ \Z
    )""",
    re.IGNORECASE | re.VERBOSE,
)


def guard_id(value: Any) -> str:
    """Guard too what a spreadsheet would change, since a batch's ids must come back."""
    text = str(value)
    return f"'{text}" if _FRAGILE_ID.match(text) else text


def find_row(text: str, row_of: RowOf) -> tuple[int, str] | None:
    """Look an id up as it stands, then without our apostrophe, then as a formatted number."""
    bare = text.strip()
    whole = found[1] if (found := _WHOLE.fullmatch(bare)) else bare
    for id_ in dict.fromkeys([text, text.removeprefix("'"), bare.removeprefix("'"), bare, whole]):
        if (row := row_of(id_)) is not None:
            return row, id_
    return None


def exact_ids(entries: Sequence[Entry], row_of: RowOf) -> list[Entry]:
    """Settle the ids that could stand for two rows, by what else their files hold, or refuse.

    Parameters
    ----------
    entries, row_of
        As for `check_answers`.

    Returns
    -------
    list of Entry
        The same entries, without the apostrophes that we put before their ids.
    """
    by_source = defaultdict(list)
    for entry in entries:
        if entry.id_form != "exact":
            by_source[entry.source].append(entry)
    guarded = {source: _guarded(own, row_of) for source, own in by_source.items()}
    refuse(None, [problem for own in by_source.values() for problem in _merged(own, row_of)])
    ids = (e.id[1:] if e.id in guarded.get(e.source, ()) else e.id for e in entries)
    return [e._replace(id=id_, id_form="exact") for e, id_ in zip(entries, ids, strict=True)]


def _guarded(entries: list[Entry], row_of: RowOf) -> set[str]:
    """Find one file's ids whose first apostrophe is ours: '007 may be 007, or an id of its own.

    The format does not settle it, as some spreadsheets take our apostrophes off, and a CSV batch
    may be saved as a workbook with them on. The file's other ids show which has happened.
    """
    texts = {entry.id for entry in entries}
    guarded = {t for t in texts if t and t == guard_id(t[1:]) and row_of(t[1:]) is not None}
    if not (doubtful := {text for text in guarded if row_of(text) is not None}):
        return guarded
    has_guards = len(guarded) > len(doubtful)
    lacks_guards = any(guard_id(t) != t and row_of(t) is not None for t in texts - guarded)
    if has_guards and lacks_guards:
        fault = "since only some of the file's ids have kept their apostrophe. Restore the others."
        problems = [
            f"{entry.place}: id could be any of {listing([entry.id[1:], entry.id])}, {fault}"
            for entry in entries
            if entry.id in doubtful
        ]
        refuse(None, problems)
    is_guarded = has_guards or (entries[0].id_form == "guarded" and not lacks_guards)
    return guarded if is_guarded else set()


def _merged(entries: list[Entry], row_of: RowOf) -> Iterator[str]:
    """Name the numbers that are on two lines of a sheet because 007 or 7.0 was saved as 7."""
    texts = {entry.id.removeprefix("'") for entry in entries}
    counts = Counter((entry.id, entry.by) for entry in entries)
    for (id_, _), count in counts.items():
        if count > 1 and _NUMBER.fullmatch(id_) and row_of(id_) is not None:
            decimal = id_ if "." in id_ else f"{id_}."
            padded = (t for n in range(1, MAX_ZEROS) for t in ("0" * n + id_, decimal + "0" * n))
            if twins := [t for t in padded if t not in texts and row_of(t) is not None]:
                yield (
                    f"{entries[0].source}: id {id_!r} is on {count} lines, and one may have been "
                    f"{listing(twins)} before it was saved as a number. Restore the ids as issued."
                )

"""What each entry's label means for a campaign's task."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from ..tables.cells import as_column, text_of
from ..tables.numbers import is_number, scan_numbers, settle_numbers
from ..tables.table import Table
from ..tables.text import fold, listing
from .classes import class_key
from .entry import Entry
from .labels import INDICATOR_FAULT, is_indicator_row, split_tags, unwrap
from .matching import SKIP, SKIP_WORDS, match_classes, spreadsheet_damage

_ANY_SEPARATOR = re.compile(r"\s+and\s+|\s*[^\w\s-]+\s*|\s+")
_NEEDS_MULTILABEL = "Sets need a campaign whose task is multilabel."


class Meanings(NamedTuple):
    """Each entry's label, or None for a blank or SKIP, and what stands in the way."""

    labels: list[Any]
    problems: dict[int, str]  # by entry
    remedies: dict[str, str]


def read_meanings(
    entries: Sequence[Entry],
    classes: Sequence[Any],
    earlier: Sequence[Any],
    task: str,
    allow_new: bool,
) -> Meanings:
    """Read the entries' labels as classes, sets of tags or numbers."""
    offered, classes = classes, list(dict.fromkeys([*earlier, *classes]))
    exact = set(map(str, classes))  # a class may look like a list
    cells = [
        e.label if type(e.label) is str and e.label in exact else unwrap(e.label) for e in entries
    ]
    if task == "regression":
        found = _numbers(entries, cells)
    else:
        found = _classes(entries, cells, classes, offered, task == "multilabel", allow_new)
    labels = [SKIP if e.skipped else label for e, label in zip(entries, found.labels, strict=True)]
    return found._replace(labels=labels)


def _by_source(entries: Sequence[Entry]) -> Iterator[list[int]]:
    groups = defaultdict(list)
    for number, entry in enumerate(entries):
        groups[entry.source].append(number)
    return iter(groups.values())


def _numbers(entries: Sequence[Entry], cells: list[Any]) -> Meanings:
    found = Meanings([None] * len(cells), {}, {})
    for group in _by_source(entries):
        first, places = entries[group[0]], [entries[n].place for n in group]
        column = [c[0] if isinstance(c := cells[n], list) and len(c) == 1 else c for n in group]
        lines = [place.removeprefix(f"{first.source}, ") for place in places]
        table = Table(first.source or "answers", ["label"], [as_column(column)], lines.__getitem__)
        table.separator, scan = first.separator, scan_numbers(table, 0)
        values = settle_numbers(table, {0: scan}, None)[0][0].astype(float)
        values[scan.truths] = values[scan.times] = math.nan
        for number, cell, value in zip(group, column, values.tolist(), strict=True):
            if math.isfinite(value):
                found.labels[number] = value
            elif fold(text_of(cell)) in SKIP_WORDS:
                found.labels[number] = SKIP
            elif cell not in ("", []):
                fault = "is not a number. Correct it, or type 'skip'."
                found.problems[number] = f"label {listing([text_of(cell)])} {fault}"
    return found


def _joined(typed: Collection[str], keys: set[str], is_set: bool) -> Iterator[str]:
    """Find new labels such as "cat; dog" or "cat#dog" that join two which also stand alone."""
    alone = keys | set(map(class_key, typed))
    for text in typed:
        if class_key(text) in keys or is_number(text):
            continue
        parts = set(map(class_key, _ANY_SEPARATOR.split(text) if is_set else split_tags(text)))
        if len(parts & alone) > 1 and (parts <= alone or not is_set):
            yield text


def _classes(
    entries: Sequence[Entry],
    cells: list[Any],
    classes: Sequence[Any],
    offered: Sequence[Any],
    is_set: bool,
    allow_new: bool,
) -> Meanings:
    keys = {class_key(str(name)) for name in classes}
    problems: dict[int, str] = {}
    spellings: list[list[str]] = []
    for number, cell in enumerate(cells):
        texts = cell if isinstance(cell, list) else [text_of(cell)]
        texts = split_tags(cell, keys) if is_set else list(filter(None, texts))
        if is_set and isinstance(cell, str) and cell and not (texts or cell.isalpha()):
            problems[number] = f"label {listing([cell])} has no tags. For none, type 'none'."
        elif is_set and is_indicator_row(texts):
            problems[number] = f"label {listing([text_of(cell)])} {INDICATOR_FAULT}"
            texts = []
        elif isinstance(cell, dict) or (texts[1:] and not is_set):
            problems[number] = f"label {listing([text_of(cell)])} is not one class."
            problems[number] += "" if is_set else f" {_NEEDS_MULTILABEL}"
            texts = []
        spellings.append(texts)
    typed = Counter(text for texts in spellings for text in texts)
    matches = match_classes(typed, classes, offered, allow_new)
    for text in _joined(typed, keys, is_set) if allow_new else ():
        fault = "tags. Put ; between them." if is_set else f"classes. {_NEEDS_MULTILABEL}"
        matches.refused[text] = f"looks like several {fault}"
        matches.remedies["classes"] = "add it as a class"

    def blame(numbers: Sequence[int], faults: dict[str, str]) -> None:
        for number in numbers:
            for text in spellings[number]:
                if text in faults and number not in problems:  # once for each spelling
                    times = f" (used {typed[text]} times)" if typed[text] > 1 else ""
                    problems[number] = f"label {listing([text])}{times} {faults.pop(text)}"

    for group in _by_source(entries):
        is_csv = bool(entries[group[0]].separator)
        exposed = [n for n in group if is_csv or not isinstance(cells[n], str | list)]
        damage = spreadsheet_damage({t for n in exposed for t in spellings[n]}, classes, is_csv)
        matches.refused = {t: fault for t, fault in matches.refused.items() if t not in damage}
        blame(exposed, damage)
    remedies = matches.remedies if matches.refused else {}
    blame(range(len(cells)), matches.refused)

    labels: list[Any] = []
    for number, (cell, texts) in enumerate(zip(cells, spellings, strict=True)):
        meant = [matches.meaning[text] for text in texts if text in matches.meaning]
        if texts[1:] and any(one is SKIP for one in meant):
            problems.setdefault(number, f"{listing(texts)} are both tags and a skip. Keep one.")
        is_tags = is_set and cell != "" and all(one is not SKIP for one in meant)
        labels.append(frozenset(meant) if is_tags else meant[0] if meant else None)
    return Meanings(labels, problems, remedies)

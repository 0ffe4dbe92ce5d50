"""Labels coming back, from a sheet or a Label Studio export, checked against the campaign."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from ._classes import SKIP, match_labels
from ._table import open_table
from ._text import FilePath, reading, refuse
from .labelstudio import export_entries
from .sheets import PREDICTION_COLUMNS, Entry, sheet_entries

RowOf = Callable[[str], int | None]


class Answer(NamedTuple):
    """What a file says about one row.

    Attributes
    ----------
    row : int
        The position in the pool.
    id : str
        The id, as the campaign spells it.
    label : object
        The class, as the campaign spells it, or None if there is no label.
    place : str
        Where the file says so, such as ``line 7`` or ``task 3 (annotation 5)``.
    """

    row: int
    id: str
    label: Any
    place: str


@dataclass(frozen=True)
class Answers:
    """The answers of a file. Each row is in one list, and the lists are in pool order.

    Attributes
    ----------
    labelled, skipped, blank, tied : list of Answer
        Rows with a label, rows that the labeller passed over, rows not yet answered, and rows
        on which a majority vote was tied.
    """

    labelled: list[Answer]
    skipped: list[Answer]
    blank: list[Answer]
    tied: list[Answer]


def read_answers(
    path: FilePath,
    row_of: RowOf,
    classes: Iterable[Any] = (),
    *,
    allow_new: bool = False,
    majority: bool = False,
    label_column: str = "label",
) -> Answers:
    """Read the labels in a sheet or in a Label Studio JSON export.

    Parameters
    ----------
    path : path
        The file. Its content, not its name, tells which kind it is.
    row_of : callable
        A function from an id's text to its row position, or to None for an unknown id.
    classes : iterable, optional
        The known classes. With none, the file's labels become the classes.
    allow_new : bool, default False
        Accept labels that are not in `classes`. A label one typing slip away from another is
        refused all the same, until it is in `classes`.
    majority : bool, default False
        Settle different labels for one row by vote, instead of refusing the file.
    label_column : str, default "label"
        The sheet's column, or Label Studio's control, that holds the labels.

    Returns
    -------
    Answers
    """
    entries, classes = _entries(path, label_column), list(classes)
    typed = Counter(entry.label for entry in entries if entry.label)
    meaning, refused = match_labels(typed, classes, allow_new or not classes)
    problems = []
    by_row = defaultdict(list)
    for place, text, label, skipped in entries:
        if label in refused:
            times = f" (used {typed[label]} times)" if typed[label] > 1 else ""
            problems.append(f"{place}: label {label!r}{times} {refused.pop(label)}")
        if found := find_row(text, row_of):
            by_row[found].append(Answer(*found, SKIP if skipped else meaning.get(label), place))
        elif text.strip():
            problems.append(
                f"{place}: id {text!r} is not in this campaign. Restore the id as it was "
                "issued, or delete the row."
            )
        elif label:
            problems.append(f"{place}: label {label!r} has no id. Restore it, or delete the row.")

    answers = Answers([], [], [], [])
    for _, given in sorted(by_row.items()):
        votes = [one for one in given if one.label is not None and one.label is not SKIP]
        ranked = Counter(one.label for one in votes).most_common(2)
        if not votes:
            skips = [one._replace(label=None) for one in given if one.label is SKIP]
            (answers.skipped if skips else answers.blank).append((skips or given)[0])
        elif ranked[1:] and not majority:
            sides = " and ".join(f"{str(one.label)!r} on {one.place}" for one in votes)
            problems.append(
                f"id {votes[0].id!r}: labelled {sides}. Keep one, or take a vote with --majority."
            )
        elif ranked[1:] and ranked[0][1] == ranked[1][1]:
            answers.tied.append(votes[0]._replace(label=None))
        else:
            answers.labelled.append(next(one for one in votes if one.label == ranked[0][0]))
    refuse(path, list(dict.fromkeys(problems)))
    return answers


def holds_labels(path: FilePath) -> bool:
    """Tell whether writing over a file could lose a labeller's work.

    Parameters
    ----------
    path : path

    Returns
    -------
    bool
        False for a missing or empty file and an unanswered batch. True for a file with a label
        or a skip, and for any other file, since it may hold some.
    """
    if not os.path.isfile(path) or os.path.getsize(path) == 0:
        return False
    try:
        return any(entry.label or entry.skipped for entry in _entries(path, "label"))
    except ValueError:
        return True


def is_predictions(path: FilePath) -> bool:
    """Tell whether a file has the header that `write_predictions` writes."""
    try:
        return os.path.isfile(path) and open_table(path).header == PREDICTION_COLUMNS
    except ValueError:
        return False


def _entries(path: FilePath, label_column: str) -> list[Entry]:
    with reading(path) as stream:
        is_json = re.match(r'\s*(\[\s*[{\]]|\{\s*")', stream.read(1000))
    entries = (export_entries if is_json else sheet_entries)(path, label_column)
    return [entry._replace(label=entry.label.strip()) for entry in entries]


def find_row(text: str, row_of: RowOf) -> tuple[int, str] | None:
    """Look an id up without our apostrophe, then as it stands, then without a `.0`."""
    bare = text.strip()
    whole = re.sub(r"\A(\d+)\.0+\Z", r"\1", bare)
    for id_ in dict.fromkeys([text.removeprefix("'"), bare.removeprefix("'"), bare, whole]):
        if (row := row_of(id_)) is not None:
            return row, id_
    return None

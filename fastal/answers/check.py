"""Checking labellers' answers against a campaign, and settling those that differ."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from statistics import median_low
from typing import Any, NamedTuple

from ..tables.text import FilePath, fold, listing, refuse
from .entry import Entry
from .ids import RowOf, exact_ids, find_row
from .labels import format_label
from .matching import SKIP
from .meaning import read_meanings
from .reading import read_files


class Answer(NamedTuple):
    """What someone says about one row.

    Attributes
    ----------
    row : int
        The position in the pool.
    id : str
        The id, as the campaign spells it.
    label : object
        A class as the campaign spells it, a frozenset of them, a float, or None for no label.
    place : str
        Where it is said, such as ``batch.csv, line 7``.
    by : str or None
        The labeller's name.
    """

    row: int
    id: str
    label: Any
    place: str
    by: str | None = None


@dataclass(frozen=True)
class Answers:
    """Checked answers, in pool order.

    Attributes
    ----------
    labelled, skipped, blank, tied : list of Answer
        Each row once: with its label, passed over, not yet answered, or with a tied vote.
    opinions : list of Answer
        For the rows in `labelled`, each named person's label. A row's own label comes last.
    rejected : list of Answer
        With no label, those whose only answers to a row were turned down by a reviewer.
    """

    labelled: list[Answer] = field(default_factory=list)
    skipped: list[Answer] = field(default_factory=list)
    blank: list[Answer] = field(default_factory=list)
    tied: list[Answer] = field(default_factory=list)
    opinions: list[Answer] = field(default_factory=list)
    rejected: list[Answer] = field(default_factory=list)


def read_answers(
    path: FilePath | Sequence[FilePath],
    row_of: RowOf,
    classes: Iterable[Any] = (),
    *,
    task: str = "classification",
    allow_new: bool = False,
    majority: bool = False,
    label_column: str = "label",
    id_column: str | None = None,
    by: str | Sequence[str] | None = None,
) -> Answers:
    """Read and check the labels in sheets or in Label Studio's exports.

    Parameters
    ----------
    path : path or sequence of paths
    row_of, classes, task, allow_new, majority
        As for `check_answers`.
    label_column, id_column, by
        As for `read_entries`. `by` may have a name for each path.

    Returns
    -------
    Answers
    """
    entries = read_files(path, label_column, id_column, by)
    return check_answers(
        entries, row_of, classes, task=task, allow_new=allow_new, majority=majority
    )


def check_answers(
    entries: Sequence[Entry],
    row_of: RowOf,
    classes: Iterable[Any] = (),
    *,
    task: str = "classification",
    allow_new: bool = False,
    majority: bool = False,
    earlier: Sequence[Any] = (),
    unsettled: Callable[[list[Answer]], list[Answer]] | None = None,
) -> Answers:
    """Match answers to a campaign's rows and classes, or refuse them all.

    Parameters
    ----------
    entries : sequence of Entry
    row_of : callable
        A function from an id's text to its row position, or to None for an unknown id.
    classes : iterable, optional
        The known classes or tags. With none, the labels given become the classes.
    task : {"classification", "multilabel", "regression"}, default "classification"
    allow_new : bool, default False
        Accept labels that are not in `classes`. A label one typing slip away from another is
        refused all the same, until it is in `classes`.
    majority : bool, default False
        Settle different labels for one row by vote, or numbers by their median, instead of
        refusing them. Each name has one vote, and so has each of several files without names.
    earlier : sequence, optional
        Names that classes had before. They are accepted, but no message offers them.
    unsettled : callable, optional
        Given one row's differing answers, it gives those that a campaign has yet to settle.

    Returns
    -------
    Answers
    """
    classes, entries = list(classes), exact_ids(entries, row_of)
    labels, faults, remedies = read_meanings(
        entries, classes, earlier, task, allow_new or not classes
    )
    has_files = len({entry.source for entry in entries}) > 1
    problems, by_row, people = [], defaultdict(list), dict[str, str]()
    for number, (entry, label) in enumerate(zip(entries, labels, strict=True)):
        if number in faults:
            problems.append(f"{entry.place}: {faults[number]}")
        if found := find_row(entry.id, row_of):
            by = entry.by and people.setdefault(fold(entry.by).rstrip("."), entry.by)
            voter = by or ((entry.source,) if has_files else number)
            answer = Answer(*found, label, entry.place, by)
            by_row[found].append(_Vote(answer, voter, entry.overrules, entry.is_rejected))
        elif "\ufffd" in entry.id:
            problems.append(f"{entry.place}: id {entry.id!r} is damaged. Save the file as UTF-8.")
        elif entry.id.strip():
            problems.append(
                f"{entry.place}: id {listing([entry.id])} is not in this campaign. Restore the id "
                "as it was issued, or delete the row."
            )
        elif entry.is_answered:
            problems.append(
                f"{entry.place}: label {listing([entry.label])} has no id. Restore it, or delete "
                "the row."
            )
        if "\ufffd" in (entry.by or ""):
            problems.append(f"{entry.source}: the name {entry.by!r} is damaged. Save it as UTF-8.")

    answers = Answers()
    for _, given in sorted(by_row.items()):
        votes = [v for v in given if v.answer.label is not None and v.answer.label is not SKIP]
        rejected = {vote.answer.by: vote.answer for vote in given if vote.is_rejected}
        for by, one in rejected.items():
            if not any(by in (None, vote.answer.by) for vote in votes):
                answers.rejected.append(one)
        if unsettled and not majority and len({vote.answer.label for vote in _deciding(votes)}) > 1:
            left = unsettled([vote.answer for vote in votes])
            if not (votes := [vote for vote in votes if vote.answer in left]):
                continue
        deciding = _deciding(votes)
        if not votes:
            skips = [v.answer._replace(label=None) for v in given if v.answer.label is SKIP]
            (answers.skipped if skips else answers.blank).append((skips or [given[0].answer])[0])
        elif not majority and len({vote.answer.label for vote in deciding}) > 1:
            sides = (f"{format_label(v.answer.label)!r} on {v.answer.place}" for v in deciding)
            fault = f"id {votes[0].answer.id!r}: labelled {' and '.join(sides)}. Keep one."
            source = "" if has_files or not entries[0].source else f"{entries[0].source}, "
            problems.append(source + fault.replace(f" on {source}", " on "))
            remedies["majority"] = "take a vote"
        elif winner := _winner(_one_each(deciding), task):
            answers.labelled.append(winner)
            others = [one for one in _one_each(votes) if one.by not in (None, winner.by)]
            answers.opinions.extend([*others, winner])
        else:
            answers.tied.append(votes[0].answer._replace(label=None))
    refuse(None, list(dict.fromkeys(problems)), **remedies)
    return answers


class _Vote(NamedTuple):
    answer: Answer
    voter: Any
    overrules: bool
    is_rejected: bool


def _deciding(votes: list[_Vote]) -> list[_Vote]:
    return [vote for vote in votes if vote.overrules] or votes


def _one_each(votes: list[_Vote]) -> list[Answer]:
    """Keep one answer for each voter, and none of a voter who gave different ones."""
    if len(votes) == 1:
        return [votes[0].answer]
    own: dict[Any, dict[Any, Answer]] = defaultdict(dict)
    for vote in votes:
        own[vote.voter].setdefault(vote.answer.label, vote.answer)
    return [answer for said in own.values() if len(said) == 1 for answer in said.values()]


def _winner(votes: list[Answer], task: str) -> Answer | None:
    if len(votes) < 2:
        return votes[0] if votes else None
    (label, most), *rest = Counter(one.label for one in votes).most_common(2)
    if task == "regression":
        label = median_low(one.label for one in votes)
    elif rest and rest[0][1] == most:
        return None
    return next(one for one in votes if one.label == label)

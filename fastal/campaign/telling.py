"""From checked answers to a campaign's history: what is new in them, and recording that."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

import numpy as np

from ..answers.check import Answer, Answers, check_answers
from ..answers.classes import check_classes
from ..answers.entry import Entry
from ..answers.labels import format_label
from ..answers.reading import read_entries
from ..errors import FastalError
from ..history.ledger import FREE, LABELLED, PENDING, Ledger
from ..history.values import as_list, is_missing
from ..tables.text import FilePath, fold, refuse
from .record import IN_REVIEW, OFFERED, WAS_SKIPPED, IdList, Record

Conflicts = Literal["refuse", "correct", "keep"]


@dataclass(frozen=True)
class Told:
    """What some files change. Each of their rows is in one list of `Answer`.

    Attributes
    ----------
    new, confirmed, corrected : list
        First labels, second looks that agree, and labels that replace others.
    skipped, withdrawn : list
        New skips, and skips that take a label back.
    rejected : list
        Answers that were told before and that a reviewer has since turned down. These are taken
        back, and their rows may be in another list too.
    known, overruled : list
        Answers that were told before, and those that gave way to the campaign's own.
    blank, tied : list
        Pending rows with no answer, and rows with a tied vote.
    new_classes : list
    """

    new: list[Answer] = field(default_factory=list)
    confirmed: list[Answer] = field(default_factory=list)
    corrected: list[Answer] = field(default_factory=list)
    skipped: list[Answer] = field(default_factory=list)
    withdrawn: list[Answer] = field(default_factory=list)
    known: list[Answer] = field(default_factory=list)
    overruled: list[Answer] = field(default_factory=list)
    blank: list[Answer] = field(default_factory=list)
    tied: list[Answer] = field(default_factory=list)
    new_classes: list[Any] = field(default_factory=list)
    rejected: list[Answer] = field(default_factory=list)


def checked(
    record: Record,
    entries: Sequence[Entry],
    classes: Sequence[Any] = (),
    *,
    allow_new: bool = False,
    majority: bool = False,
) -> Answers:
    """Do `check_answers` for a campaign, with some new ``classes``."""
    sought = (record.summary().get("goal") or {}).get("find")
    # The campaign's own come last, so that its class 1 wins over the text "1".
    offered = dict.fromkeys([*classes, *[sought] * (sought is not None), *record.classes])
    return check_answers(
        entries,
        record.row_of,
        offered,
        task=record.task,
        allow_new=allow_new or not (classes or record.classes),
        majority=majority,
        earlier=record.earlier_classes,
        unsettled=partial(_unsettled, record),
    )


def _unsettled(record: Record, differing: list[Answer]) -> list[Answer]:
    """Of one row's answers, leave out those on record, if it is in review or all are.

    A cumulative export holds both the old answer and that of a review.
    """
    ledger, row = record.ledger, differing[0].row
    known = ledger.answers().take(ledger.answers().rows == row)
    recorded = set(zip(known.codes.tolist(), known.labellers.tolist(), strict=True))
    codes = ledger.encode([one.label for one in differing], True)[0].tolist()
    people = [ledger.log.number_of.get(ledger.log.name_of(one.by)) for one in differing]
    new = [
        one
        for one, *pair in zip(differing, codes, people, strict=True)
        if not one.by or tuple(pair) not in recorded
    ]
    return new if not new or record.has(IN_REVIEW, row) else differing


def entries_of(ids: IdList, labels: Any, by: Any) -> list[Entry]:
    """Make entries of answers that come from the page or from Python."""
    ids, labels = [ids] if isinstance(ids, str | int) else list(ids), as_list(labels, "labels")
    names = [by] * len(ids) if by is None or isinstance(by, str) else as_list(by, "by")
    if not len(ids) == len(labels) == len(names):
        raise FastalError(
            f"There are {len(labels)} labels and {len(names)} names for {len(ids)} ids."
        )
    given = zip(ids, labels, names, strict=True)
    return [
        Entry(f"row {id_}", str(id_), label, by=by, id_form="exact") for id_, label, by in given
    ]


def answer(record: Record, learner: Any, entries: list[Entry], new_classes: bool) -> None:
    """Record entries that correct whatever was told before, as a form's do."""
    ledger, named = record.ledger, dict[str, Any]()
    if record.task != "regression":
        for entry in entries:
            is_set = ledger.kind.takes_sets and isinstance(
                entry.label, list | tuple | set | frozenset
            )
            for name in entry.label if is_set else [entry.label]:
                if isinstance(name, Hashable) and not is_missing(name):
                    named.setdefault(fold(str(name)), name)
        if not ledger.kind.takes_sets:  # a class that is not text is matched by its text
            entries = [
                e._replace(label=str(e.label)) if fold(str(e.label)) in named else e
                for e in entries
            ]
    known = {fold(str(name)) for name in (*record.classes, *record.earlier_classes)}
    is_open = new_classes or ledger.declared is None
    answers = checked(
        record, entries, [name for key, name in named.items() if is_open and key not in known]
    )
    refuse(None, [f"{one.place}: the label is missing." for one in answers.blank + answers.skipped])
    record_answers(record, learner, answers, "correct", unasked=True)


def name_labellers(record: Record, answers: Answers) -> None:
    """Spell names as the campaign does, and credit an open row to whom its sheet was handed."""
    is_there = np.zeros(record.ledger.n_rows, bool)
    groups = answers.labelled, answers.skipped, answers.blank, answers.tied
    is_there[[one.row for group in groups for one in group]] = True
    # An old sheet that is told again does not speak for the person who has its rows now.
    owners: dict[int, str | None] = {}
    for batch in record.batches:
        if is_there[batch.rows].all():
            owners |= dict.fromkeys(batch.rows.tolist(), batch.details.get("by"))
    n_opinions = Counter(one.row for one in answers.opinions)
    for place, one in enumerate(answers.opinions):
        name = one.by
        if not name and n_opinions[one.row] == 1 and _is_open(record, one):
            name = owners.get(one.row, record.issued_to(one.row))
        if name:
            answers.opinions[place] = one._replace(by=record.ledger.log.name_of(name))


def _compare(record: Record, answers: Answers, conflicts: Conflicts, unasked: bool) -> Told:
    """Sort answers by what they would change, or refuse them all."""
    ledger, problems = record.ledger, []
    remedies: dict[str, str] = {}
    told = Told(blank=[one for one in answers.blank if _is_open(record, one)], tied=answers.tied)
    codes, new_labels = ledger.encode([one.label for one in answers.opinions], True)
    code_of = {one.row: code for one, code in zip(answers.opinions, codes.tolist(), strict=True)}
    is_repeat = _repeats(record, answers.opinions, codes)
    has_news = {one.row for one, old in zip(answers.opinions, is_repeat, strict=True) if not old}
    is_named = {one.row for one in answers.opinions if one.by}
    for one in answers.labelled + answers.skipped:
        if not record.has(OFFERED, one.row) and (record.is_staged or not unasked):
            problems.append(f"{one.place}: id {one.id!r} was never asked for. Check the id.")
            remedies |= {} if record.is_staged else {"unasked": "accept such rows"}
        elif one.label is None:
            _kind_of_skip(record, told, one, conflicts).append(one)
        elif ledger.state[one.row] != LABELLED:
            told.new.append(one)
        elif code_of[one.row] == ledger.codes[one.row]:
            is_news = one.row in has_news and (one.row in is_named or _is_open(record, one))
            (told.confirmed if is_news else told.known).append(one)
        elif conflicts == "correct" or (one.row in has_news and _is_open(record, one)):
            told.corrected.append(one)
        elif one.row not in has_news:
            told.known.append(one)
        elif conflicts == "keep":
            told.overruled.append(one)
        else:
            here, own = map(format_label, (one.label, record.label(one.row)))
            problems.append(
                f"{one.place}: id {one.id!r} is {here!r} here, but {own!r} in the campaign."
            )
            remedies |= {"correct": "take the file's label", "only_new": "keep the campaign's"}
    for one in (one for one in answers.rejected if _has_answer(ledger, one)):
        if conflicts == "refuse":
            problems.append(f"{one.place}: id {one.id!r} was told before, and is now rejected.")
            remedies = {"correct": "take that label back", "only_new": "keep it"} | remedies
        elif conflicts == "correct":
            told.rejected.append(one)
    refuse(None, problems, **remedies)
    labels = [*ledger.labels, *new_labels]
    used = {code_of[one.row] for one in told.new + told.corrected}
    names = {name for code in used for name in ledger.kind.classes_of(labels[code])}
    told.new_classes.extend(sorted(names - set(record.classes), key=str))
    return told


def record_answers(
    record: Record, learner: Any, answers: Answers, conflicts: Conflicts, unasked: bool
) -> Told:
    """Tell a learner what is new in some answers, or refuse them all."""
    told = _compare(record, answers, conflicts, unasked)
    if told.new_classes:
        check_classes([*record.classes, *told.new_classes])
    taken = {one.row for one in told.new + told.confirmed + told.corrected}
    opinions = [one for one in answers.opinions if one.row in taken]
    # Labels come first, so that a stage cannot close before it sees the corrections.
    if opinions:
        rows, _, labels, _, names = zip(*opinions, strict=True)
        learner.tell(list(rows), list(labels), by=list(names), new_classes=True)
    for one in told.rejected:
        while _has_answer(learner.ledger, one):  # or that person's earlier answer would stand
            learner.withdraw([one.row], one.by)
    learner.withdraw([one.row for one in told.withdrawn])
    give_up(record, learner, [one.row for one in told.skipped + told.withdrawn])
    return told


def give_up(record: Record, learner: Any, rows: list[int]) -> None:
    """Skip rows, and end the review of those that are in one."""
    learner.release([row for row in rows if record.has(IN_REVIEW, row)])
    learner.skip(rows)


def edit_classes(
    record: Record,
    learner: Any,
    add: Iterable[Any],
    rename: Iterable[tuple[Any, Any]],
    drop: Iterable[Any],
) -> None:
    """Do `Campaign.edit_classes`."""
    for name in add:
        learner.add_class(record.class_named(name))
    merged = []
    for old, new in ([record.class_named(name) for name in pair] for pair in rename):
        if old in merged:  # a swap or a shift, which would lose labels for good
            raise FastalError(
                f"Renames happen in order, so another class would be merged into {old!r} "
                "before that is renamed. Rename it first, to a spare name if need be."
            )
        merged += [new] * (new != old and new in learner.ledger.classes)
        learner.rename_class(old, new)
    sought = (record.summary().get("goal") or {}).get("find")
    for name in (record.class_named(name) for name in drop):
        if sought is not None and name == learner.ledger.current(sought):
            raise FastalError(f"The goal is to find {name!r}. Change the goal first.")
        learner.drop_class(name)
    if set(learner.ledger.classes) - set(record.classes):
        check_classes(learner.ledger.classes)


def is_all_told(record: Record, path: FilePath) -> bool:
    """Tell whether a campaign holds every answer of a file, so that the file may be lost."""
    try:
        answers = checked(record, read_entries(path, id_column=record.intake.get("id_column")))
        codes, _ = record.ledger.encode([one.label for one in answers.opinions], True)
    except FastalError:
        return False
    rows = np.array([one.row for one in answers.opinions], np.int64)
    stands = record.ledger.codes[rows] == codes
    if record.has(IN_REVIEW, rows).all():  # it may be the sheet of that review
        stands[:] = False
    for name in record.ledger.labellers:  # someone's own answer stands, even if it was outvoted
        stands |= record.ledger.log.latest_codes(rows, name) == codes
    return bool(stands.all()) and not any(
        _is_open(record, one) or not record.has(OFFERED, one.row) for one in answers.skipped
    )


def _has_answer(ledger: Ledger, one: Answer) -> bool:
    return bool(ledger.log.latest(np.array([one.row]), ledger.log.name_of(one.by))[0] >= 0)


def _is_open(record: Record, one: Answer) -> bool:
    return bool(record.ledger.state[one.row] == PENDING or record.has(IN_REVIEW, one.row))


def _repeats(record: Record, opinions: list[Answer], codes: np.ndarray) -> np.ndarray:
    """Mark the answers that their named labellers gave before, and were not asked for again."""
    places, is_repeat = defaultdict(list), np.zeros(len(opinions), bool)
    for place, one in enumerate(opinions):
        if one.by and not (_is_open(record, one) and record.issued_to(one.row) in (None, one.by)):
            places[one.by].append(place)
    for name, own in places.items():
        rows = np.array([opinions[place].row for place in own])
        is_repeat[own] = record.ledger.log.latest_codes(rows, name) == codes[own]
    return is_repeat


def _kind_of_skip(record: Record, told: Told, one: Answer, conflicts: Conflicts) -> list[Answer]:
    state = record.ledger.state[one.row]
    if state == LABELLED and conflicts == "correct":
        return told.withdrawn
    # An old sheet must not skip again a row that has since been released.
    if _is_open(record, one) or (state == FREE and not record.has(WAS_SKIPPED, one.row)):
        return told.skipped
    return told.overruled if state == LABELLED else told.known

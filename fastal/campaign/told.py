"""Comparing labellers' files with what a campaign already knows, and recording what is new."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from .. import files
from ..errors import FastalError
from ..history.ledger import FREE, LABELLED, PENDING, Ledger
from .answers import read_answers
from .record import IN_REVIEW, OFFERED, WAS_SKIPPED, Record

Conflicts = Literal["refuse", "correct", "keep"]


@dataclass(frozen=True)
class Told:
    """What some files change. Each of their rows is in one list of `files.Answer`.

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

    new: list[files.Answer] = field(default_factory=list)
    confirmed: list[files.Answer] = field(default_factory=list)
    corrected: list[files.Answer] = field(default_factory=list)
    skipped: list[files.Answer] = field(default_factory=list)
    withdrawn: list[files.Answer] = field(default_factory=list)
    known: list[files.Answer] = field(default_factory=list)
    overruled: list[files.Answer] = field(default_factory=list)
    blank: list[files.Answer] = field(default_factory=list)
    tied: list[files.Answer] = field(default_factory=list)
    new_classes: list[Any] = field(default_factory=list)
    rejected: list[files.Answer] = field(default_factory=list)


def name_labellers(record: Record, answers: files.Answers) -> None:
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


def compare(record: Record, answers: files.Answers, conflicts: Conflicts, unasked: bool) -> Told:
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
            here, own = map(files.format_label, (one.label, record.label(one.row)))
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
    files.refuse(None, problems, **remedies)
    labels = [*ledger.labels, *new_labels]
    used = {code_of[one.row] for one in told.new + told.corrected}
    names = {name for code in used for name in ledger.kind.classes_of(labels[code])}
    told.new_classes.extend(sorted(names - set(record.classes), key=str))
    return told


def record_told(record: Record, learner: Any, answers: files.Answers, told: Told) -> None:
    """Tell a learner what `compare` found."""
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


def give_up(record: Record, learner: Any, rows: list[int]) -> None:
    """Skip rows, and end the review of those that are in one."""
    learner.release([row for row in rows if record.has(IN_REVIEW, row)])
    learner.skip(rows)


def is_all_told(record: Record, path: files.FilePath) -> bool:
    """Tell whether a campaign holds every answer of a file, so that the file may be lost."""
    try:
        answers = read_answers(record, path)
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


def _has_answer(ledger: Ledger, one: files.Answer) -> bool:
    return bool(ledger.log.latest(np.array([one.row]), ledger.log.name_of(one.by))[0] >= 0)


def _is_open(record: Record, one: files.Answer) -> bool:
    return bool(record.ledger.state[one.row] == PENDING or record.has(IN_REVIEW, one.row))


def _repeats(record: Record, opinions: list[files.Answer], codes: np.ndarray) -> np.ndarray:
    """Mark the answers that their named labellers gave before, and were not asked for again."""
    places, is_repeat = defaultdict(list), np.zeros(len(opinions), bool)
    for place, one in enumerate(opinions):
        if one.by and not (_is_open(record, one) and record.issued_to(one.row) in (None, one.by)):
            places[one.by].append(place)
    for name, own in places.items():
        rows = np.array([opinions[place].row for place in own])
        is_repeat[own] = record.ledger.log.latest_codes(rows, name) == codes[own]
    return is_repeat


def _kind_of_skip(
    record: Record, told: Told, one: files.Answer, conflicts: Conflicts
) -> list[files.Answer]:
    state = record.ledger.state[one.row]
    if state == LABELLED and conflicts == "correct":
        return told.withdrawn
    # An old sheet must not skip again a row that has since been released.
    if _is_open(record, one) or (state == FREE and not record.has(WAS_SKIPPED, one.row)):
        return told.skipped
    return told.overruled if state == LABELLED else told.known

"""Comparing a labeller's file with what a campaign already knows."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from .. import files
from ..learners.ledger import FREE, LABELLED, PENDING
from .record import Record

Conflicts = Literal["refuse", "correct", "keep"]


@dataclass(frozen=True)
class Told:
    """What a file changes.

    Attributes
    ----------
    new, corrected, skipped : list of files.Answer
        First labels, labels that replace others, and new skips.
    known, overruled : list of files.Answer
        Answers that were told before, and labels that gave way to the campaign's own.
    blank, tied : list of files.Answer
        Pending rows with no answer, and rows with a tied vote.
    new_classes : list
    """

    new: list[files.Answer]
    corrected: list[files.Answer]
    skipped: list[files.Answer]
    known: list[files.Answer]
    overruled: list[files.Answer]
    blank: list[files.Answer]
    tied: list[files.Answer]
    new_classes: list[Any]


def compare(
    record: Record,
    path: files.FilePath,
    answers: files.Answers,
    conflicts: Conflicts,
    unasked: bool,
) -> Told:
    """Sort a file's answers by what they would change, or refuse the file."""
    ledger, problems = record.ledger, []
    was_asked, was_skipped = record.ever("ask", "audit", "tell", "skip"), record.ever("skip")
    blank = [one for one in answers.blank if ledger.state[one.row] == PENDING]
    told = Told([], [], [], [], [], blank, answers.tied, [])
    for one in answers.labelled + answers.skipped:
        state = ledger.state[one.row]
        if not was_asked[one.row] and (record.is_staged or not unasked):
            fix = "" if record.is_staged else ", or accept such rows with --unasked"
            problems.append(f"{one.place}: id {one.id!r} was never asked for. Check the id{fix}.")
        elif one.label is None:
            # An old sheet must not skip again a row that has since been released.
            is_new = state == PENDING or (state == FREE and not was_skipped[one.row])
            (told.skipped if is_new else told.known).append(one)
        elif state != LABELLED:
            told.new.append(one)
        elif (own := ledger.labels[ledger.codes[one.row]]) == one.label:
            told.known.append(one)
        elif conflicts == "refuse":
            problems.append(
                f"{one.place}: id {one.id!r} is {one.label!r} here, but {own!r} in the campaign. "
                "Take the file's label with --correct, or keep the campaign's with --only-new."
            )
        else:
            (told.corrected if conflicts == "correct" else told.overruled).append(one)
    files.refuse(path, problems)
    used = {one.label for one in told.new + told.corrected}
    told.new_classes.extend(sorted(used - set(record.classes), key=str))
    return told


def check_target(record: Record, path: Path, *suffixes: str) -> None:
    """Refuse to write to a path that is unfit, or where a labeller's work could be lost."""
    if path.suffix.lower() not in ("", ".csv", ".tsv", ".txt", *suffixes):
        kinds = " or ".join([".csv", ".tsv", *suffixes])
        raise ValueError(f"Cannot write a {path.suffix} file. Name one that ends in {kinds}.")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"There is no folder {path.parent} to write {path.name} in.")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise PermissionError(f"You may not write to {path}.")
    if files.holds_labels(path) and not _is_all_told(record, path):
        raise FileExistsError(
            f"{path} may hold labels that have not been told. Tell it first, or write to "
            "another file."
        )
    if path.is_file() and files.holds_notes(path, record.columns):
        raise FileExistsError(
            f"{path} has text in an added column, which may be labels. Move them to the label "
            "column and tell it, or write to another file."
        )


def _is_all_told(record: Record, path: Path) -> bool:
    ledger = record.ledger
    try:
        answers = files.read_answers(path, record.row_of, ledger.labels)
    except ValueError:
        return False
    was_skipped = record.ever("skip")
    return all(
        ledger.state[one.row] == LABELLED and ledger.labels[ledger.codes[one.row]] == one.label
        for one in answers.labelled
    ) and all(was_skipped[one.row] or ledger.state[one.row] == LABELLED for one in answers.skipped)

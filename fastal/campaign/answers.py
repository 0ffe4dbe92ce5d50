"""Reading labellers' files in the light of what a campaign already holds."""

import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from itertools import cycle
from typing import Any

from .. import files
from ..errors import FastalError
from .record import IN_REVIEW, Record


def read_answers(
    record: Record,
    path: files.FilePath | Sequence[files.FilePath],
    classes: Sequence[str] = (),
    *,
    allow_new: bool = False,
    majority: bool = False,
    label_column: str = "label",
    id_column: str | None = None,
    by: str | Sequence[str] | None = None,
) -> files.Answers:
    """Do `files.read_answers` for a campaign.

    A sheet may use a class's earlier name. An answer that is on record does not contradict a
    later one beside it, as both are in a cumulative export after a review.
    """
    paths = [path] if isinstance(path, str | os.PathLike) else list(path)
    id_column = id_column or record.intake.get("id_column")
    columns: dict[str, Any] = {"label_column": label_column, "id_column": id_column}
    sought = (record.summary().get("goal") or {}).get("find")
    # The campaign's own come last, so that its class 1 wins over the text "1".
    offered = [*classes, *[sought] * (sought is not None), *record.classes]
    settings: dict[str, Any] = {
        "row_of": record.row_of,
        "classes": list(dict.fromkeys([*record.earlier_classes, *offered])),
        "task": record.task,
        "allow_new": allow_new or not (classes or record.classes),
        "majority": majority,
    }
    try:
        return files.read_answers(paths, by=by, **columns, **settings)
    except FastalError as error:
        if "majority" not in error.remedies:
            if record.earlier_classes:  # for a message that offers none of those
                settings["classes"] = offered
                files.read_answers(paths, by=by, **columns, **settings)
            raise
    names = cycle([by] if isinstance(by, str) else by or [None])
    entries = [e for one in paths for e in files.read_entries(one, by=next(names), **columns)]
    check: Callable[..., files.Answers] = partial(files.check_answers, **settings)
    return check(_without_recorded(record, files.exact_ids(entries, record.row_of), check))


def _without_recorded(
    record: Record, entries: list[files.Entry], check: Callable[..., files.Answers]
) -> list[files.Entry]:
    """Of a row's several answers, leave out those on record, if it is in review or all are."""
    ledger, by_id = record.ledger, defaultdict(list)
    rows, codes, labellers, _ = (column.tolist() for column in ledger.answers())
    recorded = set(zip(rows, codes, labellers, strict=True))

    def number_of(name: str | None) -> int | None:
        return ledger.log.number_of.get(ledger.log.name_of(name))

    def is_new(entry: files.Entry) -> bool:
        return any(
            (one.row, ledger.encode([one.label], True)[0][0], number_of(one.by)) not in recorded
            or not one.by
            for one in check([entry]).labelled
        )

    for entry in entries:
        by_id[files.find_row(entry.id, record.row_of)].append(entry)
    kept = []
    for found, own in by_id.items():
        new = list(filter(is_new, own)) if found and own[1:] else own
        kept += new if not new or (found and record.has(IN_REVIEW, found[0])) else own
        answered = {entry.by for entry in own if entry.is_answered}
        kept += [entry for entry in own if entry.is_rejected and entry.by not in answered]
    return kept

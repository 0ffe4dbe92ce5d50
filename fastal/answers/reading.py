"""Parsing the files that labellers send back, and telling whether one holds any work."""

import os
from collections.abc import Sequence
from functools import partial

from ..errors import FastalError
from ..tables.cells import cells_of, texts_of
from ..tables.formats import format_of, read_table
from ..tables.formats.delimited import find_layout
from ..tables.formats.records import read_records, records_table
from ..tables.table import Table
from ..tables.text import FilePath, fold, not_utf8
from .entry import TASK_ID, Entry
from .labels import unwrap
from .labelstudio import annotator_name, ends_in_rejection, export_entries, is_export
from .sheets import BY_COLUMNS, guard_text, has_prediction_header, item_names


def read_files(
    paths: FilePath | Sequence[FilePath],
    label_column: str = "label",
    id_column: str | None = None,
    by: str | Sequence[str] | None = None,
) -> list[Entry]:
    """Do `read_entries` for one file or several. ``by`` may have a name for each."""
    paths = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    names = [by] if isinstance(by, str) else list(by or [""])
    if len(names) not in (1, len(paths)):
        raise FastalError(
            f"There are {len(names)} names for {len(paths)} files. Give one, or one for each file."
        )
    entries, seen = [], set()
    for path, name in zip(paths, names * len(paths), strict=False):
        if (real := os.path.realpath(path)) not in seen:  # a file named twice has one vote
            seen.add(real)
            entries += read_entries(path, label_column, id_column, name or None)
    return entries


def read_entries(
    path: FilePath, label_column: str = "label", id_column: str | None = None, by: str | None = None
) -> list[Entry]:
    """Parse a sheet or a Label Studio export, for `check_answers`.

    Parameters
    ----------
    path : path
        A table in a format of `read_table`, or Label Studio's JSON export.
    label_column : str, default "label"
        The sheet's column, or Label Studio's control, that holds the labels.
    id_column : str, optional
        Another name for the sheet's ``id`` column.
    by : str, optional
        Who gave the answers that have no name in the file.

    Returns
    -------
    list of Entry
    """
    id_names = [TASK_ID, *filter(None, [id_column]), "id"]
    if format_of(path) != "json":
        # Only the ids and labels are needed, so bytes that are not UTF-8 may stand elsewhere.
        table = read_table(path, [id_names, [label_column]], errors="replace")
        entries = _sheet_entries(table, id_names, label_column)
    elif is_export(records := read_records(path), label_column):
        entries = export_entries(path, [record for _, record in records], label_column)
    else:
        entries = _sheet_entries(records_table(path, records), id_names, label_column)
    return [entry._replace(by=entry.by or by) for entry in entries] if by else entries


def _sheet_entries(table: Table, id_names: list[str], label_column: str) -> list[Entry]:
    if has_prediction_header(table.names):
        raise FastalError(
            f"{table.path} is a table of predictions, not of a labeller's answers. To use rows "
            "that you have checked, keep only those and delete all columns but id and label."
        )
    if label_column not in table and "\ufffd" in "".join(table.names):
        raise not_utf8(table.path)

    def column(*names: str) -> list[str]:
        found = [name for name in names if name in table]
        return table.texts(found[0]) if found else [""] * len(table)

    if len(twins := [name for name in table.given_names if fold(name) == fold(label_column)]) > 1:
        raise FastalError(  # either may be filled in
            f"{table.path} has {len(twins)} columns called {label_column!r}. Rename all but one."
        )
    table.find(next((name for name in id_names if name in table), "id"))
    cells = cells_of(table[label_column])
    labels = [cell.strip() if isinstance(cell, str) else unwrap(cell) for cell in cells]
    names = [name.strip() or None for name in column(*BY_COLUMNS)]
    rejected = [False] * len(table)
    if TASK_ID in table:  # Label Studio's CSV, in which a submitted blank has no tags
        names = list(map(annotator_name, names))
        submitted = zip(labels, column("annotation_id"), strict=True)
        labels = [[] if number and label == "" else label for label, number in submitted]
        rejected = list(map(ends_in_rejection, column("history")))
        labels = ["" if no else label for label, no in zip(labels, rejected, strict=True)]
    id_form = "exact" if TASK_ID in table else "guarded" if table.separator else "plain"
    entry = partial(Entry, source=str(table.path), separator=table.separator, id_form=id_form)
    rows = enumerate(zip(column(*id_names), labels, names, rejected, strict=True))
    return [
        entry(f"{table.path}, {table.place(row)}", id_, label, by=by, is_rejected=is_rejected)
        for row, (id_, label, by, is_rejected) in rows
    ]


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
        return any(entry.is_answered for entry in read_entries(path))
    except FastalError:
        return True


def holds_notes(path: FilePath, columns: Sequence[str]) -> bool:
    """Tell whether a sheet's unlabelled rows have text in a column that someone added.

    Parameters
    ----------
    path : path
        The text may be labels in the wrong place.
    columns : sequence of str
        The item's columns, as given to `write_batch`.

    Returns
    -------
    bool
        False too if the file is not a sheet.
    """
    names = item_names(columns)
    own = set(map(fold, ["id", "label", *BY_COLUMNS, *names, *map(guard_text, names)]))
    try:
        table = read_table(path, [["id"], ["label"]], errors="replace")
        labels = table.texts("label")
    except FastalError:
        return False
    added = [
        texts_of(cells)
        for name, cells in zip(table.given_names, table.columns, strict=True)
        if fold(name) not in own
    ]
    return not has_prediction_header(table.names) and any(
        "".join(notes).strip() and not label.strip()
        for label, *notes in zip(labels, *added, strict=True)
    )


def is_predictions(path: FilePath) -> bool:
    """Tell whether a file has the header that `write_predictions` writes."""
    if not os.path.isfile(path):
        return False
    try:
        if format_of(path) == "references":
            return "fastal source: " in read_table(path).texts("notes")[0]
        if format_of(path) == "delimited":
            return has_prediction_header(find_layout(path, errors="replace").header)
        return has_prediction_header(read_table(path).names)
    except FastalError:
        return False

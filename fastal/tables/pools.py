"""Pool files: features from NumPy's files or from a table, and any ids and labels beside them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..errors import FastalError
from .cells import cells_of
from .formats import FORMATS, check_rows, format_of, read_table
from .formats.arrays import Archive, is_archive, map_array
from .formats.numeric_text import read_numeric_text
from .legacy import LEGACY_READINGS, legacy_columns, scan_legacy
from .names import LABEL_NAMES, counts_rows
from .numbers import finite_numbers, scan_numbers
from .schema import HINT, ID, IGNORED, LABEL, choose_columns
from .table import Table
from .text import FilePath, MissingName, fold, inner_suffix, listing, suffix_of
from .vectors import read_vectors, vector_length


@dataclass(frozen=True)
class PoolData:
    """The contents of a pool file.

    Attributes
    ----------
    features : ndarray or SciPy sparse matrix
        One row for each item.
    ids : list of str or None
        The ids, if they were asked for.
    labels : ndarray or None
        The labels, if they were asked for. The classes of a text file are text.
    left_out : list of str
        Columns that were kept out of the features unasked. Show them to the user.
    columns : list of str or None
        The columns that are the features, if they have names.
    """

    features: Any
    ids: list[str] | None = None
    labels: np.ndarray | None = None
    left_out: list[str] = field(default_factory=list)
    columns: list[str] | None = None


def is_numpy(path: FilePath) -> bool:
    """Tell NumPy's files, which have no named columns, from tables."""
    return suffix_of(path) in (".npy", ".npz")


def usual_label(path: FilePath, names: Sequence[str]) -> str:
    """Give the one name that labels usually go by."""
    found = [name for name in names if fold(name) in LABEL_NAMES]
    if len(found) != 1:
        cause = f"{path}: cannot tell which of {listing(found or names)} holds the labels."
        raise FastalError(cause, label_column="name it")
    return found[0]


def read_features(
    path: FilePath,
    *,
    array: str | None = None,
    id_column: str | None = None,
    label_column: str | None = None,
    labelled: bool = False,
    ignore: Sequence[str] = (),
    private: Sequence[str] = (),
    keep: Sequence[str] = (),
    columns: Sequence[str] | None = None,
    decimal: str | None = None,
    legacy: str | None = None,
) -> tuple[PoolData, Table, str | None]:
    """Do `files.read_pool`, but for the labels: give their table and their column's name.

    The ``private`` columns are no features, if the table has them.
    """
    if is_numpy(path):
        if ignore or keep:
            raise FastalError(f"{path} has no named columns to keep or ignore.")
        features, table, label_column = _read_numpy(path, array, id_column, label_column, labelled)
        pool = PoolData(features)
    else:
        table = _read_cells(path, legacy)
        if labelled and not label_column:
            label_column = usual_label(path, [name for name in table.names if name not in keep])
        if not (id_column or legacy):
            table.refuse_empty_rows()
        roles = [(id_column, ID), (label_column, LABEL), *((name, IGNORED) for name in ignore)]
        roles += [(name, HINT) for name in private if name in table]
        named = [(name, role) for name, role in roles if name]
        pool = _table_features(table, named, keep, array, columns, decimal, legacy)
    shape, dtype = pool.features.shape, pool.features.dtype
    if len(shape) != 2 or 0 in shape or dtype.kind not in "biuf":
        raise FastalError(
            f"{path} holds {dtype} values of shape {shape}. A pool is a 2-D array of real "
            "numbers, with a row for each item and at least one column."
        )
    return replace(pool, ids=table.ids(id_column) if id_column else None), table, label_column


def _read_cells(path: FilePath, legacy: str | None) -> Table:
    os.stat(path)  # a missing file gets the system's own error
    if inner_suffix(path) not in FORMATS and not os.path.isdir(path):
        raise FastalError(
            f"{path} is not a kind of pool file. Use .npy, .npz, .parquet, .csv, .xlsx or .jsonl."
        )
    kind, is_first_format = format_of(path), legacy in LEGACY_READINGS
    table = read_numeric_text(path, is_first_format) if kind == "delimited" else read_table(path)
    return table if legacy else check_rows(table, may_lack_header=kind == "excel")


def _table_features(
    table: Table,
    named: list[tuple[str, str]],
    keep: Sequence[str],
    array: str | None,
    columns: Sequence[str] | None,
    decimal: str | None,
    legacy: str | None,
) -> PoolData:
    """Take the given columns, or else the only one of vectors, or else those of numbers."""
    kept = set(map(table.find, keep))
    # An earlier file, or a column of vectors, leaves no doubt about a column called y.
    is_settled = columns or array or any(map(vector_length, table.columns))
    chosen = choose_columns(table, named, [*keep, *["y"] * bool(is_settled and "y" in table)])
    free = [i for i, choice in chosen.items() if choice not in (ID, LABEL, HINT, IGNORED)]
    if columns or array:
        used = [table.find(name) for name in columns or [str(array)]]
    elif not (used := _vector_column(table, free)):
        used = [i for i in free if not chosen[i] and (i in kept or not _counts_rows(table, i))]
        used = legacy_columns(table, free, kept, legacy) if legacy else used
    if not used:
        raise FastalError(f"{table.path} has no features among its columns {listing(table.names)}.")
    if not used[1:] and (array or vector_length(table.columns[used[0]])):
        features = read_vectors(table, used[0])
    else:
        scans = {
            i: scan_legacy(table.columns[i], legacy) if legacy else scan_numbers(table, i)
            for i in used
        }
        remedies = {"ignore": "leave the column out", "data": "have the table encoded"}
        features = np.column_stack(finite_numbers(table, scans, decimal, **remedies))
    names = [table.names[i] for i in used]
    has_names = names != [str(i + 1) for i in used]
    left_out = [table.names[i] for i in sorted(set(free) - set(used))]
    return PoolData(features, left_out=left_out, columns=names if has_names else None)


def _counts_rows(table: Table, position: int) -> bool:
    return counts_rows(table.names[position], scan_numbers(table, position).values)


def _vector_column(table: Table, free: list[int]) -> list[int]:
    found = [i for i in free if vector_length(table.columns[i])]
    # Real lists outrank text that looks like them.
    found = [i for i in found if not isinstance(cells_of(table.columns[i][:1])[0], str)] or found
    if found[1:]:
        names = listing(table.names[i] for i in found)
        raise FastalError(f"{table.path} has several list columns: {names}.", array="name one")
    return found


def _read_numpy(
    path: FilePath, array: str | None, id_name: str | None, label_name: str | None, labelled: bool
) -> tuple[Any, Table, str | None]:
    """Give the features, a table of any ids and labels, and the labels' name."""
    if not is_archive(path):
        features = map_array(path)
        if array or id_name or label_name or labelled:
            raise MissingName(
                f"{path} is a single array with no names, ids or labels. Use an .npz file, "
                "such as np.savez(path, X=X, y=y).",
                items="give ids and labels in a table",
            )
        return features, Table(path, [], []), None
    archive = Archive(path)
    if labelled and not label_name:
        label_name = usual_label(path, list(archive.shapes))
    names = list(dict.fromkeys(filter(None, [id_name, label_name])))
    features, columns = archive.features(array, names), []
    for name in names:
        values = archive.array(name)
        is_flat = values.shape[1:] in ((), (1,))
        is_tags = name == label_name and values.ndim == 2
        if values.shape[:1] != features.shape[:1] or not (is_flat or is_tags):
            raise FastalError(
                f"{path}: {name!r} has shape {values.shape}, but needs one value for each row "
                f"of the features, of shape {features.shape}."
            )
        columns.append(values.ravel() if is_flat else values)
    return features, Table(path, names, columns), label_name

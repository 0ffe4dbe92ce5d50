"""The files of a labelling campaign, for programs: pools and tables in, batches out, labels back.

These are the public faces of `fastal.tables` and `fastal.answers`. A reader returns the whole file
or raises ``FastalError`` with the cause and the place, so a caller never applies half of one.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from .answers.check import Answer, Answers, check_answers, read_answers
from .answers.classes import check_classes, read_classes
from .answers.entry import Entry
from .answers.labels import column_labels, format_label
from .answers.labelstudio import labelling_config, write_tasks
from .answers.reading import holds_labels, holds_notes, is_predictions, read_entries
from .answers.sheets import TABLE_SUFFIXES, write_batch, write_picks, write_predictions
from .checks import check_choice
from .tables.cells import texts_of
from .tables.formats import read_data
from .tables.items import shown_columns
from .tables.legacy import LEGACY_READINGS
from .tables.pools import PoolData, read_features, usual_label
from .tables.schema import typed_frame
from .tables.table import NESTED, Table
from .tables.text import FilePath

if TYPE_CHECKING:
    import pandas as pd

__all__ = [
    "LEGACY_READINGS",
    "TABLE_SUFFIXES",
    "Answer",
    "Answers",
    "Entry",
    "Items",
    "PoolData",
    "TableFile",
    "check_answers",
    "check_classes",
    "format_label",
    "holds_labels",
    "holds_notes",
    "is_predictions",
    "labelling_config",
    "read_answers",
    "read_classes",
    "read_entries",
    "read_items",
    "read_labels",
    "read_pool",
    "read_table",
    "write_batch",
    "write_picks",
    "write_predictions",
    "write_tasks",
]

FRAME_KINDS = ("number", "date", "vector", "text")


@dataclass(frozen=True)
class Items:
    """A table of text, in the order of the pool.

    Attributes
    ----------
    ids : list of str or None
        The id of each row, if an id column was named.
    columns : list of str
        The names of the other columns.
    rows : list of tuple of str
        Their cells.
    """

    ids: list[str] | None
    columns: list[str]
    rows: list[tuple[str, ...]]


class TableFile:
    """The contents of a table's file, from `read_table`.

    Attributes
    ----------
    ids : list of str or None
        The id of each row, if an id column was named.
    columns : list of str
        The names of the other columns. Methods take names in any letter case.
    """

    def __init__(self, table: Table, id_column: str | None) -> None:
        self._table, self._id_column = table, id_column
        self.ids = table.row_ids(id_column)
        key = table.find(id_column) if id_column else None
        self._used = [
            i
            for i in range(len(table.names))
            if i != key and not table.is_filler(i) and table.set_aside.get(i) != NESTED
        ]
        self.columns = [table.names[i] for i in self._used]

    def __len__(self) -> int:
        return len(self._table)

    def place(self, row: int) -> str:
        """Say where a row is in the file, such as ``line 7``."""
        return self._table.place(row)

    def cells(self, name: str) -> list[str]:
        """Give a column as text. A missing cell is blank."""
        return self._table.texts(name)

    def items(self, hide: Sequence[str] = ()) -> Items:
        """Give what a labeller sees: the columns as text, but for embeddings and `hide`."""
        table, shown = self._table, shown_columns(self._table, [self._id_column, *hide])
        rows = list(zip(*(texts_of(table.columns[i]) for i in shown), strict=True))
        return Items(self.ids, [table.names[i] for i in shown], rows or [()] * len(self))

    def frame(
        self,
        columns: Sequence[str] | None = None,
        *,
        kinds: Mapping[str, str] | None = None,
        decimal: str | None = None,
        dayfirst: bool | None = None,
    ) -> "pd.DataFrame":
        """Give the columns with numbers, dates and vectors parsed.

        Parameters
        ----------
        columns : sequence of str, optional
            By default, all that have a name and are not a saved index.
        kinds : mapping, optional
            "number", "date", "vector" or "text" for some columns. The rest go by their cells.
        decimal : {".", ","}, optional
            The decimal mark, for a file whose cells leave it in doubt.
        dayfirst : bool, optional
            Whether 01/02/2024 is in February, for a file whose cells leave it in doubt.

        Returns
        -------
        pandas.DataFrame
            Missing cells are NaN, NaT or None. ``attrs["spelling"]`` holds, as plain JSON values,
            the arguments that read a later file in the same way.
        """
        table = self._table
        if columns is None:
            columns = [table.names[i] for i in self._used if i not in table.set_aside]
        kinds = {name: check_choice(own, name, FRAME_KINDS) for name, own in (kinds or {}).items()}
        return typed_frame(table, columns, kinds, decimal=decimal, dayfirst=dayfirst)


def read_table(
    path: FilePath, *, id_column: str | None = None, n_rows: int | None = None
) -> TableFile:
    """Read a table with a header.

    Parameters
    ----------
    path : path
        Delimited text, a workbook, JSON, Parquet, Feather, RIS or a PubMed export.
    id_column : str, optional
        The column of unique ids. Spaces around an id are dropped.
    n_rows : int, optional
        The number of rows in a pool that the table must match, row for row.

    Returns
    -------
    TableFile
    """
    return TableFile(read_data(path, id_column, n_rows), id_column)


def read_items(
    path: FilePath, n_rows: int, *, id_column: str | None = None, hide: Sequence[str] = ()
) -> Items:
    """Read an items table, keeping every cell as text.

    Parameters
    ----------
    path : path
        A table with one row for each row of the pool, in the same order.
    n_rows : int
        The number of rows in the pool.
    id_column : str, optional
        As for `read_table`.
    hide : sequence of str, optional
        Columns to leave out, such as one that gives the label away.

    Returns
    -------
    Items
    """
    return read_table(path, id_column=id_column, n_rows=n_rows).items(hide)


def read_pool(
    path: FilePath,
    *,
    array: str | None = None,
    id_column: str | None = None,
    label_column: str | None = None,
    labelled: bool = False,
    task: str = "classification",
    ignore: Sequence[str] = (),
    keep: Sequence[str] = (),
    columns: Sequence[str] | None = None,
    decimal: str | None = None,
    legacy: str | None = None,
) -> PoolData:
    """Read a pool. A .npy file is memory-mapped, and no pickle is ever loaded.

    Parameters
    ----------
    path : path
        A .npy or .npz file, or a table in a format of `read_table`.
    array : str, optional
        The array of an .npz file, or a table's column of vectors, if it has several.
    id_column, label_column : str, optional
        The column, or the array of an .npz file, to return as ids or as labels.
    labelled : bool, default False
        Return labels even with no `label_column`, from a usual name such as ``y`` or ``label``.
    task : {"classification", "multilabel", "regression"}, default "classification"
        Whether the labels are classes, sets of tags or numbers.
    ignore : sequence of str, optional
        Columns that are not features.
    keep : sequence of str, optional
        Columns that are features although they look like ids or labels.
    columns : sequence of str, optional
        Exactly the columns to take from a table, in order, such as those of an earlier file.
    decimal : {".", ","}, optional
        The decimal mark, for a file whose cells leave it in doubt.
    legacy : str, optional
        One of `LEGACY_READINGS`, to read text as a campaign of format 1 did.

    Returns
    -------
    PoolData
    """
    options: dict[str, Any] = {"array": array, "id_column": id_column, "labelled": labelled}
    options |= {"ignore": ignore, "keep": keep, "columns": columns, "decimal": decimal}
    pool, table, name = read_features(path, label_column=label_column, legacy=legacy, **options)
    return replace(pool, labels=column_labels(table, name, task)) if name else pool


def read_labels(
    path: FilePath,
    n_rows: int | None = None,
    label_column: str | None = None,
    *,
    task: str = "classification",
) -> list[Any]:
    """Read a label for every row of the pool from a table.

    Parameters
    ----------
    path : path
        A table in a format of `read_table`.
    n_rows : int, optional
        The number of rows that it must have.
    label_column : str, optional
        By default, the column with a usual name such as ``label``.
    task : {"classification", "multilabel", "regression"}, default "classification"

    Returns
    -------
    list
        Classes, frozensets of tags, or floats.
    """
    table = read_data(path, label_column, n_rows)
    return column_labels(table, label_column or usual_label(path, table.names), task).tolist()

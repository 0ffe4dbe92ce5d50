"""The items table: what a labeller sees for each row of the pool."""

from dataclasses import dataclass
from operator import itemgetter

from ._table import check_ids, find_column, line_names, open_table
from ._text import FilePath, listing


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


def read_items(path: FilePath, n_rows: int, *, id_column: str | None = None) -> Items:
    """Read an items table, keeping every cell as text.

    Parameters
    ----------
    path : path
        A CSV file with a header and one row for each row of the pool, in the same order.
    n_rows : int
        The number of rows in the pool.
    id_column : str, optional
        The column of unique ids. Spaces around an id are dropped.

    Returns
    -------
    Items
    """
    table = open_table(path, id_column) if id_column else open_table(path)
    key = find_column(path, table.header, id_column) if id_column else None
    ids, rows = [], []
    for _, cells in table.rows():
        if key is not None:
            ids.append(cells.pop(key).strip())
        rows.append(tuple(cells))
    if key is not None:
        check_ids(path, ids, lambda: line_names(table))
    if len(rows) != n_rows:
        raise ValueError(
            f"{path} has {len(rows):,} rows below its header (line {table.offset}: "
            f"{listing(table.header, 3)}), but the pool has {n_rows:,}. It needs a header and "
            "one row for each row of the pool, in the same order. Empty rows do not count."
        )
    names = [name for i, name in enumerate(table.header) if i != key]
    used = [i for i, name in enumerate(names) if name or any(map(itemgetter(i), rows))]
    if len(used) < len(names):
        rows = [tuple(row[i] for i in used) for row in rows]
    return Items(None if key is None else ids, [names[i] for i in used], rows)

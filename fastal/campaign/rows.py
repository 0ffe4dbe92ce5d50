"""The ids and the items of rows on their way into a campaign."""

import filecmp
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import FastalError
from ..history.storage import Store
from ..tables.cells import Cells
from ..tables.items import json_rows
from ..tables.text import listing
from .places import remembered
from .record import Record
from .source import SourceData


def store_items(
    store: Store, dataset: SourceData, ids: Sequence[Any] | None, shown: list[Cells] | None, n: int
) -> None:
    """Append the ids and items of ``n`` new rows, and note where their pictures are."""
    start = store.n_items()
    if dataset.folder:
        store_folder(store, dataset.folder, start)
    if shown is not None:
        store.write_items(ids or range(start, start + n), json_rows(shown, n))
    elif ids:
        store.write_items(ids)


def store_folder(store: Store, folder: Path, start: int) -> None:
    """Note that the pictures are in a folder, from some row on."""
    earlier = [one for one in store.get("images") or () if one["start"] < start]
    paths = remembered(folder.resolve(), store.path)
    store.set("images", [*earlier, {"start": start, "paths": paths}])


def named_among(record: Record, dataset: SourceData) -> SourceData:
    """Name further images so that a known name means a known picture.

    Cameras repeat names, so a folder whose names clash with other pictures' puts its own first.
    """
    assert dataset.folder and dataset.ids
    folder = dataset.folder.resolve()
    roots = [root.resolve() for root in record.image_folders]
    root = max(filter(folder.is_relative_to, roots), key=lambda one: len(one.parts), default=None)
    if root is None:
        known = {name: row for name in dataset.ids if (row := record.row_of(name)) is not None}
        pairs = zip(known, record.batch(list(known.values())).images or (), strict=False)
        clashes = (old.exists() and not filecmp.cmp(old, folder / name) for name, old in pairs)
        root = folder.parent if any(clashes) else folder
    names = [(folder / name).relative_to(root).as_posix() for name in dataset.ids]
    return replace(dataset, ids=names, folder=root)


def new_rows(record: Record, dataset: SourceData, name: Any, only_new: bool) -> np.ndarray:
    """List the rows of a file that a campaign lacks, or name the ids that it knows."""
    if not record.has_own_ids:
        if dataset.ids:
            raise FastalError(f"The ids of {record.store.path} are row positions, not a column.")
        return np.arange(len(dataset))
    if not dataset.ids:
        raise FastalError(f"The rows of {name} need ids.", id_column="name their column")
    is_known = np.array([record.row_of(id_) is not None for id_ in dataset.ids])
    if is_known.any() and not only_new:
        known = [dataset.ids[row] for row in np.flatnonzero(is_known).tolist()]
        raise FastalError(
            f"The campaign has {len(known):,} of the {len(dataset):,} ids in {name} already: "
            f"{listing(known)}.",
            only_new="add only the others",
        )
    return np.flatnonzero(~is_known)


def new_items(record: Record, dataset: SourceData, rows: np.ndarray) -> tuple[Any, Any]:
    """Give the ids and the items of rows to add, in the campaign's own columns and kind of id."""
    ids: Any = dataset.ids and [dataset.ids[row] for row in rows]
    if ids and isinstance(record.batch([0]).ids[0], int):  # as in a campaign from Python
        ids = [int(id_) if id_.isdecimal() and str(int(id_)) == id_ else id_ for id_ in ids]
    if not record.columns:
        return ids, [] if record.store.n_items() and not ids else None
    if dataset.table is None:
        raise FastalError("Labellers need to see the new rows too.", items="give their table")
    table = dataset.table.take(rows)
    return ids, [table[name] for name in record.columns]


def campaign_order(record: Record, dataset: SourceData) -> np.ndarray | None:
    """Find each of a campaign's rows in new features, or give None if they are in its order."""
    n_rows = record.ledger.n_rows
    if not dataset.ids:
        if len(dataset) != n_rows:
            raise FastalError(f"There are {len(dataset):,} new rows for the campaign's {n_rows:,}.")
        return None
    place_of = {str(id_): place for place, id_ in enumerate(dataset.ids)}
    ids = list(map(str, record.all_ids()))
    if missing := [id_ for id_ in ids if id_ not in place_of]:
        raise FastalError(f"The new features lack the ids {listing(missing)}.")
    order = np.array([place_of[id_] for id_ in ids])
    return None if np.array_equal(order, np.arange(len(dataset))) else order

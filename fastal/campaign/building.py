"""Putting rows into a campaign: at its start, later, and under new features.

Features that fastal makes, and rows that are added, are kept in a folder beside the campaign.
Each of their files is whole before the transaction that names it, and never changes.
"""

import csv
import filecmp
import json
import os
import secrets
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from .. import files
from ..errors import FastalError
from ..history.storage import Store
from .intake import Intake
from .places import features_folder, remembered
from .raw import RawData, image_column, stored_encoder
from .record import Record

_ROW = "fastal_row"  # a column of positions, so that no row of items is empty
_SPELLING = ("decimal", "dayfirst")


@contextmanager
def kept_features(
    campaign: Path, intake: Intake, rows: np.ndarray | None, n_threads: int | None
) -> Iterator[tuple[Path, Any]]:
    """Write some rows' features beside a campaign, and remove them if the block fails."""
    folder = features_folder(campaign)
    folder.mkdir(exist_ok=True)
    is_sparse = hasattr(intake.data, "tocsr")
    path = folder / f"{secrets.token_hex(4)}.{'npz' if is_sparse else 'npy'}"
    try:
        features = intake.features(
            rows, out=path, cache=intake.cache_in(campaign), n_threads=n_threads
        )
        if intake.encoder is None:
            with path.open("wb") as stream:
                if is_sparse:
                    from scipy.sparse import save_npz

                    save_npz(stream, features)
                else:  # given a real file, NumPy does not notice if its last block is lost
                    np.save(SimpleNamespace(write=stream.write), features)
                stream.flush()
                os.fsync(stream.fileno())
        yield path, features
    except Exception:  # not Ctrl-C, which may come just after the commit
        path.unlink(missing_ok=True)
        raise
    finally:
        with suppress(OSError):
            folder.rmdir()


def store_items(
    store: Store,
    folder: Path | None,
    ids: Sequence[Any] | None,
    rows: Sequence[Sequence[str]] | None,
) -> None:
    """Append the ids and items of new rows, and note where their pictures are."""
    start = store.n_items()
    if folder:
        store_folder(store, folder, start)
    if rows is not None:
        cells = map(json.JSONEncoder(ensure_ascii=False).encode, rows)
        store.write_items(ids or range(start, start + len(rows)), cells)
    elif ids:
        store.write_items(ids)


def store_folder(store: Store, folder: Path, start: int) -> None:
    """Note that the pictures are in a folder, from some row on."""
    earlier = [one for one in store.get("images") or () if one["start"] < start]
    paths = remembered(folder.resolve(), store.path)
    store.set("images", [*earlier, {"start": start, "paths": paths}])


def named_among(record: Record, intake: Intake) -> Intake:
    """Name further images so that a known name means a known picture.

    Cameras repeat names, so a folder whose names clash with other pictures' puts its own first.
    """
    assert intake.folder and intake.ids
    folder = intake.folder.resolve()
    roots = [root.resolve() for root in record.image_folders]
    root = max(filter(folder.is_relative_to, roots), key=lambda one: len(one.parts), default=None)
    if root is None:
        known = {name: row for name in intake.ids if (row := record.row_of(name)) is not None}
        pairs = zip(known, record.batch(list(known.values())).images or (), strict=False)
        clashes = (old.exists() and not filecmp.cmp(old, folder / name) for name, old in pairs)
        root = folder.parent if any(clashes) else folder
    names = [(folder / name).relative_to(root).as_posix() for name in intake.ids]
    return replace(intake, ids=names, folder=root)


def new_rows(record: Record, intake: Intake, name: Any, only_new: bool) -> np.ndarray:
    """List the rows of a file that a campaign lacks, or name the ids that it knows."""
    if not record.has_own_ids:
        if intake.ids:
            raise FastalError(f"The ids of {record.store.path} are row positions, not a column.")
        return np.arange(len(intake))
    if not intake.ids:
        raise FastalError(f"The rows of {name} need ids.", id_column="name their column")
    is_known = np.array([record.row_of(id_) is not None for id_ in intake.ids])
    if is_known.any() and not only_new:
        known = [intake.ids[row] for row in np.flatnonzero(is_known).tolist()]
        raise FastalError(
            f"The campaign has {len(known):,} of the {len(intake):,} ids in {name} already: "
            f"{files.listing(known)}.",
            only_new="add only the others",
        )
    return np.flatnonzero(~is_known)


def new_items(record: Record, intake: Intake, rows: np.ndarray) -> tuple[Any, Any]:
    """Give the ids and the items of rows to add, in the campaign's own columns and kind of id."""
    ids: Any = intake.ids and [intake.ids[row] for row in rows]
    if ids and isinstance(record.batch([0]).ids[0], int):  # as in a campaign from Python
        ids = [int(id_) if id_.isdecimal() and str(int(id_)) == id_ else id_ for id_ in ids]
    if not record.columns:
        return ids, [()] * len(rows) if record.store.n_items() and not ids else None
    if intake.table is None:
        raise FastalError("Labellers need to see the new rows too.", items="give their table")
    columns = [intake.table.cells(name) for name in record.columns]
    return ids, [[column[row] for column in columns] for row in rows.tolist()]


def campaign_order(record: Record, intake: Intake) -> np.ndarray | None:
    """Find each of a campaign's rows in new features, or give None if they are in its order."""
    n_rows = record.ledger.n_rows
    if not intake.ids:
        if len(intake) != n_rows:
            raise FastalError(f"There are {len(intake):,} new rows for the campaign's {n_rows:,}.")
        return None
    place_of = {str(id_): place for place, id_ in enumerate(intake.ids)}
    ids = list(map(str, record.all_ids()))
    if missing := [id_ for id_ in ids if id_ not in place_of]:
        raise FastalError(f"The new features lack the ids {files.listing(missing)}.")
    order = np.array([place_of[id_] for id_ in ids])
    return None if np.array_equal(order, np.arange(len(intake))) else order


def own_items(record: Record, data: RawData) -> Intake:
    """Open a campaign's own items as raw data. A column is taken as before, unless it is named."""
    batch = record.batch(np.arange(record.ledger.n_rows))
    if batch.images:
        frame, encoder = image_column(batch.images, None, data.embedder)
        return Intake(frame, encoder=encoder)
    if not batch.columns:
        raise FastalError(f"{record.store.path} has no items to encode.", data="name a table")
    options = {"text": "text", "category": "categories", "number": "numbers", "date": "dates"}
    given: dict[str, Any] = {name: [*getattr(data, name)] for name in [*options.values(), "ignore"]}
    named = {name.casefold() for names in (*given.values(), data.keep) for name in names}
    if before := stored_encoder(record.store):
        for name in batch.columns:
            if name.casefold() not in named and (kind := before.kinds.get(name)) != "vector":
                given[options.get(kind or "", "ignore")].append(name)
        given |= {key: getattr(data, key) or before.spelling.get(key) for key in _SPELLING}
    with tempfile.TemporaryDirectory() as folder:  # so that cells are parsed as a file's are
        with (path := Path(folder, "items.csv")).open("w", encoding="utf-8", newline="") as stream:
            lines = ([row, *cells] for row, cells in enumerate(batch.cells))
            csv.writer(stream, quoting=csv.QUOTE_ALL).writerows([[_ROW, *batch.columns], *lines])
        return replace(replace(data, path=path, id_column=_ROW, **given).open(), ids=None)

"""Data whose labels are all known, to simulate a campaign on."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..answers.labels import column_labels
from ..errors import FastalError
from ..tables.cells import texts_of
from ..tables.formats import read_data
from ..tables.pools import read_features, usual_label
from ..tables.schema import HINT, LABEL
from ..tables.text import listing
from .source import Source, SourceData


def open_labelled(
    source: Source, items: Path | None, label_column: str | None, task: str, hints: Sequence[str]
) -> tuple[SourceData, Any]:
    """Read rows and their labels. Neither those nor the columns of ``hints`` become features.

    The labels are a column of ``items`` or else of the source. Images with no table of items are
    labelled by the subfolders that they are in.
    """
    assert source.path
    if source.kind == "features" and items is None:
        options: dict[str, Any] = {"label_column": label_column, "labelled": True, "private": hints}
        pool, table, name = read_features(source.path, **source.pool_options | options)
        dataset = SourceData(source, pool.features, table=table, left_out=pool.left_out)
        return dataset, column_labels(table, str(name), task)
    if source.kind == "images":
        dataset = source.open()
        labels = _by_name(dataset, items, label_column, task) if items else _subfolders(dataset)
        return dataset, labels
    table = read_data(items or source.path, label_column)
    name = label_column or usual_label(table.path, table.names)
    roles = dict.fromkeys(hints, HINT) | {name: LABEL}
    dataset = source.open(items, roles) if items else source.fitted(table, roles)
    if len(table) != len(dataset):
        raise FastalError(f"{items} has {len(table):,} labels for {len(dataset):,} rows.")
    return dataset, column_labels(table, name, task).tolist()


def _subfolders(dataset: SourceData) -> list[str]:
    folders = [name.rpartition("/")[0] for name in dataset.ids or ()]
    if "" in folders:
        raise FastalError(
            f"Some images in {dataset.folder} are in no subfolder, which would name their class.",
            items="give a table of names and labels",
        )
    return folders


def _by_name(dataset: SourceData, items: Path, label_column: str | None, task: str) -> list[Any]:
    """Match a table's labels to images, by the column that holds their names."""
    table, names = read_data(items, label_column), dataset.ids or ()
    labels = column_labels(table, label_column or usual_label(items, table.names), task).tolist()
    for column in table.columns:
        label_of = dict(zip(texts_of(column), labels, strict=True))
        if all(name in label_of for name in names):
            return [label_of[name] for name in names]
    raise FastalError(f"No column of {items} names every image, as in {listing(names, 1)}.")

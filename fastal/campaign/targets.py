"""Where a step writes: whether it may, and in which format."""

import hashlib
import os
from pathlib import Path
from typing import TextIO

from ..answers import labelstudio, reading, sheets
from ..errors import FastalError
from .features import Features
from .record import Batch, Record
from .telling import is_all_told

Target = Path | TextIO


def write_batch(record: Record, batch: Batch, target: Target) -> None:
    """Write Label Studio's tasks to a .json path, and else a sheet; for no rows, nothing."""
    if not batch.ids:
        return
    if str(target).lower().endswith(".json"):
        labelstudio.write_tasks(target, batch.ids, batch.columns, batch.cells, images=batch.images)
        return
    columns, cells = batch.columns, batch.cells
    if batch.images:
        columns, cells = ["image"], [[str(path)] for path in batch.images]
    classes = record.described_classes
    sheets.write_batch(target, batch.ids, columns, cells, classes=classes, task=record.task)


def check_path(path: Target, *suffixes: str) -> None:
    """Refuse a path that cannot be written, or that has none of the suffixes."""
    if not isinstance(path, Path):
        return
    if path.suffix.lower() not in suffixes:
        kinds = ", ".join(filter(None, suffixes))
        raise FastalError(f"Cannot write {path}. Name a file that ends in {kinds}.")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"There is no folder {path.parent} to write {path.name} in.")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise PermissionError(f"You may not write to {path}.")
    sheets.check_writable(path)


def check_not_pool(record: Record, path: Path, pool: Features) -> None:
    """Refuse to write over a campaign's features."""
    if path.resolve() in map(Path.resolve, pool.places(record.store)):
        raise FileExistsError(f"{path} is the pool. Write to another file.")


def check_target(record: Record, path: Target, pool: Features, *suffixes: str) -> None:
    """Refuse to write a table to a path that is unfit, or where someone's work could be lost."""
    if not isinstance(path, Path):
        return
    check_not_pool(record, path, pool)
    check_path(path, "", *sheets.TABLE_SUFFIXES, *suffixes)
    if reading.is_predictions(path):
        if checksum(path) in (record.store.get("predictions") or ()):
            return
        raise FileExistsError(
            f"{path} is not as this campaign's predict wrote it, so it may hold corrections. "
            "Delete it, or write to another file."
        )
    if reading.holds_labels(path) and not is_all_told(record, path):
        try:
            reading.read_entries(path, id_column=record.intake.get("id_column"))
        except FastalError:
            raise FileExistsError(
                f"{path} exists, and cannot be read as a sheet of labels. Write to another file."
            ) from None
        raise FileExistsError(
            f"{path} may hold labels that have not been told. Tell it first, or write to "
            "another file. If it is an old sheet whose labels you have since corrected, delete it."
        )
    columns = ["image"] if record.has_images else record.columns
    if path.is_file() and reading.holds_notes(path, columns):
        raise FileExistsError(
            f"{path} has text in an added column, which may be labels. Move them to the label "
            "column and tell it, or write to another file."
        )


def checksum(path: Path) -> str:
    """Hash a file, to tell later whether someone has edited it."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()

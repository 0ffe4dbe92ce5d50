"""The encoder: a table's fitted columns, side by side."""

import os
import secrets
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy.special import softmax

from ..checks import check_count
from ..errors import FastalError
from ..pools.containers import column_names
from ..selector.progress import Bar, Progress
from .balance import balanced
from .cells import Columns, is_column, is_records, listed
from .columns import Category, Date, Job, Number, Vector
from .embedding import Embedded, unit_rows
from .hub import locate
from .images import Picture
from .kinds import IGNORED, Names, choose_kinds
from .texts import Text, class_vectors

KINDS: dict[str, Any] = {
    kind.kind: kind for kind in (Number, Category, Date, Vector, Text, Picture)
}

CHUNK_VALUES = 2**21
"""Rows are encoded about this many values at a time, which keeps memory flat."""
HINT_TEMPERATURE = 0.05
"""Sentence models are trained to tell texts apart by a softmax of cosines over this."""


class Encoder:
    """Turns a table of numbers, categories, dates, texts and images into rows of features.

    It learns from the table how to take each column, and then gives the same row for the same
    cells in any later table. Columns that look like ids or labels are left out.

    Parameters
    ----------
    table : pandas, Polars or Arrow frame, dict of columns, or list of dicts
    text, images : str or list of str, optional
        Columns of texts, or of paths of images, to embed with a pretrained model.
    categories, numbers, dates : str or list of str, optional
        Columns to take as that kind, whatever they look like.
    ignore : str or list of str, optional
        Columns that are not features, such as the labels.
    keep : str or list of str, optional
        Columns that are features although they look like ids or labels.
    model : str or path, optional
        The model for the texts, or for the images if there are no texts: a folder, or a name
        on the Hugging Face hub, which may end in ``@revision``.

    Attributes
    ----------
    left_out : dict
        For each column that gives no features, the reason.
    notes : list of str
        What the latest `transform` came across: empty texts, cut texts and new categories.
    """

    def __init__(
        self,
        table: Any,
        *,
        text: Names = (),
        images: Names = (),
        categories: Names = (),
        numbers: Names = (),
        dates: Names = (),
        ignore: Names = (),
        keep: Names = (),
        model: str | os.PathLike[str] | None = None,
    ) -> None:
        source = Columns(table)
        if not source.n_rows:
            raise FastalError("the table has no rows")
        named = {"text": text, "image": images, "category": categories, "number": numbers}
        kinds = choose_kinds(source, {**named, "date": dates, IGNORED: ignore}, source.find(keep))
        used = {name: kind for name, kind in kinds.items() if kind in KINDS}
        self.left_out = {name: kind for name, kind in kinds.items() if name not in used}
        if not used:
            reasons = "; ".join(f"{n!r} {why}" for n, why in list(self.left_out.items())[:10])
            raise FastalError(
                f"no column gives features: {reasons}",
                text="embed a column of texts",
                keep="use a column all the same",
            )
        embedded = next((kind for kind in ("text", "image") if kind in used.values()), None)
        if model is not None and embedded is None:
            raise FastalError("a model embeds texts or images", text="name a column of texts")
        options: dict[Any, Any] = {"vector": {"is_alone": len(used) == 1}}
        options[embedded] = {"model": model}
        self.columns = balanced(
            [
                KINDS[kind].fit(name, _cells(source, name, kind), **options.get(kind, {}))
                for name, kind in used.items()
            ]
        )
        self.notes: list[str] = []
        self.spelling = _spelling(table, used)

    @property
    def n_features(self) -> int:
        """The number of values in an encoded row."""
        return sum(column.n_features * column.repeats for column in self.columns)

    @property
    def kinds(self) -> dict[str, str]:
        """The kind of each column that gives features."""
        return {column.name: column.kind for column in self.columns}

    def describe(self) -> dict[str, str]:
        """Say in a few words how each column of the table was taken."""
        left_out = {name: f"left out: it {reason}" for name, reason in self.left_out.items()}
        return {column.name: column.description for column in self.columns} | left_out

    def __repr__(self) -> str:
        lines = [f"  {name}: {words}" for name, words in self.describe().items()]
        return "\n".join([f"Encoder of {self.n_features:,} features", *lines])

    def transform(
        self,
        table: Any,
        *,
        out: str | os.PathLike[str] | None = None,
        cache: bool | str | os.PathLike[str] = True,
        n_threads: int | None = None,
        progress: Progress = None,
    ) -> np.ndarray:
        """Encode a table that has the encoder's columns, in any order and among any others.

        Parameters
        ----------
        table : frame or dict of columns
            An encoder of one column also takes a list of its cells.
        out : path, optional
            An .npy file to write the rows to, instead of holding them in memory.
        cache : bool or path, default True
            A file in which to keep the vector of each text and image, so that a run that was
            stopped carries on, and nothing is embedded twice. True keeps one beside ``out``,
            if that is given, until ``out`` is whole. False keeps none.
        n_threads, progress
            As in `select`.

        Returns
        -------
        ndarray of float32, of shape (n_rows, n_features)
            Mapped from ``out``, if that is given.
        """
        is_table = (
            isinstance(table, Mapping) or is_records(table) or hasattr(type(table), "collect")
        )
        if len(self.columns) == 1 and is_column(table) and not (is_table or column_names(table)):
            table = {self.columns[0].name: table}
        source = Columns(table)
        shape = source.n_rows, self.n_features
        n_threads = n_threads if n_threads is None else check_count(n_threads, "n_threads", 1)
        beside = Path(f"{os.fspath(out)}.cache") if cache is True and out is not None else None
        job = Job(Path(cache) if cache and cache is not True else beside, n_threads=n_threads)
        with Bar(progress, source.n_rows, "rows") as bar:
            chunks = self._chunks(source, job, bar)
            if out is not None:
                rows = _write(Path(out), shape, chunks)
                if beside:
                    beside.unlink(missing_ok=True)
                return rows
            rows, start = np.empty(shape, np.float32), 0
            for chunk in chunks:
                rows[start : start + len(chunk)] = chunk
                start += len(chunk)
        return rows

    def _chunks(self, source: Columns, job: Job, bar: Bar) -> Iterator[np.ndarray]:
        names = source.find(self.kinds)
        cells = [_cells(source, n, c.kind) for n, c in zip(names, self.columns, strict=True)]
        counts: dict[str, Counter[str]] = {column.name: Counter() for column in self.columns}
        step = max(CHUNK_VALUES // self.n_features, 1024)
        n_embedded = sum(isinstance(column, Embedded) for column in self.columns)

        def advance(n_cells: int) -> None:
            job.n_done += n_cells
            bar(job.first_row + job.n_done // n_embedded)

        job.advance = advance
        for start in range(0, source.n_rows, step):
            job.first_row, job.n_done, blocks = start, 0, []
            for column, values in zip(self.columns, cells, strict=True):
                job.counts = counts[column.name]
                block = column.transform(values[start : start + step], job)
                blocks += [column.weight * block] * column.repeats
            yield np.hstack(blocks, dtype=np.float32)
            bar(start + len(block))
        self.notes = [
            f"{name}: {count:,} {'row' if count == 1 else 'rows'} {what}"
            for name, found in counts.items()
            for what, count in (+found).items()
        ]

    def hints(self, rows: np.ndarray, class_texts: Iterable[object]) -> np.ndarray | None:
        """Guess each row's class from how close its texts are to the classes' own.

        Parameters
        ----------
        rows : ndarray of shape (n_rows, n_features)
            From `transform`.
        class_texts : sequence of str
            Each class's name or description.

        Returns
        -------
        ndarray of shape (n_rows, n_classes), or None if no column is text
            Probabilities, for a `Learner`'s ``hints``.
        """
        ends = np.cumsum([column.n_features * column.repeats for column in self.columns])
        texts = [(c, end) for c, end in zip(self.columns, ends, strict=True) if isinstance(c, Text)]
        words = tuple(map(str, class_texts))
        if not texts or not words:
            return None
        classes = class_vectors(texts[0][0], words)
        guesses = np.empty((len(rows), len(words)), np.float32)
        step = CHUNK_VALUES // self.n_features + 1
        for start in range(0, len(rows), step):
            some = rows[start : start + step]
            vectors = unit_rows(sum(some[:, end - c.n_features : end] for c, end in texts))
            guesses[start : start + step] = softmax(vectors @ classes.T / HINT_TEMPERATURE, axis=1)
        return guesses

    def use_model(self, model: str | os.PathLike[str]) -> None:
        """Take the pretrained model from another place, such as a folder on this machine."""
        files = locate(model)
        same = [
            isinstance(c, Embedded) and c.checksum == files.checksum(c.version)
            for c in self.columns
        ]
        if not any(same):
            raise FastalError(f"{files.name!r} is not the model that this encoder was made with")
        moved: dict[str, Any] = {"model": files.name}
        pairs = zip(self.columns, same, strict=True)
        self.columns = [replace(c, **moved) if is_same else c for c, is_same in pairs]

    def concealed(self) -> Self:
        """Give an encoder that makes the same rows, and holds categories only as salted hashes."""
        twin, salt = copy(self), secrets.token_hex(16)
        twin.columns = [column.concealed(salt) for column in self.columns]
        return twin

    def to_dict(self) -> dict[str, Any]:
        """Give all that `from_dict` needs, as JSON values."""
        columns = [{"kind": column.kind, **asdict(column)} for column in self.columns]
        return {"columns": columns, "left_out": self.left_out, "spelling": self.spelling}

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        """Rebuild an encoder from `to_dict`'s values."""
        encoder = cls.__new__(cls)
        try:
            fields = [dict(column) for column in saved["columns"]]
            encoder.columns = [KINDS[own.pop("kind")](**own) for own in fields]
            encoder.left_out, encoder.spelling = dict(saved["left_out"]), dict(saved["spelling"])
            encoder.notes = []
        except (KeyError, TypeError, ValueError) as error:
            raise FastalError("the saved encoder is damaged, or is from a newer fastal") from error
        return encoder


def _spelling(table: Any, used: dict[str, str]) -> dict[str, Any]:
    """Give the arguments with which `files` reads a later table as it read this one."""
    spelling = getattr(table, "attrs", {}).get("spelling", {})
    kinds = {name: "text" if kind in ("category", "image") else kind for name, kind in used.items()}
    kinds |= {name: kind for name, kind in spelling.get("kinds", {}).items() if name in used}
    return {**spelling, "columns": list(used), "kinds": kinds}


def _cells(source: Columns, name: str, kind: str) -> np.ndarray:
    values = source[name]
    if values.ndim > 1 + (kind == "vector"):
        raise FastalError(f"column {listed([name])} has several values in a cell, not one {kind}")
    return values


def _write(path: Path, shape: tuple[int, int], chunks: Iterable[np.ndarray]) -> np.ndarray:
    """Write an .npy file that appears only once it is whole, and map it."""
    partial = path.with_name(f"{path.name}.partial")
    try:
        with partial.open("wb") as stream:
            header = {"descr": np.dtype(np.float32).str, "fortran_order": False, "shape": shape}
            np.lib.format.write_array_header_1_0(stream, header)
            for chunk in chunks:
                stream.write(np.ascontiguousarray(chunk))  # tofile can miss a full disk
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    return np.load(path, mmap_mode="r")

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

from ..checks import check_count
from ..errors import FastalError
from ..pools.containers import column_names, library_of
from ..selector.progress import Bar, Progress
from ..tables.cells import texts_of
from ..tables.formats import read_table
from ..tables.formats.frames import is_column, is_records
from ..tables.numbers import is_number
from ..tables.schema import IGNORED, Schema, category_key, infer_schema, parse
from ..tables.table import Table
from ..tables.text import writing
from .balance import balanced
from .columns import Category, Date, Job, Number, Vector
from .embedding import Embedded, unit_rows
from .hub import locate
from .images import Picture
from .texts import Text, class_vectors

Names = str | Iterable[str]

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
    table : pandas, Polars or Arrow frame, dict of columns, list of dicts, or a file's path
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
    decimal : {".", ","}, optional
        The decimal mark, for cells such as 1.200 that leave it in doubt.
    dayfirst : bool, optional
        Whether 01/02/2024 is in February, for cells that leave it in doubt.

    Attributes
    ----------
    schema : Schema
        Each column's kind, or its role or the reason to leave it out.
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
        decimal: str | None = None,
        dayfirst: bool | None = None,
    ) -> None:
        source = read_table(table)
        if not len(source):
            raise FastalError("the table has no rows")
        options = {"text": text, "image": images, "category": categories, "number": numbers}
        options |= {"date": dates, IGNORED: ignore}
        named = [(name, choice) for choice, names in options.items() for name in _names(names)]
        self._fit(source, infer_schema(source, named, _names(keep)), model, decimal, dayfirst)

    @classmethod
    def from_schema(cls, table: Table, schema: Schema, model: Any = None, **stated: Any) -> Self:
        """Fit an encoder to a table whose schema is known. ``stated`` is as for `parse`."""
        encoder = cls.__new__(cls)
        encoder._fit(table, schema, model, **stated)
        return encoder

    def _fit(
        self, table: Table, schema: Schema, model: Any, decimal: Any = None, dayfirst: Any = None
    ) -> None:
        if not (used := schema.kinds):
            reasons = "; ".join(f"{n!r} {why}" for n, why in list(schema.left_out.items())[:10])
            raise FastalError(
                f"no column gives features: {reasons}",
                text="embed a column of texts",
                keep="use a column all the same",
            )
        embedded = next((kind for kind in ("text", "image") if kind in used.values()), None)
        if model is not None and embedded is None:
            raise FastalError("a model embeds texts or images", text="name a column of texts")
        values, self.schema = parse(table, schema, decimal=decimal, dayfirst=dayfirst)
        for name, kind in used.items():
            if kind == "number" and np.isnan(values[name].values).all():
                _refuse_words(table, name, values[name].words.values())
            elif kind == "vector":
                _check_vectors(table, name, values[name], values[name].shape[1])
        options: dict[Any, Any] = {"vector": {"is_alone": len(used) == 1}}
        options[embedded] = {"model": model}
        self.columns = balanced(
            [
                KINDS[kind].fit(name, values[name], **options.get(kind, {}))
                for name, kind in used.items()
            ]
        )
        self.notes: list[str] = []

    @property
    def left_out(self) -> dict[str, str]:
        """For each column that gives no features, the reason."""
        return self.schema.left_out

    @property
    def spelling(self) -> dict[str, Any]:
        """The arguments with which `files.TableFile.frame` reads a later file as the first."""
        kinds = {
            n: "text" if kind in ("category", "image") else kind for n, kind in self.kinds.items()
        }
        marks = {"decimal": self.schema.decimal, "dayfirst": self.schema.dayfirst}
        return {"columns": list(kinds), "kinds": kinds, **marks}

    @property
    def n_features(self) -> int:
        """The number of values in an encoded row."""
        return sum(column.n_features * column.repeats for column in self.columns)

    @property
    def kinds(self) -> dict[str, str]:
        """The kind of each column that gives features."""
        return dict(self.schema.kinds)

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
        source = self.read(table)
        cells, shape = self._cells(source), (len(source), self.n_features)
        n_threads = n_threads if n_threads is None else check_count(n_threads, "n_threads", 1)
        beside = Path(f"{os.fspath(out)}.cache") if cache is True and out is not None else None
        job = Job(Path(cache) if cache and cache is not True else beside, n_threads=n_threads)
        with Bar(progress, len(source), "rows") as bar:
            chunks = self._chunks(cells, job, bar)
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

    def check(self, table: Any, advice: str = "") -> None:
        """Refuse a later table with a column that is unlike the first's as a whole.

        That is one that is all blank, in another unit or century, or made of new categories.
        ``advice`` says how to insist, in place of the remedy ``force``.
        """
        source = self.read(table)
        pairs = zip(self.columns, self._cells(source), strict=True)
        changes = {column.name: column.change_in(cells) for column, cells in pairs if len(cells)}
        if lines := [f"{source.path}: column {n!r} {how}." for n, how in changes.items() if how]:
            cause = "\n".join([*lines, f"The model would misread such rows.{advice}"])
            raise FastalError(cause, **{} if advice else {"force": "go on all the same"})

    def read(self, table: Any) -> Table:
        """Read what `transform` takes, so that several calls parse it only once."""
        is_table = (
            isinstance(table, Mapping | Table) or is_records(table) or bool(column_names(table))
        )
        is_table = is_table or hasattr(type(table), "collect") or "datasets" in library_of(table)
        is_alone = len(self.columns) == 1 and is_column(table) and not is_table
        return read_table({self.columns[0].name: table} if is_alone else table)

    def _cells(self, table: Table) -> list[Any]:
        """Parse a table by the schema, and prepare each column's cells."""
        values = parse(table, self.schema)[0]
        for column in self.columns:
            own = values[column.name]
            if isinstance(column, Vector) and len(table):
                _check_vectors(table, column.name, own, column.n_features)
            elif isinstance(column, Number):
                unknown = (
                    at for word, at in own.words.items() if not column.takes_as_missing(word)
                )
                _refuse_words(table, column.name, unknown)
                if any(map(is_number, column.as_missing)):  # such as 1,200, to fastal 0.2
                    words = map(category_key, texts_of(table[column.name]))
                    is_word = list(map(column.takes_as_missing, words))
                    values[column.name] = own._replace(values=np.where(is_word, np.nan, own.values))
        return [column.prepare(values[column.name]) for column in self.columns]

    def _chunks(self, cells: list[Any], job: Job, bar: Bar) -> Iterator[np.ndarray]:
        counts: dict[str, Counter[str]] = {column.name: Counter() for column in self.columns}
        step = max(CHUNK_VALUES // self.n_features, 1024)
        n_embedded = sum(isinstance(column, Embedded) for column in self.columns)

        def advance(n_cells: int) -> None:
            job.n_done += n_cells
            bar(job.first_row + job.n_done // n_embedded)

        job.advance = advance
        for start in range(0, len(cells[0]), step):
            job.first_row, job.n_done, blocks = start, 0, []
            for column, values in zip(self.columns, cells, strict=True):
                job.counts = counts[column.name]
                block = column.transform(values[start : start + step], job)
                blocks += [block if column.weight == 1 else column.weight * block] * column.repeats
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
        from scipy.special import softmax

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
            kinds, marks = {own.name: own.kind for own in encoder.columns}, saved["spelling"]
            left_out = dict(saved["left_out"])
            encoder.schema = Schema(kinds, left_out, marks.get("decimal"), marks.get("dayfirst"))
            encoder.notes = []
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise FastalError("the saved encoder is damaged, or is from a newer fastal") from error
        return encoder


def _names(names: Names) -> list[str]:
    is_several = isinstance(names, Iterable) and not isinstance(names, str)
    return list(map(str, names if is_several else [names]))


def _refuse_words(table: Table, name: str, rows: Iterable[int]) -> None:
    for row in sorted(rows)[:1]:
        raise table.error(row, table.find(name), "holds {cell}, not a number. Correct or clear it.")


def _check_vectors(table: Table, name: str, vectors: np.ndarray, width: int) -> None:
    is_sound = (np.abs(vectors) <= np.finfo(np.float32).max).all(axis=1)
    for row in np.flatnonzero(~is_sound | (vectors.shape[1] != width))[:1]:
        raise table.error(row, table.find(name), f"is not a vector of {width:,} finite numbers.")


def _write(path: Path, shape: tuple[int, int], chunks: Iterable[np.ndarray]) -> np.ndarray:
    """Write an .npy file that appears only once it is whole, and map it."""
    with writing(path, None) as stream:
        header = {"descr": np.dtype(np.float32).str, "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(stream, header)
        for chunk in chunks:
            stream.write(np.ascontiguousarray(chunk))  # tofile can miss a full disk
    return np.load(path, mmap_mode="r")

"""Where a campaign's rows come from, and those rows once they are read."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from .. import features
from ..errors import FastalError
from ..notes import note
from ..tables import schema
from ..tables.formats import check_length, read_data, read_table
from ..tables.pools import is_numpy, read_features
from ..tables.table import Table
from ..tables.text import MissingName, listing

if TYPE_CHECKING:
    from ..features import Encoder

MOST_DESCRIBED = 40  # columns: more than these fill a screen
CHUNK_BYTES = 2**26  # of a pool on a cluster


@dataclass(frozen=True)
class SourceData:
    """Rows that have been read, but not yet encoded, which may take long.

    Attributes
    ----------
    source : Source
        How to read them again.
    data : array or Table
        The features, or the table that ``encoder`` turns into them.
    ids : sequence or None
    table : Table or None
        The rows' items and hints.
    encoder : Encoder or None
    folder : Path or None
        Where the pictures are, if the ids are their names.
    columns : list of str or None
        The names of ready-made features.
    """

    source: "Source"
    data: Any
    ids: Sequence[Any] | None = None
    table: Table | None = None
    encoder: "Encoder | None" = None
    folder: Path | None = None
    columns: list[str] | None = None
    left_out: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.data) if self.encoder else int(self.data.shape[0])

    def features(self, rows: np.ndarray | None = None, **options: Any) -> Any:
        """Give the features of some rows or of all, with the options of `Encoder.transform`."""
        if rows is not None and np.array_equal(rows, np.arange(len(self))):
            rows = None
        if self.encoder is None:
            return self.data if rows is None else self.data[rows]
        found = self.encoder.transform(
            self.data if rows is None else self.data.take(rows), **options
        )
        for text in self.encoder.notes:
            note(f"{text}.")
        return found


@dataclass(frozen=True)
class Source:
    """A file of features, a table of raw data or a folder of images, and how to take its columns.

    Attributes
    ----------
    path : Path or None
        None stands for what a campaign has: its pool, or its own items.
    kind : {"features", "table", "images"}
    id_column : str, optional
    array, legacy
        As for `files.read_pool`.
    text, categories, numbers, dates, ignore, keep, decimal, dayfirst
        As for `Encoder`.
    embedder : str, optional
        Its ``model``.
    on_cluster : bool
        Have the workers of the current Dask client read the rows, from the same absolute path.
    """

    path: Path | None = None
    kind: Literal["features", "table", "images"] = "features"
    id_column: str | None = None
    array: str | None = None
    text: Sequence[str] = ()
    categories: Sequence[str] = ()
    numbers: Sequence[str] = ()
    dates: Sequence[str] = ()
    ignore: Sequence[str] = ()
    keep: Sequence[str] = ()
    embedder: str | None = None
    decimal: str | None = None
    dayfirst: bool | None = None
    legacy: str | None = None
    on_cluster: bool = False

    @property
    def is_numpy(self) -> bool:
        """Whether the file is NumPy's, and so needs no parsing."""
        return self.path is not None and is_numpy(self.path)

    @property
    def pool_options(self) -> dict[str, Any]:
        """The options of `read_features` that are set."""
        names = "array", "id_column", "ignore", "keep", "decimal", "legacy"
        return {name: getattr(self, name) for name in names if getattr(self, name)}

    def open(self, items: Path | None = None, roles: Mapping[str, str] | None = None) -> SourceData:
        """Read the rows, and for raw data fit an encoder.

        ``roles`` names columns that are no features, such as hidden ones, unless this says so.
        """
        if self.kind == "features":
            return self._features(items, private=list(roles or ()))
        return self._images(None) if self.kind == "images" else self.fitted(self._table(), roles)

    def open_like(
        self,
        encoder: "Encoder | None",
        columns: Sequence[str] | None,
        items: Path | None = None,
        usual_id: str | None = None,
    ) -> SourceData:
        """Read further rows for an encoder that was fitted before, or else for named features.

        With no id column, that called ``usual_id`` serves if the file has it.
        """
        if encoder and list(encoder.kinds.values()) == ["image"] and self._path.is_dir():
            return self._images(encoder)
        source = replace(self, id_column=self.id_column or usual_id)
        if encoder is None:
            if source != self:
                with suppress(MissingName):
                    return source._features(items, columns=columns or None)
            return self._features(items, columns=columns or None)
        table = source._table()
        source = source if source.id_column and source.id_column in table else self
        table.spelling = {"decimal": self.decimal, "dayfirst": self.dayfirst}
        return SourceData(source, table, table.row_ids(source.id_column), table, encoder)

    def fitted(self, table: Table, roles: Mapping[str, str] | None) -> SourceData:
        """Fit an encoder to a table that has been read."""
        ids = table.row_ids(self.id_column)
        options = {"text": self.text, "category": self.categories, "number": self.numbers}
        options |= {"date": self.dates, schema.IGNORED: self.ignore}
        named = [(name, choice) for choice, names in options.items() for name in names]
        named += [(name, role) for name, role in (roles or {}).items() if name in table]
        named += [(self.id_column, schema.ID)] if self.id_column else []
        chosen = schema.infer_schema(table, named, self.keep)
        stated = {"decimal": self.decimal, "dayfirst": self.dayfirst}
        encoder = features.Encoder.from_schema(table, chosen, self.embedder, **stated)
        _describe(encoder)
        return SourceData(self, table, ids, table, encoder)

    def of_pictures(self, paths: list[Path], encoder: "Encoder | None" = None) -> SourceData:
        """Put pictures' paths in a table for an encoder, which is made if there is none."""
        table = read_table(
            {next(iter(encoder.kinds)) if encoder else "image": list(map(str, paths))}
        )
        if encoder is None:
            _describe(encoder := features.Encoder(table, images="image", model=self.embedder))
        return SourceData(self, table, encoder=encoder)

    @contextmanager
    def named_in_errors(self) -> Iterator[None]:
        """Make an error about a row of "X" name the file instead."""
        from ..pools.survey import BadRow

        try:
            yield
        except BadRow as error:
            raise BadRow(error.position, str(self.path)) from None

    @property
    def _path(self) -> Path:
        if self.path is None:
            raise FastalError("The pool's file is not known.", pool="name it")
        return self.path

    def _table(self) -> Table:
        return read_data(self._path, self.id_column)

    def _features(self, items: Path | None, **options: Any) -> SourceData:
        """Read the pool and any items. Ids may be in either, and must agree if in both."""
        path, source = self._path, self
        if self.on_cluster and path.suffix.lower() != ".npy":
            raise FastalError(f"A cluster needs a .npy pool, which {path} is not.")
        table = read_table(items, [[self.id_column]] if self.id_column else ()) if items else None
        options["private"] = [*options.get("private", ()), *(table.hidden if table else ())]
        try:
            pool = read_features(path, **self.pool_options, **options)[0]
        except MissingName:
            if items is None:
                raise
            source = replace(self, id_column=None)
            pool = read_features(path, **source.pool_options, **options)[0]
        if table is not None:
            check_length(table, pool.features.shape[0])
        ids = None if table is None else table.row_ids(self.id_column)
        for own, other in zip(pool.ids or (), ids or (), strict=False):
            if own != other:
                raise FastalError(
                    f"{items} has id {other!r} where {path} has {own!r}. Both need the same "
                    "rows in the same order."
                )
        data = _on_workers(path.resolve(), pool.features) if self.on_cluster else pool.features
        return SourceData(
            source, data, ids or pool.ids, table, None, None, pool.columns, pool.left_out
        )

    def _images(self, encoder: "Encoder | None") -> SourceData:
        from ..features.pictures import list_folder

        folder = self._path
        names, others = list_folder(folder)
        if others:
            note(f"Passed over, as they hold no further images: {listing(others)}.")
        name_of = {folder / name: name for name in names}
        if faults := features.unreadable_images(name_of):
            lines = [f"  {name_of.pop(Path(path))}: {cause}" for path, cause in faults.items()]
            if not name_of:
                raise FastalError("\n".join([f"No image in {folder} can be read:", *lines[:10]]))
            note("\n".join(["Left out, as they cannot be read:", *lines]), logging.WARNING)
        found = self.of_pictures(list(name_of), encoder)
        return replace(found, ids=list(name_of.values()), folder=folder)


def _describe(encoder: "Encoder") -> None:
    taken = encoder.describe()
    width = min(max(map(len, taken)), 30)
    lines = [f"  {name:{width}}  {words}" for name, words in taken.items()]
    n_used = len(encoder.kinds)  # these come first, and those left out are all named
    if n_used > MOST_DESCRIBED:
        lines[MOST_DESCRIBED:n_used] = [f"  ... and {n_used - MOST_DESCRIBED:,} more"]
    note("\n".join([f"Features: {encoder.n_features:,}, from these columns:", *lines]))
    if prose := [name for name, reason in encoder.left_out.items() if reason == schema.PROSE]:
        note(f"Free text is not used: {listing(prose)}.", text="embed it")


def _on_workers(path: Path, mapped: np.ndarray) -> Any:
    from dask import array, delayed
    from distributed import get_client

    n_threads = sum(get_client().nthreads().values())
    if not n_threads:
        raise FastalError("The scheduler has no workers. Start some with `dask worker`.")
    # A multiple of the number of threads gives them equal shares.
    n_chunks = n_threads * -(-mapped.nbytes // (CHUNK_BYTES * n_threads))
    step = -(-len(mapped) // n_chunks)
    chunks = [
        array.from_delayed(
            delayed(_read_rows)(path, mapped.shape, start, start + step),
            mapped[start : start + step].shape,
            mapped.dtype,
        )
        for start in range(0, len(mapped), step)
    ]
    return array.concatenate(chunks)


def _read_rows(path: Path, shape: tuple[int, ...], start: int, stop: int) -> np.ndarray:
    mapped = read_features(path)[0].features
    if mapped.shape != shape:
        raise FastalError(f"A worker's {path} has the shape {mapped.shape}, not {shape}.")
    return np.array(mapped[start:stop], order="C")

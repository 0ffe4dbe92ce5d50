"""Where a pool's file is, and how to read it, here or on a cluster."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import files
from ..errors import FastalError
from ..history.storage import Store
from .intake import Intake
from .places import candidates, locate, remembered
from .raw import RawData, stored_encoder

if TYPE_CHECKING:
    from ..pools import Pool

CHUNK_BYTES = 2**26


@dataclass(frozen=True)
class PoolFile:
    """A pool's path, and the options of `files.read_pool` that choose its features.

    Attributes
    ----------
    path : Path or None
        None stands for the pool that a campaign remembers.
    array, id_column, ignore, keep, decimal, legacy
        As for `files.read_pool`.
    on_cluster : bool
        Have the workers of the current Dask client read the rows, from the same absolute path.
    """

    path: Path | None = None
    array: str | None = None
    id_column: str | None = None
    ignore: Sequence[str] = ()
    keep: Sequence[str] = ()
    on_cluster: bool = False
    decimal: str | None = None
    legacy: str | None = None

    @property
    def is_table(self) -> bool:
        """Whether the file has named columns, unlike NumPy's."""
        return self.path is not None and self.path.suffix.lower() not in (".npy", ".npz")

    @property
    def _options(self) -> dict[str, Any]:
        return {k: v for k, v in asdict(self).items() if v and k not in ("path", "on_cluster")}

    def read(self, **options: Any) -> files.PoolData:
        """Read the pool, with any further options of `files.read_pool`."""
        if self.path is None:
            raise FastalError("The pool's file is not known.", pool="name it")
        if self.on_cluster and self.path.suffix.lower() != ".npy":
            raise FastalError(f"A cluster needs a .npy pool, which {self.path} is not.")
        pool = files.read_pool(self.path, **self._options, **options)
        if self.on_cluster:
            return replace(pool, features=_on_workers(self.path.resolve(), pool.features))
        return pool

    def open(self, items: Path | None = None, **options: Any) -> Intake:
        """Read the pool and any items. Ids may be in either, and must agree if in both."""
        try:
            source, pool = self, self.read(**options)
        except files.MissingName:
            if items is None:
                raise
            source = replace(self, id_column=None)
            pool = source.read(**options)
        table = self._items(items, pool) if items else None
        ids = table.ids if table and table.ids else pool.ids
        return Intake(pool.features, ids, table, pool=source, left_out=pool.left_out)

    def _items(self, path: Path, pool: files.PoolData) -> files.TableFile:
        table = files.read_table(path, id_column=self.id_column, n_rows=pool.features.shape[0])
        for own, other in zip(pool.ids or (), table.ids or (), strict=False):
            if own != other:
                raise FastalError(
                    f"{path} has id {other!r} where {self.path} has {own!r}. Both need the same "
                    "rows in the same order."
                )
        return table

    @contextmanager
    def named_in_errors(self) -> Iterator[None]:
        """Make an error about a row of "X" name the file instead."""
        from ..pools.survey import BadRow

        try:
            yield
        except BadRow as error:
            raise BadRow(error.position, str(self.path)) from None

    def readings(self) -> list["PoolFile"]:
        """List the ways in which a campaign may have read this file, the likeliest first."""
        others = [one for one in (None, *files.LEGACY_READINGS) if one != self.legacy]
        return [self, *(replace(self, legacy=reading) for reading in others if self.is_table)]

    def remember(self, store: Store) -> None:
        """Note the path and the options in a campaign."""
        assert self.path is not None
        store.set("pool", {"paths": remembered(self.path, store.path), "options": self._options})

    def places(self, store: Store) -> list[Path]:
        """List where a campaign's pool may be, the likeliest place first."""
        saved = (store.get("pool") or {}).get("paths", [])
        return [self.path] if self.path else candidates(saved, store.path)

    def completed(self, store: Store) -> "PoolFile":
        """Fill in what was not given from what a campaign remembers."""
        if (saved := store.get("pool")) is None:
            return self
        path = self.path or locate(saved["paths"], store.path)
        if not path.exists():
            raise FastalError(
                f"The pool of {store.path} is no longer at {path}.", pool="say where it is"
            )
        options = saved["options"] if path.suffix == Path(saved["paths"][0]).suffix else {}
        return replace(self, path=path, **options | self._options)

    def whole(self, store: Store, n_threads: int | None) -> tuple["Pool", list[str] | None]:
        """Read this file and then the added rows that it lacks, and give the columns' names."""
        from ..pools import as_pool, join

        if self.is_table and (encoder := stored_encoder(store)):  # as for a frame from Python
            intake = RawData(self.path).open_for(encoder)
            first = files.PoolData(intake.features(cache=intake.cache_in(Path(store.path))))
        else:
            first = self.read()
        pool = as_pool(first.features, n_threads)
        for part in store.get("added") or ():
            if part["start"] == pool.n_rows:
                if not (path := locate(part["paths"], store.path)).exists():
                    raise FastalError(f"Rows that were added to {store.path} are not at {path}.")
                pool = join(pool, as_pool(files.read_pool(path).features, n_threads))
        return pool, first.columns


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
    mapped = files.read_pool(path).features
    if mapped.shape != shape:
        raise FastalError(f"A worker's {path} has the shape {mapped.shape}, not {shape}.")
    return np.array(mapped[start:stop], order="C")

"""A campaign's features on disk: the user's own NumPy file, or files in a folder beside it.

Each file in that folder is whole before the transaction that names it, and never changes. Features
from a table go there too, so that no later step parses the table again.
"""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import features
from ..errors import FastalError
from ..history.storage import Store
from ..tables.legacy import FORMAT_2, LEGACY_READINGS
from ..tables.pools import read_features
from ..tables.text import writing
from .places import candidates, features_folder, locate, remembered
from .source import Source, SourceData

if TYPE_CHECKING:
    from ..features import Encoder
    from ..pools import Pool


def stored_encoder(store: Store) -> "Encoder | None":
    """Give the encoder of a campaign's learner, without loading that."""
    saved = (store.get("stored") or {}).get("encoder")
    return features.Encoder.from_dict(saved) if saved else None


def _cache(campaign: Path, dataset: SourceData) -> Path | bool:
    """Give a campaign's own cache of vectors, or False if these rows embed nothing."""
    if not dataset.encoder or {"text", "image"}.isdisjoint(dataset.encoder.kinds.values()):
        return False
    path = features_folder(campaign) / "vectors.db"
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        path.touch()  # with the usual permissions, as a team shares it with the campaign
    return path


@contextmanager
def written(
    campaign: Path, dataset: SourceData, rows: np.ndarray | None, n_threads: int | None
) -> Iterator[tuple[Path, Any]]:
    """Write some rows' features beside a campaign, and remove them if the block fails."""
    folder = features_folder(campaign)
    folder.mkdir(exist_ok=True)
    is_sparse = hasattr(dataset.data, "tocsr")
    path = folder / f"{secrets.token_hex(4)}.{'npz' if is_sparse else 'npy'}"
    try:
        X = dataset.features(rows, out=path, cache=_cache(campaign, dataset), n_threads=n_threads)
        if dataset.encoder is None:
            with writing(path, None) as stream:
                if is_sparse:
                    from scipy.sparse import save_npz

                    save_npz(stream, X)
                else:  # given a real file, NumPy does not notice if its last block is lost
                    np.save(SimpleNamespace(write=stream.write), X)
        yield path, X
    except Exception:  # not Ctrl-C, which may come just after the commit
        path.unlink(missing_ok=True)
        raise
    finally:
        with suppress(OSError):
            folder.rmdir()


@contextmanager
def placed(
    campaign: Path, dataset: SourceData, order: np.ndarray | None, n_threads: int | None
) -> Iterator[tuple[Path, Any]]:
    """Give the file for a campaign's pool, and its rows: the user's own, if it will do."""
    source = dataset.source
    if source.path and source.is_numpy and order is None:
        yield source.path, dataset.data
    else:
        with written(campaign, dataset, order, n_threads) as found:
            yield found


def remember(store: Store, path: Path, dataset: SourceData) -> None:
    """Note a campaign's pool, and how its source was read."""
    source = dataset.source
    saved: dict[str, Any] = {"paths": remembered(path, store.path), "options": source.pool_options}
    if path != source.path:
        saved |= {"copy_of": source.path.suffix if source.path else "", "columns": dataset.columns}
    store.set("pool", saved)


class Features:
    """Finds and reads the features of one campaign.

    Parameters
    ----------
    given : Source
        What the user says of the pool. The rest comes from what the campaign remembers.
    n_threads : int or None
    """

    def __init__(self, given: Source, n_threads: int | None) -> None:
        self.given, self.n_threads = given, n_threads

    def places(self, store: Store) -> list[Path]:
        """List where the pool may be, the likeliest place first."""
        saved = (store.get("pool") or {}).get("paths", [])
        return [*filter(None, [self.given.path]), *candidates(saved, store.path)]

    def like(self, store: Store, path: Path) -> Source:
        """Describe a file as the pool's own source was, if it is of the same kind."""
        saved = store.get("pool") or {"paths": [""]}
        is_alike = path.suffix == saved.get("copy_of", Path(saved["paths"][0]).suffix)
        is_copy = "copy_of" in saved and path.parent.suffix == ".features"
        options = saved.get("options", {}) if is_alike and not is_copy else {}
        return replace(self.given, path=path, **options | self.given.pool_options)

    def readings(self, store: Store) -> Iterator[Source]:
        """Yield the ways in which a campaign may have read its pool, the likeliest first."""
        path, saved = self.given.path, store.get("pool")
        if saved is None and path is None:
            raise FastalError("The pool's file is not known.", pool="name it")
        if not (path := path or locate(saved["paths"], store.path)).exists():
            raise FastalError(
                f"The pool of {store.path} is no longer at {path}.", pool="say where it is"
            )
        yield (source := self.like(store, path))
        if not (source.is_numpy or stored_encoder(store)):
            yield from (replace(source, legacy=own) for own in (FORMAT_2, *LEGACY_READINGS))
            if source.decimal:  # which the table's other columns used to overrule
                yield replace(source, legacy=FORMAT_2, decimal=None)

    def read(self, store: Store, source: Source) -> tuple["Pool", SourceData]:
        """Read the pool's first rows, and join on the added rows that they lack."""
        from ..pools import as_pool, join

        columns = (store.get("pool") or {}).get("columns")
        first = source.open_like(None if source.is_numpy else stored_encoder(store), columns)
        X = first.features(cache=_cache(store.path, first), n_threads=self.n_threads)
        pool = as_pool(X, self.n_threads)
        for part in store.get("added") or ():
            if part["start"] == pool.n_rows:
                if not (path := locate(part["paths"], store.path)).exists():
                    raise FastalError(f"Rows that were added to {store.path} are not at {path}.")
                pool = join(pool, as_pool(read_features(path)[0].features, self.n_threads))
        return pool, SourceData(source, X, columns=first.columns or columns)

    def settle(self, store: Store, first: SourceData) -> None:
        """Remember a pool that has moved, and write a table's features beside the campaign."""
        saved, source = store.get("pool") or {}, first.source
        has_copy = "copy_of" in saved and locate(saved["paths"], store.path).exists()
        if source.is_numpy and "copy_of" in saved and source.path and self.given.path:
            store.set("pool", saved | {"paths": remembered(source.path, store.path)})
        elif not has_copy and (self.given.path or not source.is_numpy):
            with placed(store.path, first, None, self.n_threads) as (path, _):
                remember(store, path, first)

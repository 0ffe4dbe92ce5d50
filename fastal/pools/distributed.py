"""Pools whose rows stay on the workers of a Dask cluster."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from distributed import Client, Future, futures_of, get_client, wait

from .base import Pool, Rows, Visit
from .containers import as_matrix, check_layout
from .local import LocalPool


class Part(NamedTuple):
    """One chunk of the array, and which of its rows are in the pool."""

    block: Future
    positions: np.ndarray | None
    n_rows: int


class DaskPool(Pool):
    """The row chunks of a dense Dask array, each held by a worker."""

    is_remote = True

    def __init__(self, client: Client, parts: list[Part], no_rows: np.ndarray) -> None:
        self.client, self.no_rows = client, no_rows
        self.parts = [part for part in parts if part.n_rows]
        self.firsts = np.cumsum([0, *(part.n_rows for part in self.parts)])
        self.n_rows, self.n_columns = int(self.firsts[-1]), no_rows.shape[1]

    @classmethod
    def from_array(cls, X: Any, name: str) -> "DaskPool":
        """Have the current client's workers compute and keep the array's chunks."""
        check_layout(X, name)
        if not isinstance(X._meta, np.ndarray):
            raise ValueError(f"the chunks of {name} must be NumPy arrays")
        try:
            client = get_client()
        except ValueError:
            raise ValueError(
                f"{name} is a Dask array, so it needs a distributed.Client; start one first"
            ) from None
        X = client.persist(X.rechunk({1: -1}) if len(X.chunks[1]) > 1 else X)
        blocks = {future.key: future for future in futures_of(X)}
        ordered = [blocks[key] for (key,) in X.__dask_keys__()]
        sizes = X.chunks[0]
        if np.isnan(X.shape[0]):
            sizes = client.gather(client.map(len, ordered))
        parts = [Part(block, None, size) for block, size in zip(ordered, sizes, strict=True)]
        return cls(client, parts, np.empty((0, X.shape[1]), X.dtype))

    def _split(self, positions: np.ndarray) -> list[Part]:
        """Divide sorted positions among the parts."""
        parts = []
        pieces = np.split(positions, positions.searchsorted(self.firsts[1:-1]))
        for part, first, piece in zip(self.parts, self.firsts, pieces, strict=False):
            own = piece - first if part.positions is None else part.positions[piece - first]
            parts.append(Part(part.block, own, len(own)))
        return parts

    def subset(self, positions: np.ndarray) -> "DaskPool":
        if len(positions) == self.n_rows:
            return self
        return DaskPool(self.client, self._split(positions), self.no_rows)

    def take(self, positions: np.ndarray) -> Rows:
        order = np.argsort(positions)
        found = DaskPool(self.client, self._split(positions[order]), self.no_rows).map(np.asarray)
        return np.concatenate(found)[np.argsort(order)]

    def map(self, function: Callable[[Rows], Any], width: int = 0) -> list[Any]:
        if not self.parts:
            return [function(self.no_rows)]
        results = self.client.gather(self._on_parts(lambda pool, _: pool.map(function, width)))
        return [result for chunks in results for result in chunks]

    def _on_parts(self, function: Callable[[LocalPool, int], Any]) -> list[Future]:
        return [
            self.client.submit(_on_part, function, part.block, part.positions, first, pure=False)
            for part, first in zip(self.parts, self.firsts.tolist(), strict=False)
        ]

    def distribute(self, make_state: Callable[[LocalPool, int], Any]) -> Visit:
        # Dask remakes a lost state from its block. A fresh state is slower, but never wrong.
        states = self._on_parts(make_state)
        groups: list[list[Future]] = []
        known_workers: set[str] = set()

        def visit(function: Callable[[list[Any]], Any]) -> list[Any]:
            nonlocal groups, known_workers
            workers = (
                set(self.client.scheduler_info(n_workers=-1)["workers"])
                if not groups
                else known_workers
            )
            if not groups:
                groups, known_workers = self._by_thread(states), workers
            return self.client.gather(self.client.map(function, groups, pure=False))

        return visit

    def _by_thread(self, states: list[Future]) -> list[list[Future]]:
        """Group the states into one task for each worker thread, since tasks cost milliseconds."""
        wait(states)
        for state in states:
            if state.status == "error":
                state.result()
        holders, n_threads = self.client.who_has(states), self.client.nthreads()
        groups: dict[tuple[str, int], list[Future]] = {}
        counts: dict[str, int] = {}
        for state in states:
            worker = min(holders.get(state.key) or [""])
            counts[worker] = counts.get(worker, -1) + 1
            groups.setdefault((worker, counts[worker] % n_threads.get(worker, 1)), []).append(state)
        return list(groups.values())


def _on_part(
    function: Callable[[LocalPool, int], Any], block: Any, positions: np.ndarray | None, first: int
) -> Any:
    return function(LocalPool(as_matrix(block), positions, n_threads=1), first)

"""Vectors on disk, keyed by the model and the content that they came from."""

import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from ..errors import FastalError

SAVE_SECONDS = 2.0
"""The most work that a killed run loses. Writes are short, so that runs can share the file."""
WAIT_SECONDS = 60.0
KEYS_PER_QUERY = 500  # under SQLite's limit on parameters


class VectorCache:
    """Each entry is a float32 vector, and whether its text was cut."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection
        self.unsaved: list[tuple[bytes, bytes, bool]] = []
        self.saved_at = time.monotonic()
        connection.execute("PRAGMA page_size = 16384")  # the default wastes a quarter of the file
        connection.execute("CREATE TABLE IF NOT EXISTS vectors (key PRIMARY KEY, vector, is_cut)")

    def get(self, keys: Sequence[bytes]) -> dict[bytes, tuple[np.ndarray, bool]]:
        """Give the entries of those keys that have one."""
        found = {}
        for start in range(0, len(keys), KEYS_PER_QUERY):
            some = keys[start : start + KEYS_PER_QUERY]
            query = f"SELECT * FROM vectors WHERE key IN ({','.join('?' * len(some))})"
            for key, vector, is_cut in self.connection.execute(query, some):
                found[key] = np.frombuffer(vector, np.float32), bool(is_cut)
        return found

    def put(self, key: bytes, vector: np.ndarray, is_cut: bool) -> None:
        """Add an entry."""
        self.unsaved.append((key, vector.tobytes(), is_cut))
        if time.monotonic() > self.saved_at + SAVE_SECONDS:
            self.save()

    def save(self) -> None:
        """Write the entries that were added since the last save."""
        with self.connection as transaction:
            transaction.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?, ?)", self.unsaved)
        self.unsaved, self.saved_at = [], time.monotonic()


@contextmanager
def open_cache(path: Path | None) -> Iterator[VectorCache]:
    """Open a cache's file or, for None, an empty one in memory. It is saved on any exit."""
    try:
        if path and not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(0o600)  # a vector gives away much of its text
        with closing(sqlite3.connect(path or ":memory:", timeout=WAIT_SECONDS)) as link:
            cache = VectorCache(link)
            try:
                yield cache
            finally:
                cache.save()
    except (OSError, sqlite3.DatabaseError) as error:
        raise FastalError(
            f"the cache of vectors, {path}, cannot be used ({error}); it is safe to delete"
        ) from error

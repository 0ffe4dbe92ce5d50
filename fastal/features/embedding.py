"""Columns that go through a pretrained model: what texts and images have in common."""

import hashlib
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, ClassVar, Protocol, Self

import numpy as np

from ..errors import FastalError
from ..tables.cells import as_text, matches
from ..threads import available_cpus
from .cache import open_cache
from .columns import Column, Job
from .hub import locate
from .model_files import ModelFiles

VERSION = 2
"""How vectors are computed. A saved encoder keeps its own, since its rows must go on matching.

Version 1 takes a model's first output, and reads fewer of its files and settings.
"""
MOST_REMEMBERED = 20_000
"""So many vectors, about 30 MB, stay in memory, so that a table's repeated cells cost nothing."""


class Network(Protocol):
    """A loaded model for one kind of item."""

    n_features: int

    def batches(self, items: Sequence[str]) -> list[tuple[list[int], Any, bool]]:
        """Group items into batches: their positions, their input, and whether they were cut."""

    def run(self, batch: Any) -> np.ndarray:
        """Give a vector for each item of a batch, whatever else is in it."""


@dataclass(frozen=True)
class Embedded(Column):
    """Unit vectors from a model, which is named by its commit or folder and by its checksum."""

    is_embedding = True
    default_model: ClassVar[str]
    settings: ClassVar[tuple[str, ...]]
    model: str
    checksum: str
    version: int = field(default=1, kw_only=True)

    @staticmethod
    def load(files: ModelFiles, version: int) -> Network:
        """Load a model for this kind of column."""
        raise NotImplementedError

    def read(self, values: np.ndarray, job: Job) -> list[str]:
        """Give each cell as the network takes it."""
        raise NotImplementedError

    def content(self, item: str) -> bytes:
        """Give the bytes that decide an item's vector."""
        raise NotImplementedError

    @classmethod
    def fit(cls, name: str, _: np.ndarray, model: str | os.PathLike[str] | None = None) -> Self:
        """Find the model, and check that it runs."""
        files = locate(cls.default_model if model is None else model, cls.settings)
        checksum = files.checksum(VERSION)
        n_features = _network(cls.load, files.name, checksum, VERSION).n_features
        description = f"{cls.kind}, embedded by {files.name.rsplit('@', 1)[0]}"
        return cls(name, n_features, description, files.name, checksum, version=VERSION)

    def change_in(self, cells: Any) -> str:
        return self._blankness(matches(as_text(cells), r"\s*"))

    def network(self) -> Network:
        """Load the model, or give it again."""
        return _network(self.load, self.model, self.checksum, self.version)

    def transform(self, values: np.ndarray, job: Job) -> np.ndarray:
        items, salt = self.read(values, job), f"{self.checksum}/{self.version}".encode()
        keys = [hashlib.sha256(salt + self.content(item)).digest()[:16] for item in items]
        with open_cache(job.cache) as cache:
            found = {key: job.remembered[key] for key in keys if key in job.remembered}
            found |= cache.get([key for key in keys if key not in found])
            new = {key: item for key, item in zip(keys, items, strict=True) if key not in found}
            job.advance(len(keys) - len(new))
            if new:
                network, new_keys = self.network(), list(new)
                batches = network.batches(list(new.values()))
                threads = ThreadPoolExecutor(job.n_threads or available_cpus())
                try:
                    results = threads.map(network.run, [batch for _, batch, _ in batches])
                    for (places, _, is_cut), vectors in zip(batches, results, strict=True):
                        for place, vector in zip(places, unit_rows(vectors), strict=True):
                            found[new_keys[place]] = vector, is_cut
                            cache.put(new_keys[place], vector, is_cut)
                        job.advance(len(places))
                finally:
                    threads.shutdown(cancel_futures=True)
        if len(job.remembered) < MOST_REMEMBERED:
            job.remembered |= found
        job.counts["cut to the model's length"] += sum(found[key][1] for key in keys)
        return np.array([found[key][0] for key in keys])


def unit_rows(rows: Any) -> np.ndarray:
    """Scale rows to length 1, as float32."""
    rows = np.asarray(rows, np.float32)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-12)


@lru_cache(maxsize=2)  # one for texts and one for images
def _network(
    load: Callable[[ModelFiles, int], Network], model: str, checksum: str, version: int
) -> Network:
    files = locate(model)
    if files.checksum(version) != checksum:
        raise FastalError(
            f"the files of the model {model!r} have changed, so its vectors would not match the "
            f"earlier ones; restore those whose checksum is {checksum}"
        )
    try:
        return load(files, version)
    except (FastalError, ImportError, MemoryError):
        raise
    except Exception as error:  # the libraries that parse these files raise plain Exceptions
        raise files.refusal(f"is damaged, or is made for other inputs ({error!r:.300})") from error

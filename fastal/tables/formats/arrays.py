"""NumPy's files, whose headers are checked before anything is unpacked."""

import math
import os
import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import numpy as np

from ...errors import FastalError
from ..text import FilePath, MissingName, check_memory, listing

_DAMAGE = (
    *(ValueError, LookupError, TypeError, EOFError, OverflowError, RuntimeError, SyntaxError),
    *(tokenize.TokenError, zipfile.BadZipFile, zlib.error),
)


@contextmanager
def _refusing_damage(path: FilePath) -> Iterator[None]:
    try:
        yield
    except FastalError:
        raise
    except _DAMAGE:
        raise FastalError(
            f"{path} is damaged, or holds pickled Python objects, which are never loaded. "
            "Save it again with NumPy, as arrays of numbers or of dtype str."
        ) from None


def _shape(path: FilePath, stream: IO[bytes], n_bytes: int) -> tuple[int, ...]:
    """Read an array's header, and refuse one that claims more than is there."""
    npy = np.lib.format
    is_old = npy.read_magic(stream) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if is_old else npy.read_array_header_2_0)(stream)
    if not dtype.hasobject and math.prod(shape) * max(dtype.itemsize, 1) > n_bytes - stream.tell():
        raise FastalError(
            f"{path} is cut short or damaged: {n_bytes:,} bytes cannot hold an array of shape "
            f"{shape}. Copy or save it again."
        )
    return shape


def is_archive(path: FilePath) -> bool:
    """Tell an .npz file from an .npy file."""
    with open(path, "rb") as stream:
        return stream.read(2) == b"PK"


def map_array(path: FilePath) -> np.ndarray:
    """Map an .npy file read-only."""
    with _refusing_damage(path), open(path, "rb") as stream:
        _shape(path, stream, os.path.getsize(path))
        return np.load(path, mmap_mode="r", allow_pickle=False)


class Archive:
    """The arrays of an .npz file, each unpacked only when it is asked for."""

    def __init__(self, path: FilePath) -> None:
        self.path = path
        self.shapes: dict[str, tuple[int, ...]] = {}
        self._sizes: dict[str, int] = {}
        with _refusing_damage(path), zipfile.ZipFile(path) as archive:
            for part in archive.infolist():
                name = part.filename.removesuffix(".npy")
                if name != part.filename:
                    with archive.open(part) as stream:
                        self.shapes[name] = _shape(path, stream, part.file_size)
                    self._sizes[name] = part.file_size

    def array(self, name: str) -> np.ndarray:
        """Unpack one array."""
        if name not in self.shapes:
            raise MissingName(f"{self.path} has no array {name!r}. It has {listing(self.shapes)}.")
        check_memory(self.path, self._sizes[name])
        with _refusing_damage(self.path), np.load(self.path, allow_pickle=False) as archive:
            return archive[name]

    def features(self, name: str | None, others: list[str]) -> Any:
        """Unpack the named array, a sparse matrix, or the only matrix that is not in `others`."""
        if name:
            return self.array(name)
        if {"format", "shape", "data"} <= set(self.shapes):
            return self._sparse()
        found = [n for n, shape in self.shapes.items() if len(shape) == 2 and n not in others]
        if not found:
            names = listing(self.shapes)
            raise FastalError(f"{self.path} has no 2-D array of features, only {names}.")
        if found[1:]:
            cause = f"{self.path} has several 2-D arrays: {listing(found)}."
            raise FastalError(cause, array="name the features")
        return self.array(found[0])

    def _sparse(self) -> Any:
        from scipy.sparse import load_npz

        with _refusing_damage(self.path):
            index_bytes = 8 * int(self.array("shape")[0])
            check_memory(self.path, sum(self._sizes.values()) + index_bytes)
            matrix = load_npz(self.path)
            if hasattr(matrix, "check_format"):  # converting trusts the indices
                matrix.check_format(full_check=True)
            return matrix.tocsr()

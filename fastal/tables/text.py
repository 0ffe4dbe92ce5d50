"""Opening files, and the wording that all readers share."""

import bz2
import gzip
import io
import json
import lzma
import os
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, TextIO

from ..errors import FastalError

FilePath = str | os.PathLike[str]
Target = FilePath | TextIO

FENCE = re.compile(r"```\w*")  # around text copied from a chat or a README
MAX_PROBLEMS = 20  # a screenful
ALWAYS_FITS = 2**27  # bytes: not worth asking the system about


class MissingName(FastalError):
    """A file has no column or array of the name that was asked for."""


def not_utf8(path: FilePath) -> FastalError:
    """Word the refusal of a file in another encoding."""
    return FastalError(
        f"{path} is not UTF-8 text. Save it as UTF-8; in a spreadsheet, as 'CSV UTF-8' or .xlsx."
    )


def _only_member(path: FilePath) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        names = [n for n in archive.namelist() if not re.search(r"(^|/)(\.|__MACOSX)|/$", n)]
        if len(names) != 1:
            raise FastalError(f"{path} holds {listing(names) or 'nothing'}. Unpack one table.")
        return archive.open(names[0])


def _arrow_stream(path: FilePath) -> IO[bytes]:
    import pyarrow as pa

    return io.BufferedReader(pa.input_stream(os.fspath(path), "zstd"))


_UNPACKERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_UNPACKERS |= {".zip": _only_member, ".zst": _arrow_stream}
_DAMAGE = (EOFError, RuntimeError, zipfile.BadZipFile, zlib.error, lzma.LZMAError)


@contextmanager
def unpacking(path: FilePath) -> Iterator[IO[bytes]]:
    """Open a file's bytes, through the compression that its name ends in."""
    unpack = _UNPACKERS.get(suffix_of(path))
    try:
        with unpack(path) if unpack else open(path, "rb") as stream:
            yield stream
    except (*_DAMAGE, OSError) as error:
        if not unpack or getattr(error, "errno", None):
            raise
        raise FastalError(f"{path} is damaged, cut short or has a password ({error}).") from None


def inner_suffix(path: FilePath) -> str:
    """Give the suffix of a file, or of the one that is compressed in it."""
    if suffix_of(path) not in _UNPACKERS:
        return suffix_of(path)
    with unpacking(path) as stream:
        return suffix_of(stream.name if suffix_of(path) == ".zip" else Path(path).stem)


@contextmanager
def reading(path: FilePath, errors: str = "strict") -> Iterator[TextIO]:
    """Open UTF-8 text, or UTF-16 as a spreadsheet saves it."""
    try:
        with unpacking(path) as stream:
            encoding = json.detect_encoding(stream.peek(4)[:4])  # type: ignore[attr-defined]
            yield io.TextIOWrapper(stream, encoding, errors)
    except UnicodeError:
        raise not_utf8(path) from None


@contextmanager
def writing(target: Target, encoding: str | None = "utf-8") -> Iterator[Any]:
    """Write to a stream, or to a file that appears whole or not at all; with no encoding, bytes."""
    if not isinstance(target, str | os.PathLike):
        yield target
        target.flush()
        return
    kind, newline = ("t", "") if encoding else ("b", None)
    if os.path.exists(target) and not os.path.isfile(target):  # never replace a pipe or a device
        with open(target, f"w{kind}", encoding=encoding and "utf-8", newline=newline) as stream:
            yield stream
        return
    path = Path(target).resolve()
    partial = path.with_name(f".fastal-{os.urandom(6).hex()}.tmp")
    try:
        with open(partial, f"x{kind}", encoding=encoding, newline=newline) as stream:
            if path.exists():
                partial.chmod(path.stat().st_mode)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(target)) from None
    finally:
        partial.unlink(missing_ok=True)


def suffix_of(target: Target) -> str:
    """Give a path's suffix in lower case. A stream has none."""
    return Path(target).suffix.lower() if isinstance(target, str | os.PathLike) else ""


def check_memory(path: FilePath, n_bytes: float) -> None:
    """Refuse a file whose contents would not fit in memory, before they are unpacked."""
    if n_bytes < ALWAYS_FITS:
        return
    import psutil

    room = psutil.virtual_memory().available
    with suppress(OSError, ValueError):  # a container's limit, which psutil does not see
        room = min(room, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    if n_bytes > room:
        raise FastalError(
            f"{path} would take {n_bytes / 1e9:,.1f} GB of memory, and {room / 1e9:,.1f} GB are "
            "free. A pool saved as .npy is read from the disk instead."
        )


def fold(text: str) -> str:
    """Drop the differences of case, spacing and Unicode form that people do not mean."""
    return unicodedata.normalize("NFKC", " ".join(text.split()).casefold())


def listing(names: Iterable[object], most: int = 10) -> str:
    """Quote the first few names for a message."""
    quoted = [repr(str(name)[:60]) for name in names]
    return ", ".join(quoted[:most]) + (f" and {len(quoted) - most} more" if quoted[most:] else "")


def refuse(path: FilePath | None, problems: list[str], **remedies: str) -> None:
    """Raise one error for all the problems, if there are any. A path goes before each."""
    if problems:
        lines = [f"{path}, {problem}" if path else problem for problem in problems[:MAX_PROBLEMS]]
        if problems[MAX_PROBLEMS:]:
            lines.append(f"... and {len(problems) - MAX_PROBLEMS} more problems.")
        raise FastalError("\n".join(lines), **remedies)

"""Values and events as SQLite holds them, and their checksum."""

import ast
import io
import zlib
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ..errors import FastalError
from .events import Event

RULES_VERSION = 2
"""Goes up when the same history proves less than it did, so that a saved claim is checked again."""

MAX_EVENT_BYTES = 999_000_000
"""Just under SQLite's limit on one record."""


def checksum(*parts: Any, after: int = 0) -> int:
    """Take the CRC-32 of some values, or carry on one that was taken of earlier values."""
    # Unlike repr, ascii does not depend on the Unicode version that Python knows.
    for part in parts:
        after = zlib.crc32(part if isinstance(part, bytes) else ascii(part).encode(), after)
    return after


def checksums(records: Iterable[tuple[Any, ...]]) -> Iterator[int]:
    """Take each record's `checksum`, with no Python call for each."""
    return map(zlib.crc32, map(str.encode, map(ascii, records)))


def ids_checksum(ids: list[Any], after: int = 0) -> int:
    """Take a checksum of ids that does not depend on how they were split into lists."""
    return checksum(f"{ascii(ids)[1:-1]}, ".encode(), after=after) if ids else after


def literal(value: Any) -> str:
    """Write a value as a Python literal, which keeps 1, 1.0, True and "1" apart."""
    text = repr(value)
    try:
        if ast.literal_eval(text) == value:
            return text
    except (ValueError, SyntaxError):
        pass
    if isinstance(value, list | dict):  # name the very value
        for part in value.values() if isinstance(value, dict) else value:
            literal(part)
    raise FastalError(
        f"only labels that are text, finite numbers, booleans or tuples of them can be saved, "
        f"not {text}. Tell a new learner this one's `labelled`, with such labels."
    )


def as_record(event: Event) -> tuple[Any, ...]:
    """Give an event's kind, rows, codes, details, time and arrays as SQLite values."""
    stream = io.BytesIO()
    if event.arrays:
        for array in (np.array(list(event.arrays)), *event.arrays.values()):
            np.save(stream, array, allow_pickle=False)
    rows, codes = event.rows.astype("<i8").tobytes(), event.codes.astype("<i4").tobytes()
    if (size := stream.tell() + len(rows) + len(codes)) > MAX_EVENT_BYTES:
        raise FastalError(
            f"one {event.kind!r} step holds {size:,} bytes; a file takes {MAX_EVENT_BYTES:,}"
        )
    return event.kind, rows, codes, literal(event.details), event.time, stream.getvalue()


def as_event(kind: str, rows: bytes, codes: bytes, details: str, at: float, blob: bytes) -> Event:
    """Undo `as_record`."""
    stream = io.BytesIO(blob)
    names = np.load(stream, allow_pickle=False).tolist() if blob else []
    arrays = {name: np.load(stream, allow_pickle=False) for name in names}
    positions, labels = np.frombuffer(rows, "<i8"), np.frombuffer(codes, "<i4")
    return Event(kind, positions, labels, ast.literal_eval(details), at, arrays)

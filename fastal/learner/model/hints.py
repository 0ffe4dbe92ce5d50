"""Another model's guesses about the rows, checked and kept as each row's likeliest classes."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from ...errors import FastalError
from ...history.values import as_list, is_missing
from ..tasks.classification import softmax
from .arrays import Arrays, checked, indices, require
from .hint_names import class_places

MOST_KEPT = 8
"""Only a row's likeliest classes are kept, so that memory does not grow with the classes."""

FLOOR = 0.05
"""Evidence is the logarithm of a probability plus this, as a guess of zero may be wrong."""

SIMILARITY_SHARPNESS = 2.0
"""Scores that are not probabilities become logits with this standard deviation."""

N_NAMED = 3
"""So many hints that mean no class are shown as examples."""

CHUNK = 8192
"""So many rows of a matrix are read at once."""


@dataclass(frozen=True)
class Hints:
    """For each row, positions in ``names`` and their probabilities, which are 0 if it has no hint.

    A matrix whose classes are unknown ``is_positional``: its names are its columns' numbers.
    """

    names: tuple
    columns: np.ndarray
    chances: np.ndarray
    is_positional: bool = False

    def __len__(self) -> int:
        return len(self.columns)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Hints):
            return False
        return all(map(np.array_equal, self.to_arrays().values(), other.to_arrays().values()))

    @classmethod
    def missing(cls, n_rows: int) -> "Hints":
        """Make hints for rows that have none."""
        return cls((), np.zeros((n_rows, 0), np.int32), np.zeros((n_rows, 0), np.float16))

    @classmethod
    def read(cls, values: Any, n_rows: int, classes: Any = None) -> "Hints":
        """Check a user's hints.

        Parameters
        ----------
        values : array-like, frame or mapping
            A label for each row, which may be missing. Or probabilities, logits or similarities:
            a frame or mapping with a column for each class, or a matrix.
        n_rows : int
        classes : list, optional
            The classes of a matrix's columns. By default, the labels in sorted order.
        """
        if hasattr(values, "column_names"):
            values = {name: values[name] for name in values.column_names}
        elif hasattr(values, "columns"):
            values = {name: values[name] for name in values.columns}
        if isinstance(values, Hints):
            hints = values
        elif isinstance(values, Mapping):
            hints = _from_columns(values)
        elif getattr(values, "ndim", 1) > 1 or _holds_vectors(values):
            hints = _from_matrix(values, classes)
        else:
            hints = _from_labels(as_list(values, "hints"))
        if len(hints) != n_rows:
            raise FastalError(f"hints has {len(hints):,} rows, but there are {n_rows:,}")
        return hints

    def subset(self, positions: Any) -> "Hints":
        """Keep the hints of some rows."""
        return replace(self, columns=self.columns[positions], chances=self.chances[positions])

    def append(self, other: "Hints") -> "Hints":
        """Add the hints of further rows."""
        if self.names and other.names and self.is_positional != other.is_positional:
            raise FastalError("hints must all name their classes, or all be matrices that do not")
        names = tuple(dict.fromkeys([*self.names, *other.names]))
        places = {name: place for place, name in enumerate(names)}
        # Merged classes leave a name twice, so both sides' positions may move.
        moved = [
            np.array([places[name] for name in side.names], np.int32)[side.columns]
            for side in (self, other)
        ]
        width = max(self.columns.shape[1], other.columns.shape[1])
        columns, chances = (
            np.vstack([np.pad(part, [(0, 0), (0, width - part.shape[1])]) for part in pair])
            for pair in (moved, (self.chances, other.chances))
        )
        return Hints(names, columns, chances, self.is_positional or other.is_positional)

    def renamed(self, old: Any, new: Any, classes: list[Any]) -> "Hints":
        """Follow one of ``classes`` as it is renamed, merged or, with None, dropped."""
        if self.is_positional:
            return self
        known = tuple(dict.fromkeys([old, *classes]))
        pairs = zip(self.names, class_places(self.names, known), strict=True)
        return replace(self, names=tuple(name if place else new for name, place in pairs))

    def matched(self, classes: list[Any]) -> "Hints":
        """Express the hints in ``classes``, and leave out the names that mean none of them."""
        columns = self._places(classes)[self.columns]
        return Hints(tuple(classes), columns.clip(0), self.chances * (columns >= 0))

    def unmatched(self, classes: list[Any]) -> tuple[int, list[Any]]:
        """Count the rows whose likeliest hint means no class, and give the commonest such hints."""
        counts = self._counts * (self._places(classes) < 0)
        order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        return int(counts.sum()), [self.names[place] for place in order[:N_NAMED].tolist()]

    @cached_property
    def _counts(self) -> np.ndarray:
        """For each name that has not been dropped, the rows whose likeliest hint it is."""
        rows = np.flatnonzero(self.chances.any(axis=1))
        likeliest = self.columns[rows, self.chances[rows].argmax(axis=1)] if len(rows) else rows
        is_named = [name is not None for name in self.names]
        return np.bincount(likeliest, minlength=len(self.names)) * np.array(is_named, bool)

    def _places(self, classes: list[Any]) -> np.ndarray:
        if self.is_positional and len(self.names) == len(classes):
            return np.arange(len(classes), dtype=np.int32)
        return np.array(class_places(self.names, tuple(classes)), np.int32)

    def evidence(self) -> np.ndarray:
        """Give a float32 score from 0 to 1 for each row and name."""
        chances, rows = np.zeros((len(self), len(self.names)), np.float32), np.arange(len(self))
        for columns, own in zip(self.columns.T, self.chances.T, strict=True):
            chances[rows, columns] += own
        return np.log1p(chances / FLOOR) / np.float32(np.log1p(1 / FLOOR))

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Give what `from_arrays` reads."""
        names = np.frombuffer(json.dumps(self.names, default=str).encode(), np.uint8)
        parts = {field.name: getattr(self, field.name) for field in fields(self)} | {"names": names}
        return {f"hints.{name}": np.asarray(part) for name, part in parts.items()}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Hints":
        """Check and rebuild hints."""
        try:
            names = _as_tuples(json.loads(checked(arrays, "hints.names", np.uint8, None).tobytes()))
            hash(names)
        except (ValueError, TypeError, RecursionError):
            names = None
        require(isinstance(names, tuple), "hints.names")
        columns = indices(arrays, "hints.columns", len(names), None, None)
        chances = checked(arrays, "hints.chances", np.float16, *columns.shape)
        require((chances >= 0).all(), "hints.chances")
        return cls(names, columns, chances, bool(checked(arrays, "hints.is_positional", bool)))


def _from_labels(labels: list[Any]) -> Hints:
    places: dict[Any, int] = {}
    try:
        found = [-1 if is_missing(own) else places.setdefault(own, len(places)) for own in labels]
    except (TypeError, ValueError):
        raise FastalError("a hint must be one label, or a number for each class") from None
    if any(isinstance(name, float) and not name.is_integer() for name in places):
        raise FastalError(
            "hints holds fractions, which are not labels; give probabilities a column a class"
        )
    if not places:
        return Hints.missing(len(labels))
    columns = np.array(found, np.int32)[:, None]
    return Hints(tuple(places), columns.clip(0), (columns >= 0).astype(np.float16))


def _from_columns(columns: Mapping[Any, Any]) -> Hints:
    if len(columns) == 1:  # one class's probabilities, or a frame that holds the labels
        [only] = columns.values()
        if not all(is_missing(own) or isinstance(own, float) for own in as_list(only, "hints")):
            return _from_labels(as_list(only, "hints"))
    arrays = [_numbers(column) for column in columns.values()]
    if not arrays or any(array.ndim != 1 or len(array) != len(arrays[0]) for array in arrays):
        raise FastalError("hints must map each class to a number for every row")
    return _from_matrix(np.column_stack(arrays), list(columns))


def _from_matrix(values: Any, classes: Any) -> Hints:
    matrix = values.toarray() if hasattr(values, "toarray") else values
    matrix = matrix if isinstance(matrix, np.ndarray) else _numbers(matrix)
    if matrix.ndim != 2 or not matrix.shape[1]:
        raise FastalError(f"hints must have a column for each class, not the shape {matrix.shape}")
    if classes is None and matrix.shape[1] == 1:
        return _from_labels(as_list(matrix[:, 0], "hints"))
    names = tuple(range(matrix.shape[1]) if classes is None else as_list(classes, "classes"))
    if len(names) != matrix.shape[1]:
        raise FastalError(
            f"hints has {matrix.shape[1]} columns, but there are {len(names)} classes"
        )
    parts = np.array_split(np.asarray(matrix), len(matrix) // CHUNK + 1)
    sharpness = _sharpness(parts)
    kept = [_likeliest(_numbers(part), sharpness) for part in parts]
    columns, chances = map(np.vstack, zip(*kept, strict=True))
    return Hints(names, columns, chances, classes is None)


def _sharpness(parts: list[np.ndarray]) -> float | None:
    """Find the factor that turns scores into logits, or None if they are probabilities."""
    are_probabilities, squares, count = True, 0.0, 0
    for part in map(_numbers, parts):
        is_given = np.isfinite(part)
        given = np.where(is_given, part, 0).astype(float)
        are_probabilities &= not (part < 0).any() and given.sum(axis=1).max(initial=0) < 1.05
        means = given.sum(axis=1, keepdims=True) / is_given.sum(axis=1, keepdims=True).clip(1)
        squares, count = squares + np.square(given - means)[is_given].sum(), count + is_given.sum()
    return (
        None
        if are_probabilities
        else SIMILARITY_SHARPNESS / ((squares / max(count, 1)) ** 0.5 or 1)
    )


def _likeliest(scores: np.ndarray, sharpness: float | None) -> tuple[np.ndarray, np.ndarray]:
    is_given = np.isfinite(scores)
    if sharpness is not None:
        scores = softmax(np.where(is_given, sharpness * scores.astype(float), -1e300))
    chances = np.where(is_given, scores, 0)
    n_kept = min(MOST_KEPT, chances.shape[1])
    columns = np.argpartition(-chances, n_kept - 1, axis=1)[:, :n_kept]
    return columns.astype(np.int32), np.take_along_axis(chances, columns, 1).astype(np.float16)


def _numbers(values: Any) -> np.ndarray:
    try:
        with np.errstate(over="ignore"):
            numbers = np.asarray(values, np.float32)
    except (TypeError, ValueError):
        raise FastalError("hints with a column for each class must hold only numbers") from None
    if (numbers == np.inf).any():
        raise FastalError("hints holds infinity, or numbers that are too large")
    return numbers


def _holds_vectors(values: Any) -> bool:
    is_list = isinstance(values, list | tuple) and len(values) > 0
    return is_list and isinstance(values[0], list | np.ndarray)


def _as_tuples(value: Any) -> Any:
    return tuple(map(_as_tuples, value)) if isinstance(value, list) else value

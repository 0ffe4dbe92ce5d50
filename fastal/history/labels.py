"""What a label is, as far as storing it goes, and the code that stands for each."""

import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from ..errors import FastalError
from .values import as_array, as_list, check_text, in_order, is_missing

MAX_CLASSES = 2000
MAX_FRACTIONS = 20
"""The most undeclared classes that may be numbers with a fraction: enough for a rating scale."""

_FRACTION = re.compile(r"\s*[-+]?(\d*[.,]\d*[1-9]\d*(e[-+]?\d+)?|\d+(\.0*)?e-\d+)\s*", re.I)
_WRITTEN_COLLECTION = re.compile(r"""\s*[\[{][\s\[{]*["'].*[\]}]\s*""", re.S)
_FOR_SETS = 'For several labels a row, use the task "multilabel"'
_FOR_NUMBERS = 'For numbers, use the task "regression"'


class LabelKind:
    """One class a row. The budgeted learner's tasks override this for sets and numbers."""

    @property
    def takes_sets(self) -> bool:
        """Whether a label is a set of classes, which may be empty."""
        return self.label_of([]) is not None

    def read(self, label: Any) -> Hashable:
        """Check a user's label, and give the one form in which it is stored."""
        return label

    def read_all(self, labels: Any) -> list[Any]:
        """Do `read` for each label of a collection."""
        labels = as_list(labels, "labels")
        return labels if type(self).read is LabelKind.read else list(map(self.read, labels))

    def classes_of(self, stored: Any) -> Sequence[Any]:
        """List the classes that a stored label names."""
        return (stored,)

    def label_of(self, classes: Sequence[Any]) -> Hashable:
        """Give the stored label that names these classes, or None if there is no such label."""
        return classes[0] if classes else None


class LabelEncoder:
    """Numbers the distinct labels as they appear, and follows the classes through their edits.

    Attributes
    ----------
    labels : list
        The stored label of each code, under its classes' present names.
    declared : list or None
        The classes to accept, or None to accept any.
    """

    def __init__(self, classes: Any = None, kind: LabelKind | None = None) -> None:
        self.kind = kind or LabelKind()
        self.labels: list[Any] = []
        self.declared: list[Any] | None = None
        self._code_of: dict[Any, int] = {}
        self._known: dict[Any, None] = {}  # the classes that are not retired, as an ordered set
        self.retired: dict[Any, Any] = {}  # each earlier class's successor, or None
        self._moved: dict[int, int] = {}  # each merged code's successor, or -1 if it was dropped
        if classes is not None:
            classes = as_list(classes, "classes")
            if len(_distinct(classes)) != len(classes) or len(classes) < 2:
                raise FastalError(f"classes must be two or more distinct labels, not {classes}")
            _check_count(len(classes))
            self.declared = []
            self.add_labels(self.kind.label_of([name]) for name in classes)

    def code(self, stored: Any) -> int:
        """Give a stored label's code, or -1 if it has none."""
        return self._code_of.get(stored, -1)

    def current(self, name: Any) -> Any:
        """Give what a class has become through renames and merges, or None if it was dropped."""
        return self.retired.get(name, name)

    def current_codes(self, codes: np.ndarray) -> np.ndarray:
        """Give the codes that earlier ones have become through merges, or -1 through drops."""
        if not self._moved:
            return codes
        table = np.append(np.arange(len(self.labels)), -1).astype(np.int32)
        table[list(self._moved)] = list(self._moved.values())
        return table[codes]

    def in_order(self, codes: Iterable[int]) -> list[int]:
        """Sort one-class codes as the declared classes are, or else by label."""
        code_of = {self.labels[code]: int(code) for code in codes}
        names = in_order(code_of) if self.declared is None else self.declared
        return [code_of[name] for name in names if name in code_of]

    def decode(self, codes: Any) -> np.ndarray:
        """Turn codes into labels."""
        codes = np.asarray(codes, np.intp)
        used = np.bincount(codes) > 0
        labels = [self.labels[code] for code in np.flatnonzero(used).tolist()]
        return as_array(labels)[(used.cumsum() - 1)[codes]]

    def encode(self, labels: Any, allow_new: bool) -> tuple[np.ndarray, list[Any]]:
        """Turn users' labels into codes, and list the stored labels that have no code yet.

        Nothing changes until those go to `add_labels`. A renamed class stands for its successor.
        """
        labels = self.kind.read_all(labels)
        codes: dict[Any, int] = {}
        new: dict[Any, int] = {}
        for given in _distinct(labels):
            label = self._rebuilt(given, self._successor) if self.retired else given
            code = self.code(label)
            codes[given] = code if code >= 0 else new.setdefault(label, len(self.labels) + len(new))
        self._check_new(self.new_classes(new), allow_new)
        return np.fromiter(map(codes.__getitem__, labels), np.int32, len(labels)), list(new)

    def add_labels(self, labels: Iterable[Any]) -> None:
        """Give the next codes to stored labels that have none."""
        for label in labels:
            self._code_of[label] = len(self.labels)
            self.labels.append(label)
            for name in self.kind.classes_of(label):
                self.retired.pop(name, None)
                if name not in self._known and self.declared is not None:
                    self.declared.append(name)
                self._known[name] = None

    def check_class(self, name: Any) -> Any:
        """Return a name as a plain value, if a class may have it."""
        (name,) = _distinct(as_list([name], "the class"))
        if list(self.kind.classes_of(self.kind.label_of([name]))) != [name]:
            raise FastalError("labels of this kind have no classes")
        return name

    def new_classes(self, labels: Iterable[Any]) -> list[Any]:
        """List the classes that stored labels name, and that are not known."""
        named = dict.fromkeys(name for label in labels for name in self.kind.classes_of(label))
        return [name for name in named if name not in self._known]

    def labels_to_add(self, name: Any) -> list[Any]:
        """List what `add_labels` needs to make a name a class."""
        check_text([name], "the class")
        _check_count(len(self._known) + (name not in self._known))
        return [] if name in self._known else [self.kind.label_of([name])]

    def _retire(self, old: Any, new: Any) -> None:
        """Rename a class, merge it into another, or with None drop it."""
        live, self._code_of = self._code_of, {}
        moves: dict[int, int] = {}
        for label, code in live.items():
            label = self._rebuilt(label, lambda name: new if name == old else name)
            if label is None:
                moves[code] = -1
            else:
                self.labels[code] = label
                if (first := self._code_of.setdefault(label, code)) != code:
                    moves[code] = first
        self._moved = {code: moves.get(to, to) for code, to in self._moved.items()} | moves
        for code, to in self._moved.items():
            self.labels[code] = self.labels[code if to < 0 else to]
        is_renamed = new is not None and new not in self._known
        self._known = {
            new if name == old else name: None for name in self._known if name != old or is_renamed
        }
        if self.declared is not None:
            self.declared = list(self._known)
        self.retired = {name: new if to == old else to for name, to in self.retired.items()}
        self.retired[old] = new
        self.retired.pop(new, None)

    def _successor(self, name: Any) -> Any:
        """Follow a rename, but leave a dropped class to be refused or added again."""
        return name if self.current(name) is None else self.current(name)

    def _rebuilt(self, label: Any, rename: Callable[[Any], Any]) -> Any:
        """Put a label's classes through a function, leaving out those for which it gives None."""
        before = list(self.kind.classes_of(label))
        after = list(dict.fromkeys(name for name in map(rename, before) if name is not None))
        return label if after == before else self.kind.label_of(after)

    def _check_new(self, names: list[Any], allow_new: bool) -> None:
        check_text(names, "the class")
        for name in names:
            if not allow_new and self.declared is not None:
                raise FastalError(f"the label {name!r} is not among the classes {self.declared}")
            if not allow_new and name in self.retired:
                raise FastalError(f"the class {name!r} was dropped; add it again to use it")
            if self.declared is None and _is_collection(name):
                raise FastalError(
                    f"the label {name!r} is a collection, not a class. {_FOR_SETS}",
                    classes="take it as one class",
                )
        if self.declared is None and any(map(_has_fraction, names)):
            fractions = list(filter(_has_fraction, [*self._known, *names]))
            if len(fractions) > MAX_FRACTIONS:
                raise FastalError(
                    f"{len(fractions):,} distinct labels, such as {fractions[-1]!r}, look like "
                    f"measurements, not classes. {_FOR_NUMBERS}",
                    classes="take each as a class",
                )
        _check_count(len(self._known) + len(names))


def _distinct(labels: list[Any]) -> list[Any]:
    """List the distinct labels as they appear, refusing missing and unhashable ones."""
    try:
        distinct = list(dict.fromkeys(labels))
    except TypeError as error:
        raise FastalError(f"each label must be one hashable value ({error}). {_FOR_SETS}") from None
    for label in filter(is_missing, distinct):
        place = next(i for i, other in enumerate(labels) if other is label)
        raise FastalError(f"label {place} is missing ({label!r}); leave it out, or skip it")
    return distinct


def _check_count(n_classes: int) -> None:
    if n_classes > MAX_CLASSES:
        raise FastalError(
            f"the labels make {n_classes} classes; the limit is {MAX_CLASSES}. {_FOR_NUMBERS}"
        )


def _has_fraction(name: Any) -> bool:
    if isinstance(name, str):
        return bool(_FRACTION.fullmatch(name))
    return isinstance(name, Real | Decimal) and name % 1 != 0


def _is_collection(name: Any) -> bool:
    is_written = isinstance(name, str) and _WRITTEN_COLLECTION.fullmatch(name)
    return bool(is_written) or isinstance(name, frozenset)

"""Who was asked for what, and what came back: a list of events and the state that it implies."""

import ast
from collections import Counter
from copy import copy
from typing import Any, Self

import numpy as np

from .answers import AnswerLog, AnswerTable
from .events import Event
from .labels import LabelEncoder, LabelKind
from .storage import Store
from .values import appended, in_order

FREE, PENDING, LABELLED, SKIPPED = range(4)
ENDS_REVIEW = ("tell", "withdraw", "drop_class", "end_review")
"""The kinds of event after which their rows are no longer out for a second look."""
_STATE_AFTER = {"ask": PENDING, "audit": PENDING, "skip": SKIPPED, "release": FREE}


class Ledger(LabelEncoder):
    """The state and the label of every row. Counts are kept, so that a small step costs little.

    Attributes
    ----------
    events : list of Event
    state : ndarray
        FREE, PENDING, LABELLED or SKIPPED, for each row.
    codes : ndarray
        The code of each row's latest answer, or -1.
    class_counts : Counter
        The number of rows whose label names each class.
    skipped_reviews : set of int
        The labelled rows whose second look was skipped.
    progress : list of tuple
        The number of rows in each state, after each event.
    """

    def __init__(self, n_rows: int, classes: Any = None, kind: LabelKind | None = None) -> None:
        super().__init__(classes, kind)
        self.events: list[Event] = []
        self.state = np.zeros(n_rows, np.int8)
        self.codes = np.full(n_rows, -1, np.int32)
        self.class_counts: Counter[Any] = Counter()
        self.skipped_reviews: set[int] = set()
        self.progress: list[tuple[int, ...]] = []
        self.log = AnswerLog()
        self._state_counts = np.array([n_rows, 0, 0, 0])
        self._added: set[Any] = set()  # undeclared classes that are offered even if unused

    @classmethod
    def read(cls, store: Store, kind: LabelKind | None = None) -> Self:
        """Replay a file's events, without its pool."""
        settings = store.require("settings")
        ledger = cls(settings["shape"][0], ast.literal_eval(settings["arguments"])["classes"], kind)
        for event in store.events():
            ledger.apply(event)
        return ledger

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Copy the containers, and share the events and labels in them, which never change."""
        twin = copy(self)
        for part in (twin, twin_log := copy(self.log)):
            vars(part).update({name: copy(value) for name, value in vars(part).items()})
        twin.log = twin_log
        return twin

    @property
    def n_rows(self) -> int:
        """The number of rows, with those that were added."""
        return len(self.state)

    @property
    def classes(self) -> list[Any]:
        """The classes on offer: the declared ones, or else those in use or added, sorted."""
        if self.declared is not None:
            return list(self.declared)
        return in_order(filter(self.offers, self._known))

    def offers(self, name: Any) -> bool:
        """Tell whether a name is among the `classes`."""
        is_kept = self.declared is not None or self.class_counts[name] > 0 or name in self._added
        return is_kept and name in self._known

    @property
    def labellers(self) -> list[str]:
        """The names of those who have answered, in the order of their first answers."""
        return self.log.labellers

    def answers(self) -> AnswerTable:
        """Give every answer that has not been withdrawn, corrected ones too. Do not change it."""
        return self.log.read()

    def rows(self, state: int) -> np.ndarray:
        """List the positions in a state."""
        return np.flatnonzero(self.state == state)

    def skipped(self) -> np.ndarray:
        """List the skipped rows, with those whose second look was skipped."""
        return np.union1d(self.rows(SKIPPED), np.fromiter(self.skipped_reviews, np.int64))

    def count(self, state: int) -> int:
        """Count the rows in a state."""
        return int(self._state_counts[state])

    def summary(self) -> dict[str, Any]:
        """Count rows by state and labels by class, as plain values."""
        return {
            "n_rows": self.n_rows,
            "n_labelled": self.count(LABELLED),
            "n_pending": self.count(PENDING),
            "n_skipped": self.count(SKIPPED),
            "classes": [[str(name), self.class_counts[name]] for name in self.classes],
        }

    def class_codes(self) -> list[int]:
        """List the codes of `classes`, where a label is one class."""
        return list(map(self.code, self.classes))

    def apply(self, event: Event) -> None:
        """Add an event, which must be valid. An unknown kind changes no row."""
        kind, rows, details = event.kind, event.rows, event.details
        self.add_labels(details.get("new_labels", ()))
        if kind != "tell":
            self.log.note_name(details.get("by"))
        if details.get("is_skip"):
            self.skipped_reviews.update(rows.tolist())
        elif self.skipped_reviews and kind in ("review", *ENDS_REVIEW):
            self.skipped_reviews.difference_update(rows.tolist())
        if kind in _STATE_AFTER:
            self._set_state(rows, _STATE_AFTER[kind])
        elif kind == "tell":
            self.log.add(len(self.events), event)
            self._set_codes(rows, event.codes)
            self._set_state(rows, LABELLED)
        elif kind == "withdraw":
            self._withdraw(rows, details.get("by"))
        elif kind == "add":
            self.state = appended(self.state, np.full(len(rows), FREE))
            self.codes = appended(self.codes, np.full(len(rows), -1))
            self._state_counts[FREE] += len(rows)
        elif kind == "add_class":
            self._added.add(details["name"])
        elif kind in ("rename_class", "drop_class"):
            self._edit_class(details["name"], details.get("to"), rows)
        self.events.append(event)
        self.progress.append(tuple(self._state_counts.tolist()))

    def _set_state(self, rows: np.ndarray, state: int) -> None:
        self._state_counts -= np.bincount(self.state[rows], minlength=4)
        self._state_counts[state] += len(rows)
        self.state[rows] = state

    def _set_codes(self, rows: np.ndarray, codes: np.ndarray) -> None:
        self._count(self.codes[rows], -1)
        self._count(codes, 1)
        self.codes[rows] = codes

    def _count(self, codes: np.ndarray, sign: int) -> None:
        if not (self._known and len(codes := codes[codes >= 0])):
            return
        lowest = int(codes.min())  # counting from there keeps one late code cheap
        counts = np.bincount(codes - lowest)
        for place in counts.nonzero()[0].tolist():
            code, count = lowest + place, int(counts[place])
            for name in self.kind.classes_of(self.labels[code]):
                self.class_counts[name] += sign * count

    def _withdraw(self, rows: np.ndarray, name: str | None) -> None:
        answers = self.answers()
        if name is None:
            stands = ~np.isin(answers.rows, rows)
        else:
            stands = np.ones(len(answers.rows), bool)
            stands[self.log.latest(rows, name)] = False
        self.log.replace(answers.take(stands))
        self._set_codes(rows, self.log.latest_codes(rows))
        self._set_state(rows[self.codes[rows] < 0], PENDING)

    def _edit_class(self, old: Any, new: Any, freed: np.ndarray) -> None:
        self._retire(old, new)
        answers = self.answers()
        answers = answers._replace(codes=self.current_codes(answers.codes))
        self.log.replace(answers.take((answers.codes >= 0) & ~np.isin(answers.rows, freed)))
        self.codes[:] = self.current_codes(self.codes)
        self._set_state(freed, FREE)
        self.class_counts.clear()
        self._count(self.codes, 1)
        self._added = {self.current(name) for name in self._added} - {None}

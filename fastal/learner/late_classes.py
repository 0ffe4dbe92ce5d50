"""Classes that came after labelling began, and the answers that could not have named them."""

from collections import Counter
from typing import Any

import numpy as np

from ..history.answers import Answers
from ..history.events import Event
from ..history.ledger import LABELLED, PENDING, Ledger
from ..history.values import appended

NEVER = np.iinfo(np.int32).max

SURPRISE = 1e-4
"""An undeclared class is late if chance alone would so seldom hide it until an audit."""


class LateClasses:
    """The late classes, and for each row the first event from which its answers count.

    Where classes are declared, any further one is late. Where they are not, labellers were always
    free to name a class, and a first use is late only with a sign that their rules have changed.
    """

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self.names: list[Any] = []
        self._valid_from: np.ndarray | None = None
        self._first_seen: dict[Any, int] = {}  # the labels before each class that an audit met

    def find(self, event: Event, is_audited: bool, sought: Any) -> list[Any]:
        """List the classes that an event shows to be late, before the ledger applies it."""
        ledger, rows = self.ledger, event.rows
        if event.kind == "add_class":
            return [event.details["name"]]
        if event.kind != "tell":
            return []
        new = ledger.new_classes(event.details.get("new_labels", ()))
        if ledger.declared is not None or not (new or self._first_seen):
            return new
        # A correction is such a sign, and so is an unasked label once an audit has begun.
        state = ledger.state[rows]
        signs = self._named(event, state != PENDING if is_audited else state == LABELLED)
        late, named = [name for name in new if name in signs], self._named(event)
        n_before = ledger.count(LABELLED)
        if is_audited:
            self._first_seen |= {name: n_before for name in new if name != sought}
        for name in self._first_seen.keys() & named.keys():
            recent = 1 - self._first_seen[name] / (n_before + len(rows))
            count = ledger.class_counts[name] + named[name]
            if recent**count * len(ledger.class_counts) < SURPRISE:
                late.append(name)
        return late

    def apply(self, event: Event, late: list[Any], in_review: set[int]) -> None:
        """Follow an event, before the ledger does. ``late`` is what `find` gave."""
        ledger, kind, number = self.ledger, event.kind, len(self.ledger.events)
        if late and (ledger.state.any() or self._valid_from is not None):
            self.names, self._first_seen = list(dict.fromkeys([*self.names, *late])), {}
            # A sheet that is already out does not offer the class either.
            self._valid_from = np.where(ledger.state == PENDING, NEVER, number).astype(np.int32)
            self._valid_from[list(in_review)] = NEVER
        if self._valid_from is None:
            return
        if kind == "add":
            self._valid_from = appended(self._valid_from, np.zeros(len(event.rows)))
        elif kind in ("rename_class", "drop_class"):
            self._follow_edit(event.details["name"], event.details.get("to"))
        elif kind in ("ask", "audit", "review") or self._knows_latest(event):
            self._valid_from[event.rows] = np.minimum(self._valid_from[event.rows], number)

    def _follow_edit(self, old: Any, new: Any) -> None:
        # A class that is dropped, or merged away unused, leaves the old answers as they were.
        is_gone = new is None or (new in self.ledger.classes and not self.ledger.class_counts[old])
        kept = [name for name in self.names if name != old or not is_gone]
        self.names = [new if name == old else name for name in kept]
        self._valid_from = self._valid_from if self.names else None

    def _knows_latest(self, event: Event) -> bool:
        """Tell whether an event's answers name the latest class, so that it was on offer."""
        return event.kind == "tell" and self.names[-1] in self._named(event)

    def _named(self, event: Event, which: Any = slice(None)) -> Counter[Any]:
        """Count the classes in some of a "tell" event's labels."""
        ledger, new, counts = self.ledger, event.details.get("new_labels", ()), Counter[Any]()
        for code, count in zip(*np.unique(event.codes[which], return_counts=True), strict=True):
            place = code - len(ledger.labels)
            label = ledger.labels[code] if place < 0 else new[place]
            counts.update(dict.fromkeys(ledger.kind.classes_of(label), int(count)))
        return counts

    def is_outdated(self, answers: Answers) -> np.ndarray:
        """Mark the answers that could not have named every class."""
        if self._valid_from is None:
            return np.zeros(len(answers.rows), bool)
        return answers.events < self._valid_from[answers.rows]

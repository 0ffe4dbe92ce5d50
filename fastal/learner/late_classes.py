"""Classes that came after labelling began, and the answers that could not have named them."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..history.answers import AnswerTable
from ..history.events import Event
from ..history.ledger import LABELLED, PENDING, Ledger

NEVER = np.iinfo(np.int32).max

SURPRISE = 1e-4
"""An undeclared class is late if its absence from the earlier labels has a p-value below this."""


class FirstUse(NamedTuple):
    """When a class was first named, the number of labels then, and the rows still out."""

    event: int
    n_labels: int
    out: np.ndarray


@dataclass
class LateClass:
    """A class that answers before ``first_use`` could not name. Event ``noticed`` showed that."""

    name: Any
    first_use: FirstUse
    noticed: int
    valid_from: dict[int, int]
    """For each row on a sheet that was already out, the event from which its answers count."""

    def predates(self, answers: AnswerTable) -> np.ndarray:
        """Mark the answers that were given without this class on offer."""
        is_older = answers.events < self.first_use.event
        places = np.flatnonzero(np.isin(answers.rows, self.first_use.out))
        starts = [self.valid_from[row] for row in answers.rows[places].tolist()]
        is_older[places] = answers.events[places] < starts
        return is_older


class LateClasses:
    """Follows the late classes, and says which answers they outdate.

    Where classes are declared, any further one is late. Where they are not, labellers were always
    free to name a class, and a first use is late only with a sign that their rules have changed.
    """

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self.sought: Any = None
        """The class to find, in a search."""
        self._late: list[LateClass] = []
        self._first_uses: dict[Any, FirstUse] = {}  # of undeclared classes that may yet prove late
        self._withdrawn: set[Any] = set()  # late classes that lost their last label

    def __bool__(self) -> bool:
        return bool(self._late)

    def relevant(self) -> list[LateClass]:
        """List the late classes that change what the goal counts: in a search, only the sought."""
        return [late for late in self._late if self.sought in (None, late.name)]

    def is_outdated(self, answers: AnswerTable) -> np.ndarray:
        """Mark the answers that a late class could change. Another class can only undo a find."""
        is_outdated = np.zeros(len(answers.rows), bool)
        is_find = answers.codes == self.ledger.code(self.sought)
        for late in self._late:
            is_outdated |= late.predates(answers) & (is_find | (self.sought in (None, late.name)))
        return is_outdated

    def find(self, event: Event, is_audited: bool) -> list[Any]:
        """List the classes that an event shows to be late, before the ledger applies it."""
        ledger, rows = self.ledger, event.rows
        if event.kind == "add_class":
            return [event.details["name"]]
        if event.kind != "tell":
            return []
        new = ledger.new_classes(event.details.get("new_labels", ()))
        if ledger.declared is not None or not (new or self._first_uses or self._withdrawn):
            return new
        # A correction is a sign of new rules, and so is an unasked label once an audit has begun.
        state, named = ledger.state[rows], self._named(event)
        signs = self._named(event, state != PENDING if is_audited else state == LABELLED)
        return [
            name
            for name, count in named.items()
            if (name in new and name in signs)
            or name in self._withdrawn
            or self._is_surprising(name, count, len(rows), name in new)
        ]

    def _is_surprising(self, name: Any, n_named: int, n_rows: int, is_new: bool) -> bool:
        """Test whether a class is too common to have been missed until its first use.

        If labels came in random order, all k of its labels would fall in the last share q of them
        with probability q^k. A search's order is far from random, so the test waits for its end.
        """
        ledger, n_labels = self.ledger, self.ledger.count(LABELLED)
        if self.sought is not None or not (is_new or name in self._first_uses):
            return False
        share = 1 - (n_labels if is_new else self._first_uses[name].n_labels) / (n_labels + n_rows)
        p_value = max(share, 0) ** (ledger.class_counts[name] + n_named)
        return p_value * max(len(ledger.class_counts), 1) < SURPRISE

    def apply(self, event: Event, found: list[Any], in_review: set[int]) -> None:
        """Follow an event, before the ledger does. ``found`` is what `find` gave."""
        ledger, kind, number = self.ledger, event.kind, len(self.ledger.events)
        new = ledger.new_classes(event.details.get("new_labels", ()))
        if (new or found) and ledger.state.any():
            out = np.union1d(ledger.rows(PENDING), np.fromiter(in_review, np.int64))
            now = FirstUse(number, ledger.count(LABELLED), np.setdiff1d(out, event.rows))
            self._first_uses |= dict.fromkeys(new, now)
            self._withdrawn.difference_update(found)
            for name in found:
                first = self._first_uses.pop(name, now)
                valid_from = dict.fromkeys(first.out.tolist(), NEVER)
                self._late.append(LateClass(name, first, number, valid_from))
        if kind in ("rename_class", "drop_class"):
            self._follow_edit(event.details["name"], event.details.get("to"))
        for late in self._late:
            # A new sheet offers the class, and so did one whose answers name it.
            is_named = kind == "tell" and late.valid_from and late.name in self._named(event)
            if is_named or kind in ("ask", "audit", "review"):
                for row in late.valid_from.keys() & event.rows.tolist():
                    late.valid_from[row] = min(late.valid_from[row], number)

    def forget_unused(self) -> None:
        """Forget the classes that are no longer on offer, such as a corrected typo."""
        gone = {late.name for late in self._late if not self.ledger.offers(late.name)}
        self._late = [late for late in self._late if late.name not in gone]
        self._withdrawn |= gone

    def _follow_edit(self, old: Any, new: Any) -> None:
        is_merge, first = self.ledger.offers(new), self._first_uses.pop(old, None)
        if first and new is not None and not is_merge:
            self._first_uses[new] = first
        for late in [late for late in self._late if late.name == old]:
            if new is None or (is_merge and self._n_moved(late, new) <= 1):
                self._late = [other for other in self._late if other is not late]
            late.name = new

    def _n_moved(self, late: LateClass, into: Any) -> int:
        """Count the rows that a late class took from others than the class that it is merged into.

        One is a slip. More show that the merge moves a boundary, so the old answers stay outdated.
        """
        ledger, answers = self.ledger, self.ledger.answers()
        names = list(map(ledger.kind.classes_of, ledger.labels))
        has_late, has_into = (np.array([n in own for own in names]) for n in (late.name, into))
        is_moved = has_late[ledger.codes[answers.rows]] & ~(has_late | has_into)[answers.codes]
        return len(np.unique(answers.rows[is_moved & late.predates(answers)]))

    def _named(self, event: Event, which: Any = slice(None)) -> Counter[Any]:
        """Count the classes in some of a "tell" event's labels."""
        ledger, new, counts = self.ledger, event.details.get("new_labels", ()), Counter[Any]()
        for code, count in Counter(event.codes[which].tolist()).items():
            place = code - len(ledger.labels)
            label = ledger.labels[code] if place < 0 else new[place]
            counts.update(dict.fromkeys(ledger.kind.classes_of(label), count))
        return counts

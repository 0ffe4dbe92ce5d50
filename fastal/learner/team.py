"""Several labellers: second opinions, agreement, reviews, and labels that are in doubt."""

from typing import Any

import numpy as np

from ..history.answers import UNNAMED, AnswerTable
from ..history.events import Event
from ..history.ledger import ENDS_REVIEW, LABELLED, SKIPPED, Ledger
from .late_classes import LateClasses

_GOLDEN = 0.6180339887498949


class Team:
    """Which answers are in doubt, and which labelled rows are out for a second look.

    An answer is in doubt if its labeller is, or if it could not have named a late class.
    """

    def __init__(self, ledger: Ledger, overlap: float) -> None:
        self.ledger, self.overlap = ledger, overlap
        self.doubted: list[str] = []
        self.late = LateClasses(ledger)
        self.in_review: set[int] = set()
        self.reviewed: set[int] = set()
        """The rows that have ever gone out for a second look."""
        self.unanswered: set[int] = set()
        """The reviewed rows that have had no answer since, whether or not they are still out."""

    def apply(self, event: Event, late_classes: list[Any]) -> None:
        """Follow an event, before the ledger does."""
        self.late.apply(event, late_classes, self.in_review)
        if event.kind == "doubt":
            self.doubted.append(event.details["name"])
        elif event.kind == "review":
            self.in_review.update(event.rows.tolist())
            self.reviewed.update(event.rows.tolist())
            self.unanswered.update(event.rows.tolist())
        elif self.unanswered and event.kind in ENDS_REVIEW:
            self.in_review.difference_update(event.rows.tolist())
            if event.kind != "end_review":
                self.unanswered.difference_update(event.rows.tolist())

    @property
    def has_doubts(self) -> bool:
        """Whether any answer can be in doubt."""
        return bool(self.doubted or self.late)

    def trusted_answers(self) -> AnswerTable:
        """Give the answers that are not in doubt, on rows whose label one of them gave."""
        answers = self.ledger.answers()
        if not self.has_doubts:
            return answers
        numbers = [self.ledger.labellers.index(name) for name in self.doubted]
        answers = answers.take(
            ~(np.isin(answers.labellers, numbers) | self.late.is_outdated(answers))
        )
        checked = answers.rows[answers.codes == self.ledger.codes[answers.rows]]
        return answers.take(np.isin(answers.rows, checked))

    def unchecked(self) -> np.ndarray:
        """List the rows whose label rests only on answers that are in doubt."""
        if not self.has_doubts:
            return np.empty(0, np.int64)
        return np.setdiff1d(self.ledger.rows(LABELLED), self.trusted_answers().rows)

    def skipped(self) -> np.ndarray:
        """List the skipped rows that have no answer that counts."""
        rows = self.ledger.skipped()
        return rows[(self.ledger.state[rows] == SKIPPED) | np.isin(rows, self.unchecked())]

    def due_second_opinions(self) -> np.ndarray:
        """List the rows of the overlap that one named person alone has answered."""
        answers = self.ledger.answers()
        rows, first, counts = np.unique(answers.rows, return_index=True, return_counts=True)
        # Steps of the golden ratio spread the overlap evenly, with no regard to labels.
        is_shared = (rows + 1) * _GOLDEN % 1 < self.overlap
        return rows[is_shared & (counts == 1) & (answers.labellers[first] != UNNAMED)]

    def open_to(self, rows: np.ndarray, by: str | None) -> np.ndarray:
        """Keep the rows that are not in review or skipped, and that this person may review."""
        if by in self.doubted:
            return rows[:0]
        rows = rows[~np.isin(rows, [*self.in_review, *self.ledger.skipped_reviews])]
        if by is None:
            return rows
        answers = self.ledger.answers()
        own = answers.take(answers.labellers == self.ledger.log.number_of.get(by, UNNAMED - 1))
        is_seen = np.isin(rows, own.rows[~self.late.is_outdated(own)])
        # A doubted colleague may have overruled this person, who may then answer again.
        return rows[~is_seen | np.isin(rows, self.unchecked())]

    def support(self) -> tuple[np.ndarray, np.ndarray]:
        """Count the answers for and against the label of each labelled row, in the pool's order."""
        answers = self.ledger.answers()
        places = np.unique(answers.rows, return_inverse=True)[1]
        agrees = answers.codes == self.ledger.codes[answers.rows]
        return np.bincount(places, agrees), np.bincount(places, ~agrees)

    def summary(self) -> list[dict[str, Any]]:
        """Count each labeller's rows, and how often another person gave one the same label."""
        answers, names = self.ledger.answers(), self.ledger.labellers
        if not names:
            return []
        named = answers.take(np.flatnonzero(answers.labellers != UNNAMED)[::-1])
        own = named.take(np.unique(named.rows * len(names) + named.labellers, return_index=True)[1])
        n_others = _repeats(own.rows) - 1
        n_agreeing = _repeats(own.rows * len(self.ledger.labels) + own.codes) - 1
        n_labels, n_shared, agreement = (
            np.bincount(own.labellers, weights, len(names))
            for weights in (None, n_others > 0, n_agreeing / n_others.clip(1))
        )
        return [
            {
                "name": name,
                "n_labels": int(n_labels[i]),
                "n_shared": int(n_shared[i]),
                "agreement": float(agreement[i] / n_shared[i]) if n_shared[i] else None,
                "is_doubted": name in self.doubted,
            }
            for i, name in enumerate(names)
        ]


def _repeats(values: np.ndarray) -> np.ndarray:
    """Count how often each value occurs."""
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    return counts[inverse]

"""What a campaign's file says by itself, without the pool."""

import ast
import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ..answers.ids import find_row
from ..errors import FastalError
from ..features.leaks import column_spans, leak_note
from ..history.events import Event
from ..history.ledger import LABELLED, PENDING, Ledger
from ..history.records import RULES_VERSION
from ..history.storage import Mark, Store, open_store
from ..history.values import appended
from ..learner.tasks import make_task
from .places import locate

IdList = Iterable[int | str]
Standing = Literal["open", "taken", "labelled"]

BATCH_KINDS = ("ask", "audit", "review")
# What a row has been through, as bits.
OFFERED, WAS_SKIPPED, AUDITED, IN_REVIEW = 1, 2, 4, 8
_MARKS_OF = {
    "ask": OFFERED,
    "tell": OFFERED,
    "skip": OFFERED | WAS_SKIPPED,
    "audit": OFFERED | AUDITED,
    "review": OFFERED | IN_REVIEW,
}
_ENDS_REVIEW = ("tell", "withdraw", "drop_class", "end_review")


@dataclass(frozen=True)
class Batch:
    """Rows for a labeller.

    Attributes
    ----------
    ids : list
    columns : list of str
        The names of the items' columns.
    cells : list of list of str
        Each row's item.
    is_audit : list of bool
        Whether each row's answer is a check, on which a labeller must be given no suggestion.
    images : list of Path, or None
        Each row's picture, in a campaign on images.
    number : int
        The latest batch that issued any of the rows, counted from 1; or 0.
    """

    ids: list[int | str]
    columns: list[str]
    cells: list[list[str]]
    is_audit: list[bool]
    images: list[Path] | None
    number: int


class Record:
    """A campaign as it stood when a transaction began. Ids can be looked up until that ends.

    Like a learner, it has a ``history`` and a `summary`, so `fastal.plots` can draw it.
    """

    def __init__(self, store: Store) -> None:
        self.settings = store.require("settings")
        arguments = ast.literal_eval(self.settings["arguments"])
        self.is_staged = self.settings["kind"] == "StagedLearner"
        self.task: str = arguments.get("task", "classification")
        self.columns: list[str] = store.get("columns") or []
        # Format 1 noted an id column only among the options for reading its pool.
        options = (store.get("pool") or {}).get("options", {})
        self.intake: dict[str, Any] = store.get("intake") or {"id_column": options.get("id_column")}
        self.has_images = bool(store.get("images"))
        self.ledger = Ledger(self.settings["shape"][0], arguments["classes"], make_task(self.task))
        self.batches: list[Event] = []
        self._marks = np.zeros(self.ledger.n_rows, np.uint8)
        self._batch_of = np.zeros(self.ledger.n_rows, np.int32)  # a row's latest batch, or 0
        self._seen = Mark()
        self.catch_up(store)

    def catch_up(self, store: Store) -> bool:
        """Move on to a later transaction; False if the file has been replaced by another."""
        if not store.passes(self._seen) or store.get("settings") != self.settings:
            return False
        for event in store.events(self._seen.n_events):
            self._apply(event)
        self.store, self._seen, self._summary = store, store.mark(), store.require("summary")
        self._has_ids, self._lost_ids = bool(store.n_items()), bool(store.get("unsaved_ids"))
        return True

    def _apply(self, event: Event) -> None:
        self.ledger.apply(event)
        if event.kind == "add":
            self._marks = appended(self._marks, np.zeros(len(event.rows), np.uint8))
            self._batch_of = appended(self._batch_of, np.zeros(len(event.rows), np.int32))
        if event.kind in BATCH_KINDS:
            self.batches.append(event)
            self._batch_of[event.rows] = len(self.batches)
        if event.kind in _ENDS_REVIEW:
            self._marks[event.rows] &= ~np.uint8(IN_REVIEW)
        if event.kind in _MARKS_OF:
            self._marks[event.rows] |= _MARKS_OF[event.kind]

    @property
    def history(self) -> list[Event]:
        """Everything that has happened, oldest first."""
        return self.ledger.events

    @property
    def classes(self) -> list[Any]:
        """The declared classes, or else the labels in use."""
        return self.ledger.classes

    @property
    def described_classes(self) -> dict[Any, str]:
        """Each of the `classes`, with its description or a blank."""
        pairs = reversed(self.intake.get("descriptions", []))
        given = {self.ledger.current(name): text for name, text in pairs}
        return {name: given.get(name, "") for name in self.classes}

    @property
    def earlier_classes(self) -> tuple[Any, ...]:
        """The names that classes had before they were renamed or merged."""
        renamed = [event.details["name"] for event in self.history if event.kind == "rename_class"]
        return tuple(name for name in renamed if self.ledger.current(name) not in (None, name))

    @property
    def image_folders(self) -> list[Path]:
        """Where the pictures of the first rows are, and then those of each addition."""
        return [locate(one["paths"], self.store.path) for one in self.store.get("images") or ()]

    @property
    def has_own_ids(self) -> bool:
        """Whether rows have ids other than their positions."""
        ends = [0, self.ledger.n_rows - 1]
        return self.batch(ends).ids != ends

    def summary(self) -> dict[str, Any]:
        """Give the learner's summary, and the batches that still wait for answers.

        "is_current" is false while the accuracy, or a stage, is yet to be worked out, and for a
        claim that an earlier fastal made by other rules.
        """
        own = self._summary
        numbers, counts = np.unique(self._batch_of[self.is_open()], return_counts=True)
        waiting = [
            {"number": number, "kind": batch.kind, "n_pending": n, "by": batch.details.get("by")}
            for number, n in zip(numbers.tolist(), counts.tolist(), strict=True)
            if number and (batch := self.batches[number - 1])
        ]
        is_due = 0 < own.get("n_audited", 0) < own["n_labelled"] and not own["accuracy"]
        claims = (own.get("goal") and own["done"], own.get("certified") or own.get("accuracy"))
        has_claim = any(claims) and "task" in own  # format 1 had no event that could undo one
        has_claim |= own.get("guarantee") == "conditional" and own["n_skipped"] > 0
        is_outdated = has_claim and own.get("rules") != RULES_VERSION
        return {
            **own,
            "is_current": own.get("is_current", not is_due) and not is_outdated,
            "task": self.task,
            "descriptions": {str(k): text for k, text in self.described_classes.items() if text},
            "n_batches": len(self.batches),
            "open_batches": waiting,
        }

    def has(self, marks: int, rows: Any = slice(None)) -> Any:
        """Tell whether rows have any of some marks, such as `AUDITED`."""
        return self._marks[rows] & marks != 0

    def is_open(self) -> np.ndarray:
        """Mark the rows that wait for an answer: the pending ones, and those in review."""
        return (self.ledger.state == PENDING) | self.has(IN_REVIEW)

    def issued_to(self, row: int) -> str | None:
        """Name the person to whom a row was last handed, if there was one."""
        number = self._batch_of[row]
        return self.batches[number - 1].details.get("by") if number else None

    def was_review(self, row: int) -> bool:
        """Tell whether a row was last handed out for a second look."""
        number = self._batch_of[row]
        return bool(number) and self.batches[number - 1].kind == "review"

    def label(self, row: int) -> Any:
        """Give a row's label as it is stored, or None."""
        ledger = self.ledger
        return ledger.labels[ledger.codes[row]] if ledger.state[row] == LABELLED else None

    def pending(self, batch: int | None = None, by: str | None = None) -> np.ndarray:
        """List the open rows, perhaps only one batch's or one person's, in the order of issue."""
        if batch is not None and not 1 <= batch <= len(self.batches):
            raise FastalError(f"There is no batch {batch}: {len(self.batches)} have been issued.")
        rows, by = np.flatnonzero(self.is_open()), self.ledger.log.name_of(by)
        numbers, found = self._batch_of[rows], [rows[:0]]
        for number in np.unique(numbers).tolist():
            own, event = rows[numbers == number], self.batches[number - 1] if number else None
            if batch in (None, number) and by in (None, event and event.details.get("by")):
                found.append(event.rows[np.isin(event.rows, own)] if event else own)
        return np.concatenate(found)

    def batch(self, rows: Any) -> Batch:
        """Look up the ids and the items of some rows."""
        rows = np.asarray(rows, np.int64)
        items = [self.store.item(row) if self._is_named() else (row, None) for row in rows.tolist()]
        ids = [id_ for id_, _ in items]
        # Rows that were added from Python have no item.
        cells = [json.loads(text) if text else [""] * len(self.columns) for _, text in items]
        is_audit = self.has(AUDITED | IN_REVIEW, rows).tolist()
        number = int(self._batch_of[rows].max(initial=0))
        return Batch(ids, self.columns, cells, is_audit, self._images(rows, ids), number)

    def _images(self, rows: np.ndarray, names: list[Any]) -> list[Path] | None:
        if not self.has_images:
            return None
        starts = [folder["start"] for folder in self.store.require("images")]
        folders, places = self.image_folders, np.searchsorted(starts, rows, "right") - 1
        return [folders[place] / str(name) for place, name in zip(places, names, strict=True)]

    def all_ids(self) -> Any:
        """List every row's id."""
        return self.store.ids() if self._is_named() else range(self.ledger.n_rows)

    def rows_of(self, ids: IdList) -> list[int]:
        """Find the rows with some ids, or name one that no row has."""
        rows = []
        for id_ in [ids] if isinstance(ids, str | int) else ids:
            if not (found := find_row(str(id_), self.row_of)):
                raise FastalError(f"id {id_!r} is not in this campaign.")
            rows.append(found[0])
        return rows

    def class_named(self, name: Any) -> Any:
        """Turn the text of a class, such as "1", into the class. Any other name stays."""
        if not isinstance(name, str) or name in self.classes:
            return name
        return next((own for own in self.classes if str(own) == name), name)

    def standing(self, row: int, by: str) -> Standing:
        """Say whether a row is "open" to a person's answer, "taken" by another, or "labelled"."""
        state, is_theirs = (
            self.ledger.state[row],
            self.issued_to(row) == self.ledger.log.name_of(by),
        )
        if state == LABELLED and not (is_theirs and self.has(IN_REVIEW, row)):
            return "labelled"
        return "taken" if state == PENDING and not is_theirs else "open"

    def leak_note(self) -> str:
        """Name any column that alone gives the labels, if the features are beside the campaign."""
        saved = self.store.get("pool") or {}
        if "paths" not in saved or not (path := locate(saved["paths"], self.store.path)).exists():
            return ""
        spans = column_spans(
            (self.store.get("stored") or {}).get("encoder"), saved.get("columns") or ()
        )
        if not spans or path.suffix != ".npy":
            return ""
        from ..tables.formats.arrays import map_array

        first, rows = map_array(path), self.ledger.rows(LABELLED)
        return leak_note(spans, first.__getitem__, rows[rows < len(first)], self.ledger)

    def row_of(self, text: str) -> int | None:
        """Find the row whose id is written so."""
        number = int(text) if re.fullmatch(r"0|-?[1-9][0-9]{0,18}", text) else None
        if not self._is_named():
            return number if number is not None and 0 <= number < self.ledger.n_rows else None
        row = self.store.position(text)
        twin = self.store.position(number) if number is not None and abs(number) < 2**63 else None
        if row is not None and twin is not None:
            raise FastalError(
                f"The ids {number} and {text!r} are written alike, so {self.store.path} can take "
                "their labels only from Python."
            )
        return twin if row is None else row

    def _is_named(self) -> bool:
        if self._lost_ids:
            raise FastalError(
                f"{self.store.path} was saved with ids that are neither text nor whole numbers, "
                "so it can be continued only from Python."
            )
        return self._has_ids


@contextmanager
def read_record(path: str | os.PathLike[str]) -> Iterator[Record]:
    """Open a campaign for reading, without its pool.

    Parameters
    ----------
    path : path

    Yields
    ------
    Record
    """
    with open_store(path, "read") as store:
        yield Record(store)

"""What both learners share: telling, skipping, editing classes and changing the pool."""

from typing import Any

import numpy as np

from ..errors import FastalError
from ..pools import Pool, as_pool, join
from ..pools.containers import check_names, column_names, library_of
from ..pools.survey import check_finite, fingerprint
from .answers import labeller_places
from .events import Event, new_event
from .ids import aligned
from .ledger import FREE, LABELLED, PENDING, SKIPPED
from .locks import locked
from .saving import Resumable
from .telling import tell_event
from .values import as_array, check_text


def matching_pool(
    X: Any, n_columns: int, columns: list[Any], n_threads: int | None, owner: str = "the pool"
) -> Pool:
    """Wrap rows as a pool, if their columns are those of ``owner``."""
    pool = as_pool(X, n_threads)
    if pool.n_columns != n_columns:
        raise FastalError(f"X has {pool.n_columns} columns; {owner} has {n_columns}")
    check_names(X, "X", columns, owner)
    return pool


class BaseLearner(Resumable):
    """A pool, the ids of its rows, and a ledger of what was asked and told."""

    @property
    @locked
    def classes(self) -> np.ndarray:
        """The declared classes, or else the labels in use, sorted."""
        return as_array(self._ledger.classes)

    @property
    @locked
    def pending(self) -> np.ndarray:
        """The ids that were asked for and have no answer yet."""
        return self._ids.of(self._ledger.rows(PENDING))

    @property
    @locked
    def skipped(self) -> np.ndarray:
        """The ids that were skipped."""
        return self._ids.of(self._ledger.skipped())

    @property
    @locked
    def labelled(self) -> tuple[np.ndarray, np.ndarray]:
        """The ids that have a label from `tell`, in the pool's order, and those labels."""
        rows = self._ledger.rows(LABELLED)
        labels = self._ledger.decode(self._ledger.codes[rows])
        if self._ledger.kind.takes_sets:
            labels = as_array(list(map(set, labels)))
        return self._ids.of(rows), labels

    @property
    @locked
    def history(self) -> list[Event]:
        """Everything that has happened, oldest first."""
        return list(self._ledger.events)

    @locked
    def tell(self, ids: Any, labels: Any, *, new_classes: bool = False, by: Any = None) -> None:
        """Record labels, in any order and in any number of calls.

        A row's latest answer is its label, so a new one corrects it. The same label changes
        nothing, unless it comes from another person, whose second opinion it is. If any id or
        label is refused, nothing is recorded.

        Parameters
        ----------
        ids : array-like
        labels : array-like
            One label for each id. A pandas Series or frame whose index holds the ids is matched
            to them by that.
        new_classes : bool, default False
            Let a label outside the declared ``classes`` join them.
        by : str or array-like of str, optional
            Who gave the labels: one name, or one for each id. Letter case makes no difference.
        """
        if isinstance(ids, set | frozenset) or isinstance(labels, set | frozenset):
            raise FastalError("ids and labels are paired by their order, which a set lacks")
        rows = self._ids.positions(ids)
        ids = ids if "pandas" in library_of(ids) else self._ids.of(rows)
        labels, by = aligned(labels, ids, "labels"), aligned(by, ids, "by")
        self._ids.check_index(labels, rows)
        codes, new = self._ledger.encode(labels, new_classes)
        if len(rows) != len(codes):
            raise FastalError(f"there are {len(codes)} labels for {len(rows)} ids")
        names, who = labeller_places(self._ledger.log, by, len(rows))
        is_due = self._awaits_answer(rows)
        event = tell_event(self._ledger, self._ids, rows, codes, new, names, who, is_due)
        if len(event.rows):
            self._record(event)

    @locked
    def withdraw(self, ids: Any, by: str | None = None) -> None:
        """Take back all the labels of some rows, or only the latest that one person gave each.

        A row goes back to its latest answer that is left. With none left, it is pending.
        """
        rows, name = np.unique(self._ids.positions(ids)), self._labeller(by)
        rows = rows[self._ledger.log.latest(rows, name) >= 0]
        if len(rows):
            self._record(new_event("withdraw", rows, by=name))

    @locked
    def skip(self, ids: Any) -> None:
        """Give up on rows that cannot be labelled, so that they are not asked for again.

        A row that has a label keeps it. A skipped row can still be told or released.
        """
        rows = np.unique(self._ids.positions(ids))
        rows = rows[np.isin(self._ledger.state[rows], (FREE, PENDING))]
        if len(rows):
            self._record(new_event("skip", rows))

    @locked
    def release(self, ids: Any = None) -> None:
        """Let pending or skipped rows be asked for again; by default, all pending rows."""
        rows = self._ledger.rows(PENDING) if ids is None else np.unique(self._ids.positions(ids))
        rows = rows[np.isin(self._ledger.state[rows], (PENDING, SKIPPED))]
        if len(rows):
            self._record(new_event("release", rows))

    @locked
    def add_class(self, name: Any) -> None:
        """Offer a class that no row has yet."""
        ledger = self._ledger
        name = ledger.check_class(name)
        if name in ledger.classes:
            raise FastalError(f"{name!r} is a class already")
        self._record(new_event("add_class", name=name, new_labels=ledger.labels_to_add(name)))

    @locked
    def rename_class(self, old: Any, new: Any) -> None:
        """Rename a class in every label, or merge it into ``new`` if that is a class too.

        A label that is told later under the old name counts for the new one.
        """
        old, new = self._offered(old), self._ledger.check_class(new)
        check_text([new], "the class")
        if old != new:
            self._check_two_are_left(new in self._ledger.classes)
            self._record(new_event("rename_class", name=old, to=new))

    @locked
    def drop_class(self, name: Any) -> None:
        """Stop offering a class. Rows with that label become free; a set just loses the tag."""
        ledger, name = self._ledger, self._offered(name)
        self._check_two_are_left(True)
        rows = () if ledger.kind.takes_sets else np.flatnonzero(ledger.codes == ledger.code(name))
        self._record(new_event("drop_class", rows, name=name))

    def _labeller(self, by: Any) -> str | None:
        return self._ledger.log.name_of(by)

    def _offered(self, name: Any) -> Any:
        name, classes = self._ledger.check_class(name), self._ledger.classes
        if name not in classes:
            raise FastalError(f"{name!r} is not among the classes {classes}")
        return name

    def _check_two_are_left(self, loses_one: bool) -> None:
        if loses_one and self._ledger.declared and len(self._ledger.declared) <= 2:
            raise FastalError("that would leave only one class; add another first")

    def _awaits_answer(self, rows: np.ndarray) -> np.ndarray:
        """Mark the labelled rows on which even a repeated answer is news, as in a review."""
        return np.zeros(len(rows), bool)

    def _record(self, event: Event) -> None:
        """Check and apply a new event."""
        self._apply(event)

    def _issue(self, kind: str, rows: np.ndarray, **details: Any) -> np.ndarray:
        if "by" in details:
            details["by"] = self._labeller(details["by"])
        if len(rows):
            self._apply(new_event(kind, rows, **details))
        return self._ids.of(rows)

    def _checked_columns(self, X: Any) -> Pool:
        return matching_pool(X, self._pool.n_columns, self._columns, self._n_threads)

    def _new_rows(self, X: Any) -> Pool:
        """Check rows that are not the pool's."""
        pool = self._checked_columns(X)
        check_finite(pool)
        return pool

    def _append(self, X: Any, ids: Any, arrays: Any = None, **details: Any) -> np.ndarray:
        """Add rows to the pool through an "add" event, and return their ids."""
        new = self._checked_columns(X)
        first = self._pool.n_rows
        rows = np.arange(first, first + new.n_rows)
        if new.n_rows:
            grown = fingerprint(new, after=(self._fingerprint, first))
            joined = join(self._pool, new)
            self._ids = self._ids.extended(X, ids, new.n_rows)  # the last step that may refuse
            self._pool, self._fingerprint = joined, grown
            self._apply(new_event("add", rows, (), arrays, **self._pool_details, **details))
        return self._ids.of(rows)

    def _replace_pool(self, X: Any) -> None:
        """Move to new features for the same rows, through a "features" event."""
        pool = as_pool(X, self._n_threads)
        if pool.n_rows != self._pool.n_rows:
            raise FastalError(f"X has {pool.n_rows:,} rows; the pool has {self._pool.n_rows:,}")
        self._fingerprint = fingerprint(pool)
        self._pool, self._columns = pool, column_names(X)
        self._apply(new_event("features", **self._pool_details))

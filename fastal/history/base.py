"""What both learners share: recording answers, editing classes, saving and loading."""

import os
from collections.abc import Iterable
from copy import deepcopy
from typing import Any, ClassVar, Self

import numpy as np

from ..checks import check_count
from ..errors import FastalError
from ..pools.absent import AbsentPool
from ..pools.containers import library_of
from .answers import labeller_places
from .dataset import Dataset
from .events import Event, new_event
from .ids import aligned
from .labels import LabelKind
from .ledger import FREE, LABELLED, PENDING, SKIPPED, Ledger
from .locks import Lock, locked
from .records import literal
from .saving import SavedFile
from .storage import Store, open_store
from .telling import tell_event
from .values import as_array, as_list, check_text


class BaseLearner:
    """Holds the rows, the ledger of questions and answers, and what it knows of its saved file.

    `load_from` sets ``_file`` before ``__init__`` runs, and then replays the events.
    """

    _family: ClassVar[str] = "BaseLearner"
    """The name of fastal's own class, under which a user's subclass is saved too."""

    _lock: Lock
    _file: SavedFile

    def __init_subclass__(cls) -> None:
        if cls.__module__.startswith("fastal."):
            cls._family = cls.__name__

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        self = super().__new__(cls)
        self._lock, self._file = Lock(), SavedFile()
        return self

    def __init__(
        self,
        X: Any,
        ids: Any,
        classes: Any,
        n_threads: int | None,
        settings: dict[str, Any],
        kind: LabelKind | None = None,
    ) -> None:
        n_threads = None if n_threads is None else check_count(n_threads, "n_threads", 1)
        self._data, file = Dataset(X, ids, n_threads, self._file), self._file
        classes = None if classes is None else as_list(classes, "classes")
        if not file.path:
            check_text(classes or (), "the class")
            file.settings = {"kind": self._family, **self._data.details}
        file.arguments = {**settings, "classes": classes}
        self._ledger = Ledger(file.settings["shape"][0], classes, kind)

    @property
    def ledger(self) -> Ledger:
        """Each row's state and answers, by position. It is only for reading."""
        return self._ledger

    @property
    def has_pool(self) -> bool:
        """Whether it can read rows. One loaded with ``X=None`` only records answers and edits."""
        return not isinstance(self._data.pool, AbsentPool)

    @property
    @locked
    def classes(self) -> np.ndarray:
        """The declared classes, or else the labels in use, sorted."""
        return as_array(self._ledger.classes)

    @property
    @locked
    def pending(self) -> np.ndarray:
        """The ids that were asked for and have no answer yet."""
        return self._data.ids.of(self._ledger.rows(PENDING))

    @property
    @locked
    def skipped(self) -> np.ndarray:
        """The ids that were skipped."""
        return self._data.ids.of(self._ledger.skipped())

    @property
    @locked
    def labelled(self) -> tuple[np.ndarray, np.ndarray]:
        """The ids that have a label from `tell`, in the pool's order, and those labels."""
        rows = self._ledger.rows(LABELLED)
        labels = self._ledger.decode(self._ledger.codes[rows])
        if self._ledger.kind.takes_sets:
            labels = as_array(list(map(set, labels)))
        return self._data.ids.of(rows), labels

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
        rows = self._data.ids.positions(ids)
        ids = ids if "pandas" in library_of(ids) else self._data.ids.of(rows)
        labels, by = aligned(labels, ids, "labels"), aligned(by, ids, "by")
        self._data.ids.check_index(labels, rows)
        codes, new = self._ledger.encode(labels, new_classes)
        if len(rows) != len(codes):
            raise FastalError(f"there are {len(codes)} labels for {len(rows)} ids")
        names, who = labeller_places(self._ledger.log, by, len(rows))
        is_due = self._awaits_answer(rows)
        event = tell_event(self._ledger, self._data.ids, rows, codes, new, names, who, is_due)
        if len(event.rows):
            self._record(event)

    @locked
    def withdraw(self, ids: Any, by: str | None = None) -> None:
        """Take back all the labels of some rows, or only the latest that one person gave each.

        A row goes back to its latest answer that is left. With none left, it is pending.
        """
        rows, name = np.unique(self._data.ids.positions(ids)), self._labeller(by)
        rows = rows[self._ledger.log.latest(rows, name) >= 0]
        if len(rows):
            self._record(new_event("withdraw", rows, by=name))

    @locked
    def skip(self, ids: Any) -> None:
        """Give up on rows that cannot be labelled, so that they are not asked for again.

        A row that has a label keeps it. A skipped row can still be told or released.
        """
        rows = np.unique(self._data.ids.positions(ids))
        rows = rows[np.isin(self._ledger.state[rows], (FREE, PENDING))]
        if len(rows):
            self._record(new_event("skip", rows))

    @locked
    def release(self, ids: Any = None) -> None:
        """Let pending or skipped rows be asked for again; by default, all pending rows."""
        rows = (
            self._ledger.rows(PENDING) if ids is None else np.unique(self._data.ids.positions(ids))
        )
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

    @locked
    def summary(self) -> dict[str, Any]:
        """Count rows by state and labels by class, as plain values."""
        return self._ledger.summary()

    @locked
    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the settings and the history, but not the pool, to an SQLite file.

        An earlier save of this learner is brought up to date. Any other file is refused, so
        saving never loses a label.
        """
        if not os.path.exists(path):  # refuse what no file can hold before one is made
            literal([self._file.arguments, *(event.details for event in self._ledger.events)])
        with open_store(path, "create") as store:
            self.save_to(store)
            if 0 < store.n_items() < self._data.ids.n_rows and self._data.ids.values is None:
                store.write_items(range(store.n_items(), self._data.ids.n_rows))

    @classmethod
    def load(cls, path: str | os.PathLike[str], X: Any, **unsaved: Any) -> Self:
        """Resume a saved learner.

        Parameters
        ----------
        path : path-like
        X : array-like
            The same pool, followed by any rows that were added. A changed or reordered one is
            refused.
        **unsaved
            What a file cannot hold: ``n_threads``, a ``model`` or ``kernel`` made of your own
            code, and ``ids`` that are neither text nor whole numbers.
        """
        with open_store(path, "read") as store:
            if not store.get("unsaved_ids"):
                saved = store.ids() or range(store.require("summary")["n_rows"])
                if "ids" in unsaved and as_list(unsaved["ids"], "ids") != list(saved):
                    raise FastalError(f"{path} has other ids, which cannot be changed")
                unsaved["ids"] = saved
            learner = cls.load_from(store, X, **unsaved)
            if store.get("unsaved_ids") and learner._data.ids.values is None:
                raise FastalError(f"{path} could not hold its ids; pass them to load as ids=")
        return learner

    @locked
    def save_to(self, store: Store) -> None:
        """Save within an open transaction, at a cost in proportion to what is new."""
        self._file.write(store, self._ledger.events, self._data.ids, self._stored_summary())

    @classmethod
    def load_from(cls, store: Store, X: Any, **unsaved: Any) -> Self:
        """Load within an open transaction. The file's ids are left out.

        With ``X=None``, the learner has no pool: see `has_pool`.
        """
        if (kind := store.require("settings")["kind"]) != cls._family:
            raise FastalError(f"{store.path} holds a {kind}; use its load")
        learner, events = cls.__new__(cls), store.events()
        learner._file = SavedFile.read(store, events)
        cls.__init__(learner, X, **cls._restored(learner._file.arguments, unsaved))
        learner.adopt(events)
        learner._resume(store.require("summary"))
        return learner

    @locked
    def catch_up(self, store: Store) -> bool:
        """Apply what others have saved since this learner was loaded or saved.

        Returns False, with nothing changed, if it must be loaded anew instead: it has steps that
        the file lacks, or the pool has changed.
        """
        if events := self._file.read_new_events(store, len(self._ledger.events)):
            self.adopt(events)
            self._resume(store.require("summary"))
        return events is not None

    @locked
    def fork(self) -> Self:
        """Make a quick copy that shares the pool, so that slow work need not hold this learner."""
        return deepcopy(self)  # each part's __deepcopy__ shares what never changes

    @locked
    def adopt(self, events: Iterable[Event]) -> None:
        """Apply events that a `fork` made. The caller must know that they are still valid."""
        for event in events:
            self._apply(event)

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
        """Record an event on some rows, if there are any, and give their ids."""
        if len(rows):
            self._apply(new_event(kind, rows, **details))
        return self._data.ids.of(rows)

    def _apply(self, event: Event) -> None:
        """Apply an event, new or replayed."""
        self._ledger.apply(event)

    @classmethod
    def _restored(cls, saved: dict[str, Any], unsaved: dict[str, Any]) -> dict[str, Any]:
        """Join the saved arguments with those that the caller gives again."""
        for name in unsaved.keys() & saved.keys():
            raise FastalError(f"{name} is saved in the file, and cannot be changed")
        return {**saved, **unsaved}

    def _stored_summary(self) -> dict[str, Any]:
        """Give the summary to save. It must not fit a model, or a label would wait for that."""
        return self.summary()

    def _resume(self, summary: dict[str, Any]) -> None:
        """Reuse any results that a saved summary holds."""

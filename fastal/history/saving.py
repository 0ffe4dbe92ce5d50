"""A learner's pool, settings and ledger, and how they go to a file and come back."""

import ast
import os
from collections.abc import Iterable
from copy import deepcopy
from typing import Any, ClassVar, Self

from ..checks import check_count
from ..errors import FastalError
from ..pools import as_pool
from ..pools.containers import column_names
from ..pools.survey import fingerprint
from .events import Event
from .ids import Ids
from .labels import LabelKind
from .ledger import Ledger
from .locks import Lock, locked
from .records import RULES_VERSION, literal
from .storage import Mark, Store, open_store
from .values import as_list, check_text

_POOL_EVENTS = ("add", "features")


class Resumable:
    """The half of `BaseLearner` that is saved: a ledger, and what ties it to its pool.

    ``_stored`` holds a subclass's own JSON values. `load` fills it before ``__init__`` runs, and
    then replays the events from the ledger's first size, which the pool may have outgrown.
    """

    _family: ClassVar[str]
    """The name of fastal's own class, under which a user's subclass is saved too."""

    _shared: ClassVar[tuple[str, ...]] = ("_pool", "_ids", "_stored")
    """The attributes that a `fork` shares."""

    def __init_subclass__(cls) -> None:
        if cls.__module__.startswith("fastal."):
            cls._family = cls.__name__

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        self = super().__new__(cls)
        self._lock, self._stored, self._origin = Lock(), {}, {}
        return self

    _lock: Lock
    _stored: dict[str, Any]
    _origin: dict[str, Any]
    """The file's "settings": the learner and its pool as they were before the first event."""

    def __init__(
        self,
        X: Any,
        ids: Any,
        classes: Any,
        n_threads: int | None,
        settings: dict[str, Any],
        kind: LabelKind | None = None,
    ) -> None:
        self._n_threads = None if n_threads is None else check_count(n_threads, "n_threads", 1)
        self._pool = as_pool(X, n_threads)
        if not self._pool.n_rows:
            raise FastalError("X has no rows")
        if self._origin:
            self._check_shape()
        classes = None if classes is None else as_list(classes, "classes")
        if not self._origin:
            check_text(classes or (), "the class")
        self._ledger = Ledger(self._origin.get("shape", self._shape)[0], classes, kind)
        self._ids = Ids(X, ids, self._pool.n_rows)
        self._columns = column_names(X)
        self._fingerprint = fingerprint(self._pool)
        self._settings = {**settings, "classes": classes}
        self._origin = self._origin or {"kind": self._family, **self._pool_details}
        self._saved = Mark()

    @property
    def ledger(self) -> Ledger:
        """Each row's state and answers, by position. It is only for reading."""
        return self._ledger

    @property
    def _shape(self) -> list[int]:
        return [self._pool.n_rows, self._pool.n_columns]

    @property
    def _pool_details(self) -> dict[str, Any]:
        return {"shape": self._shape, "fingerprint": self._fingerprint}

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
            literal([self._settings, *(event.details for event in self._ledger.events)])
        with open_store(path, "create") as store:
            self.save_to(store)
            if 0 < store.n_items() < self._ids.n_rows and self._ids.values is None:
                store.write_items(range(store.n_items(), self._ids.n_rows))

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
            if store.get("unsaved_ids") and learner._ids.values is None:
                raise FastalError(f"{path} could not hold its ids; pass them to load as ids=")
        return learner

    @locked
    def save_to(self, store: Store) -> None:
        """Save within an open transaction, at a cost in proportion to what is new."""
        if "arguments" not in self._origin:
            self._origin["arguments"] = literal(self._settings)
        if store.get("settings") is None:
            store.set("settings", self._origin)
        is_same = store.get("settings") == self._origin
        if not (is_same and store.extend(self._ledger.events, self._saved)):
            raise FileExistsError(
                f"{store.path} holds another campaign, or steps that this learner lacks; "
                "save to a new path"
            )
        self._saved = store.mark()
        self._save_ids(store)
        if self._stored and self._stored != store.get("stored"):
            store.set("stored", self._stored)
        store.set("summary", {**self._stored_summary(), "rules": RULES_VERSION})

    @classmethod
    def load_from(cls, store: Store, X: Any, **unsaved: Any) -> Self:
        """Load within an open transaction. The file's ids are left out."""
        origin, events = store.require("settings"), store.events()
        if origin["kind"] != cls._family:
            raise FastalError(f"{store.path} holds a {origin['kind']}; use its load")
        pool = [origin, *(event.details for event in events if event.kind in _POOL_EVENTS)][-1]
        learner = cls.__new__(cls)
        learner._origin, learner._stored = origin, store.get("stored") or {}
        learner._expected = store.path, pool["shape"]
        settings = cls._restored(ast.literal_eval(origin["arguments"]), unsaved)
        cls.__init__(learner, X, **settings)
        if learner._fingerprint != pool["fingerprint"]:
            raise FastalError(
                f"the pool has changed: its values or their order differ from those that "
                f"{store.path} was made for"
            )
        learner._replay(events, store)
        return learner

    @locked
    def catch_up(self, store: Store) -> bool:
        """Apply what others have saved since this learner was loaded or saved.

        Returns False, with nothing changed, if it must be loaded anew instead: it has steps that
        the file lacks, or the pool has changed.
        """
        n_events = len(self._ledger.events)
        is_saved = self._saved.n_events == n_events and store.passes(self._saved)
        if not is_saved or store.get("settings") != self._origin:
            return False
        events = store.events(n_events)
        if any(event.kind in _POOL_EVENTS for event in events):
            return False
        if events:
            self._replay(events, store)
        return True

    @locked
    def fork(self) -> Self:
        """Make a quick copy that shares the pool, so that slow work need not hold this learner."""
        self._ids.is_shared = True
        shared = [value for name, value in vars(self).items() if name in self._shared]
        return deepcopy(self, {id(value): value for value in shared})

    @locked
    def adopt(self, events: Iterable[Event]) -> None:
        """Apply events that a `fork` made. The caller must know that they are still valid."""
        for event in events:
            self._apply(event)

    def _replay(self, events: list[Event], store: Store) -> None:
        self.adopt(events)
        self._saved = store.mark()
        self._resume(store.require("summary"))

    _expected: tuple[os.PathLike[str], list[int]]

    def _check_shape(self) -> None:
        path, shape = self._expected
        if shape != self._shape:
            n_added = shape[0] - self._origin["shape"][0]
            raise FastalError(
                f"the pool has changed: {path} was made for the shape {tuple(shape)}"
                + (f", with the {n_added:,} rows that were added" if n_added else "")
                + f", not {tuple(self._shape)}"
            )

    def _save_ids(self, store: Store) -> None:
        if self._ids.values is None or store.get("unsaved_ids"):
            return
        ids = self._ids.values[store.n_items() :].tolist()
        if not all(type(id_) is str or (type(id_) is int and abs(id_) < 2**63) for id_ in ids):
            store.set("unsaved_ids", True)
        elif ids:
            store.write_items(ids)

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
        """Take up what the saved summary already worked out."""

    def _apply(self, event: Event) -> None:
        """Apply an event, new or replayed."""
        self._ledger.apply(event)

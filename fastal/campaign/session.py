"""A campaign's file held open: one learner that follows it, and forks for the slow work.

The learner holds only what is committed. A quick step, such as recording a label, changes it
inside a write transaction. A slow step, such as choosing a batch, runs on a fork with the file
unlocked, and its events are committed afterwards if nothing has made them stale.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

import fastal

from ..errors import FastalError
from ..history.events import Event
from ..history.ledger import FREE, PENDING
from ..history.storage import Store, open_store
from .features import Features
from .record import Record
from .source import Source, SourceData

if TYPE_CHECKING:
    from ..pools import Pool

Found = TypeVar("Found")
Result = TypeVar("Result")


class Session:
    """Transactions on one campaign, from any number of threads. The pool is read once."""

    pool: "Pool"
    """The learner's pool, once a step has needed it."""
    first: SourceData
    """The rows that the campaign began with, from then on."""

    def __init__(self, path: Path, source: Source, n_threads: int | None) -> None:
        self.path, self.features, self.n_threads = path, Features(source, n_threads), n_threads
        self._lock = threading.RLock()  # guards the record and the learner
        self._turn = threading.RLock()  # forks share a model, so they run one at a time
        self._record: Record | None = None
        self._learner: Any = None
        self._is_settled = True

    @property
    def columns(self) -> list[str] | None:
        """The names of the pool's columns, if it came as a table of numbers."""
        return self.first.columns

    @contextmanager
    def reading(self) -> Iterator[Record]:
        """Hold a read transaction, which needs no pool."""
        with self._lock, open_store(self.path, "read") as store:
            yield self._record_in(store)

    @contextmanager
    def writing(self, needs_pool: bool = False) -> Iterator[tuple[Record, Any]]:
        """Hold a write transaction for a quick step on the learner, and save that."""
        needs_pool = needs_pool or self.features.given.path is not None  # to check and remember it
        with self._lock:
            if self._learner is None or needs_pool:
                with self.reading() as record:  # others may read on while the pool is checked
                    self._learner_for(record, needs_pool)
            with open_store(self.path, "write") as store:
                record = self._record_in(store)
                learner = self._learner_for(record, needs_pool)
                yield record, learner
                if len(learner.ledger.events) > len(record.history):
                    learner.save_to(store)
                if not self._is_settled:
                    self.features.settle(store, self.first)
            self._is_settled = True

    @contextmanager
    def fork(self) -> Iterator[Any]:
        """Lend a copy of the learner for slow work, with no lock on the file."""
        with self._turn:
            with self.reading() as record:
                fork = self._learner_for(record, True).fork()
            yield fork

    def commit(
        self,
        work: Callable[[Any], Found],
        finish: Callable[[Record, Found], Result],
        check: Callable[[Record], None] | None = None,
    ) -> Result:
        """Do slow work on a fork, and commit its events; do it again if they have gone stale.

        Within the write transaction, ``check`` may refuse the step before its events are saved,
        and ``finish`` then turns what ``work`` found into the result.
        """
        while True:
            with self.fork() as fork:
                start, state = len(fork.ledger.events), fork.ledger.state.copy()
                found = work(fork)
                own = fork.ledger.events[start:]
                with self.writing() as (record, learner):
                    if check:
                        check(record)
                    if not (others := record.history[start:]):
                        self._learner = fork  # with whatever it has worked out
                    elif _can_follow(own, others, state, record.is_staged):
                        learner.adopt(own)
                    else:
                        continue
                    self._learner.save_to(record.store)
                    return finish(self._record_in(record.store), found)

    def _record_in(self, store: Store) -> Record:
        if self._record is None or not self._record.catch_up(store):
            self._record = Record(store)
        return self._record

    def _learner_for(self, record: Record, needs_pool: bool) -> Any:
        learner, kind = self._learner, learner_class(record.is_staged)
        if learner is None or needs_pool > learner.has_pool or not learner.catch_up(record.store):
            self._learner, self._is_settled = None, True
            self._learner = self._load(record) if needs_pool else kind.load_from(record.store, None)
        return self._learner

    def _load(self, record: Record) -> Any:
        kind, errors = learner_class(record.is_staged), []
        for source in self.features.readings(record.store):
            try:
                with source.named_in_errors():
                    self.pool, self.first = self.features.read(record.store, source)
                    learner = kind.load_from(record.store, self.pool, n_threads=self.n_threads)
            except FastalError as error:
                errors.append(error)
            else:
                self._is_settled = False
                return learner
        raise errors[0]


def learner_class(is_staged: bool) -> Any:
    """Give the class of a campaign's learner, which is imported only now."""
    return fastal.StagedLearner if is_staged else fastal.Learner


def _can_follow(own: list[Event], others: list[Event], state: np.ndarray, is_staged: bool) -> bool:
    """Tell whether a fork's events still hold after others that were committed meanwhile.

    A draw holds if every free row is still free and no other is. A certificate or a stage also
    rests on the labels as they were, so then only pending rows may have been answered.
    """
    if not own:
        return True
    rests_on_labels = is_staged or any(event.kind == "certify" for event in own)
    may_change = state == PENDING if rests_on_labels else state != FREE
    for event in own:
        may_change[event.rows] = False
    return all(
        event.kind in ("tell", "skip", "withdraw", "end_review") and may_change[event.rows].all()
        for event in others
    )

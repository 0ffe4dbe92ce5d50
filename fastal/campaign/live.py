"""The steps of a campaign that take ids and labels themselves, as a labelling page does."""

import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np

import fastal

from .. import files
from ..errors import FastalError
from ..history.events import new_event
from ..history.ledger import LABELLED, PENDING, SKIPPED
from .poolfile import PoolFile
from .record import AUDITED, IN_REVIEW, Batch, Record
from .session import Session
from .told import give_up

Ids = Iterable[int | str]
BatchKind = Literal["ask", "audit", "review"]
Standing = Literal["open", "taken", "labelled"]


class LiveCampaign:
    """A campaign's file, which stays open across steps and threads.

    The pool is read at the first step that needs it, and every step first catches up with what
    other processes have done. A step is on the disk when it returns. Only `issue`, `assess`,
    `likeliest` and `auto_label` fit a model, and no other step waits for them.

    Parameters
    ----------
    path : path
    pool : PoolFile, optional
        By default, the pool that the file remembers. A step that saves remembers this one.
    n_threads : int, optional
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        pool: PoolFile | None = None,
        n_threads: int | None = None,
    ) -> None:
        self.path, self.pool, self.n_threads = Path(path), pool or PoolFile(), n_threads
        self._session = Session(self.path, self.pool, n_threads)

    def summary(self) -> dict[str, Any]:
        """Give `Record.summary`, which needs neither the pool nor a model."""
        with self._session.reading() as record:
            return record.summary()

    def assess(self) -> dict[str, Any]:
        """Give the `summary`, after working out whatever in it needs a model."""
        if (summary := self.summary())["is_current"]:
            return summary
        return self._session.commit(
            lambda learner: learner.summary(),
            lambda record, found: {**found, **record.summary(), "accuracy": found.get("accuracy")},
        )

    def issue(
        self, n: int, by: str | None = None, kind: BatchKind = "ask", of: str | None = None
    ) -> Batch:
        """Hand out up to ``n`` rows, which wait for an answer from then on.

        Parameters
        ----------
        n : int
        by : str, optional
            Who is to label them.
        kind : {"ask", "audit", "review"}, default "ask"
            The learner's method that chooses them.
        of : str, optional
            For a review, a labeller to doubt from now on.
        """
        return self._issue(n, by, kind, of)

    def pending(self, by: str | None = None, batch: int | None = None) -> Batch:
        """Give the rows that wait for an answer; perhaps only one person's, or one batch's."""
        with self._session.reading() as record:
            return record.batch(record.pending(batch, by))

    def items(self, ids: Ids) -> Batch:
        """Look up what a labeller sees of some rows."""
        with self._session.reading() as record:
            return record.batch(_rows(record, ids))

    def image(self, id_: int | str) -> Path | None:
        """Give the path of a row's picture, or None if the campaign is not on images."""
        images = self.items([id_]).images
        return images[0] if images else None

    def likeliest(self, ids: Ids, k: int) -> list[list[Any]]:
        """List each row's ``k`` likeliest classes; none for a check, or with no model yet."""
        with self._session.reading() as record:
            rows = np.array(_rows(record, ids), np.int64)
            is_blind, summary = record.has(AUDITED | IN_REVIEW, rows), record.summary()
        has_model = summary["n_labelled"] > summary.get("n_audited", 0) and summary["classes"]
        if record.is_staged or not has_model or is_blind.all():
            return [[] for _ in rows]
        with self._session.fork() as learner:
            chances = learner.predict_proba(self._session.features.take(rows))
            best = learner.classes[np.argsort(-chances, axis=1, kind="stable")[:, :k]].tolist()
        return [[] if blind else own for own, blind in zip(best, is_blind, strict=True)]

    def answer(
        self, ids: Ids, labels: Sequence[Any], by: str | None = None, new_classes: bool = False
    ) -> None:
        """Record labels, as `Learner.tell` does. A class may be given as its text."""
        with self._session.writing() as (record, learner):
            labels = [_as_classes(record, label) for label in labels]
            learner.tell(_rows(record, ids), labels, by=by, new_classes=new_classes)

    def skip(self, ids: Ids) -> None:
        """Give up on rows that cannot be labelled. A row in review keeps its label."""
        with self._session.writing() as (record, learner):
            give_up(record, learner, _rows(record, ids))

    def withdraw(self, ids: Ids, by: str | None = None) -> None:
        """Take back some rows' labels, or only the latest that one person gave each."""
        with self._session.writing() as (record, learner):
            learner.withdraw(_rows(record, ids), by)

    def standing(self, id_: int | str, by: str) -> Standing:
        """Say whether a row is "open" to a person's answer, "taken" by another, or "labelled"."""
        with self._session.reading() as record:
            return _standing(record, _rows(record, [id_])[0], by)

    def take_back(self, id_: int | str, by: str, was_skip: bool = False) -> None:
        """Undo a person's label or skip, so that the row waits for them again and nobody else."""
        with self._session.writing() as (record, learner):
            (row,), name = _rows(record, [id_]), learner.ledger.log.name_of(by)
            is_theirs = record.issued_to(row) == name
            if not was_skip:
                learner.withdraw([row], name)
            # A skipped second look leaves its row labelled. Any other label is somebody's news.
            elif _standing(record, row, by) != "open" and not (
                is_theirs and record.was_review(row)
            ):
                raise FastalError(f"row {id_} has gone to someone else meanwhile.")
            state = learner.ledger.state[row]
            if not (is_theirs and state == PENDING):
                learner.adopt([new_event("review" if state == LABELLED else "ask", [row], by=name)])

    def release(
        self,
        ids: Ids | None = None,
        batch: int | None = None,
        skipped: bool = False,
        by: str | None = None,
    ) -> int:
        """Free some ids, a batch, a person's rows or the skipped rows, and count them.

        With none of these, it frees every row that waits for an answer.
        """
        with self._session.writing() as (record, learner):
            rows = [] if ids is None else _rows(record, ids)
            if batch is not None or by is not None or (ids is None and not skipped):
                rows += record.pending(batch, by).tolist()
            if skipped:
                rows += record.ledger.rows(SKIPPED).tolist()
            learner.release(rows)
            return sum(len(event.rows) for event in learner.ledger.events[len(record.history) :])

    def auto_label(self, max_error: float, confidence: float) -> "fastal.AutoLabels":
        """Do `Learner.auto_label`, and keep the result for `predict`. Its ids are positions."""
        self._refuse_staged("has no audit")
        return self._session.commit(
            lambda learner: learner.auto_label(max_error, confidence), lambda _, found: found
        )

    def set_goal(self, **changes: Any) -> None:
        """Change the goal by some of `Learner.set_goal`'s arguments, or with none remove it.

        The rest stay as they are, unless the goal turns from an error rate to a search, or back.
        """
        self._refuse_staged("decides for itself when it is done")
        with self._session.writing() as (record, learner):
            goal = dict(record.summary().get("goal") or {}) if changes else {}
            if changes.keys() & {"max_error", "find"}:
                for name in ("max_error",) if "find" in changes else ("find", "recall"):
                    goal.pop(name, None)
            goal |= changes
            if changes and goal.keys() <= {"confidence"}:
                raise FastalError("There is no goal to be confident of.", max_error="set one")
            learner.set_goal(**goal | {"find": _as_classes(record, goal.get("find"))})

    def edit_classes(
        self,
        add: Iterable[Any] = (),
        rename: Iterable[tuple[Any, Any]] = (),
        drop: Iterable[Any] = (),
    ) -> None:
        """Add classes, then rename or merge some, then drop some; all of this or none."""
        with self._session.writing() as (record, learner):
            for name in add:
                learner.add_class(_as_classes(record, name))
            merged = []
            for old, new in ([_as_classes(record, name) for name in pair] for pair in rename):
                if old in merged:  # a swap or a shift, which would lose labels for good
                    raise FastalError(
                        f"Renames happen in order, so another class would be merged into {old!r} "
                        "before that is renamed. Rename it first, to a spare name if need be."
                    )
                merged += [new] * (new != old and new in learner.ledger.classes)
                learner.rename_class(old, new)
            sought = (record.summary().get("goal") or {}).get("find")
            for name in (_as_classes(record, name) for name in drop):
                if sought is not None and name == learner.ledger.current(sought):
                    raise FastalError(f"The goal is to find {name!r}. Change the goal first.")
                learner.drop_class(name)
            if set(learner.ledger.classes) - set(record.classes):
                files.check_classes(learner.ledger.classes)

    def _issue(
        self,
        n: int,
        by: str | None,
        kind: BatchKind,
        of: str | None = None,
        check: Callable[[Record], None] | None = None,
    ) -> Batch:
        """Issue a batch, unless ``check`` refuses at the last moment."""
        if kind != "ask":
            self._refuse_staged(f"has no {kind}")
        options = {"by": by} if of is None else {"by": by, "of": of}
        return self._session.commit(
            lambda learner: getattr(learner, kind)(n, **options), Record.batch, check
        )

    def _refuse_staged(self, reason: str) -> None:
        with self._session.reading() as record:
            if record.is_staged:
                raise FastalError(f"{self.path} is a staged run, which {reason}.")


def _rows(record: Record, ids: Ids) -> list[int]:
    rows = []
    for id_ in [ids] if isinstance(ids, str | int) else ids:
        if not (found := files.find_row(str(id_), record.row_of)):
            raise FastalError(f"id {id_!r} is not in this campaign.")
        rows.append(found[0])
    return rows


def _standing(record: Record, row: int, by: str) -> Standing:
    state, is_theirs = (
        record.ledger.state[row],
        record.issued_to(row) == record.ledger.log.name_of(by),
    )
    if state == LABELLED and not (is_theirs and record.has(IN_REVIEW, row)):
        return "labelled"
    return "taken" if state == PENDING and not is_theirs else "open"


def _as_classes(record: Record, label: Any) -> Any:
    """Turn the text of a class, such as "1", into the class, in a label or in a set of them."""
    if isinstance(label, list | set | frozenset):
        return [_as_classes(record, tag) for tag in label]
    if not isinstance(label, str) or label in record.classes:
        return label
    return next((name for name in record.classes if str(name) == label), label)

"""A learner's parts, kept in step by its events, and the steps that change its inputs."""

import logging
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import features
from ..checks import check_count, check_number
from ..errors import FastalError
from ..history.base import BaseLearner
from ..history.events import Event, new_event
from ..history.ids import aligned, row_ids
from ..history.locks import locked
from ..history.records import RULES_VERSION
from ..notes import note
from ..pools import as_pool
from .audit.changes import rule_for
from .audit.goals import Goal, make_goal
from .audit.progress import Progress
from .audit.uniform import UniformAudit
from .current import CurrentModel
from .inputs import Reading, is_encoded
from .model.hints import Hints
from .tasks import Classification, Task, make_task
from .team import Team

if TYPE_CHECKING:
    from ..features import Encoder

_NO_GOAL = {"max_error": None, "confidence": 0.95, "find": None, "recall": None, "tolerance": None}


class LearnerState(BaseLearner):
    """The model, the team and both audits of a `Learner`, which documents the arguments."""

    def __init__(
        self,
        X: Any,
        task: str,
        encoder: "Encoder | None",
        overlap: float,
        random_state: Any,
        classes: Any,
        ids: Any,
        n_threads: int | None,
    ) -> None:
        if random_state is None or isinstance(
            random_state, np.random.Generator | np.random.RandomState
        ):
            random_state = int.from_bytes((random_state or np.random.default_rng()).bytes(7))
        self._seed = check_count(random_state, "random_state")
        overlap = float(overlap == 1 or check_number(overlap, "overlap", 0, 1, allow_low=True))
        settings = {"random_state": self._seed, "task": task, "overlap": overlap}
        if saved := self._stored.get("encoder"):
            encoder = features.Encoder.from_dict(saved)
        kind, ids = make_task(task), row_ids(X, ids)
        rows, encoder = _encoded(X, encoder)
        names = list(classes) if isinstance(classes, Mapping) else classes
        super().__init__(rows, ids, names, n_threads, settings, kind)
        self._reading = Reading()
        self._use_encoder(encoder)
        self._model = CurrentModel(self._ledger, self._pool, kind, self._n_threads)
        self._team = Team(self._ledger, overlap)
        self._uniform = UniformAudit(self._ledger, self._team)
        self._progress = Progress(self._ledger, self._team)
        self._aim = _NO_GOAL

    @property
    def encoder(self) -> "Encoder | None":
        """What turns raw rows into numbers, if the pool needed that."""
        return self._reading.encoder

    @property
    def _task(self) -> Task:
        return self._model.task

    @locked
    def set_goal(
        self,
        max_error: float | None = None,
        confidence: float = 0.95,
        *,
        find: Any = None,
        recall: float | None = None,
        tolerance: float | None = None,
    ) -> None:
        """Replace the goal, or with no arguments remove it. The arguments are `Learner`'s.

        Every label is kept, and an audit goes on if it still counts the same labels as wrong.
        """
        given = {"max_error": max_error, "confidence": confidence, "find": find}
        goal = self._goal_of({**given, "recall": recall, "tolerance": tolerance})[1]
        if goal is None and confidence != _NO_GOAL["confidence"]:
            raise FastalError("a confidence belongs to a goal", max_error="set one")
        aim = {**_NO_GOAL, **(goal.settings() if goal else {})}
        declared = self._ledger.declared
        if aim["find"] is not None and declared is not None and aim["find"] not in declared:
            raise FastalError(f"the class to find, {find!r}, is not among the classes {declared}")
        if aim != self._aim:
            self._apply(new_event("goal", **aim))

    def _goal_of(self, aim: dict[str, Any]) -> tuple[Task, Goal | None]:
        task = make_task(self._settings["task"], aim["find"], aim["tolerance"])
        return task, make_goal(task, aim["max_error"], aim["recall"], aim["confidence"])

    @locked
    def set_hints(self, hints: Any) -> None:
        """Replace the hints for every row of the pool. They are as for `Learner`."""
        self._set_hints(hints)

    def _set_hints(self, hints: Any, X: Any = None) -> None:
        hints = aligned(hints, self._ids.of(np.arange(self._pool.n_rows)), "hints", X)
        hints = self._checked_hints(hints, self._pool.n_rows)
        if hints != self._model.hints or self._reading.class_texts:
            self._record_hints(hints, ())
        self._note_unused_hints()

    def _note_unused_hints(self) -> None:
        if self._ledger.declared and (text := self._model.hint_note()):
            note(text, logging.WARNING)

    def _checked_hints(self, hints: Any, n_rows: int) -> Hints:
        if not isinstance(self._task, Classification):
            raise FastalError(f"hints are for one class a row, and the task is {self._task.name}")
        return Hints.read(hints, n_rows, self._ledger.declared)

    def _record_hints(self, hints: Hints, class_texts: tuple[tuple[Any, str], ...]) -> None:
        self._apply(new_event("hints", arrays=hints.to_arrays(), class_texts=class_texts))

    def _hint_from_texts(self, class_texts: tuple[tuple[Any, str], ...]) -> None:
        """Make hints from the likeness of each row's text to each class's, if rows have texts."""
        reading = self._reading._replace(class_texts=class_texts)
        if isinstance(self._task, Classification) and (hints := reading.hints(self._pool)):
            self._record_hints(hints, class_texts)

    @locked
    def add(self, X: Any, ids: Any = None, hints: Any = None) -> np.ndarray:
        """Append rows to the pool, and return their ids.

        Every label, skip and pending batch is kept. The new rows count as wrong for a goal until
        they are labelled, or an audit that could draw them has passed. `load` then needs the
        pool with these rows after it.

        Parameters
        ----------
        X : array-like or frame
            Rows of the pool's kind.
        ids : array-like, optional
            Their ids, if the pool's rows have any. By default, a DataFrame's index.
        hints : array-like, optional
            Their hints.
        """
        pool, ids = self._checked_columns(self._reading.rows(X)), row_ids(X, ids)
        if hints is None:
            own = self._reading.hints(pool)
        else:
            hints = aligned(hints, range(pool.n_rows) if ids is None else ids, "hints", X)
            own = self._checked_hints(hints, pool.n_rows)
        self._model.hints_with(own, pool.n_rows)  # refuses hints of another form, in good time
        added = self._append(pool, ids, own.to_arrays() if own else None)
        if hints is not None:
            self._note_unused_hints()
        return added

    @locked
    def replace_pool(self, X: Any, encoder: "Encoder | None" = None) -> None:
        """Move to new features for the same rows, such as a better embedding. Labels are kept."""
        if aligned(X, self._ids.of(np.arange(self._pool.n_rows)), "X") is not X:
            raise FastalError("the index of X has the pool's ids in another order; keep the pool's")
        rows, encoder = _encoded(X, encoder)
        class_texts = self._reading.class_texts
        self._replace_pool(rows)
        self._use_encoder(encoder)
        self._hint_from_texts(class_texts)

    def _use_encoder(self, encoder: "Encoder | None") -> None:
        self._reading = self._reading._replace(encoder=encoder)
        if encoder or self._stored:
            self._stored = {"encoder": encoder and encoder.to_dict()}

    @classmethod
    def _restored(cls, saved: dict[str, Any], unsaved: dict[str, Any]) -> dict[str, Any]:
        for name in unsaved.keys() & {*_NO_GOAL, "hints"}:
            setter = "set_hints" if name == "hints" else "set_goal"
            raise FastalError(f"{name} is saved in the file; to change it, load and call {setter}")
        return super()._restored({"task": Classification.name, "overlap": 0.0, **saved}, unsaved)

    def _resume(self, summary: dict[str, Any]) -> None:
        if summary.get("rules") == RULES_VERSION:
            self._uniform.figures = summary.get("audit_figures")

    def _record(self, event: Event) -> None:
        if event.kind == "drop_class" and event.details["name"] == self._aim["find"]:
            raise FastalError(f"{self._aim['find']!r} is the class to find; change the goal first")
        super()._record(event)

    def _awaits_answer(self, rows: np.ndarray) -> np.ndarray:
        return np.array([row in self._team.unanswered for row in rows.tolist()], bool)

    def _apply(self, event: Event) -> None:
        kind, details = event.kind, event.details
        is_audited = bool(
            self._progress.audit or self._uniform.is_seen or self._uniform.certificate
        )
        late, cases = self._team.late.find(event, is_audited), self._cases(event)
        if late:
            is_relevant = self._aim["find"] in (None, *late)
            cases.append("late class" if is_relevant else "in a search")
        rule = rule_for(kind, cases)
        self._uniform.apply(event, rule, self._model)
        self._team.apply(event, late)
        self._progress.apply(event, rule)
        self._model.follow(event, self._pool)
        super()._apply(event)
        self._team.late.forget_unused()
        if kind == "goal":
            self._follow_aim(details)
        elif kind == "hints":
            self._reading = self._reading._replace(class_texts=details["class_texts"])
        elif kind in ("rename_class", "drop_class"):
            self._reading = self._reading.renamed(details["name"], details.get("to"))
            if kind == "rename_class" and details["name"] == self._aim["find"]:
                self._follow_aim({**self._aim, "find": details["to"]})

    def _cases(self, event: Event) -> list[str]:
        """List the special cases in `RULES` that an event falls under."""
        kind, details, aim = event.kind, event.details, self._aim
        if kind in ("tell", "withdraw"):
            return self._uniform.cases(event, self._model)
        if kind == "add" and event.arrays:
            return ["with hints"]
        if kind == "goal" and details["tolerance"] != aim["tolerance"]:
            return ["another tolerance"]
        if kind == "goal":
            before, after = ((own["find"], own["max_error"] is None) for own in (aim, details))
            return ["another loss"] * (before != after)
        if kind != "rename_class":
            return []
        if aim["find"] == details["to"]:
            return ["of the sought"]
        if self._ledger.new_classes([self._task.label_of([details["to"]])]):
            return []
        if aim["find"] is not None:
            return ["of the sought" if aim["find"] == details["name"] else "in a search"]
        return ["merge of tags" if self._task.takes_sets else "merge"]

    def _follow_aim(self, aim: dict[str, Any]) -> None:
        self._aim, (task, goal) = aim, self._goal_of(aim)
        self._model.retrain(self._pool, task)
        self._progress.aim(goal)
        self._team.late.sought = aim["find"]


def _encoded(X: Any, encoder: "Encoder | None") -> tuple[Any, "Encoder | None"]:
    """Encode a table that needs it. An encoder that comes with numbers has made them."""
    if not is_encoded(X):
        return features.encode(X, encoder)
    if encoder is not None and encoder.n_features != as_pool(X).n_columns:
        raise FastalError(f"X is not the {encoder.n_features} columns that its encoder gives")
    return X, encoder

"""The budgeted learner, and its loop of asking until a goal is met."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ..checks import check_count
from ..errors import FastalError
from ..history.ledger import FREE, LABELLED, PENDING
from ..history.locks import locked
from .audit.pursuit import Pursuit
from .audit.status import goal_summary
from .checking import Checking
from .results import Results
from .suspects import may_have_late_class, unchecked_outliers

if TYPE_CHECKING:
    from ..features import Encoder


class Learner(Results, Checking):
    """Chooses the rows whose labels are worth the most, and labels the rest.

    With a goal, `ask` hands out training rows or audit rows, whichever is due, until `done`. The
    certificate assumes nothing of the model. With none, every batch trains, and you decide when
    to stop.

    Parameters
    ----------
    X : array-like or frame of shape (n_rows, n_columns)
        The pool. An array is not copied, and must not change while the learner is in use. A
        frame may hold categories, dates and missing cells.
    max_error : float, optional
        The goal: at most this share of the pool's final labels differ from what the labellers
        would say. A set counts as wrong by 1 - its Jaccard similarity to theirs.
    confidence : float, default 0.95
        The probability with which the goal holds once `done` is true.
    task : {"classification", "multilabel", "regression"}, default "classification"
        Whether a label is one class, a set of tags or a number.
    find : label, optional
        Another goal: people see nearly every row of this class.
    recall : float, optional
        The share of that class to see; 0.95 by default.
    tolerance : float, optional
        How far off a predicted number may be. ``max_error`` is then 0.05 by default.
    hints : array-like, frame or mapping, optional
        Another model's label or class probabilities for each row. Their weight is learned, and
        they never count as labels.
    encoder : Encoder, optional
        How to turn a frame into numbers, as for texts and images.
    overlap : float, default 0
        The share of rows that go to a second person too, through ``ask(n, by=name)``.
    random_state : int, default 0
        The same seed and the same history give the same batches. None draws a seed.
    classes : array-like or mapping, optional
        The classes to accept. By default, each new label starts a class. If the rows have
        texts, these names become hints, or the descriptions that a mapping gives them.
    ids : array-like, optional
        A distinct name for each row. By default, a DataFrame's index or else row positions.
    n_threads : int, optional

    Examples
    --------
    >>> X = np.linspace(-1, 1, 5000)[:, None]
    >>> learner = Learner(X, max_error=0.05).run(lambda ids: np.where(X[ids, 0] > 0, "high", "low"))
    >>> learner.done, len(learner.labelled[0]) < 300
    (True, True)
    >>> learner.predict([[-0.9], [0.9]]).tolist()
    ['low', 'high']
    """

    def __init__(
        self,
        X: Any,
        *,
        max_error: float | None = None,
        confidence: float = 0.95,
        task: str = "classification",
        find: Any = None,
        recall: float | None = None,
        tolerance: float | None = None,
        hints: Any = None,
        encoder: "Encoder | None" = None,
        overlap: float = 0.0,
        random_state: Any = 0,
        classes: Any = None,
        ids: Any = None,
        n_threads: int | None = None,
    ) -> None:
        is_new = not self._origin  # a saved learner's goal and hints are among its events
        super().__init__(X, task, encoder, overlap, random_state, classes, ids, n_threads)
        self.set_goal(max_error, confidence, find=find, recall=recall, tolerance=tolerance)
        if hints is not None:
            self._set_hints(hints, X)
        elif is_new and classes is not None:
            texts = classes if isinstance(classes, Mapping) else {}
            names = self._ledger.classes
            self._hint_from_texts(tuple((name, str(texts.get(name) or name)) for name in names))

    @locked
    def ask(self, n: int, by: str | None = None) -> np.ndarray:
        """Choose up to ``n`` rows to label, and return their ids.

        They are pending until they are told, skipped or released. Meanwhile they are not asked
        for again, and later batches keep away from them. With a goal, the batch holds only rows
        that are still needed: it is empty when the learner is `done`, or while the pending rows
        may be enough.

        A labelled row comes again if its number is far out of line or, with a goal, if it may
        belong to a class that was added after its answer.

        Parameters
        ----------
        n : int
        by : str, optional
            Who will label them. The batch then begins with any of other people's rows that are
            due for a second opinion. Doubted labels that the goal waits for come with no name too.
        """
        n, by, progress = check_count(n, "n"), self._labeller(by), self._progress
        if progress.is_met:
            return self._ids.of(np.empty(0, np.int64))
        n_again = len(self._second_looks(by))
        rows = self._fresh(n - n_again, by) if n > n_again else np.empty(0, np.int64)
        # Listed again, as an audit may just have drawn labelled rows.
        again = self._second_looks(by)[: n - len(rows)]
        self._issue("review", again, by=by)
        return self._ids.of(np.append(again, rows))

    def _second_looks(self, by: str | None) -> np.ndarray:
        """List the labelled rows that `ask` hands out again."""
        team, model = self._team, self._model
        due = self._due(by) if by else team.open_to(self._progress.to_check(), None)
        if by in team.doubted:
            return due
        suspect = unchecked_outliers(model, team)
        if self._progress.goal:
            suspect = np.append(suspect, may_have_late_class(model, team))
        return np.append(due, np.setdiff1d(team.open_to(suspect, None), due))

    def _fresh(self, n: int, by: str | None) -> np.ndarray:
        """Issue unlabelled rows."""
        model, progress = self._model, self._progress
        counts = [len(model.training.rows), len(model.rows(PENDING))]
        if progress.goal is None:
            rows = model.batch(n, np.random.default_rng([self._seed, *counts]))
            kind = "ask" if len(rows) else "audit"
            rows = rows if len(rows) else self._uniform.released()[:n]
            self._issue(kind, rows, by=by)
            return rows
        # No two draws of an audit may share their random numbers.
        rng = np.random.default_rng([self._seed, *counts, progress.n_drawn, 2])
        for event in Pursuit(progress, model, rng, by).events(n):
            self._apply(event)
            if len(event.rows):
                return event.rows
        return np.empty(0, np.int64)

    @property
    @locked
    def done(self) -> bool:
        """Whether the goal is proved; with no goal, whether no row is left to label."""
        if self._progress.goal:
            return self._progress.is_met
        return not (self._ledger.count(FREE) or self._ledger.count(PENDING))

    @property
    @locked
    def status(self) -> str:
        """Where the goal stands, about how many labels are left, and what is in the way."""
        ledger = self._ledger
        aimless = (
            f"{ledger.count(LABELLED):,} of {ledger.n_rows:,} rows are labelled, with no goal."
        )
        status = goal_summary(self._progress).get("status", aimless)
        return f"{status} {self._model.hint_note()}".strip()

    def run(self, oracle: Callable[[np.ndarray], Any], batch_size: int | None = None) -> Self:
        """Ask ``oracle``, a function from ids to labels, until the goal is met.

        Rows that are pending are put to it as well. By default, a batch has 50 rows, or a tenth
        of the labels so far if that is more.
        """
        if self._progress.goal is None:
            raise FastalError("there is no goal to run to", max_error="set one")
        if batch_size is not None:
            check_count(batch_size, "batch_size", 1)
        self.release()
        while not self.done:
            ids = self.ask(batch_size or max(50, self._ledger.count(LABELLED) // 10))
            self.tell(ids, oracle(ids))
        return self

    @locked
    def summary(self, fit: bool = True) -> dict[str, Any]:
        """Count rows, labels and labellers, and describe any goal and audit, as plain values.

        With ``fit=False``, an `accuracy` that needs a new model is left out.
        """
        uniform, ledger = self._uniform, self._ledger
        n_audited = len(uniform.answered())
        can_measure = fit and n_audited and len(self._model.training.rows)
        accuracy = vars(self.accuracy()) if uniform.figures or can_measure else None
        certified = None
        if uniform.certificate:
            event = uniform.certificate.event
            certified = {name: event.details[name] for name in ("max_error", "confidence")}
            certified["n_rows"] = int((ledger.state[event.rows] != LABELLED).sum())
        return {
            **super().summary(),
            "task": self._task.name,
            "done": self.done,
            **goal_summary(self._progress),
            "hint_note": self._model.hint_note(),
            "labellers": self._team.summary(),
            "n_audited": n_audited,
            "accuracy": accuracy,
            "certified": certified,
        }

    def _stored_summary(self) -> dict[str, Any]:
        return {**self.summary(fit=False), "audit_figures": self._uniform.figures}

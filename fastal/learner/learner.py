"""The budgeted learner: its public methods, over the parts that do the work."""

import logging
import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from .. import features
from ..checks import check_count, check_number
from ..errors import FastalError
from ..features.leaks import column_spans, leak_note
from ..history.base import BaseLearner
from ..history.events import Event, new_event
from ..history.ids import aligned, row_ids
from ..history.ledger import FREE, LABELLED, PENDING
from ..history.locks import locked
from ..history.records import RULES_VERSION
from ..notes import note
from . import results
from .audit.accuracy import Accuracy
from .audit.changes import rule_for
from .audit.cutoffs import AutoLabels
from .audit.goal_state import NO_GOAL, GoalState
from .audit.planner import BatchPlanner
from .audit.status import goal_summary
from .audit.uniform import UniformAudit
from .current import CurrentModel
from .export import Model
from .inputs import Inputs, encode_pool
from .labelling import Labelling
from .predicting import INTERVAL_COVERAGE, Predictions
from .results import FinalLabels
from .suspects import due_for_review, ranked_suspects, to_ask_again
from .tasks import Classification, make_task
from .team import Team

if TYPE_CHECKING:
    from ..features import Encoder


class Learner(BaseLearner):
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
        if random_state is None or isinstance(
            random_state, np.random.Generator | np.random.RandomState
        ):
            random_state = int.from_bytes((random_state or np.random.default_rng()).bytes(7))
        self._seed = check_count(random_state, "random_state")
        overlap = float(overlap == 1 or check_number(overlap, "overlap", 0, 1, allow_low=True))
        settings = {"random_state": self._seed, "task": task, "overlap": overlap}
        kind, ids, rows, self._inputs = make_task(task), row_ids(X, ids), X, Inputs()
        if X is not None:
            rows, encoder = encode_pool(X, self._saved_encoder() or encoder, self._file.path)
            self._use_encoder(encoder)
        names = list(classes) if isinstance(classes, Mapping) else classes
        super().__init__(rows, ids, names, n_threads, settings, kind)
        self._model = CurrentModel(self._ledger, self._data.pool, kind, self._data.n_threads)
        self._team = Team(self._ledger, overlap)
        self._uniform = UniformAudit(self._model, self._team)
        self._goal = GoalState(self._ledger, self._team, kind)
        self.set_goal(max_error, confidence, find=find, recall=recall, tolerance=tolerance)
        if hints is not None:
            self._set_hints(hints, X)
        elif classes is not None and not self._file.path:  # saved hints are among the events
            texts = classes if isinstance(classes, Mapping) else {}
            names = self._ledger.classes
            self._hint_from_texts(tuple((name, str(texts.get(name) or name)) for name in names))

    # Labelling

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
        n, by = check_count(n, "n"), self._labeller(by)
        self._data.require_pool()
        if self._goal.is_met:
            return self._data.ids.of(np.empty(0, np.int64))
        n_again = len(to_ask_again(self._model, self._goal, by))
        rows = self._ask_unlabelled(n - n_again, by) if n > n_again else np.empty(0, np.int64)
        # Listed again, as an audit may just have drawn labelled rows.
        again = to_ask_again(self._model, self._goal, by)[: n - len(rows)]
        self._issue("review", again, by=by)
        return self._data.ids.of(np.append(again, rows))

    def _ask_unlabelled(self, n: int, by: str | None) -> np.ndarray:
        model, goal = self._model, self._goal
        counts = [len(model.training.rows), len(model.rows(PENDING))]
        if goal.goal is None:
            rows = model.batch(n, np.random.default_rng([self._seed, *counts]))
            kind = "ask" if len(rows) else "audit"
            rows = rows if len(rows) else self._uniform.released()[:n]
            self._issue(kind, rows, by=by)
            return rows
        # No two draws of an audit may share their random numbers.
        rng = np.random.default_rng([self._seed, *counts, goal.n_drawn, 2])
        for event in BatchPlanner(goal, model, rng, by).events(n):
            self._apply(event)
            if len(event.rows):
                return event.rows
        return np.empty(0, np.int64)

    def run(self, oracle: Callable[[np.ndarray], Any], batch_size: int | None = None) -> Self:
        """Ask ``oracle``, a function from ids to labels, until the goal is met.

        Rows that are pending are put to it as well. By default, a batch has 50 rows, or a tenth
        of the labels so far if that is more.
        """
        if self._goal.goal is None:
            raise FastalError("there is no goal to run to", max_error="set one")
        if batch_size is not None:
            check_count(batch_size, "batch_size", 1)
        self.release()
        while not self.done:
            ids = self.ask(batch_size or max(50, self._ledger.count(LABELLED) // 10))
            self.tell(ids, oracle(ids))
        return self

    @locked
    def skip(self, ids: Any) -> None:
        """Give up on rows that cannot be labelled, so that they are not asked for again.

        A row that has a label keeps it. A skipped row can still be told or released.
        """
        rows = self._data.ids.positions(ids)
        super().skip(self._data.ids.of(rows))
        reviews = (self._team.unanswered & set(rows.tolist())) - self._ledger.skipped_reviews
        self._issue("end_review", np.array(sorted(reviews), np.int64), is_skip=True)

    @locked
    def release(self, ids: Any = None) -> None:
        """Let pending, skipped or reviewed rows be asked for again; by default, all now out."""
        rows = self._data.ids.positions(self.in_review if ids is None else ids)
        super().release(None if ids is None else self._data.ids.of(rows))
        reviews = (self._team.in_review | self._ledger.skipped_reviews) & set(rows.tolist())
        self._issue("end_review", np.array(sorted(reviews), np.int64))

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
        settings = self._goal.checked(
            max_error=max_error,
            confidence=confidence,
            find=find,
            recall=recall,
            tolerance=tolerance,
        )
        if settings != self._goal.settings:
            self._apply(new_event("goal", **settings))

    @property
    @locked
    def done(self) -> bool:
        """Whether the goal is proved; with no goal, whether no row is left to label."""
        if self._goal.goal:
            return self._goal.is_met
        return not (self._ledger.count(FREE) or self._ledger.count(PENDING))

    @property
    @locked
    def status(self) -> str:
        """Where the goal stands, about how many labels are left, and what is in the way."""
        ledger = self._ledger
        counts = f"{ledger.count(LABELLED):,} of {ledger.n_rows:,} rows are labelled, with no goal."
        status = goal_summary(self._goal).get("status", counts)
        spans = column_spans(self._file.stored.get("encoder"), self._data.columns)
        rows = ledger.rows(LABELLED)[: None if self.has_pool else 0]
        leak = leak_note(spans, self._data.pool.take, rows, ledger)
        return " ".join(filter(None, [status, self._model.hint_note(), leak]))

    @locked
    def summary(self, fit: bool = True) -> dict[str, Any]:
        """Count rows, labels and labellers, and describe any goal and audit, as plain values.

        With ``fit=False``, an `accuracy` that needs a new model is left out.
        """
        return {
            **super().summary(),
            "task": self._model.task.name,
            "done": self.done,
            **goal_summary(self._goal),
            "hint_note": self._model.hint_note(),
            "labellers": self._team.summary(),
            **self._uniform.summary(fit and self.has_pool),
        }

    # Inputs

    @property
    def encoder(self) -> "Encoder | None":
        """What turns raw rows into numbers, if the pool needed that."""
        return self._inputs.encoder or self._saved_encoder()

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
        self._data.require_pool()
        pool, ids = self._data.matching(self._inputs.rows(X)), row_ids(X, ids)
        if hints is None:
            own = self._inputs.hints(pool)
        else:
            hints = aligned(hints, range(pool.n_rows) if ids is None else ids, "hints", X)
            own = self._model.read_hints(hints, pool.n_rows)
        self._model.hints_with(own, pool.n_rows)  # refuses hints of another form, in good time
        rows = self._data.append(pool, ids)
        added = self._issue("add", rows, arrays=own and own.to_arrays(), **self._data.details)
        if hints is not None:
            self._note_unused_hints()
        return added

    @locked
    def replace_pool(self, X: Any, encoder: "Encoder | None" = None) -> None:
        """Move to new features for the same rows, such as a better embedding. Labels are kept."""
        if aligned(X, self._data.ids.of(np.arange(self._ledger.n_rows)), "X") is not X:
            raise FastalError("the index of X has the pool's ids in another order; keep the pool's")
        rows, encoder = encode_pool(X, encoder)
        self._data.replace(rows)
        self._apply(new_event("features", **self._data.details))
        self._use_encoder(encoder)
        self._hint_from_texts(self._inputs.class_texts)

    @locked
    def set_hints(self, hints: Any) -> None:
        """Replace the hints for every row of the pool. They are as for `Learner`."""
        self._set_hints(hints)

    def _set_hints(self, hints: Any, X: Any = None) -> None:
        hints = aligned(hints, self._data.ids.of(np.arange(self._ledger.n_rows)), "hints", X)
        hints = self._model.read_hints(hints, self._ledger.n_rows)
        if hints != self._model.hints or self._inputs.class_texts:
            self._apply(new_event("hints", arrays=hints.to_arrays(), class_texts=()))
        self._note_unused_hints()

    def _note_unused_hints(self) -> None:
        if self._ledger.declared and (text := self._model.hint_note()):
            note(text, logging.WARNING)

    def _hint_from_texts(self, class_texts: tuple[tuple[Any, str], ...]) -> None:
        """Make hints from the likeness of each row's text to each class's, if rows have texts."""
        inputs = self._inputs._replace(class_texts=class_texts)
        if isinstance(self._model.task, Classification) and (
            hints := inputs.hints(self._data.pool)
        ):
            self._apply(new_event("hints", arrays=hints.to_arrays(), class_texts=class_texts))

    def _use_encoder(self, encoder: "Encoder | None") -> None:
        self._inputs = self._inputs._replace(encoder=encoder)
        if encoder or self._file.stored:
            self._file.stored = {"encoder": encoder and encoder.to_dict()}

    def _saved_encoder(self) -> "Encoder | None":
        saved = self._file.stored.get("encoder")
        return features.Encoder.from_dict(saved) if saved else None

    # Audits by hand, and second looks

    @locked
    def audit(self, n: int, by: str | None = None) -> np.ndarray:
        """Draw ``n`` rows uniformly at random, and return their ids. Answer them with `tell`.

        Their labels never train the model: they judge it, in `accuracy` and `auto_label`.
        Call it again to enlarge the audit. Released audit rows come back first. A goal needs
        none of this, as `ask` draws its own audit.
        """
        rows = self._uniform.draw(check_count(n, "n"), self._seed)
        return self._issue("audit", rows, by=self._labeller(by))

    @property
    @locked
    def audited(self) -> np.ndarray:
        """The ids that `audit` has drawn, answered or not."""
        return self._data.ids.of(self._uniform.drawn)

    @locked
    def accuracy(self, confidence: float = 0.95) -> Accuracy:
        """Estimate from `audit`'s rows how often the model is right about unlabelled ones."""
        return self._uniform.accuracy(check_number(confidence, "confidence", 0, 1))

    @locked
    def auto_label(self, max_error: float = 0.02, confidence: float = 0.95) -> AutoLabels:
        """Label the largest set of confident rows whose error rate `audit`'s rows certify.

        With probability ``confidence``, no set that this returns has more than ``max_error``
        of its labels wrong. That holds for a wrong model, and over all calls together: you may
        enlarge the audit, try other error rates, or train further. Each `tell` of training
        labels after the audit's first answer makes the test a little stricter. Skipped audit
        rows count as errors. A call that certifies nothing leaves `auto_labels` as they were.
        """
        max_error = check_number(max_error, "max_error", 0, 1)
        confidence = check_number(confidence, "confidence", 0, 1)
        event, more, message = self._uniform.certify(max_error, confidence)
        if len(event.rows) and not self._uniform.repeats(event):
            self._apply(event)
        coverage = len(event.rows) / max(self._ledger.n_rows - self._ledger.count(LABELLED), 1)
        labels = Labelling.of(event).labels(self._model.task)
        return AutoLabels(self._data.ids.of(event.rows), labels, coverage, more, message)

    @property
    @locked
    def auto_labels(self) -> tuple[np.ndarray, np.ndarray]:
        """The ids and labels that a met goal covers, or else that `auto_label` last certified.

        They stand even if the model has moved on. A row leaves them when a person labels it, and
        those of `auto_label` lapse if an audit label is corrected.
        """
        rows, labelling = results.certified_labels(self._goal, self._uniform)
        return self._data.ids.of(rows), labelling.labels(self._model.task)

    @locked
    def suspects(self, n: int) -> np.ndarray:
        """Give the ``n`` ids whose labels most deserve a second look, the most doubtful first.

        Each label is judged by a model that did not train on it, and by its row's other answers.
        """
        return self._data.ids.of(ranked_suspects(self._model, self._team)[: check_count(n, "n")])

    @locked
    def review(self, n: int, by: str | None = None, of: str | None = None) -> np.ndarray:
        """Hand out up to ``n`` labelled rows for a second look. Answer them with `tell`.

        First come those that the goal waits for, then the overlap's, and then `suspects`. They
        keep their labels meanwhile.

        Parameters
        ----------
        n : int
        by : str, optional
            The reviewer, who gets no row of their own.
        of : str, optional
            A labeller to doubt from now on. For a goal, their labels are then only predictions
            until someone else has checked them, and a new audit begins.
        """
        n, by, of, team = check_count(n, "n"), self._labeller(by), self._labeller(of), self._team
        if of is not None and of not in self._ledger.labellers:
            raise FastalError(f"{of!r} is not among the labellers {self._ledger.labellers}")
        if by is not None and by in (of, *team.doubted):
            raise FastalError(f"the labels of {by!r} are in doubt, so someone else must review")
        ranked = ranked_suspects(self._model, team)
        if of is not None and of not in team.doubted:
            self._apply(new_event("doubt", name=of))
            ranked = ranked_suspects(self._model, team)
        rows = np.append(due_for_review(self._goal, by), team.open_to(ranked, by))
        first = np.sort(np.unique(rows, return_index=True)[1])
        return self._issue("review", rows[first[:n]], by=by)

    @property
    @locked
    def in_review(self) -> np.ndarray:
        """The ids that are out for a second look."""
        return self._data.ids.of(np.array(sorted(self._team.in_review), np.int64))

    # Predictions

    @locked
    def predict(self, X: Any = None) -> np.ndarray:
        """Predict the labels of new rows, or by default give the pool's `final_labels`."""
        if X is not None:
            return self._predictions(X).labels()
        certified = results.certified_labels(self._goal, self._uniform)
        return results.merged_labels(self._model, self._model.predict(), *certified)[0]

    @locked
    def predict_with_confidence(self, X: Any = None) -> tuple[np.ndarray, np.ndarray]:
        """Return what `predict` does, and each label's probability."""
        if X is not None:
            return self._predictions(X).with_confidence()
        certified = results.certified_labels(self._goal, self._uniform)
        return results.final_labels(self._model, *certified)[:2]

    @locked
    def predict_proba(self, X: Any = None) -> np.ndarray:
        """Predict probabilities for new rows or the pool, with one column for each of `classes`.

        In the pool, a person's label has probability 1.
        """
        found = self._predictions(X).probabilities()
        if X is None:
            rows, (targets, _) = self._model.human_labels()
            is_class = targets.ndim == 1
            found[rows] = targets[:, None] == np.arange(found.shape[1]) if is_class else targets
        return found

    @locked
    def predict_interval(
        self, X: Any = None, coverage: float = INTERVAL_COVERAGE
    ) -> tuple[np.ndarray, np.ndarray]:
        """Give the low and high ends of a range for the number of each new row, or of the pool's.

        The model expects a ``coverage`` share of labels in their ranges; `accuracy` checks that.
        In the pool, a person's label is its own range.
        """
        low, high = self._predictions(X).interval(coverage)
        if X is None:
            rows, human = self._model.human_labels()
            low[rows] = high[rows] = human.targets
        return low, high

    @locked
    def final_labels(self, coverage: float = INTERVAL_COVERAGE) -> FinalLabels:
        """Give each row its person's label, or else its certified one, or else the model's."""
        certified = results.certified_labels(self._goal, self._uniform)
        return results.final_labels(self._model, *certified, coverage)

    @locked
    def export(
        self,
        path: str | os.PathLike[str],
        encoder: "Encoder | None" = None,
        columns: Sequence[Any] = (),
        id_column: str | None = None,
    ) -> None:
        """Write the model and its encoding to an .npz file, for `fastal.load_model`.

        The file holds no pickle and no ids, and categories only as salted hashes. Its kernel does
        hold the scaled features of some rows. The logger "fastal" says what it gives away.

        Parameters
        ----------
        path : path-like
        encoder : Encoder, optional
            What made the pool's numbers, if that was done outside the learner.
        columns : list, optional
            The names of the pool's columns, if it came without them.
        id_column : str, optional
            The name of the column that holds the rows' ids, to keep as `Model.id_column`.
        """
        if not (id_column is None or isinstance(id_column, str)):
            raise FastalError(f"id_column must be a column's name, not {id_column!r}")
        fitted, inputs = (
            self._model.fitted(),
            self._inputs._replace(encoder=encoder or self.encoder),
        )
        classes, names = self._ledger.classes, list(columns) or self._data.columns
        model = Model(fitted, classes, self._model.can_judge, inputs, names, id_column=id_column)
        model.save(path)
        note(model.disclosure())

    def _predictions(self, X: Any) -> Predictions:
        model = self._model
        fitted, pool, hints = model.fitted(), self._data.pool, model.hints
        if X is not None:
            pool = self._data.to_predict(self._inputs.rows(X))
            hints = self._inputs.hints(pool)
        return Predictions(fitted, pool, hints, self._ledger.classes, model.can_judge)

    # What the base class calls

    def _apply(self, event: Event) -> None:
        """Pass an event to each part. They read the ledger as it was, so that comes last."""
        team, goal, uniform = self._team, self._goal, self._uniform
        late = team.late.find(event, bool(goal.audit or uniform.is_seen or uniform.certificate))
        rule = rule_for(event.kind, goal.cases(event, late) + uniform.cases(event))
        uniform.apply(event, rule)
        team.apply(event, late)
        goal.apply(event, rule)
        self._model.apply_event(event, self._data.pool, goal.task)
        self._inputs = self._inputs.after(event)
        super()._apply(event)
        team.late.forget_unused()

    def _record(self, event: Event) -> None:
        find = self._goal.settings["find"]
        if event.kind == "drop_class" and event.details["name"] == find:
            raise FastalError(f"{find!r} is the class to find; change the goal first")
        super()._record(event)

    def _awaits_answer(self, rows: np.ndarray) -> np.ndarray:
        return np.array([row in self._team.unanswered for row in rows.tolist()], bool)

    @classmethod
    def _restored(cls, saved: dict[str, Any], unsaved: dict[str, Any]) -> dict[str, Any]:
        for name in unsaved.keys() & {*NO_GOAL, "hints"}:
            setter = "set_hints" if name == "hints" else "set_goal"
            raise FastalError(f"{name} is saved in the file; to change it, load and call {setter}")
        return super()._restored({"task": Classification.name, "overlap": 0.0, **saved}, unsaved)

    def _stored_summary(self) -> dict[str, Any]:
        return {**self.summary(fit=False), "audit_figures": self._uniform.figures}

    def _resume(self, summary: dict[str, Any]) -> None:
        if summary.get("rules") == RULES_VERSION:
            self._uniform.figures = summary.get("audit_figures")

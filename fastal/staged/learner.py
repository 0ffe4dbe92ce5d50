"""The public class of a staged run."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any, Self

import numpy as np

from ..checks import check_choice, check_count, check_number
from ..errors import FastalError
from ..history.base import BaseLearner
from ..history.events import Event, new_event
from ..history.ledger import SKIPPED
from ..history.locks import locked
from ..history.values import in_order
from ..learner.learner import Learner
from .loop import is_waiting, next_event
from .models.choose import ModelChoice, standardizes
from .outcome import Outcome, guarantee, status
from .schedules import Schedule, SimpleSchedule, TheorySchedule
from .sharp import SharpSchedule
from .stages import REFUTED, Stage, StageBook

SCHEDULES: dict[str, type[Schedule]] = {
    "sharp": SharpSchedule,
    "theory": TheorySchedule,
    "simple": SimpleSchedule,
}


class StagedLearner(BaseLearner):
    """The paper's algorithm for two classes, which decides how many labels it needs.

    Each stage asks for a diverse set of rows, fits a model, and pseudo-labels the rows on which
    that model is confident. If the data follows the model, then with probability 1 - ``delta``
    no pseudo-label differs from the Bayes classifier's. The default schedule tests that claim
    after each stage, and ends the run if the labels refute it.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_columns)
        The pool. It is not copied, and must not change while the learner is in use.
    model : {"linear", "logistic", "kernel"}, FiniteClass or FunctionClass, default "linear"
    delta : float, default 0.05
    schedule : {"sharp", "theory", "simple"}, default "sharp"
        "theory" has the paper's constants, for which the paper also proves rates for the labels
        and the excess risk. "sharp" is ours, and takes fewer labels; only its pseudo-labels'
        correctness is proved. "simple" is from the authors' talk, and has no guarantee.
    standardize : bool, optional
        Centre and scale the columns, so that rows have a length of about 1, and add an
        intercept. That is the default, except for a kernel object or function under "sharp".
        A class of functions always gets the rows as given.
    norm_bound : float, default 1
        The bound on the true model's norm, for the rows as the model sees them. Under "sharp",
        only a kernel model uses it.
    budget : int, optional
        End after this many labels, with the best model so far.
    slack : float, default 0.05
        As in `select`. Zero is the paper's exact argmax; the guarantee holds for any value.
    kernel : {"rbf", "polynomial"}, RBF, Polynomial or callable, optional
        For ``model="kernel"``; "rbf" by default.
    max_rank : int, optional
        The most kernel features. By default, what fits in 1 GB, between 64 and 1,024.
    classes : pair of labels, optional
        The labels to accept. A class of functions models the chance of the second, which by
        default is the larger label.
    ids : array-like, optional
        A distinct name for each row. By default, a DataFrame's index or else row positions.
    n_threads : int, optional
    """

    def __init__(
        self,
        X: Any,
        model: Any = "linear",
        *,
        delta: float = 0.05,
        schedule: str = "sharp",
        standardize: bool | None = None,
        norm_bound: float = 1.0,
        budget: int | None = None,
        slack: float = 0.05,
        kernel: Any = None,
        max_rank: int | None = None,
        classes: Any = None,
        ids: Any = None,
        n_threads: int | None = None,
    ) -> None:
        check_choice(schedule, "schedule", tuple(SCHEDULES))
        if standardize is None:
            standardize = schedule != "sharp" or standardizes(kernel)
        choice = ModelChoice(model, standardize, norm_bound, kernel, max_rank)
        settings = {
            **choice.settings(),
            "delta": check_number(delta, "delta", 0, 1),
            "schedule": schedule,
            "budget": None if budget is None else check_count(budget, "budget", 1),
            "slack": check_number(slack, "slack", 0, 1, allow_low=True),
        }
        super().__init__(X, ids, classes, n_threads, settings)
        _check_two(self._ledger.classes)
        self._book = StageBook(self._ledger)
        self._schedule = SCHEDULES[schedule](self._data.pool, choice, settings)
        self._fitted: Outcome | None = None
        if self.has_pool and not isinstance(model, str):
            _ = self._schedule.model  # now, so that its faults show at once
            self._data.n_threads = (
                1  # new rows go through the user's code, which may not be thread-safe
            )

    @property
    @locked
    def done(self) -> bool:
        """Whether the run needs no more labels."""
        return bool(self._advance().ending)

    @property
    @locked
    def stages(self) -> list[Stage]:
        """The finished stages."""
        return list(self._advance().stages)

    @property
    @locked
    def stage_size(self) -> int:
        """The labels that the open stage or check takes in all, known before any is asked for."""
        self._advance()
        return self._stored_summary()["stage_size"]

    @property
    @locked
    def pseudo_labels(self) -> tuple[np.ndarray, np.ndarray]:
        """The ids of the eliminated rows, in the pool's order, and the labels that they got.

        Under "sharp", a stage's come once it has passed its check, and a refuted run has none.
        """
        rows = self._advance().pseudo_labelled()
        return self._data.ids.of(rows), self._ledger.decode(self._book.pseudo_codes[rows])

    @property
    @locked
    def guarantee(self) -> str:
        """How far the guarantee applies; `status` says it in a sentence.

        "conditional": it holds if the data follows the model. "refuted": the labels show that
        the data does not. "not reached": the run is not over, met its budget, or left nothing for
        the final classifier. "void": rows were skipped, or a label of a closed stage was
        corrected. "none": the schedule has no guarantee.
        """
        return guarantee(self._advance(), self._schedule, self._fitted)

    @property
    @locked
    def status(self) -> str:
        """Where the run stands, what `predict` uses, and what that is worth."""
        return status(self._advance(), self._schedule, self._fitted)

    @property
    @locked
    def member(self) -> Any:
        """The name or the index of the member of a `FiniteClass` that `predict` uses, if any."""
        return self._outcome().member

    @locked
    def ask(self, n: int | None = None, by: str | None = None) -> np.ndarray:
        """Hand out up to ``n`` ids of the open stage, or all that are left, to the person ``by``.

        The batch is empty when the run is done, or while the rest of the stage is pending.
        The run's outcome does not depend on ``n``.
        """
        n, by = self._data.pool.n_rows if n is None else check_count(n, "n"), self._labeller(by)
        book = self._advance()
        affordable = self._schedule.budget_left(book) - (book.n_unanswered - book.n_unasked)
        return self._issue("ask", book.next_free(int(min(n, max(affordable, 0)))), by=by)

    def run(self, oracle: Callable[[np.ndarray], Any], batch_size: int | None = None) -> Self:
        """Ask ``oracle``, a function from ids to labels, until the run is done.

        Rows that are pending are put to it as well.
        """
        if batch_size is not None:
            check_count(batch_size, "batch_size", 1)
        self.release()
        while not self.done:
            ids = self.ask(batch_size)
            self.tell(ids, oracle(ids))
        return self

    @locked
    def predict(self, X: Any = None) -> np.ndarray:
        """Classify new rows, or by default the pool, with the best model so far."""
        scores = self._outcome().scores(None if X is None else self._data.to_predict(X))
        return self._ledger.decode(self._book.codes(scores))

    @locked
    def to_learner(self, **options: Any) -> Learner:
        """Carry the labels and the skips, but no pseudo-label, on to a `Learner` on this pool.

        Parameters
        ----------
        **options
            Arguments of `Learner`, such as ``max_error``.
        """
        self._data.require_pool()
        ledger, answers = self._ledger, self._ledger.answers()
        own: dict[str, Any] = {"classes": ledger.declared, "ids": self._data.ids.values}
        learner = Learner(self._data.pool, **own | options)
        learner._data.columns = self._data.columns
        names = np.array([*ledger.labellers, None], object)[answers.labellers]
        # Event by event, as one call may not give a row a label and then correct it.
        for part in np.split(np.arange(len(names)), np.flatnonzero(np.diff(answers.events)) + 1):
            ids, labels = self._data.ids.of(answers.rows[part]), ledger.decode(answers.codes[part])
            learner.tell(ids, labels, by=names[part])
        learner.skip(self._data.ids.of(ledger.rows(SKIPPED)))
        return learner

    @locked
    def summary(self) -> dict[str, Any]:
        """Count rows, labels and stages, and give the `status`, as plain values."""
        if self.has_pool:
            self._advance()
        return self._stored_summary()

    def _stored_summary(self) -> dict[str, Any]:
        book, schedule, outcome = self._book, self._schedule, self._fitted
        return {
            **super().summary(),
            "schedule": self._file.arguments["schedule"],
            "done": bool(book.ending),
            "stages": [asdict(stage) for stage in book.stages],
            "stage_size": 0 if book.request is None else len(book.request.rows),
            "is_checking": book.is_checking,
            "n_pseudo_labels": sum(stage.n_eliminated for stage in book.stages[: book.n_standing]),
            "guarantee": guarantee(book, schedule, outcome),
            "status": status(book, schedule, outcome),
            "is_current": is_waiting(book, schedule) and not self._lacks_classifier(),
        }

    @classmethod
    def _restored(cls, saved: dict[str, Any], unsaved: dict[str, Any]) -> dict[str, Any]:
        return super()._restored(ModelChoice.restored(saved, unsaved), unsaved)

    def _record(self, event: Event) -> None:
        ledger, book, details = self._ledger, self._book, event.details
        if not book.is_wanted[event.rows].all():
            for row in event.rows[~self._advance().is_wanted[event.rows]][:1]:
                raise FastalError(
                    f"id {self._data.ids.name(row)} is not one that this run asks for"
                )
        labels = ledger.labels + list(details.get("new_labels", ()))
        if event.kind == "add_class" or ledger.declared:
            _check_two(list(dict.fromkeys([*ledger.classes, *details.get("new_labels", ())])))
        elif event.kind == "tell" and len(labels) > 2:
            # A mistyped label that is corrected away leaves room for the real second class.
            codes = ledger.codes.copy()
            codes[event.rows] = event.codes
            _check_two([labels[code] for code in np.union1d(codes, book.pseudo_codes) if code >= 0])
        elif event.kind == "rename_class" and not isinstance(self._schedule.choice.model, str):
            names = [details["to"] if name == details["name"] else name for name in ledger.classes]
            if in_order(names) != names:
                raise FastalError("that name would swap the classes that the model tells apart")
        self._apply(event)

    def _apply(self, event: Event) -> None:
        self._book.apply(event)
        self._fitted = None

    def _advance(self) -> StageBook:
        """Take the run's steps until it needs labels, or is over and has its classifier."""
        book = self._book
        if not is_waiting(book, self._schedule) or self._lacks_classifier():
            self._data.require_pool()
        while not is_waiting(book, self._schedule):
            self._apply(next_event(book, self._schedule))
        while self._lacks_classifier():
            self._fitted = Outcome(book, self._schedule)
            if self._fitted.shortfall == REFUTED != book.ending:
                self._apply(new_event("verdict", ending=REFUTED, n_standing=0))
        return book

    def _lacks_classifier(self) -> bool:
        return bool(self._book.ending and self._book.n_labels and not self._fitted)

    def _outcome(self) -> Outcome:
        if not self._advance().n_labels:
            raise FastalError("there are no labels to predict from yet")
        self._fitted = self._fitted or Outcome(self._book, self._schedule)
        return self._fitted


def _check_two(classes: list[Any]) -> None:
    if len(classes) > 2:
        raise FastalError(
            f"StagedLearner takes two classes, not {classes}; Learner takes any number"
        )

"""The audit that users draw by hand: uniform rows that judge the model and never train it."""

from functools import partial
from typing import Any

import numpy as np

from ...errors import FastalError
from ...history.events import Event, new_event
from ...history.ledger import FREE, LABELLED, PENDING, SKIPPED, Ledger
from ..current import CurrentModel
from ..labelling import Labelling, loss_ranges, task_loss
from ..tasks import Regression
from .accuracy import Accuracy, class_figures, exact_interval, number_figures
from .cutoffs import Cutoffs
from .goals import percent


class UniformAudit:
    """The draws so far, and the labels that they last certified.

    The audit speaks for the rows that were free when it began, and can vouch only for those that
    every later draw could have reached too.
    """

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self.batches: list[np.ndarray] = []
        self.was_free = self.is_reachable = np.ones(ledger.n_rows, bool)
        self.n_models = 0
        """The models that there have been since the first answer. Any may be the one judged."""
        self.certificate: tuple[Event, Labelling] | None = None
        self.figures: dict[str, Any] | None = None
        """What `accuracy` found, until that is out of date."""

    @property
    def drawn(self) -> np.ndarray:
        """The audit's rows, in the order of drawing."""
        return np.concatenate([np.empty(0, np.int64), *self.batches])

    def apply(self, event: Event, model: CurrentModel) -> None:
        """Follow an event, before the ledger and the model do."""
        kind, rows, state, is_held = event.kind, event.rows, self.ledger.state, model.is_held
        if kind == "audit" and "for_goal" not in event.details and not is_held[rows].all():
            self.is_reachable = self.is_reachable & (state == FREE)
            self.was_free = self.was_free if self.batches else self.is_reachable
            self.batches.append(rows[~is_held[rows]])
            is_held[rows] = True
        elif kind == "add":
            is_covered = np.full(len(rows), not self.batches)
            self.was_free = np.append(self.was_free, is_covered)
            self.is_reachable = np.append(self.is_reachable, is_covered)
        elif kind == "certify" and len(rows):
            # Format 1 holds codes, which are targets whose classes are the labels.
            old = Labelling(event.codes, list(self.ledger.labels))
            self.certificate = event, Labelling.of(event) if event.arrays else old
        elif kind == "rename_class" and self.certificate:
            last, labelling = self.certificate
            self.certificate = last, labelling.renamed(event.details["name"], event.details["to"])
        elif kind == "drop_class" or self._is_correction(event, is_held):
            self.certificate = None
        if self.n_models:
            self.n_models += model.is_changed_by(event)
        elif kind == "tell" and is_held[rows].any():
            self.n_models = 1
        if kind in ("tell", "skip", "release", "withdraw") or model.is_changed_by(event):
            self.figures = None

    def _is_correction(self, event: Event, is_held: np.ndarray) -> bool:
        if event.kind not in ("tell", "withdraw"):
            return False
        before = self.ledger.codes[event.rows]
        is_new = before != event.codes if event.kind == "tell" else True
        return bool((is_held[event.rows] & (before >= 0) & is_new).any())

    def draw(self, n: int, seed: int) -> np.ndarray:
        """Give released rows of the audit, and then new ones, ``n`` in all."""
        state, drawn = self.ledger.state, self.drawn
        again = drawn[state[drawn] == FREE][:n]
        offered = np.setdiff1d(np.flatnonzero((state == FREE) & self.is_reachable), drawn, True)
        rng = np.random.default_rng([seed, len(drawn), 0, 1])
        fresh = offered[rng.choice(len(offered), min(n - len(again), len(offered)), replace=False)]
        return np.append(again, fresh)

    def risk(self, confidence: float) -> float:
        """Give the present model's share of the risk. The shares of all models sum to the whole."""
        number = max(self.n_models, 1)
        return (1 - confidence) / (number * (number + 1))

    def accuracy(self, model: CurrentModel, confidence: float) -> Accuracy:
        """Estimate how often the model is right about unlabelled rows."""
        self.figures = self.figures or self._measure(model)
        figures = dict(self.figures)
        right, n_skipped = figures.pop("right"), figures.pop("n_skipped")
        if right is None:
            return Accuracy(None, None, None, confidence, **figures)
        n_audited, n_unanswered = figures["n_audited"], figures["n_unanswered"]
        interval = exact_interval(right, n_unanswered, n_audited + n_unanswered, confidence)
        return Accuracy(right / (n_audited + n_skipped), *interval, confidence, **figures)

    def _measure(self, model: CurrentModel) -> dict[str, Any]:
        ledger, task = self.ledger, model.task
        # A batch that nobody has started on says nothing yet.
        started = [i for i, rows in enumerate(self.batches) if ledger.state[rows].max() > PENDING]
        drawn = self.drawn[: sum(map(len, self.batches[: max(started, default=-1) + 1]))]
        rows = np.sort(drawn[ledger.state[drawn] == LABELLED])
        if not len(rows):
            raise FastalError("there are no audit labels yet; call audit, and tell its labels")
        told, predicted = [ledger.labels[c] for c in ledger.codes[rows]], model.predict(rows)
        if isinstance(task, Regression):
            figures = number_figures(task, model.apply(np.asarray, rows), told)
        else:
            figures = class_figures(task, task.read_all(predicted.labels(task)), told)
        return {
            "right": float((1 - task_loss(task, predicted, told)).sum()) if task.has_loss else None,
            "n_skipped": int((ledger.state[drawn] == SKIPPED).sum()),
            "n_audited": len(rows),
            "n_unanswered": len(drawn) - len(rows),
            **figures,
        }

    def certify(
        self, model: CurrentModel, max_error: float, confidence: float
    ) -> tuple[Event, int | None, str]:
        """Give a "certify" event, any further audit labels that it needs, and a message."""
        ledger, drawn = self.ledger, self.drawn
        predicted, risks = model.predict_with_risks()
        population = np.flatnonzero(self.was_free if len(drawn) else ledger.state == FREE)
        ranked = population[np.argsort(risks[population], kind="stable")]
        rank = np.empty(ledger.n_rows, np.uint32)
        rank[ranked] = np.arange(len(ranked))
        is_open = (self.is_reachable & ~model.is_held & (ledger.state <= PENDING))[ranked]
        loss = partial(task_loss, model.task)
        losses = loss_ranges(loss, predicted.at(drawn), drawn, ledger.answers(), ledger.labels)
        test = Cutoffs(is_open, rank[drawn], losses, self.risk(confidence), predicted.least_loss)
        n_top = test.certified(max_error) if model.can_judge else 0
        rows = np.sort(ranked[:n_top][is_open[:n_top]])
        details = {"max_error": max_error, "confidence": confidence, "classes": predicted.classes}
        event = new_event("certify", rows, (), {"targets": predicted.targets[rows]}, **details)
        if not n_top:
            return event, *self._obstacle(model, test, max_error)
        share = len(rows) / (ledger.n_rows - ledger.count(LABELLED))
        message = (
            f"{len(rows):,} rows, {share:.0%} of the unlabelled ones, have at most "
            f"{percent(max_error)} errors, with {percent(confidence)} confidence."
        )
        return event, 0, message

    def repeats(self, event: Event) -> bool:
        """Tell whether a "certify" event says just what the last one did."""
        if self.certificate is None:
            return False
        last, labelling = self.certificate
        is_same = last.details == event.details and np.array_equal(last.rows, event.rows)
        return is_same and np.array_equal(labelling.targets, event.arrays["targets"])

    def _obstacle(
        self, model: CurrentModel, test: Cutoffs, max_error: float
    ) -> tuple[int | None, str]:
        states = self.ledger.state[self.drawn]
        if not model.can_judge:
            return None, "Nothing is certified: every training label is the same. Label more."
        if not test.is_open.any():
            return None, (
                "No unlabelled row is left to certify. The audit cannot vouch for rows that were "
                "pending, skipped or not yet added when it was drawn."
            )
        if n_out := int((states <= PENDING).sum()):
            return n_out, (
                f"Nothing is certified yet: {n_out:,} audit rows have no answer. Label them first; "
                "an audit hands out released ones again."
            )
        more, n_skipped = test.more_draws(max_error), int((states == SKIPPED).sum())
        skips = f" {n_skipped:,} skipped audit rows count as errors." if n_skipped else ""
        return more, test.why_not(max_error, more) + skips

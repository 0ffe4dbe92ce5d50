"""The audit that users draw by hand: uniform rows that judge the model and never train it."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ...errors import FastalError
from ...history.events import Event, new_event
from ...history.ledger import FREE, LABELLED, PENDING, SKIPPED
from ..current import CurrentModel
from ..labelling import Labelling, loss_ranges, task_loss
from ..tasks import Regression
from ..team import Team
from .accuracy import Accuracy, class_figures, exact_interval, number_figures
from .changes import Effect, Rule
from .cutoffs import Cutoffs
from .goals import percent

_WHY_ENDED = {
    "tell": "labels that were not asked for, or a new class, came after it was drawn",
    "hints": "the hints have changed since its answers, and may have learned them",
    "features": "the features have changed since its answers, and may have learned them",
    "add": "new hints came after its answers, and may have learned them",
    "doubt": "a labeller has been doubted since it was drawn",
}


class Certificate(NamedTuple):
    """A "certify" event, the labels that it vouches for, and the draws that it rests on."""

    event: Event
    labelling: Labelling
    drawn: np.ndarray


class UniformAudit:
    """The draws so far, and the labels that they last certified.

    The audit samples the rows that were free when it began (``was_free``). It certifies only those
    that every later draw could have reached too (``is_reachable``).
    """

    def __init__(self, model: CurrentModel, team: Team) -> None:
        self.model, self.team = model, team
        self.ledger = ledger = model.ledger
        self.batches: list[np.ndarray] = []
        self.was_free = self.is_reachable = np.ones(ledger.n_rows, bool)
        self.was_asked = np.zeros(ledger.n_rows, bool)
        """The rows that the learner chose itself, and so with no regard to the audit's answers."""
        self.is_seen = False
        """Whether any draw has an answer."""
        self.n_models = 0
        """How many models there have been since its first answer. Each takes a share of δ."""
        self.n_ended, self.why_ended = 0, ""
        self.certificate: Certificate | None = None
        self.figures: dict[str, Any] | None = None
        """What `accuracy` found, until that is out of date."""

    @property
    def drawn(self) -> np.ndarray:
        """The audit's rows, in the order of drawing."""
        return np.concatenate([np.empty(0, np.int64), *self.batches])

    def cases(self, event: Event) -> list[str]:
        """List the special cases in `RULES` that depend on this audit, for an event."""
        if event.kind not in ("tell", "withdraw"):
            return ["with hints"] if event.kind == "add" and event.arrays else []
        rows, is_held = event.rows, self.model.is_held[event.rows]
        before = self.ledger.codes[rows]
        is_replaced = (before >= 0) & (before != event.codes if event.kind == "tell" else True)
        is_drawn = is_held
        if self.certificate and is_replaced.any():  # its audit may have ended since
            is_drawn = is_held | np.isin(rows, self.certificate.drawn)
        found = {
            "training rows": (~is_held).any(),
            "audit corrected": (is_drawn & is_replaced).any(),
            "unasked rows": (~self.was_asked[rows] & (before < 0)).any(),
            "first use": self.ledger.new_classes(event.details.get("new_labels", ())),
        }
        return [case for case, applies in found.items() if applies]

    def apply(self, event: Event, rule: Rule) -> None:
        """Follow an event, before the ledger and the model do."""
        kind, rows, details, is_held = event.kind, event.rows, event.details, self.model.is_held
        if rule.uniform_finished == Effect.END:
            self.certificate = None
        effect = rule.uniform_running
        if effect == Effect.DISCARD and kind == "tell" and is_held[rows].any():
            is_out = self.ledger.state[np.setdiff1d(self.drawn, rows)] == PENDING
            effect = effect if is_out.any() else Effect.END
        if self.is_seen and effect == Effect.RETEST:
            self.n_models += 1
        elif (self.is_seen and effect == Effect.END) or (self.batches and effect == Effect.DISCARD):
            self._end(kind)
        elif not self.is_seen and kind == "tell" and is_held[rows].any():
            self.is_seen, self.n_models = True, self.n_models + 1
        if kind in ("ask", "audit"):
            self.was_asked[rows] = True
        if kind == "audit" and "for_goal" not in details and not is_held[rows].all():
            self.is_reachable = self.is_reachable & (self.ledger.state == FREE)
            self.was_free = self.was_free if self.batches else self.is_reachable
            self.batches.append(rows[~is_held[rows]])
            is_held[rows] = True
        elif kind == "add":
            is_covered = np.full(len(rows), not self.batches)
            self.was_free = np.append(self.was_free, is_covered)
            self.is_reachable = np.append(self.is_reachable, is_covered)
            self.was_asked = np.append(self.was_asked, np.zeros(len(rows), bool))
        elif kind == "certify" and len(rows) and self._stands(event):
            # Format 1 holds codes, which are targets whose classes are the labels.
            old = Labelling(event.codes, list(self.ledger.labels))
            labelling = Labelling.of(event) if event.arrays else old
            self.certificate = Certificate(event, labelling, self.drawn)
        elif kind == "rename_class" and self.certificate:
            labelling = self.certificate.labelling.renamed(details["name"], details["to"])
            self.certificate = self.certificate._replace(labelling=labelling)
        if kind in ("tell", "skip", "release", "withdraw") or rule.uniform_running:
            self.figures = None

    def _end(self, kind: str) -> None:
        """End the audit. Its labels then train the model."""
        self.batches, self.is_seen, self.n_ended = [], False, self.n_ended + 1
        self.was_free = self.is_reachable = np.ones(self.ledger.n_rows, bool)
        self.why_ended = _WHY_ENDED.get(kind, "the classes have changed since it was drawn")
        self.model.hold_none()

    def _stands(self, event: Event) -> bool:
        """Tell whether a "certify" event rests on the present draws and the present loss."""
        # Those of fastal 0.2 name no audit, and measured sets by their row-and-tag pairs.
        unnamed = None if self.ledger.kind.takes_sets else 0
        return event.details.get("audit", unnamed) == self.n_ended

    @property
    def ended(self) -> str:
        """Say why the last audit no longer counts, unless another has begun."""
        if self.batches or not self.n_ended:
            return ""
        return f"The last audit no longer counts: {self.why_ended}. Draw a new one."

    def answered(self) -> np.ndarray:
        """List the drawn rows that have an answer that is not in doubt, in the pool's order."""
        rows = self.drawn[self.ledger.state[self.drawn] == LABELLED]
        return np.setdiff1d(rows, self.team.unchecked()) if len(rows) else rows

    def released(self) -> np.ndarray:
        """List the drawn rows that were released, and need to be handed out again."""
        drawn = self.drawn
        return drawn[self.ledger.state[drawn] == FREE]

    def draw(self, n: int, seed: int) -> np.ndarray:
        """Give released rows of the audit, and then new ones, ``n`` in all."""
        state, drawn = self.ledger.state, self.drawn
        again = self.released()[:n]
        offered = np.setdiff1d(np.flatnonzero((state == FREE) & self.is_reachable), drawn, True)
        rng = np.random.default_rng([seed, len(drawn), 0, 1])
        fresh = offered[rng.choice(len(offered), min(n - len(again), len(offered)), replace=False)]
        return np.append(again, fresh)

    def delta(self, confidence: float) -> float:
        """Give δ for the present model: the j-th gets (1 - confidence) / (j·(j + 1))."""
        number = self.n_models + (not self.is_seen)
        return (1 - confidence) / (number * (number + 1))

    def accuracy(self, confidence: float) -> Accuracy:
        """Estimate how often the model is right about unlabelled rows."""
        self.figures = self.figures or self._measure()
        figures = dict(self.figures)
        right, n_skipped = figures.pop("right"), figures.pop("n_skipped")
        if right is None:
            return Accuracy(None, None, None, confidence, **figures)
        n_audited, n_unanswered = figures["n_audited"], figures["n_unanswered"]
        low, high = exact_interval(right, n_unanswered, n_audited + n_unanswered, confidence)
        # Rows that no draw could reach, such as added ones, may be all wrong or all right.
        is_reached = self.was_free[self.ledger.state != LABELLED]
        share = float(is_reached.mean()) if len(is_reached) else 1.0
        low, high = share * low, share * high + (1 - share)
        return Accuracy(right / (n_audited + n_skipped), low, high, confidence, **figures)

    def _measure(self) -> dict[str, Any]:
        ledger, task = self.ledger, self.model.task
        # A batch that nobody has started on says nothing yet.
        started = [i for i, rows in enumerate(self.batches) if ledger.state[rows].max() > PENDING]
        drawn = self.drawn[: sum(map(len, self.batches[: max(started, default=-1) + 1]))]
        rows = self.answered()
        if not len(rows):
            raise FastalError(
                self.ended or "there are no audit labels yet; call audit, and tell its labels"
            )
        given, predicted = [ledger.labels[c] for c in ledger.codes[rows]], self.model.predict(rows)
        if isinstance(task, Regression):
            figures = number_figures(task, self.model.apply(np.asarray, rows), given)
        else:
            figures = class_figures(task, task.read_all(predicted.labels(task)), given)
        return {
            "right": float((1 - task_loss(task, predicted, given)).sum())
            if task.has_loss
            else None,
            "n_skipped": int((ledger.state[drawn] == SKIPPED).sum()),
            "n_audited": len(rows),
            "n_unanswered": len(drawn) - len(rows),
            **figures,
        }

    def certify(self, max_error: float, confidence: float) -> tuple[Event, int | None, str]:
        """Give a "certify" event, any further audit labels that it needs, and a message."""
        ledger, drawn = self.ledger, self.drawn
        predicted, risks = self.model.predict_with_risks()
        population = np.flatnonzero(self.was_free if len(drawn) else ledger.state == FREE)
        ranked = population[np.argsort(risks[population], kind="stable")]
        rank = np.empty(ledger.n_rows, np.uint32)
        rank[ranked] = np.arange(len(ranked))
        is_open = (self.is_reachable & ~self.model.is_held & (ledger.state <= PENDING))[ranked]
        loss = partial(task_loss, self.model.task)
        losses = loss_ranges(
            loss, predicted.at(drawn), drawn, self.team.trusted_answers(), ledger.labels
        )
        test = Cutoffs(is_open, rank[drawn], losses, self.delta(confidence), predicted.least_loss)
        n_top = test.certified(max_error) if self.model.can_judge else 0
        rows = np.sort(ranked[:n_top][is_open[:n_top]])
        details = {"max_error": max_error, "confidence": confidence, "classes": predicted.classes}
        details["audit"] = self.n_ended
        event = new_event("certify", rows, (), {"targets": predicted.targets[rows]}, **details)
        if not n_top:
            return event, *self._obstacle(test, max_error)
        share = len(rows) / (ledger.n_rows - ledger.count(LABELLED))
        message = (
            f"{len(rows):,} rows, {share:.0%} of the unlabelled ones, have at most "
            f"{percent(max_error)} errors, with {percent(confidence)} confidence."
        )
        return event, 0, message

    def summary(self, fit: bool) -> dict[str, Any]:
        """Describe the audit as plain values. Without ``fit``, no model is fitted for that."""
        n_audited, accuracy, certified = len(self.answered()), None, None
        if self.figures or (fit and n_audited and len(self.model.training.rows)):
            accuracy = vars(self.accuracy(0.95))
        if self.certificate:
            event = self.certificate.event
            certified = {name: event.details[name] for name in ("max_error", "confidence")}
            certified["n_rows"] = int((self.ledger.state[event.rows] != LABELLED).sum())
        return {"n_audited": n_audited, "accuracy": accuracy, "certified": certified}

    def repeats(self, event: Event) -> bool:
        """Tell whether a "certify" event says just what the last one did."""
        if self.certificate is None:
            return False
        last, labelling, _ = self.certificate
        is_same = last.details == event.details and np.array_equal(last.rows, event.rows)
        return is_same and np.array_equal(labelling.targets, event.arrays["targets"])

    def _obstacle(self, test: Cutoffs, max_error: float) -> tuple[int | None, str]:
        states = self.ledger.state[self.drawn]
        if not self.model.can_judge:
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
        if n_in_doubt := int(np.isin(self.drawn, self.team.unchecked()).sum()):
            return n_in_doubt, (
                f"Nothing is certified yet: {n_in_doubt:,} audit rows have only an answer that is "
                "in doubt. Have someone else label them."
            )
        more, n_skipped = test.more_draws(max_error), int((states == SKIPPED).sum())
        skips = f" {n_skipped:,} skipped audit rows count as errors." if n_skipped else ""
        return more, f"{self.ended} {test.why_not(max_error, more)}{skips}".lstrip()

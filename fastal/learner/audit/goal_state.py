"""The goal and its audit, worked out from the events alone, with no model."""

from typing import Any, NamedTuple

import numpy as np

from ...errors import FastalError
from ...history.events import Event
from ...history.ledger import FREE, LABELLED, Ledger
from ..labelling import Labelling, loss_ranges
from ..tasks import Task, make_task
from ..team import Team
from .changes import Effect, Rule
from .evidence import least_excess
from .goals import ErrorGoal, Goal, RecallGoal, make_goal
from .weighted import WeightedAudit, delta_share

NO_GOAL = {"max_error": None, "confidence": 0.95, "find": None, "recall": None, "tolerance": None}


class Seal(NamedTuple):
    """What a sealed audit proved: at level δ, the ``rows`` have less loss than ``excess``."""

    rows: np.ndarray
    excess: float
    delta: float


class GoalState:
    """A goal, its latest audit, and the predictions that were made for the rows handed out."""

    def __init__(self, ledger: Ledger, team: Team, task: Task) -> None:
        self.ledger, self.team, self.task = ledger, team, task
        self.settings: dict[str, Any] = NO_GOAL
        self.goal: Goal | None = None
        self._audit: WeightedAudit | None = None
        self._suspended_at: int | None = None
        self.seal: Seal | None = None
        self.n_audits = self.n_drawn = 0
        self.n_labels_before_change = 0
        """The labels that there were when rows or a class were last added."""
        self.forecasts: list[Event] = []
        """The batches since the loss last changed its meaning, with their predictions."""
        self.estimates: list[list[float]] = []
        self.expected_total: int | None = None
        """The number of labels at which the latest plan expected to be done."""
        self.careless: str | None = None
        """The labeller, if any, who gave too many unlikely labels as of the latest batch."""
        self._is_met: bool | None = None

    @property
    def audit(self) -> WeightedAudit | None:
        """The latest audit, unless it has ended or a class that came during it is still there."""
        start, late = self._suspended_at, self.team.late.relevant()
        if start is not None and any(one.noticed >= start for one in late):
            return None
        return self._audit

    def checked(self, **given: Any) -> dict[str, Any]:
        """Check the arguments of `Learner.set_goal`, and fill in their defaults."""
        task = make_task(self.task.name, given["find"], given["tolerance"])
        goal = make_goal(task, given["max_error"], given["recall"], given["confidence"])
        if goal is None and given["confidence"] != NO_GOAL["confidence"]:
            raise FastalError("a confidence belongs to a goal", max_error="set one")
        settings = {**NO_GOAL, **(goal.settings() if goal else {})}
        find, declared = settings["find"], self.ledger.declared
        if find is not None and declared is not None and find not in declared:
            raise FastalError(f"the class to find, {find!r}, is not among the classes {declared}")
        return settings

    def _set(self, settings: dict[str, Any]) -> None:
        self.settings, self.expected_total = settings, None
        self.task = task = make_task(self.task.name, settings["find"], settings["tolerance"])
        self.goal = make_goal(task, *(settings[k] for k in ("max_error", "recall", "confidence")))
        self.team.late.sought = settings["find"]

    def cases(self, event: Event, late_classes: list[Any]) -> list[str]:
        """List the special cases in `RULES` that depend on the goal, for an event."""
        kind, details, find = event.kind, event.details, self.settings["find"]
        if late_classes:
            return ["late class" if find in (None, *late_classes) else "in a search"]
        if kind == "goal" and details["tolerance"] != self.settings["tolerance"]:
            return ["another tolerance"]
        if kind == "goal":
            old, new = ((own["find"], own["max_error"] is None) for own in (self.settings, details))
            return ["another loss"] * (old != new)
        if kind != "rename_class":
            return []
        if find == details["to"]:
            return ["of the sought"]
        if self.ledger.new_classes([self.task.label_of([details["to"]])]):
            return []
        if find is not None:
            return ["of the sought" if find == details["name"] else "in a search"]
        return ["merge of tags" if self.task.takes_sets else "merge"]

    def apply(self, event: Event, rule: Rule) -> None:
        """Follow an event, after the team and before the ledger."""
        kind, effect = event.kind, rule.goal_running
        if rule.goal_finished != effect and self.is_audited():
            effect = rule.goal_finished
        if effect == Effect.END:
            self._audit = self.seal = self._suspended_at = None
        elif effect == Effect.SUSPEND and self._suspended_at is None:
            self._suspended_at = len(self.ledger.events)
        elif effect == Effect.SEAL and self.audit and not self.seal:
            excess, delta = self.excess(self.audit.frozen), self.delta(self.n_audits)
            self.seal = Seal(self._unanswered(), excess, delta)
        if kind == "freeze":
            is_in_reach = self.ledger.state == FREE
            is_in_reach[np.intersect1d(event.arrays["unchecked"], self.team.unchecked())] = True
            is_in_reach[self.team.skipped()] = False
            self._audit = WeightedAudit(Labelling.of(event), is_in_reach)
            self.n_audits += 1
        elif self._audit:
            self._audit.apply(event)
        has_new_loss = effect == Effect.END and kind == "goal"
        self._follow_forecasts(event, has_new_loss, effect == Effect.SUSPEND)
        if kind == "goal":
            self._set(event.details)
        elif kind == "rename_class" and event.details["name"] == self.settings["find"]:
            self._set({**self.settings, "find": event.details["to"]})
        self._is_met = None

    def _follow_forecasts(self, event: Event, has_new_loss: bool, has_new_class: bool) -> None:
        kind, details = event.kind, event.details
        self.n_drawn += len(event.arrays.get("drawn", ()))
        if has_new_loss:
            self.estimates = []
        if has_new_loss or has_new_class or kind in ("rename_class", "drop_class", "features"):
            self.forecasts = []
        elif "risks" in event.arrays:
            self.forecasts.append(event)
            self.estimates.append([details["n_labels"], details["estimate"]])
            self.expected_total, self.careless = details["expected_total"], details.get("careless")
        if has_new_class or kind in ("add", "doubt"):
            self.expected_total = self.careless = None
        if kind == "add":
            self.n_labels_before_change = self.ledger.count(LABELLED)
        elif has_new_class:
            firsts = [late.first_use.n_labels for late in self.team.late.relevant()]
            self.n_labels_before_change = max([self.n_labels_before_change, *firsts])

    @property
    def is_met(self) -> bool:
        """Whether the goal is proved."""
        if self._is_met is None:
            self._is_met = self.goal is not None and (self._is_certain() or self.is_audited())
        return self._is_met

    def _is_certain(self) -> bool:
        """Tell whether the goal would hold even if every row without an answer were wrong."""
        n_open = self.ledger.n_rows - self.ledger.count(LABELLED) + len(self.team.unchecked())
        return n_open < least_excess(self.allowed(), 1)

    def is_audited(self) -> bool:
        """Tell whether the audit proves the goal."""
        if not (self.goal and self.audit):
            return False
        excess = self.excess(self.audit.frozen) - self._n_overruled()
        draws, delta = self.audit.draws(*self.losses()), self.delta(self.n_audits)
        if self.seal:
            n_uncovered = len(np.setdiff1d(self._unanswered(), self.seal.rows, assume_unique=True))
            holds = excess - n_uncovered >= self.seal.excess and delta >= self.seal.delta
        else:
            holds = excess > 0 and draws.rule_out(excess, delta)
        # Evidence for a loss below 0 means that labels show more errors than the audit allowed.
        return holds and not draws.rule_out(0, delta)

    def can_go_on(self) -> bool:
        """Tell whether the audit can take more draws: it is not sealed, and no labels refute it."""
        if not self.audit or self.seal:
            return False
        return not self.audit.draws(*self.losses()).rule_out(0, self.delta(self.n_audits))

    def _unanswered(self) -> np.ndarray:
        """List the rows that have no trusted answer."""
        return np.union1d(np.flatnonzero(self.ledger.state != LABELLED), self.team.unchecked())

    def _n_overruled(self) -> int:
        """Count the frozen labels that only a doubted person has replaced, perhaps wrongly."""
        rows = self.team.unchecked()
        if not (self.audit and isinstance(self.goal, ErrorGoal) and len(rows)):
            return 0
        frozen, task = self.audit.frozen, self.goal.task
        rows = rows[rows < len(frozen.targets)]
        given = Labelling.from_answers(task, self.ledger, rows, self.ledger.classes).targets
        differs = frozen.at(rows).among(task, self.ledger.classes).targets != given
        return int(differs.any(axis=tuple(range(1, differs.ndim))).sum())

    def unchecked_finds(self) -> np.ndarray:
        """List the rows of the sought class whose label is in doubt."""
        rows = self.team.unchecked()
        if not isinstance(self.goal, RecallGoal):
            return rows[:0]
        return rows[self.ledger.codes[rows] == self.ledger.code(self.goal.task.target)]

    def allowed(self) -> float:
        """Give the total loss that the goal allows. A find in doubt adds nothing until checked."""
        assert self.goal
        return self.goal.allowed(self.ledger) - self.goal.reward * len(self.unchecked_finds())

    def delta(self, number: int) -> float:
        """Give δ for the audit with this number, from 1."""
        assert self.goal
        return (1 - self.goal.confidence) * delta_share(number)

    def excess(self, labelling: Labelling) -> float:
        """Give the least loss that would miss the goal."""
        return least_excess(self.allowed(), labelling.least_loss)

    def losses(self) -> tuple[np.ndarray, np.ndarray]:
        """List the rows out of the audit's reach, and their `loss_ranges` by trusted answers."""
        assert self.goal and self.audit
        ledger, audit, answers = self.ledger, self.audit, self.team.trusted_answers()
        rows = audit.out_of_reach()
        losses = np.where(np.isin(rows, answers.rows)[:, None], np.zeros(2), np.nan)
        # A row that no draw could reach adds no evidence, whatever its loss.
        places = np.flatnonzero(audit.n_reached[rows])
        predicted = audit.frozen.at(rows[places])
        losses[places] = loss_ranges(
            self.goal.losses, predicted, rows[places], answers, ledger.labels
        )
        if isinstance(self.goal, RecallGoal) and self.team.late:
            # A find that a late class has undone still counts against the draw that made it.
            old = ledger.answers().take(self.team.late.is_outdated(ledger.answers()))
            finds = old.rows[old.codes == ledger.code(self.goal.task.target)]
            losses[:, 1] = np.maximum(losses[:, 1], np.isin(rows, finds))
        return rows, losses

    def to_check(self) -> np.ndarray:
        """List the rows with only a doubted label that the goal waits for."""
        if not (self.goal and self.team.has_doubts) or self.is_met:
            return np.empty(0, np.int64)
        unchecked = self.team.unchecked()
        if self.audit:
            unchecked = np.intersect1d(unchecked, self.audit.out_of_reach())
        elif self.ledger.count(FREE):
            unchecked = unchecked[:0]
        return np.setdiff1d(np.union1d(unchecked, self.unchecked_finds()), self.team.skipped())

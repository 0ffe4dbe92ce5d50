"""The next batch towards a goal: training rows, or an audit's, whichever plan is cheaper."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ...errors import FastalError
from ...history.events import Event, new_event
from ...history.ledger import FREE, LABELLED, PENDING
from ..current import CurrentModel
from ..labelling import Labelling
from ..suspects import careless_labeller
from .calibration import Calibration, calibrate
from .evidence import least_excess
from .goal_state import GoalState
from .goals import RecallGoal
from .plan import Plan, PlanInputs, cheapest_plan, draw
from .record import track_record

N_SAMPLED = 20_000
"""The rows that a plan looks at: enough for a hundred errors at a rate of one in 200."""

OPTIMISM, OPTIMISM_DRAWS = 0.75, 200
"""Plans scale risks by 1 - (1 - OPTIMISM)·exp(-draws / OPTIMISM_DRAWS). Only draws show how often
sure rows are wrong, and starting too soon is cheap, since an audit corrects the errors it finds."""

CORRECTABLE = 0.3
"""That discount is at most this times the labels so far: about the errors that as many labels again
would correct. In a large pool that is next to nothing."""

RESTART_SAVING = 0.75
"""A new audit must look this much cheaper than going on, as its plan is the less certain."""

LEAST_TRAINING = 0.2
"""Train on at least this share of the labels that the plan still needs, counted since rows or a
class were last added, as a model with fewer is overconfident. It is also the smallest batch."""

MOST_RANDOM = 100
"""So many random rows are likely to show a new class that 2% of the pool has."""

LEAST_EXCESS = 0.01
"""Plans divide by the loss that is allowed, which skips may have used up."""

LEAST_DRAWS = 10
"""An audit's last few draws would otherwise each take a round of their own."""

HALF_LIFE = 0.3
"""A prediction's weight in the calibration halves when the labels have grown by this share."""


class PlanOption(NamedTuple):
    """One way to go on, by continuing the audit or starting a new one, and its plan."""

    plan: Plan
    loss_left: float
    """The loss that the rows in reach are expected to have."""
    riskiest: np.ndarray = np.empty(0, np.int64)
    awaited: np.ndarray = np.empty(0, np.int64)
    """Rows out of the audit's reach, which count as wrong until they are answered."""
    least_exposure: float = 0.0
    """The exposure that new draws must add up to, even if none of them is wrong."""

    @property
    def n_labels(self) -> float:
        """The labels that are left, the awaited ones included."""
        return self.plan.n_labels + len(self.awaited)


class BatchPlanner:
    """The choice of one batch, for a goal that is not yet met."""

    def __init__(
        self, goal_state: GoalState, model: CurrentModel, rng: np.random.Generator, by: str | None
    ) -> None:
        assert goal_state.goal
        self.goal_state, self.goal, self.ledger = goal_state, goal_state.goal, goal_state.ledger
        self.model, self.rng, self.by = model, rng, by
        self.skipped = goal_state.team.skipped()
        n_lost = len(np.intersect1d(self.skipped, goal_state.unchecked_finds()))
        self._allowed = self.goal.allowed(self.ledger) - self.goal.reward * n_lost

    def events(self, n: int) -> Iterator[Event]:
        """Yield any "freeze" that is due, to be applied at once, and then any batch."""
        goal_state, ledger, is_find = (
            self.goal_state,
            self.ledger,
            isinstance(self.goal, RecallGoal),
        )
        self._check_skips(is_find)
        if not self.model.can_judge or (is_find and not self.goal.allowed(ledger)):
            rows = self.model.batch(n, self.rng)
            yield from self._batch("ask", rows if len(rows) else ledger.rows(FREE)[:n])
            return
        current = self._plan_to_continue() if goal_state.can_go_on() else None
        # Finding a class leaves nothing to freeze anew, unless rows have been added.
        restart = (
            None
            if is_find and current and not self._unassigned(current).size
            else self._plan_to_restart()
        )
        if restart and (current is None or self._should_restart(restart, current)):
            if n_more := self._training_wanted(restart.plan):
                yield from self._batch("ask", self._training_batch(min(n, n_more)), restart)
                return
            yield self._freeze()
            current = self._plan_to_continue()
        if current:
            yield from self._audit(n, current)

    def _training_batch(self, n: int) -> np.ndarray:
        """Choose by the model, or at random while it knows nothing of a class that was added."""
        late = [one.name for one in self.goal_state.team.late.relevant()]
        n_since = self.ledger.count(LABELLED) - self.goal_state.n_labels_before_change
        if n_since < MOST_RANDOM and not all(self.ledger.class_counts[name] for name in late):
            free = self.model.rows(FREE)
            return self.rng.choice(free, min(n, len(free)), replace=False)
        return self.model.batch(n, self.rng, is_fitted=True)

    def _unassigned(self, current: PlanOption) -> np.ndarray:
        """List the awaited rows that nobody has been asked for: released or added ones."""
        return current.awaited[self.ledger.state[current.awaited] == FREE]

    def _should_restart(self, restart: PlanOption, current: PlanOption) -> bool:
        # The old audit needs a label for each added row, while a new one could just sample them.
        n_unassigned = len(self._unassigned(current))
        n_draws = restart.plan.n_labels - restart.plan.n_chosen
        return 0 < n_draws < n_unassigned or restart.n_labels < RESTART_SAVING * current.n_labels

    def _training_wanted(self, plan: Plan) -> int:
        """Count the training rows to hand out before an audit begins."""
        least = math.ceil(LEAST_TRAINING * plan.n_labels)
        n_more = max(plan.n_chosen - self.ledger.count(PENDING), 0)
        n_labels = self.ledger.count(LABELLED) - self.goal_state.n_labels_before_change
        # A few rows are as well corrected in the audit's first batch, which saves a round.
        is_due = n_more >= least or n_labels < least
        return max(n_more, least) if is_due and self.model.has_rows_to_ask() else 0

    def _check_skips(self, is_find: bool) -> None:
        n_skipped, allowed = len(self.skipped), self._allowed
        can_grow = is_find and (self.ledger.count(FREE) or self.ledger.count(PENDING))
        if n_skipped > allowed + 1e-9 and not can_grow:
            raise FastalError(
                f"the goal is out of reach: {n_skipped:,} skipped rows count against it, and it "
                f"allows {int(allowed):,}. Release and label some, or set an easier goal"
            )

    @cached_property
    def _calibration(self) -> Calibration:
        record = track_record(self.goal_state)
        growth = np.log(self.ledger.count(LABELLED) / record.n_labels.clip(1)).clip(0)
        return calibrate(record.risks, record.losses, 0.5 ** (growth / np.log1p(HALF_LIFE)))

    def _predict(self, rows: np.ndarray, frozen: Labelling | None) -> tuple[Labelling, np.ndarray]:
        """Give the labels of some sorted rows, frozen or else the model's, and their raw risks."""
        classes, targets, risks = self.model.training.classes, [], []
        for block, outputs in self.model.outputs_by_block(rows):
            own = frozen.at(block) if frozen else Labelling(self.goal.decide(outputs), classes)
            targets.append(own.targets)
            risks.append(self.goal.risks(own, outputs, classes))
        return Labelling(np.concatenate(targets), own.classes), np.concatenate(risks)

    def _sample(self, rows: np.ndarray) -> np.ndarray:
        if len(rows) <= N_SAMPLED:
            return rows
        return np.sort(self.rng.choice(rows, N_SAMPLED, replace=False, shuffle=False))

    def _plan_to_restart(self) -> PlanOption | None:
        """Plan to train some more and start a new audit, if any row is left for that."""
        goal_state = self.goal_state
        is_open = self.ledger.state == FREE
        is_open[goal_state.team.unchecked()] = True
        is_open[self.skipped] = False
        rows = np.flatnonzero(is_open)
        if not len(rows):
            return None
        predicted, risks = self._predict(self._sample(rows), None)
        risks = self._calibration(risks)
        now = self._situation(
            risks, len(rows), predicted, -np.log(goal_state.delta(goal_state.n_audits + 1))
        )
        loss_left, pending = float(risks.mean() * len(rows)), self.ledger.rows(PENDING)
        return PlanOption(cheapest_plan(now), loss_left, awaited=pending)

    def _plan_to_continue(self) -> PlanOption:
        """Plan to finish the audit, supposing that the awaited rows turn out right."""
        goal_state, audit = self.goal_state, self.goal_state.audit
        assert audit
        rows, (taken, losses) = audit.in_reach(), goal_state.losses()
        is_awaited = np.isnan(losses[:, 0]) & ~np.isin(taken, self.skipped)
        losses[is_awaited], awaited = 0, taken[is_awaited]
        losses[is_awaited & np.isin(taken, goal_state.unchecked_finds())] = 1
        evidence = audit.draws(taken, losses).log_evidence(self._excess(audit.frozen))
        wanted = -np.log(goal_state.delta(goal_state.n_audits))
        if evidence.max() >= wanted or not len(rows):
            return PlanOption(Plan(0, 0, 0, 1), 0.0, awaited=awaited)
        sample = self._sample(rows)
        risks = self._frozen_risks(sample)
        now = self._situation(risks, len(rows), audit.frozen, wanted - evidence[-1])
        return PlanOption(
            cheapest_plan(now._replace(exposure=audit.exposures.sum())),
            float(risks.mean() * len(rows)),
            sample[np.argsort(-risks, kind="stable")],
            awaited,
            now.evidence_wanted / now.excess,
        )

    def _excess(self, predicted: Labelling) -> float:
        """Give the least loss that would miss the goal, once the finds in doubt are confirmed."""
        return least_excess(self._allowed, predicted.least_loss)

    def _frozen_risks(self, rows: np.ndarray) -> np.ndarray:
        assert self.goal_state.audit
        return self._calibration(self._predict(rows, self.goal_state.audit.frozen)[1])

    def _situation(
        self, risks: np.ndarray, n_rows: int, predicted: Labelling, wanted: float
    ) -> PlanInputs:
        excess = self._excess(predicted) - len(self.skipped)
        excess = max(excess, predicted.least_loss, LEAST_EXCESS)
        discount = (1 - OPTIMISM) * np.exp(-self.goal_state.n_drawn / OPTIMISM_DRAWS)
        correctable = CORRECTABLE * self.ledger.count(LABELLED)
        risks = risks * (1 - min(discount, correctable / (risks.mean() * n_rows)))
        severity = self._calibration.severity
        return PlanInputs(risks, n_rows, severity, excess, self.goal.reward, wanted)

    def _audit(self, n: int, option: PlanOption) -> Iterator[Event]:
        """Hand out the audit's unassigned rows, or else its riskiest rows and then new draws."""
        audit, plan, state = self.goal_state.audit, option.plan, self.ledger.state
        assert audit
        unassigned = self._unassigned(option)
        if len(unassigned) or not plan.n_labels:
            yield from self._batch("audit", unassigned[:n], option if plan.n_labels else None)
            return
        n_chosen = min(n, plan.n_chosen)
        # In a search, the policy ranks the remaining rows better than the risks do.
        is_find = isinstance(self.goal, RecallGoal)
        chosen = self.model.batch(n_chosen, self.rng) if is_find else option.riskiest[:n_chosen]
        n_drawn = min(n - len(chosen), int(plan.n_labels) - len(chosen) + LEAST_DRAWS)
        rows = np.setdiff1d(audit.in_reach(), chosen, assume_unique=True)
        drawn, exposures, stakes = draw(rows, self._frozen_risks, plan, n_drawn, self.rng)
        # Draws beyond these are needed only if some of these are wrong.
        n_needed = int(np.searchsorted(exposures.cumsum(), option.least_exposure)) + 1
        kept = slice(max(n_needed, LEAST_DRAWS))
        arrays = {"drawn": drawn[kept], "exposures": exposures[kept], "stakes": stakes[kept]}
        rows = np.append(chosen, drawn[kept])
        # A row that has a doubted label waits for a review instead.
        yield from self._batch("audit", rows[state[rows] == FREE], option, chosen=chosen, **arrays)

    def _batch(
        self, kind: str, rows: np.ndarray, option: PlanOption | None = None, **arrays: np.ndarray
    ) -> Iterator[Event]:
        """Yield a batch's event, with what the model predicts before it has seen the answers."""
        details: dict[str, Any] = {"by": self.by, "for_goal": True}
        if len(rows) and option:
            audit = self.goal_state.audit if "stakes" in arrays else None
            predicted, risks = self._predict(np.sort(rows), audit.frozen if audit else None)
            back, n_labels = rows.argsort().argsort(), self.ledger.count(LABELLED)
            arrays |= {"targets": predicted.targets[back], "risks": risks[back]}
            details |= {
                "classes": predicted.classes,
                "n_labels": n_labels,
                "expected_total": n_labels + round(option.n_labels),
                "estimate": self.goal.estimate(option.loss_left, self.ledger),
            }
            if name := careless_labeller(self.model, self.goal_state.team):
                details["careless"] = name
        if len(rows) or arrays:
            yield new_event(kind, rows, (), arrays, **details)

    def _freeze(self) -> Event:
        """Fix the label that each row will get unless a trusted person gives it one."""
        ledger, task, rows = self.ledger, self.goal.task, self.goal_state.team.unchecked()
        if isinstance(self.goal, RecallGoal):
            frozen = Labelling(np.zeros(ledger.n_rows, np.int8), [])
        else:
            frozen = self.model.predict().among(task, ledger.classes)
            frozen.targets[rows] = Labelling.from_answers(
                task, ledger, rows, frozen.classes
            ).targets
        arrays = {"targets": frozen.targets, "unchecked": rows}
        return new_event("freeze", arrays=arrays, classes=frozen.classes)

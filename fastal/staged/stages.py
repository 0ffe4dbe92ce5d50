"""The state of a staged run, as its events imply it."""

from dataclasses import dataclass, replace

import numpy as np

from ..history.events import Event
from ..history.ledger import FREE, LABELLED, PENDING, SKIPPED, Ledger

# Why a run ended. Saved events hold these words.
STOPPED, SPENT, REFUTED = "stopped", "the budget ran out", "the labels refute the model"


@dataclass(frozen=True)
class Stage:
    """A finished stage.

    Attributes
    ----------
    level : int
        The paper's ℓ.
    epsilon : float
        The D at which the design stopped.
    n_pool : int
        The rows that were undecided when the stage began.
    n_queried : int
        The labels that it used, with those that checked its pseudo-labels.
    n_eliminated : int
        The rows that it pseudo-labelled.
    """

    level: int
    epsilon: float
    n_pool: int
    n_queried: int
    n_eliminated: int


class StageBook:
    """Finished stages, and the open rows. Counts are kept so that small batches cost little.

    "design" opens a stage's rows, and "close" pseudo-labels
    others. Under the sharp schedule, each "check" then opens some pseudo-labelled rows, until a
    "verdict" lets the stage stand or ends the run. A "restart" takes all pseudo-labels back, as
    the run moves to another model.
    """

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self.stages: list[Stage] = []
        self.stage_of = np.full(ledger.n_rows, -1, np.int16)
        """The place in `stages` of the stage that designed or eliminated each row."""
        self.is_wanted = np.zeros(ledger.n_rows, bool)
        """Whether a design or a check has ever held the row."""
        self.pseudo_codes = np.full(ledger.n_rows, -1, np.int32)
        self.request: Event | None = None
        """The open check, or the open design with any top-ups joined on."""
        self.checks: list[Event] = []
        self.n_standing = 0
        """The number of stages whose pseudo-labels may be handed out."""
        self.first_total = 0.0
        """The sum of D² over the first design that has any rows."""
        self.next_size = 0
        """The labels that the sharp schedule plans for its next stage."""
        self.ending = ""
        self.is_void = self.has_restarted = False
        self._has_closed_on_skips = False
        self.n_unanswered = self.n_unasked = 0
        self._is_open = np.zeros(ledger.n_rows, bool)
        self._cursor = 0  # no row of the request before this one is free

    @property
    def n_labels(self) -> int:
        """The number of labelled rows."""
        return self.ledger.count(LABELLED)

    @property
    def is_checking(self) -> bool:
        """Whether the last stage waits for its verdict."""
        return self.n_standing < len(self.stages) and not self.ending

    @property
    def has_skips(self) -> bool:
        """Whether a row is skipped, or was when a stage or a check drew its conclusions.

        People tend to skip one class more than the other, which biases every fit.
        """
        return self._has_closed_on_skips or bool(self.ledger.count(SKIPPED))

    def offered(self) -> np.ndarray:
        """List the undecided rows that are in no design."""
        return np.flatnonzero(self.stage_of < 0)

    def queried(self) -> np.ndarray:
        """List the open request's labelled rows, in the pool's order."""
        rows = np.empty(0, np.int64) if self.request is None else self.request.rows
        return np.sort(rows[self.ledger.state[rows] == LABELLED])

    def pseudo_labelled(self) -> np.ndarray:
        """List the rows whose pseudo-labels may be handed out."""
        return np.flatnonzero((self.pseudo_codes >= 0) & (self.stage_of < self.n_standing))

    def has_both_classes(self) -> bool:
        """Tell whether two classes have a label."""
        return sum(count > 0 for count in self.ledger.class_counts.values()) > 1

    def signs(self, codes: np.ndarray) -> np.ndarray:
        """Turn codes into +1 for the second class, and -1 for the first."""
        return np.where(codes == self.ledger.class_codes()[-1], 1.0, -1.0)

    def codes(self, scores: np.ndarray) -> np.ndarray:
        """Give the second class's code where a score is positive, and else the first's."""
        codes = self.ledger.class_codes()
        return np.where(scores > 0, codes[-1], codes[0])

    def next_free(self, n: int) -> np.ndarray:
        """List the first ``n`` free rows of the open request."""
        n = min(n, self.n_unasked)
        if self.request is None or not n:
            return np.empty(0, np.int64)
        rows = self.request.rows[self._cursor : self._cursor + n]
        if len(rows) == n and (self.ledger.state[rows] == FREE).all():
            self._cursor += n
            return rows
        places = np.flatnonzero(self.ledger.state[self.request.rows] == FREE)[:n]
        self._cursor = int(places[-1]) + 1
        return self.request.rows[places]

    def apply(self, event: Event) -> None:
        """Apply an event, here and to the ledger."""
        steps = {
            "design": self._design,
            "close": self._close,
            "check": self._check,
            "verdict": self._verdict,
            "restart": self._restart,
        }
        if event.kind in steps:
            self.ledger.apply(event)
            steps[event.kind](event)
        else:
            self._follow_labels(event)

    def _design(self, event: Event) -> None:
        self.stage_of[event.rows] = len(self.stages)
        self.first_total = self.first_total or event.details.get("total", 0.0)
        self._open(event)

    def _close(self, event: Event) -> None:
        assert self.request is not None
        design, number = self.request.details, len(self.stages)
        n_pool = len(self.request.rows) + int(np.count_nonzero(self.stage_of < 0))
        counts = n_pool, len(self.queried()), len(event.rows)
        self.stages.append(Stage(design["level"], design["epsilon"], *counts))
        self.stage_of[event.rows], self.pseudo_codes[event.rows] = number, event.codes
        self.ending, self.next_size = event.details["ending"], event.details.get("next_size", 0)
        self.n_standing += not event.details.get("needs_check")
        self._shut()

    def _check(self, event: Event) -> None:
        self._settle_check()
        self.checks.append(event)
        self._withdraw(event.rows)  # a human's label takes the pseudo-label's place
        self._open(event)

    def _verdict(self, event: Event) -> None:
        self._settle_check()
        self.ending, self.n_standing = event.details["ending"], event.details["n_standing"]
        self._withdraw(
            np.flatnonzero((self.stage_of >= self.n_standing) & (self.pseudo_codes >= 0))
        )

    def _restart(self, event: Event) -> None:
        rows, self.has_restarted = np.flatnonzero(self.pseudo_codes >= 0), True
        self._withdraw(rows)
        self.stage_of[rows] = -1
        for number, stage in enumerate(self.stages):
            is_undecided = (self.stage_of >= number) | (self.stage_of < 0)
            self.stages[number] = replace(stage, n_pool=int(is_undecided.sum()))

    def _withdraw(self, rows: np.ndarray) -> None:
        self.pseudo_codes[rows] = -1
        self._recount("n_eliminated", rows, -1)

    def _settle_check(self) -> None:
        self._recount("n_queried", self.queried(), 1)
        self._shut()

    def _recount(self, field: str, rows: np.ndarray, sign: int) -> None:
        """Add rows to a count of the stages that they belong to, or take them from it."""
        for number, count in enumerate(np.bincount(self.stage_of[rows]).tolist()):
            stage = self.stages[number]
            self.stages[number] = replace(stage, **{field: getattr(stage, field) + sign * count})

    def _open(self, event: Event) -> None:
        earlier = [] if self.request is None else [self.request.rows]
        self.request = event._replace(rows=np.concatenate([*earlier, event.rows]))
        self.is_wanted[event.rows] = self._is_open[event.rows] = True
        self.n_unanswered += len(event.rows)
        self.n_unasked += len(event.rows)

    def _shut(self) -> None:
        self._has_closed_on_skips = self.has_skips
        self._is_open[:], self.request = False, None
        self.n_unanswered = self.n_unasked = self._cursor = 0

    def _follow_labels(self, event: Event) -> None:
        ledger, edits_class = self.ledger, event.kind in ("rename_class", "drop_class")
        rows = np.flatnonzero(self.is_wanted) if edits_class else event.rows
        before, old_codes, is_open = ledger.state[rows], ledger.codes[rows], self._is_open[rows]
        ledger.apply(event)
        self.is_void |= bool(((old_codes != ledger.codes[rows]) & (old_codes >= 0))[~is_open].any())
        before, after = before[is_open], ledger.state[rows][is_open]
        self.n_unasked += (n_freed := int((after == FREE).sum() - (before == FREE).sum()))
        self.n_unanswered += int((after <= PENDING).sum() - (before <= PENDING).sum())
        if n_freed > 0:
            self._cursor = 0
        if edits_class:
            self.pseudo_codes = ledger.current_codes(self.pseudo_codes)

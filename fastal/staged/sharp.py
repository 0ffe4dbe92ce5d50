"""Our schedule: every label counts in every stage, and a stage is bought only if it should pay."""

from itertools import takewhile

import numpy as np

from ..history.events import Event, new_event
from ..history.ledger import LABELLED
from .check import FIRST_CHECK, check_stage
from .models.bounds import Bounds, Evidence, Sample
from .models.stage_model import Classifier, StageModel
from .schedules import Schedule
from .stages import REFUTED, SPENT, StageBook

CHECK_SHARE = 0.2  # of delta, for refuting a true model; the rest is for wrong pseudo-labels
RANDOM_SHARE = 1 / 3  # of a design; greedy picks alone lie on the rim, where a wrong model hides
N_CANDIDATES, CANDIDATES_A_PICK = 100_000, 8  # a design gains little from a wider choice
LABELS_A_COLUMN = 70  # about where a linear fit starts to be sure of some rows
FEWEST_FIRST, MOST_FIRST = 300, 1000  # the first stage: enough to plan on, and no great loss
FIRST_SHARE, SMALL_POOL = 0.25, 100  # the most of a pool that it takes, unless that is this small
GROWTH = 3  # a stage at most triples the labels: more is blunter, and less means more rounds
LOOKAHEAD = 2 ** np.arange(0.5, 12, 0.25) - 1  # further labels to weigh, over those in hand
LABEL_COST = 1.5  # in rows: it is paid for, and its own row would often have been eliminated
N_FORECAST = 4000  # undecided rows, which give a forecast's shares to about 1%
PATIENCE = 0.1  # of the undecided rows: what stages that have not paid may cost in a row
ONE_CLASS_SHARE = 0.1  # of the pool: how far to look for a second class


class SharpSchedule(Schedule):
    """Compares each row's margin with its own error bound. docs/algorithm.md has the proof."""

    why_no_pseudo_labels = "pseudo-labels would have cost more labels than they save"

    def current_model(self, book: StageBook) -> StageModel:
        """Give the model, or its successor once the labels have ruled it out."""
        return (book.has_restarted and self.model.successor()) or self.model

    def design(self, book: StageBook) -> Event:
        offered, known, level = book.offered(), book.ledger.rows(LABELLED), len(book.stages) + 1
        size = self._size(book) if book.request is None else book.request.details["size"]
        n_wanted = min(max(size - len(book.queried()), 0), len(offered))
        rng = np.random.default_rng([level, len(offered)])
        n_candidates = min(max(N_CANDIDATES, CANDIDATES_A_PICK * n_wanted), len(offered))
        shuffled = rng.choice(offered, n_candidates, replace=False)
        drawn, offered = np.split(shuffled, [round(RANDOM_SHARE * n_wanted)])
        offered.sort()
        model, n_picks = self.current_model(book), n_wanted - len(drawn)
        earlier, known = known[book.stage_of[known] < len(book.stages)], np.append(known, drawn)
        if len(earlier) and book.has_both_classes():
            guide = self.sample(book, earlier)
            picked = model.pick_informative(guide, offered, known, n_picks, self.slack)
        else:
            picked = model.pick(offered, known, n_picks, 0.0, self.slack)
        epsilon = float(picked.diversity[-1]) if len(picked.indices) else 0.0
        if book.request is not None:
            epsilon = book.request.details["epsilon"]
        rows = np.append(drawn, picked.indices)
        return new_event("design", rows, level=level, epsilon=epsilon, size=size)

    def close(self, book: StageBook) -> Event:
        left, latest, level = book.offered(), book.queried(), len(book.stages) + 1
        sure, codes, size = left[:0], left[:0], 0
        if len(left) and len(latest) and not book.has_both_classes():
            unspent = int(ONE_CLASS_SHARE * self.pool.n_rows) - book.n_labels
            size = min((GROWTH - 1) * book.n_labels, max(unspent, 0))
        elif len(left) and len(latest):
            undecided = self.model.pool.subset(left)
            labelled = self.sample(book, book.ledger.rows(LABELLED))
            fresh = self.sample(book, latest)
            evidence = Evidence(labelled, fresh, undecided, self.pool.n_rows, level)
            model = self.current_model(book)
            bounds = model.bounds(evidence, (1 - CHECK_SHARE) * self.delta)
            if bounds.is_empty(labelled.pool) and model.successor():
                return new_event("restart")
            sides = undecided.apply(bounds.sides, bounds.n_values)
            is_sure = sides != 0  # compress is several times quicker than indexing by a mask
            sure, codes = left.compress(is_sure), book.codes(sides.compress(is_sure))
            left = left.compress(~is_sure)
            if len(left) and (len(sure) >= len(latest) or self._has_patience(book, len(left))):
                size = self._plan(bounds, left, book.n_labels)
        return new_event("close", sure, codes, ending="", needs_check=True, next_size=size)

    def check(self, book: StageBook) -> Event:
        if book.n_unanswered:  # what the budget left unchecked does not stand
            return new_event("verdict", ending=SPENT, n_standing=book.n_standing)
        ending = self._ending(book, not book.next_size)
        passed = new_event("verdict", ending=ending, n_standing=len(book.stages))
        return check_stage(book, self.pool, CHECK_SHARE * self.delta) or passed

    def fit_classifier(self, pseudo_labelled: Sample, queried: Sample) -> Classifier | str:
        # The Bayes classifier of a true model would agree with them all.
        return self.model.fit_consistent(pseudo_labelled, queried) or REFUTED

    def _size(self, book: StageBook) -> int:
        first = np.clip(LABELS_A_COLUMN * self.pool.n_columns, FEWEST_FIRST, MOST_FIRST)
        first = min(first, max(FIRST_SHARE * self.pool.n_rows, SMALL_POOL))
        size, allowed = book.next_size or int(first), self.budget_left(book)
        if size > allowed > 2 * FIRST_CHECK:
            allowed -= FIRST_CHECK  # a stage that the budget cuts short can still be checked
        return int(min(size, allowed))

    def _plan(self, bounds: Bounds, left: np.ndarray, n_labels: int) -> int:
        """Head for the size whose forecast pseudo-labels most exceed its cost; 0 if none do."""
        sizes = n_labels * LOOKAHEAD
        shares = bounds.forecast(self.model.pool.subset(left).sample(N_FORECAST), sizes)
        gains = shares * len(left) - LABEL_COST * sizes
        return int(min(sizes[gains.argmax()], (GROWTH - 1) * n_labels)) if gains.max() > 0 else 0

    def _has_patience(self, book: StageBook, n_left: int) -> bool:
        """After a stage that did not pay, tell whether the forecasts still deserve trust."""
        unpaid = list(takewhile(lambda s: s.n_eliminated < s.n_queried, reversed(book.stages)))
        n_spent = sum(stage.n_queried for stage in unpaid) + len(book.queried())
        return not unpaid or n_spent < PATIENCE * n_left

"""What a schedule decides, and the paper's two schedules."""

import math
from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np

from ..history.events import Event, new_event
from ..pools import Pool
from .models.bounds import Sample
from .models.choose import ModelChoice
from .models.stage_model import Classifier, StageModel
from .stages import SPENT, STOPPED, StageBook

LAST_FIRST_LEVEL = 30  # a margin of 2⁻³⁰ is near rounding error, so no run starts later


class Schedule(ABC):
    """How large each stage is, what it eliminates, and when to stop. It keeps no run's state."""

    why_no_pseudo_labels = "the pool ran out with no pseudo-labels"

    def __init__(self, pool: Pool, choice: ModelChoice, settings: dict[str, Any]) -> None:
        self.pool, self.choice = pool, choice
        self.delta, self.slack, self.budget = (settings[k] for k in ("delta", "slack", "budget"))

    def __deepcopy__(self, memo: dict[int, Any]) -> "Schedule":
        return self  # so a learner's forks share its model

    @cached_property
    def model(self) -> StageModel:
        """The model, which is set up on first use, so that recording a label never waits for it."""
        return self.choice.build(self.pool)

    @abstractmethod
    def design(self, book: StageBook) -> Event:
        """Start a stage's design, or make up for the skipped rows of the open one."""

    @abstractmethod
    def close(self, book: StageBook) -> Event:
        """Eliminate the rows that the labels have decided."""

    def check(self, book: StageBook) -> Event:
        """Test a stage whose "close" event asked for that."""
        raise NotImplementedError

    @abstractmethod
    def fit_classifier(self, pseudo_labelled: Sample, queried: Sample) -> Classifier | str:
        """Fit the final classifier of a run with pseudo-labels, or say why there is none."""

    def budget_left(self, book: StageBook) -> float:
        """Count the labels that may still be recorded."""
        return max((self.budget or math.inf) - book.n_labels, 0)

    def sample(self, book: StageBook, rows: np.ndarray, codes: np.ndarray | None = None) -> Sample:
        """Pair sorted rows with their labels, or with their entries in ``codes``."""
        codes = book.ledger.codes if codes is None else codes
        return Sample(self.model.pool.subset(rows), book.signs(codes[rows]))

    def _ending(self, book: StageBook, stops: bool) -> str:
        return STOPPED if stops else "" if self.budget_left(book) else SPENT


class TheorySchedule(Schedule):
    """The paper's constants: stage ℓ halves the margin, and fits its own labels alone."""

    def design(self, book: StageBook) -> Event:
        level = book.stages[-1].level + 1 if book.stages else self._first_level()
        offered, epsilon = book.offered(), self._epsilon(level)
        picked = self.model.pick(offered, book.queried(), len(offered), epsilon, self.slack)
        total = float(picked.diversity @ picked.diversity)
        return new_event("design", picked.indices, level=level, epsilon=epsilon, total=total)

    def close(self, book: StageBook) -> Event:
        assert book.request is not None
        level, queried, left = book.request.details["level"], book.queried(), book.offered()
        sure = codes = left[:0]
        if len(queried) and len(left) and book.has_both_classes():
            scores = self.model.pool.subset(left).apply(self.model.fit(self.sample(book, queried)))
            is_sure = self._exceeds(np.abs(scores), self._margin(level))
            sure, codes = left[is_sure], book.codes(scores[is_sure])
        stops = len(left) - len(sure) < self._few_rows(level, book)
        return new_event("close", sure, codes, ending=self._ending(book, stops))

    def fit_classifier(self, pseudo_labelled: Sample, queried: Sample) -> Classifier | str:
        if not np.ptp(pseudo_labelled.signs):
            return "the pseudo-labels are all of one class"
        classifier = self.model.fit_classifier(pseudo_labelled, queried)
        return classifier or "the pseudo-labels are not separable"

    _exceeds: Any = np.greater

    def _first_level(self) -> int:
        """Leave out the stages that could eliminate nothing."""
        levels = range(1, LAST_FIRST_LEVEL)
        return next((n for n in levels if self._margin(n) < self.model.max_margin), levels.stop)

    def _epsilon(self, level: int) -> float:
        return 2.0**-level / self.model.confidence_radius(level, self.delta)

    def _margin(self, level: int) -> float:
        """Give the |2h - 1| from which a stage is sure of a row."""
        return self.model.margin_scale * 2.0**-level

    def _few_rows(self, level: int, book: StageBook) -> float:
        """Give the number of undecided rows below which the run stops."""
        return (self.model.dimension or max(book.first_total, 1)) * 4 ** (level - 1)


class SimpleSchedule(TheorySchedule):
    """The constants of the authors' talk, which have no guarantee."""

    _exceeds = np.greater_equal

    def _epsilon(self, level: int) -> float:
        return 2.0**-level

    def _margin(self, level: int) -> float:
        return 2 * 2.0**-level

    def _few_rows(self, level: int, book: StageBook) -> float:
        return 2**level

"""The best classifier that a run has so far, and what may be claimed for it."""

from functools import cached_property

import numpy as np
from scipy.special import bdtr

from ..history.ledger import LABELLED
from ..learner.model.predictor import Predictor
from ..pools import Pool
from ..pools.algebra import evenly
from .check import fit_budgeted, mean_label
from .models.stage_model import Classifier
from .schedules import Schedule, SimpleSchedule
from .sharp import SharpSchedule
from .stages import REFUTED, STOPPED, StageBook

MOST_COMPARED = 10_000  # labels; with more, a model that passed its checks is good enough
N_COMPARED = 1200  # of them, which show any large difference in a fraction of a second
SIGNIFICANCE = 0.005  # how seldom the budgeted learner's model may replace a true model by chance


class Outcome:
    """The classifier of a run that has a label, until its next event.

    Attributes
    ----------
    classifier : Classifier or None
        None stands for the budgeted learner's model, which is fitted only to predict.
    shortfall : str
        Why the classifier is not the one that the guarantee is about; empty if it is.
    """

    def __init__(self, book: StageBook, schedule: Schedule) -> None:
        self._book, self._schedule = book, schedule
        self.classifier, self.shortfall = self._fit()

    @property
    def member(self) -> int | str | None:
        """The member of a finite class that classifies, if one does."""
        return self.classifier.member if self.classifier else None

    @property
    def sentence(self) -> str:
        """Say what the classifier is."""
        if self._is_provisional:  # which of two it is would take a fit to say
            cut_short = f", but {self.shortfall}" if self.shortfall else ""
            return f"The classifier fits the labels, and agrees with the pseudo-labels{cut_short}."
        name = self.classifier.name if self.classifier else "the budgeted learner's model"
        source = f"queried labels, because {self.shortfall}" if self.shortfall else "pseudo-labels"
        return f"The classifier is {name} on the {source}."

    def scores(self, new_rows: Pool | None) -> np.ndarray:
        """Score new rows, or the pool's: above zero for the second class."""
        if self.classifier is None or self._is_outdone:
            scores = self._budgeted.apply(new_rows or self._schedule.pool, mean_label)
            if new_rows is None:
                rows = self._book.pseudo_labelled()
                scores[rows] = self._book.signs(self._book.pseudo_codes[rows])
            return scores
        model, score = self._schedule.model, self.classifier.decision_function
        if new_rows is None:
            return model.pool.apply(score)
        transform = model.transform
        return new_rows.apply(lambda rows: score(transform(rows)), model.pool.n_columns)

    @cached_property
    def _budgeted(self) -> Predictor:
        ledger = self._book.ledger
        rows = ledger.rows(LABELLED)
        return fit_budgeted(self._schedule.pool, self._book.signs(ledger.codes[rows]), rows)

    @cached_property
    def _is_outdone(self) -> bool:
        """Whether the budgeted model is clearly better on labels that it did not see.

        A wrong model may pass its checks, which look only at rows far from its boundary.
        """
        book, classifier = self._book, self.classifier
        if not (classifier and self._is_provisional and book.n_labels <= MOST_COMPARED):
            return False
        rows = book.ledger.rows(LABELLED)[evenly(book.n_labels, N_COMPARED)]
        pool, signs = self._schedule.sample(book, rows)
        held_out = fit_budgeted(self._schedule.pool.subset(rows), signs).held_out
        is_right = signs * pool.apply(classifier.decision_function) > 0
        differs = is_right != (signs * mean_label(held_out) > 0)
        return bool(bdtr(is_right[differs].sum(), differs.sum(), 0.5) < SIGNIFICANCE)

    @property
    def _is_provisional(self) -> bool:
        return bool(self.classifier and self._may_use_budgeted and self._book.has_both_classes())

    @property
    def _may_use_budgeted(self) -> bool:
        """A class of functions keeps to its members, and the paper's schedules to their fits."""
        schedule = self._schedule
        return isinstance(schedule, SharpSchedule) and isinstance(schedule.choice.model, str)

    def _fit(self) -> tuple[Classifier | None, str]:
        book, schedule = self._book, self._schedule
        if book.ending == REFUTED and book.has_both_classes():
            return None, REFUTED
        queried = schedule.sample(book, book.ledger.rows(LABELLED))
        if not book.has_both_classes():
            sign = queried.signs[0]
            constant = Classifier(lambda rows: np.full(rows.shape[0], sign), "a constant")
            return constant, "they are all of one class"
        shortfall = "" if book.ending == STOPPED else book.ending or "the run is not over"
        if len(rows := book.pseudo_labelled()) and (self._may_use_budgeted or not shortfall):
            found = schedule.fit_classifier(schedule.sample(book, rows, book.pseudo_codes), queried)
            if isinstance(found, Classifier):
                return found, shortfall
            shortfall = shortfall or found
        shortfall = shortfall or schedule.why_no_pseudo_labels
        return None if self._may_use_budgeted else schedule.model.fit_fallback(queried), shortfall


def guarantee(book: StageBook, schedule: Schedule, outcome: Outcome | None) -> str:
    """Say in a word how far the guarantee applies."""
    if isinstance(schedule, SimpleSchedule):
        return "none"
    if book.ending == REFUTED:
        return "refuted"
    if book.is_void or book.has_skips:
        return "void"
    return "conditional" if outcome and not outcome.shortfall else "not reached"


def status(book: StageBook, schedule: Schedule, outcome: Outcome | None) -> str:
    """Say where a run stands, what classifies, and what that is worth."""
    if book.ending and not book.n_labels:
        state = "The run ended without a label."
    elif book.ending:
        state = f"The run is over. {outcome.sentence if outcome else ''}".strip()
    elif book.request is None or not book.n_unanswered:
        state = "The next step is yet to be worked out."
    elif book.is_checking:
        state = f"The check of stage {len(book.stages)} needs {book.n_unanswered:,} more labels."
    else:
        state = f"Stage {book.request.details['level']} needs {book.n_unanswered:,} more labels."
    word = guarantee(book, schedule, outcome)
    if word == "conditional":
        proviso = f"the data follows the model{schedule.model.caveat}"
        if book.has_restarted:
            proviso += ", which is now logistic, as the labels rule out a linear one"
        return f"{state} The guarantee holds only if {proviso}."
    is_settled = book.ending and (outcome or not book.n_labels)
    cause = "rows were skipped, and skips that favour one class make wrong pseudo-labels"
    cause = "a label of a closed stage was corrected" if book.is_void else cause
    claim = {
        "none": "The simple schedule has no guarantee.",
        "refuted": "There is no guarantee, and no pseudo-labels are handed out.",
        "void": f"The guarantee is void: {cause}.",
        "not reached": f"The guarantee {'was not' if is_settled else 'is not yet'} reached.",
    }[word]
    return f"{state} {claim}"

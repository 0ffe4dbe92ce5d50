"""A learner's labels for its own pool: people's where there are any, and else the model's."""

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..history.ledger import LABELLED
from ..history.locks import locked
from ..notes import note
from .audit.goals import ErrorGoal
from .export import Model
from .labelling import Labelling
from .predicting import INTERVAL_COVERAGE, Predicting
from .state import LearnerState
from .tasks import Regression

if TYPE_CHECKING:
    from ..features import Encoder

_SOURCES = np.array(["predicted", "audited", "human"], object)
_PREDICTED, _AUDITED, _HUMAN = range(3)


class FinalLabels(NamedTuple):
    """A label for every row of the pool.

    Attributes
    ----------
    labels : ndarray
    confidence : ndarray
        1 for a person's label. NaN where the model has none, or now prefers another label to
        the certified one.
    source : ndarray
        "human", "audited" for a label that a certificate covers, or "predicted".
    low, high : ndarray or None
        For numbers, the ends of each one's interval.
    """

    labels: np.ndarray
    confidence: np.ndarray
    source: np.ndarray
    low: np.ndarray | None
    high: np.ndarray | None


class Results(LearnerState, Predicting):
    """Predictions for new rows, and the final labels of the pool."""

    def _class_lists(self) -> tuple[list[Any], list[Any], bool]:
        return self._model.training.classes, self._ledger.classes, self._model.can_judge

    @locked
    def _over(
        self, X: Any, function: Callable[[np.ndarray], np.ndarray], for_labels: bool = False
    ) -> np.ndarray:
        if X is None:
            return self._model.apply(function, None, for_labels)
        predictor, pool = self._model.fitted(), self._new_rows(self._reading.rows(X))
        predictor = predictor.for_labels() if for_labels else predictor
        return predictor.apply(pool, function, self._reading.hints(pool))

    @locked
    def predict(self, X: Any = None) -> np.ndarray:
        """Predict the labels of new rows, or by default give the pool's `final_labels`."""
        return self._final(self._model.predict())[0] if X is None else super().predict(X)

    @locked
    def predict_with_confidence(self, X: Any = None) -> tuple[np.ndarray, np.ndarray]:
        """Return what `predict` does, and each label's probability."""
        return self._rated()[:2] if X is None else super().predict_with_confidence(X)

    @locked
    def predict_proba(self, X: Any = None) -> np.ndarray:
        """Predict probabilities for new rows or the pool, with one column for each of `classes`.

        In the pool, a person's label has probability 1.
        """
        found = super().predict_proba(X)
        if X is None:
            rows, told = self._told()
            is_class = told.targets.ndim == 1
            found[rows] = 0 if is_class else told.targets
            if is_class:
                found[rows, told.targets] = 1
        return found

    @locked
    def predict_interval(
        self, X: Any = None, coverage: float = INTERVAL_COVERAGE
    ) -> tuple[np.ndarray, np.ndarray]:
        """Give the low and high ends of a range for the number of each new row, or of the pool's.

        The model expects a ``coverage`` share of labels in their ranges; `accuracy` checks that.
        In the pool, a person's label is its own range.
        """
        ends = super().predict_interval(X, coverage)
        return self._with_told(*ends) if X is None else ends

    def _with_told(self, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rows, told = self._told()
        low[rows] = high[rows] = told.targets
        return low, high

    @locked
    def final_labels(self, coverage: float = INTERVAL_COVERAGE) -> FinalLabels:
        """Give each row its person's label, or else its certified one, or else the model's."""
        task, outputs, low, high = self._task, None, None, None
        if isinstance(task, Regression):
            outputs = self._model.apply(np.asarray)
            low, high = self._with_told(*task.interval(outputs, coverage))
        labels, confidence, source = self._rated(outputs)
        return FinalLabels(labels, confidence, _SOURCES[source], low, high)

    def _rated(
        self, outputs: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Give the final labels, their confidence and their sources."""
        predicted, risks = self._model.predict_with_risks(outputs)
        labels, source, overruled = self._final(predicted)
        confidence = 1 - risks if self._model.can_judge else np.full_like(risks, np.nan)
        confidence[overruled], confidence[source == _HUMAN] = np.nan, 1
        return labels, confidence, source

    def _final(self, predicted: Labelling) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Give the final labels, their sources, and the rows certified with another class."""
        task, source = self._task, np.full(self._ledger.n_rows, _PREDICTED, np.int8)
        (certified_rows, certified), (told_rows, told) = self._certified(), self._told()
        classes = list(dict.fromkeys([*told.classes, *certified.classes]))
        targets, overruled = predicted.among(task, classes).targets, certified_rows[:0]
        if len(certified_rows):
            own = certified.among(task, classes).targets
            if not isinstance(task, Regression):
                overruled = certified_rows[task.loss(targets[certified_rows], own) > 0]
            targets[certified_rows], source[certified_rows] = own, _AUDITED
        targets[told_rows], source[told_rows] = told.among(task, classes).targets, _HUMAN
        return task.labels(targets, classes), source, overruled

    def _told(self) -> tuple[np.ndarray, Labelling]:
        rows = self._ledger.rows(LABELLED)
        return rows, Labelling.told(self._task, self._ledger, rows, self._ledger.classes)

    def _certified(self) -> tuple[np.ndarray, Labelling]:
        """List the unlabelled rows that a met goal covers, or else `auto_label`'s last result."""
        progress, state = self._progress, self._ledger.state
        rows, labelling = np.empty(0, np.int64), Labelling(np.empty(0, np.int16), [])
        if isinstance(progress.goal, ErrorGoal) and progress.audit and progress.is_audited():
            labelling = progress.audit.frozen
            rows = np.arange(len(labelling.targets))
        elif self._uniform.certificate:
            event, labelling, _ = self._uniform.certificate
            rows = event.rows
        places = np.flatnonzero(state[rows] != LABELLED)
        return rows[places], labelling.at(places)

    @property
    @locked
    def auto_labels(self) -> tuple[np.ndarray, np.ndarray]:
        """The ids and labels that a met goal covers, or else that `auto_label` last certified.

        They stand even if the model has moved on. A row leaves them when a person labels it, and
        those of `auto_label` lapse if an audit label is corrected.
        """
        rows, labelling = self._certified()
        return self._ids.of(rows), labelling.labels(self._task)

    @locked
    def export(
        self,
        path: str | os.PathLike[str],
        encoder: "Encoder | None" = None,
        columns: Sequence[Any] = (),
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
        """
        reading = self._reading._replace(encoder=encoder or self.encoder)
        _, offered, can_judge = self._class_lists()
        names = list(columns) or self._columns
        model = Model(self._model.fitted(), offered, can_judge, reading, names)
        model.save(path)
        note(model.disclosure())

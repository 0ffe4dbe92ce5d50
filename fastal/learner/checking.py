"""A learner's checks: audits that users draw by hand, and second looks at labels."""

from typing import Any

import numpy as np

from ..checks import check_count, check_number
from ..errors import FastalError
from ..history.events import new_event
from ..history.ledger import LABELLED
from ..history.locks import locked
from .audit.accuracy import Accuracy
from .audit.cutoffs import AutoLabels
from .labelling import Labelling
from .state import LearnerState
from .suspects import ranked_suspects


class Checking(LearnerState):
    """Audits of the model, and reviews of the labels."""

    @locked
    def audit(self, n: int, by: str | None = None) -> np.ndarray:
        """Draw ``n`` rows uniformly at random, and return their ids. Answer them with `tell`.

        Their labels never train the model: they judge it, in `accuracy` and `auto_label`.
        Call it again to enlarge the audit. Released audit rows come back first. A goal needs
        none of this, as `ask` draws its own audit.
        """
        rows = self._uniform.draw(check_count(n, "n"), self._seed)
        return self._issue("audit", rows, by=self._labeller(by))

    @property
    @locked
    def audited(self) -> np.ndarray:
        """The ids that `audit` has drawn, answered or not."""
        return self._ids.of(self._uniform.drawn)

    @locked
    def accuracy(self, confidence: float = 0.95) -> Accuracy:
        """Estimate from `audit`'s rows how often the model is right about unlabelled ones."""
        return self._uniform.accuracy(self._model, check_number(confidence, "confidence", 0, 1))

    @locked
    def auto_label(self, max_error: float = 0.02, confidence: float = 0.95) -> AutoLabels:
        """Label the largest set of confident rows whose error rate `audit`'s rows certify.

        With probability ``confidence``, no set that this returns has more than ``max_error``
        of its labels wrong. That holds for a wrong model, and over all calls together: you may
        enlarge the audit, try other error rates, or train further. Each `tell` of training
        labels after the audit's first answer makes the test a little stricter. Skipped audit
        rows count as errors. A call that certifies nothing leaves `auto_labels` as they were.
        """
        max_error = check_number(max_error, "max_error", 0, 1)
        confidence = check_number(confidence, "confidence", 0, 1)
        event, more, message = self._uniform.certify(self._model, max_error, confidence)
        if len(event.rows) and not self._uniform.repeats(event):
            self._apply(event)
        coverage = len(event.rows) / max(self._ledger.n_rows - self._ledger.count(LABELLED), 1)
        labels = Labelling.of(event).labels(self._task)
        return AutoLabels(self._ids.of(event.rows), labels, coverage, more, message)

    @locked
    def suspects(self, n: int) -> np.ndarray:
        """Give the ``n`` ids whose labels most deserve a second look, the most doubtful first.

        Each label is judged by a model that did not train on it, and by its row's other answers.
        """
        return self._ids.of(ranked_suspects(self._model, self._team)[: check_count(n, "n")])

    @locked
    def review(self, n: int, by: str | None = None, of: str | None = None) -> np.ndarray:
        """Hand out up to ``n`` labelled rows for a second look. Answer them with `tell`.

        First come those that the goal waits for, then the overlap's, and then `suspects`. They
        keep their labels meanwhile.

        Parameters
        ----------
        n : int
        by : str, optional
            The reviewer, who gets no row of their own.
        of : str, optional
            A labeller to doubt from now on. For a goal, their labels are then only predictions
            until someone else has checked them, and a new audit begins.
        """
        n, by, of, team = check_count(n, "n"), self._labeller(by), self._labeller(of), self._team
        if of is not None and of not in self._ledger.labellers:
            raise FastalError(f"{of!r} is not among the labellers {self._ledger.labellers}")
        if by is not None and by in (of, *team.doubted):
            raise FastalError(f"the labels of {by!r} are in doubt, so someone else must review")
        ranked = ranked_suspects(self._model, team)
        if of is not None and of not in team.doubted:
            self._apply(new_event("doubt", name=of))
            ranked = ranked_suspects(self._model, team)
        rows = np.append(self._due(by), team.open_to(ranked, by))
        first = np.sort(np.unique(rows, return_index=True)[1])
        return self._issue("review", rows[first[:n]], by=by)

    def _due(self, by: str | None) -> np.ndarray:
        """List the labelled rows that wait for this person's second opinion."""
        awaited = self._progress.to_check()
        shared = np.setdiff1d(self._team.due_second_opinions(), awaited)
        return self._team.open_to(np.append(awaited, shared), by)

    @property
    @locked
    def in_review(self) -> np.ndarray:
        """The ids that are out for a second look."""
        return self._ids.of(np.array(sorted(self._team.in_review), np.int64))

    @locked
    def skip(self, ids: Any) -> None:
        """Give up on rows that cannot be labelled, so that they are not asked for again.

        A row that has a label keeps it. A skipped row can still be told or released.
        """
        rows = set(self._ids.positions(ids).tolist())
        super().skip(ids)
        rows = (rows & self._team.unanswered) - self._ledger.skipped_reviews
        self._issue("end_review", np.array(sorted(rows), np.int64), is_skip=True)

    @locked
    def release(self, ids: Any = None) -> None:
        """Let pending, skipped or reviewed rows be asked for again; by default, all now out."""
        rows = self._ids.positions(self.in_review if ids is None else ids)
        super().release(None if ids is None else self._ids.of(rows))
        reviews = (self._team.in_review | self._ledger.skipped_reviews) & set(rows.tolist())
        self._issue("end_review", np.array(sorted(reviews), np.int64))

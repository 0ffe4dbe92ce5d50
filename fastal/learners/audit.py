"""What a uniform random sample of labels can prove about a model's predictions."""

from dataclasses import dataclass

import numpy as np
from scipy import special

COVERAGES = np.array([100, 99, 98, 96, 94, 92, 90, 85, 80, 70, 60, 50, 40, 30, 20, 10]) / 100
"""The shares of most confident rows that can be certified. They split the risk equally."""


@dataclass(frozen=True)
class Accuracy:
    """A model's accuracy on its audit.

    Attributes
    ----------
    estimate : float
        The share of audit rows that it gets right, with skipped rows counted as wrong.
    low, high : float
        A Clopper-Pearson interval. Unanswered rows count as wrong for one end and right for
        the other.
    confidence : float
    n_audited, n_unanswered : int
        The audit rows that have a label, and those that are skipped or still out.
    """

    estimate: float
    low: float
    high: float
    confidence: float
    n_audited: int
    n_unanswered: int


@dataclass(frozen=True)
class AutoLabels:
    """Predicted labels whose error rate an audit certifies.

    Attributes
    ----------
    ids, labels : ndarray
        Unlabelled rows in the pool's order, and their labels. Both are empty if nothing is
        certified.
    coverage : float
        Their share of all unlabelled rows.
    more_audit_labels : int or None
        If nothing is certified, about how many more audit labels would change that, or None if
        no number would. Otherwise zero.
    message : str
        The outcome in a sentence.
    """

    ids: np.ndarray
    labels: np.ndarray
    coverage: float
    more_audit_labels: int | None
    message: str


def exact_interval(n_right: int, n_unknown: int, n: int, confidence: float) -> tuple[float, float]:
    """Bound a proportion, however the unknown ones of ``n`` draws turn out."""
    tail, most = (1 - confidence) / 2, n_right + n_unknown
    low = special.betaincinv(n_right, n - n_right + 1, tail) if n_right else 0.0
    high = special.betaincinv(most + 1, n - most, 1 - tail) if most < n else 1.0
    return float(low), float(high)


def log_evidence(n_rows: int, n_bad: int, n_drawn: int, n_seen: int) -> float:
    """Weigh the evidence that fewer than ``n_bad`` of ``n_rows`` rows are wrong.

    ``n_seen`` of ``n_drawn`` rows, drawn without replacement, were wrong. The result is the log
    of the draws' mean likelihood under 0 to ``n_bad`` wrong rows, over that under ``n_bad``. If
    at least so many are wrong, this ratio is at most a supermartingale, so by Ville's
    inequality it ever reaches 1/δ with probability at most δ, however long one goes on drawing.
    """
    if n_seen >= n_bad:
        return -np.inf
    if n_bad > n_rows - (n_drawn - n_seen):
        return np.inf
    wrong = np.arange(n_seen, n_bad + 1)
    right = n_rows - wrong
    likelihood = special.gammaln(wrong + 1) - special.gammaln(wrong - n_seen + 1)
    likelihood += special.gammaln(right + 1) - special.gammaln(right - (n_drawn - n_seen) + 1)
    return float(special.logsumexp(likelihood) - np.log(n_bad + 1) - likelihood[-1])


@dataclass(frozen=True)
class Evidence:
    """An audit of a model, with rows known by their rank in its confidence, from 0."""

    is_open: np.ndarray  # by rank: the row could be given a predicted label
    drawn: np.ndarray  # the audit's ranks, in the order of drawing
    is_wrong: np.ndarray  # by draw: the label differs from the prediction
    is_unanswered: np.ndarray  # by draw
    stops: list[int]  # numbers of draws at which to look

    def certify(self, max_error: float, risk: float) -> tuple[int, int | None]:
        """Find how many top ranks are certified; if none, guess how many more draws it takes."""
        needed, guesses = np.log(len(COVERAGES) / risk), []
        is_bad = self.is_wrong | self.is_unanswered
        for n_rows in np.ceil(COVERAGES * len(self.is_open)).astype(int).tolist():
            inside, n_open = self.drawn < n_rows, int(self.is_open[:n_rows].sum())
            if not n_open:
                break
            n_bad = int((inside & self.is_wrong).sum() + max_error * n_open) + 1
            for stop in self.stops:
                n_drawn, n_seen = inside[:stop].sum(), (inside & is_bad)[:stop].sum()
                if log_evidence(n_rows, n_bad, n_drawn, n_seen) >= needed:
                    return n_rows, 0
            answered = inside[: max(self.stops)]
            counts = int(answered.sum()), int((answered & is_bad[: len(answered)]).sum())
            more = _more_draws(n_rows, n_open, *counts, max_error, needed)
            if more is not None:
                guesses.append(int(np.ceil(more * len(self.is_open) / n_rows)))
        return 0, min(guesses, default=None)


def _more_draws(
    n_rows: int, n_open: int, n_drawn: int, n_seen: int, max_error: float, needed: float
) -> int | None:
    """Guess the further draws that certify a set, if errors keep coming at the rate so far."""
    rate, more = (n_seen + 0.1) / (n_drawn + 0.4 / max_error), 10
    while more < n_open and rate < max_error:
        seen = n_seen + round(rate * more)
        n_bad = int(seen + max_error * (n_open - more)) + 1
        if log_evidence(n_rows, n_bad, n_drawn + more, seen) >= needed:
            return more
        more += more // 5
    return None

"""Certifying a model's surest predictions from a uniform audit."""

from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .evidence import Draws, least_excess, log_mean
from .goals import percent

COVERAGES = np.array([100, 99, 98, 96, 94, 92, 90, 85, 80, 70, 60, 50, 40, 30, 20, 10]) / 100
"""The shares of most confident rows that can be certified. They split δ equally."""

BETS = np.linspace(0.1, 0.99, 10)[:, None]
"""The test averages over these stakes, as the best depends on the unknown error rate."""

RATES = [float(f"{rate:.2g}") for rate in np.geomspace(0.001, 0.5, 55)]
"""The error rates, an eighth apart, among which a failed audit names one that would pass."""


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


def _worst(losses: np.ndarray) -> np.ndarray:
    return np.nan_to_num(losses[:, 1], nan=1)


def _uniform_draws(n_rows: int, losses: np.ndarray) -> Draws:
    """Build the test's input from the `loss_ranges` of draws without replacement from n rows."""
    exposures = BETS / (n_rows - np.arange(len(losses)))
    found_since = np.nan_to_num(losses[:, 0])[::-1].cumsum()[::-1]
    return Draws(exposures, BETS, _worst(losses), found_since)


@dataclass(frozen=True)
class Cutoffs:
    """An audit of a model, with rows known by their rank in its confidence, from 0."""

    is_open: np.ndarray  # by rank: the row could be given a predicted label
    drawn: np.ndarray  # the audit's ranks, in the order of drawing
    losses: np.ndarray  # by draw: the least and the greatest, or NaN with no answer
    delta: float
    least_loss: float = 1.0

    def certified(self, max_error: float) -> int:
        """Count the top ranks whose open rows have at most ``max_error`` errors; perhaps none."""
        for n_rows, n_open, losses in self._sets:
            excess = least_excess(max_error * n_open, self.least_loss)
            if _uniform_draws(n_rows, losses).rule_out(excess, self._delta_each):
                return n_rows
        return 0

    def more_draws(self, max_error: float) -> int | None:
        """Estimate how many more draws would certify any set; None if no number would."""
        guesses = []
        for n_rows, n_open, losses in self._sets:
            # With no error yet, the rate is taken for a little above zero.
            rate = (_worst(losses).sum() + 0.1) / (len(losses) + 0.4 / max_error)
            more = np.unique(np.geomspace(10, max(n_open - 1, 10), 40).astype(int))
            more = more[(more < n_open) & (rate < max_error)]
            # The evidence of `_uniform_draws`, if losses go on coming evenly at that rate.
            n_drawn, n_lost = len(losses) + more, (len(losses) + more) * rate
            loss_in_reach = max_error * (n_open - more) + self.least_loss + n_lost / 2
            evidence = n_lost * np.log1p(-BETS) - BETS * loss_in_reach * np.log1p(-n_drawn / n_rows)
            enough = more[log_mean(evidence) >= -np.log(self._delta_each)]
            guesses += [-(-int(n) * len(self.is_open) // n_rows) for n in enough[:1]]
        return min(guesses, default=None)

    def why_not(self, max_error: float, more: int | None) -> str:
        """Explain why a fully answered audit certifies nothing."""
        if more is not None:
            cause = f"Nothing is certified yet. That takes about {more:,} more audit labels."
        elif min(_rate(losses) for *_, losses in self._sets) < max_error / 2:
            cause = (
                f"The model is good enough, but the {self.is_open.sum():,} rows that are left are "
                f"too few for a sample to prove {percent(max_error)} errors."
            )
        else:
            cause = (
                f"No number of audit labels is likely to certify {percent(max_error)} errors for "
                "this model. Label more batches, or allow more errors."
            )
        place = bisect_left(RATES, True, key=lambda rate: bool(self.certified(rate)))
        return " ".join(
            [cause, *(f"This audit would pass at {percent(r)}." for r in RATES[place:][:1])]
        )

    @property
    def _delta_each(self) -> float:
        return self.delta / len(COVERAGES)

    @cached_property
    def _sets(self) -> list[tuple[int, int, np.ndarray]]:
        """List the size, open rows and drawn losses of each set on offer, largest first."""
        sizes = np.ceil(COVERAGES * len(self.is_open)).astype(int).tolist()
        sets = [(n, int(self.is_open[:n].sum()), self.losses[self.drawn < n]) for n in sizes]
        return [one for one in sets if one[1]]


def _rate(losses: np.ndarray) -> float:
    """Give a set's error rate, if it has enough draws to tell."""
    return float(_worst(losses).mean()) if len(losses) >= 30 else 1.0

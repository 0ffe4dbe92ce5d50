"""A goal's audit: one frozen labelling, and the draws that weigh how much loss it has left."""

import numpy as np

from ...history.events import Event
from ...history.values import appended
from ..labelling import Labelling
from .evidence import Draws

IN_REACH = np.iinfo(np.int32).max

FIRST_SHARE = 0.9
"""The first audit's share of the risk. Most runs need no other."""


def risk_share(number: int) -> float:
    """Give the share of the risk for the audit with this number, from 1. The shares sum to 1."""
    return FIRST_SHARE if number == 1 else (1 - FIRST_SHARE) / (number * (number - 1))


class WeightedAudit:
    """The draws against one labelling.

    A row leaves the draws' reach for good when it is handed out or answered. Until it then has an
    answer, it counts as wrong.
    """

    def __init__(self, frozen: Labelling, is_in_reach: np.ndarray) -> None:
        self.frozen = frozen
        self.n_reached = np.where(is_in_reach, IN_REACH, 0).astype(np.int32)
        """For each row that has left, the number of draws that could have taken it."""
        self.drawn, self.exposures, self.stakes = np.empty(0, np.int64), np.empty(0), np.empty(0)

    def apply(self, event: Event) -> None:
        """Follow an event."""
        if event.kind == "add":
            self.n_reached = appended(self.n_reached, np.zeros(len(event.rows)))
        elif event.kind == "rename_class":
            self.frozen = self.frozen.renamed(event.details["name"], event.details["to"])
        elif "stakes" in event.arrays:
            drawn = event.arrays["drawn"]
            self._take(event.arrays["chosen"])
            self.n_reached[drawn] = len(self.drawn) + 1 + np.arange(len(drawn))
            self.drawn = np.append(self.drawn, drawn)
            self.exposures = np.append(self.exposures, event.arrays["exposures"])
            self.stakes = np.append(self.stakes, event.arrays["stakes"])
        elif (
            event.kind in ("ask", "audit", "tell", "skip", "withdraw") or "is_skip" in event.details
        ):
            self._take(event.rows)

    def _take(self, rows: np.ndarray) -> None:
        self.n_reached[rows] = np.minimum(self.n_reached[rows], len(self.drawn))

    def in_reach(self) -> np.ndarray:
        """List the rows that can be drawn."""
        return np.flatnonzero(self.n_reached == IN_REACH)

    def out_of_reach(self) -> np.ndarray:
        """List the others."""
        return np.flatnonzero(self.n_reached != IN_REACH)

    def draws(self, rows: np.ndarray, losses: np.ndarray) -> Draws:
        """Put the draws in the test's terms, from the `loss_ranges` of the rows out of reach.

        The loss that is left is that of every row with no answer, whose loss is NaN here. A draw
        could reach all of it but for such rows that had left, and it could also reach the losses
        that were found afterwards.
        """
        n_draws, n_reached, (least, most) = len(self.drawn), self.n_reached[rows], losses.T
        is_open = np.isnan(most)
        found = np.bincount(n_reached, np.nan_to_num(least), n_draws + 1)
        n_open = np.bincount(n_reached, is_open, n_draws + 1)
        surplus = (found.sum() - found.cumsum() - n_open.cumsum())[:-1]
        own = np.where(is_open, 1, most)[np.searchsorted(rows, self.drawn)]
        return Draws(self.exposures, self.stakes, own, surplus)

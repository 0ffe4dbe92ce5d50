"""A goal's audit: frozen predictions, and an importance sample of rows that tests them."""

import numpy as np

from ...history.events import Event
from ...history.values import appended
from ..labelling import Labelling
from .evidence import Draws

IN_REACH = np.iinfo(np.int32).max

FIRST_SHARE = 0.9
"""The first audit's share of δ. Most runs need no other."""


def delta_share(number: int) -> float:
    """Give the share of δ for the audit with this number, from 1. The shares sum to 1."""
    return FIRST_SHARE if number == 1 else (1 - FIRST_SHARE) / (number * (number - 1))


class WeightedAudit:
    """The draws against one labelling.

    A row is *in reach* while it can be drawn, which ends for good when it is handed out or
    answered. A row that is out of reach counts as wrong until it has an answer.
    """

    def __init__(self, frozen: Labelling, is_in_reach: np.ndarray) -> None:
        self.frozen = frozen
        self.n_reached = np.where(is_in_reach, IN_REACH, 0).astype(np.int32)
        """For each row that is out of reach, the number of draws that could have taken it."""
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
        """Build the test's input from the `loss_ranges` of the rows that are out of reach.

        The test is about R, the total loss of the rows with no answer (NaN in ``losses``). The rows
        in a draw's reach had a loss of at least R, plus the losses found among them since, minus 1
        for each unanswered row that was already out of reach.
        """
        n_draws, n_reached, (least, most) = len(self.drawn), self.n_reached[rows], losses.T
        is_open = np.isnan(most)
        found = np.bincount(n_reached, np.nan_to_num(least), n_draws + 1)
        n_open = np.bincount(n_reached, is_open, n_draws + 1)
        offsets = (found.sum() - found.cumsum() - n_open.cumsum())[:-1]
        own = np.where(is_open, 1, most)[np.searchsorted(rows, self.drawn)]
        return Draws(self.exposures, self.stakes, own, offsets)

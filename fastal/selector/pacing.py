"""How far each round looks, and how closely. A poor guess here costs time, and never a pick."""

import math

from .._native.tickets import lowest_ticket, score_of
from ..pools import Pool
from .metrics.base import Metric
from .metrics.linear import LinearMetric, TallMetric

UNSCREENED_SIZE = 256
"""The shortlist of a metric with no screen, whose picks cost the square of its size."""
LEAST_SIZE, MOST_SIZE = 192, 4096
"""A shorter list spends its time in Python; a longer one gives hardly more picks a round."""
SMALL_VALUES, SMALL_SIZE = 2**18, 128
"""A pool of so few values stays in cache. It needs no floor, and so its lists are always full."""
MOST_VALUES = 2**22
"""The most values in a shortlist, which is held in float64."""
SIZE_FACTOR, LEAST_FACTOR = 64, 0.6
"""A round's passes grow with the rows, and its picks with (size × columns)²: they balance at
size = SIZE_FACTOR × √rows / columns. Wide rows keep LEAST_FACTOR × √rows, since their margins
would fill a shorter list. A longer one is no slower on one core, but its picks are serial."""

PLAIN_ROUNDS = 16
"""The full lists before a first look for copies, unless ties show sooner."""
TRIAL_ROUNDS = 8
"""The full lists over which the picks a round are counted."""
WHOLE_VALUES = 2**19
"""A pool of so few values takes less time to rotate whole, at every pick, than a round takes."""
TIED_WIDTH, TIED_SIZE = 4, 32
"""With so few columns every pick reorders all rows, so a floor or a long list only adds work."""

FIRST_DEPTH, LEAST_DEPTH = 0.02, 1e-5
"""How far the floor lies below the last bar, in logarithms: about one round's fall at first."""
DEPTH_AHEAD = 1.2
"""The floor goes this many times as far down as the bar last fell."""
DEPTH_KEPT = 0.25
"""One short step of the bar takes the depth down to no less than this share."""
DEEPENING, MOST_DEEPENING = 0.2, 2
"""A shortlist's rows grow as about the fifth power of the depth, which at most doubles."""

WASTED_SHARE = 1 / 4
"""Rounding may take this share of a round's range of scores before float64 is worth its cost."""
TIE = 1e-6
"""Scores within this share of each other are equally good."""


class Pacer:
    """Sets the terms of the next round from how the last one went.

    Attributes
    ----------
    floor : float
        Bounds below this are left stale. It is a guess at the next shortlist's lowest bound.
    size : int
        The most rows on the shortlist.
    exact : bool
        Whether the shortlist's tickets must be scores, rather than rounded bounds.
    """

    def __init__(self, pool: Pool, metric: Metric, lowest: float, slack: float) -> None:
        self.metric, self.lowest, self.slack = metric, lowest, slack
        self.floor, self.exact = lowest, not isinstance(metric, LinearMetric)
        self.size = self._usual_size = shortlist_size(pool, metric)
        self._has_floor = self._usually_has_floor = not is_small(pool, metric)
        self._bar, self._depth = math.inf, FIRST_DEPTH
        self._n_rows, self._n_rounds, self._n_picks = pool.n_rows, 0, 0
        self._n_full, self._next_look = 0, PLAIN_ROUNDS

    def set_floor(self, bar: float, n_listed: int, rounds_left: float) -> None:
        """Go below the last ``bar`` by a little more than it fell, or more after a short list.

        The last round goes only as deep as its share of the usual picks, ``rounds_left``, needs.
        """
        if not self._has_floor:
            return
        if n_listed < self.size:
            self._depth *= min((self.size / (n_listed + 1e-9)) ** DEEPENING, MOST_DEEPENING)
        elif 0 < bar < self._bar < math.inf:
            fall = math.log(self._bar / bar)
            self._depth = max(DEPTH_AHEAD * fall, DEPTH_KEPT * self._depth, LEAST_DEPTH)
        self._bar = bar
        depth = self._depth * min(rounds_left, 1)
        self.floor = max(score_of(lowest_ticket(bar * math.exp(-depth))), self.lowest)

    def set_exactness(
        self, bar: float, n_listed: int, best: float, margin: float, rounded_bar: float
    ) -> None:
        """Decide whether the screen's rounded bounds will do for the next round.

        ``best`` is the first pick's score, and ``margin`` is how far its ticket overstated that.
        With no pick, they are zero and infinity.
        """
        if not isinstance(self.metric, LinearMetric):
            return
        # 1. A round picks scores from `best` down to the bar. Margins may waste some of that range.
        allowance = WASTED_SHARE * (best - bar * (1 - self.slack))
        # 2. Margins pile up with each update, until they fill the list with rows that cannot win.
        is_loose = 2 * n_listed >= self.size and margin > allowance + TIE * bar
        # 3. A bound from the factor starts with a fresh margin. If that is smaller, it is the cure.
        if is_loose and self.metric.forget_updates(margin / (best or 1)):
            is_loose = False
        # 4. No rounded bound parts rows that nearly tie. The signs are a full list with no pick or,
        #    in an exact round, a bar from the screen alone that would have stopped the picks.
        is_blind = not best and (n_listed == self.size or self.exact)
        stays_blind = self.exact and rounded_bar > best - allowance
        self.exact = is_loose or is_blind or stays_blind

    def set_size(self, n_listed: int, n_new: int) -> None:
        """Change the size while near-ties hold a narrow pool to about one pick a round."""
        if n_listed < self.size <= self._n_rows:
            return  # the floor was too high, which says nothing of ties
        self._n_rounds, self._n_picks = self._n_rounds + 1, self._n_picks + n_new
        if self._n_rounds < TRIAL_ROUNDS and self.size <= self._n_rows:
            return
        is_stuck = self._n_picks < 2 * self._n_rounds and isinstance(self.metric, TallMetric)
        self.size, self._n_rounds, self._n_picks = self._usual_size, 0, 0
        self._has_floor = self._usually_has_floor
        if is_stuck and self._n_rows * (self.metric.width + 2) <= WHOLE_VALUES:
            self.size, self.floor = self._n_rows + 1, self.lowest
        elif is_stuck and self.metric.width <= TIED_WIDTH:
            self.size, self.floor, self._has_floor = TIED_SIZE, self.lowest, False

    def suspects_copies(self) -> bool:
        """Count a full list, and tell whether to look for copies in it: ever more rarely."""
        self._n_full += 1
        is_first_tie = self.exact and self._next_look == PLAIN_ROUNDS
        if is_due := is_first_tie or self._n_full >= self._next_look:
            self._next_look *= 2
        return is_due


def is_small(pool: Pool, metric: Metric) -> bool:
    """Tell whether all of a pool's bounds take less time to update than a floor takes to find."""
    is_screened_here = isinstance(metric, LinearMetric) and not pool.is_remote
    return is_screened_here and pool.n_rows * metric.width <= SMALL_VALUES


def shortlist_size(pool: Pool, metric: Metric) -> int:
    """Balance the cost of a round over the pool against that of picking from its shortlist."""
    if not isinstance(metric, LinearMetric):
        return UNSCREENED_SIZE
    if is_small(pool, metric):
        return SMALL_SIZE
    factor = max(SIZE_FACTOR / metric.width, LEAST_FACTOR)
    # A remote round costs milliseconds of latency, whatever its size.
    size = MOST_SIZE if pool.is_remote else int(factor * pool.n_rows**0.5)
    return min(max(size, LEAST_SIZE), MOST_SIZE, MOST_VALUES // metric.width + 8)

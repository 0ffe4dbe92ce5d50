"""One machine's rows during a selection: their bounds, and the shortlist that they offer."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from .._native.screen import Reader, Screen, best_tickets, retire, take_rows
from .._native.tickets import positions_of, score_of
from ..pools import LocalPool, Rows
from ..pools.algebra import stack
from ..pools.survey import check_scores
from ..threads import thread_count
from .metrics.base import Metric
from .metrics.linear import LinearMetric, TallMetric

# The memory for rounded rows, as docs/selector.md and docs/scale.md promise it.
CACHE_SHARE, CACHE_EXTRA = 1 / 4, 40e6
MAPPED_ROW_BYTES, MAPPED_EXTRA = 24, 60e6  # leaves room for what a learner has used before

EARLY_SHARE = 1 / 16
"""Rounding is suited to the metric after this share of the picks, as the first take the most."""

FEW_PICKS, FEW_STRIDED_PICKS = 16, 2
"""So few picks read no row often enough to repay its rounded copy. Strided rows are dearer."""


class Request(NamedTuple):
    """What the driver asks of every shard in a round."""

    metric: Metric
    retired: np.ndarray  # every position that is out of the running
    floor: float  # rows whose bound is lower are left alone
    size: int
    exact: bool


class Offer(NamedTuple):
    """The best rows at or above the floor, in the order of their positions."""

    tickets: np.ndarray
    rows: Rows
    rounded_bar: float  # in an exact round, the lowest bound that the screen alone would offer
    peak: float  # the highest first bound of any row


class Shard:
    """Upper bounds on the scores of the rows of ``pool``, which starts at position ``first``."""

    def __init__(
        self, pool: LocalPool, first: int, metric: Metric, n_total: int, n_picks: int
    ) -> None:
        self.pool, self.first, self.n_retired = pool, first, 0
        self.n_threads = thread_count(pool.n_threads)
        self.screen: Screen | None = None
        if isinstance(metric, LinearMetric):
            reader = Reader(pool.matrix, pool.positions, *metric.affine)
            # A score of up to four columns costs no more than a bound on it.
            self.is_slim = reader.is_slim and isinstance(metric, TallMetric)
            cache_bytes = 0 if self.is_slim else _cache_bytes(pool, n_total, n_picks)
            self.bounds = np.empty(pool.n_rows, np.float32)
            n_typical = metric.count + EARLY_SHARE * n_picks
            self.screen = Screen(
                reader, metric.ridge, self.bounds, cache_bytes, self.n_threads, n_typical
            )
            check_scores(self.bounds, first)
        else:
            scores = pool.apply(metric.checked_scores, metric.width)
            self.bounds = check_scores(scores, first).astype(np.float32)
            self.stamps = np.full(pool.n_rows, metric.count, np.uint32)
        self.peak = self.bounds.item(self.bounds.argmax())

    def offer(self, request: Request) -> Offer:
        """Bring the bounds that reach the floor up to date, and hand over the best rows."""
        metric, retired, floor, size, exact = request
        retire(self.bounds, retired[self.n_retired :], self.first)
        self.n_retired, rounded_bar = len(retired), 0.0
        if not (self.screen and isinstance(metric, LinearMetric)):
            due = np.flatnonzero(self.bounds >= floor)
            due = due[self.stamps[due] != metric.count]
            self.stamps[due] = metric.count
            self._rescore(metric, due)
            tickets = best_tickets(self.bounds, floor, size, self.n_threads)
        elif self.is_slim:
            tickets = self.screen.rescore_slim(floor, size, metric.factor)
        else:
            tickets = self.screen.tighten(floor, size, metric.count, metric.updates, metric.factor)
            if exact and len(tickets):
                rounded_bar = score_of(tickets.min()) if len(tickets) == size else 0.0
                tickets = self._make_exact(metric, positions_of(tickets), floor, size)
        rows = self._take(positions_of(tickets))
        if self.first:
            tickets -= np.uint64(self.first)
        return Offer(tickets, rows, rounded_bar, self.peak)

    def _take(self, positions: np.ndarray) -> Rows:
        pool = self.pool
        if pool.is_sparse or not pool.matrix.flags.c_contiguous:
            return pool.take(positions)
        return take_rows(pool.matrix, pool.in_matrix(positions), self.n_threads)

    def _make_exact(
        self, metric: Metric, listed: np.ndarray, floor: float, size: int
    ) -> np.ndarray:
        """Score the listed rows and all that might displace them, and rank again."""
        self._rescore(metric, listed)
        if len(listed) == size:
            is_rival = self.bounds >= max(self.bounds[listed].min(), floor)
            is_rival[listed] = False
            self._rescore(metric, np.flatnonzero(is_rival))
        return best_tickets(self.bounds, floor, size, self.n_threads)

    def _rescore(self, metric: Metric, chosen: np.ndarray) -> None:
        """Replace the chosen rows' bounds with their scores."""
        if self.screen and isinstance(metric, TallMetric):
            self.screen.rescore(chosen, metric.factor)
        elif len(chosen):
            # Chunks of a quarter of the usual size let threads share even one shortlist.
            self.bounds[chosen] = self.pool.subset(chosen).apply(metric.scores, 4 * metric.width)


def _cache_bytes(pool: LocalPool, n_total: int, n_picks: int) -> int:
    """Allow memory for rounded rows, in a shard of a pool with ``n_total`` rows."""
    is_strided = pool.is_sparse or pool.matrix.flags.f_contiguous
    if n_picks <= (FEW_STRIDED_PICKS if is_strided else FEW_PICKS):
        return 0
    share = pool.n_rows / n_total
    allowed = CACHE_SHARE * pool.n_rows * pool.row_bytes + CACHE_EXTRA * share
    if pool.is_mapped:
        allowed = min(allowed, MAPPED_ROW_BYTES * pool.n_rows + MAPPED_EXTRA * share)
    return int(allowed)


def best_offer(shards: Iterable[Shard], request: Request) -> Offer:
    """Collect and merge the offers of one machine's shards."""
    return merge([shard.offer(request) for shard in shards], request.size)


def merge(offers: list[Offer], size: int) -> Offer:
    """Keep the ``size`` best rows of several offers."""
    if len(offers) == 1:
        return offers[0]
    each_tickets, each_rows, bars, peaks = zip(*offers, strict=True)
    tickets = np.concatenate(each_tickets)
    best = tickets.argpartition(-size)[-size:] if len(tickets) > size else np.arange(len(tickets))
    best = best[positions_of(tickets[best]).argsort()]
    return Offer(tickets[best], stack(list(each_rows))[best], max(bars), max(peaks))

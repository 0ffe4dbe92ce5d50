"""Exploring: rows that lie far from every label, however sure the model is of them."""

import math

import numpy as np

from ...pools import Rows
from ...pools.algebra import evenly, inner, squared_lengths
from .linear import LinearView

N_SURVEYED = 3000
"""A fresh sample of this size holds about six rows of a group that is 0.2% of the pool."""

REMOTE_SHARE, FULL_SHARE_UNTIL = 0.04, 300
"""This share of a batch explores. Past so many labels it falls, as little is left to find."""

N_REMOTE = 300
"""So many of the rows that are furthest from the labels are compared with each other."""

N_ROUGH, CHUNK = 256, 4096
"""The remote rows are found by their distances to so many labels, then checked against all."""


def explore(
    view: LinearView, rows: Rows, known: Rows, n: int, rng: np.random.Generator
) -> np.ndarray:
    """Pick a few scaled ``rows``, which are in random order, for a batch of ``n``."""
    scaling, n_known = view.scaling, known.shape[0]
    is_junk = scaling.is_junk(rows)
    # What looks like junk may be a rare class, so it gets its share of the labels, no more.
    share = is_junk.mean()
    n_due = round(share * (n_known + n)) - int(scaling.is_junk(known).sum())
    junk = np.flatnonzero(is_junk)[: min(max(n_due, 0), math.ceil(share * n), n)]
    ordinary = np.flatnonzero(~is_junk)
    n_remote = int(REMOTE_SHARE * n * min(1, FULL_SHARE_UNTIL / n_known) + rng.random())
    n_remote = min(n_remote, len(ordinary), n - len(junk), N_REMOTE)
    # Squashed columns show a group among heavy tails, and raw ones a group that is a tail.
    n_straight = (n_remote + int(rng.integers(2))) // 2 if view.is_table else 0
    picks = junk
    for count, transform in (n_straight, view.transform), (n_remote - n_straight, lambda z: z):
        if count:
            found = _remote(transform(rows[ordinary]), transform(known), count)
            picks, ordinary = np.append(picks, ordinary[found]), np.delete(ordinary, found)
    return picks


def _remote(rows: Rows, known: Rows, n_picks: int) -> np.ndarray:
    """Pick rows that each bring a label much closer to other rows, which no lone outlier does."""
    rough = _nearest(rows, known[evenly(known.shape[0], N_ROUGH)])
    listed = np.argsort(-rough, kind="stable")[:N_REMOTE]
    rows = rows[listed]
    nearest, between = _nearest(rows, known), _squared_distances(rows, rows)
    np.fill_diagonal(between, np.inf)
    picks: list[int] = []
    for _ in range(n_picks):
        # Squaring prefers a few rows that gain much to many that gain little.
        gains = np.square(np.maximum(nearest - between, 0)).sum(axis=1)
        gains[picks] = -1
        picks.append(int(gains.argmax()))
        nearest = np.minimum(nearest, between[picks[-1]])
        nearest[picks[-1]] = 0
    return listed[picks]


def _squared_distances(left: Rows, right: Rows) -> np.ndarray:
    distances = inner(left, -2 * right)
    distances += squared_lengths(right)
    distances += squared_lengths(left)[:, None]
    return distances


def _nearest(rows: Rows, known: Rows) -> np.ndarray:
    parts = (known[start : start + CHUNK] for start in range(0, known.shape[0], CHUNK))
    return np.min([_squared_distances(rows, part).min(axis=1) for part in parts], axis=0)

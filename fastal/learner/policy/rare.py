"""Batches that go after one rare class.

The last wanted rows lie where the model gives every row a chance of nearly zero. So rows are ranked
by a fit of the model's kernel in which the wanted class weighs as much as all the rest.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ...pools import Rows
from ...pools.algebra import evenly, squared_lengths
from ...threads import serial_blas
from ..model.fitting import Training
from ..model.hints import Hints
from ..model.kernel_ridge import CURVED, Posterior, fit_ridges, inverse_factor, kernel
from ..model.scaling import Scaling
from .policy import Policy

PENALTY_PER_MISS, PENALTY_RANGE = 0.3 * CURVED, (0.1 * CURVED, 6 * CURVED)
"""The penalty grows with the unwanted rows seen for each wanted one. While finds are frequent, the
fit follows them closely. Once they dry up, it spreads each over a wide region."""

MOST_WANTED, MOST_FITTED = 500, 1200
"""Beyond these many wanted and labelled rows, a sample stands for them."""

N_PRESUMED, PRESUMED_WEIGHT = 200, 0.3
"""Random free rows are presumed to be unwanted, as in Cormack and Grossman's screening method.
They show the fit what is ordinary, which a search never asks for."""

OPTIMISM, N_ANCHORS, ANCHOR_NOISE = 0.2, 300, 2 * CURVED
"""A row gains up to so much score for being unlike so many labelled rows, with this noise."""

PATIENCE = 300
"""The first finds may be odd ones that lead nowhere. So a share of each batch, up to half, covers
the pool: the number of labels, over this times the square of the finds."""

N_MEASURED, UNUSUAL_SHARE = 3000, 0.05
"""Unusual rows are the longest share of a sample of this size."""

HINT_WEIGHT = 0.5
"""What a sure hint adds to a score, until labels say otherwise."""

N_RANKED, N_SCREENING = 20_000, 200
"""A larger pool is first cut to so many rows, by a copy of the fit with so many landmarks."""


@serial_blas
def for_search(
    policy: Policy,
    target: Any,
    training: Training,
    hints: Hints | None,
    n: int,
    free: np.ndarray,
    pending: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Pick ``n`` of the ``free`` rows that may be of the class ``target``, likeliest first."""
    pool, classes = policy.pool, training.classes
    if hints is not None:
        hints = hints.matched(classes) if target in classes else hints
        evidence = hints.matched([target]).evidence()[:, 0]
    else:
        evidence = np.zeros(pool.n_rows, np.float32)
    is_wanted = training.targets == (classes.index(target) if target in classes else -1)
    n_wanted = int(is_wanted.sum())
    share = min(len(is_wanted) / (PATIENCE * n_wanted**2), 0.5) if n_wanted else 0.5
    n_covering = int(share * n + rng.random())
    n_leads = n - n_covering
    if n_wanted:
        leads = _ranked(policy, training.rows, is_wanted, evidence, n_leads, free, rng)
    elif np.ptp(evidence[free]):
        leads = rng.permutation(free)
        leads = leads[np.argsort(-evidence[leads], kind="stable")[:n_leads]]
    else:
        leads = _unusual(policy, n_leads, free, rng)
    if not n_covering:
        return leads
    known = pool.take(np.r_[training.rows[evenly(len(is_wanted), MOST_FITTED)], pending, leads])
    return np.r_[leads, policy.cover(n_covering, np.setdiff1d(free, leads), known, rng)]


def _unusual(policy: Policy, n: int, free: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw rows that lie far from the pool's centre, as a rare class often does."""
    measured = rng.choice(free, min(max(N_MEASURED, n), len(free)), replace=False)
    lengths = squared_lengths(policy.scaling.transform(policy.pool.take(measured)))
    n_unusual = max(int(UNUSUAL_SHARE * len(measured)), n)
    return rng.choice(measured[np.argsort(-lengths)[:n_unusual]], n, replace=False)


def _ranked(
    policy: Policy,
    labelled: np.ndarray,
    is_wanted: np.ndarray,
    evidence: np.ndarray,
    n: int,
    free: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Fit the wanted rows against the others, and give the ``n`` free rows that score highest."""
    pool, scaling = policy.pool, policy.scaling
    wanted = rng.permutation(labelled[is_wanted])[:MOST_WANTED]
    others = rng.permutation(labelled[~is_wanted])[: MOST_FITTED - len(wanted)]
    presumed = rng.choice(free, min(N_PRESUMED, len(free)), replace=False)
    positions, sizes = np.r_[wanted, others, presumed], [len(wanted), len(others), len(presumed)]
    rows, hinted = scaling.transform(pool.take(positions)), evidence[positions]

    # A row's weight divides its penalty. The hints are one more feature, with a known prior mean.
    n_wanted, n_others = int(is_wanted.sum()), int((~is_wanted).sum())
    stands_for = n_others / len(others) if n_others else 1
    weights = np.repeat([max(n_wanted, n_others) / len(wanted), stands_for, PRESUMED_WEIGHT], sizes)
    penalty = np.clip(PENALTY_PER_MISS * n_others / n_wanted, *PENALTY_RANGE)
    gram = kernel(rows, rows) + CURVED * np.outer(hinted, hinted)
    gram[np.diag_indices(len(gram))] += penalty / weights
    factor = inverse_factor(gram, 0)
    responses = np.repeat([1, 0, 0], sizes).astype(np.float32) - HINT_WEIGHT * hinted
    duals = factor.T @ (factor @ responses)
    hint_weight = HINT_WEIGHT + CURVED * hinted @ duals

    def best(score: Callable[[Rows], np.ndarray], among: np.ndarray, count: int) -> np.ndarray:
        scores = pool.subset(among).apply(score, len(gram)) + hint_weight * evidence[among]
        return among[np.argsort(-scores, kind="stable")[:count]]

    if len(free) > 2 * max(N_RANKED, n):
        fitted = (kernel(rows, rows) @ duals)[:, None]
        landmarks, [copy] = fit_ridges(rows, fitted, [1.0], N_SCREENING, positions[:0])
        screen = partial(_scores, scaling, landmarks, copy.weights[:, 0], None)
        free = np.sort(best(screen, free, max(N_RANKED, 2 * n)))
    anchors = scaling.transform(pool.take(labelled[evenly(len(labelled), N_ANCHORS)]))
    return best(
        partial(_scores, scaling, rows, duals, Posterior.given(anchors, ANCHOR_NOISE)), free, n
    )


def _scores(
    scaling: Scaling, landmarks: Rows, weights: np.ndarray, posterior: Posterior | None, raw: Rows
) -> np.ndarray:
    rows = scaling.transform(raw)
    scores = kernel(rows, landmarks) @ weights
    if posterior is not None:
        novelty = np.sqrt(posterior.variances(rows) * ANCHOR_NOISE / CURVED)
        scores += OPTIMISM * np.where(scaling.is_junk(rows), 0, novelty)
    return scores

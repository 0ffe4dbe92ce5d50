"""Batches for numbers and tags: the rows whose labels most lower the model's variance over a list.

Being wrong is mostly noise in these tasks, so the most uncertain rows alone teach little. The list
is wide, and a row counts for more if its value is noisy, or for each tag that is uncertain.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from ...pools import Rows
from ...pools.algebra import evenly, stack
from ...threads import serial_blas
from ..model.kernel_ridge import Posterior, kernel
from ..model.metric import LearnedMetric
from ..model.predictor import Predictor
from ..model.relevance import USUAL_PENALTY, standardising
from ..tasks.regression import widening
from .batches import block_order, pick_by_blocks
from .policy import Policy
from .shortlist import Candidates, shortlist

N_LISTED, PER_PICK = 1500, 4
"""A list has so many rows, or so many for each pick if that is more."""

TAG_SCAN = 4
"""For tags, the list is the most uncertain part of a sample that is so many times as large."""

TAG_POWER, TAG_NOISE, N_ANCHORS = 0.25, 8.0, 600
"""A tag counts by this power of its uncertainty, in a posterior with this noise at so many
labels."""


@serial_blas
def for_numbers(
    policy: Policy,
    model: Predictor | None,
    n: int,
    free: np.ndarray,
    labelled: np.ndarray,
    pending: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Pick ``n`` of the ``free`` rows. There is no ``model`` until two labels differ."""
    if model is None or model.posterior is None:
        listed, rows = _listed(policy, n, free, None, labelled[:0], np.r_[labelled, pending], rng)
        if isinstance(rows, np.ndarray) and not policy.scaling.is_embedding:
            rows = LearnedMetric(standardising(rows).astype(np.float32)).transform(rows)
        return _picks(
            policy, listed, rows, n, lambda at: kernel(rows[at], rows[at]) / USUAL_PENALTY
        )

    listed, scaled = _listed(policy, n, free, None, labelled, pending, rng)
    rows, posterior = model.metric.transform(scaled), model.posterior
    spreads = model.outputs(policy.pool.take(np.r_[pending, listed.positions]))[:, 1]
    noises = spreads / widening(posterior.variances(rows))
    noises /= np.median(noises)
    return _picks(
        policy,
        listed,
        rows,
        n,
        lambda at: posterior.covariance(rows[at]) * np.outer(noises[at], noises[at]),
    )


@serial_blas
def for_tags(
    policy: Policy,
    model: Predictor,
    n: int,
    free: np.ndarray,
    labelled: np.ndarray,
    pending: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Pick ``n`` of the ``free`` rows."""
    pool, n_scanned = policy.pool, min(TAG_SCAN * max(N_LISTED, PER_PICK * n), len(free))
    free = np.sort(rng.choice(free, n_scanned, replace=False))
    uncertainties = model.apply(
        pool.subset(free), partial(model.task.uncertainty, classes=model.classes)
    )
    listed, scaled = _listed(policy, n, free, uncertainties, labelled, pending, rng)
    rows = model.metric.transform(scaled)
    anchors = policy.scaling.transform(pool.take(labelled[evenly(len(labelled), N_ANCHORS)]))
    posterior = Posterior.given(model.metric.transform(anchors), TAG_NOISE)
    chances = model.outputs(pool.take(np.r_[pending, listed.positions]))
    weights = np.minimum(chances, 1 - chances).clip(1e-9) ** TAG_POWER
    weights /= np.sqrt(np.square(weights).sum(axis=1).mean())

    def covariance(at: np.ndarray) -> np.ndarray:
        matrix = posterior.covariance(rows[at])
        # Equal variances remove the pull of long rows.
        deviations = np.sqrt(matrix.diagonal().clip(1e-4))
        own = weights[at] * (np.median(deviations) / deviations)[:, None]
        return matrix * (own @ own.T)

    return _picks(policy, listed, rows, n, covariance)


def _listed(
    policy: Policy,
    n: int,
    free: np.ndarray,
    uncertainties: np.ndarray | None,
    labelled: np.ndarray,
    pending: np.ndarray,
    rng: np.random.Generator,
) -> tuple[Candidates, Rows]:
    """Make the list, and give the scaled rows of the ``pending`` and then of the listed ones."""
    taken, size = policy.pool.take(np.r_[labelled, pending]), max(N_LISTED, PER_PICK * n)
    listed = shortlist(policy.pool, policy.scaling, free, uncertainties, taken, n, size, rng)
    return listed, stack([policy.scaling.transform(taken[len(labelled) :]), listed.rows])


def _picks(
    policy: Policy,
    listed: Candidates,
    rows: Rows,
    n: int,
    covariance: Callable[[np.ndarray], np.ndarray],
) -> np.ndarray:
    order = block_order(rows)
    picks = pick_by_blocks(
        lambda at: (covariance(at), np.zeros(len(at))), order, listed.counts, n, policy.n_threads
    )
    return listed.positions[picks]

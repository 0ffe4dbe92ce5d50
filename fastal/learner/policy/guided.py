"""The budgeted policy, driven by a classifier that the user brings."""

from typing import Any

import numpy as np

from ...checks import check_count, check_positions
from ...errors import FastalError
from ...pools import Pool, as_matrix, as_pool
from ...threads import serial_blas
from ..model.fitting import Training, fit_predictor
from ..model.scaling import fit_scaling, sample_rows
from ..model.unlabelled import PoolSample
from ..tasks import Classification
from .linear import Beliefs, LinearView, for_linear
from .policy import Policy
from .shortlist import read, shortlist, uncertainty

N_SAMPLED, MOST_FITTED = 1500, 500
"""The second opinion is fitted afresh for each batch, so to a smaller sample and few labels."""

N_LISTED, PER_PICK = 1200, 4
"""The shortlist has so many rows, or so many for each pick. Twice that gains 1% in 4x the time."""


@serial_blas
def guided_batch(
    pool: Pool,
    n: int,
    free: np.ndarray,
    probabilities: Any,
    labelled: np.ndarray,
    random_state: Any,
) -> np.ndarray:
    """Do what `next_batch` does, but heed the probabilities even if no row is labelled."""
    known, uncertainties = read(pool, labelled)[0], np.zeros(len(free))
    if probabilities is not None:
        probabilities = _probabilities(probabilities, pool.n_rows)
        uncertainties = uncertainty(probabilities)[free]
    if not 0 < n < len(free):
        return free[np.argsort(-uncertainties, kind="stable")[:n]]
    positions, sampled = sample_rows(pool, N_SAMPLED)
    scaling, rng = fit_scaling(sampled), np.random.default_rng(random_state)
    if np.ptp(uncertainties) == 0 or probabilities.shape[1] < 2:
        return Policy(pool, scaling, None).cover(n, free, known, rng)

    listed = shortlist(
        pool, scaling, free, uncertainties, known, n, max(N_LISTED, PER_PICK * n), rng
    )
    own, fitted = (probabilities[rows].astype(np.float32) for rows in (listed.positions, labelled))
    sample, known, y = (
        PoolSample(positions, sampled, scaling, None),
        scaling.transform(known),
        fitted.argmax(1),
    )
    second_opinion = own
    if len(np.unique(y)) > 1 and len(y) <= MOST_FITTED:
        # Our model, fitted to what the user's makes of the labels, shows where that is biased.
        training = Training(labelled, y, list(range(own.shape[1])))
        model = fit_predictor(Classification(), training, known, sample, None, None)
        second_opinion = model.outputs(pool.take(listed.positions))
    view = LinearView(scaling, sample.rows)
    candidates = Beliefs(view.transform(listed.rows), own)
    anchors = Beliefs(view.transform(known), fitted)
    picks = for_linear(
        candidates, uncertainty(own), second_opinion, anchors, y, listed.counts, n, None
    )
    return listed.positions[picks]


def next_batch(
    X: Any,
    probabilities: Any,
    labelled: Any,
    n: int,
    *,
    candidates: Any = None,
    random_state: Any = 0,
) -> np.ndarray:
    """Choose the next rows to label, by `Learner`'s policy but with your own classifier.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_columns)
        Features of every row, labelled or not, such as a network's last hidden layer.
    probabilities : array-like of shape (n_rows, n_classes), or None
        Your classifier's class probabilities for every row. With None, or with no labelled
        rows, the batch is one that covers the pool.
    labelled : array-like of int
        Positions of the labelled rows.
    n : int
        The batch's size. It is smaller if the candidates run out.
    candidates : array-like of int, optional
        Positions of the only rows that may be picked.
    random_state : int or numpy.random.Generator, default 0

    Returns
    -------
    ndarray of int64
        Row positions.
    """
    pool, n = as_pool(X), check_count(n, "n")
    labelled = check_positions(labelled, "labelled", pool.n_rows)
    is_free = np.full(pool.n_rows, candidates is None)
    if candidates is not None:
        is_free[check_positions(candidates, "candidates", pool.n_rows)] = True
    is_free[labelled] = False
    probabilities = probabilities if len(labelled) else None
    return guided_batch(pool, n, np.flatnonzero(is_free), probabilities, labelled, random_state)


def _probabilities(values: Any, n_rows: int) -> np.ndarray:
    values = as_matrix(values, "probabilities")
    values = np.ascontiguousarray(values, np.result_type(values.dtype, np.float32))
    if len(values) != n_rows:
        raise FastalError(f"probabilities has {len(values)} rows, but there are {n_rows}")
    if n_rows and not (values.min() >= 0 and values.max() <= 1.001):
        row = np.argmin(((values >= 0) & (values <= 1.001)).all(axis=1))
        raise FastalError(f"row {row} of probabilities is not in [0, 1]; apply softmax to logits")
    return values

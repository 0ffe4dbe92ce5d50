"""Numbers that are far out of line, as after a slipped decimal point, and what to fit instead."""

import numpy as np

from ...pools import Rows
from ...threads import serial_blas
from .forest import grow_forest
from .kernel_ridge import fit_ridges

LEAST_LABELS = 12
"""Fewer labels cannot show what is usual."""

FAR = 5.0
"""A label within so many typical deviations of the median cannot do much harm."""

N_SPREADS, LEAST_GAP = 3.0, 1.5
"""An outlier misses its prediction by so many standard errors, and by this much on the asinh
scale, which is a factor of 4.5 in the tails."""

BORNE_OUT = 0.3
"""A label is no slip if trees that lack it predict this share of its lead over the clearly smaller
labels, as they do in a small group."""

LEVEL_WIDTH = 0.5
"""Labels within this distance on the asinh scale, a factor of 1.6, are of one level."""

PENALTY, N_LANDMARKS, MOST_ROUNDS = 1.0, 500, 5
"""A rough ridge will do. Each round sets the largest outliers aside, as they distort the others'
predictions, and the last takes all that are left."""


@serial_blas
def without_outliers(rows: Rows, values: np.ndarray, n_threads: int | None) -> np.ndarray:
    """Replace each gross outlier among ``values`` by its prediction from the other labels.

    Labels are compared on an asinh scale, which is logarithmic far from the median. So the large
    values of a skewed quantity stay, as do those that similar rows bear out.
    """
    centre = np.median(values)
    deviations = np.abs(values - centre)
    if len(values) < LEAST_LABELS or not deviations.any():
        return values
    # The low quartile serves where most labels are equal, and many of the others may be slips.
    unit = np.median(deviations) or np.quantile(deviations[deviations > 0], 0.25)
    is_far, is_outlier = deviations > FAR * unit, np.zeros(len(values), bool)
    scaled = np.arcsinh((values - centre) / unit)
    for rounds_left in reversed(range(MOST_ROUNDS)):
        if not (is_far & ~is_outlier).any():
            break
        predicted = _by_ridge(rows, scaled, n_threads)
        gaps = (scaled - predicted) * np.sign(scaled)
        spread = 1.48 * np.median(np.abs(gaps))  # a normal's standard deviation
        found = is_far & ~is_outlier & (gaps > max(N_SPREADS * spread, LEAST_GAP))
        if found.any():
            predicted = _by_trees(rows, scaled, n_threads)
            found[found] = ~_is_borne_out(scaled, predicted, found)
        if not found.any():
            break
        if rounds_left:
            found &= np.abs(scaled) > np.abs(scaled[found]).max() - LEAST_GAP
        is_outlier |= found
        scaled[is_outlier] = predicted[is_outlier]
    if not is_outlier.any():
        return values
    rough = np.where(is_outlier, np.sinh(scaled), (values - centre) / unit)
    return np.where(is_outlier, centre + unit * _by_trees(rows, rough, n_threads), values)


def _is_borne_out(scaled: np.ndarray, predicted: np.ndarray, found: np.ndarray) -> np.ndarray:
    """Mark the ``found`` labels that are predicted well enough, or of a level that mostly is.

    The second is for a step in the data, at whose edge any model misses by much.
    """
    is_borne_out = np.zeros(len(scaled), bool)
    for sign in (1, -1):
        own, guess = sign * scaled, sign * predicted
        ranked = np.append(0, np.sort(own[own > 0]))
        base = ranked[(np.searchsorted(ranked, own - LEAST_GAP) - 1).clip(0)]
        is_predicted = guess - base > BORNE_OUT * (own - base)
        for row in np.flatnonzero(found & (own > 0)).tolist():
            of_level = (is_predicted | ~found)[np.abs(own - own[row]) < LEVEL_WIDTH]
            is_borne_out[row] = is_predicted[row] or (of_level.mean() > 0.5 and guess[row] > 0)
    return is_borne_out[found]


def _by_ridge(rows: Rows, values: np.ndarray, n_threads: int | None) -> np.ndarray:
    """Predict each value from the others."""
    targets, every = values.astype(np.float32)[:, None], np.arange(len(values))
    _, [ridge] = fit_ridges(rows, targets, [PENALTY], N_LANDMARKS, every, n_threads)
    return ridge.held_out[:, 0]


def _by_trees(rows: Rows, values: np.ndarray, n_threads: int | None) -> np.ndarray:
    """Do the same by a forest, which follows steps and small groups, unless the rows are sparse."""
    if not isinstance(rows, np.ndarray):
        return _by_ridge(rows, values, n_threads)
    targets, every = values.astype(np.float32)[:, None], np.arange(len(values))
    return grow_forest(rows, values, targets, every, n_threads).held_out[:, 0]

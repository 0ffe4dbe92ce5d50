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

BORNE_OUT = 0.45
"""A label is no slip if trees that lack it predict this share of its asinh, as in a small group."""

PENALTY, N_LANDMARKS, MOST_ROUNDS = 1.0, 500, 4
"""A rough ridge will do. Each round refits it without the outliers that may have hidden others."""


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
    unit = np.median(deviations[deviations > 0])
    if not (is_far := deviations > FAR * unit).any():
        return values
    told = np.arcsinh((values - centre) / unit)
    fitted, is_outlier, every = told.copy(), np.zeros(len(told), bool), np.arange(len(told))
    for round_ in range(MOST_ROUNDS):
        targets = fitted.astype(np.float32)[:, None]
        _, [ridge] = fit_ridges(rows, targets, [PENALTY], N_LANDMARKS, every, n_threads)
        predicted = ridge.held_out[:, 0]
        gaps = (told - predicted) * np.sign(told)
        spread = 1.48 * np.median(np.abs(gaps))  # a normal's standard deviation
        found = is_far & (gaps > max(N_SPREADS * spread, LEAST_GAP))
        if found.any() and not round_ and isinstance(rows, np.ndarray):
            by_trees = grow_forest(rows, told, targets, every, n_threads).held_out[:, 0]
            is_far &= by_trees * np.sign(told) < BORNE_OUT * np.abs(told)
            found &= is_far
        is_settled, is_outlier = (found == is_outlier).all(), found
        fitted = np.where(is_outlier, predicted, told)
        if is_settled:
            break
    return np.where(is_outlier, centre + unit * np.sinh(fitted), values)

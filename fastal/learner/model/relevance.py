"""The kernel's distances for predicting a number: each column's weight, by marginal likelihood."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, lapack

from ...pools.algebra import evenly
from .kernel_ridge import CURVED, OFFSET, STRAIGHT, WIDTH
from .metric import LearnedMetric

MOST_ROWS, MOST_STEPS = 400, 25
"""Each step inverts a Gram matrix. More rows or steps change the weights little."""

USUAL_PENALTY, PENALTY_FREEDOM, LEAST_PENALTY = 8.0, 4, 0.003
"""The log penalty's prior is Student's t, with so many degrees of freedom. Labels that lie far
apart hide their noise, so it is narrow; a simulation has none, so its tails are heavy. A smaller
penalty than the least would drown in float32's rounding."""

COLUMN_SPREAD = 1.0
"""The prior standard deviation of a column's log weight, and of the log of their common factor."""

RARE_SHARE = 0.1
"""No column's spread is taken for less than this share of the typical one: a rare flag's is."""


class Relevance(NamedTuple):
    """A metric and a ridge penalty that were fitted to the labels.

    That makes leave-one-out residuals too small, by about the factor ``optimism``.
    """

    metric: LearnedMetric
    penalty: float
    optimism: float


def standardising(sample: np.ndarray) -> np.ndarray:
    """Find the weights that give columns one spread, and rows a mean squared length of 1."""
    spreads = sample.std(axis=0, dtype=float)
    weights = 1 / spreads.clip(RARE_SHARE * np.sqrt(np.mean(spreads**2)) or 1)
    return weights / (np.linalg.norm(weights * spreads) or 1)


def fit_relevance(rows: np.ndarray, values: np.ndarray, sample: np.ndarray) -> Relevance:
    """Find the most probable metric and penalty for a Gaussian process through ``values``.

    The prior is centred on `standardising` the pool's ``sample``.
    """
    from scipy.optimize import minimize  # slow to import, and only numbers need it

    usual = standardising(sample)
    kept = evenly(len(rows), MOST_ROWS)
    found = minimize(
        _surprise,
        np.zeros(len(usual) + 2),
        (rows[kept] * usual, values[kept].astype(float)),
        "L-BFGS-B",
        jac=True,
        bounds=[(-5, 5)] * (len(usual) + 1) + [(np.log(LEAST_PENALTY / USUAL_PENALTY), 5)],
        options={"maxfun": MOST_STEPS, "ftol": 1e-4},
    ).x
    weights = usual * np.exp(found[:-2] + found[-2])
    # MacKay's count of the weights that the labels settle. The 2 matches errors on new rows.
    n_settled = float(np.square(found[:-2] / COLUMN_SPREAD).sum())
    penalty = USUAL_PENALTY * float(np.exp(found[-1]))
    return Relevance(
        LearnedMetric(weights.astype(np.float32)), penalty, 1 + 2 * n_settled / len(rows)
    )


def _surprise(logs: np.ndarray, rows: np.ndarray, values: np.ndarray) -> tuple[float, np.ndarray]:
    """Give the negative log posterior and its gradient, with the kernel's height at its best.

    ``logs`` has the logarithms of each column's weight, their common factor and the penalty's.
    """
    rows, penalty = rows * np.exp(logs[:-2] + logs[-2]), USUAL_PENALTY * np.exp(logs[-1])
    products = rows @ rows.T
    squares = products.diagonal()
    near = WIDTH / (WIDTH + np.maximum(squares + squares[:, None] - 2 * products, 0))
    gram = CURVED * near + STRAIGHT * (products + OFFSET) + penalty * np.eye(len(rows))
    lower = cholesky(gram, lower=True, check_finite=False)
    inverse = lapack.dpotri(lower, lower=True)[0]
    inverse += np.tril(inverse, -1).T
    duals = inverse @ values
    misfit = values @ duals + 1e-12

    # The chain rule, through each entry of the Gram matrix and then each squared distance.
    by_gram = (inverse - np.outer(duals, duals * len(rows) / misfit)) / 2
    by_distance = -CURVED / WIDTH * by_gram * near**2
    by_column = 4 * by_distance.sum(axis=1) @ rows**2
    by_column += (rows * ((2 * STRAIGHT * by_gram - 4 * by_distance) @ rows)).sum(axis=0)
    gradient = np.r_[by_column, by_column.sum(), penalty * by_gram.trace()]
    surprise = len(rows) / 2 * np.log(misfit) + np.log(lower.diagonal()).sum()

    pull = logs[:-1] / COLUMN_SPREAD**2
    tail = PENALTY_FREEDOM + logs[-1] ** 2
    surprise += logs[:-1] @ pull / 2 + (PENALTY_FREEDOM + 1) / 2 * np.log(tail)
    return surprise, gradient + np.append(pull, (PENALTY_FREEDOM + 1) * logs[-1] / tail)

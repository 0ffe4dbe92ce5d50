"""Diversifying: from a shortlist of candidates to a batch that tells the most about all of them.

The candidates are the last of the rows, and ``counts`` says how many copies each stands for. Any
rows before them are already picked. Each pick is the row whose label would most lower the summed
variance of all the rows; the functions differ in the covariance.
"""

from collections.abc import Callable

import numpy as np

from ..._native.greedy import Covariance
from ...pools import Rows
from ...pools.algebra import inner
from ...threads import map_threads
from ..model.kernel_ridge import Posterior

COVER_VARIANCE = 10
"""Before there is a model, one label removes nearly all of its row's variance."""

UNCERTAINTY_DEVIATION = 3.0
"""The standard deviation of the most uncertain row, in units of a label's noise."""

LEAST_VARIANCE = 1e-4
"""Below this, a float32 posterior's variance is rounding."""

BLOCK_WORK, BLOCK_SIZES = 800_000, (250, 2000)
"""A pick costs its block's size squared, so a block has this over the picks for its size."""


def covering(rows: Rows, counts: np.ndarray, n_picks: int, n_threads: int | None) -> np.ndarray:
    """Pick candidates that stand for the others, by both their places and their directions."""

    def covariance(block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        products = inner(rows[block], rows[block])
        squares = products.diagonal().copy()
        # The floor keeps float32 clear of subnormal numbers, which are slow.
        near = np.exp(np.maximum(products - squares / 2 - squares[:, None] / 2, -30))
        lengths = np.sqrt(squares) + 1e-12
        return COVER_VARIANCE * (near + products / lengths / lengths[:, None]), np.zeros(len(block))

    return pick_by_blocks(covariance, block_order(rows), counts, n_picks, n_threads)


def informative(
    rows: Rows,
    uncertainties: np.ndarray,
    probabilities: np.ndarray,
    posterior: Posterior,
    counts: np.ndarray,
    n_picks: int,
    n_threads: int | None,
) -> np.ndarray:
    """Pick for the kernel model. A row stands for the gap between its two likeliest classes."""
    first = probabilities.argmax(axis=1)
    second = rival(probabilities, first)
    gaps = contrasts(first, second, probabilities.shape[1]) / np.float32(2**0.5)
    deviations = UNCERTAINTY_DEVIATION * uncertainties / uncertainties.max()

    def covariance(block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        matrix = posterior.covariance(rows[block])
        # Rescaling by uncertainty removes the pull of long rows.
        scale = deviations[block] / np.sqrt(np.maximum(matrix.diagonal(), LEAST_VARIANCE))
        own = gaps[block] * scale[:, None]
        matrix *= own @ own.T
        return matrix, np.zeros(len(block))

    order = block_order(rows, np.maximum(first, second), np.minimum(first, second))
    return pick_by_blocks(covariance, order, counts, n_picks, n_threads)


def rival(probabilities: np.ndarray, first: np.ndarray) -> np.ndarray:
    """Find each row's likeliest class other than ``first``."""
    others = probabilities.copy()
    others[np.arange(len(first)), first] = -1
    return others.argmax(axis=1)


def contrasts(first: np.ndarray, second: np.ndarray, n_classes: int) -> np.ndarray:
    """Make rows with 1 for the ``first`` class and -1 for the ``second``."""
    identity = np.eye(n_classes, dtype=np.float32)
    return identity[first] - identity[second]


def block_order(rows: Rows, *keys: np.ndarray) -> np.ndarray:
    """Sort by any keys, last first, then along a fixed direction, to put like rows in one block."""
    direction = np.random.default_rng(0).standard_normal(rows.shape[1], np.float32)
    return np.lexsort((rows @ direction, *keys))


def pick_by_blocks(
    covariance: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]],
    order: np.ndarray,
    counts: np.ndarray,
    n_picks: int,
    n_threads: int | None,
) -> np.ndarray:
    """Give each consecutive block of ``order`` its share of the picks, and pick greedily in it.

    ``covariance`` gives a block's matrix, and the bias that each row's label is expected to show.
    """
    n_given = len(order) - len(counts)
    weights = np.sqrt(np.append(np.ones(n_given), counts))
    size = np.clip(BLOCK_WORK // (n_picks + n_given), *BLOCK_SIZES)
    blocks = [np.sort(block) for block in np.array_split(order, max(round(len(order) / size), 1))]
    n_free = np.cumsum([0] + [(block >= n_given).sum() for block in blocks])
    shares = np.diff(n_picks * n_free // n_free[-1])

    def pick(index: int) -> np.ndarray:
        block, given = blocks[index], int((blocks[index] < n_given).sum())
        matrix, bias = covariance(block)
        picks = np.empty(given + shares[index], np.int64)
        matrix, own = matrix.astype(float), weights[block]
        if own.max() > 1:
            matrix *= own * own[:, None]
        Covariance(matrix).reduce(bias * own, given, picks)
        return block[picks[given:]] - n_given

    return np.concatenate(map_threads(pick, np.flatnonzero(shares).tolist(), n_threads))

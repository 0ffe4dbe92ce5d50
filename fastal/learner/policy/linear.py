"""Picks for a linear classifier, such as a user's own, or the last layer of a network."""

from typing import NamedTuple

import numpy as np

from ...pools import Rows
from ...pools.algebra import inner
from ..model.kernel_ridge import inverse_factor, whiten
from ..model.relevance import standardising
from ..model.scaling import Scaling
from ..model.softmax import OFFSET, PRIOR
from .batches import LEAST_VARIANCE, block_order, contrasts, pick_by_blocks, rival

N_ANCHORS = 512
"""So many labels enter the posterior: those that the model fits least surely."""

UNCERTAINTY_POWER = 2
"""A candidate's standard deviation is its uncertainty to this power."""

LEAST_CHANCE = 1e-3
"""A disagreement is measured against a standard deviation of at least the root of this."""


class LinearView:
    """Maps scaled rows to what a linear model usually gets: standardised, unsquashed columns."""

    def __init__(self, scaling: Scaling, sample: Rows) -> None:
        self.scaling, self.is_table = scaling, not (scaling.is_embedding or scaling.is_sparse)
        if self.is_table:
            is_junk = scaling.is_junk(sample)
            unsquashed = self._unsquashed(sample[is_junk == is_junk.all()])
            self.means, self.weights = (
                unsquashed.mean(axis=0),
                standardising(unsquashed).astype(np.float32),
            )

    def transform(self, scaled: Rows) -> Rows:
        """Map scaled rows, which keeps their bounds."""
        return (self._unsquashed(scaled) - self.means) * self.weights if self.is_table else scaled

    def _unsquashed(self, scaled: np.ndarray) -> np.ndarray:
        scale = self.scaling.scale
        return np.sinh(scaled / np.where(scale, scale, 1) + self.scaling.shift) * scale


class Beliefs(NamedTuple):
    """Rows of a `LinearView`, and the linear model's probabilities for them."""

    rows: Rows
    probabilities: np.ndarray


def for_linear(
    candidates: Beliefs,
    uncertainties: np.ndarray,
    second_opinion: np.ndarray,
    labelled: Beliefs,
    y: np.ndarray,
    counts: np.ndarray,
    n_picks: int,
    n_threads: int | None,
) -> np.ndarray:
    """Pick the rows whose labels most lower a linear model's variance and bias over all of them.

    A row stands for the gap between the logits of its two likeliest classes. Its bias is how much
    a ``second_opinion`` of its probabilities differs on that gap.
    """
    (rows, probabilities), n_classes = candidates, second_opinion.shape[1]
    at, both = np.arange(len(probabilities)), probabilities + second_opinion
    first = probabilities.argmax(axis=1)
    second = rival(both, first)
    gaps, deviations = (
        contrasts(first, second, n_classes),
        (uncertainties / uncertainties.max()) ** UNCERTAINTY_POWER,
    )
    bias = ((second_opinion - probabilities) * gaps).sum(axis=1)
    bias = bias / np.sqrt(np.maximum((both[at, first] + both[at, second]) / 2, LEAST_CHANCE))

    # Laplace's posterior, with each label as one look at its class's gap to the best other one.
    fit = labelled.probabilities[np.arange(len(y)), y]
    curvatures = np.maximum(fit * (1 - fit), 0) / 2
    kept = np.argsort(-curvatures, kind="stable")[:N_ANCHORS]
    anchor_gaps = contrasts(y[kept], rival(labelled.probabilities[kept], y[kept]), n_classes)
    anchors = labelled.rows[kept], anchor_gaps * np.sqrt(curvatures[kept, None])
    factor = inverse_factor(_prior(*anchors, *anchors), 1)

    def covariance(block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        own = rows[block], gaps[block]
        explained, posterior = whiten(_prior(*own, *anchors), factor), _prior(*own, *own)
        posterior -= explained @ explained.T
        # Rescaling by uncertainty removes the pull of long rows.
        actual = np.sqrt(np.maximum(posterior.diagonal(), LEAST_VARIANCE))
        unit = float(np.median(actual)) ** 0.5  # a label counts for less as the model firms up
        scale = unit * deviations[block] / actual
        posterior *= scale
        posterior *= scale[:, None]
        return posterior, unit * bias[block].astype(float)

    order = block_order(rows, np.maximum(first, second), np.minimum(first, second))
    return pick_by_blocks(covariance, order, counts, n_picks, n_threads)


def _prior(left: Rows, left_gaps: np.ndarray, right: Rows, right_gaps: np.ndarray) -> np.ndarray:
    covariance = inner(left, right)
    covariance += OFFSET
    covariance *= (PRIOR * left_gaps) @ right_gaps.T
    return covariance

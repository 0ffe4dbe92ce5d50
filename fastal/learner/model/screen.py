"""A cheap copy of a classifier, which answers for the rows whose class is clear."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..._native.classify import top_two_gaps
from ...pools.algebra import evenly
from .arrays import Arrays, checked
from .kernel_ridge import kernel

N_LANDMARKS = 64
"""With the linear part, so many follow the broad shape of the full model's scores."""

PENALTY = 1e-4
"""This share of each feature's sum of squares keeps the least squares well posed."""

ADDED_ERRORS = 0.01
"""The copy may add this share to the errors that the model expects of itself."""

RARE_COUNT, CLEAR_LOSS = 30, 0.3
"""Of a class with fewer rows in the sample, it may lose no known row that leads by this much."""

MOST_PASSED_ON = 0.6
"""A screen that leaves more than this share of the rows to the full model saves too little."""


@dataclass(frozen=True)
class Screen:
    """Scores by a linear model plus a few landmarks. A lead over ``bar`` settles a row's class."""

    landmarks: np.ndarray
    weights: np.ndarray
    slopes: np.ndarray
    bar: float

    def decision_function(self, mapped: np.ndarray) -> np.ndarray:
        """Give rough scores for rows as the kernel sees them."""
        scores = kernel(mapped, self.landmarks) @ self.weights
        scores += mapped @ self.slopes
        return scores

    def unsettled(self, scores: np.ndarray) -> np.ndarray:
        """List the rows that need exact scores, given their rough ones with any hints added."""
        return np.flatnonzero(top_two_gaps(scores) <= self.bar)

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Give what `from_arrays` reads."""
        return {f"screen.{name}": np.asarray(value) for name, value in vars(self).items()}

    @classmethod
    def from_arrays(cls, arrays: Arrays, n_features: int, n_classes: int) -> "Screen":
        """Check and rebuild a screen."""
        return cls(
            checked(arrays, "screen.landmarks", np.float32, N_LANDMARKS, n_features),
            checked(arrays, "screen.weights", np.float32, N_LANDMARKS, n_classes),
            checked(arrays, "screen.slopes", np.float32, n_features, n_classes),
            float(checked(arrays, "screen.bar", float)),
        )


def fit_screen(
    mapped: np.ndarray,
    scores: np.ndarray,
    hinted: np.ndarray | None,
    to_probabilities: Callable[[np.ndarray], np.ndarray],
    n_sampled: int,
) -> Screen | None:
    """Copy a model's ``scores`` for a sample of the pool, which its labelled rows follow.

    ``hinted`` is what any hints add to those scores.
    """
    landmarks = mapped[evenly(n_sampled, N_LANDMARKS)]
    features = np.hstack([kernel(mapped, landmarks), mapped]).astype(float)
    sampled = features[:n_sampled]
    gram = sampled.T @ sampled
    gram[np.diag_indices(len(gram))] += PENALTY * (n_sampled * sampled.var(axis=0) + 1)
    inverse = np.linalg.inv(gram)
    solved = inverse @ (sampled.T @ scores[:n_sampled])
    rough = (features @ solved).astype(np.float32)
    # The copy is judged by leaving each row out, since it has nearly as many weights as wide rows.
    leverages = np.einsum("ij,ij->i", sampled @ inverse, sampled).clip(max=0.99)[:, None]
    rough[:n_sampled] += (rough - scores)[:n_sampled] * (leverages / (1 - leverages))

    bar = _least_bar(rough, scores, to_probabilities(scores), n_sampled)
    if hinted is not None:  # new rows may come without hints, so the bar must suit both
        rough, scores = rough + hinted, scores + hinted
        bar = max(bar, _least_bar(rough, scores, to_probabilities(scores), n_sampled))
    if np.mean(top_two_gaps(rough[:n_sampled]) <= bar) > MOST_PASSED_ON:
        return None
    weights, slopes = np.split(solved.astype(np.float32), [N_LANDMARKS])
    return Screen(landmarks, weights, slopes, bar)


def _least_bar(
    rough: np.ndarray, scores: np.ndarray, probabilities: np.ndarray, n_sampled: int
) -> float:
    """Find the lead above which the ``rough`` scores' classes may replace the model's own."""
    leads, best, chances = top_two_gaps(rough), scores.argmax(axis=1), probabilities.max(axis=1)
    losses = chances - probabilities[np.arange(len(rough)), rough.argmax(axis=1)]
    order = np.argsort(-leads[:n_sampled])
    is_too_much = losses[order].cumsum() > ADDED_ERRORS * (1 - chances[:n_sampled]).sum()
    is_rare = (np.bincount(best[:n_sampled], minlength=scores.shape[1]) < RARE_COUNT)[best]
    return float(np.r_[0, leads[order[is_too_much]], leads[is_rare & (losses > CLEAR_LOSS)]].max())

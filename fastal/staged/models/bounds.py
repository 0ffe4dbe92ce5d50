"""What the sharp schedule needs from a confidence set, and the algebra that the sets share."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from ...pools import Pool, Rows

FLAT = 1e-12  # a Gram matrix's eigenvalues below this share of the largest are rounding errors
N_COMPARED = 2000  # undecided rows, on which to choose among bounds that are all valid


class Sample(NamedTuple):
    """Some of a model's rows, with labels of ±1."""

    pool: Pool
    signs: np.ndarray


class Evidence(NamedTuple):
    """What is known when a stage closes."""

    labelled: Sample
    latest: Sample  # the stage's own labels, whose rows were chosen before any of them was seen
    undecided: Pool
    n_rows: int  # in the whole pool
    level: int

    def stage_delta(self, delta: float) -> float:
        """Give this stage's share of a chance of failure. The shares of all stages sum to it."""
        return delta / (self.level * (self.level + 1))


class Bounds(ABC):
    """A set of models that holds the true one, except with a given chance over the whole run."""

    n_values = 0
    """The values that `sides` holds for each row."""

    @abstractmethod
    def sides(self, rows: Rows) -> np.ndarray:
        """Give +1 or -1 where every model of the set has that Bayes label, and else 0."""

    @abstractmethod
    def forecast(self, rows: Rows, sizes: np.ndarray) -> np.ndarray:
        """Guess the share of rows that `sides` would decide after more labels of rows like them."""

    def is_empty(self, labelled: Pool) -> bool:
        """Tell whether every model of the set gives one of these rows an impossible chance."""
        return False


class NoBounds(Bounds):
    """The set of all models, for a pool on which no smaller one is worth working out."""

    def sides(self, rows: Rows) -> np.ndarray:
        return np.zeros(rows.shape[0], np.int8)

    def forecast(self, rows: Rows, sizes: np.ndarray) -> np.ndarray:
        return np.zeros(len(sizes))


def sure_sides(scores: np.ndarray, is_sure: np.ndarray) -> np.ndarray:
    """Keep the signs of the scores that are sure."""
    return np.sign(scores).astype(np.int8) * is_sure


def whitening(gram: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Find W with WᵀGW = I on the span of a Gram matrix G, and the unit vectors that it lacks."""
    values, axes = np.linalg.eigh(gram)
    spans = values > FLAT * values.max(initial=0)
    return axes[:, spans] / np.sqrt(values[spans]), axes[:, ~spans]


def forecast_variances(whitened: np.ndarray, gains: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Predict xᵀ(I + m·Σ)⁻¹x for each row and size m, where a label adds Σ = mean(gain·xxᵀ)."""
    spreads, axes = np.linalg.eigh((whitened.T * gains) @ whitened / len(whitened))
    return (whitened @ axes) ** 2 @ (1 / (1 + np.outer(spreads.clip(0), sizes)))

"""Kernel least squares, with each row's leave-one-out score, and the matching Gaussian process."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, cholesky, lapack

from ..._native.classify import products_to_kernel
from ...pools import Rows
from ...pools.algebra import evenly, inner, squared_lengths
from ...threads import map_threads, thread_count

CURVED, WIDTH = 60.0, 2.0
"""The height of the kernel's curved part, and the squared distance at which it is halved, which
is the mean one between scaled rows. Its heavy tail suits any spacing of labels."""

STRAIGHT, OFFSET = 5.0, 0.3
"""The weight of the kernel's linear part, and the intercept's share of that."""

JITTER = 1e-3
"""Raising a Gram matrix's diagonal by this share keeps float32's Cholesky factor sound."""

CHUNK_VALUES, MOST_AT_ONCE = 2**21, 8
"""A fit with landmarks holds so many kernel values on each of up to so many threads."""


def kernel(left: Rows, right: Rows) -> np.ndarray:
    """Compute CURVED·WIDTH / (WIDTH + ‖x - z‖²) + STRAIGHT·(⟨x, z⟩ + OFFSET)."""
    gram = np.ascontiguousarray(inner(left, right))
    squares = squared_lengths(left), squared_lengths(right) + WIDTH
    products_to_kernel(gram, *squares, CURVED * WIDTH, STRAIGHT, STRAIGHT * OFFSET)
    return gram


def inverse_factor(gram: np.ndarray, penalty: float) -> np.ndarray:
    """Find the lower triangular R for which RᵀR is the inverse of gram + penalty·I."""
    if not len(gram):
        return gram
    jitter = 0.0
    while True:
        shifted = gram.T.copy(order="F")
        shifted[np.diag_indices(len(gram))] += penalty + jitter * gram.diagonal()
        try:
            lower = cholesky(shifted, lower=True, overwrite_a=True, check_finite=False)
            return lapack.strtri(lower, lower=True, overwrite_c=True)[0]
        except np.linalg.LinAlgError:
            if jitter > 1:
                raise
            jitter = 10 * jitter or JITTER  # long rows round more coarsely than the penalty


def whiten(values: np.ndarray, factor: np.ndarray) -> np.ndarray:
    """Compute values @ factor.T, for an `inverse_factor`."""
    return blas.strmm(1, factor, values.T, lower=True).T if values.size else values


class Ridge(NamedTuple):
    """The weights of the landmarks' kernel values, and some rows' leave-one-out scores."""

    weights: np.ndarray
    held_out: np.ndarray


def fit_ridges(
    rows: Rows,
    responses: np.ndarray,
    penalties: Sequence[float],
    n_landmarks: int,
    judged: np.ndarray,
    n_threads: int | None = 1,
) -> tuple[Rows, list[Ridge]]:
    """Choose landmarks, and fit a model for each penalty, leaving out each ``judged`` row in turn.

    The fit is exact if every row can be a landmark. Otherwise it uses Nyström's features.
    """
    landmarks = rows[evenly(rows.shape[0], n_landmarks)]
    gram = kernel(landmarks, landmarks)
    if len(gram) == rows.shape[0]:
        solve = partial(_exact, gram, responses, judged=judged)
        return landmarks, map_threads(solve, penalties, n_threads)
    to_features = inverse_factor(gram, JITTER * CURVED)

    def sums(part: slice) -> tuple[np.ndarray, np.ndarray]:
        features = whiten(kernel(rows[part], landmarks), to_features)
        return features.T @ features, features.T @ responses[part]

    products, moments = np.zeros_like(gram), np.zeros_like(responses[: len(gram)])
    parts, at_once = _chunks(rows.shape[0], len(gram)), min(thread_count(n_threads), MOST_AT_ONCE)
    for first in range(0, len(parts), at_once):
        for own_products, own_moments in map_threads(sums, parts[first : first + at_once], at_once):
            products += own_products
            moments += own_moments
    factors = map_threads(partial(inverse_factor, products), penalties, n_threads)
    slopes = [factor.T @ (factor @ moments) for factor in factors]
    ridges = [Ridge(to_features.T @ own, responses[judged]) for own in slopes]

    def hold_out(part: slice) -> None:
        features = whiten(kernel(rows[judged[part]], landmarks), to_features)
        for ridge, factor, own in zip(ridges, factors, slopes, strict=True):
            # Leaving a row out divides its residual by 1 - its leverage.
            slack = np.maximum(1 - squared_lengths(whiten(features, factor)), JITTER)
            ridge.held_out[part] -= (ridge.held_out[part] - features @ own) / slack[:, None]

    map_threads(hold_out, _chunks(len(judged), len(gram)), at_once)
    return landmarks, ridges


def _exact(gram: np.ndarray, responses: np.ndarray, penalty: float, judged: np.ndarray) -> Ridge:
    factor = inverse_factor(gram, penalty)
    weights = factor.T @ (factor @ responses)
    # A row's leave-one-out residual is its weight over its diagonal entry in the inverse.
    return Ridge(weights, (responses - weights / squared_lengths(factor.T)[:, None])[judged])


def _chunks(n_rows: int, n_landmarks: int) -> list[slice]:
    step = CHUNK_VALUES // n_landmarks
    return [slice(start, start + step) for start in range(0, n_rows, step)]


class Posterior(NamedTuple):
    """What stays unknown of a function with the kernel for its prior, once anchors are labelled.

    Its variances are in units of the labels' ``noise``, which is the ridge's penalty.
    """

    anchors: Rows
    factor: np.ndarray
    noise: float

    @classmethod
    def given(cls, anchors: Rows, noise: float) -> "Posterior":
        """Condition on one noisy label at each anchor."""
        return cls(anchors, inverse_factor(kernel(anchors, anchors), noise), noise)

    def covariance(self, rows: Rows) -> np.ndarray:
        """Compute the covariance between every two rows."""
        explained, covariance = whiten(kernel(rows, self.anchors), self.factor), kernel(rows, rows)
        covariance -= explained @ explained.T
        covariance /= self.noise
        return covariance

    def variances(self, rows: Rows) -> np.ndarray:
        """Compute the diagonal of `covariance`."""
        prior = CURVED + STRAIGHT * (squared_lengths(rows) + OFFSET)
        explained = np.empty_like(prior)
        for part in _chunks(len(prior), len(self.factor)):
            explained[part] = squared_lengths(whiten(kernel(rows[part], self.anchors), self.factor))
        return np.maximum(prior - explained, 0) / self.noise

    def held_out_variances(self) -> np.ndarray:
        """Compute each anchor's variance, given the other anchors."""
        return np.maximum(1 / squared_lengths(self.factor.T) / self.noise - 1, 0)

"""Error bounds on a ridge fit, for the linear and kernel models. docs/algorithm.md proves them."""

import math
from typing import NamedTuple

import numpy as np

from ...pools import Pool, Rows
from ...pools.affine import Affine
from .bounds import N_COMPARED, Bounds, Evidence, Sample, forecast_variances, sure_sides
from .glm import DesignMatrix

MIXTURE_STEP = 4.0  # between the precisions that are tried; finer steps gain less than they cost


class _Ridge(NamedTuple):
    """A ridge fit, in the eigenvectors of its rows' Gram matrix."""

    affine: Affine
    axes: np.ndarray  # from features to those coordinates
    spreads: np.ndarray  # the eigenvalues
    weights: np.ndarray

    @classmethod
    def fit(cls, sample: Sample, affine: Affine, basis: np.ndarray) -> "_Ridge":
        gram, moment = DesignMatrix(sample.pool, affine).moments(sample.signs, basis)
        spreads, axes = np.linalg.eigh(gram)
        spreads = spreads.clip(0)
        return cls(affine, basis @ axes, spreads, moment @ axes / (spreads + 1))

    def rotated(self, rows: Rows) -> np.ndarray:
        return self.affine.times(rows, self.axes)


class _Interval(NamedTuple):
    """A fit's error at x is at most √(Σ noiseⱼ·vⱼ²) + norm_bound·‖v‖, where v = (A + I)⁻¹x."""

    ridge: _Ridge
    noise: np.ndarray
    norm_bound: float

    def at(self, rotated: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Estimate 2h - 1 for each row, and bound that estimate's error."""
        factors = np.array(np.broadcast_arrays(self.noise, self.norm_bound**2))
        noise, bias = np.sqrt(factors / (self.ridge.spreads + 1) ** 2 @ (rotated**2).T)
        return rotated @ self.ridge.weights, noise + bias


def _narrowest(intervals: list[_Interval], rows: Rows) -> tuple[float, _Interval]:
    """Choose among intervals around one fit; give the mean error too."""
    rotated = intervals[0].ridge.rotated(rows)
    errors = [float(interval.at(rotated)[1].mean()) for interval in intervals]
    return min(errors), intervals[np.argmin(errors)]


class RidgeBounds(Bounds):
    """The narrower of an ellipsoid from all labels and a union bound from the latest stage's.

    ``basis`` takes features to coordinates in which the true weights are at most ``norm_bound``
    long. Each of the two bounds gets half of ``delta``.
    """

    def __init__(
        self, evidence: Evidence, affine: Affine, basis: np.ndarray, norm_bound: float, delta: float
    ) -> None:
        self.n_values, rows = basis.shape[1], evidence.undecided.sample(N_COMPARED)
        overall = _Ridge.fit(evidence.labelled, affine, basis)
        precisions = MIXTURE_STEP ** np.arange(int(math.log(evidence.n_rows, MIXTURE_STEP)) + 1)
        log_tries, ellipsoids = math.log(len(precisions) / (delta / 2)), []
        for precision in precisions:
            squared_radius = np.log1p(overall.spreads / precision).sum() + 2 * log_tries
            noise = squared_radius * (overall.spreads + precision)
            ellipsoids.append(_Interval(overall, noise, norm_bound))
        error, self.ellipsoid = _narrowest(ellipsoids, rows)

        latest = _Ridge.fit(evidence.latest, affine, basis)
        log_rows = math.log(2 * evidence.undecided.n_rows / evidence.stage_delta(delta / 2))
        union = _Interval(latest, 2 * log_rows * latest.spreads, norm_bound)
        self.interval = union if _narrowest([union], rows)[0] < error else self.ellipsoid

    def is_empty(self, labelled: Pool) -> bool:
        def exceeds_one(rows: Rows) -> np.ndarray:
            scores, errors = self.ellipsoid.at(self.ellipsoid.ridge.rotated(rows))
            return np.abs(scores) - errors > 1

        return bool(labelled.apply(exceeds_one, self.n_values).any())

    def sides(self, rows: Rows) -> np.ndarray:
        scores, errors = self.interval.at(self.interval.ridge.rotated(rows))
        return sure_sides(scores, np.abs(scores) > errors)

    def forecast(self, rows: Rows, sizes: np.ndarray) -> np.ndarray:
        overall = self.ellipsoid.ridge
        rotated = overall.rotated(rows)
        whitened = rotated / np.sqrt(overall.spreads + 1)
        variances = forecast_variances(whitened, np.ones(len(whitened)), np.append(0, sizes))
        # Errors are taken to stay the same multiple of D.
        errors = self.interval.at(self.interval.ridge.rotated(rows))[1]
        multiple = errors @ errors / (variances[:, 0].sum() or 1)
        return ((rotated @ overall.weights)[:, None] ** 2 > multiple * variances[:, 1:]).mean(0)

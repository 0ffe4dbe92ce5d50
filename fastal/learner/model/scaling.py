"""From raw rows to float32 rows of mean squared length 1, so that one model suits any pool."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from ...pools import Pool, Rows
from ...pools.algebra import squared_lengths, to_dense
from ...pools.survey import MAX_SCORE, BadRow
from .arrays import Arrays, checked, require

N_SAMPLED, SAMPLE_VALUES, LEAST_SAMPLED = 3000, 2**21, 500
"""A sample's rows. Wide ones are cut to about so many values, but to no fewer rows than this."""

MOST_DENSE, SPARSE_SHARE = 1024, 0.1
"""Rows with more columns, of which less than this share is not zero, are kept sparse."""

BULK = 0.97
"""The quantile that counts as ordinary, so up to 3% of the rows may be junk."""

FENCE, CLIP = 10, 2
"""A column's reach ignores values past this multiple of its bulk, and ends at so many reaches."""

LIGHT_REACH = 2.7
"""A column is light-tailed if its asinh stays within this. A normal one reaches about 2.3."""

RARE_GAIN = 2.5
"""A column that varies only among labelled rows counts so many times as much. A handful of rows
could not otherwise outweigh the many other columns, however clearly it marks them."""

JUNK_LENGTH = 2.5
"""A row is junk if it is this many times as long as the bulk of the rows."""


@dataclass(frozen=True)
class Scaling:
    """Maps a value x to (asinh((x - centre) * slope), clipped at ±limit, - shift) * scale.

    The asinh evens out heavy tails, and the clip bounds every column, so no value can swamp the
    others. Unit rows are embeddings, whose columns keep their relative scale and are only centred.
    Sparse rows are not centred or clipped. Rows over ``longest`` are junk, and are shortened.
    """

    centre: np.ndarray
    slope: np.ndarray
    limit: np.ndarray
    shift: np.ndarray
    scale: np.ndarray
    longest: float
    is_embedding: bool
    is_sparse: bool

    def transform(self, rows: Rows) -> Rows:
        """Scale raw rows. The results are finite for any rows whose values are."""
        with np.errstate(over="ignore"):
            scaled = self._sparse(rows) if self.is_sparse else self._dense(rows)
            is_long = squared_lengths(scaled) > (2 * self.longest) ** 2
        if is_long.any():
            lengths = np.sqrt(squared_lengths(scaled[np.flatnonzero(is_long)].astype(float)))
            factors = np.ones(len(is_long), np.float32)
            factors[is_long] = 2 * self.longest / lengths
            scaled = sparse.diags_array(factors) @ scaled
        return scaled

    def unsquash(self, scaled: Rows) -> Rows:
        """Undo the asinh on a table's light-tailed columns, where it only curves straight lines."""
        is_light = (self.scale > 0) & (self.limit < CLIP * LIGHT_REACH)
        if self.is_embedding or self.is_sparse or not is_light.any():
            return scaled
        scale, reach = np.where(is_light, self.scale, 1), self.limit.clip(1e-3, 20) / CLIP
        values = np.sinh((scaled / scale + self.shift).clip(-reach - 1, reach + 1))
        values *= scale * reach / np.sinh(reach)
        return np.where(is_light, values, scaled)

    def is_junk(self, scaled: Rows) -> np.ndarray:
        """Tell which scaled rows are far longer than the rest."""
        return squared_lengths(scaled) > self.longest**2

    def overlooks(self, rows: Rows) -> np.ndarray:
        """Tell which raw rows differ in a column that was constant in the sample."""
        unused = np.flatnonzero(self.scale == 0)
        return (to_dense(rows[:, unused]) != self.centre[unused]).any(axis=1)

    def _dense(self, rows: Rows) -> np.ndarray:
        rows = to_dense(rows)
        kind = np.promote_types(rows.dtype, np.float32)  # a large offset needs the rows' precision
        values = np.subtract(rows, self.centre.astype(kind), order="C")
        if not self.is_embedding:
            values *= self.slope.clip(max=np.finfo(kind).max).astype(kind)
            values = values.astype(np.float32, copy=False)
            np.clip(np.arcsinh(values, out=values), -self.limit, self.limit, out=values)
            values -= self.shift
        values = values.astype(np.float32, copy=False)
        values *= self.scale
        return values

    def _sparse(self, rows: Rows) -> Rows:
        rows = _as_sparse(rows)
        values = rows.data
        if not self.is_embedding:
            values = np.arcsinh(values * self.slope[rows.indices])
        values = (values * self.scale[rows.indices]).astype(np.float32, copy=False)
        return sparse.csr_array((values, rows.indices, rows.indptr), rows.shape)

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Give what `from_arrays` reads."""
        return {f"scaling.{name}": np.asarray(value) for name, value in vars(self).items()}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Scaling":
        """Check and rebuild a scaling."""
        centre = checked(arrays, "scaling.centre", float, None)
        require(len(centre), "scaling.centre")
        return cls(
            centre,
            checked(arrays, "scaling.slope", float, len(centre)),
            checked(arrays, "scaling.limit", np.float32, len(centre)),
            checked(arrays, "scaling.shift", np.float32, len(centre)),
            checked(arrays, "scaling.scale", np.float32, len(centre)),
            float(checked(arrays, "scaling.longest", float).clip(1, MAX_SCORE**0.25)),
            bool(checked(arrays, "scaling.is_embedding", bool)),
            bool(checked(arrays, "scaling.is_sparse", bool)),
        )


def sample_rows(pool: Pool, n_rows: int = N_SAMPLED) -> tuple[np.ndarray, Rows]:
    """Give the sorted positions of a fixed random sample of a pool, and its raw rows.

    They are sparse only if the model should keep them so.
    """

    def draw(n_values: int) -> tuple[np.ndarray, Rows]:
        size = min(pool.n_rows, n_rows, max(SAMPLE_VALUES // n_values, LEAST_SAMPLED))
        positions = np.sort(np.random.default_rng(0).choice(pool.n_rows, size, replace=False))
        return positions, pool.take(positions)

    positions, rows = draw(pool.n_columns)
    n_stored = (rows.count_nonzero() if pool.is_sparse else np.count_nonzero(rows)) // len(
        positions
    )
    if pool.n_columns > MOST_DENSE and n_stored < SPARSE_SHARE * pool.n_columns:
        positions, rows = draw(int(n_stored) + 1) if pool.is_sparse else (positions, rows)
        rows = _as_sparse(rows)
    else:
        rows = to_dense(rows)
    # A caller that has not checked the pool names a bad row if it comes to matter.
    with np.errstate(over="ignore"):
        good = np.flatnonzero(squared_lengths(rows.astype(float)) < MAX_SCORE)
    if not len(good):
        raise BadRow(int(positions[0]))
    return positions[good], rows[good]


def fit_scaling(sample: Rows, labelled: Rows = None, knee: float = 1.0) -> Scaling:
    """Fit a scaling to `sample_rows`, less their junk, and to any ``labelled`` rows, junk or not.

    A table's column is squashed by asinh from ``knee`` times its mean distance from its median.
    """
    sample = sample.astype(float)
    lengths = np.sqrt(squared_lengths(sample))
    is_embedding = bool((np.abs(lengths - 1) < 0.01).sum() > BULK * np.count_nonzero(lengths))
    if is_embedding:
        sample = sample[np.flatnonzero(lengths < JUNK_LENGTH)]
    scaling = _fit(sample, is_embedding, knee)
    ordinary = np.flatnonzero(~scaling.is_junk(scaling.transform(sample)))
    if labelled is not None:
        gains = np.where(scaling.scale == 0, RARE_GAIN, 1).astype(np.float32)
        return _fit(np.vstack([sample[ordinary], to_dense(labelled)]), is_embedding, knee, gains)
    has_junk = len(ordinary) < sample.shape[0]
    return _fit(sample[ordinary], is_embedding, knee) if has_junk else scaling


def _fit(sample: Rows, is_embedding: bool, knee: float, gains: np.ndarray | float = 1.0) -> Scaling:
    zeros, ones = np.zeros(sample.shape[1], np.float32), np.ones(sample.shape[1], np.float32)
    is_sparse = not isinstance(sample, np.ndarray)
    scaling = Scaling(
        zeros.astype(float), ones.astype(float), ones, zeros, ones, np.inf, is_embedding, is_sparse
    )
    is_ordinary = np.zeros(sample.shape[0], bool)
    if is_embedding:
        scaling = scaling if is_sparse else replace(scaling, centre=sample.mean(axis=0))
    elif is_sparse:
        scaling = replace(scaling, slope=1 / _typical_sizes(sample))
    else:
        scaling, is_ordinary = _fit_columns(scaling, sample, knee)
        scaling = replace(scaling, scale=scaling.scale * gains)
    lengths = np.sqrt(squared_lengths(scaling.transform(sample)))
    typical = float(np.sqrt(np.square(lengths).mean())) or 1.0
    longest = max(JUNK_LENGTH * np.quantile(lengths, BULK), lengths[is_ordinary].max(initial=0))
    longest = max(1.001 * float(longest) / typical, JUNK_LENGTH)
    return replace(scaling, scale=scaling.scale / typical, longest=longest)


def _fit_columns(scaling: Scaling, sample: np.ndarray, knee: float) -> tuple[Scaling, np.ndarray]:
    """Give each column of a table about the same range, and tell which rows are within it.

    Ranges, unlike standard deviations, do not blow a rare flag up.
    """
    n_rows = len(sample)
    centre = np.sort(sample, axis=0)[n_rows // 2]
    distances = np.sort(np.abs(sample - centre), axis=0)
    n_beyond = ((1 - BULK) * np.count_nonzero(distances, axis=0)).astype(int)
    bulk = distances[n_rows - 1 - n_beyond, np.arange(len(centre))]
    varies = bulk > np.finfo(float).tiny * n_rows
    slope = varies / np.where(varies, knee * np.minimum(distances, bulk).mean(axis=0), 1)
    with np.errstate(over="ignore"):
        squashed = np.arcsinh(((sample - centre) * slope).astype(np.float32))
    fence = np.arcsinh(FENCE * bulk * slope).astype(np.float32)
    fenced = squashed.clip(-fence, fence)
    shift = fenced.mean(axis=0)
    reach = np.where(varies, np.abs(fenced - shift).max(axis=0), 1)
    limit = np.abs(shift) + CLIP * reach
    scaling = replace(
        scaling, centre=centre, slope=slope, limit=limit, shift=shift, scale=varies / reach
    )
    return scaling, (fenced == squashed).all(axis=1)


def _typical_sizes(sample: Rows) -> np.ndarray:
    """Find the geometric mean of each sparse column's values, or the columns' median if none."""
    stored, n_features = sample.data != 0, sample.shape[1]
    columns, logs = sample.indices[stored], np.log(np.abs(sample.data[stored]).clip(1e-200))
    counts = np.bincount(columns, minlength=n_features)
    means = np.bincount(columns, logs, n_features) / counts.clip(1)
    return np.exp(np.where(counts, means, np.median(means[counts > 0]) if len(logs) else 0))


def _as_sparse(rows: Rows) -> Rows:
    return sparse.csr_array(rows.astype(np.promote_types(rows.dtype, np.float32), copy=False))

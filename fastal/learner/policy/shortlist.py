"""Eliminating: from every free row to the uncertain ones, with junk and copies set aside."""

from typing import NamedTuple

import numpy as np

from ...pools import Pool, Rows
from ...pools.survey import BadRow, digest
from ..model.scaling import Scaling
from ..tasks import Classification

MOST_READ = 32
"""The most rows to read for each place on a shortlist, while looking for distinct ones."""

FULL_ENOUGH = 0.8
"""A shortlist with this share of its places taken is not worth another read."""


class Candidates(NamedTuple):
    """Candidates' positions, their standardised rows, and how many copies each stands for."""

    positions: np.ndarray
    rows: Rows
    counts: np.ndarray


def uncertainty(probabilities: np.ndarray) -> np.ndarray:
    """Measure how close each row's two likeliest classes are."""
    return Classification().uncertainty(probabilities, [])


def read(pool: Pool, positions: np.ndarray) -> tuple[Rows, np.ndarray]:
    """Take rows and their hashes, or name a bad one."""
    rows = pool.take(positions)
    hashes, n_good = digest(rows)
    if n_good < len(positions):
        raise BadRow(int(positions[n_good]))
    return rows, hashes


def shortlist(
    pool: Pool,
    scaling: Scaling,
    free: np.ndarray,
    uncertainties: np.ndarray | None,
    taken: Rows,
    n_picks: int,
    size: int,
    rng: np.random.Generator,
) -> Candidates:
    """List the most uncertain distinct rows, or random ones if there are no ``uncertainties``.

    Junk, and copies of listed or ``taken`` rows, are listed only if the batch needs them.
    """
    taken_hashes = digest(taken)[0]
    n_read, most = min(size, len(free)), min(MOST_READ * size, len(free))
    while True:
        positions = free[_most_uncertain(uncertainties, len(free), n_read, rng)]
        raw, hashes = read(pool, positions)
        _, first, counts = np.unique(hashes, return_index=True, return_counts=True)
        rows = scaling.transform(raw[first])
        fit = np.flatnonzero(~scaling.is_junk(rows) & ~np.isin(hashes[first], taken_hashes))
        if len(fit) >= FULL_ENOUGH * size or n_read == most:
            break
        n_read = min(n_read * size // max(len(fit), size // 8), most)
    if len(fit) >= n_picks:
        fit = fit[np.argsort(first[fit])[:size]]
        return Candidates(positions[first[fit]], rows[fit], counts[fit])
    kept = np.append(first[fit], np.delete(np.arange(n_read), first[fit]))[:n_picks]
    return Candidates(positions[kept], scaling.transform(raw[kept]), np.ones(n_picks, int))


def _most_uncertain(
    uncertainties: np.ndarray | None, n_rows: int, size: int, rng: np.random.Generator
) -> np.ndarray:
    """Index rows by falling uncertainty, with ties in random order."""
    if uncertainties is None:
        return rng.choice(n_rows, size, replace=False)
    least = np.partition(uncertainties, -size)[-size]
    above, tied = np.flatnonzero(uncertainties > least), np.flatnonzero(uncertainties == least)
    above = above[np.argsort(-uncertainties[above], kind="stable")]
    return np.append(above, rng.choice(tied, size - len(above), replace=False))

"""Extremely randomised trees, which win on tables with thresholds and idle columns."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..._native.forest import N_RESPONSES, grow, sum_leaves
from ...threads import map_threads
from .arrays import Arrays, checked, indices, require

N_TREES = 100
"""Three times as many gained about 1% of the labels."""

BAG_SHARE, MOST_BAGGED = 0.8, 8000
"""Each tree leaves some rows out, to be judged on them. More rows than this gain little."""

TRIED_SHARE, MOST_TRIED = 0.3, 24
"""A split tries this share of the columns, but at least the square root of their number."""

CHUNK = 2048
"""So many rows go down the trees together, and stay in cache meanwhile."""


@dataclass(frozen=True)
class Forest:
    """Trees as csrc/forest.pyx describes them. A leaf predicts a row of ``values``."""

    roots: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    child: np.ndarray
    label: np.ndarray
    values: np.ndarray

    def decision_function(self, rows: np.ndarray, votes: np.ndarray | None = None) -> np.ndarray:
        """Average the trees' predictions. ``votes`` says which rows each tree counts for."""
        sums = np.zeros((len(rows), self.values.shape[1]), np.float32)
        trees = self.roots, self.feature, self.threshold, self.child, self.label, self.values
        for start in range(0, len(rows), CHUNK):
            part = slice(start, start + CHUNK)
            own = None if votes is None else votes[:, part].view(np.uint8)
            sum_leaves(rows[part], *trees, own, sums[part])
        sums /= len(self.roots) if votes is None else votes.sum(axis=0).clip(1)[:, None]
        return sums

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Give what `from_arrays` reads."""
        finite = {**vars(self), "threshold": np.nan_to_num(self.threshold)}
        return {f"forest.{name}": value for name, value in finite.items()}

    @classmethod
    def from_arrays(cls, arrays: Arrays, n_features: int, n_outputs: int) -> "Forest":
        """Check and rebuild a forest. Every path must lead onwards, and end in a leaf."""
        threshold = checked(arrays, "forest.threshold", np.float32, None)
        values, n_nodes = (
            checked(arrays, "forest.values", np.float32, None, n_outputs),
            len(threshold),
        )
        child = indices(arrays, "forest.child", n_nodes, n_nodes)
        steps = child - np.arange(n_nodes)
        require(((steps == 0) | (steps > 0) & (child < n_nodes - 1)).all(), "forest.child")
        roots = indices(arrays, "forest.roots", n_nodes, None)
        require(0 < len(roots) <= 10 * N_TREES, "forest.roots")
        return cls(
            roots,
            indices(arrays, "forest.feature", n_features, n_nodes),
            np.where(steps, threshold, np.inf),
            child,
            indices(arrays, "forest.label", len(values), n_nodes),
            values,
        )


class Grown(NamedTuple):
    """A forest, some rows' out-of-bag scores, and each column's share of what its splits gained."""

    forest: Forest
    held_out: np.ndarray
    importances: np.ndarray


def grow_forest(
    rows: np.ndarray,
    targets: np.ndarray,
    responses: np.ndarray,
    judged: np.ndarray,
    n_threads: int | None,
) -> Grown:
    """Grow every tree until its leaves are pure, and score the ``judged`` rows out of bag."""
    (n_rows, n_features), n_outputs = rows.shape, responses.shape[1]
    _, first, labels = np.unique(targets, True, True, axis=0)
    values, labels = responses[first], labels.ravel().astype(np.int32)
    columns = np.ascontiguousarray(rows.T)
    n_tried = round(max(min(TRIED_SHARE * n_features, MOST_TRIED), n_features**0.5))
    n_bagged = min(round(BAG_SHARE * n_rows), MOST_BAGGED)
    is_left_out, gains = np.ones((N_TREES, n_rows), bool), np.zeros((N_TREES, n_features))

    def grow_tree(tree: int) -> list[np.ndarray]:
        rng = np.random.default_rng(tree)
        bag = rng.choice(n_rows, n_bagged, replace=False).astype(np.int32)
        is_left_out[tree, bag] = False
        # A random projection keeps the distances between many outputs, on average.
        projection = np.eye(n_outputs, N_RESPONSES, dtype=np.float32)
        if n_outputs > N_RESPONSES:
            projection = rng.standard_normal(projection.shape, np.float32)
        projected = (values @ projection).take(labels, axis=0)
        seed = int(rng.integers(2**63))
        return grow(columns, projected, labels, bag, n_tried, seed, gains[tree])

    trees = map_threads(grow_tree, range(N_TREES), n_threads)
    feature, threshold, child, label = map(np.concatenate, zip(*trees, strict=True))
    sizes = [len(tree[0]) for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]], dtype=np.int32)
    forest = Forest(roots, feature, threshold, child + roots.repeat(sizes), label, values)
    importances = gains.sum(axis=0) / (gains.sum() or 1)
    parts = np.array_split(judged, len(judged) // CHUNK + 1)
    held_out = [forest.decision_function(rows[part], is_left_out[:, part]) for part in parts]
    return Grown(forest, np.vstack(held_out), importances)

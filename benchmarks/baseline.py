"""Pools to time on, and the plain NumPy selector to time against."""

import numpy as np


def make_pool(kind, n_rows, n_columns, seed=1):
    """Make float32 rows: "gaussian", "sphere", or "clustered" like embeddings."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n_rows, n_columns), np.float32)
    if kind == "gaussian":
        X *= n_columns**-0.5
        return X
    if kind == "clustered":
        topics = rng.standard_normal((150, n_columns), np.float32)
        fading = np.arange(1, n_columns + 1, dtype=np.float32) ** -0.5
        for part in np.array_split(X, n_rows // 50_000 + 1):
            part += 1.4 * topics[rng.zipf(1.3, len(part)) % len(topics)]
            part *= fading
    X /= np.sqrt(np.einsum("ij,ij->i", X, X))[:, None]
    return X


def make_labels(X, n_classes, seed=1):
    """Give rows the class of a random linear model, with a little noise."""
    rng = np.random.default_rng(seed)
    weights = rng.standard_normal((X.shape[1], n_classes), np.float32)
    parts = np.array_split(X, len(X) // 50_000 + 1)
    noisy = (
        p @ weights + 0.1 * rng.standard_normal((len(p), n_classes), np.float32) for p in parts
    )
    return np.concatenate([logits.argmax(axis=1) for logits in noisy])


def numpy_greedy(X, n_picks):
    """Keep every score current with one matrix-vector product a pick, so each costs the same."""
    scores, inverse = np.einsum("ij,ij->i", X, X), np.eye(X.shape[1])
    picks = np.empty(n_picks, int)
    for step in range(n_picks):
        picks[step] = scores.argmax()
        row = X[picks[step]]
        update = inverse @ row
        update /= np.sqrt(1 + row @ update)
        inverse -= update[:, None] * update
        products = X @ update.astype(X.dtype)
        scores -= np.square(products, out=products)
        scores[picks[step]] = -np.inf
    return picks

"""Pools to time on, and the plain NumPy selector to time against."""

import time

import numpy as np
from scipy import sparse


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


def make_tfidf(n_rows, n_columns, n_entries, seed=1):
    """Make unit rows of TF-IDF weights, for words that follow Zipf's law."""
    rng = np.random.default_rng(seed)
    lengths = rng.poisson(1.2 * n_entries, n_rows) + 1
    words = (n_columns ** rng.random(lengths.sum())).astype(np.int32) - 1
    starts = np.append(0, lengths.cumsum()).astype(np.int32)
    X = sparse.csr_array((np.ones(len(words)), words, starts), (n_rows, n_columns))
    X.sum_duplicates()
    X.data *= 1 + np.log(n_rows / np.bincount(X.indices)[X.indices])
    X.data /= np.repeat(np.sqrt(np.add.reduceat(X.data**2, X.indptr[:-1])), np.diff(X.indptr))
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


def scipy_greedy(X, n_picks):
    """Do the same for wide sparse rows, with one sparse product a pick and no d × d matrix."""
    scores, updates = X.multiply(X).sum(axis=1), np.empty((n_picks, X.shape[1]))
    picks = np.empty(n_picks, int)
    for step in range(n_picks):
        picks[step] = best = scores.argmax()
        span = slice(*X.indptr[best : best + 2])
        columns, values = X.indices[span], X.data[span]
        update = -(updates[:step, columns] @ values) @ updates[:step]
        update[columns] += values
        updates[step] = update / np.sqrt(1 + scores[best])
        scores -= (X @ updates[step]) ** 2
        scores[best] = -np.inf
    return picks


def seconds(function, *arguments, repeats=1):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function(*arguments)
        times.append(time.perf_counter() - start)
    return min(times)


def scaled(design, rows, n_picks, n_sampled=40):
    """Time a sample of a design's picks, and scale it up without the cost of starting."""
    if n_picks <= n_sampled:
        return seconds(design, rows, n_picks, repeats=3)
    start = seconds(design, rows, 0, repeats=2)
    return start + (seconds(design, rows, n_sampled, repeats=2) - start) * n_picks / n_sampled

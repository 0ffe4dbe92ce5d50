"""The learner's costlier calls on three kinds of pool, each at two sizes, from 1,200 labels."""

from functools import lru_cache, partial

import numpy as np
import pytest
from baseline import make_pool, make_tfidf
from sklearn.linear_model import LogisticRegression

import fastal

N_LABELS, N_CLASSES, BATCH = 1200, 6, 100
POOLS = {
    "embeddings": lambda n: make_pool("clustered", n, 384),
    "table": lambda n: np.exp(make_pool("gaussian", n, 30)),
    "tfidf": lambda n: make_tfidf(n, 30_000, 40),
}


@lru_cache(1)
def make_data(kind, n_rows):
    X = POOLS[kind](n_rows)
    scores = X @ np.random.default_rng(0).standard_normal((X.shape[1], N_CLASSES), np.float32)
    return X, (scores - scores.mean(axis=0)) / scores.std(axis=0)


def told(X, labels, n_labels=N_LABELS, **options):
    learner = fastal.Learner(X, **options)
    learner.tell(np.arange(n_labels), labels[:n_labels])
    return learner


def asking(learner):
    return lambda: learner.ask(BATCH)


def regression_of(X, y):
    return LogisticRegression(C=30, max_iter=200).fit(X[:N_LABELS], y[:N_LABELS])


def guided(X, y, scores):
    chances = regression_of(X, y).predict_proba(X)
    return lambda: fastal.next_batch(X, chances, np.arange(200), BATCH)


def hinted(X, y, scores):
    is_right = np.random.default_rng(0).random(len(y)) < 0.85
    return told(X, y, hints=np.where(is_right, y, 0)).predict


def tagging(X, y, scores):
    tags = [set(np.flatnonzero(row > 0.5).tolist()) for row in scores[:N_LABELS]]
    return told(X, tags, task="multilabel").predict


# Each sets a call up. A learner's call includes its model's fit.
CALLS = {
    "logistic predict_proba": lambda X, y, scores: partial(regression_of(X, y).predict_proba, X),
    "next_batch": guided,
    "ask": lambda X, y, scores: asking(told(X, y)),
    "ask for a goal": lambda X, y, scores: asking(told(X, y, max_error=0.01)),
    "ask for a goal, 5,000 labels": lambda X, y, scores: asking(told(X, y, 5000, max_error=0.002)),
    "ask to find": lambda X, y, scores: asking(told(X, scores[:, 0] > 2, find=True)),
    "predict": lambda X, y, scores: told(X, y).predict,
    "predict with hints": hinted,
    "predict tags": tagging,
    "predict numbers": lambda X, y, scores: told(X, scores[:, 0], task="regression").predict,
    "intervals": lambda X, y, scores: told(X, scores[:, 0], task="regression").final_labels,
}


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("n_rows", [30_000, 300_000])
@pytest.mark.parametrize("kind", POOLS)
def test_call(benchmark, kind, n_rows, call):
    benchmark.group = f"calls: {kind}, {n_rows:,} rows"
    X, scores = make_data(kind, n_rows)

    def setup():
        return (CALLS[call](X, scores.argmax(axis=1), scores),), {}

    assert len(benchmark.pedantic(lambda run: run(), setup=setup, rounds=2))

"""One query through each host: 100,000 x 128, 10 classes, 200 labels, a batch of 100.

Every query predicts with the same logistic regression. In scikit-activeml it also fits it.
"""

import numpy as np
import pytest
from baseline import make_labels, make_pool
from modAL.models import ActiveLearner
from modAL.uncertainty import margin_sampling
from skactiveml.classifier import SklearnClassifier
from skactiveml.pool import Badge, UncertaintySampling
from sklearn.linear_model import LogisticRegression
from small_text import BreakingTies, SklearnClassifierFactory, SklearnDataset

from fastal.adapters import modal, skactiveml, small_text

N_ROWS, N_CLASSES, N_LABELS, BATCH = 100_000, 10, 200, 100
MODEL = LogisticRegression(C=30)


@pytest.fixture(scope="module")
def data():
    X = make_pool("clustered", N_ROWS, 128)
    return X, make_labels(X, N_CLASSES)


def measure(benchmark, host, query, rounds=9):
    benchmark.group = f"adapters: {host}"
    batch = benchmark.pedantic(query, rounds=rounds, warmup_rounds=int(rounds > 1))
    assert len(set(batch)) == BATCH


@pytest.mark.parametrize("name", ["fastal", "margin", "badge"])
def test_skactiveml(benchmark, data, name):
    X, labels = data
    strategy = {
        "fastal": skactiveml.FastalSampling(),
        "margin": UncertaintySampling("margin_sampling", random_state=0),
        "badge": Badge(random_state=0),
    }[name]
    y = np.where(np.arange(N_ROWS) < N_LABELS, labels, np.nan)
    clf = SklearnClassifier(MODEL, classes=np.arange(N_CLASSES))
    rounds = 1 if name == "badge" else 9
    measure(
        benchmark, "scikit-activeml", lambda: strategy.query(X, y, clf, batch_size=BATCH), rounds
    )


@pytest.mark.parametrize("name", ["fastal", "margin"])
def test_modal(benchmark, data, name):
    X, labels = data
    strategy = modal.fastal_sampling if name == "fastal" else margin_sampling
    learner = ActiveLearner(MODEL, strategy, X[:N_LABELS], labels[:N_LABELS])
    measure(benchmark, "modAL", lambda: learner.query(X[N_LABELS:], n_instances=BATCH)[0])


@pytest.mark.parametrize("name", ["fastal", "breaking-ties"])
def test_small_text(benchmark, data, name):
    X, labels = data
    strategy = small_text.FastalSampling() if name == "fastal" else BreakingTies()
    dataset = SklearnDataset(X, labels, np.arange(N_CLASSES))
    known, free = np.split(np.arange(N_ROWS), [N_LABELS])
    clf = SklearnClassifierFactory(MODEL, N_CLASSES).new().fit(dataset[known])
    arguments = clf, dataset, free, known, labels[known]
    measure(benchmark, "small-text", lambda: strategy.query(*arguments, n=BATCH))

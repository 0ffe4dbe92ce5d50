import tracemalloc

import numpy as np
import pytest
from scipy import sparse

import fastal
from fastal import FastalError
from fastal.learner import trainer
from fastal.learner.model import fitting
from fastal.learner.model.kernel_ridge import Posterior
from fastal.learner.model.predictor import Predictor
from fastal.learner.tasks import Classification, MultiLabel, Regression
from fastal.learner.trainer import Trainer, Training
from fastal.pools import as_pool

from ..made_up import blobs, trained


def fitted(X, targets, task=None, n_labels=120):
    task, targets = task or Classification(), targets[:n_labels]
    n_classes = targets.shape[1] if targets.ndim > 1 else int(targets.max()) + 1
    classes = [] if task.needs_variances else list(range(n_classes))
    return Trainer(as_pool(X), task, 1).fit(Training(np.arange(n_labels), targets, classes))


def model_of(kind, rng):
    X, y = blobs(rng, 400, 3, 70 if kind == "embedding" else 4)
    if kind == "embedding":
        X /= np.linalg.norm(X, axis=1, keepdims=True)
    elif kind == "sparse":
        X = sparse.csr_array(np.c_[X, np.zeros((400, 2000))])
    tasks = {"numbers": (1.5 * y, Regression()), "tags": (y[:, None] > [0, 1], MultiLabel())}
    return X[:400], fitted(X, *tasks.get(kind, (y,)))


@pytest.mark.parametrize("kind", ["table", "embedding", "sparse", "numbers", "tags"])
def test_its_arrays_predict_exactly_as_it_does(kind, rng, tmp_path):
    X, model = model_of(kind, rng)
    np.savez(tmp_path / "model.npz", **model.to_arrays())
    with np.load(tmp_path / "model.npz", allow_pickle=False) as arrays:
        loaded = Predictor.from_arrays(dict(arrays), model.task, model.classes)
    np.testing.assert_array_equal(loaded.outputs(X), model.outputs(X))


@pytest.mark.parametrize("kind", ["sparse", "table", "numbers"])
def test_damaged_arrays_are_refused(kind, rng):
    _, model = model_of(kind, rng)
    arrays = model.to_arrays()
    for name, array in arrays.items():
        spoilt = [array.astype(str), np.stack([array, array])[None]]
        if array.dtype.kind == "i":
            spoilt += [array + 10**6, array - 10**6]
        elif array.dtype.kind == "f":
            spoilt.append(array * array.dtype.type("nan"))
        for wrong in spoilt:
            with pytest.raises(FastalError, match="damaged"):
                Predictor.from_arrays({**arrays, name: wrong}, model.task, model.classes)


def test_trees_that_loop_are_refused(rng):
    _, model = model_of("table", rng)
    arrays = model.to_arrays()
    arrays["forest.child"] = np.zeros_like(arrays["forest.child"])
    with pytest.raises(FastalError, match=r"forest\.child"):
        Predictor.from_arrays(arrays, model.task, model.classes)


def test_held_out_outputs_do_not_repeat_wrong_labels(rng):
    X, y = blobs(rng, 1000, 4)
    told = np.where(np.arange(1000) < 30, (y + 1) % 4, y)
    assert (fitted(X, told, n_labels=300).held_out.argmax(axis=1) == y[:300]).mean() > 0.98


def test_probabilities_match_error_rates(rng):
    X = rng.standard_normal((6000, 4))
    y = (X[:, 0] + X[:, 1] ** 2 - 1 + 0.5 * rng.logistic(size=6000) > 0).astype(int)
    probabilities = fitted(X, y, n_labels=600).outputs(X[600:])
    expected, is_wrong = 1 - probabilities.max(axis=1), probabilities.argmax(axis=1) != y[600:]
    for part in np.array_split(expected.argsort(), 3):
        assert expected[part].mean() == pytest.approx(is_wrong[part].mean(), abs=0.05)


def test_a_large_pool_keeps_a_small_group_that_people_have_labelled(rng, tmp_path):
    X = rng.standard_normal((100_000, 6), np.float32)
    y = (X[:, 0] > 0).astype(int)
    X[:100], y[:100] = [1.5, 0, 1, 0, 0, 0] + 0.05 * X[:100], 0
    learner, told = fastal.Learner(X), np.r_[:40, 100:700]
    learner.tell(told, y[told])
    learner.export(tmp_path / "model.npz")
    assert not learner.predict()[:100].any()
    assert not fastal.load_model(tmp_path / "model.npz").predict(X[:100]).any()


def test_numbers_need_no_variances(rng, monkeypatch):
    X = rng.standard_normal((500, 3))
    learner = fastal.Learner(X, task="regression", tolerance=0.1)
    learner.tell(np.arange(80), np.sin(X[:80, 0]))
    final = learner.final_labels()
    np.testing.assert_array_equal([final.low, final.high], learner.predict_interval())
    np.testing.assert_array_equal(final.confidence, learner.predict_with_confidence()[1])
    monkeypatch.delattr(Posterior, "variances")
    np.testing.assert_array_equal(learner.predict(), final.labels)
    np.testing.assert_allclose(learner.predict(X[80:]), final.labels[80:], atol=1e-5)


def test_straight_boundaries_between_many_classes_are_learned(rng):
    X = rng.standard_normal((3000, 40))
    y = (X @ rng.standard_normal((40, 8))).argmax(axis=1)
    guesses = fitted(X, y, n_labels=1000).outputs(X[1000:]).argmax(axis=1)
    assert np.mean(guesses != y[1000:]) < 0.22


@pytest.mark.resources
def test_a_fit_to_many_labels_holds_no_matrix_of_labels_by_landmarks(rng, monkeypatch):
    for module in (fitting, trainer):
        monkeypatch.setattr(module, "N_LANDMARKS", 800)
    X, y = blobs(rng, 20_000, 3, 66)
    X = (X / np.linalg.norm(X, axis=1, keepdims=True)).astype(np.float32)
    tracemalloc.start()
    try:
        model = fitted(X, y, n_labels=20_000)
        assert tracemalloc.get_traced_memory()[1] < 20_000 * 800 * 4
    finally:
        tracemalloc.stop()
    assert (model.held_out.argmax(axis=1) == y).mean() > 0.99


def test_it_is_not_linear_where_the_labels_are_not(rng):
    X = rng.uniform(-1, 1, (3000, 2))
    y = X[:, 0] * X[:, 1] > 0
    assert (trained(X, y, 30, 5).predict() == y).mean() > 0.93

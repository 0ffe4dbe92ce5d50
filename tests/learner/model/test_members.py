"""The blend's members and weights, against independent references."""

from functools import partial

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from scipy.special import log_softmax
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import DotProduct, RationalQuadratic
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression

from fastal.learner.model import kernel_ridge
from fastal.learner.model.blend import Member, blend_weights
from fastal.learner.model.forest import grow_forest
from fastal.learner.model.kernel_ridge import Posterior, fit_ridges, kernel
from fastal.learner.model.softmax import fit_softmax
from fastal.learner.tasks.classification import usual_sharpness

from ..made_up import blobs


def test_softmax_fit_matches_scikit_learn(rng):
    X, y = blobs(rng, 200, 3)
    X = (X / 10).astype(np.float32)
    expected = LogisticRegression(fit_intercept=False, tol=1e-9).fit(X, y).coef_.T
    np.testing.assert_allclose(fit_softmax(X, y, 3), expected, atol=0.02)


def test_the_models_kernel_matches_its_formula(rng):
    left, right = rng.standard_normal((37, 5), np.float32), rng.standard_normal((21, 5), np.float32)
    expected = 120 / (2 + cdist(left, right, "sqeuclidean")) + 5 * (left @ right.T + 0.3)
    for container in (np.asarray, sparse.csr_array):
        np.testing.assert_allclose(kernel(container(left), container(right)), expected, atol=1e-3)


def test_the_ridge_matches_scikit_learn(rng):
    X, Y = rng.standard_normal((80, 3), np.float32), rng.standard_normal((80, 2), np.float32)
    _, [ridge] = fit_ridges(X, Y, [3.0], 80, np.arange(0))
    expected = KernelRidge(3.0, kernel="precomputed").fit(kernel(X, X).astype(float), Y)
    np.testing.assert_allclose(ridge.weights, expected.dual_coef_, atol=1e-3)


@pytest.mark.parametrize("n_landmarks", [60, 20])
def test_held_out_scores_are_those_of_a_fit_without_the_row(n_landmarks, rng):
    X, Y = rng.standard_normal((60, 3), np.float32), rng.standard_normal((60, 2), np.float32)
    judged = np.array([0, 7, 59])
    landmarks, [ridge] = fit_ridges(X, Y, [3.0], n_landmarks, judged)
    cross = kernel(X, landmarks).astype(float)
    gram = cross @ np.linalg.solve(kernel(landmarks, landmarks), cross.T)
    for row, found in zip(judged, ridge.held_out, strict=True):
        rest = np.delete(np.arange(60), row)
        model = KernelRidge(3.0, kernel="precomputed").fit(gram[np.ix_(rest, rest)], Y[rest])
        np.testing.assert_allclose(found, model.predict(gram[[row]][:, rest])[0], atol=0.02)


def test_threads_do_not_change_a_fit_with_landmarks(rng, monkeypatch):
    X, Y = rng.standard_normal((900, 3), np.float32), rng.standard_normal((900, 2), np.float32)
    fit = partial(fit_ridges, X, Y, [3.0, 30.0], 20, np.arange(900))
    whole = fit()[1]
    monkeypatch.setattr(kernel_ridge, "CHUNK_VALUES", 1000)
    for expected, one, many in zip(whole, fit(1)[1], fit(5)[1], strict=True):
        np.testing.assert_equal(one, many)
        np.testing.assert_allclose(one.held_out, expected.held_out, atol=1e-3)


def test_the_posterior_matches_a_gaussian_process(rng):
    anchors, rows = rng.standard_normal((2, 30, 3), np.float32)
    prior = 60 * RationalQuadratic(1, 1) + 5 * DotProduct(0.3**0.5)
    process = GaussianProcessRegressor(prior, alpha=4, optimizer=None).fit(anchors, np.zeros(30))
    expected, posterior = process.predict(rows, return_cov=True)[1] / 4, Posterior.given(anchors, 4)
    np.testing.assert_allclose(posterior.covariance(rows), expected, atol=1e-3)
    np.testing.assert_allclose(posterior.variances(rows), expected.diagonal(), atol=1e-3)


@pytest.mark.parametrize("n_classes", [2, 12])
def test_the_forest_is_as_good_as_scikit_learns_and_knows_its_own_error(n_classes, rng):
    X = rng.random((3000, 6), np.float32)
    y = (n_classes * X[:, 0]).astype(int) * (X[:, 1] > 0.3)
    one_hot = np.eye(n_classes, dtype=np.float32)[y[:600]]
    forest, held_out, importances = grow_forest(X[:600], y[:600], one_hot, np.arange(600), 2)
    error = np.mean(forest.decision_function(X[600:]).argmax(axis=1) != y[600:])
    peer = ExtraTreesClassifier(50, random_state=0).fit(X[:600], y[:600])
    assert error < 1 - peer.score(X[600:], y[600:]) + 0.02
    # A fifth of the trees judge each row, and fewer trees err more.
    assert error - 0.02 < np.mean(held_out.argmax(axis=1) != y[:600]) < 2 * error + 0.02
    assert importances[:2].min() > 2 * importances[2:].max()


def test_blend_weights_match_a_bounded_optimiser(rng):
    y = rng.integers(3, size=300)
    truth = np.eye(3, dtype=np.float32)[y]
    signals = [0.3, 0.1, -0.2]
    members = [Member(s * truth + 0.3 * rng.standard_normal((300, 3), "f"), 0.3) for s in signals]

    def loss(weights):
        scores = sum(w * member.held_out for w, member in zip(weights, members, strict=True))
        fit = log_softmax(usual_sharpness(3) * scores, axis=1)[np.arange(300), y].sum()
        return np.square((weights - 0.3) / members[0].spread).sum() / 2 - fit

    expected = minimize(loss, np.full(3, 0.3), bounds=[(0, None)] * 3).x
    assert expected[2] == 0
    np.testing.assert_allclose(blend_weights(members, truth, True), expected, atol=0.01)

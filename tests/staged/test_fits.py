"""The staged models' fits against independent solvers, and classes of functions."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import LinearSVC
from staged_reference import (
    DELTA,
    MEMBERS,
    Slopes,
    ball_rows,
    bounded_logistic,
    gaussian,
    line_rows,
    noisy_labels,
    pair_diversity,
)

import fastal
from fastal.pools import as_pool
from fastal.pools.affine import AS_GIVEN
from fastal.selector.driver import greedy
from fastal.selector.kernels import make_kernel
from fastal.selector.metrics.classes import PairMetric
from fastal.staged.models import glm
from fastal.staged.models.bounds import Sample
from fastal.staged.models.linear import LogisticModel
from fastal.staged.models.nystrom import KernelFeatures
from fastal.staged.models.standardize import standardizer
from fastal.staged.models.svm import fit_hard_margin

CONTAINERS = pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])


def standardized(X):
    return np.column_stack([(X - X.mean(0)) / X.std(0), np.ones(len(X))]) / X.shape[1] ** 0.5


@CONTAINERS
def test_standardizing_matches_numpy_and_zeroes_constant_columns(container, rng):
    X = rng.standard_normal((300_000, 3)) * [1e-3, 1, 1e6] + [1e3, 0, 0]
    X[::2, 1] = 0
    wider = np.column_stack([X, np.full(len(X), 0.1), np.zeros(len(X))])
    mapped = standardizer(as_pool(container(wider))).dense(wider)
    np.testing.assert_allclose(mapped[:, [0, 1, 2, 5]], standardized(X), atol=1e-6)
    assert not mapped[:, 3:5].any()


@CONTAINERS
@pytest.mark.parametrize("shape", [(900, 6), (40, 600)])
@pytest.mark.parametrize("block_values", [glm.BLOCK_VALUES, 1000])
def test_ridge_and_logistic_match_scikit_learn(container, shape, block_values, rng, monkeypatch):
    monkeypatch.setattr(glm, "BLOCK_VALUES", block_values)
    X = rng.standard_normal(shape) + 2
    y, Z, pool = noisy_labels(np.tanh(X[:, 0] - 2)), standardized(X), as_pool(container(X))
    table = glm.DesignMatrix(pool, standardizer(pool))
    ridge = Ridge(fit_intercept=False).fit(Z, y)
    np.testing.assert_allclose(glm.fit_ridge(table, y), ridge.coef_, atol=1e-9)
    logistic = LogisticRegression(C=1 / 0.3, fit_intercept=False, solver="newton-cg", tol=1e-10)
    expected = logistic.fit(Z, y).coef_[0]
    np.testing.assert_allclose(glm.fit_logistic(table, y, 0.3), expected, atol=1e-5)


def test_ridge_survives_huge_collinear_columns(rng):
    column = rng.standard_normal(500)
    X, y = np.column_stack([column, column]) * 1e9, np.sign(column)
    fitted = X @ glm.fit_ridge(glm.DesignMatrix(as_pool(X), AS_GIVEN), y)
    np.testing.assert_allclose(fitted, column * (column @ y) / (column @ column), atol=1e-6)


@pytest.mark.parametrize("bound", [0.1, 2, 50])
@pytest.mark.parametrize("steepness", [2, 1e6])
def test_bounded_logistic_matches_a_constrained_solver(bound, steepness):
    X = ball_rows(600, 4) * [1, 0.5, 0.2, 1]
    y = noisy_labels(np.tanh(steepness * X.sum(axis=1)))
    weights = glm.fit_bounded_logistic(glm.DesignMatrix(as_pool(X), AS_GIVEN), y, 0.05, bound)
    assert np.linalg.norm(weights) <= bound * (1 + 1e-12)
    np.testing.assert_allclose(weights, bounded_logistic(X, y, 0.05, bound), atol=2e-4 * bound)


@pytest.mark.parametrize("bound", [0.05, 2])
def test_the_logistic_radius_covers_the_fits_error(bound):
    X = ball_rows(300, 3)
    mean_label, model = 2 * expit(bound * X[:, 0]) - 1, LogisticModel(as_pool(X), AS_GIVEN, bound)
    allowed = model.confidence_radius(1, DELTA) * fastal.diversity(X, X[:40])
    fits = (model.fit(Sample(as_pool(X[:40]), noisy_labels(mean_label[:40], s))) for s in range(40))
    assert sum((np.abs(fit(X) - mean_label) > allowed).any() for fit in fits) <= 40 * DELTA / 2


@pytest.mark.parametrize("gap", [0.2, 1e-3])
@pytest.mark.parametrize("n_columns", [1, 2, 8])
def test_the_svm_matches_a_quadratic_programme(gap, n_columns):
    X = ball_rows(3000, n_columns)
    X = X[np.abs(X[:, 0]) > gap]
    signed = X * np.sign(X[:, :1])
    margins = {"type": "ineq", "fun": lambda w: signed @ w - gap, "jac": lambda w: signed}
    start = np.eye(n_columns)[0]
    solved = minimize(lambda w: w @ w, start, jac=lambda w: 2 * w, constraints=margins, tol=1e-13)
    weights = fit_hard_margin(as_pool(X), AS_GIVEN, np.sign(X[:, 0]))
    np.testing.assert_allclose(weights * gap, solved.x, atol=1e-5)
    assert (signed @ weights).min() > 1 - 1e-5


@CONTAINERS
def test_the_svm_matches_liblinear_on_wide_rows(container, rng):
    X, y = rng.standard_normal((50, 700)) + 1, rng.choice([-1.0, 1.0], 50)
    pool = as_pool(container(X))
    svm = LinearSVC(C=1e4, loss="hinge", fit_intercept=False, tol=1e-9, random_state=0)
    expected = svm.fit(standardized(X), y).coef_[0]
    np.testing.assert_allclose(fit_hard_margin(pool, standardizer(pool), y), expected, atol=1e-6)


@pytest.mark.parametrize("row", [0, 1234])
def test_the_svm_finds_one_row_that_spoils_separation(row):
    X = ball_rows(5000, 3)
    X[row] = [1, 0, 0]
    y = np.sign(X[:, 0])
    y[row] = -1
    assert fit_hard_margin(as_pool(X), AS_GIVEN, y) is None


@pytest.mark.parametrize("max_rank", [None, 8])
def test_kernel_features_are_the_nystrom_map_and_report_what_they_miss(max_rank):
    X, new = ball_rows(500, 2), ball_rows(30, 2, seed=1)
    features = KernelFeatures(make_kernel(fastal.RBF(1.0), as_pool(X)), as_pool(X), max_rank)
    gram, Z = features.of_pool @ features.of_pool.T, features.landmarks
    np.testing.assert_allclose(features.transform(X), features.of_pool, atol=1e-7)
    assert features.missed == pytest.approx((gaussian(X, X) - gram).max(), abs=1e-12)
    if max_rank:
        expected = gaussian(new, Z) @ np.linalg.solve(gaussian(Z, Z), gaussian(Z, X))
        assert len(Z) == max_rank
    else:
        expected = gaussian(new, X)
        assert features.missed <= 1e-10
    np.testing.assert_allclose(features.transform(new) @ features.of_pool.T, expected, atol=1e-7)


def test_few_kernel_features_reach_every_cluster():
    pool = as_pool(np.repeat(10 * np.eye(8), 500, axis=0))
    assert KernelFeatures(make_kernel(fastal.RBF(1.0), pool), pool, 8).missed < 1e-10


@pytest.mark.parametrize("max_rank", [None, 3])
def test_the_status_says_when_kernel_features_are_not_exact(max_rank):
    X = line_rows(3000)
    run = fastal.StagedLearner(X, "kernel", max_rank=max_rank).run(noisy_labels(X[:, 0]).take)
    assert run.guarantee == "conditional"
    assert ("within 3 Nyström features" in run.status) == bool(max_rank)


@pytest.mark.parametrize(
    ("kernel", "message"),
    [
        (lambda A, B: np.zeros((len(A), len(B))), "zero on every row"),
        (lambda A, B: 2 - gaussian(A, B), "positive semi-definite"),
    ],
)
def test_a_staged_run_refuses_what_is_no_kernel(kernel, message):
    with pytest.raises(ValueError, match=message):
        fastal.StagedLearner(line_rows(200), "kernel", kernel=kernel).ask()


@pytest.mark.parametrize("n_members", [2, 5, 13])
def test_every_pick_for_a_finite_class_has_the_widest_pair(n_members, rng):
    table = rng.random((1500, n_members))
    members = [lambda rows, k=k: rows[:, k] for k in range(n_members)]
    picked = greedy(as_pool(table), PairMetric(n_members), 60)
    for step, row in enumerate(picked.indices):
        scores = pair_diversity(members, table, table[picked.indices[:step]])
        scores[picked.indices[:step]] = 0
        assert picked.diversity[step] ** 2 == pytest.approx(scores[row])
        assert scores[row] == pytest.approx(scores.max())


@pytest.mark.parametrize(
    ("form", "name"),
    [
        (lambda X: np.array([h(X) for h in MEMBERS]), 2),
        (lambda X: dict(zip("abc", MEMBERS, strict=True)), "c"),
        (lambda X: pd.DataFrame({k: h(X) for k, h in zip("abc", MEMBERS, strict=True)}), "c"),
    ],
)
def test_the_result_names_the_chosen_member(form, name):
    X = line_rows(16_000)
    y = np.where(noisy_labels(2 * MEMBERS[2](X) - 1) > 0, "high", "low")
    run = fastal.StagedLearner(
        X, fastal.FiniteClass(form(X)), classes=["low", "high"], schedule="theory"
    )
    assert run.run(y.take).member == name
    assert f"member {name!r}, with the fewest errors on the pseudo-labels" in run.status
    assert run.stages[0].level == 2
    np.testing.assert_array_equal(run.predict() == "high", MEMBERS[2](X) > 0.5)


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ([], "1 to 4096 members"),
        ([MEMBERS[0], np.zeros(20)], "all functions, or all predictions"),
        ([np.zeros(20), np.zeros(19)], "member 1 must give one probability"),
        ({"a": np.full(20, 1.5)}, "member 'a' must give one probability"),
        ([lambda X: np.full(len(X), np.nan)], "member 0 must give one probability"),
    ],
)
def test_a_bad_finite_class_is_refused_at_once(members, message):
    with pytest.raises(ValueError, match=message):
        fastal.StagedLearner(line_rows(20), fastal.FiniteClass(members))


@pytest.mark.parametrize(
    ("method", "broken", "message"),
    [
        ("log_cover", lambda gamma: -1, "log_cover"),
        ("diversity", lambda X, S: np.ones((len(X), 2)), "one finite number"),
        ("diversity", lambda X, S: np.full(len(X), np.nan), "one finite number"),
        ("fit", lambda X, y: None, "must return a function"),
        ("fit", lambda X, y: lambda rows: 5 * rows[:, 0], "one probability"),
    ],
)
def test_a_fault_in_a_users_class_is_named(method, broken, message):
    X, model = line_rows(600), Slopes()
    setattr(model, method, broken)
    with pytest.raises(ValueError, match=message):
        fastal.StagedLearner(X, model).run(noisy_labels(X[:, 0]).take).predict()

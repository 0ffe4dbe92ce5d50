"""The sharp schedule's confidence sets, against their definitions in docs/algorithm.md."""

from math import log

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import unit_rows
from scipy.linalg import null_space
from scipy.optimize import minimize
from scipy.special import expit, logsumexp
from staged_reference import Slopes, line_rows, noisy_labels, ridge

from fastal.pools import as_pool
from fastal.pools.affine import AS_GIVEN
from fastal.staged.models.bounds import Evidence, Sample
from fastal.staged.models.class_bounds import MemberBounds
from fastal.staged.models.classes import CustomModel
from fastal.staged.models.logistic_bounds import _Cone, _log_marginal
from fastal.staged.models.logistic_path import likeliest, logistic_path
from fastal.staged.models.ridge_bounds import RidgeBounds


def evidence(X, y, n_earlier, rest):
    samples = [Sample(as_pool(X[start:]), y[start:] * 1.0) for start in (0, n_earlier)]
    return Evidence(*samples, as_pool(rest), 5000, 2)


@pytest.mark.parametrize(("d", "n_earlier", "is_union"), [(2, 1500, False), (25, 100, True)])
def test_ridge_errors_are_the_narrower_of_the_two_proved_bounds(d, n_earlier, is_union, rng):
    X, rest, delta, bound = unit_rows(rng, 2000, d), unit_rows(rng, 1000, d), 0.04, 1.5
    y, eye = noisy_labels(X[:, 0]), np.eye(d)

    def interval(Z, labels, noise):
        solved = rest @ np.linalg.inv(Z.T @ Z + eye)
        errors = np.sqrt((solved @ noise * solved).sum(1)) + bound * np.linalg.norm(solved, axis=1)
        return rest @ ridge(Z, labels), errors

    Z = X[n_earlier:]
    options = [interval(Z, y[n_earlier:], 2 * log(2 * 1000 * 6 / (delta / 2)) * Z.T @ Z)]
    for c in 4.0 ** np.arange(7):
        beta = np.linalg.slogdet(eye + X.T @ X / c)[1] + 2 * log(7 / (delta / 2))
        options.append(interval(X, y, beta * (X.T @ X + c * eye)))
    best = np.argmin([errors.mean() for _, errors in options])
    bounds = RidgeBounds(evidence(X, y, n_earlier, rest), AS_GIVEN, eye, bound, delta)
    found = bounds.interval.at(bounds.interval.ridge.rotated(rest))
    np.testing.assert_allclose(found, options[best], atol=1e-10)
    assert (best == 0) == is_union


def test_the_ellipsoid_holds_when_the_number_of_labels_is_chosen_by_their_noise(rng):
    X, n_missed = np.ones((3000, 1)), 0
    for _ in range(100):
        y = rng.choice([-1, 1], len(X))
        n = 20 + np.argmax((np.abs(y.cumsum()) / np.arange(1, len(X) + 1) ** 0.5)[20:])
        bounds = RidgeBounds(evidence(X[:n], y[:n], 0, X[:1]), AS_GIVEN, np.eye(1), 1e-9, 0.2)
        score, error = bounds.ellipsoid.at(bounds.ellipsoid.ridge.rotated(X[:1]))
        n_missed += abs(score[0]) > error[0]
    assert n_missed <= 10


def loss(signed, weights):
    return np.logaddexp(0, -signed @ weights).sum()


@settings(max_examples=25)
@given(
    steepness=st.sampled_from([1, 5, 30, 1e6]),
    n_labels=st.sampled_from([60, 400]),
    room=st.sampled_from([2, 10, 30]),
    seed=st.integers(0, 99),
)
def test_no_plane_through_a_decided_row_is_in_the_logistic_set(steepness, n_labels, room, seed):
    rng = np.random.default_rng(seed)
    X, rest = rng.standard_normal((n_labels, 3)) * [0.3, 1, 1], rng.standard_normal((500, 3))
    signed = X * noisy_labels(np.tanh(steepness * X[:, 0]), seed)[:, None]
    path = logistic_path(signed)
    limit = path[-1].loss + room
    for fit in path[::2]:
        sides = _Cone.around(fit.weights, signed, limit, (2 * room) ** 0.5).sides(rest)
        closeness = np.abs(rest @ fit.weights) / np.linalg.norm(rest, axis=1)
        for place in np.flatnonzero(sides)[np.argsort(closeness[sides != 0])[:2]]:
            # The loss is convex, so it is enough to look at the plane and at the best fit.
            on_plane = signed @ null_space(rest[[place]])
            assert minimize(lambda w, Z=on_plane: loss(Z, w), np.zeros(2)).fun > limit
            assert sides[place] * rest[place] @ path[-1].weights > 0


def test_the_logistic_cone_is_nearly_as_tight_as_the_exact_set(rng):
    X, rest = rng.standard_normal((5000, 2)), unit_rows(rng, 4000, 2)
    signed = X * noisy_labels(np.tanh(X[:, 0] / 2))[:, None]
    fit = logistic_path(signed)[-1]
    decided = _Cone.around(fit.weights, signed, fit.loss + 15, 30**0.5).sides(rest) != 0
    normals, norms = rest[::10, ::-1] * [1, -1], np.linspace(-1.3, 1.3, 27)
    near = np.abs(rest[::10, 0]) < 0.4
    least = [min(loss(signed, norm * normal) for norm in norms) for normal in normals[near]]
    assert (~decided[::10]).sum() <= 1.25 * (np.array(least) <= fit.loss + 15).sum()


@pytest.mark.parametrize("steepness", [0.5, 3])
def test_the_marginal_likelihood_is_estimated_without_bias(steepness, rng):
    X = rng.standard_normal((40, 2))
    signed = X * noisy_labels(np.tanh(steepness * X[:, 0]))[:, None]
    fit = likeliest(logistic_path(signed))
    draws = rng.standard_normal((200_000, 2)) / fit.precision**0.5
    exact = expit(draws @ signed.T).prod(axis=1).mean()
    estimates = [_log_marginal(signed, fit, rng) for _ in range(300)]
    assert np.exp(estimates).mean() / exact == pytest.approx(1, abs=0.1)


def test_a_finite_class_keeps_the_members_that_the_likelihood_allows(rng):
    chances = np.clip(rng.random((60, 1)) + rng.normal(0, 0.12, (60, 30)), 0, 1)
    y = noisy_labels(2 * chances[:, 0] - 1)
    with np.errstate(divide="ignore"):
        fits = np.log(np.where(y[:, None] > 0, chances, 1 - chances)).sum(axis=0)
    kept = chances[:, fits >= logsumexp(fits) - log(30) + log(0.04)] > 0.5
    assert 1 < kept.shape[1] < 30
    expected = kept.all(axis=1) * 1 - (~kept).all(axis=1)
    sides = MemberBounds(Sample(as_pool(chances), y), 0.04).sides(chances)
    np.testing.assert_array_equal(sides, expected)


@pytest.mark.parametrize("n_labels", [60, 3000])
def test_a_users_class_is_sure_beyond_the_proved_multiple_of_d(n_labels):
    X, slopes = line_rows(n_labels), Slopes()
    y, model = noisy_labels(0.9 * X[:, 0]), CustomModel(as_pool(X), slopes)
    chances = slopes.fit(X, (y + 1) / 2)(X)
    errors = (7 + 2 * log((n_labels + 1) / 0.04)) ** 0.5 * slopes.diversity(X, X)
    expected = np.sign(chances - 0.5) * (np.abs(chances - 0.5) > errors)
    np.testing.assert_array_equal(model.bounds(evidence(X, y, 0, X), 0.04).sides(X), expected)
    assert expected.any() == (n_labels > 60)

"""The rounded bounds are true bounds, and tight ones, under every instruction set."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import squared_diversity

from fastal._native.screen import Reader, Screen, best_tickets
from fastal._native.tickets import positions_of
from selector.test_select import POOLS


def bounds_and_scores(X, n_picks, triangular, cache_bytes, ridge=1.0, n_threads=1):
    bounds = np.empty(len(X), np.float32)
    screen = Screen(Reader(X), ridge, bounds, cache_bytes, n_threads, n_picks)
    picks, factor, updates = X[:n_picks].astype(float), np.eye(X.shape[1]) / ridge**0.5, []
    for now, pick in enumerate(picks, 1):
        whitened = factor @ pick
        updates.append(factor.T @ whitened / np.sqrt(1 + whitened @ whitened))
        stacked = np.vstack([picks[:now], np.sqrt(ridge) * np.eye(X.shape[1])])
        factor = np.ascontiguousarray(np.tril(np.linalg.inv(np.linalg.qr(stacked, mode="r")).T))
        if now % 7 == 0 or now == n_picks:
            # Leaving half of the rows behind gives tiles whose rows missed different picks.
            floor = 0 if now == n_picks else np.median(bounds)
            recent = np.array(updates)[: 0 if triangular else None]
            screen.tighten(floor, 1, now, recent, factor)
    return bounds, squared_diversity(X, picks, ridge)


@settings(max_examples=40)
@given(
    kind=st.sampled_from(sorted(POOLS)),
    n_columns=st.integers(1, 90),
    n_picks=st.integers(1, 40),
    triangular=st.booleans(),
    cache_bytes=st.sampled_from([0, 9000, 10**8]),
    ridge=st.sampled_from([1e-2, 1.0, 1e9]),
    order=st.sampled_from("CF"),
)
def test_bounds_hold(
    instruction_set, kind, n_columns, n_picks, triangular, cache_bytes, ridge, order
):
    X = POOLS[kind](np.random.default_rng(n_columns), 333, n_columns).copy(order)
    bounds, scores = bounds_and_scores(X, n_picks, triangular, cache_bytes, ridge)
    assert (bounds >= scores * (1 - 1e-7)).all()


@pytest.mark.parametrize("triangular", [False, True])
@pytest.mark.parametrize("shape", [(1001, 9), (9001, 70)])
def test_bounds_are_tight(instruction_set, triangular, shape, rng):
    X = POOLS["unit float32"](rng, *shape)
    bounds, scores = bounds_and_scores(X, 30, triangular, cache_bytes=X.size)
    assert (bounds >= scores * (1 - 1e-7)).all()
    assert (bounds <= scores * 1.01).all()


@pytest.mark.parametrize("triangular", [False, True])
@pytest.mark.parametrize("n_columns", [4, 7, 12, 70])
def test_bounds_are_tight_where_codes_are_largest(instruction_set, n_columns, triangular, rng):
    """One value a row makes sums of a row's code and a direction's as large as they can be."""
    X = POOLS["one-hot"](rng, 9000, n_columns) * rng.choice([-1, 1], (9000, 1))
    bounds, scores = bounds_and_scores(X, 30, triangular, cache_bytes=X.size)
    assert (bounds >= scores * (1 - 1e-7)).all()
    assert (bounds <= scores * 1.03).all()


@pytest.mark.parametrize("shape", [(70_001, 9), (9001, 70)])
def test_bounds_do_not_depend_on_the_threads(instruction_set, shape, rng):
    X = POOLS["gaussian"](rng, *shape)
    one, many = (bounds_and_scores(X, 40, False, X.size, n_threads=n)[0] for n in (1, 13))
    np.testing.assert_array_equal(one, many)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("n_columns", [1, 7, 64])
def test_rescoring_replaces_the_chosen_bounds(instruction_set, n_columns, order, rng):
    X, factor = rng.standard_normal((9001, n_columns)).copy(order), np.tril(rng.random((64, 64)))
    factor = factor[:n_columns, :n_columns].copy()
    bounds, is_chosen = np.empty(len(X), np.float32), rng.random(len(X)) < 0.7
    screen = Screen(Reader(X), 1, bounds, 0, 3, 1)
    expected = np.where(is_chosen, np.square(X @ factor.T).sum(axis=1), bounds)
    screen.rescore(np.flatnonzero(is_chosen), factor)
    np.testing.assert_allclose(bounds, expected, rtol=1e-7)


@pytest.mark.parametrize("n_threads", [1, 7])
@pytest.mark.parametrize("n_rows", [200, 5003, 300_001])
def test_best_tickets_are_the_top_rows_with_ties_in_order(instruction_set, n_rows, n_threads, rng):
    bounds = rng.integers(-1, 50, n_rows).astype(np.float32)
    best = np.argsort(-bounds, kind="stable")[:300]
    found = positions_of(best_tickets(bounds, 10, 300, n_threads))
    np.testing.assert_array_equal(found, np.sort(best[bounds[best] >= 10]))


def test_every_float16_is_read_exactly(instruction_set):
    values = np.arange(2**16, dtype=np.uint16).view(np.float16).reshape(-1, 64)
    read = Reader(values).gather(np.arange(len(values)))
    with np.errstate(invalid="ignore"):  # Arm flags a signalling NaN
        np.testing.assert_array_equal(read, values.astype(float))

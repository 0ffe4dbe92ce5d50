"""The default schedule: what it spends, and that no default voids its guarantee."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import unit_rows
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from staged_reference import gaussian, noisy_labels

import fastal
from fastal.demo import SphereProblem

X = unit_rows(np.random.default_rng(0), 30_000, 3)


def finished(pool, mean_label, seed=0, **options):
    run = fastal.StagedLearner(pool, n_threads=1, **options)
    return run.run(noisy_labels(mean_label, seed).take)


def assert_all_right(run, mean_label, least):
    ids, labels = run.pseudo_labels
    assert run.guarantee == "conditional"
    assert len(ids) >= least and (labels * mean_label[ids] >= 0).all()


@pytest.mark.parametrize(
    ("model", "link", "most_labels", "least_pseudo"),
    [("linear", np.asarray, 50_000, 850_000), ("logistic", lambda t: np.tanh(5 * t), 40_000, 9e5)],
)
def test_a_million_rows_take_a_few_percent_of_labels(model, link, most_labels, least_pseudo):
    pool = unit_rows(np.random.default_rng(1), 10**6, 5)
    run = finished(pool, link(pool[:, 0]), model=model)
    assert_all_right(run, pool[:, 0], least_pseudo)
    assert len(run.labelled[0]) <= most_labels
    assert np.maximum(-run.predict() * link(pool[:, 0]), 0).mean() < 3e-4


def test_logistic_labels_teach_three_times_as_much_about_the_boundary_as_random_ones():
    pool = unit_rows(np.random.default_rng(1), 200_000, 5)
    mean_label = np.tanh(5 * pool[:, 0])
    ids = finished(pool, mean_label, model="logistic", standardize=False).labelled[0]
    information = (1 - mean_label**2) * (1 - pool[:, 0] ** 2)
    assert information[ids].mean() > 3 * information.mean()


def test_late_labels_for_rows_that_were_replaced_do_no_harm():
    y, run = noisy_labels(X[:, 0]), fastal.StagedLearner(X)
    ids = run.ask()
    run.skip(ids[:10])
    run.tell(ids[10:], y[ids[10:]])
    run.tell(late := np.append(run.ask(), ids[1:10]), y[late])
    assert run.stages[0].n_queried >= len(ids) + 9


def test_the_stages_account_for_every_row():
    run = finished(X, X[:, 0])
    pools = [stage.n_pool - stage.n_queried - stage.n_eliminated for stage in run.stages]
    assert [len(X), *pools[:-1]] == [stage.n_pool for stage in run.stages]
    assert pools[-1] == len(X) - len(run.labelled[0]) - len(run.pseudo_labels[0])
    assert run.summary()["n_pseudo_labels"] == len(run.pseudo_labels[0])
    assert all(stage.n_eliminated > stage.n_queried / 2 for stage in run.stages)


@settings(max_examples=10)
@given(
    model=st.sampled_from(["linear", "logistic"]),
    standardize=st.booleans(),
    powers=st.lists(st.integers(-6, 6), min_size=3, max_size=3),
    gap=st.sampled_from([1, 1e-2, 1e-4]),
)
def test_no_change_of_units_voids_the_guarantee(model, standardize, powers, gap):
    # The label follows the small difference between two columns, which takes huge weights.
    mixed = np.column_stack([X[:, 1], X[:, 1] + gap * X[:, 0], X[:, 2] + 100 * standardize])
    pool = np.column_stack([mixed * 10.0 ** np.array(powers), mixed[:, 0], np.zeros(len(X))])
    mean_label = X[:, 0] if model == "linear" else np.tanh(4 * X[:, 0])
    run = finished(pool, mean_label, model=model, standardize=standardize)
    assert_all_right(run, mean_label, 0.55 * len(X))


def test_a_kernel_object_sees_the_users_own_units():
    pool = X[:8000, :1] * 0.5 + 7
    poles = gaussian(pool, np.array([[6.0], [8.0]]))
    mean_label = (poles[:, 1] - poles[:, 0]) / 2**0.5
    runs = [
        finished(pool, mean_label, model="kernel", kernel=fastal.RBF(1.0), **options)
        for options in ({}, {"standardize": False})
    ]
    assert runs[0].stages == runs[1].stages
    assert_all_right(runs[0], mean_label, 2000)


def test_the_polynomial_kernel_needs_no_norm_bound():
    pool, mean_label = X[:, :2] * [1e3, 1e-2] + 5, X[:, 0] ** 2 - X[:, 1] ** 2
    options = {"model": "kernel", "kernel": "polynomial"}
    run = finished(pool, mean_label, **options)
    assert_all_right(run, mean_label, len(X) / 3)
    assert finished(pool, mean_label, norm_bound=1e6, **options).stages == run.stages


@pytest.mark.parametrize("model", ["linear", "logistic"])
def test_labels_without_noise_take_few(model):
    mean_label = np.sign(X @ [1, 2, 0] - 0.4)
    run = finished(X, mean_label, model=model)
    assert_all_right(run, mean_label, 0.9 * len(X))
    assert len(run.labelled[0]) < 2500
    assert ("as the labels rule out a linear one" in run.status) == (model == "linear")
    assert run.stages[-1].n_pool == len(X) - sum(
        stage.n_queried + stage.n_eliminated for stage in run.stages[:-1]
    )


def test_a_category_of_one_class_does_not_hold_the_other_rows_up():
    pool = np.column_stack([X, np.arange(len(X)) % 100 == 0])
    mean_label = np.tanh(4 * pool[:, 0] + 50 * pool[:, 3])
    assert_all_right(finished(pool, mean_label, model="logistic"), mean_label, 0.6 * len(X))


@pytest.mark.parametrize("model", ["linear", "logistic"])
def test_a_run_stops_when_no_stage_would_pay(model):
    # A rare run sees a slope in the noise for long enough to take a quarter of the pool.
    runs = [finished(X, np.zeros(len(X)), seed, model=model) for seed in range(5)]
    assert np.median([len(run.labelled[0]) for run in runs]) < len(X) / 10
    for run in runs:
        assert len(run.labelled[0]) < len(X) / 3 and not len(run.pseudo_labels[0])
        assert run.guarantee == "not reached" and "more labels than they save" in run.status


def test_a_very_wide_pool_takes_one_stage_and_still_predicts(rng):
    pool, y = (
        sparse.random_array((600, 30_000), density=0.001, random_state=rng).tolil(),
        X[:600, 0] > 0,
    )
    pool[:, :5] = np.outer(2 * y - 1, np.ones(5))
    run = fastal.StagedLearner(pool.tocsr()).run(y.take)
    assert len(run.stages) == 1 and np.mean(run.predict() == y) > 0.95


def test_the_search_for_a_second_class_ends():
    run = finished(X, np.ones(len(X)))
    assert len(run.labelled[0]) == len(X) // 10 and not len(run.pseudo_labels[0])


def test_sparse_rows_give_what_dense_ones_do():
    runs = [finished(pool, X[:, 0], model="logistic", slack=0) for pool in (X, sparse.csr_array(X))]
    np.testing.assert_array_equal(*(run.pseudo_labels for run in runs))


def test_a_budget_leaves_room_to_check_the_stage_that_it_cuts_short():
    run = finished(X, X[:, 0], budget=800)
    assert len(run.labelled[0]) == 800 and run.guarantee == "not reached"
    assert run.stages[1].n_eliminated > 0 and "but the budget ran out" in run.status
    # 800 noisy labels leave about 4% wrong, and a build's rounding changes which rows they are.
    assert np.mean(run.predict() * X[:, 0] > 0) > 0.93


def test_skipped_rows_are_replaced():
    y, run = noisy_labels(X[:, 0]), fastal.StagedLearner(X)
    ids = run.ask()
    run.skip(ids[::2])
    run.tell(ids[1::2], y[ids[1::2]])
    assert len(run.ask()) == len(ids[::2]) and not run.stages
    ids, labels = run.run(y.take).pseudo_labels
    assert run.guarantee == "void"
    assert len(ids) >= len(X) / 2 and (labels * X[ids, 0] >= 0).all()


def test_a_wrong_model_that_passes_its_checks_still_predicts_well(rng):
    pool = rng.uniform(-1, 1, (4000, 6))
    y = np.where(np.abs(pool[:, 0]) < 0.25, pool[:, 1] > 0, pool[:, 0] > 0)
    run = fastal.StagedLearner(pool).run(y.take)
    assert run.guarantee == "conditional"
    np.testing.assert_array_equal(run.predict()[run.pseudo_labels[0]], run.pseudo_labels[1])
    ids, labels = run.labelled
    plain = LogisticRegression().fit(pool[ids], labels)
    assert np.mean(run.predict() != y) < 0.9 * np.mean(plain.predict(pool) != y)


def test_the_demos_passive_labels_match_a_simulation():
    problem = SphereProblem(400_000, 4)
    margins, risks = problem.X[:20_000] @ problem.weights, []
    for rows in np.arange(400_000).reshape(400, -1):
        weights = np.linalg.lstsq(problem.X[rows], problem.label(rows))[0]
        risks.append(np.maximum(-np.sign(problem.X[:20_000] @ weights) * margins, 0).mean())
    assert problem.passive_labels(np.mean(risks)) == pytest.approx(1000, rel=0.12)

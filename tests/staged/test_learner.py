"""The stage loop and its ledger, mostly on the linear model with the paper's constants."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import squared_diversity, unit_rows
from scipy import sparse
from scipy.special import expit
from staged_reference import ball_rows, naive_stages, noisy_labels

import fastal

X = ball_rows(4000, 2)
MEAN_LABEL = X @ [0.6, 0.8]
Y = noisy_labels(MEAN_LABEL)


def learner(pool=X, **options):
    options = {"schedule": "theory", "standardize": False, "n_threads": 1, **options}
    return fastal.StagedLearner(pool, **options)


def finish_stage(run, y=Y):
    ids = run.ask()
    run.tell(ids, y[ids])
    return ids


def assert_same(run, other):
    assert run.stages == other.stages
    np.testing.assert_array_equal(run.labelled, other.labelled)
    np.testing.assert_array_equal(run.pseudo_labels, other.pseudo_labels)
    np.testing.assert_array_equal(run.predict(), other.predict())


@pytest.fixture(scope="module")
def whole():
    return learner().run(Y.take)


@pytest.mark.parametrize(
    ("schedule", "bound", "delta"), [("theory", 1, 0.05), ("theory", 2, 0.3), ("simple", 1, 0.05)]
)
@pytest.mark.parametrize("standardize", [False, True])
def test_agrees_with_the_naive_algorithm(schedule, bound, delta, standardize):
    seen = ball_rows(5000, 3, seed=1)
    pool, y = seen, noisy_labels(seen[:, 0])
    if standardize:
        pool = seen * [1e3, 1, 1e-2] + [5, -40, 0]
        seen = np.column_stack([(pool - pool.mean(0)) / pool.std(0), np.ones(len(y))]) / 3**0.5
    run = learner(
        pool, schedule=schedule, norm_bound=bound, delta=delta, standardize=standardize, slack=0
    )
    expected = np.zeros(len(y))
    for queried, eliminated, labels in naive_stages(seen, y, schedule, bound, delta):
        if len(queried):
            np.testing.assert_array_equal(np.sort(finish_stage(run, y)), np.sort(queried))
        expected[eliminated] = labels
        np.testing.assert_array_equal(run.pseudo_labels[0], np.flatnonzero(expected))
        np.testing.assert_array_equal(run.pseudo_labels[1], expected[expected != 0])
    assert run.done and len(run.stages) > 1 and expected.any()


def test_the_default_slack_costs_under_two_percent_of_a_stage():
    pool = unit_rows(np.random.default_rng(0), 20_000, 5)
    assert learner(pool).stage_size < 1.02 * learner(pool, slack=0).stage_size


def test_the_logistic_radius_lets_a_large_pool_be_pseudo_labelled():
    pool = unit_rows(np.random.default_rng(0), 200_000, 2)
    run = learner(pool, model="logistic", norm_bound=3)
    ids, labels = run.run(noisy_labels(2 * expit(3 * pool[:, 0]) - 1).take).pseudo_labels
    assert len(ids) >= len(pool) / 2
    assert (labels * pool[ids, 0] > 0).all()


@pytest.mark.parametrize("size", [1, 7, 500, 10**6])
def test_the_outcome_is_the_same_for_every_batch_size(size, whole):
    batches = []
    run = learner().run(lambda ids: batches.append(len(ids)) or Y[ids], size)
    assert_same(run, whole)
    assert max(batches) <= size
    assert len(batches) == sum(-(-stage.n_queried // size) for stage in run.stages)


@pytest.mark.parametrize("pair", [("cat", "dog"), ("z", "a"), (False, True), (9, 2), (0.5, "x")])
def test_labels_come_in_pieces_in_any_order_as_any_two_values(pair, whole, rng):
    def named(signs):
        return [pair[int(sign > 0)] for sign in signs]

    run = learner()
    while not run.done:
        for piece in np.array_split(rng.permutation(run.ask(150)), 4):
            run.tell(piece, named(Y[piece]))
    assert run.stages == whole.stages
    assert run.pseudo_labels[1].tolist() == named(whole.pseudo_labels[1])
    assert run.predict(X).tolist() == named(whole.predict())


def test_ids_are_the_frames_index(whole):
    names = np.array([f"row {n}" for n in range(len(X))][::-1])
    run = learner(pd.DataFrame(X, names)).run(lambda ids: pd.Series(Y, names)[ids])
    assert run.pseudo_labels[0].tolist() == names[whole.pseudo_labels[0]].tolist()


def test_a_stages_size_is_known_before_any_label(whole):
    run = learner()
    for stage in whole.stages:
        assert run.stage_size == stage.n_queried
        assert f"Stage {stage.level} needs {stage.n_queried:,} more labels" in run.status
        assert run.guarantee == "not reached"
        assert len(finish_stage(run)) == stage.n_queried
    assert run.stage_size == len(run.ask()) == 0


def test_a_stage_waits_for_its_pending_rows():
    run = learner()
    first, rest = run.ask(10), run.ask()
    run.tell(rest, Y[rest])
    assert not len(run.ask()) and not run.stages and not run.done
    run.release(first[3:5])
    np.testing.assert_array_equal(run.ask(), first[3:5])
    run.tell(first, Y[first])
    assert len(run.stages) == 1


def test_the_status_claims_only_a_conditional_guarantee(whole):
    assert whole.status == (
        "The run is over. The classifier is a hard-margin SVM on the pseudo-labels. "
        "The guarantee holds only if the data follows the model."
    )
    assert whole.summary()["guarantee"] == "conditional"


@pytest.mark.parametrize("beyond_first_stage", [-100, 0, 1])
def test_a_budget_is_never_passed(beyond_first_stage, whole):
    budget = whole.stages[0].n_queried + beyond_first_stage
    run = learner(budget=budget).run(Y.take, 64)
    assert len(run.labelled[0]) == budget
    assert len(run.pseudo_labels[0]) == whole.stages[0].n_eliminated * (beyond_first_stage >= 0)
    assert run.status.endswith("because the budget ran out. The guarantee was not reached.")
    assert np.mean(run.predict() * MEAN_LABEL > 0) > 0.95


def test_a_budget_that_is_just_enough_changes_nothing(whole):
    run = learner(budget=len(whole.labelled[0])).run(Y.take)
    assert_same(run, whole)
    assert run.guarantee == "conditional"


def test_pending_rows_count_towards_the_budget_and_skipped_ones_do_not():
    run = learner(budget=30)
    ids = run.ask(20)
    assert [len(run.ask(20)), len(run.ask(20))] == [10, 0]
    run.skip(ids[:4])
    assert len(run.ask(20)) == 4


def test_a_pool_that_runs_out_gives_a_classifier_from_the_queried_labels(rng):
    pool = unit_rows(rng, 2500, 60)
    run = learner(pool[:1500], standardize=True).run(noisy_labels(np.tanh(30 * pool[:, 0])).take)
    assert "logistic regression on the queried labels, because the pool ran out" in run.status
    assert run.guarantee == "not reached"
    assert np.mean(run.predict(pool[1500:]) * pool[1500:, 0] > 0) > 0.9


def test_the_fallback_learns_that_a_class_is_rare(rng):
    pool, y = rng.standard_normal((3000, 150)), rng.random(3000) < 0.15
    assert learner(pool, standardize=True, budget=300).run(y.take).predict().mean() < 0.05


def test_pseudo_labels_of_one_class_give_a_classifier_from_the_queried_labels():
    pool = X[
        np.concatenate(
            [np.flatnonzero(MEAN_LABEL > 0.6), np.flatnonzero(abs(MEAN_LABEL + 0.1) < 0.1)]
        )
    ]
    mean_label = pool @ [0.6, 0.8]
    run = learner(pool).run(noisy_labels(mean_label).take)
    assert "because the pseudo-labels are all of one class" in run.status
    assert np.mean(run.predict() * mean_label > 0) > 0.9


def test_pseudo_labels_that_no_plane_separates_are_not_trained_on():
    pool = np.linspace(-1, 1, 6000)[:, None]
    y = np.sign(pool[:, 0] * (np.abs(pool[:, 0]) - 0.6))
    run = learner(pool).run(y.take)
    assert "because the pseudo-labels are not separable" in run.status
    assert run.guarantee == "not reached"


def test_labels_of_one_class_eliminate_nothing():
    run = learner(X[:900]).run(lambda ids: ["spam"] * len(ids))
    assert not len(run.pseudo_labels[0])
    assert "a constant" in run.status and run.guarantee == "not reached"
    assert set(run.predict(X)) == {"spam"}


@pytest.mark.parametrize("pool", [np.zeros((50, 2)), X[:20]])
def test_a_run_with_no_labels_ends_and_cannot_predict(pool):
    run = learner(pool)
    run.skip(run.ask())
    assert run.done and run.status.startswith("The run ended without a label.")
    with pytest.raises(ValueError, match="no labels"):
        run.predict()


def test_skips_are_topped_up_until_the_design_covers_the_pool():
    run, skipped = learner(), []
    for _ in range(3):
        ids = run.ask()
        run.skip(ids[::3])
        skipped += ids[::3].tolist()
        run.tell(kept := np.delete(ids, np.s_[::3]), Y[kept])
        assert not run.stages
    finish_stage(run)
    known = run.labelled[0]
    rest = np.delete(X, [*skipped, *known], axis=0)
    assert squared_diversity(rest, X[known]).max() <= 1.00001 * run.stages[0].epsilon ** 2
    run.run(Y.take)
    assert run.guarantee == "void"
    assert not np.isin(skipped, [*run.labelled[0], *run.pseudo_labels[0]]).any()


def test_a_correction_to_the_open_stage_costs_nothing(whole):
    run = learner()
    ids = run.ask(50)
    run.tell(ids, -Y[ids])
    run.tell(ids, Y[ids])
    assert_same(run.run(Y.take), whole)
    assert run.guarantee == "conditional"


def test_a_correction_to_a_closed_stage_is_kept_and_voids_the_guarantee(whole, tmp_path):
    run = learner()
    row = finish_stage(run)[0]
    run.tell(row, Y[row])
    assert run.guarantee == "not reached"
    run.tell(row, -Y[row])
    run.run(Y.take).save(tmp_path / "run.db")
    for one in (run, fastal.StagedLearner.load(tmp_path / "run.db", X)):
        assert one.guarantee == "void" and "void" in one.status
        assert dict(zip(*one.labelled, strict=True))[row] == -Y[row]
        assert one.stages == whole.stages


def test_a_late_label_for_a_skipped_row_is_no_correction():
    run = learner()
    run.skip(row := run.ask(1))
    run.run(Y.take).tell(row, Y[row])
    assert row[0] in run.labelled[0] and "skipped" in run.status and "corrected" not in run.status


def test_a_mistyped_class_can_be_corrected_away(whole):
    run = learner()
    ids = run.ask()
    plus, minus = ids[Y[ids] > 0], ids[Y[ids] < 0]
    run.tell([plus[0], minus[0]], [1, "oops"])
    with pytest.raises(ValueError, match="two classes"):
        run.tell(minus[1], -1)
    run.tell(minus[0], -1)
    assert_same(run.run(Y.take), whole)


def test_a_row_outside_the_design_is_refused():
    run = learner()
    ids = run.ask()
    stranger = np.setdiff1d(np.arange(len(X)), ids)[0]
    with pytest.raises(ValueError, match=f"id {stranger} is not one that this run asks for"):
        run.tell([ids[0], stranger], [1, 1])
    assert not len(run.labelled[0])


@pytest.mark.parametrize("model", ["linear", "logistic", "kernel"])
@pytest.mark.parametrize("standardize", [False, True])
def test_sparse_and_mapped_pools_run_as_arrays_do(model, standardize, tmp_path):
    pool = ball_rows(1200, 3) * (np.random.default_rng(1).random((1200, 3)) < 0.8)
    y = noisy_labels(pool[:, 0])
    np.save(tmp_path / "pool.npy", pool)
    options = {"model": model, "standardize": standardize, "schedule": "simple", "slack": 0}
    if model == "kernel":
        options["kernel"] = "polynomial"
    dense = learner(pool, **options).run(y.take)
    assert len(dense.pseudo_labels[0])
    for other in (sparse.csr_array(pool), np.load(tmp_path / "pool.npy", mmap_mode="r")):
        run = learner(other, **options).run(y.take)
        assert_same(run, dense)
        np.testing.assert_array_equal(run.predict(other), dense.predict())


@pytest.mark.parametrize("standardize", [False, True])
def test_a_very_wide_sparse_pool_runs(standardize, rng):
    pool = sparse.random_array((200, 30_000), density=0.001, random_state=rng).tolil()
    y = rng.integers(2, size=200)
    pool[:, :5] = np.outer(2 * y - 1, np.ones(5))
    run = learner(pool.tocsr(), standardize=standardize).run(y.take)
    assert np.mean(run.predict() == y) > 0.95


@given(
    n_rows=st.integers(1, 400),
    n_columns=st.integers(1, 4),
    model=st.sampled_from(["linear", "logistic", "kernel"]),
    schedule=st.sampled_from(["sharp", "theory", "simple"]),
    standardize=st.booleans(),
    budget=st.none() | st.integers(1, 200),
    scale=st.sampled_from([1e-3, 1, 1, 50]),
    seed=st.integers(0, 99),
)
def test_any_labeller_brings_a_run_to_a_consistent_end(n_rows, n_columns, scale, seed, **options):
    rng = np.random.default_rng(seed)
    pool = rng.standard_normal((n_rows, n_columns)).round(seed % 3) * scale
    y, run = noisy_labels(np.tanh(pool[:, 0] / scale), seed), learner(pool, **options)
    for _ in range(2000):
        if run.done:
            break
        earlier = np.concatenate([run.pending, run.skipped, run.labelled[0]])
        assert not np.isin(run.ask(int(rng.integers(60))), earlier).any()
        pending = rng.permutation(run.pending)
        fate = rng.choice(4, len(pending), p=[0.7, 0.1, 0.1, 0.1])
        run.skip(pending[fate == 1])
        run.release(pending[fate == 2])
        run.tell(pending[fate == 0], y[pending[fate == 0]])
    labelled, pseudo = run.labelled[0], run.pseudo_labels[0]
    assert run.done and not len(run.pending) and "certif" not in run.status
    assert len(labelled) == sum(stage.n_queried for stage in run.stages)
    assert len(labelled) <= (options["budget"] or n_rows)
    assert len(pseudo) == sum(stage.n_eliminated for stage in run.stages)
    assert not np.isin(pseudo, [*labelled, *run.skipped]).any()
    assert not len(labelled) or set(run.predict()) <= set(y[labelled])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "forest"}, "model"),
        ({"model": object()}, "four methods"),
        ({"delta": 1}, "delta"),
        ({"schedule": "fast"}, "schedule"),
        ({"norm_bound": 0}, "norm_bound"),
        ({"budget": 0}, "budget"),
        ({"slack": 1}, "slack"),
        ({"kernel": "rbf"}, "need model='kernel'"),
        ({"model": "kernel", "kernel": "sigmoid"}, "kernel must be"),
        ({"model": "kernel", "max_rank": 0}, "max_rank"),
        ({"classes": [1, 2, 3]}, "two classes"),
        ({"pool": X[:0]}, "no rows"),
        ({"pool": [[1, 2], [np.nan, 0]]}, "row 1 of X"),
    ],
)
def test_a_bad_argument_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        learner(**options)


@pytest.mark.parametrize("schedule", ["sharp", "theory"])
def test_skips_withdraw_the_guarantee(schedule, rng):
    X = rng.standard_normal((20_000, 2))
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    y = rng.random(len(X)) < (1 + X[:, 0]) / 2
    run = fastal.StagedLearner(X, schedule=schedule)
    run.skip(ids := run.ask(1))
    assert run.guarantee == "void"
    run.tell(ids, y[ids])
    assert run.guarantee == "not reached"
    while not run.done:
        ids = run.ask()
        is_skipped = y[ids] & (rng.random(len(ids)) < 0.5)
        run.skip(ids[is_skipped])
        run.tell(ids[~is_skipped], y[ids[~is_skipped]])
    run.release(run.skipped)
    assert run.guarantee == "void" and "skipped" in run.status

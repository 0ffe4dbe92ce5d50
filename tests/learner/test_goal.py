import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fastal import FastalError, Learner


@pytest.fixture
def pool(rng):
    X = rng.standard_normal((4000, 3))
    return X, np.where(X[:, 0] + X[:, 1] ** 2 > 1, "in", "out")


def until(learner, y, stop, n=50):
    while not stop(learner):
        ids = learner.ask(n)
        assert 0 < len(ids) <= n
        learner.tell(ids, y[ids])
    return learner


def is_auditing(learner):
    return any(event.kind == "audit" for event in learner.history)


def is_done(learner):
    return learner.done


def n_freezes(learner):
    return sum(event.kind == "freeze" for event in learner.history)


def test_a_pool_is_labelled_on_a_fraction_of_its_labels(pool):
    X, y = pool
    learner = Learner(X, max_error=0.02)
    assert not learner.done and "at most 2% of the pool's labels" in learner.status
    estimate = until(learner, y, is_auditing).summary()["n_left"] + len(learner.labelled[0])
    assert "more labels" in learner.status
    n_labels = len(until(learner, y, is_done).labelled[0])
    assert n_labels < 700 and n_labels / 2 < estimate < 2 * n_labels
    assert np.mean(learner.predict() != y) <= 0.02
    assert learner.status.startswith(f"Done after {n_labels} labels") and not len(learner.ask(5))
    source = learner.final_labels().source
    assert (source == "human").sum() == n_labels and "predicted" not in source


def test_the_certified_labels_stand_whatever_the_model_learns_later(pool):
    X, y = pool
    learner = Learner(X, max_error=0.05).run(y.__getitem__)
    ids, labels = learner.auto_labels
    learner.skip(ids[::2])
    learner.replace_pool(X[:, 1:])
    assert (learner.predict(X[ids, 1:]) != labels).any()
    np.testing.assert_array_equal(learner.predict()[ids], labels)
    assert learner.done


def test_labels_that_contradict_a_certificate_end_it(pool):
    X, y = pool
    learner = Learner(X, max_error=0.05).run(y.__getitem__)
    y = np.where(X[:, 2] > 1, "new", y)
    ids = np.flatnonzero(y == "new")[:400]
    learner.tell(ids, y[ids])
    assert not learner.done
    assert np.mean(learner.run(y.__getitem__).predict() != y) <= 0.05


def test_no_more_rows_go_out_than_may_be_needed(pool):
    X, y = pool
    learner = until(Learner(X, max_error=0.05), y, is_auditing, 20)
    while len(learner.ask(1000)):
        assert len(learner.pending) < 400
    assert not learner.done
    assert np.mean(learner.run(y.__getitem__).predict() != y) <= 0.05


def test_slips_that_are_corrected_are_not_taken_for_mended_errors(pool):
    X, y = pool
    learner = until(Learner(X, max_error=0.02), y, lambda one: one._goal.n_drawn > 30)
    learner.tell(np.flatnonzero(X[:, 0] > 1.2), ["out"] * (X[:, 0] > 1.2).sum())
    learner.withdraw(learner._goal.audit.drawn)
    learner.tell(np.flatnonzero(X[:, 0] > 1.2), y[X[:, 0] > 1.2])
    learner.tell(learner.pending, y[learner.pending])
    assert not learner.done


def test_a_goal_can_be_set_late_and_changed(pool):
    X, y = pool
    learner = until(Learner(X), y, lambda one: len(one.labelled[0]) == 200)
    assert not learner.done and "no goal" in learner.status
    learner.set_goal(0.05)
    learner.run(y.__getitem__).set_goal(0.1)
    assert learner.done
    learner.set_goal(0.02)
    assert not learner.done
    assert np.mean(learner.run(y.__getitem__).predict() != y) <= 0.02
    assert n_freezes(learner) == 1


def test_a_saved_run_goes_on_as_if_it_had_never_stopped(pool, tmp_path):
    X, y = pool
    learner = until(Learner(X, max_error=0.02, hints=y), y, is_auditing)
    learner.save(tmp_path / "a.db")
    twin = Learner.load(tmp_path / "a.db", X)
    assert twin.summary() == learner.summary()
    for one in (learner, twin):
        one.run(y.__getitem__)
    np.testing.assert_array_equal(twin.labelled[0], learner.labelled[0])
    with pytest.raises(FastalError, match="call set_goal"):
        Learner.load(tmp_path / "a.db", X, max_error=0.1)


def test_added_rows_need_an_audit_that_could_draw_them(pool, tmp_path):
    X, y = pool
    order = np.argsort(X[:, 1] > 0.8, kind="stable")
    X, y = X[order], y[order]
    learner = Learner(X[:3000], max_error=0.02).run(y.__getitem__)
    np.testing.assert_array_equal(learner.add(X[3000:]), np.arange(3000, 4000))
    assert not learner.done and "audited" not in learner.final_labels().source[3000:]
    learner.save(tmp_path / "a.db")
    learner = Learner.load(tmp_path / "a.db", X).run(y.__getitem__)
    assert np.mean(learner.predict() != y) <= 0.02 and len(learner.labelled[0]) < 1300


def test_renaming_keeps_a_certificate_and_dropping_ends_it(pool):
    X, y = pool
    y = np.where(X[:, 2] > 1.5, "odd", y)
    learner = Learner(X, max_error=0.1).run(y.__getitem__)
    before = learner.predict()
    learner.rename_class("odd", "rare")
    assert learner.done
    np.testing.assert_array_equal(learner.predict(), np.where(before == "odd", "rare", before))
    learner.rename_class("rare", "in")
    assert learner.done and set(learner.predict()) == {"in", "out"}
    learner.drop_class("in")
    assert not learner.done


def test_too_many_skips_are_named_rather_than_looped_on(pool):
    X, y = pool
    learner = Learner(X, max_error=0.01)
    learner.skip(range(41))
    assert "41 of the 40" in learner.status
    with pytest.raises(FastalError, match="41 skipped rows count against it"):
        learner.ask(10)
    learner.release(range(30))
    assert np.mean(learner.run(y.__getitem__).predict() != y) <= 0.01


def test_one_class_is_never_certified_from_a_sample(rng):
    learner, y = Learner(rng.standard_normal((400, 2)), max_error=0.1), np.zeros(400, int)
    until(learner, y, lambda one: len(one.labelled[0]) == 300)
    assert not learner.done and "the same class" in learner.status


def test_a_rare_class_is_found_from_no_known_example(rng):
    X = rng.standard_normal((4000, 4))
    y = np.where(X[:, 0] + X[:, 1] > 2.6, "fraud", "fine")
    learner = Learner(X, find="fraud", recall=0.9).run(y.__getitem__)
    ids, labels = learner.labelled
    assert (labels == "fraud").sum() >= 0.9 * (y == "fraud").sum() and len(ids) < 1600
    assert learner.summary()["found"][-1] == [len(ids), (labels == "fraud").sum()]
    learner.rename_class("fraud", "theft")
    assert learner.done and "'theft'" in learner.status
    with pytest.raises(FastalError, match="the class to find"):
        learner.drop_class("theft")


def test_a_goal_met_by_labelling_every_row_can_be_saved(pool, tmp_path):
    X, y = pool
    Learner(X[:30], max_error=0.05).run(y.__getitem__).save(tmp_path / "a.db")
    assert Learner.load(tmp_path / "a.db", X[:30]).done is True


def test_a_search_learns_added_rows_rather_than_reading_them_all(rng):
    X = rng.standard_normal((6000, 2))
    y = X[:, 0] > 1.7
    learner = Learner(X[:3000], find=True, recall=0.8).run(y.__getitem__)
    learner.add(X[3000:])
    ids, labels = learner.run(y.__getitem__).labelled
    assert labels.sum() >= 0.8 * y.sum() and len(ids) < 2000


def test_hints_add_no_class_that_only_an_audit_row_had(pool):
    X, y = pool
    learner = until(Learner(X, hints=y), y, lambda one: len(one.labelled[0]))
    ids = learner.audit(1)
    for label in ("typo", y[ids[0]]):
        learner.tell(ids, [label])
        assert learner.predict_proba(X[:1]).shape == (1, len(learner.classes))


def test_a_goal_for_sets_counts_wrong_tags(rng):
    X = rng.standard_normal((2000, 4))
    y = np.array([{name for name, x in zip("abc", row, strict=False) if x > 0.5} for row in X])
    learner = Learner(X, task="multilabel", max_error=0.02).run(y.__getitem__)
    found = learner.predict()
    assert sum(len(a ^ b) / max(len(a | b), 1) for a, b in zip(found, y, strict=True)) <= 40
    assert len(learner.labelled[0]) < 700 and "share of wrong tags" in learner.status
    learner.rename_class("a", "b")  # the same mistakes, among fewer tags
    assert not learner.done


def test_a_goal_for_numbers_counts_those_outside_the_tolerance(rng):
    X = rng.uniform(-2, 2, (2000, 2))
    y = np.sin(X[:, 0]) + X[:, 1] + 0.03 * rng.standard_normal(2000)
    learner = Learner(X, task="regression", tolerance=0.1).run(y.__getitem__)
    assert np.mean(np.abs(learner.predict() - y) > 0.1) <= 0.05 and len(learner.labelled[0]) < 500
    ids = learner.audit(300)
    learner.tell(ids, y[ids])
    accuracy, errors = learner.accuracy(), learner.predict(X[ids]) - y[ids]
    low, high = learner.predict_interval(X[ids])
    assert accuracy.mean_absolute_error == pytest.approx(np.abs(errors).mean(), rel=1e-3)
    assert accuracy.root_mean_square_error == pytest.approx(np.sqrt(np.mean(errors**2)), rel=1e-3)
    assert accuracy.interval_coverage == np.mean((low <= y[ids]) & (y[ids] <= high)) > 0.8


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"max_error": 2}, "max_error must be"),
        ({"max_error": 0.1, "confidence": 95}, "confidence must be"),
        ({"confidence": 0.99}, "pass max_error="),
        ({"recall": 0.9}, "pass find="),
        ({"find": "a", "max_error": 0.1}, "not both"),
        ({"find": "c", "classes": ["a", "b"]}, "not among the classes"),
        ({"task": "regression", "max_error": 0.1}, "pass tolerance="),
        ({"task": "regression", "hints": [1, 2, 3]}, "one class a row"),
        ({"overlap": 1.5}, "overlap must be"),
    ],
)
def test_goals_that_make_no_sense_are_refused(arguments, cause):
    with pytest.raises(FastalError, match=cause):
        Learner(np.eye(3), **arguments)


STEPS = ["ask", "tell", "skip", "release", "audit", "withdraw", "add", "review", "doubt", "goal"]


@settings(max_examples=40)
@given(st.lists(st.sampled_from(STEPS), max_size=14), st.integers(0, 999), st.booleans())
def test_any_history_can_be_run_to_its_goal(steps, seed, is_find):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((300, 2))
    y, n_rows = (X[:, 0] + 0.2 * rng.standard_normal(300) > 0.5).astype(int), rng.integers(1, 150)
    learner = Learner(X[:n_rows], **{"find": 1, "recall": 0.7} if is_find else {"max_error": 0.2})
    learner.tell([0], y[:1])
    for step in steps:
        labelled, pending, n = learner.labelled[0], learner.pending, int(rng.integers(1, 40))
        if step == "ask" and not len(learner.skipped):
            assert not set(learner.ask(n)) & {*labelled, *pending}
        elif step == "tell":
            learner.tell(pending, y[pending], by=rng.choice(["ann", "bob"], len(pending)))
        elif step in ("skip", "release"):
            getattr(learner, step)([*pending[:3], *learner.skipped])
        elif step == "audit":
            learner.audit(n)
        elif step == "withdraw":
            learner.withdraw(labelled[1:3])
        elif step == "add":
            n_rows += len(learner.add(X[n_rows : n_rows + n // 4]))
        elif step == "goal":
            learner.set_goal(0.15)
        elif "bob" in learner.ledger.labellers:
            learner.review(n, of="bob" if step == "doubt" else None)
        assert learner.summary(fit=False)["status"] == learner.status
    learner.release(learner.skipped)
    ids, labels = learner.run(y.__getitem__).labelled
    np.testing.assert_array_equal(learner.predict()[ids], labels)

"""Classes that come late, and second looks at the answers from before them."""

import numpy as np
import pytest

from fastal import FastalError, Learner


@pytest.fixture
def tickets(rng):
    """A pool, its labels before anyone thought of billing, and its labels afterwards."""
    X = rng.standard_normal((1000, 4))
    before = np.where(X[:, 0] > 0, "refund", "other").astype(object)
    return X, before, np.where(X[:, 1] > 1, "billing", before)


def answer(learner, y, n, rounds=1):
    for _ in range(rounds):
        ids = learner.ask(n)
        learner.tell(ids, y[ids])
    return learner


def finish(learner, y):
    """Run to the goal, and give the ids that this took."""
    asked = []
    learner.run(lambda ids: asked.extend(ids) or y[ids])
    return np.array(asked, int)


def test_a_class_that_labellers_take_up_before_any_audit_outdates_the_earlier_answers(tickets):
    X, before, after = tickets
    learner = answer(answer(Learner(X), before, 100, 3), after, 50, 2)
    learner.set_goal(0.02)
    assert np.mean(learner.run(after.take).predict() != after) <= 0.02


def test_a_search_that_comes_across_other_classes_asks_for_no_row_twice(rng):
    X = rng.standard_normal((2000, 2))
    y = np.select([X[:, 0] > 1.3, X[:, 0] < -0.5], ["wanted", "far"], "near")
    learner, first = Learner(X, find="wanted", recall=0.8), np.argsort(-X[:, 0])[100:300]
    learner.tell(first, y[first])
    asked = np.append(first, finish(learner, y))
    assert "far" in learner.classes and len(set(asked)) == len(asked)


@pytest.mark.parametrize("repair", ["withdraw", "correct", "merge"])
def test_a_typo_that_is_repaired_leaves_the_goal_met(repair, tickets, tmp_path):
    X, y, _ = tickets
    learner = Learner(X, max_error=0.03).run(y.take)
    row = learner.history[1].rows[:1]
    learner.tell(row, ["refnud"])
    assert not learner.done
    if repair == "withdraw":
        learner.withdraw(row)
    if repair == "merge":
        learner.rename_class("refnud", y[row[0]])
    learner.tell(row, y[row])
    learner.save(tmp_path / "work.db")
    assert learner.done and Learner.load(tmp_path / "work.db", X).done


def test_a_class_that_is_withdrawn_and_used_again_is_still_late(tickets):
    X, before, after = tickets
    learner = Learner(X, max_error=0.03).run(before.take)
    row = np.intersect1d(learner.labelled[0], np.flatnonzero(after == "billing"))[:1]
    learner.tell(row, ["billing"])
    learner.withdraw(row)
    learner.tell(row, ["billing"])
    assert not learner.done


def test_repairing_a_typo_does_not_revive_answers_from_before_another_class(tickets):
    X, before, after = tickets
    learner = answer(Learner(X, max_error=0.02), before, 100, 3)
    learner.add_class("billing")
    learner.tell(row := learner.labelled[0][:1], ["refnud"])
    learner.tell(row, after[row])
    assert np.mean(learner.run(after.take).predict() != after) <= 0.02


def test_merging_a_class_that_took_rows_from_a_third_leaves_the_old_answers_in_doubt(tickets):
    X, before, after = tickets
    learner = Learner(X, max_error=0.02)
    learner.tell(range(600), before[:600])
    moved = np.flatnonzero((after == "billing") & (before == "other"))[:5]
    learner.tell(moved, after[moved])
    learner.rename_class("billing", "refund")
    after[after == "billing"] = "refund"
    assert np.mean(learner.run(after.take).predict() != after) <= 0.02


def test_an_unrelated_class_sends_only_the_finds_of_a_search_back(rng):
    X = rng.standard_normal((2000, 4))
    y = np.where(X[:, 0] > 1.3, "yes", "no")
    learner = Learner(X, find="yes", classes=["yes", "no"]).run(y.take)
    ids, labels = learner.labelled
    learner.add_class("duplicate")
    assert sorted(finish(learner, y)) == ids[labels == "yes"].tolist()
    learner.set_goal(0.3)  # for which the other old answers are in doubt too
    assert len(np.intersect1d(finish(learner, y), ids[labels == "no"]))


@pytest.mark.parametrize("is_released_first", [False, True])
def test_a_skipped_second_look_counts_as_a_loss_until_it_is_released(is_released_first, tickets):
    X, before, after = tickets
    learner = Learner(X, max_error=0.03, classes=["refund", "other"]).run(before.take)
    old, skipped = learner.labelled[0], np.empty(0, int)
    learner.add_class("billing")
    while not learner.done:
        ids = learner.ask(50)
        assert len(ids) and not np.isin(ids, skipped).any()
        dodged = np.intersect1d(ids, old)[: 5 - len(skipped)]
        learner.release(dodged if is_released_first else [])
        learner.skip(dodged)
        skipped, ids = np.append(skipped, dodged), np.setdiff1d(ids, dodged)
        learner.tell(ids, after[ids])
    assert learner.skipped.tolist() == sorted(skipped) and not len(learner.in_review)
    assert np.isin(skipped, learner.labelled[0]).all()
    learner.set_goal(0.004)
    with pytest.raises(FastalError, match="5 skipped rows count against it"):
        learner.ask(1)
    learner.release(learner.skipped)
    assert np.isin(skipped, finish(learner, after)).any()

"""Steps that come after an audit's draws were seen must not leave a false certificate."""

import re
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binomtest

import fastal
from fastal import FastalError, Learner


@pytest.fixture
def tickets(rng):
    """A pool, its labels before anyone thought of billing, and its labels afterwards."""
    X = rng.standard_normal((3000, 3))
    before = np.where(X[:, 0] > 0, "refund", "other").astype(object)
    return X, before, np.where(X[:, 1] > 1, "billing", before)


def answer(learner, y, until, n=50):
    while not until(learner):
        ids = learner.ask(n)
        learner.tell(ids, y[ids], new_classes=True)
    return learner


def is_auditing(learner):
    return any(event.kind == "audit" for event in learner.history)


def is_done(learner):
    return learner.done


def audited(X, y, **options):
    learner = answer(Learner(X, **options), y, lambda one: len(one.labelled[0]) >= 100)
    ids = learner.audit(300)
    learner.tell(ids, y[ids])
    return learner


def test_every_event_has_a_rule():
    from fastal.learner.audit.changes import RULES

    root, kinds = Path(fastal.__file__).parent, set()
    for path in root.rglob("*.py"):
        if "staged" not in path.relative_to(root).parts:
            kinds |= {*re.findall(r'(?:new_event|_issue|_batch)\(\s*"(\w+)"', path.read_text())}
    assert kinds == {name.partition(":")[0] for name in RULES}
    with pytest.raises(KeyError, match="unheard_of"):
        learner = Learner(np.eye(2), max_error=0.1)
        learner.adopt([learner.history[0]._replace(kind="unheard_of")])


@pytest.mark.parametrize("when", [is_auditing, is_done])
@pytest.mark.parametrize("how", ["add_class", "declared", "undeclared"])
def test_a_late_class_ends_the_audit_and_old_answers_are_checked_again(how, when, tickets):
    X, before, after = tickets
    classes = ["refund", "other"] if how == "declared" else None
    learner = Learner(X, max_error=0.02, classes=classes)
    learner.tell(range(600), before[:600])  # of these, 3% of the pool are about to be wrong
    answer(learner, before, when, 10)
    if how == "add_class":
        learner.add_class("billing")
    elif when is is_done:
        row = np.setdiff1d(np.flatnonzero(after == "billing"), learner.labelled[0])[:1]
        learner.tell(row, ["billing"], new_classes=True)
    assert not learner.done
    answer(learner, after, is_done)
    assert np.mean(learner.predict() != after) <= 0.02
    assert sum(len(event.rows) for event in learner.history if event.kind == "tell") < 1900


def test_a_sheet_that_was_out_before_a_class_was_added_could_not_name_it(tickets):
    X, before, after = tickets
    learner = Learner(X, max_error=0.02, classes=["refund", "other"])
    ids = learner.ask(800, by="ann")
    learner.add_class("billing")
    learner.tell(ids, before[ids], by="ann")
    while not learner.done:
        ids = learner.ask(50, by="ann")
        assert len(ids)
        learner.tell(ids, after[ids], by="ann")
    assert np.mean(learner.predict() != after) <= 0.02


def test_a_rare_class_that_an_audit_comes_across_does_not_end_it(tickets):
    X, y, _ = tickets
    learner = answer(Learner(X, max_error=0.05), y, is_auditing, 10)
    y[row := learner.ask(1)] = "odd"
    learner.tell(row, y[row])
    kinds = [event.kind for event in learner.run(y.__getitem__).history]
    assert kinds.count("freeze") == 1 and "review" not in kinds


def test_draws_that_were_seen_before_a_merge_prove_nothing_tighter(rng):
    X = rng.standard_normal((3000, 2))
    y = np.where(X[:, 0] > 0, "a", np.where(rng.random(3000) < 0.1, "b", "c"))
    learner = Learner(X, max_error=0.08).run(y.__getitem__)
    learner.rename_class("b", "c")
    assert learner.done
    for tighter in ({"max_error": 0.06}, {"max_error": 0.08, "confidence": 0.97}):
        learner.set_goal(**tighter)
        assert not learner.done
    learner.set_goal(0.08)
    assert learner.done
    learner.add(X[:10])
    assert not learner.done
    y = np.where(np.append(y, y[:10]) == "a", "a", "c")
    learner.set_goal(0.03)
    assert np.mean(learner.run(y.__getitem__).predict() != y) <= 0.03
    assert [event.kind for event in learner.history].count("freeze") >= 2


def leak(learner, n_rows):
    """Give a guess for every row that is right wherever a label is known."""
    guesses = np.zeros(n_rows, int)
    guesses[learner.labelled[0]] = learner.labelled[1]
    return guesses


LEAKS = {
    "hints": lambda learner, X, y: learner.set_hints(leak(learner, len(X))),
    "features": lambda learner, X, y: learner.replace_pool(np.c_[X, leak(learner, len(X))]),
    "added hints": lambda learner, X, y: learner.add(X[:5], hints=y[:5]),
    "chosen rows": lambda learner, X, y: learner.tell(
        rows := np.setdiff1d(range(len(X)), learner.labelled[0])[:5], y[rows]
    ),
    "a merge": lambda learner, X, y: learner.rename_class(2, 1),
}


@pytest.mark.parametrize("step", LEAKS)
def test_what_could_have_learned_a_uniform_audit_retires_it(step, rng, tmp_path):
    X = rng.standard_normal((3000, 2))
    y = np.digitize(X[:, 0], [0, 1.5])
    learner = audited(X, y)
    certified = learner.auto_label(0.1).ids
    LEAKS[step](learner, X, y)
    with pytest.raises(FastalError, match="no longer counts"):
        learner.accuracy()
    result = learner.auto_label(0.1)
    assert not len(result.ids) and "no longer counts" in result.message
    assert len(learner.auto_labels[0]) >= len(certified) - 5 > 1000  # those were proved before
    y = np.append(y, y[:5]).clip(max=max(learner.classes))
    ids = learner.audit(300)
    learner.tell(ids, y[ids])
    assert learner.accuracy().n_audited == 300


def test_hints_that_come_before_an_audits_answers_leave_it_alone(rng):
    X = rng.standard_normal((1000, 2))
    learner, y = Learner(X), X[:, 0] > 0
    ids = learner.audit(100)
    learner.set_hints(y)
    learner.tell(rows := np.setdiff1d(range(50), ids), y[rows])
    learner.tell(ids, y[ids])
    assert learner.accuracy().n_audited == 100


@pytest.mark.parametrize(
    "step", [lambda one: one.add_class("billing"), lambda one: one.review(0, of="ann")]
)
def test_certified_labels_lapse_when_the_answers_behind_them_are_in_doubt(step, tickets):
    X, y, _ = tickets
    learner = audited(X, y)
    learner.tell(learner.audited, y[learner.audited], by="ann")
    assert len(learner.auto_label(0.1).ids)
    step(learner)
    assert not len(learner.auto_labels[0]) and not len(learner.auto_label(0.1).ids)


def test_giving_no_tags_meets_no_goal(rng):
    y = np.array([{int(tag)} for tag in rng.integers(40, size=1000)])
    learner = Learner(rng.random((1000, 3)), task="multilabel", max_error=0.05)
    assert np.mean(learner.run(y.__getitem__, 200).predict() != y) <= 0.05


def test_released_audit_rows_are_asked_for_in_the_end(rng):
    learner, y = Learner(rng.random((40, 2))), np.arange(40) % 2
    learner.audit(10)
    learner.release()
    for _ in range(2):
        ids = learner.ask(30)
        learner.tell(ids, y[ids])
    assert learner.done and learner.summary()["n_audited"] == 10


def test_the_first_use_of_a_class_lapses_certified_labels(tickets):
    X, y, _ = tickets
    learner = audited(X, y)
    assert len(learner.auto_label(0.1).ids)
    learner.tell(learner.ask(1), ["billing"])
    assert not len(learner.auto_labels[0])


@pytest.mark.parametrize("step", ["tell", "withdraw"])
def test_certified_labels_lapse_with_their_answers_after_the_audit_has_ended(step, tickets):
    X, y, _ = tickets
    learner = audited(X, y)
    drawn, unasked = learner.audited, learner.auto_label(0.1).ids[:1]
    learner.tell(unasked, y[unasked])
    assert len(learner.auto_labels[0]) and not len(learner.audited)
    row = drawn[y[drawn] == "other"][:1]
    learner.tell(row, ["refund"]) if step == "tell" else learner.withdraw(row)
    assert not len(learner.auto_labels[0])


@pytest.mark.parametrize(
    "step", [lambda one: one.add_class("billing"), lambda one: one.review(0, of="bob")]
)
def test_an_audit_ends_if_its_sheet_is_out_when_the_answers_come_into_doubt(step, tickets):
    X, y, _ = tickets
    learner = Learner(X, classes=["refund", "other"])
    learner.tell(range(100), y[:100], by="bob")
    ids = learner.audit(300, by="bob")
    step(learner)
    learner.tell(ids, y[ids], by="bob")
    with pytest.raises(FastalError, match="no longer counts"):
        learner.accuracy()
    learner.tell(ids := learner.audit(300), y[ids], by="ann")
    assert learner.accuracy().n_audited == 300 and len(learner.auto_label(0.1).ids)


def test_an_audit_survives_a_class_in_its_first_answers_only_if_no_sheet_is_out(tickets):
    X, before, after = tickets
    whole, part = (Learner(X, classes=["refund", "other"]) for _ in range(2))
    for learner, n in ((whole, 300), (part, 150)):
        learner.tell(range(100), before[:100])
        predicted, ids = learner.predict(), learner.audit(300)
        learner.tell(ids[:n], after[ids[:n]], new_classes=True)
        learner.tell(ids[n:], before[ids[n:]])
        if learner is whole:
            assert whole.accuracy().estimate == pytest.approx(np.mean(predicted[ids] == after[ids]))
    with pytest.raises(FastalError, match="no longer counts"):
        part.accuracy()


def test_accuracy_counts_a_doubted_answer_as_no_answer(tickets):
    X, y, _ = tickets
    learner = Learner(X)
    learner.tell(range(100), y[:100], by="bob")
    learner.review(0, of="bob")
    learner.tell(ids := learner.audit(300), y[ids], by=["bob"] * 200 + ["ann"] * 100)
    found = learner.accuracy()
    assert (found.n_audited, found.n_unanswered) == (100, 200) and found.low < 1 / 3
    assert "200 audit rows have only an answer that is in doubt" in learner.auto_label().message


def test_accuracy_allows_for_added_rows_that_no_draw_could_reach(tickets):
    X, y, _ = tickets
    learner = audited(X, y)
    added = learner.add(X[: len(X) - len(learner.labelled[0])])  # half of the unlabelled rows
    found = learner.accuracy()
    own = binomtest(round(300 * found.estimate), 300).proportion_ci()
    assert (found.low, found.high) == pytest.approx((own.low / 2, own.high / 2 + 0.5))
    learner.skip(added)
    assert learner.accuracy().low == found.low


def test_setting_the_same_hints_again_records_nothing(tickets):
    X, y, guesses = tickets
    learner = audited(X, y, hints=guesses)
    n_events = len(learner.history)
    learner.set_hints(list(guesses))
    assert len(learner.history) == n_events and learner.accuracy().n_audited == 300

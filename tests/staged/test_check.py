"""A run that tests its own claim, and carries its labels on."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom
from staged_reference import noisy_labels

import fastal
from fastal.pools import as_pool
from fastal.pools.affine import AS_GIVEN
from fastal.staged.models.bounds import Sample
from fastal.staged.models.linear import LinearModel

X = np.random.default_rng(0).standard_normal((300_000, 3))
PARABOLA = X[:, 0] + X[:, 1] ** 2 > 1
SMALL, Y = X[:20_000], PARABOLA[:20_000]


def at_first_check(**options):
    run = fastal.StagedLearner(SMALL, **options)
    while not run.summary()["is_checking"]:
        run.tell(ids := run.ask(), Y[ids])
    return run


@pytest.mark.parametrize("model", ["linear", "logistic"])
def test_a_parabola_refutes_a_plane(model, tmp_path):
    run = fastal.StagedLearner(X, model).run(PARABOLA.take, 100)
    run.save(tmp_path / "run.db")
    for one in (run, fastal.StagedLearner.load(tmp_path / "run.db", X)):
        assert one.done and one.guarantee == "refuted" and "refute" in one.status
        assert len(one.labelled[0]) <= 3000 and not len(one.ask())
        assert not len(one.pseudo_labels[0]) and not any(s.n_eliminated for s in one.stages)
    twin = fastal.Learner(X)
    twin.tell(*run.labelled)
    np.testing.assert_array_equal(run.predict(X[-3000:]), twin.predict(X[-3000:]))
    assert np.mean(run.predict(X[-3000:]) == PARABOLA[-3000:]) > 0.9


@pytest.mark.parametrize(
    "mean_label",
    [
        0.8 * np.sign(SMALL[:, 0] + SMALL[:, 1] ** 2 - 1),
        np.sign(np.linalg.norm(SMALL, axis=1) - 1.2),
        np.sign(SMALL[:, 0] + 2 * np.sin(2 * SMALL[:, 1])),
    ],
    ids=["noisy parabola", "ball", "wave"],
)
def test_other_curves_refute_it_too(mean_label):
    assert fastal.StagedLearner(SMALL).run(noisy_labels(mean_label).take).guarantee == "refuted"


def test_a_wrong_finite_class_is_refuted():
    members = [lambda rows, at=at: np.where(rows[:, 0] > at, 0.9, 0.1) for at in (-1, 0, 1)]
    run = fastal.StagedLearner(SMALL, fastal.FiniteClass(members)).run(Y.take)
    assert run.guarantee == "refuted" and run.member is None
    assert np.mean(run.predict(SMALL[:2000]) == Y[:2000]) > 0.9


def test_pseudo_labels_wait_for_their_check():
    run = at_first_check()
    assert run.stages[-1].n_eliminated > 1000 and not len(run.pseudo_labels[0])
    assert f"The check of stage {len(run.stages)} needs 32 more labels" in run.status


@pytest.mark.parametrize("spare", [0, 1])
def test_a_check_refutes_exactly_at_its_share_of_delta(spare):
    run = at_first_check()
    ids, check = run.ask(), run.history[-2]
    n_upheld = int((binom.cdf(np.arange(33), 32, 0.5) <= 0.05 / 5 / 2).sum()) - 1 + spare
    pseudo = run.ledger.decode(check.codes)
    run.tell(ids, np.where(np.arange(32) < n_upheld, pseudo, ~pseudo))
    assert (run.guarantee == "refuted") == (not spare)


def test_a_budget_that_ends_in_a_check_hands_nothing_out():
    run = at_first_check(budget=10**6)
    run = fastal.StagedLearner(SMALL, budget=len(run.labelled[0]) + 5).run(Y.take)
    assert run.guarantee == "not reached" and not len(run.pseudo_labels[0])


def test_skipping_a_whole_check_does_not_pass_it():
    run = at_first_check()
    run.skip(run.ask())
    assert not len(run.pseudo_labels[0]) and run.run(Y.take).guarantee == "refuted"


def test_the_final_fit_moves_to_agree_with_the_pseudo_labels_if_a_plane_can():
    model, signs = LinearModel(as_pool(SMALL), AS_GIVEN, 1), np.sign(SMALL[:, 0])
    far = np.abs(SMALL[:, 0]) > 0.1
    misled = Sample(as_pool(SMALL[:200]), np.sign(SMALL[:200] @ [1, 0.5, 0]))
    fitted = model.fit_consistent(Sample(as_pool(SMALL[far]), signs[far]), misled)
    assert (fitted.decision_function(SMALL[far]) * signs[far] > 0).all()
    assert model.fit_consistent(Sample(as_pool(SMALL), 2.0 * Y - 1), misled) is None


def test_the_labels_carry_on_to_a_learner():
    frame = pd.DataFrame(SMALL, [f"r{n}" for n in range(len(SMALL))], ["a", "b", "c"])
    truth, run = pd.Series(Y, frame.index), fastal.StagedLearner(frame, classes=[True, False])
    ids = run.ask(3)
    run.skip(ids[0])
    run.tell(ids[1:], ~truth[ids[1:]], by="ann")
    run.tell(ids[1:], truth[ids[1:]], by=["bob", None])
    learner = run.run(truth.get).to_learner(random_state=3)
    np.testing.assert_array_equal(learner.labelled, run.labelled)
    assert learner.skipped.tolist() == [ids[0]] and learner.classes.tolist() == [True, False]
    assert learner.ledger.labellers == ["ann", "bob"]
    assert not np.isin(learner.ask(20), run.labelled[0]).any()
    with pytest.raises(fastal.FastalError, match="column"):
        learner.predict(frame[["b", "a", "c"]])

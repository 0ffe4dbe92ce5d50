"""One contract for every model of StagedLearner."""

import numpy as np
import pytest
from staged_reference import DELTA, PROBLEMS, noisy_labels

import fastal

SCHEDULES = pytest.mark.parametrize("schedule", ["theory", "simple"])


@pytest.fixture(scope="module", params=PROBLEMS)
def problem(request):
    return PROBLEMS[request.param]()


def assert_design(problem, left, picks, epsilon):
    """The first and the last picks were the best on offer, and none is missing or needless."""
    X = problem.X
    for step in [*range(min(len(picks), 6)), *range(len(picks))[-1:]]:
        offered = np.append(picks[step], np.setdiff1d(left, picks[: step + 1]))
        scores = problem.squared_diversity(X[offered], X[picks[:step]])
        assert scores[0] >= (1 - 1e-5) * max(scores.max(), epsilon**2)
    rest = X[np.setdiff1d(left, picks)]
    assert (problem.squared_diversity(rest, X[picks]) <= (1 + 1e-5) * epsilon**2).all()


@SCHEDULES
def test_each_stage_follows_the_definitions(problem, schedule):
    X, y, is_theory = problem.X, noisy_labels(problem.mean_label), schedule == "theory"
    run = problem.learner(schedule=schedule, slack=0).run(y.take)
    designs, closes = ([e for e in run.history if e.kind == k] for k in ("design", "close"))
    pseudo = np.zeros(len(X))
    pseudo[run.pseudo_labels[0]] = run.pseudo_labels[1]
    left, dimension = np.arange(len(X)), problem.dimension or max(designs[0].details["total"], 1)
    assert run.stages[0].level in (1, 2)
    for number, (stage, design, close) in enumerate(zip(run.stages, designs, closes, strict=True)):
        level, picks = run.stages[0].level + number, design.rows
        epsilon = problem.epsilon(level) if is_theory else 2**-level
        assert stage == fastal.Stage(
            level, pytest.approx(epsilon), len(left), len(picks), len(close.rows)
        )
        assert_design(problem, left, picks, epsilon)
        left = np.setdiff1d(left, picks)
        mean_label = problem.fit(X[picks], y[picks])(X[left]) if len(picks) else np.zeros(len(left))
        excess = np.abs(mean_label) - (problem.margin if is_theory else 2) * 2**-level
        is_gone = np.isin(left, close.rows)
        assert (excess[is_gone] > -1e-5).all() and (excess[~is_gone] < 1e-5).all()
        np.testing.assert_array_equal(pseudo[left[is_gone]], np.sign(mean_label[is_gone]))
        left = left[~is_gone]
        few = dimension * 4 ** (level - 1) if is_theory else 2**level
        assert (len(left) < few) == (close is closes[-1])
    assert run.guarantee == ("conditional" if is_theory else "none")
    if is_theory:
        np.testing.assert_array_equal(run.predict()[pseudo != 0], pseudo[pseudo != 0])


def test_the_sharp_schedule_makes_more_pseudo_labels_on_fewer_labels(problem):
    paper = problem.learner().run(noisy_labels(problem.mean_label).take)
    for seed in range(4):
        run = problem.learner(schedule="sharp").run(noisy_labels(problem.mean_label, seed).take)
        ids, labels = run.pseudo_labels
        assert run.guarantee == "conditional" and (labels * problem.mean_label[ids] >= 0).all()
        assert len(run.labelled[0]) < len(paper.labelled[0])
        assert len(ids) > 0.9 * len(paper.pseudo_labels[0])
    np.testing.assert_array_equal(run.predict()[ids], labels)


def test_wrong_pseudo_labels_are_rare_while_many_are_made(problem):
    n_runs, n_failed, n_made = 20, 0, 0
    for seed in range(n_runs):
        run = problem.learner().run(noisy_labels(problem.mean_label, seed).take)
        ids, labels = run.pseudo_labels
        n_made += len(ids)
        n_failed += (labels * problem.mean_label[ids] < 0).any()
    assert n_failed <= DELTA * n_runs
    assert n_made > 0.45 * n_runs * len(problem.X)  # designs within the slack give 0.50 to 0.52
    assert np.maximum(-run.predict() * problem.mean_label, 0).mean() < 0.005


@pytest.mark.parametrize("schedule", ["sharp", "theory", "simple"])
def test_batches_change_nothing(problem, schedule):
    y = noisy_labels(problem.mean_label)
    whole, batched = (problem.learner(schedule=schedule).run(y.take, B) for B in (None, 37))
    assert whole.stages == batched.stages
    np.testing.assert_array_equal(whole.pseudo_labels, batched.pseudo_labels)
    np.testing.assert_array_equal(whole.predict(), batched.predict())


@pytest.mark.parametrize(("schedule", "budget"), [("theory", 300), ("simple", 25)])
def test_a_budget_ends_the_run_with_a_useful_model(problem, schedule, budget):
    run = problem.learner(schedule=schedule, budget=budget)
    run.run(noisy_labels(problem.mean_label).take, 16)
    assert len(run.labelled[0]) == budget
    assert "the budget ran out" in run.status
    assert run.guarantee == ("not reached" if schedule == "theory" else "none")
    assert np.mean(run.predict() * problem.mean_label > 0) > 0.75


def test_a_skip_tops_the_design_up(problem):
    y, run = noisy_labels(problem.mean_label), problem.learner(schedule="simple", slack=0)
    while run.stage_size < 8:
        run.tell(ids := run.ask(), y[ids])
    n_stages, ids = len(run.stages), run.ask()
    decided = np.union1d(run.labelled[0], run.pseudo_labels[0])
    run.skip(ids[::2])
    run.tell(ids[1::2], y[ids[1::2]])
    extra = run.ask()
    assert len(extra) and len(run.stages) == n_stages
    run.tell(extra, y[extra])
    stage, known = run.stages[n_stages], np.append(ids[1::2], extra)
    assert stage.n_queried == len(known)
    rest = np.delete(problem.X, np.concatenate([decided, ids, extra]), axis=0)
    assert problem.squared_diversity(rest, problem.X[known]).max() <= 1.00001 * stage.epsilon**2


@pytest.mark.parametrize("schedule", ["sharp", "simple"])
def test_a_saved_run_resumes(problem, schedule, tmp_path):
    y, run = noisy_labels(problem.mean_label), problem.learner(schedule=schedule)
    for _ in range(3):
        run.tell(ids := run.ask(9), y[ids])
    run.save(tmp_path / "run.db")
    own = {k: v for k, v in problem.options.items() if k == "model" and not isinstance(v, str)}
    own |= {k: v for k, v in problem.options.items() if callable(v)}
    if own:
        with pytest.raises(ValueError, match="pass it to load"):
            fastal.StagedLearner.load(tmp_path / "run.db", problem.X)
    resumed = fastal.StagedLearner.load(tmp_path / "run.db", problem.X, **own)
    assert resumed.run(y.take).stages == run.run(y.take).stages
    np.testing.assert_array_equal(resumed.predict(), run.predict())


def test_new_rows_are_classified_as_the_pools_are(problem):
    run = problem.learner(schedule="simple").run(noisy_labels(problem.mean_label).take)
    if getattr(problem.options.get("model"), "is_callable", True):
        np.testing.assert_array_equal(run.predict(problem.X[::7]), run.predict()[::7])
    else:
        with pytest.raises(ValueError, match=r"run\.member"):
            run.predict(problem.X[::7])

"""Short versions of benchmarks/confidence.py, at a low confidence so that a flaw would show."""

import numpy as np
import pytest
from scipy import stats

from fastal import Learner
from fastal.learner.audit import goal_state, weighted

from . import simulation

N_RUNS, RISK = 30, 0.4


def most_failures(n_runs, risk):
    """Give a limit that the nominal failure rate nearly always keeps to, and twice that never."""
    limit = stats.binom.ppf(0.98, n_runs, risk)
    assert stats.binom.cdf(limit, n_runs, 2 * risk) < 0.01
    return limit


@pytest.fixture
def stand_in(monkeypatch):
    simulation.use_stand_in(monkeypatch)


@pytest.mark.parametrize("scenario", simulation.SCENARIOS)
def test_the_error_goal_holds(scenario, stand_in, tmp_path):
    runs = [simulation.error_run(scenario, seed, tmp_path, 1 - RISK) for seed in range(N_RUNS)]
    errors, n_labels = np.transpose(runs)
    assert (errors > simulation.MAX_ERROR).sum() <= most_failures(N_RUNS, RISK)
    assert n_labels.mean() < 0.9 * simulation.N_ROWS


def test_the_recall_goal_holds_with_a_hidden_cluster(stand_in):
    recalls, n_labels = np.transpose([simulation.recall_run(s, 1 - RISK) for s in range(N_RUNS)])
    assert (recalls < 0.9).sum() <= most_failures(N_RUNS, RISK)
    assert n_labels.mean() < 0.9 * simulation.N_ROWS


@pytest.mark.parametrize("factor", [1, 2])
def test_the_bound_is_tight_enough_that_twice_the_risk_shows(factor, stand_in, monkeypatch):
    monkeypatch.setattr(goal_state, "delta_share", lambda n: factor * weighted.delta_share(n))
    n_missed = 0
    for seed in range(200):
        X, truth = simulation.world(np.random.default_rng(seed), "overconfident", 0.07)
        learner = Learner(X, max_error=0.05, confidence=0.7, random_state=seed)
        n_missed += np.mean(learner.run(truth.__getitem__, 100).predict() != truth) > 0.05
    assert (n_missed <= most_failures(200, 0.3)) == (factor == 1)


def test_the_goal_holds_with_the_real_model():
    """No model can learn these flipped labels, so every run starts just too wrong to pass."""
    n_missed = 0
    for seed in range(N_RUNS):
        rng = np.random.default_rng(seed)
        X = rng.standard_normal((800, 2))
        truth = (X[:, 0] > 0) ^ (rng.permutation(800) < 56)
        learner = Learner(X, max_error=0.05, confidence=1 - RISK, random_state=seed)
        n_missed += np.mean(learner.run(truth.__getitem__, 100).predict() != truth) > 0.05
        assert len(learner.labelled[0]) < 720
    assert 0 < n_missed <= most_failures(N_RUNS, RISK)

import numpy as np
import pytest
from sklearn.datasets import make_friedman1

from fastal import Learner


def told(X, values):
    learner = Learner(X, task="regression")
    learner.tell(range(len(values)), values)
    return learner


def error(learner, y):
    return np.abs(learner.predict() - y)[200:].mean()


@pytest.mark.parametrize(("n_wrong", "factor"), [(1, 100), (1, 10), (1, -1e9), (5, 100)])
def test_slipped_numbers_do_not_spoil_the_fit_and_are_asked_for_once_more(n_wrong, factor):
    X, y = make_friedman1(1000, noise=1, random_state=0)
    slipped = np.append(factor * y[:n_wrong], y[n_wrong:200])
    learner = told(X, slipped)
    assert error(learner, y) < 1.15 * error(told(X, y[:200]), y)
    ids = learner.ask(20)
    assert ids[ids < 200].tolist() == list(range(n_wrong)) and len(ids) == 20
    learner.tell(ids[:n_wrong], slipped[:n_wrong])
    assert learner.ask(20).min() >= 200 and learner.predict()[0] == slipped[0]


@pytest.mark.parametrize("kind", ["skewed", "mostly zero", "a small group"])
def test_large_numbers_that_the_features_explain_are_kept(kind, rng):
    X = np.c_[rng.standard_normal((1000, 5)), np.arange(1000) % 40 == 0]
    y = {
        "skewed": np.exp(1.5 * X[:, 0]),
        "mostly zero": np.where(X[:, 0] > 1.5, 100, 0),
        "a small group": X[:, 0] + 500 * X[:, 5],
    }[kind]
    assert told(X, y[:200]).ask(5).min() >= 200


@pytest.mark.parametrize("seed", [0, 1])
def test_a_step_in_the_data_is_kept_and_a_slip_of_its_largest_label_is_not(seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((1000, 5))
    y = 100 + 20 * X[:, 0] + 4 * rng.standard_normal(1000) + 1000 * (X[:, 1] > 0.5)
    clean, slipped, row = told(X, y[:200]), y[:200].copy(), y[:200].argmax()
    assert clean.ask(10).min() >= 200
    slipped[row] *= 100
    learner = told(X, slipped)
    assert [id_ for id_ in learner.ask(10) if id_ < 200] == [row]
    learner.tell([row], slipped[[row]])
    assert error(learner, y) < 1.5 * error(clean, y)

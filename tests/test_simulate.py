import numpy as np
import pytest
from scipy import sparse

from fastal.simulate import simulate

X = np.random.default_rng(0).standard_normal((1200, 4))
Y = np.where(X[:, 0] + X[:, 1] > 0, "yes", "no")


def test_every_strategy_learns_and_margin_beats_random():
    curves = simulate(X, Y, 15, 4, 3)
    assert curves.n_labels.tolist() == [15, 30, 45, 60]
    assert list(curves.errors) == ["fastal", "margin", "random", "fastal-own"]
    for errors in curves.errors.values():
        assert errors.shape == (3, 4)
        assert errors[:, -1].mean() < min(errors[:, 0].mean(), 0.1)
    assert curves.errors["margin"][:, -1].mean() < curves.errors["random"][:, -1].mean()


def test_test_rows_are_held_back(rng):
    curves = simulate(rng.standard_normal((200, 150)), rng.integers(2, size=200), 150, 1, 2)
    assert min(errors.mean() for errors in curves.errors.values()) > 0.3


def test_the_seed_decides():
    first, again, other = (simulate(X, Y, 10, 2, 1, random_state=s).errors for s in (1, 1, 2))
    assert repr(first) == repr(again) != repr(other)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_strategies_agree_once_the_pool_runs_out(container):
    curves = simulate(container(X[:60]), Y[:60], 20, 10, 1)
    assert curves.n_labels.tolist() == [20, 40, 45]
    assert len({curves.errors[name][0, -1] for name in ("fastal", "margin", "random")}) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((X, Y[1:]), "1199 labels for 1200 rows"),
        ((X, ["a"] * 1200), "two classes"),
        ((X, [None, *Y[1:]]), "label 0 is missing"),
        ((X, Y, 0), "batch_size"),
        ((np.vstack([X[:-1], [np.nan] * 4]), Y), "row 1199"),
    ],
)
def test_mistakes(arguments, message):
    with pytest.raises(ValueError, match=message):
        simulate(*arguments)

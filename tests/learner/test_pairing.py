"""Labels, names and hints that come with a pandas index go to the rows that it names."""

import numpy as np
import pandas as pd
import pytest

from fastal import FastalError, Learner
from fastal.simulate import simulate


@pytest.fixture(params=["positions", "names"])
def frame(request, rng):
    index = None if request.param == "positions" else [f"row {i}" for i in range(60)]
    return pd.DataFrame(rng.standard_normal((60, 2)), index, ["a", "b"])


@pytest.mark.parametrize("container", [np.asarray, list, pd.Series, pd.Index])
def test_a_series_is_matched_to_the_ids_by_its_index(frame, container):
    learner, truth = Learner(frame), frame["a"] > 0
    ids = learner.ask(20)
    told = truth.loc[ids].sort_index()
    learner.tell(container(ids), told, by=told.map({True: "ann", False: "bob"}))
    ids, labels = learner.labelled
    assert labels.tolist() == truth.loc[ids].tolist()
    counts = {one["name"]: one["n_labels"] for one in learner.summary()["labellers"]}
    assert counts["ann"] == labels.sum()


def test_a_table_of_tags_is_matched_by_its_index(frame):
    learner = Learner(frame, task="multilabel")
    learner.tell(ids := learner.ask(20), (frame > 0).loc[ids].sort_index())
    ids, labels = learner.labelled
    assert ["a" in tags for tags in labels] == (frame["a"].loc[ids] > 0).tolist()


def test_an_index_that_is_not_the_ids_is_passed_over(frame):
    learner, ids = Learner(frame), frame.index[[7, 3, 5]]
    sheet = pd.DataFrame({"id": ids, "label": ["x", "y", "z"]}, index=[3, 5, 7])
    learner.tell(sheet["id"], sheet["label"])
    learner.tell(ids, pd.Series(["x", "y", "z"]))
    assert learner.labelled[1].tolist() == ["y", "z", "x"]


def test_an_index_that_can_be_read_two_ways_is_refused():
    learner = Learner(np.eye(3))
    with pytest.raises(FastalError, match="in another order"):
        learner.tell([2, 0, 1], pd.Series(["x", "y", "z"]))
    with pytest.raises(FastalError, match="in another order"):
        learner.set_hints(pd.Series(["x", "y", "z"], [2, 0, 1]))
    with pytest.raises(FastalError, match="another row's id"):
        Learner(np.eye(3), ids=["a", "b", "c"]).tell(["a"], pd.Series({"b": "x"}))


@pytest.mark.parametrize("frame", ["names"], indirect=True)
def test_hints_features_and_a_simulations_labels_follow_the_index_too(frame, rng):
    truth = pd.Series(rng.random(60) < 0.5, frame.index)
    learner = Learner(frame[:50], hints=truth[:50][::-1])
    learner.add(frame[50:], hints=truth[50:][::-1])
    learner.tell(frame.index[:30], truth[:30])
    assert learner.predict().tolist() == truth.tolist()
    with pytest.raises(FastalError, match="in another order"):
        learner.replace_pool(frame[::-1])
    one, other = (simulate(frame, y, 10, 1, 1).errors for y in (truth, truth[::-1]))
    np.testing.assert_equal(one, other)


@pytest.mark.parametrize(
    "step",
    [
        lambda text: Learner(np.eye(2), classes=[text, "b"]),
        lambda text: Learner(np.eye(2), ids=[text, "b"]),
        lambda text: Learner(np.eye(2)).tell([0], [text]),
        lambda text: Learner(np.eye(2), task="multilabel").tell([0], [{text}]),
        lambda text: Learner(np.eye(2)).tell([0], ["a"], by=text),
        lambda text: Learner(np.eye(2)).add_class(text),
        lambda text: Learner(np.eye(2), classes=["a", "b"]).rename_class("a", text),
    ],
)
def test_half_of_a_character_is_refused_by_name(step):
    step("happy \U0001f600")
    with pytest.raises(FastalError, match=r"'happy \\ud83d' is not valid text"):
        step("happy \ud83d")


@pytest.mark.parametrize("kind", ["levels", "index as text", "ids as text"])
def test_an_index_is_matched_whatever_form_it_gives_the_ids(kind, rng):
    numbers = pd.Index(range(100, 160))
    index, own = {
        "levels": [pd.MultiIndex.from_product([range(20), list("abc")])] * 2,
        "index as text": [numbers, numbers.astype(str)],
        "ids as text": [numbers.astype(str), numbers],
    }[kind]
    frame, rows = pd.DataFrame(rng.random((60, 2)), index), rng.permutation(60)[:20]
    learner, truth = Learner(frame), pd.Series(np.arange(60), own)
    learner.tell(list(index[rows]), truth.iloc[rows].sort_index())
    assert learner.labelled[1].tolist() == sorted(rows)


@pytest.mark.parametrize("index", [[12, 13, 14, 15, 17], [12, 13, 14, 15, 15]])
def test_an_index_that_holds_most_of_the_ids_is_refused(index):
    learner = Learner(np.eye(10), ids=range(10, 20))
    with pytest.raises(FastalError, match="has 4 of the 5 ids, but not 11"):
        learner.tell([15, 14, 13, 12, 11], pd.Series(list("abcde"), index))


def test_a_filtered_frames_column_goes_with_an_array_by_position():
    hints = pd.Series(list("aabb"), [0, 1, 3, 4])
    learner = Learner(np.eye(4), hints=hints)
    assert learner.history[0].arrays["hints.columns"].ravel().tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("frame", ["names"], indirect=True)
def test_hints_follow_a_frames_index_when_the_ids_are_others(frame, rng):
    truth = pd.Series(rng.random(60) < 0.5, frame.index)
    learner = Learner(frame[:50], ids=range(100, 150), hints=truth[:50][::-1])
    learner.add(frame[50:], range(150, 160), truth[50:][::-1])
    learner.tell(range(100, 130), truth[:30].to_numpy())
    assert learner.predict().tolist() == truth.tolist()

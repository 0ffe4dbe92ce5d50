import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import fastal
from fastal import FastalError
from fastal.learner.model.hints import Hints

from ..made_up import blobs, trained

CHANCES = {"dog": [0.1, 0.8, np.nan], "cat": [0.9, 0.2, np.nan]}


def likeliest(hints, classes):
    evidence = hints.matched(classes).evidence()
    return [classes[row.argmax()] if row.any() else None for row in evidence]


@pytest.mark.parametrize(
    "values",
    [
        ["cat", "dog", None],
        [" Cat", "DOG", ""],
        ["cat", "dog", "no idea"],
        pd.Series(["cat", "dog", None], dtype="category"),
        pd.DataFrame({"guess": ["cat", "dog", None]}),
        CHANCES,
        pd.DataFrame(CHANCES),
        pl.DataFrame(CHANCES),
        pa.table(CHANCES),
        [[0.9, 0.1], [0.2, 0.8], [0, 0]],
        np.array([[3.0, -2], [-np.inf, 40], [np.nan, np.nan]]),
    ],
)
def test_every_form_gives_the_same_guesses(values):
    hints = Hints.from_arrays(Hints.read(values, 3).to_arrays())
    assert likeliest(hints, ["cat", "dog"]) == ["cat", "dog", None]


def test_numbers_match_however_they_are_written():
    for values in ([2.0, np.nan, 7.0], ["2", "", "7"]):
        assert likeliest(Hints.read(values, 3), [2, 7]) == [2, None, 7]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["a", "b"], "has 2 rows"),
        ([0.2, 0.5, 0.9], "fractions"),
        (np.ones((3, 3)), "3 columns"),
        ({"a": [1, 0, 0], "b": [0, 1]}, "every row"),
        ({"a": ["x"] * 3, "b": ["y"] * 3}, "only numbers"),
        ([[1, 0], [1], [0, 1]], "only numbers"),
        ([[np.inf, 0]] * 3, "infinity"),
        ([{"a"}] * 3, "one label"),
    ],
)
def test_bad_hints_are_named(values, message):
    with pytest.raises(FastalError, match=message):
        Hints.read(values, 3, ["a", "b"])


def test_hints_follow_added_rows_and_renamed_classes():
    hints = Hints.read(["ant", "cat"], 2).append(Hints.missing(1)).append(Hints.read(CHANCES, 3))
    hints = hints.renamed("ant", None, ["cat", "dog"]).renamed("cat", "pet", ["dog"])
    assert likeliest(hints, ["ant", "dog", "pet"]) == [None, "pet", None, "pet", "dog", None]


def test_rows_can_be_added_after_a_merge():
    merged = Hints.read(["a", "b", "c"], 3).renamed("a", "b", ["a", "b", "c"])
    assert likeliest(merged.append(Hints.missing(1)), ["b", "c"]) == ["b", "b", "c", None]


@pytest.fixture(scope="module")
def hard():
    rng = np.random.default_rng(0)
    X, y = blobs(rng, 3000, 20, 30)
    X += 4 * rng.standard_normal(X.shape)
    return X, y, rng.integers(20, size=3000), rng.random(3000) < 0.85


def test_good_hints_help_new_rows_too_and_useless_ones_do_no_harm(hard):
    X, y, noise, is_right = hard
    errors = {}
    for name, hints in {"no": None, "good": np.where(is_right, y, noise), "bad": noise}.items():
        learner = fastal.Learner(X[:2000], hints=None if hints is None else hints[:2000])
        learner.tell(np.arange(150), y[:150])
        errors[name] = np.array(
            [np.mean(learner.predict() != y[:2000]), np.mean(learner.predict(X[2000:]) != y[2000:])]
        )
    assert (errors["good"] < [0.4, 0.8] * errors["no"]).all()
    assert (errors["bad"] < 1.05 * errors["no"]).all()


def test_a_hinted_class_is_predicted_before_its_first_label(hard):
    X, y, *_ = hard
    learner = trained(X, y, 50, 0, hints=y, classes=range(20))
    told = np.flatnonzero(y > 0)[:100]
    learner.tell(told, y[told])
    assert (learner.predict()[y == 0] == 0).mean() > 0.8


@pytest.mark.parametrize(
    ("hint", "meant"),
    [
        *[(form, "refund") for form in ["refund.", "**Refund**", "Label: refund", '"refund"']],
        *[
            (form, "refund")
            for form in ["The class is `refund`.", '{"label": "refund"}', "ｒefund"]
        ],
        ("Card fee", "card_fee"),
        ("card.", "card"),
        ("It is not spam.", "not spam"),
        ("C++.", "C++"),
        ("Answer: 1", 1),
        *[(form, None) for form in ["not a refund", "refund or card", "refunded", "-1", "1.5"]],
        *[(form, None) for form in ["spam: false", "spam=0", "unlikely to be spam", "1/5"]],
        *[(form, None) for form in ["something other than refund", "I have no idea", "No answer"]],
        ("Unlikely: spam", None),
        ("class-1", 1),
        ("class -1", None),
    ],
)
def test_a_hint_is_read_as_language_models_write_it(hint, meant):
    classes = ["refund", "card", "card_fee", "spam", "not spam", "C", "C++", 1, "no"]
    evidence = Hints.read([hint], 1).matched(classes).evidence()[0]
    assert [classes[place] for place in np.flatnonzero(evidence)] == [meant] * (meant is not None)


def test_decorated_hints_serve_through_a_rename_and_the_others_are_counted(rng, caplog):
    y = rng.choice(["refund", "other"], 600)
    hints = [f"**{name.title()}**" for name in y[:593]] + ["I cannot tell"] * 7
    learner = fastal.Learner(rng.random((600, 3)), hints=hints, classes=["refund", "other"])
    for text in (caplog.text, learner.status):
        assert "match no class are not used: 7, such as 'I cannot tell'" in text
    learner.tell(range(60), y[:60])
    learner.rename_class("refund", "return")
    assert np.mean((learner.predict() == "return") == (y == "refund")) > 0.97

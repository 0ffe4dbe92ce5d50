"""Each task's labels, losses and calibration, against independent references."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats
from scipy.special import expit
from sklearn.metrics import jaccard_score

from fastal.errors import FastalError
from fastal.learner.tasks import Classification, Find, MultiLabel, Regression, make_task

TAGS = ["a", "b", "c", 0, 7]


def test_tasks_load_without_scipy_or_pandas():
    code = "import sys, fastal.learner.tasks; sys.exit(bool({'scipy', 'pandas'} & {*sys.modules}))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize(
    ("options", "kind"),
    [
        ({}, Classification),
        ({"find": 0}, Find),
        ({"find": False}, Find),
        ({"task": "multilabel"}, MultiLabel),
        ({"task": "regression", "tolerance": 2}, Regression),
    ],
)
def test_arguments_choose_the_task(options, kind):
    assert type(make_task(**options)) is kind


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"task": "ranking"}, "task must be one of"),
        ({"task": "regression", "find": 1}, "does not go with a regression task"),
        ({"tolerance": 1}, "only for regression"),
        ({"task": "regression", "tolerance": 0}, "tolerance must be a number"),
        ({"find": ["a", "b"]}, "find must name one class"),
        ({"find": ""}, "find must name one class"),
    ],
)
def test_arguments_that_make_no_task(options, message):
    with pytest.raises(FastalError, match=message):
        make_task(**options)


def test_the_chance_of_a_class_is_zero_until_it_is_seen():
    outputs = np.array([[0.9, 0.1], [0.3, 0.7]])
    assert Find("b").chance(outputs, ["a", "b"]).tolist() == [0.1, 0.7]
    assert Find("c").chance(outputs, ["a", "b"]).tolist() == [0, 0]


class TestMultiLabel:
    task = MultiLabel()

    @given(st.lists(st.lists(st.sampled_from(TAGS), unique=True)))
    def test_sets_come_back_whatever_their_order_and_container(self, lists):
        stored = self.task.read_all(lists)
        assert stored == self.task.read_all([frozenset(tags[::-1]) for tags in lists])
        labels = self.task.labels(self.task.targets(stored, TAGS), TAGS)
        assert labels.tolist() == list(map(set, lists))

    def test_a_lone_name_is_one_tag(self):
        assert self.task.read_all(["news", np.int64(3)]) == [("news",), (3,)]

    @pytest.mark.parametrize("contain", [np.array, sparse.csr_array, pd.DataFrame])
    @pytest.mark.parametrize("kind", [bool, int, float])
    def test_a_table_of_0s_and_1s(self, contain, kind):
        table = contain(np.array([[1, 0, 1], [0, 0, 0]], kind))
        assert self.task.read_all(table) == [(0, 2), ()]

    def test_a_frames_columns_name_the_tags(self):
        assert self.task.read_all(pd.DataFrame({"b": [1, 0], "a": [1, 1]})) == [("a", "b"), ("a",)]

    @pytest.mark.parametrize(
        ("label", "message"),
        [
            *[(blank, "an empty set for no tags") for blank in (None, np.nan, "", pd.NA)],
            *[(bad, "names or whole numbers") for bad in ({"a": 1}, [None], [["a"]], [True], 0.5)],
            ([0, 1, 0], "a row of 0s and 1s"),
        ],
    )
    def test_what_is_not_a_set_of_tags(self, label, message):
        with pytest.raises(FastalError, match=message):
            self.task.read(label)

    @pytest.mark.parametrize("chances", [[0.1, 0.45, 0.8], [0.1, 0.2, 0.3], [0.6, 0.9, 0.01]])
    def test_the_loss_is_jaccards_and_its_mean_is_expected(self, chances, rng):
        outputs = np.tile(chances, (20_000, 1))
        truth, predicted = rng.random(outputs.shape) < outputs, self.task.decide(outputs)
        loss = self.task.loss(predicted, truth).mean()
        assert loss == pytest.approx(
            1 - jaccard_score(truth, predicted, average="samples", zero_division=1)
        )
        assert self.task.expected_loss(predicted, outputs)[0] == pytest.approx(loss, abs=0.02)

    def test_calibration_finds_each_tags_curve(self, rng):
        scores = rng.uniform(-0.5, 0.5, (1900, 3)).astype(np.float32)
        chances = expit(scores * [2, 9, 5] + [1, -2, -30])
        calibration = self.task.calibrate(scores, None, rng.random(scores.shape) < chances)
        assert np.abs(self.task.outputs(scores, None, calibration) - chances).max() < 0.06


class TestRegression:
    task = Regression(tolerance=1.5)

    def test_numbers_and_their_text_are_read(self):
        assert self.task.read_all([3, np.float32(0.5), " -1e3 "]) == [3, 0.5, -1000]

    @pytest.mark.parametrize("label", [None, np.nan, np.inf, "", "tall", [1], 10**400, 1e200])
    def test_what_is_not_a_number(self, label):
        with pytest.raises(FastalError, match="must be a number"):
            self.task.read(label)

    def test_a_loss_needs_a_tolerance(self):
        assert self.task.loss(np.zeros(3), np.array([1.5, -1.6, 0])).tolist() == [0, 1, 0]
        with pytest.raises(FastalError, match="tolerance="):
            Regression().loss(np.zeros(1), np.zeros(1))

    @given(st.floats(-9, 9), st.floats(0.01, 9), st.floats(0.01, 0.99))
    def test_outputs_are_a_logistic_distribution(self, mean, spread, coverage):
        outputs, law = (
            np.array([[mean, spread]]),
            stats.logistic(mean, spread / stats.logistic.std()),
        )
        ends = np.ravel(self.task.interval(outputs, coverage))
        np.testing.assert_allclose(ends, law.interval(coverage), atol=1e-9)
        expected = self.task.expected_loss(np.array([1.0]), outputs)
        np.testing.assert_allclose(expected, law.cdf(-0.5) + law.sf(2.5), atol=1e-9)

    @pytest.mark.parametrize("unit", [1e-30, 1, 1e30])
    def test_calibration_finds_noise_that_grows_with_the_value(self, rng, unit):
        means, variances = rng.uniform(0, 4, 2000), rng.uniform(0, 3, 2000)
        spreads = 0.05 * np.exp(means / 2) * (1 + variances) ** 0.3
        targets = unit * rng.normal(means, spreads)
        scores = ((unit * means - targets.mean()) / targets.std())[:, None]
        calibration = self.task.calibrate(scores, variances, targets)
        outputs = self.task.outputs(scores, variances, calibration) / unit
        np.testing.assert_allclose(outputs, np.c_[means, spreads], rtol=0.1)

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import expit, logit

from fastal.history.events import new_event
from fastal.learner.audit.calibration import calibrate
from fastal.learner.audit.cutoffs import _uniform_draws
from fastal.learner.audit.evidence import least_excess
from fastal.learner.audit.plan import Plan, PlanInputs, chances, cheapest_plan, draw
from fastal.learner.audit.weighted import WeightedAudit, delta_share
from fastal.learner.labelling import Labelling


def ranges(losses):
    return np.column_stack([losses, losses])


def audited(losses, risks, plan, sizes, rng, n_chosen=0):
    """Choose and draw in batches, and give the audit."""
    audit = WeightedAudit(Labelling(np.zeros(len(losses)), []), np.ones(len(losses), bool))
    for size in sizes:
        chosen, rows = np.split(audit.in_reach(), [n_chosen])
        drawn, exposures, stakes = draw(rows, risks.__getitem__, plan, size, rng)
        arrays = {"chosen": chosen, "drawn": drawn, "exposures": exposures, "stakes": stakes}
        audit.apply(new_event("audit", np.append(chosen, drawn), (), arrays))
    return audit


def test_uniform_evidence_rarely_crosses_its_bar_however_long_one_draws(rng):
    n_crossed = 0
    for _ in range(2000):
        losses = rng.permutation(np.arange(300) < 30)[:250] * 1.0
        n_crossed += _uniform_draws(300, ranges(losses)).rule_out(30 - losses.sum(), 0.1)
    assert 0.04 < n_crossed / 2000 <= 0.1


@pytest.mark.parametrize("wrong", [slice(20), slice(-20, None), slice(None, None, 20)])
def test_weighted_evidence_for_the_true_loss_has_a_mean_of_one(wrong, rng):
    losses, risks, wealths = np.zeros(400), np.linspace(0.5, 0, 400) ** 2, []
    losses[wrong] = 1
    for _ in range(1000):
        audit = audited(losses, risks, Plan(0, 0, 0.5, 0.15), [15, 15], rng, n_chosen=3)
        rows = audit.out_of_reach()
        evidence = audit.draws(rows, ranges(losses[rows])).log_evidence(20 - losses[rows].sum())
        wealths.append(np.exp(evidence[-1]))
    assert abs(np.mean(wealths) - 1) < 3.5 * stats.sem(wealths) < 0.1


@given(st.integers(0, 2**32), st.floats(0, 1))
def test_withholding_answers_never_adds_evidence(seed, share):
    rng = np.random.default_rng(seed)
    losses = rng.choice([0, 0.25, 1], 100, p=[0.8, 0.1, 0.1])
    audit = audited(losses, rng.random(100), Plan(0, 0, 0.85, 0.35), [10, 20], rng, n_chosen=5)
    rows = audit.out_of_reach()
    is_withheld, left = rng.random(len(rows)) < share, losses.sum() - losses[rows].sum()
    whole = audit.draws(rows, ranges(losses[rows])).log_evidence(left)
    partial = audit.draws(rows, ranges(np.where(is_withheld, np.nan, losses[rows])))
    assert (partial.log_evidence(left + losses[rows][is_withheld].sum()) <= whole + 1e-9).all()


def test_rows_are_drawn_in_proportion_to_their_chances(rng):
    risks, plan = np.array([0, 0.005, 0.02, 0.125, 0.5, 0.9]), Plan(0, 0, 0.7, 0.15)
    first = [draw(np.arange(6), risks.__getitem__, plan, 1, rng)[0][0] for _ in range(3000)]
    expected = np.array([0.15, 0.15, 0.2, 0.5, 1, 1])
    np.testing.assert_allclose(chances(risks, 0.15), expected)
    assert stats.chisquare(np.bincount(first), 3000 * expected / expected.sum()).pvalue > 0.01
    assert sorted(draw(np.arange(6), risks.__getitem__, plan, 9, rng)[0]) == list(range(6))


def test_the_audits_shares_of_the_risk_sum_to_one():
    assert [delta_share(number) for number in (1, 2, 3)] == pytest.approx([0.9, 0.05, 0.1 / 6])
    assert 0.9999 < sum(map(delta_share, range(1, 10_000))) < 1


@pytest.mark.parametrize(
    ("allowed", "step", "excess"), [(0.29 * 100, 1, 30), (0.5, 1, 1), (0, 1, 1), (2.1, 0.25, 2.25)]
)
def test_the_least_loss_that_misses_a_goal(allowed, step, excess):
    assert least_excess(allowed, step) == excess


def test_a_perfect_model_needs_about_the_rule_of_three():
    plan = cheapest_plan(PlanInputs(np.zeros(5000), 10**6, 1, 20_001, 0, np.log(20)))
    assert plan.n_chosen == 0 and 148 < plan.n_labels < 200


def test_a_plan_settles_the_doubtful_rows_outright():
    risks = np.where(np.arange(10_000) < 1000, 0.4, 1e-4)
    assert 500 < cheapest_plan(PlanInputs(risks, 10_000, 1, 101, 0, 3)).n_labels < 1500
    assert cheapest_plan(PlanInputs(np.full(100, 0.5), 100, 1, 3, 0, 3)).n_labels == 98


def test_calibration_recovers_a_known_distortion(rng):
    expected = expit(rng.normal(-2, 2, 20_000))
    truth = expit(0.5 + 0.7 * logit(expected))
    fitted = calibrate(expected, 1.0 * (rng.random(20_000) < truth), np.ones(20_000))
    assert (fitted.intercept, fitted.slope) == pytest.approx((0.5, 0.7), abs=0.06)

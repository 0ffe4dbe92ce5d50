import re

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import precision_recall_fscore_support

import fastal
from fastal.learner.audit.cutoffs import Cutoffs


def noisy_pool(rng, n_rows, noise):
    """Labels by the first column's sign, flipped in a way that no confidence can foresee."""
    X = rng.standard_normal((n_rows, 2))
    X[:, 0] += np.sign(X[:, 0])
    return X, (X[:, 0] > 0) ^ (rng.random(n_rows) < noise)


def start(X, y, seed=0, n_labels=40):
    learner = fastal.Learner(X, random_state=seed)
    learner.tell(range(n_labels), y[:n_labels])
    return learner


def answer(learner, ids, y):
    learner.tell(ids, y[ids])


def test_confidence_holds_for_a_user_who_tops_up_until_it_passes():
    n_broken = n_passed = 0
    for seed in range(300):
        rng = np.random.default_rng(seed)
        is_wrong, order = rng.random(2000) < (0.02, 0.055, 0.055)[seed % 3], rng.permutation(2000)
        for size in range(250, 2000, 250):
            drawn, is_open = order[:size], np.ones(2000, bool)
            is_open[drawn] = False
            losses = np.outer(is_wrong[drawn], [1.0, 1.0])
            if n_top := Cutoffs(is_open, drawn, losses, delta=0.5).certified(0.05):
                n_passed += 1
                n_broken += is_wrong[:n_top][is_open[:n_top]].mean() > 0.05
                break
    assert n_passed >= 80
    assert n_broken <= 0.1 * 200


def test_confidence_holds_end_to_end_with_a_wrong_model_and_further_training():
    n_broken = n_passed = 0
    for seed in range(200):
        X, y = noisy_pool(np.random.default_rng(seed), 1500, noise=(0.02, 0.09, 0.11)[seed % 3])
        learner = start(X, y, seed)
        for step in range(4):
            answer(learner, learner.audit(200), y)
            result = learner.auto_label(max_error=0.1)
            if len(result.ids):
                n_passed += 1
                n_broken += (result.labels != y[result.ids]).mean() > 0.1
                break
            if step == 1:
                answer(learner, learner.ask(10), y)
    assert n_passed >= 40
    assert n_broken <= 10


def test_a_good_model_is_certified_on_most_of_the_pool(rng):
    X, y = noisy_pool(rng, 8000, noise=0.002)
    learner = start(X, y)
    answer(learner, learner.audit(100), y)
    short = learner.auto_label()
    assert not len(short.ids) and str(short.more_audit_labels) in short.message.replace(",", "")
    assert 200 < short.more_audit_labels < 1200
    answer(learner, learner.audit(1200), y)
    result = learner.auto_label()
    assert result.coverage > 0.95 and result.more_audit_labels == 0
    assert (result.labels != y[result.ids]).mean() <= 0.02
    assert not set(result.ids) & set(learner.labelled[0])

    asked = learner.ask(20)
    answer(learner, asked, y)
    np.testing.assert_array_equal(learner.auto_labels[0], np.setdiff1d(result.ids, asked))
    learner.tell(learner.audited[:1], ~y[learner.audited[:1]])
    assert not len(learner.auto_labels[0])


def test_a_poor_model_is_told_that_no_audit_will_do(rng):
    X, y = noisy_pool(rng, 4000, noise=0.2)
    learner = start(X, y)
    answer(learner, learner.audit(400), y)
    result = learner.auto_label()
    assert (len(result.ids), result.more_audit_labels) == (0, None)


@pytest.mark.parametrize("dodge", ["skip", "release", None])
def test_dodging_the_hard_audit_rows_flatters_nothing(dodge, rng):
    X, y = noisy_pool(rng, 6000, noise=0.08)
    learner = start(X, y)
    ids = learner.audit(1500)
    is_easy = learner.predict(X[ids]) == y[ids]
    answer(learner, ids[is_easy], y)
    if dodge:
        getattr(learner, dodge)(ids[~is_easy])
    assert not len(learner.auto_label().ids)
    assert learner.accuracy().low < is_easy.mean()


def test_rows_that_the_audit_could_not_draw_are_not_certified(rng):
    X, y = noisy_pool(rng, 6000, noise=0)
    learner = start(X, y)
    out = learner.ask(300)
    answer(learner, learner.audit(700), y)
    learner.release()
    certified = learner.auto_label().ids
    assert len(certified) > 4000 and not set(certified) & set(out)


def test_audit_labels_train_nothing(rng):
    X, y = noisy_pool(rng, 1000, noise=0.1)
    honest, contrary = start(X, y), start(X, y)
    answer(honest, honest.audit(200), y)
    answer(contrary, contrary.audit(200), ~y)
    np.testing.assert_array_equal(honest.predict_proba(X), contrary.predict_proba(X))
    np.testing.assert_array_equal(honest.ask(10), contrary.ask(10))


def test_the_audit_is_uniform_and_released_rows_come_back_first(rng):
    X, y = noisy_pool(rng, 60, noise=0)
    drawn = np.concatenate([start(X, y, seed).audit(5) for seed in range(300)])
    assert drawn.min() == 40 and stats.chisquare(np.bincount(drawn)[40:]).pvalue > 0.01
    learner = start(X, y)
    first = learner.audit(5)
    learner.release()
    assert not set(learner.ask(3)) & set(first)
    np.testing.assert_array_equal(learner.audit(7)[:5], first)


def test_accuracy_has_the_exact_binomial_interval(rng):
    X, y = noisy_pool(rng, 1000, noise=0.1)
    learner = start(X, y)
    with pytest.raises(ValueError, match="no audit labels"):
        learner.accuracy()
    ids = learner.audit(150)
    answer(learner, ids, y)
    learner.audit(50)  # a top-up that nobody has started on
    n_right = int((learner.predict(X[ids]) == y[ids]).sum())
    accuracy = learner.accuracy(confidence=0.9)
    assert accuracy.estimate == n_right / 150
    expected = stats.binomtest(n_right, 150).proportion_ci(0.9)
    assert (accuracy.low, accuracy.high) == pytest.approx(tuple(expected))


def test_an_unanswered_audit_is_named_and_the_model_is_not_blamed(rng):
    X, y = noisy_pool(rng, 8000, noise=0)
    learner = start(X, y)
    ids = learner.audit(900)
    answer(learner, ids[:300], y)
    result = learner.auto_label()
    assert result.more_audit_labels == 600 and "600 audit rows have no answer" in result.message
    answer(learner, ids[300:], y)
    assert len(learner.auto_label().ids)


def test_every_model_since_the_first_answer_takes_its_share_of_the_risk(rng):
    X, y = noisy_pool(rng, 2000, noise=0)
    learner = start(X, y)
    drawn = learner.audit(100)
    answer(learner, learner.ask(10), y)  # nobody can have seen an audit label yet
    answer(learner, drawn, y)
    risks = []
    for _ in range(4):
        risks.append(learner._uniform.delta(0.95))
        learner.accuracy()  # a look that certifies nothing
        answer(learner, learner.audit(10), y)
        answer(learner, learner.ask(10), y)
    assert risks == pytest.approx([0.05 / 2, 0.05 / 6, 0.05 / 12, 0.05 / 20])


def test_a_failed_try_erases_no_certificate(rng):
    X, y = noisy_pool(rng, 4000, noise=0.01)
    learner = start(X, y)
    answer(learner, learner.audit(500), y)
    passed = learner.auto_label(0.05)
    assert len(passed.ids) and not len(learner.auto_label(0.001).ids)
    np.testing.assert_array_equal(learner.auto_labels[0], passed.ids)
    assert learner.summary()["certified"]["max_error"] == 0.05


def test_a_persons_label_beats_a_certified_one_everywhere(rng):
    X, y = noisy_pool(rng, 4000, noise=0)
    learner = start(X, y)
    answer(learner, learner.audit(400), y)
    row = learner.auto_label(0.05).ids[0]
    learner.tell([row], [not y[row]])
    final = learner.final_labels()
    assert row not in learner.auto_labels[0]
    assert (final.labels[row], final.source[row], final.confidence[row]) == (not y[row], "human", 1)
    assert learner.predict()[row] != y[row] and learner.predict_proba()[row, int(y[row])] == 0


def test_one_class_gives_no_confidence_and_no_certificate(rng):
    learner, y = fastal.Learner(rng.standard_normal((3000, 2))), np.full(3000, "a")
    answer(learner, learner.ask(50), y)
    answer(learner, learner.audit(800), y)
    result = learner.auto_label(0.05)
    assert not len(result.ids) and "every training label is the same" in result.message
    assert np.isnan(learner.predict_with_confidence([[0, 0]])[1]).all()
    assert np.isnan(learner.final_labels().confidence).sum() == 3000 - 850


def test_a_pool_too_small_for_the_rate_is_told_the_rate_that_would_pass(rng):
    X, y = noisy_pool(rng, 1000, noise=0)
    learner = start(X, y, n_labels=400)
    answer(learner, learner.audit(300), y)
    message = learner.auto_label(0.005).message
    assert "too few" in message and "more batches" not in message
    rate = float(re.search(r"would pass at ([\d.]+)%", message)[1]) / 100
    assert len(learner.auto_label(rate).ids) and not len(learner.auto_label(0.7 * rate).ids)


def test_rechecking_only_the_models_mistakes_flatters_nothing(rng):
    X, y = noisy_pool(rng, 6000, noise=0.08)
    learner = start(X, y)
    ids = learner.audit(1500)
    answer(learner, ids, y)
    learner.tell(ids, learner.predict(X[ids]))
    assert not len(learner.auto_label().ids)


def test_accuracy_shows_a_rare_class_that_is_being_missed(rng):
    X, y = noisy_pool(rng, 6000, noise=0)
    y = np.where(X[:, 0] > 2.9, "rare", "usual")
    y[rng.random(6000) < 0.01] = "rare"
    learner = start(X, y, n_labels=400)
    ids = learner.audit(1000)
    answer(learner, ids, y)
    accuracy, predicted = learner.accuracy(), learner.predict(X[ids])
    precision, recall, *_ = precision_recall_fscore_support(
        y[ids], predicted, labels=["usual", "rare"]
    )
    assert accuracy.estimate > 0.95 and accuracy.missed == "rare"
    assert accuracy.commonest_share == (y[ids] == "usual").mean()
    assert [one["recall"] for one in accuracy.by_class] == pytest.approx(recall)
    assert [one["precision"] for one in accuracy.by_class] == pytest.approx(precision)


def test_added_rows_are_not_certified(rng):
    X, y = noisy_pool(rng, 5000, noise=0)
    learner = start(X[:4000], y)
    answer(learner, learner.audit(400), y)
    learner.add(X[4000:])
    answer(learner, learner.audit(50), y)
    assert 3000 < learner.auto_label(0.05).ids.max() < 4000

"""From labelled rows to a `Predictor`: fit each member, weigh them, and learn from the sample."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ...pools import Rows
from ...pools.algebra import evenly
from ...threads import serial_blas
from ..tasks import Classification, Task
from ..tasks.base import MOST_CALIBRATED
from ..tasks.classification import usual_sharpness
from .blend import Member, blend_weights
from .forest import Forest, grow_forest
from .hints import Hints
from .kernel_ridge import Posterior, fit_ridges
from .metric import LearnedMetric, fit_metric
from .predictor import Predictor
from .relevance import fit_relevance
from .softmax import fit_by_folds
from .unlabelled import PoolSample, self_trained

N_LANDMARKS = 2000
"""The fit is exact for up to so many labels. More landmarks cost their square, for each label."""

CLASS_PENALTIES = {3.0: 0.7, 30.0: 0.3}
NUMBER_PENALTIES = {0.1: 0.3, 1.0: 0.4, 10.0: 0.3}
"""Each penalty makes a ridge, with this prior share. The stiff ones win when labels are noisy."""

CLASS_FOREST_SHARE, NUMBER_FOREST_SHARE = 0.45, 0.25
"""The forest's prior share. Its steps suit classes better than they suit numbers."""

MOST_SPLIT_EMBEDDING = 64
"""No one column of a wider embedding means much, so trees only cost time there."""

NEIGHBOUR_PRIOR, HINT_PRIOR, HINT_SPREAD = 0.5, 0.15, 0.6
"""Prior weights beside the others' total of 1. Hints may be useless or nearly always right."""

LOGISTIC_PRIOR, LOGISTIC_LABELS, LOGISTIC_WORK = 0.1, 30, 3 * 10**7
"""Logistic regression wins where boundaries are straight. It joins with so many labels a class,
which its folds need, and leaves when labels times columns times classes pass this."""

LEAST_SHARE = 0.02
"""Every member of the labels' own keeps this share of its prior, so their total is never zero."""

N_ANCHORS = 1000
"""So many labels fix the variances of predicted numbers, each of which costs their square."""


class Training(NamedTuple):
    """Labelled rows' sorted positions, their targets, and the classes that those may use."""

    rows: np.ndarray
    targets: np.ndarray
    classes: list[Any]


class _Learned(NamedTuple):
    """What learns from the labels alone. Members are named, and ridges go by their penalties."""

    members: dict[Any, Member]
    metric: LearnedMetric
    landmarks: Rows
    ridges: dict[float, np.ndarray]
    slopes: np.ndarray | None
    forest: Forest | None


@serial_blas
def fit_predictor(
    task: Task,
    training: Training,
    rows: Rows,
    sample: PoolSample,
    hints: Hints | None,
    n_threads: int | None,
    n_landmarks: int = N_LANDMARKS,
) -> Predictor:
    """Fit a model to the scaled ``rows`` of a training set. ``hints`` are the whole pool's.

    With fewer landmarks than usual it is a quick model, which holds only a sample of rows out.
    """
    targets, classes = training.targets, training.classes
    responses, n_labels = task.responses(targets, len(classes)), len(targets)
    judged = evenly(n_labels, n_labels if n_landmarks == N_LANDMARKS else MOST_CALIBRATED)
    learned = _learn(task, targets, responses, rows, sample, judged, n_landmarks, n_threads)

    members, are_classes = dict(learned.members), isinstance(task, Classification)
    is_teaching, of_sample = are_classes and sample.can_teach(n_labels), {}
    if hints is not None:
        evidence = hints.subset(training.rows[judged]).matched(classes).evidence()
        members["hints"] = Member(evidence, HINT_PRIOR, HINT_SPREAD)
        of_sample["hints"] = hints.subset(sample.positions).matched(classes).evidence()
    if is_teaching and not sample.scaling.is_sparse:
        held_out, of_sample["neighbours"] = sample.fit_neighbourhoods(rows, responses)
        members["neighbours"] = Member(held_out[judged], NEIGHBOUR_PRIOR)

    # The weights are relative: all but the hints' sum to 1, and the calibration sets the scale.
    found = blend_weights(list(members.values()), responses[judged], are_classes).tolist()
    weights = dict(zip(members, found, strict=True))
    for name, member in learned.members.items():
        weights[name] += LEAST_SHARE * member.prior
    total = sum(weight for name, weight in weights.items() if name != "hints")
    weights = {name: weight / total for name, weight in weights.items()}
    scores = np.sum([weights[name] * member.held_out for name, member in members.items()], axis=0)

    posterior, variances, forest = None, None, learned.forest
    if task.needs_variances:
        shares = [weights[penalty] for penalty in learned.ridges]
        noise = float(np.exp(np.average(np.log(list(learned.ridges)), weights=shares)))
        posterior, variances = _posterior(learned.metric.transform(rows), noise, judged)
    calibration = task.calibrate(scores, variances, targets[judged])
    model = Predictor(
        task,
        classes,
        sample.scaling,
        learned.metric,
        learned.landmarks,
        np.sum([weights[penalty] * own for penalty, own in learned.ridges.items()], axis=0),
        None if learned.slopes is None else weights["logistic"] * learned.slopes,
        forest and replace(forest, values=weights["forest"] * forest.values),
        weights.get("hints", 0.0),
        posterior,
        calibration,
        held_out=task.outputs(scores, variances, calibration),
    )
    if not is_teaching:
        return model
    teacher = model.decision_function(sample.rows)
    teacher += sum(weights[name] * own for name, own in of_sample.items())
    return self_trained(model, sample, task.decide(teacher), n_labels, weights.get("neighbours", 0))


def _learn(
    task: Task,
    targets: np.ndarray,
    responses: np.ndarray,
    rows: Rows,
    sample: PoolSample,
    judged: np.ndarray,
    n_landmarks: int,
    n_threads: int | None,
) -> _Learned:
    are_numbers, are_classes = task.needs_variances, isinstance(task, Classification)
    scaling, n_outputs = sample.scaling, responses.shape[1]
    penalties = NUMBER_PENALTIES if are_numbers else CLASS_PENALTIES
    members: dict[Any, Member] = {}
    metric, forest, slopes, optimism, ridge_share = LearnedMetric(), None, None, 1.0, 1.0

    is_wide_embedding = scaling.is_embedding and rows.shape[1] > MOST_SPLIT_EMBEDDING
    if n_outputs and not (scaling.is_sparse or is_wide_embedding):
        forest, held_out, importances = grow_forest(rows, targets, responses, judged, n_threads)
        share = NUMBER_FOREST_SHARE if are_numbers else CLASS_FOREST_SHARE
        members["forest"], ridge_share = Member(held_out, share), 1 - share
        if are_numbers:
            metric, penalty, optimism = fit_relevance(rows, responses[:, 0], sample.rows)
            penalties = {penalty: 1.0}
        else:
            metric = fit_metric(rows, targets if are_classes else None, importances, sample.rows)

    mapped, truth, weights = metric.transform(rows), responses[judged], {}
    landmarks, ridges = fit_ridges(
        mapped, responses, list(penalties), n_landmarks, judged, n_threads
    )
    for (penalty, share), ridge in zip(penalties.items(), ridges, strict=True):
        held_out = truth + np.float32(optimism) * (ridge.held_out - truth)
        members[penalty], weights[penalty] = Member(held_out, ridge_share * share), ridge.weights

    is_due = are_classes and len(targets) >= LOGISTIC_LABELS * n_outputs
    if is_due and not scaling.is_sparse and rows.size * n_outputs < LOGISTIC_WORK:
        slopes, logits = fit_by_folds(scaling.unsquash(rows), targets, n_outputs)
        slopes, logits = slopes / usual_sharpness(n_outputs), logits / usual_sharpness(n_outputs)
        members["logistic"] = Member(logits[judged], LOGISTIC_PRIOR)
    return _Learned(members, metric, landmarks, weights, slopes, forest)


def _posterior(rows: Rows, noise: float, judged: np.ndarray) -> tuple[Posterior, np.ndarray]:
    """Condition on some of the rows, and give each judged row's variance without its own label."""
    anchors = evenly(rows.shape[0], N_ANCHORS)
    posterior = Posterior.given(rows[anchors], noise)
    variances = posterior.variances(rows)
    variances[anchors] = posterior.held_out_variances()
    return posterior, variances[judged]

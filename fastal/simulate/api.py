"""`simulate`, and the curves that it returns."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ..checks import check_count
from ..features import encode
from ..history.ids import aligned
from ..learner.inputs import is_encoded
from ..learner.learner import Learner
from ..learner.tasks import Classification, make_task
from ..pools import as_pool
from ..pools.containers import library_of
from ..pools.survey import check_finite
from ..selector.progress import Bar, Progress
from ..threads import serial_blas
from .bill import Bill, run_to_goal
from .race import race
from .truth import METRICS, Truth

MAX_TEST_ROWS = 20_000


@dataclass(frozen=True)
class Curves:
    """Errors as labels grow.

    Attributes
    ----------
    n_labels : ndarray of shape (rounds,)
    errors : dict of ndarray of shape (repeats, rounds)
        "fastal", "margin" and "random" are one judge's errors on each strategy's picks, so they
        compare the picks alone. "fastal-own" is the error of `Learner.predict`. For other tasks
        that model is the judge, and "uncertainty" or, with ``find``, "likeliest" is the rival.
    metric : str
        What the errors measure.
    bill : Bill or None
        The cost of the goal, if there was one.
    """

    n_labels: np.ndarray
    errors: dict[str, np.ndarray]
    metric: str = METRICS[Classification]
    bill: Bill | None = None


def simulate(
    X: Any,
    y: Any,
    batch_size: int = 50,
    rounds: int = 10,
    repeats: int = 3,
    *,
    max_error: float | None = None,
    confidence: float = 0.95,
    task: str = "classification",
    find: Any = None,
    recall: float | None = None,
    tolerance: float | None = None,
    hints: Any = None,
    encoder: Any = None,
    random_state: int = 0,
    n_threads: int | None = None,
    progress: Progress = None,
) -> Curves:
    """Play known labels as the labeller, and score each strategy on rows that are held back.

    Each repeat holds back a random quarter of the rows (20,000 at most, and none with ``find``),
    and every strategy starts with no labels. For classes, the judge is a logistic regression, and
    margin sampling takes the rows on which its two likeliest classes are closest. Given a goal,
    each repeat also labels the whole pool until the goal is met, as `Learner.run` does.

    Parameters
    ----------
    X : array-like or frame of n_rows
    y : array-like of n_rows labels
    batch_size : int, default 50
    rounds : int, default 10
        There are fewer if the pool runs out.
    repeats : int, default 3
    max_error, confidence, task, find, recall, tolerance, hints, encoder
        As in `Learner`. Hints, and those that class names give, count only towards the bill.
    random_state : int, default 0
    n_threads, progress
        As in `select`.

    Returns
    -------
    Curves
    """
    batch_size = check_count(batch_size, "batch_size", 1)
    rounds, repeats = check_count(rounds, "rounds", 1), check_count(repeats, "repeats", 1)
    if "pandas" in library_of(X):
        y, hints = aligned(y, X.index, "y"), aligned(hints, X.index, "hints")
        hints = hints.reset_index(drop=True) if "pandas" in library_of(hints) else hints
    whole = as_pool(X if is_encoded(X) else encode(X, encoder)[0], n_threads)
    truth = Truth.read(make_task(task, find, tolerance), y, whole.n_rows)
    check_finite(whole)  # here a bad row is named by its place in the whole
    new_learner = partial(
        Learner, task=task, find=find, recall=recall, confidence=confidence, n_threads=n_threads
    )
    rng, bill = np.random.default_rng(random_state), None

    if any(goal is not None for goal in (max_error, find, tolerance)):
        settings: dict[str, Any] = {"max_error": max_error, "tolerance": tolerance, "hints": hints}
        if encoder is not None and truth.classes[1:]:
            settings |= {"encoder": encoder, "classes": truth.classes}
        learners = (new_learner(whole, random_state=r, **settings) for r in rng.spawn(repeats))
        # A function is given one rising count, that of the curves.
        with Bar(False if callable(progress) else progress, None, "labels") as bar:
            bill = run_to_goal(learners, truth, bar)

    n_test = min(whole.n_rows // 4, MAX_TEST_ROWS) if find is None else 0
    n_pool = whole.n_rows - n_test
    n_labels = np.arange(batch_size, n_pool + batch_size, batch_size).clip(max=n_pool)[:rounds]
    found: dict[str, list[float]] = {}
    with Bar(progress, repeats * int(n_labels[-1]), "labels") as bar, serial_blas:
        for repeat in range(repeats):
            test, train = map(np.sort, np.split(rng.permutation(whole.n_rows), [n_test]))
            held_back = whole.take(test), truth.subset(test)
            scores = race(
                whole.subset(train), truth.subset(train), held_back, n_labels, new_learner, rng
            )
            for n_done, errors in zip(n_labels, scores, strict=True):
                for name, error in errors.items():
                    found.setdefault(name, []).append(error)
                bar(int(repeat * n_labels[-1] + n_done))
    curves = {name: np.reshape(own, (repeats, -1)) for name, own in found.items()}
    return Curves(n_labels, curves, METRICS[type(truth.task)], bill)

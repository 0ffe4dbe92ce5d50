"""A query strategy for modAL."""

from contextlib import suppress
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError

from ..checks import check_count
from ._step import choose, features


def fastal_sampling(
    learner: Any,
    X_pool: Any,
    n_instances: int = 1,
    *,
    method: str = "learner",
    random_state: Any = 0,
) -> tuple[np.ndarray, np.ndarray]:
    """Choose a batch by `fastal.Learner`'s policy, in place of any ``query_strategy``.

    Parameters
    ----------
    learner : modAL.models.ActiveLearner or Committee
        Its probabilities guide the batch. Without them, fastal's own model does. With
        ``on_transformed``, the features are those that its pipeline makes.
    X_pool : array-like
        The unlabelled rows.
    n_instances : int, default 1
        The batch's size. It is smaller if the pool runs out.
    method : {"learner", "diversity"}, default "learner"
        "diversity" is `fastal.select`, which reads neither labels nor probabilities.
    random_state : int, RandomState, Generator or None, default 0

    Returns
    -------
    indices : ndarray of int64
        Positions in ``X_pool``.
    scores : ndarray
        All 1, since the batch is chosen as a whole.
    """
    n = check_count(n_instances, "n_instances")
    if not (X_pool.shape[0] if hasattr(X_pool, "shape") else len(X_pool)):
        return np.empty(0, np.int64), np.empty(0)
    members = getattr(learner, "learner_list", [learner])
    X_known = members[0].X_training  # a committee teaches every member the same rows
    rows = _features(learner, X_pool, "X_pool")
    known = rows[:0] if X_known is None else _features(learner, X_known, "X_training")
    y = [] if X_known is None else members[0].y_training

    def predict() -> tuple[Any, Any] | None:
        if all(hasattr(member.estimator, "predict_proba") for member in members):
            with suppress(NotFittedError):
                fitted = None if X_known is None else learner.predict_proba(X_known)
                return learner.predict_proba(X_pool), fitted
        return None

    picks = choose(rows, n, np.arange(rows.shape[0]), known, y, predict, method, random_state)
    return picks, np.ones(len(picks))


def _features(learner: Any, X: Any, name: str) -> Any:
    if learner.on_transformed:
        with suppress(NotFittedError):  # Before any label, there are only the raw rows.
            X = learner.transform_without_estimating(X)
    try:
        return features(X, name)
    except ValueError as error:
        error.add_note("A fitted pipeline's features are used if on_transformed=True.")
        raise

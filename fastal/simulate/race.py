"""One repeat of the learning curves: each strategy picks from the same pool, and is scored."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..learner.learner import Learner
from ..learner.model.scaling import fit_scaling, sample_rows
from ..learner.model.softmax import LinearSoftmax
from ..learner.tasks import Classification, Find, Regression
from ..pools import Pool, Rows
from .truth import Truth


class _LinearJudge:
    """Logistic regression on the rows that it has been told."""

    def __init__(self, pool: Pool, truth: Truth) -> None:
        self.pool, self.truth = pool, truth
        self.scaling = fit_scaling(sample_rows(pool)[1])
        self.rows = np.empty(0, np.int64)

    def tell(self, rows: np.ndarray) -> None:
        self.rows = np.union1d(self.rows, rows)
        self.classes, y = np.unique(self.truth.targets[self.rows], return_inverse=True)
        scaled = self.scaling.transform(self.pool.take(self.rows))
        self.model = LinearSoftmax(scaled, y, len(self.classes))

    def predict(self, rows: Rows) -> np.ndarray:
        best = self.model.probabilities(self.scaling.transform(rows)).argmax(axis=1)
        return self.truth.task.labels(self.classes[best], self.truth.classes)

    def doubts(self) -> np.ndarray:
        model, scaling, task = self.model, self.scaling, self.truth.task  # all that Dask is sent
        n_values = len(self.classes) + (0 if scaling.is_sparse else self.pool.n_columns)
        return self.pool.apply(
            lambda rows: task.uncertainty(model.probabilities(scaling.transform(rows)), []),
            n_values,
        )


class _OwnJudge:
    """fastal's own model, on rows that something else may have picked."""

    def __init__(self, pool: Pool, truth: Truth) -> None:
        self.truth = truth
        self.learner = Learner(pool, task=truth.task.name, n_threads=pool.n_threads)
        self.predict = self.learner.predict

    def tell(self, rows: np.ndarray) -> None:
        self.learner.tell(rows, self.truth.answer(rows))

    def doubts(self) -> np.ndarray:
        if isinstance(self.truth.task, Regression):
            low, high = self.learner.predict_interval()
            return high - low
        return self.truth.task.uncertainty(self.learner.predict_proba(), list(self.learner.classes))


def race(
    pool: Pool,
    truth: Truth,
    test: tuple[Rows, Truth],
    n_labels: np.ndarray,
    new_learner: Callable[..., Learner],
    rng: np.random.Generator,
) -> Iterator[dict[str, float]]:
    """Yield each strategy's error once it has each number of labels."""
    is_find, is_linear = isinstance(truth.task, Find), type(truth.task) is Classification
    rival = "margin" if is_linear else "likeliest" if is_find else "uncertainty"
    learner = new_learner(pool, random_state=rng)
    shuffled = rng.permutation(pool.n_rows)
    picks = dict.fromkeys(["fastal", rival, "random"], shuffled[:0])
    judges: dict[str, Any] = {
        name: (_LinearJudge if is_linear else _OwnJudge)(pool, truth) for name in picks
    }
    for total in n_labels.tolist():
        n_before = len(picks[rival])
        free = shuffled[~np.isin(shuffled, picks[rival])]
        if len(set(truth.answer(picks[rival]))) > 1:
            free = free[np.argsort(-judges[rival].doubts()[free], kind="stable")]
        batches = {
            "fastal": _ask(learner, truth, total - n_before),
            rival: free[: total - n_before],
            "random": shuffled[n_before:total],
        }
        for name, batch in batches.items():
            picks[name] = np.append(picks[name], batch)
            judges[name].tell(batch)
        if is_find:
            yield {name: truth.share_missed(rows) for name, rows in picks.items()}
        else:
            models = {**judges, "fastal-own": learner} if is_linear else judges
            yield {name: test[1].error(model.predict(test[0])) for name, model in models.items()}


def _ask(learner: Learner, truth: Truth, n: int) -> np.ndarray:
    """Have ``n`` rows labelled. With a goal, that may take several batches, or fewer rows."""
    rows = np.empty(0, np.int64)
    while len(rows) < n and not learner.done:
        batch = learner.ask(n - len(rows))
        learner.tell(batch, truth.answer(batch))
        rows = np.append(rows, batch)
    return rows

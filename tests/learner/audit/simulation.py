"""Whole runs to a goal, with a stand-in for the model so that hundreds of them are quick.

The certificate must hold whatever the model says, so the stand-in is wrong in ways that a fitted
model seldom is. Its two columns are a row's predicted class and the confidence that it claims.
"""

import numpy as np

import fastal
from fastal.learner import current

N_ROWS, MAX_ERROR = 1000, 0.05


class Opinionated:
    """A trainer that never learns."""

    def __init__(self, pool, task, n_threads, hints=None):
        self.task = task
        guesses, confidence = pool.take(np.arange(pool.n_rows)).T
        second = np.where(guesses > 0, confidence, 1 - confidence)
        self.outputs = np.column_stack([1 - second, second])

    def fit(self, training):
        self.held_out = self.outputs[training.rows]
        return self

    def apply(self, training, function, rows=None, for_labels=False):
        return function(self.outputs if rows is None else self.outputs[rows])

    def batch(self, training, n, free, pending, rng, is_fitted=False):
        return rng.choice(free, min(n, len(free)), replace=False)


def use_stand_in(monkeypatch):
    monkeypatch.setattr(current, "Trainer", Opinionated)


def world(rng, kind, error_rate):
    """Make a pool and its truth, with errors where ``kind`` puts them."""
    guesses = rng.integers(2, size=N_ROWS)
    confidence = (
        np.full(N_ROWS, 0.9999) if kind == "overconfident" else 1 - rng.random(N_ROWS) ** 8 / 2
    )
    chances = {
        "overconfident": np.ones(N_ROWS),
        "backwards": confidence**30,
        "fair": 1 - confidence,
    }[kind]
    wrong = rng.choice(N_ROWS, round(error_rate * N_ROWS), replace=False, p=chances / chances.sum())
    truth = guesses.copy()
    truth[wrong] ^= 1
    return np.column_stack([guesses, confidence]).astype(float), truth


def promptly(learner, truth, rng, X, folder):
    return learner.run(truth.__getitem__, 100)


def skipping(learner, truth, rng, X, folder):
    """Skip a third of the rows that the model has wrong."""
    while not learner.done:
        ids = learner.ask(100)
        is_dodged = (truth[ids] != X[ids, 0]) & (rng.random(len(ids)) < 1 / 3)
        learner.skip(ids[is_dodged])
        learner.tell(ids[~is_dodged], truth[ids[~is_dodged]])
    return learner


def late(learner, truth, rng, X, folder):
    """Hold back the model's mistakes for as long as anything else is asked, and lose some."""
    while not learner.done:
        ids = learner.ask(100)
        ids = ids[truth[ids] == X[ids, 0]] if len(ids) else rng.permutation(learner.pending)[:20]
        learner.tell(ids, truth[ids])
        if rng.random() < 0.2:
            learner.release()
    return learner


def restarting(learner, truth, rng, X, folder):
    """Give up on the first audits, by aiming at something else for a moment."""
    n_restarts = 0
    while not learner.done:
        ids = learner.ask(50)
        learner.tell(ids, truth[ids])
        is_audit = learner.history[-2].kind == "audit"
        if is_audit and n_restarts < 3 and (truth[ids] != X[ids, 0]).sum() > 2:
            goal = learner.summary()["goal"]
            learner.set_goal()
            learner.set_goal(**goal)
            n_restarts += 1
    return learner


def reloading(learner, truth, rng, X, folder):
    path = folder / f"{rng.integers(2**62)}.db"
    while not learner.done:
        ids = learner.ask(200)
        learner.save(path)
        learner = fastal.Learner.load(path, X)
        learner.tell(ids, truth[ids])
    return learner


def flattering(learner, truth, rng, X, folder):
    """Overrule, and then restore, every answer that contradicts the model."""
    while not learner.done:
        ids = learner.ask(100)
        learner.tell(ids, truth[ids])
        learner.tell(ids, X[ids, 0].astype(int))
    ids = learner.labelled[0]
    learner.tell(ids, truth[ids])
    return learner


def reviewed(learner, truth, rng, X, folder):
    """One of two labellers just copies the model, and is doubted after the first batches."""
    for step in range(1000):
        if step == 2:
            learner.review(0, of="copier")
        if step > 2 and learner.done:
            return learner
        ids = learner.ask(50, by="copier")
        learner.tell(ids, X[ids, 0].astype(int), by="copier")
        ids = learner.ask(100, by="careful")
        learner.tell(ids, truth[ids], by="careful")
    raise AssertionError("the run does not end")


SCENARIOS = {
    "an overconfident model": ("overconfident", promptly),
    "a model that is surest where it is wrong": ("backwards", promptly),
    "a calibrated model": ("fair", promptly),
    "skipped answers": ("overconfident", skipping),
    "late and lost answers": ("overconfident", late),
    "failed audits": ("overconfident", restarting),
    "saving and loading": ("overconfident", reloading),
    "rechecking only the model's mistakes": ("overconfident", flattering),
    "a doubted labeller": ("overconfident", reviewed),
}


def error_run(scenario, seed, folder, confidence=0.95):
    """Give the final error and the labels spent. The model starts just too wrong to pass."""
    rng, (kind, behave) = np.random.default_rng(seed), SCENARIOS[scenario]
    X, truth = world(rng, kind, rng.uniform(0.06, 0.09))
    learner = fastal.Learner(X, max_error=MAX_ERROR, confidence=confidence, random_state=seed)
    learner = behave(learner, truth, rng, X, folder)
    return np.mean(learner.predict() != truth), len(learner.labelled[0])


def recall_run(seed, confidence=0.95):
    """Give the final recall and the labels spent, when the model overlooks some of the class."""
    rng, truth = np.random.default_rng(seed), (np.arange(N_ROWS) < 100).astype(int)
    X = np.column_stack([np.arange(N_ROWS) < rng.integers(80, 90), np.full(N_ROWS, 0.999)])
    learner = fastal.Learner(X, find=1, recall=0.9, confidence=confidence, random_state=seed)
    first = np.r_[:75, 990:N_ROWS]
    learner.tell(first, truth[first])
    found = learner.run(truth.__getitem__, 100).labelled[1]
    return found.sum() / truth.sum(), len(found)

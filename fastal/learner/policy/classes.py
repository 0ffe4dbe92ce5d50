"""Batches for classes: set aside what the model is sure of, then diversify over the rest.

A batch has three parts, each of which keeps away from the ones before. A few rows explore. While
labels are few, some serve a linear model, so that the labels teach other models well too. The rest
serve the model that predicts.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from ...pools import Rows
from ...pools.algebra import evenly, stack
from ...threads import serial_blas
from ..model.fitting import Training
from ..model.hints import Hints
from ..model.kernel_ridge import Posterior
from ..model.predictor import Predictor
from ..model.softmax import LinearSoftmax
from .batches import informative
from .explore import N_SURVEYED, explore
from .linear import Beliefs, LinearView, for_linear
from .policy import Policy
from .shortlist import Candidates, read, shortlist, uncertainty

SCAN_WORK, LEAST_SCANNED, SCANNED_PER_PICK = 10**9, 6000, 4
"""A large pool is cut to a fresh sample that takes about so many multiplications to score."""

WHOLE_SCAN = 3
"""A pool is large if it has more than so many times that sample's rows."""

N_LISTED, LISTED_UNTIL, LISTED_PER_PICK = 1000, 500, 2
"""The shortlist's size. Past so many labels it shrinks, as uncertainty outweighs variety."""

N_ANCHORS, NOISE = 256, 5.0
"""So many labels, with this noise, show how far one label's influence reaches."""

LINEAR_SHARE, LINEAR_END = 0.3, 600
"""The linear model's share of a batch, which fades over the last third of so many labels."""

LINEAR_LISTED = 1500
"""The linear model's shortlist is long, as its uncertainties are unreliable."""


@serial_blas
def for_classes(
    policy: Policy,
    model: Predictor,
    training: Training,
    hints: Hints | None,
    n: int,
    free: np.ndarray,
    pending: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Pick ``n`` of the ``free`` rows, away from the ``pending`` ones."""
    n_scanned = max(SCAN_WORK // model.work, LEAST_SCANNED, SCANNED_PER_PICK * n)
    if len(free) > WHOLE_SCAN * n_scanned:
        free = free[np.sort(rng.choice(len(free), n_scanned, replace=False, shuffle=False))]
    batch = _Batch(policy, model, training, hints, free, pending, rng)
    batch.explore(n)
    fade = np.clip(3 * (1 - len(training.rows) / LINEAR_END), 0, 1)
    n_linear = int(LINEAR_SHARE * fade * (n - len(batch.picks)) + rng.random())
    if n_linear:
        batch.serve_linear_model(n_linear)
    if len(batch.picks) < n:
        batch.serve_model(n - len(batch.picks))
    return batch.picks[::-1]


class _Batch:
    """A batch in the making. Its ``picks`` count as pending."""

    def __init__(
        self,
        policy: Policy,
        model: Predictor,
        training: Training,
        hints: Hints | None,
        free: np.ndarray,
        pending: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        self.policy, self.model, self.hints, self.rng = policy, model, hints, rng
        self.pool, self.scaling = policy.pool, policy.scaling
        self.free, self.pending, self.picks = free, pending, free[:0]
        self.y, self.taken = training.targets, self.pool.take(np.r_[training.rows, pending])
        self.known = self.scaling.transform(self.taken)
        self.surveyed = rng.choice(free, min(len(free), N_SURVEYED), replace=False)
        self.survey = self.scaling.transform(read(self.pool, self.surveyed)[0])
        self.view = LinearView(self.scaling, self.survey)

    def explore(self, n: int) -> None:
        self._add(self.surveyed[explore(self.view, self.survey, self.known, n, self.rng)])

    def serve_linear_model(self, n: int) -> None:
        view, n_classes = self.view, len(self.model.classes)
        labelled = view.transform(self.known[: len(self.y)])
        linear = LinearSoftmax(labelled, self.y, n_classes)
        n_values = n_classes + (0 if self.scaling.is_sparse else self.pool.n_columns)
        measure = partial(_linear_uncertainties, view, linear)
        uncertainties = self.pool.subset(self.free).apply(measure, n_values)
        listed, rows, second_opinion = self._shortlist(uncertainties, n, LINEAR_LISTED)
        rows = view.transform(rows)
        probabilities = linear.probabilities(rows)
        picks = for_linear(
            Beliefs(rows, probabilities),
            uncertainty(probabilities),
            second_opinion,
            Beliefs(labelled, linear.probabilities(labelled)),
            self.y,
            listed.counts,
            n,
            self.policy.n_threads,
        )
        self._add(listed.positions[picks])

    def serve_model(self, n: int) -> None:
        size = int(N_LISTED * min(1, LISTED_UNTIL / len(self.y)))
        listed, rows, probabilities = self._shortlist(self._apply(uncertainty, self.free), n, size)
        metric = self.model.metric
        anchors = metric.transform(self.known[evenly(len(self.y), N_ANCHORS)])
        picks = informative(
            metric.transform(rows),
            uncertainty(probabilities),
            probabilities,
            Posterior.given(anchors, NOISE),
            listed.counts,
            n,
            self.policy.n_threads,
        )
        self.picks = np.r_[self.picks, listed.positions[picks[::-1]]]

    def _shortlist(
        self, uncertainties: np.ndarray, n: int, size: int
    ) -> tuple[Candidates, Rows, np.ndarray]:
        """List candidates, and give the pending and then the listed rows, with probabilities."""
        size = max(size, LISTED_PER_PICK * n)
        listed = shortlist(
            self.pool, self.scaling, self.free, uncertainties, self.taken, n, size, self.rng
        )
        positions, back = np.unique(np.r_[self.pending, listed.positions], return_inverse=True)
        rows = stack([self.known[len(self.y) :], listed.rows])
        return listed, rows, self._apply(np.asarray, positions)[back]

    def _apply(self, function: Callable[[np.ndarray], np.ndarray], rows: np.ndarray) -> np.ndarray:
        hints = None if self.hints is None else self.hints.subset(rows)
        return self.model.apply(self.pool.subset(rows), function, hints)

    def _add(self, picks: np.ndarray) -> None:
        if len(picks):
            raw = self.pool.take(picks)
            self.picks, self.pending = np.r_[self.picks, picks[::-1]], np.r_[self.pending, picks]
            self.free = self.free[~np.isin(self.free, picks)]
            self.taken = stack([self.taken, raw])
            self.known = stack([self.known, self.scaling.transform(raw)])


def _linear_uncertainties(view: LinearView, model: LinearSoftmax, rows: Rows) -> np.ndarray:
    return uncertainty(model.probabilities(view.transform(view.scaling.transform(rows))))

"""What a sample of the pool teaches without labels: its neighbourhoods, and its dense regions."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import sparse

from ...pools import Rows
from ...pools.algebra import inner, squared_lengths, stack
from ...threads import map_threads
from .kernel_ridge import fit_ridges, kernel
from .predictor import Predictor
from .scaling import Scaling

N_NEIGHBOURS = 9
"""A row is averaged with so many of the sample's rows, and so is each of those."""

OWN_SHARE, NEIGHBOUR_PENALTY = 0.5, 6.0
"""A row's own weight beside its neighbourhood's, and the penalty of a ridge on such averages."""

CHUNK = 256
"""So many rows' distances to the sample are held at once."""

STUDENT_LANDMARKS, STUDENT_PENALTY = 400, 12.0
"""The student is stiffer than its teacher, which moves boundaries out of dense regions."""

STUDENT_SHARE, MOST_TAUGHT = 0.55, 1000
"""The student's share of a score starts at the first, and is gone by so many labels."""

NEIGHBOUR_GAIN = 0.5
"""Only the student carries the neighbourhoods to new rows, so it gets this much of their weight."""

LEAST_GUESSED = 3
"""A class with so few rows in the sample would be smoothed away, so its student's share halves."""


class PoolSample:
    """Rows from all over the pool: their ``positions``, and the rows as ``scaling`` maps them."""

    def __init__(
        self, positions: np.ndarray, raw: Rows, scaling: Scaling, n_threads: int | None
    ) -> None:
        self.n_threads = n_threads
        self.positions, self.scaling, self.rows = positions, scaling, scaling.transform(raw)

    @cached_property
    def _graph(self) -> Rows:
        return self._neighbours(self.rows)

    @cached_property
    def _averaged(self) -> np.ndarray:
        return self._graph @ self.rows

    @cached_property
    def _smoothed(self) -> tuple[Rows, float]:
        rows = self._graph @ self._averaged + OWN_SHARE * self.rows
        length = float(np.sqrt(squared_lengths(rows).mean())) or 1.0
        return rows / length, length

    def can_teach(self, n_labels: int) -> bool:
        """Tell whether labels are so few that the sample adds to them."""
        return n_labels < min(MOST_TAUGHT, len(self.positions) / 2)

    def fit_neighbourhoods(
        self, rows: np.ndarray, responses: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Fit a ridge to scaled rows that are averaged with their neighbours, to tighten clusters.

        Gives those rows' leave-one-out scores, and the sample's scores.
        """
        own, length = self._smoothed
        rows = (self._neighbours(rows) @ self._averaged + OWN_SHARE * rows) / length
        every = np.arange(len(rows))
        _, [ridge] = fit_ridges(rows, responses, [NEIGHBOUR_PENALTY], len(rows), every)
        return ridge.held_out, kernel(own, rows) @ ridge.weights

    def _neighbours(self, rows: np.ndarray) -> Rows:
        """Make the matrix that averages each row's nearest rows in the sample."""
        size, halves = min(N_NEIGHBOURS, len(self.rows)), squared_lengths(self.rows) / 2

        def nearest_to(start: int) -> np.ndarray:
            distances = halves - inner(rows[start : start + CHUNK], self.rows)
            return np.argpartition(distances, size - 1)[:, :size].copy()

        nearest = np.vstack(map_threads(nearest_to, range(0, len(rows), CHUNK), self.n_threads))
        starts = np.arange(0, nearest.size + 1, size)
        entries = np.full(nearest.size, 1 / size, np.float32), nearest.ravel(), starts
        return sparse.csr_array(entries, (len(rows), len(halves)))


def self_trained(
    model: Predictor,
    sample: PoolSample,
    guesses: np.ndarray,
    n_labels: int,
    neighbour_weight: float,
) -> Predictor:
    """Average a classifier with a student of the ``guesses`` at the sample's classes.

    The guesses heed neighbourhoods and hints, which the student so passes on to new rows. The
    model's own members have what is left of 1 after ``neighbour_weight``.
    """
    n_classes, mapped = len(model.classes), model.metric.transform(sample.rows)
    responses = model.task.responses(guesses, n_classes)
    landmarks, [student] = fit_ridges(
        mapped, responses, [STUDENT_PENALTY], STUDENT_LANDMARKS, np.arange(0)
    )
    kept = 1 - STUDENT_SHARE * (1 - n_labels / MOST_TAUGHT)
    kept *= (1 - NEIGHBOUR_GAIN * neighbour_weight) / (1 + model.hint_weight)
    counts = np.bincount(guesses, minlength=n_classes).astype(np.float32)
    shares = (1 - kept) * counts / (counts + LEAST_GUESSED)
    own, forest = (1 - shares) / (1 - neighbour_weight), model.forest
    return replace(
        model,
        landmarks=stack([model.landmarks, landmarks]),
        weights=np.vstack([model.weights * own, student.weights * shares]),
        slopes=None if model.slopes is None else model.slopes * own,
        forest=forest and replace(forest, values=forest.values * own),
    )

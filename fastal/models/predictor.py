"""The budgeted learner's own classifier."""

import numpy as np

from ..pools import Rows
from ..threads import serial_blas
from .kernel_ridge import KernelRidge
from .space import Space
from .warp import Warp

LANDMARKS = 2000
_BEST = np.dtype([("code", np.int16), ("probability", np.float32)])


class Predictor:
    """A kernel classifier from raw rows to the classes that ``codes`` lists."""

    @serial_blas
    def __init__(self, space: Space, rows: Rows, y: np.ndarray, codes: list[int]) -> None:
        self.space, self.codes = space.without_sample(), codes
        self.warp = Warp(space, space.straight(rows)[0], y)
        unlabelled = self.warp(space.glimpse)
        self.model = KernelRidge(self._view(rows), y, len(codes), LANDMARKS, unlabelled)
        self.width = (
            len(self.model.weights) + len(codes) + (0 if space.is_sparse else rows.shape[1])
        )

    def _view(self, rows: Rows) -> Rows:
        return self.warp(self.space.straight(rows)[0])

    def probabilities(self, rows: Rows) -> np.ndarray:
        """Predict each class's probability for each row."""
        return self.model.probabilities(self._view(rows))

    def best(self, rows: Rows) -> np.ndarray:
        """Record the "code" and the "probability" of each row's likeliest class."""
        probabilities = self.probabilities(rows)
        best = np.empty(len(probabilities), _BEST)
        best["code"] = np.take(self.codes, probabilities.argmax(axis=1))
        best["probability"] = probabilities.max(axis=1)
        return best

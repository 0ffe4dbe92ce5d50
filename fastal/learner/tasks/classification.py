"""One class a row."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from ..._native.classify import top_two_gaps
from ...errors import FastalError
from ...history.values import as_array, is_missing
from .base import LEAST_UNCERTAINTY, MOST_CALIBRATED, Task


def softmax(logits: np.ndarray) -> np.ndarray:
    """Turn each row of logits into probabilities, in place."""
    logits -= logits.max(axis=1, keepdims=True)
    # The floor keeps float32 clear of subnormal numbers, which are slow.
    np.exp(np.maximum(logits, -40, out=logits), out=logits)
    logits /= logits.sum(axis=1, keepdims=True)
    return logits


def usual_sharpness(n_classes: int) -> float:
    """Give the factor that turned scores into good logits on the sets that we tuned on."""
    return 2 + 3 * float(np.log(n_classes))


class Classification(Task):
    """Targets are class numbers, and outputs are each class's probability."""

    name = "classification"

    def targets(self, labels: list[Any], classes: list[Any]) -> np.ndarray:
        numbers = {label: number for number, label in enumerate(classes)}
        return np.array([numbers.get(label, -1) for label in labels], np.int16)

    def labels(self, targets: np.ndarray, classes: list[Any]) -> np.ndarray:
        return as_array(classes)[targets]

    def decide(self, outputs: np.ndarray) -> np.ndarray:
        return outputs.argmax(axis=1).astype(np.int16)

    def loss(self, predicted: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return (predicted != targets).astype(float)

    def expected_loss(self, predicted: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        return 1 - outputs[np.arange(len(outputs)), predicted]

    def responses(self, targets: np.ndarray, n_classes: int) -> np.ndarray:
        return np.eye(n_classes, dtype=np.float32)[targets] - 1 / n_classes

    def calibrate(self, scores: np.ndarray, variances: Any, targets: np.ndarray) -> np.ndarray:
        """Find the factor that best turns scores into logits, under a log-normal prior."""
        step, logs = len(targets) // MOST_CALIBRATED + 1, np.linspace(-1.5, 1.5, 21)
        scores, y = scores[::step], targets[::step]
        factors = (usual_sharpness(scores.shape[1]) * np.exp(logs)).astype(np.float32)
        fits = [np.log(softmax(factor * scores)[np.arange(len(y)), y]).sum() for factor in factors]
        return factors[[np.argmax(fits - 2 * logs**2)]]

    def outputs(self, scores: np.ndarray, variances: Any, calibration: np.ndarray) -> np.ndarray:
        return softmax(scores * calibration)

    def uncertainty(self, outputs: np.ndarray, classes: list[Any]) -> np.ndarray:
        """Compute 1 - margin: one minus the gap between each row's two likeliest classes."""
        return np.maximum(1 - top_two_gaps(outputs), LEAST_UNCERTAINTY)


class Find(Classification):
    """Classification in which people are to see every row of one class, the ``target``."""

    def __init__(self, target: Any) -> None:
        target = target.item() if isinstance(target, np.generic) else target
        if not isinstance(target, Hashable) or is_missing(target):
            raise FastalError(f"find must name one class, not {target!r}")
        self.target = target

    def chance(self, outputs: np.ndarray, classes: list[Any]) -> np.ndarray:
        """Give each row's probability of being wanted, which is 0 until one has been seen."""
        if self.target not in classes:
            return np.zeros(len(outputs), outputs.dtype)
        return outputs[:, classes.index(self.target)]

    def uncertainty(self, outputs: np.ndarray, classes: list[Any]) -> np.ndarray:
        return np.maximum(self.chance(outputs, classes), np.finfo(np.float32).tiny)

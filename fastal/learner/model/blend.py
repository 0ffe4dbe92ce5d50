"""Weights for a blend's members, from their scores for labels that they did not see."""

from typing import NamedTuple

import numpy as np

from ...pools.algebra import evenly
from ..tasks.base import MOST_CALIBRATED
from ..tasks.classification import softmax, usual_sharpness

PRIOR_SPREAD = 0.2
"""A weight's prior standard deviation. It is tight, as asked rows are hard and so noisy judges."""

N_STEPS, LONGEST_STEP, LEAST_STEP = 10, 0.4, 0.01
"""Newton's steps. Far from the optimum the softmax is flat, and a full one would overshoot."""


class Member(NamedTuple):
    """A model's scores for rows that it did not see, and its weight's prior mean and spread."""

    held_out: np.ndarray
    prior: float
    spread: float = PRIOR_SPREAD


def blend_weights(members: list[Member], responses: np.ndarray, are_classes: bool) -> np.ndarray:
    """Find the most probable weights that are not negative.

    For classes, the weighted sum gives logits, once it is multiplied by the usual sharpness.
    Otherwise it gives the responses, with Gaussian noise.
    """
    kept = evenly(len(responses), MOST_CALIBRATED)
    scores, responses = np.array([member.held_out[kept] for member in members]), responses[kept]
    prior, spreads = np.array([member[1:] for member in members]).T
    weights, precision = prior.copy(), np.diag(1 / spreads**2)
    sharpness = usual_sharpness(max(responses.shape[1], 1))
    flat = scores.reshape(len(scores), -1)
    for _ in range(N_STEPS):
        blended = np.tensordot(weights.astype(np.float32), scores, 1)
        if are_classes:
            chances = softmax(np.float32(sharpness) * blended)
            errors = chances - (responses == responses.max(axis=1, keepdims=True))
            means = np.einsum("mik,ik->mi", scores, chances)
            gradient = sharpness * (flat @ errors.ravel())
            curvature = sharpness**2 * ((flat * chances.ravel()) @ flat.T - means @ means.T)
        else:
            errors = (blended - responses).ravel()
            noise = (errors @ errors + 1e-6) / max(len(errors), 1)
            gradient, curvature = flat @ errors / noise, flat @ flat.T / noise
        step = _bounded_step(
            gradient + precision @ (weights - prior), curvature + precision, weights
        )
        weights += step * min(1, LONGEST_STEP / (np.abs(step).max() + 1e-9))
        if np.abs(step).max() < LEAST_STEP:
            break
    return weights


def _bounded_step(gradient: np.ndarray, curvature: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Take Newton's step, holding at zero each weight that it would make negative."""
    is_free = np.ones(len(weights), bool)
    while True:
        step = np.where(is_free, 0, -weights)
        pull = (gradient + curvature @ step)[is_free]
        step[is_free] = -np.linalg.lstsq(curvature[np.ix_(is_free, is_free)], pull)[0]
        if (weights + step).min() >= 0:
            return step
        is_free[np.argmin(weights + step)] = False

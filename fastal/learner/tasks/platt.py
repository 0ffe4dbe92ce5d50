"""Platt scaling: logistic regression of outcomes on one score, with a normal prior."""

import numpy as np


def sigmoid(logits: np.ndarray) -> np.ndarray:
    """Compute 1 / (1 + exp(-x)), without overflow or SciPy."""
    return (1 + np.tanh(logits / 2)) / 2


def fit_platt(
    scores: np.ndarray,
    outcomes: np.ndarray,
    prior: np.ndarray,
    precisions: np.ndarray,
    n_steps: int,
    longest_step: np.ndarray | float = 1.0,
    weights: np.ndarray | float = 1.0,
) -> np.ndarray:
    """Fit a slope and an intercept to each row of ``scores``, by Newton's method from ``prior``.

    Steps are capped, as the loss is flat far from its minimum and a whole one would overshoot.
    """
    inputs, fitted = np.stack([scores, np.ones_like(scores)], axis=1), prior.copy()
    for _ in range(n_steps):
        chances = sigmoid((fitted[:, None] @ inputs)[:, 0])
        gradient = (inputs @ (weights * (chances - outcomes))[..., None])[..., 0]
        gradient += (fitted - prior) * precisions
        hessian = (inputs * (weights * chances * (1 - chances))[:, None]) @ inputs.mT
        step = np.linalg.solve(hessian + np.diag(precisions), gradient[..., None])[..., 0]
        fitted -= step / np.abs(step / longest_step).max(axis=1, keepdims=True).clip(1)
    return fitted

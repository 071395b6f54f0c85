"""Confidence that means what it says: a logistic fit of right and wrong answers."""

import numpy as np
from numpy.typing import NDArray

from cgrjax.arrays import Floats


def sigmoid(logits: Floats) -> Floats:
    return (1 + np.tanh(logits / 2)) / 2


def fit_logistic(evidence: Floats, right: NDArray[np.bool_], prior: Floats, spread: Floats) -> Floats:
    """The most probable weights [d] for evidence [n, d], under a normal prior with means and deviations [d].

    The prior keeps them finite when no answer is wrong, and sensible when there are few answers.
    """

    def cost(weights: Floats) -> float:
        logits = evidence @ weights
        return (np.logaddexp(0, logits) - right * logits).sum() + np.square((weights - prior) / spread).sum() / 2

    weights = prior
    for _ in range(100):
        chances = sigmoid(evidence @ weights)
        gradient = (chances - right) @ evidence + (weights - prior) / spread**2
        step = np.linalg.solve(evidence.T * (chances * (1 - chances)) @ evidence + np.diag(spread**-2), gradient)
        while cost(weights - step) > cost(weights):
            step /= 2
        weights = weights - step
        if np.abs(step).max() < 1e-5:
            break
    return weights

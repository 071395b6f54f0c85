"""Confidence that means what it says: a logistic fit of right and wrong answers, and the error that is left."""

import numpy as np
from numpy.typing import NDArray

from cgrjax.arrays import Floats

NUM_BINS = 10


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


def calibration_bins(confidence: Floats, right: NDArray[np.bool_]) -> list[tuple[float, int, float, float]]:
    """(lower edge, answers, mean confidence, share right) for each tenth of the scale that holds an answer."""
    bins = np.minimum((confidence * NUM_BINS).astype(int), NUM_BINS - 1)
    members = ((number, bins == number) for number in np.unique(bins).tolist())
    return [(b / NUM_BINS, int(m.sum()), float(confidence[m].mean()), float(right[m].mean())) for b, m in members]


def calibration_error(confidence: Floats, right: NDArray[np.bool_]) -> float:
    """Expected calibration error: the mean gap between a bin's confidence and its share of right answers.

    >>> round(calibration_error(np.array([0.95, 0.95, 0.5, 0.5]), np.array([True, True, True, False])), 3)
    0.025
    """
    gaps = sum(count * abs(claimed - true) for _, count, claimed, true in calibration_bins(confidence, right))
    return gaps / max(len(right), 1)

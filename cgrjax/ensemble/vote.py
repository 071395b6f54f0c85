"""The members number their clusters as they like. Match them to each other, never to labels, and vote."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from cgrjax.maths.kmeans import Floats


def match_members(probabilities: Floats) -> NDArray[np.intp]:
    """Column orders [members, K] that line tables [members, n, K] up with the member that most agree with."""
    overlaps = [[reference.T @ other for other in probabilities] for reference in probabilities]
    orders = np.array([[linear_sum_assignment(table, maximize=True)[1] for table in row] for row in overlaps])
    agreement = np.take_along_axis(np.array(overlaps), orders[..., None], axis=3).sum(axis=(1, 2, 3))
    return orders[agreement.argmax()]


def soft_vote(probabilities: Floats, orders: NDArray[np.intp]) -> Floats:
    """The mean [n, K] of the members' tables [members, n, K], each in its column order [members, K]."""
    return np.take_along_axis(probabilities, orders[:, None, :], axis=2).mean(axis=0)

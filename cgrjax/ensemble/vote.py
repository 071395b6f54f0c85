"""The members number their clusters as they like. Match them to each other, never to labels, and vote."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import softmax

from cgrjax.arrays import Floats, Ints
from cgrjax.maths.groups import one_hot
from cgrjax.maths.points import kmeans, squared_distances

MOST_FOLLOWED = 256


def match_members(probabilities: Floats) -> Ints:
    """Column orders [members, K] that line tables [members, n, K] up with the member that most agree with."""
    overlaps = [[reference.T @ other for other in probabilities] for reference in probabilities]
    orders = np.array([[linear_sum_assignment(table, maximize=True)[1] for table in row] for row in overlaps])
    agreement = np.take_along_axis(np.array(overlaps), orders[..., None], axis=3).sum(axis=(1, 2, 3))
    return orders[agreement.argmax()]


def soft_vote(probabilities: Floats, orders: Ints) -> Floats:
    """The mean [n, K] of the members' tables [members, n, K], each in its column order [members, K]."""
    return np.take_along_axis(probabilities, orders[:, None, :], axis=2).mean(axis=0)


def hard_vote(probabilities: Floats, orders: Ints) -> Floats:
    """The share of the members [n, K] that put each sequence in each cluster."""
    return soft_vote(one_hot(probabilities.argmax(axis=2), probabilities.shape[2]), orders)


def kmeans_vote(rng: np.random.Generator, probabilities: Floats) -> Floats:
    """iDeLUCS's vote, which needs no matching: k-means on the members' joined one-hot answers.

    The result [n, K or fewer] weighs each centre by its inverse squared distance.
    """
    answers = np.hstack(list(one_hot(probabilities.argmax(axis=2), probabilities.shape[2])))
    num_clusters = min(probabilities.shape[2], len(np.unique(answers, axis=0)))  # equal answers stay together
    nearness = 1 / np.maximum(squared_distances(answers, kmeans(rng, answers, num_clusters).centres), 1e-12)
    return nearness / nearness.sum(axis=1, keepdims=True)


def followed_rows(n: int, most: int = MOST_FOLLOWED) -> slice:
    """A few of n rows, evenly spread."""
    return slice(0, n, -(-n // min(most, MOST_FOLLOWED)))


def follow(snapshots: Floats, probabilities: Floats, groups: Ints) -> Floats:
    """The members' mean probabilities [points, rows, groups], from their logits [members, points, rows, K].

    Each output counts for the group [n] that it stands for most in the end, by `probabilities` [members, n, K].
    """
    overlaps = probabilities.swapaxes(1, 2) @ one_hot(groups, groups.max() + 1)
    return (softmax(snapshots, axis=3) @ one_hot(overlaps.argmax(axis=2), groups.max() + 1)[:, None]).mean(axis=0)


def renumber_like(groups: Ints, reference: Ints) -> Ints:
    """Groups [n] under the numbers of their one-to-one best matches in `reference` [n]; -1 for those left over.

    >>> renumber_like(np.array([0, 0, 1, 1, 2]), np.array([1, 1, 0, 0, 0])).tolist()
    [1, 1, 0, 0, -1]
    """
    overlaps = one_hot(groups, groups.max() + 1).T @ one_hot(reference, reference.max() + 1)
    own, matched = linear_sum_assignment(overlaps, maximize=True)
    numbers = np.full(len(overlaps) + 1, -1)  # the last is for group -1
    numbers[own] = matched
    return numbers[groups]

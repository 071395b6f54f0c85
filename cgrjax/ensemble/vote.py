"""The members number their clusters as they like. Match them to each other, never to labels, and vote."""

from typing import Any, NamedTuple

import numpy as np

from cgrjax.arrays import Floats, Ints
from cgrjax.maths.groups import one_hot
from cgrjax.maths.points import kmeans, squared_distances


class Networks(NamedTuple):
    """The trained members of one ensemble, and what each makes of n sequences."""

    variables: Any
    """Flax's variables, as NumPy arrays [members, ...]."""
    losses: Floats
    """[members, steps]"""
    embeddings: Floats
    """[members, n, dimensions]"""
    probabilities: Floats
    """[members, n, K], each member in its own numbering."""


class Grouping(NamedTuple):
    """A clustering method's answer for the n sequences that it was given."""

    groups: Ints
    """[n], from 0; -1 for a sequence that fits no group."""
    confidence: Floats
    """[n], from 0 to 1."""
    networks: Networks | None = None

    @classmethod
    def most_voted(cls, votes: Floats) -> "Grouping":
        """From each sequence's votes [n, K]. A tie goes to the lowest cluster."""
        return cls(votes.argmax(axis=1), votes.max(axis=1))

    def stability(self) -> Floats:
        """[K]: the mean Jaccard overlap of each group with the members' versions of it."""
        assert self.networks
        answers = np.array([renumber_like(own, self.groups) for own in self.networks.probabilities.argmax(axis=2)])
        overlaps = []
        for group in range(self.groups.max() + 1):
            voted = self.groups == group
            own = answers == group
            overlaps.append(((voted & own).sum(axis=1) / np.maximum((voted | own).sum(axis=1), 1)).mean())
        return np.array(overlaps)

    def without_empty_groups(self) -> "Grouping":
        used = np.unique(self.groups[self.groups >= 0])
        return self._replace(groups=np.where(self.groups >= 0, np.searchsorted(used, self.groups), -1))


def best_matching(overlaps: Floats) -> tuple[Ints, Ints]:
    """The rows and the columns of a table, paired one to one so that their cells have the largest sum."""
    from scipy.optimize import linear_sum_assignment  # slow to load, and only networks and sweeps need it

    return linear_sum_assignment(overlaps, maximize=True)


def match_members(probabilities: Floats) -> Ints:
    """Column orders [members, K] that line tables [members, n, K] up with the member that most agree with."""
    overlaps = [[reference.T @ other for other in probabilities] for reference in probabilities]
    orders = np.array([[best_matching(table)[1] for table in row] for row in overlaps])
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


def renumber_like(groups: Ints, reference: Ints) -> Ints:
    """Groups [n] under the numbers of their one-to-one best matches in `reference` [n]; -1 for those left over.

    >>> renumber_like(np.array([0, 0, 1, 1, 2]), np.array([1, 1, 0, 0, 0])).tolist()
    [1, 1, 0, 0, -1]
    """
    overlaps = one_hot(groups, groups.max() + 1).T @ one_hot(reference, reference.max() + 1)
    own, matched = best_matching(overlaps)
    numbers = np.full(len(overlaps) + 1, -1)  # the last is for group -1
    numbers[own] = matched
    return numbers[groups]

"""What several trees of the same leaves agree on."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from cgrjax.arrays import Floats
from cgrjax.maths.linkage import Linkage, count_together

TIE_BREAK = 0.05
"""The weight of the trees' mean beside their median, which alone has many ties."""


def majority_distances(trees: Sequence[Linkage]) -> Floats:
    """Distances [n, n] by which, at every number of groups, two leaves stay together if most trees keep them so."""
    n = trees[0].num_leaves
    levels = [tree.shared_levels() for tree in trees]
    distances = _median_distance(levels, n)
    # A leaf that each tree puts in another group is with no one by the majority. It must not take a group for that.
    for own in levels:
        np.fill_diagonal(own, 1)
    joined = _median_distance([own.max(axis=1) for own in levels], n)
    nearest = (distances + np.diag(np.full(n, np.inf, np.float32))).min(axis=1)
    pull = (nearest - joined).clip(0, n)[:, None] * np.exp(-2 * (distances - nearest[:, None]).clip(0))
    return (distances - np.maximum(pull, pull.T)).clip(0)


def _median_distance(levels: Sequence[NDArray[np.uint16]], num_leaves: int) -> Floats:
    """The median over the trees of log(leaves / level), with a little of its mean."""
    ranked = list(levels)
    # Sorting whole arrays pair by pair is far faster than NumPy's median along a short axis.
    for last in range(len(ranked) - 1, len(ranked) // 2 - 1, -1):
        for place in range(last):
            pair = ranked[place], ranked[last]
            ranked[place] = np.minimum(*pair)
            ranked[last] = np.maximum(*pair)
    distances = np.log(np.float32(num_leaves) / ranked[len(ranked) // 2])
    for own in levels:
        distances += np.float32(TIE_BREAK / len(levels)) * np.log(np.float32(num_leaves) / own)
    return distances


def branch_support(tree: Linkage, trees: Sequence[Linkage]) -> Floats:
    """For each node [2n - 1], the share of `trees` that have a node with just the same leaves."""
    # The sum of its leaves' random numbers identifies a node.
    numbers = np.random.default_rng(0).integers(2**63, size=tree.num_leaves, dtype=np.uint64)
    nodes = tree.totals(numbers)
    return np.mean([np.isin(nodes, other.totals(numbers)) for other in trees], axis=0)


def agreement_by_level(tree: Linkage, trees: Sequence[Linkage], weights: Floats) -> Floats:
    """For 1 to n groups [n]: of the pairs that `tree` or one of `trees` keeps together, the share that both do."""
    n = tree.num_leaves
    pair_weights = np.outer(weights, weights).ravel()
    own = tree.shared_levels()
    shares = []
    for other in trees:
        theirs = other.shared_levels()
        in_both = count_together(np.minimum(own, theirs), n, pair_weights)
        in_either = count_together(np.maximum(own, theirs), n, pair_weights)
        shares.append(in_both / in_either)
    return np.mean(shares, axis=0)

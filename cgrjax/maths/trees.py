"""Trees with branch lengths, built from distances."""

from typing import NamedTuple

import numpy as np

from cgrjax.arrays import Floats, Ints
from cgrjax.maths.linkage import Linkage, agglomerate


class Tree(NamedTuple):
    """The leaves are nodes 0 to n - 1. A node comes before its parent, so the root is last."""

    parents: Ints
    """[nodes]; -1 for the root."""
    lengths: Floats
    """[nodes]: the length of the branch above each node."""
    support: Floats | None = None
    """[nodes], from 0 to 1. That of a leaf means nothing."""

    def above(self, tops: Ints) -> "Tree":
        """The part above these nodes, which become its leaves. Their branches take in the depth below them."""
        depths = np.zeros(len(self.parents))
        for node, parent in enumerate(self.parents[:-1].tolist()):
            depths[parent] = depths[node] + self.lengths[node]
        nodes = np.append(tops, np.arange(len(self.parents))[len(self.parents) + 1 - len(tops) :])
        numbers = np.full(len(self.parents) + 1, -1)  # the last is for the root's parent
        numbers[nodes] = np.arange(len(nodes))
        lengths = self.lengths[nodes] + depths[nodes] * (np.arange(len(nodes)) < len(tops))
        return Tree(numbers[self.parents[nodes]], lengths)


def star(num_leaves: int, length: float) -> Tree:
    return Tree(np.append(np.full(num_leaves, num_leaves), -1), np.append(np.full(num_leaves, length), 0))


def attach_leaves(tree: Tree, nodes: Ints, lengths: Floats) -> Tree:
    """A tree of n new leaves, which hang from these nodes [n] by these lengths [n].

    Each old leaf must get one or more. One that gets a single leaf is replaced by it.
    """
    n = len(nodes)
    is_leaf = ~np.isin(np.arange(len(tree.parents)), tree.parents)
    replaced = is_leaf & (np.bincount(nodes, minlength=len(tree.parents)) == 1)
    numbers = np.append(n + np.cumsum(~replaced) - 1, -1)  # the last is for the root's parent
    parents = np.where(replaced[nodes], tree.parents[nodes], nodes)
    support = None if tree.support is None else np.append(np.full(n, np.nan), tree.support[~replaced])
    return Tree(
        numbers[np.append(parents, tree.parents[~replaced])],
        np.append(lengths + replaced[nodes] * tree.lengths[nodes], tree.lengths[~replaced]),
        support,
    )


def from_linkage(linkage: Linkage, distances: Floats) -> Tree:
    """The path between two leaves is as long as the distance [n - 1] of their join, or of a further one below it."""
    n = linkage.num_leaves
    parents = np.full(2 * n - 1, -1)
    parents[linkage.children] = np.arange(n, 2 * n - 1)[:, None]
    heights = [0.0] * n
    for (first, second), distance in zip(linkage.children.tolist(), distances.tolist(), strict=True):
        heights.append(max(distance / 2, heights[first], heights[second]))
    return Tree(parents, np.take(heights, parents) - heights)


def upgma(distances: Floats) -> Tree:
    """Average linkage on distances [n, n]."""
    linkage = agglomerate(np.asarray(distances, float))
    return from_linkage(linkage, linkage.costs)


def neighbour_joining(distances: Floats) -> Tree:
    """Saitou and Nei (1987) on distances [n, n]. The root halves the last branch; a negative length becomes 0."""
    n = len(distances)
    left, nodes = np.array(distances, float), np.arange(n)
    parents, lengths = np.full(2 * n - 1, -1), np.zeros(2 * n - 1)
    for parent in range(n, 2 * n - 1):
        spread = left.sum(axis=1) / max(len(left) - 2, 1)
        criterion = left - spread - spread[:, None]
        np.fill_diagonal(criterion, np.inf)
        i, j = sorted(divmod(int(criterion.argmin()), len(left)))
        first = np.clip((left[i, j] + spread[i] - spread[j]) / 2, 0, max(left[i, j], 0))
        parents[nodes[[i, j]]], lengths[nodes[[i, j]]] = parent, (first, max(left[i, j] - first, 0))
        left[i] = left[:, i] = (left[i] + left[j] - left[i, j]) / 2
        nodes[i] = parent
        # The last row takes the place of j, so that the matrix shrinks without a copy.
        left[j], nodes[j] = left[-1], nodes[-1]
        left[:, j] = left[:, -1]
        left, nodes = left[:-1, :-1], nodes[:-1]
    return Tree(parents, lengths)

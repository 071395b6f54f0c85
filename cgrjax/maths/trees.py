"""Trees with branch lengths, built from distances."""

from typing import NamedTuple

import numpy as np

from cgrjax.arrays import Floats, Ints


class Tree(NamedTuple):
    """The leaves are nodes 0 to n - 1. A node comes before its parent, so the root is last."""

    parents: Ints
    """[nodes]; -1 for the root."""
    lengths: Floats
    """[nodes]: the length of the branch above each node."""


def from_linkage(linkage: Floats) -> Tree:
    """The tree of a SciPy linkage [n - 1, 4]. The path between two leaves is as long as the distance of their merge."""
    n = len(linkage) + 1
    parents = np.full(2 * n - 1, -1)
    parents[linkage[:, :2].astype(int)] = np.arange(n, 2 * n - 1)[:, None]
    heights = np.append(np.zeros(n), linkage[:, 2] / 2)
    return Tree(parents, np.maximum(heights[parents] - heights, 0))


def upgma(distances: Floats) -> Tree:
    """Average linkage on distances [n, n], by a chain of nearest neighbours. Importing SciPy's would take longer."""
    n = len(distances)
    left, nodes, sizes = np.array(distances, float), np.arange(n), np.ones(n)
    np.fill_diagonal(left, np.inf)
    linkage, chain = np.zeros((n - 1, 4)), [0]
    for step in range(n - 1):
        while len(chain) < 2 or left[chain[-1]].min() < left[chain[-1], chain[-2]]:
            chain.append(int(left[chain[-1]].argmin()))
        i, j = chain.pop(), chain.pop()
        linkage[step] = nodes[i], nodes[j], left[i, j], sizes[i] + sizes[j]
        left[i] = left[:, i] = (sizes[i] * left[i] + sizes[j] * left[j]) / linkage[step, 3]
        left[j] = left[:, j] = np.inf
        nodes[i], sizes[i], chain = n + step, linkage[step, 3], chain or [i]
    return from_linkage(linkage)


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

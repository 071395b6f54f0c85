"""Merge small pieces into clusters, and judge the result without labels."""

from collections.abc import Callable

import numpy as np

from cgrjax.arrays import Floats, Ints
from cgrjax.maths.groups import one_hot


def merge_by_affinity(affinity: Floats, pieces: Ints, num_clusters: int) -> Ints:
    """Average linkage: the two groups with the largest share of each other's edges [n, n] join first."""

    def costs(links: Floats, sizes: Floats, rows: slice) -> Floats:
        volumes = links.sum(axis=1)
        return -links[rows] / np.outer(volumes[rows], volumes)

    return _merge(affinity, pieces, num_clusters, costs)


def merge_by_centres(similarity: Floats, pieces: Ints, islands: Ints, num_clusters: int, size_weight: float) -> Ints:
    """The two groups of one island [n] whose centres have the largest cosine join first, given products [n, n].

    A cost is multiplied by (ab / (a + b)) ** size_weight for groups of a and b members, so small ones join sooner.
    """
    island_of = islands[np.unique(pieces, return_index=True)[1]]

    def costs(links: Floats, sizes: Floats, rows: slice) -> Floats:
        lengths = np.sqrt(np.abs(links.diagonal()).clip(1e-12))
        apart = 1 - links[rows] / np.outer(lengths[rows], lengths)
        weights = (1 / sizes[rows, None] + 1 / sizes) ** -size_weight
        return np.where(island_of[rows, None] == island_of, apart * weights, 1e9)

    return _merge(similarity, pieces, num_clusters, costs)


def _merge(
    weights: Floats, pieces: Ints, num_clusters: int, costs_of: Callable[[Floats, Floats, slice], Floats]
) -> Ints:
    """`costs_of(links, sizes, rows)` prices joining some groups with each other, from the summed weights [P, P]."""
    members = one_hot(pieces, pieces.max() + 1)
    links, sizes = (members.T @ weights @ members).astype(float), members.sum(axis=0)
    costs, gone = costs_of(links, sizes, slice(None)), np.zeros(len(links))
    np.fill_diagonal(costs, np.inf)
    for _ in range(len(links) - num_clusters):
        keep, drop = sorted(divmod(int(costs.argmin()), len(links)))
        links[keep] += links[drop]
        links[:, keep] += links[:, drop]
        links[:, drop], links[drop, drop], gone[drop] = 0, 1, np.inf
        sizes[keep] += sizes[drop]
        costs[keep] = costs[:, keep] = costs_of(links, sizes, slice(keep, keep + 1))[0] + gone
        costs[keep, keep] = costs[drop] = costs[:, drop] = np.inf
        pieces = np.where(pieces == drop, keep, pieces)
    return np.unique(pieces, return_inverse=True)[1]


def silhouettes(distances: Floats, groups: Ints, copies: Ints) -> Floats:
    """The mean silhouette [K] of each of two or more groups [n], from distances [n, n].

    Each item stands for its `copies` [n], and a lone one has 0.
    """
    members = one_hot(groups, groups.max() + 1)
    weights = members * copies[:, None].astype(np.float32)
    sizes, sums = weights.sum(axis=0), distances @ weights
    own = (sums * members).sum(axis=1) / np.maximum(sizes[groups] - 1, 1)
    other = np.where(members, np.inf, sums / sizes).min(axis=1)
    return ((sizes[groups] > 1) * (other - own) / np.maximum(np.maximum(own, other), 1e-9)) @ weights / sizes


def modularity(affinity: Floats, groups: Ints) -> float:
    """The share of the edges [n, n] that lie within the groups [n], less the share that would by chance."""
    members = one_hot(groups, groups.max() + 1)
    links = members.T @ affinity @ members
    return float(links.trace() / links.sum() - np.square(links.sum(axis=1) / links.sum()).sum())

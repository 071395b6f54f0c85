"""Spectral cuts of a dense similarity graph."""

import numpy as np
from scipy.linalg import eigh

from cgrjax.arrays import Floats, Ints
from cgrjax.maths.groups import one_hot
from cgrjax.maths.kmeans import KMeansFit, kmeans
from cgrjax.maths.points import unit_rows


def leading_eigenpairs(matrix: Floats, count: int) -> tuple[Floats, Floats]:
    """The largest eigenvalues [count] of a symmetric matrix [n, n], falling, and their vectors [n, count]."""
    n = len(matrix)
    values, vectors = eigh(matrix, subset_by_index=(max(n - count, 0), n - 1), check_finite=False)
    return values[::-1], vectors[:, ::-1]


def mutual_ranks(similarity: Floats) -> Floats:
    """[n, n]: the geometric mean of j's rank among the neighbours of i, and i's rank among those of j."""
    ranks = np.empty(similarity.shape, np.float32)
    np.put_along_axis(ranks, np.argsort(-similarity, axis=1), np.arange(len(similarity)), axis=1)
    return np.sqrt(ranks * ranks.T)


def spectral_embedding(affinity: Floats, count: int) -> tuple[Floats, Floats]:
    """The leading eigenvalues [count] and eigenvectors [n, count] of D^-½ A D^-½."""
    scale = affinity.sum(axis=1) ** -0.5
    return leading_eigenpairs(affinity * scale * scale[:, None], count)


def spectral_cut(rng: np.random.Generator, vectors: Floats, num_clusters: int, *, restarts: int = 10) -> KMeansFit:
    """k-means on the first `num_clusters` eigenvectors [n, at least that many], with rows of unit length."""
    return kmeans(rng, unit_rows(vectors[:, :num_clusters]), num_clusters, restarts=restarts)


def merge_by_affinity(affinity: Floats, groups: Ints, num_clusters: int) -> Ints:
    """Average linkage: join the two groups with the largest share of each other's edges, until few enough remain."""
    members = one_hot(groups, groups.max() + 1)
    links = members.T @ affinity @ members
    volumes = links.sum(axis=1)
    np.fill_diagonal(links, -np.inf)
    for _ in range(len(links) - num_clusters):
        keep, drop = np.unravel_index((links / volumes / volumes[:, None]).argmax(), links.shape)
        links[keep] = links[:, keep] = links[keep] + links[drop]
        links[drop] = links[:, drop] = -np.inf
        volumes[keep] += volumes[drop]
        groups = np.where(groups == drop, keep, groups)
    return np.unique(groups, return_inverse=True)[1]


def lowest_silhouette(distances: Floats, groups: Ints, copies: Ints) -> float:
    """The mean silhouette of the worst of two or more groups [n], from distances [n, n].

    Each item stands for its `copies` [n], and a lone one has 0.
    """
    members = one_hot(groups, groups.max() + 1)
    weights = members * copies[:, None].astype(np.float32)
    sizes, sums = weights.sum(axis=0), distances @ weights
    own = (sums * members).sum(axis=1) / np.maximum(sizes[groups] - 1, 1)
    other = np.where(members, np.inf, sums / sizes).min(axis=1)
    silhouettes = (sizes[groups] > 1) * (other - own) / np.maximum(np.maximum(own, other), 1e-9)
    return float((silhouettes @ weights / sizes).min())

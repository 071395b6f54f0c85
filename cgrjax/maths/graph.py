"""Spectral cuts of a dense similarity graph."""

import numpy as np
from scipy.linalg import eigh

from cgrjax.arrays import Floats
from cgrjax.maths.points import KMeansFit, kmeans, unit_rows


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


def spectral_cut(rng: np.random.Generator, vectors: Floats, num_clusters: int) -> KMeansFit:
    """k-means on the first `num_clusters` eigenvectors [n, at least that many], with rows of unit length."""
    return kmeans(rng, unit_rows(vectors[:, :num_clusters]), num_clusters)

"""Points, one to a row: their distances, k-means, and spectral cuts of their similarity graph.

Importing scikit-learn would take longer than these fits in few dimensions.
"""

from typing import NamedTuple

import numpy as np

from cgrjax.arrays import Floats, Ints
from cgrjax.maths.groups import one_hot

MAX_ITERATIONS = 100


def squared_distances(points: Floats, centres: Floats) -> Floats:
    """[n, dimensions] and [m, dimensions] give [n, m]."""
    lengths = np.einsum("ij,ij->i", points, points)[:, None] + np.einsum("ij,ij->i", centres, centres)
    return np.maximum(lengths - 2 * (points @ centres.T), 0)


def unit_rows(points: Floats) -> Floats:
    return points / np.maximum(np.linalg.norm(points, axis=-1, keepdims=True), 1e-12)


class KMeansFit(NamedTuple):
    groups: Ints
    """[n]"""
    centres: Floats
    """[num_clusters, dimensions]"""
    inertia: float


def kmeans(rng: np.random.Generator, points: Floats, num_clusters: int, *, restarts: int = 10) -> KMeansFit:
    """The best of several Lloyd runs on points [n, dimensions] from greedy k-means++ starts.

    No group is empty, if there are as many points as clusters.
    """
    fits = (_lloyd(points, _spread_centres(rng, points, num_clusters)) for _ in range(restarts))
    return min(fits, key=lambda fit: fit.inertia)


def margin_confidence(distances: Floats) -> Floats:
    """From squared distances to the centres [n, K]: 1 at a centre, and 1/2 midway between the nearest two."""
    if distances.shape[1] == 1:
        return np.ones(len(distances))
    nearest, second = np.partition(distances, 1, axis=1)[:, :2].T + 1e-30
    return second / (nearest + second)


def _spread_centres(rng: np.random.Generator, points: Floats, num_clusters: int) -> Floats:
    chosen = [rng.integers(len(points))]
    nearest = squared_distances(points, points[chosen])[:, 0]
    for _ in range(num_clusters - 1):
        cumulative = nearest.cumsum()
        draws = rng.random(2 + int(np.log(num_clusters))) * cumulative[-1]
        candidates = np.searchsorted(cumulative, draws).clip(max=len(points) - 1)
        outcomes = np.minimum(nearest[:, None], squared_distances(points, points[candidates]))
        best = outcomes.sum(axis=0).argmin()
        chosen.append(candidates[best])
        nearest = outcomes[:, best]
    return points[chosen]


def _lloyd(points: Floats, centres: Floats) -> KMeansFit:
    groups = np.full(len(points), -1)
    for _ in range(MAX_ITERATIONS):
        distances = squared_distances(points, centres)
        previous = groups
        groups = distances.argmin(axis=1)
        errors = distances.min(axis=1)
        sizes = np.bincount(groups, minlength=len(centres))
        for empty in np.flatnonzero(sizes == 0):
            worst = np.where(sizes[groups] > 1, errors, -1).argmax()
            sizes[groups[worst]] -= 1
            groups[worst] = empty
            sizes[empty] = 1
        if (groups == previous).all():
            break
        centres = one_hot(groups, len(centres)).T @ points / sizes[:, None].astype(points.dtype)
    return KMeansFit(groups, centres, float(errors.sum()))


def leading_eigenpairs(matrix: Floats, count: int) -> tuple[Floats, Floats]:
    """The largest eigenvalues [count] of a symmetric matrix [n, n], falling, and their vectors [n, count]."""
    from scipy.linalg import eigh  # slow to import, and the default methods need none of this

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

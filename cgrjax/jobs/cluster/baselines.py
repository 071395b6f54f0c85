"""Methods without a network: k-means and a Gaussian mixture as in the DeLUCS paper, and a spectral cut."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import eigh

from cgrjax.arrays import Floats
from cgrjax.configs.cluster import GMM, Consensus, Graph, KMeans
from cgrjax.errors import require
from cgrjax.features.vectors import vector_blocks
from cgrjax.jobs.cluster.hierarchy import Hierarchy, build_hierarchy, equal_rates
from cgrjax.jobs.cluster.landmarks import Landmarks
from cgrjax.maths.graph import mutual_ranks, spectral_cut, spectral_embedding
from cgrjax.maths.groups import Grouping, one_hot
from cgrjax.maths.points import margin_confidence
from cgrjax.runtime import host_memory
from cgrjax.sequences import Codes

NEIGHBOURHOODS_PER_CLUSTER = 3
"""An edge's weight falls by 1/e over this share of a mean cluster's size, in ranks."""


def fit_kmeans(sequences: Sequence[Codes], num_clusters: int, config: KMeans, seed: int) -> Grouping:
    from sklearn import cluster

    blocks = [np.hstack(block) for block in vector_blocks(sequences, config.features, seed)]
    vectors = np.vstack(blocks)[: len(sequences)]
    distances = cluster.KMeans(num_clusters, n_init=10, random_state=seed).fit_transform(vectors)
    return Grouping(distances.argmin(axis=1), margin_confidence(distances**2))


def within_span(vectors: Floats) -> Floats:
    """Points [n, d] in coordinates [n, min(n, d)] that keep all their distances.

    Outside the points' span, every component has only the regulariser's variance, so the mixture stays the same.
    """
    if len(vectors) >= vectors.shape[1]:
        return vectors
    centred = vectors - vectors.mean(axis=0)
    values, axes = eigh(centred @ centred.T)
    return axes * np.sqrt(values.clip(0))


def fit_gmm(sequences: Sequence[Codes], num_clusters: int, config: GMM, seed: int) -> Grouping:
    from sklearn.mixture import GaussianMixture

    blocks = (np.hstack(block) for block in vector_blocks(sequences, config.features, seed))
    first = next(blocks)
    size = min(len(sequences), first.shape[1])
    need, limit = 8 * (5 * num_clusters * size**2 + 4 * len(sequences) * first.shape[1]), host_memory()
    require(
        need <= limit,
        f"gmm needs about {need / 1e9:,.1f} GB for {num_clusters} covariance matrices of side {size:,}, "
        f"and the limit is {limit / 1e9:,.1f} GB; try --method kmeans",
    )
    points = within_span(np.vstack([first, *blocks], dtype=float)[: len(sequences)])
    probabilities = GaussianMixture(num_clusters, random_state=seed).fit(points).predict_proba(points)
    return Grouping(probabilities.argmax(axis=1), probabilities.max(axis=1))


def fit_graph(landmarks: Landmarks, num_clusters: int, config: Graph, seed: int) -> Grouping:
    """The confidence is the share of a sequence's edges that stay inside its cluster."""
    distances = equal_rates(landmarks.distances, landmarks.weights)
    decay = np.float32(NEIGHBOURHOODS_PER_CLUSTER * num_clusters / len(landmarks))
    exponents = distances / (distances.mean() + 1e-6) + decay * mutual_ranks(-distances)
    affinity = np.exp(-exponents.clip(max=25))  # the limit keeps the weights out of the slow denormal range
    vectors = spectral_embedding(affinity, num_clusters)[1]
    groups = spectral_cut(np.random.default_rng(seed), vectors, num_clusters).groups
    links = affinity @ one_hot(groups, num_clusters)
    return Grouping(groups, links[np.arange(len(groups)), groups] / links.sum(axis=1))


def fit_consensus(landmarks: Landmarks, config: Consensus, seed: int) -> Hierarchy:
    return build_hierarchy(landmarks, config, seed)

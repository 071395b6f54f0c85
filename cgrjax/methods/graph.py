"""One spectral cut of the neighbour graph. It suits a few groups of like size."""

import numpy as np

from cgrjax.configs.cluster import Graph
from cgrjax.landmarks.hierarchy import equal_rates
from cgrjax.landmarks.sample import Landmarks
from cgrjax.maths.graph import mutual_ranks, spectral_cut, spectral_embedding
from cgrjax.maths.groups import one_hot
from cgrjax.results import Grouping

NEIGHBOURHOODS_PER_CLUSTER = 3
"""An edge's weight falls by 1/e over this share of a mean cluster's size, in ranks."""


def fit(landmarks: Landmarks, num_clusters: int, config: Graph, seed: int) -> Grouping:
    """The confidence is the share of a sequence's edges that stay inside its cluster."""
    distances = equal_rates(landmarks.distances, landmarks.weights)
    decay = np.float32(NEIGHBOURHOODS_PER_CLUSTER * num_clusters / len(landmarks))
    exponents = distances / (distances.mean() + 1e-6) + decay * mutual_ranks(-distances)
    affinity = np.exp(-exponents.clip(max=25))  # the limit keeps the weights out of the slow denormal range
    vectors = spectral_embedding(affinity, num_clusters)[1]
    groups = spectral_cut(np.random.default_rng(seed), vectors, num_clusters).groups
    links = affinity @ one_hot(groups, num_clusters)
    return Grouping(groups, links[np.arange(len(groups)), groups] / links.sum(axis=1))

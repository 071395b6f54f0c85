"""The baseline of the default method: one spectral cut of the neighbour graph, and no network."""

import numpy as np

from cgrjax.configs.cluster import Graph
from cgrjax.landmarks.landscape import Landscape
from cgrjax.maths.groups import one_hot
from cgrjax.results import Grouping


def fit(landscape: Landscape, num_clusters: int, config: Graph, seed: int) -> Grouping:
    """The confidence is the share of a sequence's edges that stay inside its cluster."""
    groups = landscape.graph(num_clusters).cut(np.random.default_rng(seed))
    links = landscape.affinity(num_clusters) @ one_hot(groups, num_clusters)
    return Grouping(groups, links[np.arange(len(groups)), groups] / links.sum(axis=1))

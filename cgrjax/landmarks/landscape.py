"""The neighbour graph of the landmarks, and its cuts."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cgrjax.maths import graph
from cgrjax.maths.islands import SplitTree
from cgrjax.maths.kmeans import Floats
from cgrjax.maths.similarity import centred_similarity

NEIGHBOURHOODS_PER_CLUSTER = 3
"""An edge's weight falls by 1/e over this share of a mean cluster's size, in ranks."""


class Landscape:
    """All that a method on landmarks knows of its m sequences."""

    def __init__(self, cosines: Floats, copies: NDArray[np.intp]) -> None:
        """From the cosines of each view [views, m, m], and how often each sequence occurs [m]."""
        self.cosines, self.copies = cosines, copies

    def __len__(self) -> int:
        return len(self.copies)

    def sample(self, size: int) -> "Landscape":
        """The leading landmarks, which are a random sample."""
        return self if size >= len(self) else Landscape(self.cosines[:, :size, :size], self.copies[:size])

    @cached_property
    def similarity(self) -> Floats:
        return centred_similarity(self.cosines)

    @cached_property
    def tree(self) -> SplitTree:
        return SplitTree(self.cosines.mean(axis=0), self.copies)

    @cached_property
    def _ranks(self) -> Floats:
        return graph.mutual_ranks(self.similarity)

    def affinity(self, num_clusters: float) -> Floats:
        """Edge weights [m, m] that suit about this many clusters."""
        decay = np.float32(NEIGHBOURHOODS_PER_CLUSTER * num_clusters / len(self))
        # The floor keeps the weights out of the slow denormal range.
        return np.exp(np.maximum(self.similarity / 2 - decay * self._ranks, -25))

    def graph(self, num_clusters: int, islands: NDArray[np.intp] | None = None) -> "Graph":
        """The graph to cut into `num_clusters`, with no edge between islands: the tree's, unless given."""
        islands = self.tree.islands_for(num_clusters) if islands is None else islands
        affinity = self.affinity(num_clusters) * (islands[:, None] == islands)
        settled = islands.max() + 1 == num_clusters
        vectors = None if settled else graph.spectral_embedding(affinity, 3 * num_clusters)[1]
        return Graph(num_clusters, affinity, islands, vectors)


class Graph(NamedTuple):
    num_clusters: int
    affinity: Floats
    """[m, m]"""
    islands: NDArray[np.intp]
    """[m]"""
    vectors: Floats | None
    """The leading eigenvectors [m, 3 · num_clusters]; None where the islands are the clusters."""

    def cut(self, rng: np.random.Generator, excess: float = 1) -> NDArray[np.intp]:
        """Groups [m]: a spectral cut into `excess` (1 to 3) times too many, merged back by average linkage."""
        if self.vectors is None:
            return self.islands
        count = min(round(excess * self.num_clusters), len(self.islands))
        pieces = graph.spectral_cut(rng, self.vectors, count, restarts=max(40 // count, 1)).groups
        return graph.merge_by_affinity(self.affinity, graph.intersect(pieces, self.islands), self.num_clusters)

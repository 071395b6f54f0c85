"""The neighbour graph of the landmarks, and its cuts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cgrjax.arrays import Floats, Ints
from cgrjax.maths import graph
from cgrjax.maths.groups import intersect
from cgrjax.maths.islands import SplitTree
from cgrjax.maths.merging import merge_by_affinity, merge_by_centres, modularity, silhouettes
from cgrjax.maths.similarity import blend, centred_similarity, distance

NEIGHBOURHOODS_PER_CLUSTER = 3
"""An edge's weight falls by 1/e over this share of a mean cluster's size, in ranks."""
SIZE_WEIGHTS, MODULARITY_WEIGHT = (0, 0.5), 0.5
CRISP, CRISPER_BY = 0.3, 0.2
"""The tree's cut replaces the graph's where even its worst cluster is this crisp, and this much crisper."""


@dataclass(frozen=True)
class Landscape:
    """All that a method on landmarks knows of its m sequences."""

    cosines: Floats
    """[views, m, m]"""
    widths: Sequence[int]
    """The length of each view's vectors."""
    copies: Ints
    """[m]: how often each sequence occurs in the input."""
    lengths: Ints
    """[m]: its unambiguous bases."""

    def __len__(self) -> int:
        return len(self.copies)

    def select(self, rows: Ints) -> "Landscape":
        if len(rows) == len(self):
            return self
        return Landscape(self.cosines[:, rows][:, :, rows], self.widths, self.copies[rows], self.lengths[rows])

    @cached_property
    def blended(self) -> Floats:
        return blend(self.cosines, self.widths)

    @cached_property
    def distances(self) -> Floats:
        return distance(self.blended)

    @cached_property
    def similarity(self) -> Floats:
        return centred_similarity(self.cosines)

    @cached_property
    def tree(self) -> SplitTree:
        return SplitTree(self.blended, self.copies)

    @cached_property
    def _ranks(self) -> Floats:
        return graph.mutual_ranks(self.similarity)

    def affinity(self, num_clusters: float) -> Floats:
        """Edge weights [m, m] that suit about this many clusters."""
        decay = np.float32(NEIGHBOURHOODS_PER_CLUSTER * num_clusters / len(self))
        # The floor keeps the weights out of the slow denormal range.
        return np.exp(np.maximum(self.similarity / 2 - decay * self._ranks, -25))

    def graph(self, num_clusters: int) -> "Graph":
        """The graph to cut into `num_clusters`, with no edge between the islands of the tree."""
        found = self.graph_within(self.tree.islands_for(num_clusters), num_clusters)
        if found.vectors is not None and num_clusters > 1 and (crisp := self.tree.crispness(num_clusters)) > CRISP:
            by_graph = found.cut(np.random.default_rng(0))  # all seeds share one graph
            if crisp > silhouettes(self.distances, by_graph, self.copies).min() + CRISPER_BY:
                return self.graph_within(self.tree.cut(num_clusters), num_clusters)
        return found

    def graph_within(self, islands: Ints, num_clusters: int) -> "Graph":
        """The graph whose cuts into `num_clusters` nest in the given groups [m]."""
        affinity = self.affinity(num_clusters) * (islands[:, None] == islands)
        settled = islands.max() + 1 == num_clusters
        vectors = None if settled else graph.spectral_embedding(affinity, 3 * num_clusters)[1]
        return Graph(self, num_clusters, affinity, islands, vectors)


class Graph(NamedTuple):
    landscape: Landscape
    num_clusters: int
    affinity: Floats
    """[m, m]"""
    islands: Ints
    """[m]"""
    vectors: Floats | None
    """The leading eigenvectors [m, 3 · num_clusters]; None where the islands are the clusters."""

    def cut(self, rng: np.random.Generator, excess: float = 1) -> Ints:
        """Groups [m]: a spectral cut into `excess` (1 to 3) times too many, merged back in the best of three ways."""
        if self.vectors is None:
            return self.islands
        count = min(round(excess * self.num_clusters), len(self.islands))
        pieces = graph.spectral_cut(rng, self.vectors, count, restarts=max(40 // count, 1)).groups
        pieces = intersect(pieces, self.islands)
        if pieces.max() < self.num_clusters:
            return pieces
        # Edges favour groups of like size, and centres a large group beside small ones.
        similarity = self.landscape.similarity
        by_centres = [merge_by_centres(similarity, pieces, self.islands, self.num_clusters, w) for w in SIZE_WEIGHTS]
        return max(merge_by_affinity(self.affinity, pieces, self.num_clusters), *by_centres, key=self._merit)

    def _merit(self, groups: Ints) -> float:
        """The silhouette alone would split off outliers, and modularity alone would even out the sizes."""
        each = silhouettes(self.landscape.distances, groups, np.ones(len(groups), np.intp))
        return each[groups].mean() + MODULARITY_WEIGHT * modularity(self.affinity, groups)

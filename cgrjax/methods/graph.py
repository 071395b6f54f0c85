"""The baseline of the default method: one spectral cut of the neighbour graph, and no network."""

from collections.abc import Sequence

import numpy as np

from cgrjax.configs.cluster import Graph
from cgrjax.features.vectors import vector_blocks
from cgrjax.maths.graph import mutual_ranks, spectral_cut, spectral_embedding
from cgrjax.maths.similarity import Kernel, cosines_among
from cgrjax.results import Grouping
from cgrjax.sequences import Codes


def fit(sequences: Sequence[Codes], num_clusters: int, config: Graph, seed: int) -> Grouping:
    cosines = cosines_among(list(vector_blocks(sequences, config.features)), len(sequences))
    similarity = Kernel.fit(cosines)(cosines)
    affinity = np.exp(-3 * mutual_ranks(similarity) * num_clusters / len(sequences) + similarity / 2)
    cut = spectral_cut(np.random.default_rng(seed), spectral_embedding(affinity, num_clusters)[1], num_clusters)
    return Grouping(cut.groups, np.ones(len(sequences)))

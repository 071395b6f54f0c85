"""The baseline of the DeLUCS paper: k-means++ with ten restarts on word frequencies."""

from collections.abc import Sequence

import numpy as np
from sklearn import cluster

from cgrjax.configs.cluster import KMeans
from cgrjax.features.vectors import vector_blocks
from cgrjax.maths.kmeans import margin_confidence
from cgrjax.results import Grouping
from cgrjax.sequences import Codes


def fit(sequences: Sequence[Codes], num_clusters: int, config: KMeans, seed: int) -> Grouping:
    blocks = [np.hstack(block) for block in vector_blocks(sequences, config.features, seed)]
    vectors = np.vstack(blocks)[: len(sequences)]
    distances = cluster.KMeans(num_clusters, n_init=10, random_state=seed).fit_transform(vectors)
    return Grouping(distances.argmin(axis=1), margin_confidence(distances**2))

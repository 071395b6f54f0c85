"""The other baseline of the DeLUCS paper: a Gaussian mixture with full covariances on word frequencies."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import eigh
from sklearn.mixture import GaussianMixture

from cgrjax.arrays import Floats
from cgrjax.configs.cluster import GMM
from cgrjax.errors import require
from cgrjax.features.vectors import vector_blocks
from cgrjax.results import Grouping
from cgrjax.runtime import host_memory
from cgrjax.sequences import Codes


def within_span(vectors: Floats) -> Floats:
    """Points [n, d] in coordinates [n, min(n, d)] that keep all their distances.

    Outside the points' span, every component has only the regulariser's variance, so the mixture stays the same.
    """
    if len(vectors) >= vectors.shape[1]:
        return vectors
    centred = vectors - vectors.mean(axis=0)
    values, axes = eigh(centred @ centred.T)
    return axes * np.sqrt(values.clip(0))


def fit(sequences: Sequence[Codes], num_clusters: int, config: GMM, seed: int) -> Grouping:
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

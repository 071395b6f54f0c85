"""Which function runs each method, and the baselines: k-means, a Gaussian mixture and a spectral cut.

Flax, scikit-learn and SciPy are slow to load, so each method imports what it needs when it is chosen.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from cgrjax.arrays import Floats
from cgrjax.configs.cluster import GMM, MOST_LANDMARKS, ClusterMethod, Consensus, Contrastive, KMeans, OnMimics
from cgrjax.ensemble.vote import Grouping
from cgrjax.errors import DataError, require
from cgrjax.io.checkpoints import Checkpoints
from cgrjax.jobs.cluster.hierarchy import Hierarchy, build_hierarchy, equal_rates, needs_training
from cgrjax.jobs.cluster.landmarks import Landmarks
from cgrjax.maths.groups import one_hot
from cgrjax.maths.points import margin_confidence, mutual_ranks, spectral_cut, spectral_embedding
from cgrjax.runtime import host_memory
from cgrjax.sequences import Codes

LANDMARKS_PER_CLUSTER = 4
NEIGHBOURHOODS_PER_CLUSTER = 3
"""An edge's weight falls by 1/e over this share of a mean cluster's size, in ranks."""


def count_landmarks(limit: int, num_clusters: int, available: int) -> int:
    """The limit, or more if the clusters need them."""
    needed = min(LANDMARKS_PER_CLUSTER * num_clusters, available)
    most = MOST_LANDMARKS // LANDMARKS_PER_CLUSTER
    require(
        needed <= MOST_LANDMARKS,
        f"more than {MOST_LANDMARKS:,} distinct sequences go into at most {most:,} clusters; try `cgrjax otu`",
    )
    return max(limit, needed)


def fit_tree(landmarks: Landmarks, config: Consensus, seed: int, checkpoints: Checkpoints) -> Hierarchy:
    """For the methods whose answer is a tree of the landmarks."""
    if isinstance(config, Contrastive) and needs_training(landmarks, config):
        from cgrjax.jobs.cluster import contrastive

        return contrastive.fit(landmarks, config, seed, checkpoints)
    return build_hierarchy(landmarks, config, seed)


def fit_groups(
    sequences: Sequence[Codes], num_clusters: int | None, config: ClusterMethod, seed: int, checkpoints: Checkpoints
) -> Grouping:
    """For the methods that group every sequence themselves. Only one that `finds_count` may be given none."""
    if num_clusters == 1:
        return one_group(len(sequences))
    if isinstance(config, KMeans):
        from cgrjax.features.vectors import vector_blocks

        assert num_clusters
        blocks = (np.hstack(block) for block in vector_blocks(sequences, config.features, seed))
        grouping = fit_centres(blocks, len(sequences), num_clusters, config, seed)
    else:
        grouping = next(train_networks(sequences, num_clusters, [(config, seed)], checkpoints))
    if grouping.groups.max() < 0:
        raise DataError(f"--method {config.name} found no cluster; give --clusters")
    return grouping.without_empty_groups()


def train_networks(
    sequences: Sequence[Codes],
    num_clusters: int | None,
    runs: Sequence[tuple[ClusterMethod, int]],
    checkpoints: Checkpoints,
) -> Iterator[Grouping]:
    """The vote of a published network or a user's own, for each (settings, seed)."""
    from cgrjax.ensemble.pairs import PairStudy
    from cgrjax.ensemble.trainer import Trial, run_trials
    from cgrjax.jobs.cluster.published import as_network

    trials = [Trial(as_network(config, num_clusters), seed) for config, seed in runs]
    study = PairStudy(trials[0].config, sequences, num_clusters, editable=not isinstance(runs[0][0], OnMimics))
    return run_trials(study, trials, checkpoints)


def one_group(size: int) -> Grouping:
    return Grouping(np.zeros(size, np.intp), np.ones(size))


def fit_centres(blocks: Iterable[Floats], n: int, num_clusters: int, config: KMeans, seed: int) -> Grouping:
    """k-means or a mixture, as in the DeLUCS paper, on the first n rows of some blocks [rows, dimensions]."""
    if isinstance(config, GMM):
        return _fit_mixture(iter(blocks), n, num_clusters, seed)
    from sklearn import cluster

    distances = cluster.KMeans(num_clusters, n_init=10, random_state=seed).fit_transform(np.vstack(list(blocks))[:n])
    return Grouping(distances.argmin(axis=1), margin_confidence(distances**2))


def _fit_mixture(blocks: Iterator[Floats], n: int, num_clusters: int, seed: int) -> Grouping:
    from sklearn.mixture import GaussianMixture

    first = next(blocks)
    side = min(n, first.shape[1])
    need = 8 * (5 * num_clusters * side**2 + 4 * n * first.shape[1])
    require(
        need <= host_memory(),
        f"gmm needs about {need / 1e9:,.1f} GB for {num_clusters} covariance matrices of side {side:,}, "
        f"and the limit is {host_memory() / 1e9:,.1f} GB; try --method kmeans",
    )
    points = within_span(np.vstack([first, *blocks], dtype=float)[:n])
    return Grouping.most_voted(GaussianMixture(num_clusters, random_state=seed).fit(points).predict_proba(points))


def within_span(vectors: Floats) -> Floats:
    """Points [n, d] in coordinates [n, min(n, d)] that keep all their distances.

    Outside the points' span, every component has only the regulariser's variance, so the mixture stays the same.
    """
    from scipy.linalg import eigh

    if len(vectors) >= vectors.shape[1]:
        return vectors
    centred = vectors - vectors.mean(axis=0)
    values, axes = eigh(centred @ centred.T)
    return axes * np.sqrt(values.clip(0))


def fit_graph(landmarks: Landmarks, num_clusters: int, seed: int) -> Grouping:
    return cut_graph(equal_rates(landmarks.distances, landmarks.weights), num_clusters, seed)


def cut_graph(distances: Floats, num_clusters: int, seed: int) -> Grouping:
    """From distances [m, m]. The confidence is the share of a sequence's edges that stay inside its cluster."""
    if num_clusters == 1:
        return one_group(len(distances))
    decay = np.float32(NEIGHBOURHOODS_PER_CLUSTER * num_clusters / len(distances))
    exponents = distances / (distances.mean() + 1e-6) + decay * mutual_ranks(-distances)
    affinity = np.exp(-exponents.clip(max=25))  # the limit keeps the weights out of the slow denormal range
    vectors = spectral_embedding(affinity, num_clusters)[1]
    groups = spectral_cut(np.random.default_rng(seed), vectors, num_clusters).groups
    links = affinity @ one_hot(groups, num_clusters)
    return Grouping(groups, links[np.arange(len(groups)), groups] / links.sum(axis=1)).without_empty_groups()

"""The function that runs each method. Each is imported when it is chosen, since the networks need Flax."""

from collections.abc import Callable
from typing import Any

from cgrjax.configs.cluster import GMM, CGRclust, ClusterMethod, Consensus, Contrastive, DeLUCS, Graph, IDeLUCS
from cgrjax.jobs.cluster import baselines


def network_of(config: ClusterMethod) -> Any:
    """The module of a neural method, with its `study` and `fit`."""
    from cgrjax.jobs.cluster import cgrclust, contrastive, delucs, idelucs

    return {Contrastive: contrastive, CGRclust: cgrclust, DeLUCS: delucs, IDeLUCS: idelucs}[type(config)]


def fit_of(config: ClusterMethod) -> Callable[..., Any]:
    match config:
        case _ if config.sweepable:
            return network_of(config).fit
        case Consensus():
            return baselines.fit_consensus
        case Graph():
            return baselines.fit_graph
        case GMM():
            return baselines.fit_gmm
    return baselines.fit_kmeans

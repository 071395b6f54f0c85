"""What `cgrjax cluster` returns."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cgrjax.arrays import Floats
from cgrjax.results import Assignments, History, Model


class CountEvidence(NamedTuple):
    """What speaks for one number of clusters."""

    num_clusters: int
    island_gap: float
    """The width of the gap in the tree that leaves this many islands, or 0."""
    support: float
    """This count's share of the weight of all graph cuts."""
    eigengap: float | None = None
    spread: float | None = None
    """The mean squared distance to a cluster's centre in the spectral embedding."""
    escape: float | None = None
    """The edges that the cut severs, as a share of those that random groups would."""


class Profile(NamedTuple):
    """What one cluster is."""

    cluster: int
    size: int
    central_member: str
    median_length: int
    gc_content: float
    mean_confidence: float
    stability: float | None
    """The mean overlap (Jaccard) of the cluster with each ensemble member's version of it."""
    distinctive_words: str


@dataclass(frozen=True, repr=False, kw_only=True)
class Clustering(Assignments):
    """The result of `cgrjax.cluster`."""

    profiles: list[Profile]
    embedding: NDArray[np.float32]
    """[n, dimensions]; NaN for a record too short to measure."""
    tree: str
    """The clusters' tree, in Newick."""
    levels: dict[int, list[str]]
    """For each well-supported number of clusters, every input's cluster. The levels nest."""
    evidence: list[CountEvidence]
    """Empty where the number of clusters was given."""
    model: Model
    losses: Floats | None = None
    """The learning curves [members, steps] of a neural method."""
    history: History | None = None
    """Of a neural method, with the columns in the order of the clusters' numbers."""

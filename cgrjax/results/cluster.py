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
    support: float
    """What ranks the cuts: the sum of the silhouette, the gap's square and the agreement, less a cost."""
    silhouette: float
    """From 0 to 1: how much closer the sequences are to their own cluster than to the next."""
    agreement: float
    """Of the pairs that the tree or a member keeps together, the share that both do."""
    gap: float
    """By what share the widest split inside a cluster is narrower than the last one that was made."""
    clear: bool
    """Whether the cut, and its last split, are more than chance would give."""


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
    name: str = ""
    """That of the known sequences in it."""


@dataclass(frozen=True, repr=False, kw_only=True)
class Clustering(Assignments):
    """The result of `cgrjax.cluster`."""

    profiles: list[Profile]
    embedding: NDArray[np.float32]
    """[n, dimensions]; NaN for a record too short to measure."""
    tree: str
    """The clusters' tree, in Newick."""
    sequence_tree: str | None
    """The tree of all inputs, with branch support, in Newick; None for a method that works without landmarks."""
    levels: dict[int, list[str]]
    """For each well-supported number of clusters, every input's cluster. The levels nest."""
    evidence: list[CountEvidence]
    """For each cut of the tree; empty where a method without landmarks was given the number of clusters."""
    model: Model
    losses: Floats | None = None
    """The learning curves [members, steps] of a neural method."""
    history: History | None = None
    """Of a published network, with the columns in the order of the clusters' numbers."""

"""What `cgrjax cluster` returns, and its files."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cgrjax.arrays import Floats
from cgrjax.io.text import write_fasta, write_newick
from cgrjax.maths.groups import History
from cgrjax.results import UNASSIGNED, Assignments, Table, Tables
from cgrjax.sequences import Sequences, decode, split_contigs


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

    command = "cluster"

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
    losses: Floats | None = None
    """The learning curves [members, steps] of a neural method."""
    history: History | None = None
    """Of a published network, with the columns in the order of the clusters' numbers."""

    def all_tables(self) -> Tables:
        width = len(Profile._fields) - (not self.cluster_names)
        axes = [f"axis_{number + 1}" for number in range(self.embedding.shape[1])]
        points = np.round(self.embedding.astype(float), 4).tolist()
        embedding = [(name, *(x if x == x else None for x in row)) for name, row in zip(self.ids, points, strict=True)]
        levels = [f"clusters_{count}" for count in self.levels]
        tables = {
            "clusters": Table(Profile._fields[:width], [row[:width] for row in self.profiles]),
            "embedding": Table(("sequence_id", *axes), embedding),
            "levels": Table(("sequence_id", *levels), list(zip(self.ids, *self.levels.values(), strict=True))),
        }
        if self.evidence:
            tables["counts"] = Table(CountEvidence._fields, [[round(x, 4) for x in row] for row in self.evidence])
        return super().all_tables() | tables

    def write(self, folder: Path) -> None:
        super().write(folder)
        for file, tree in ("tree.nwk", self.tree), ("sequences.nwk", self.sequence_tree):
            if tree:
                write_newick(folder / file, tree)


def write_cluster_fastas(folder: Path, result: Clustering, sequences: Sequences) -> None:
    """`clusters/cluster_1.fasta` and so on. The contigs of one genome are records of their own."""
    members: dict[str, list[int]] = {}
    for row, answer in enumerate(result.answers):
        members.setdefault(answer if answer == UNASSIGNED else f"cluster_{answer}", []).append(row)
    (folder / "clusters").mkdir()
    for name, rows in members.items():
        records = (record for row in rows for record in _records(sequences, row))
        write_fasta(folder / "clusters" / f"{name}.fasta", records)


def _records(sequences: Sequences, row: int) -> list[tuple[str, str]]:
    name, contigs = sequences.ids[row], split_contigs(sequences.codes[row])
    if len(contigs) > 1:
        return [(f"{name}_contig{number}", decode(contig)) for number, contig in enumerate(contigs, 1)]
    return [(" ".join([name, *sequences.descriptions[row : row + 1]]).strip(), decode(contigs[0]))]

"""What `cgrjax cluster` returns, its files, and how answers for the usable records become answers for all."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cgrjax.arrays import Floats, Ints
from cgrjax.ensemble.vote import Networks
from cgrjax.errors import DataError
from cgrjax.io.text import to_newick, write_fasta, write_newick
from cgrjax.maths.trees import Tree
from cgrjax.results import UNASSIGNED, Assignments, Table, Tables, name_groups
from cgrjax.sequences import Codes, Origin, Sequences, decode, merge_repeats, split_contigs, why_unusable

UNLIKE = "unlike any cluster: an outlier, a contaminant or a short fragment"

ChosenBy = Literal["count", "known", "support", "method"]
"""What settled the number of clusters: the user, the known names, the tree's best cut, or a method's own rule."""


class Usable:
    """The n records that can be compared, and the way back from them to every input."""

    def __init__(self, origin: Origin) -> None:
        """From sequences, or from vectors, which are all usable and have no codes."""
        codes = origin.codes if isinstance(origin, Sequences) else []
        self.origin = origin
        self.notes = list(map(why_unusable, codes)) or [""] * len(origin)
        self.rows = [row for row, note in enumerate(self.notes) if not note]
        self.ids = [origin.ids[row] for row in self.rows]
        self.codes = [codes[row] for row in self.rows] if codes else []

    def require_any(self) -> None:
        if not self.rows:
            raise DataError(f"no sequence can be used; the first, {self.origin.ids[0]!r}: {self.notes[0]}")

    def distinct(self, num_clusters: int) -> tuple[list[Codes], Ints]:
        """As `merge_repeats`, if that leaves enough for so many clusters."""
        self.require_any()
        distinct, places = merge_repeats(self.codes)
        if num_clusters > len(distinct):
            raise DataError(f"cannot make {num_clusters} clusters from {len(distinct)} distinct usable sequences")
        return distinct, places

    def spread(self, values: NDArray[Any], missing: float) -> NDArray[Any]:
        """Values [n, ...] become [inputs, ...]."""
        spread = np.full((len(self.notes), *values.shape[1:]), missing, values.dtype)
        spread[self.rows] = values
        return spread

    def assign(self, groups: Ints, confidence: NDArray[Any], numbers: Ints, names: Sequence[str] = ()) -> Assignments:
        """From the group [n] of each usable record, and each group's number [K] and known name [K]."""
        groups = self.spread(groups, -1)
        answers = name_groups(groups, numbers)
        notes = list(self.notes)
        for row in np.flatnonzero(groups < 0):
            notes[row] = notes[row] or UNLIKE
        named = [names[group] if group >= 0 else "" for group in groups.tolist()] if names else None
        return Assignments(self.origin.ids, answers, self.spread(confidence, 0), notes, cluster_names=named)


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
    identity_within: float | None = None
    """For a level that is offered: that of its typical cluster."""
    identity_to_nearest: float | None = None


class Profile(NamedTuple):
    """What one cluster is."""

    cluster: int
    size: int
    central_member: str
    median_length: int | None
    """None for vectors, as is the next."""
    gc_content: float | None
    mean_confidence: float
    stability: float | None
    """The mean overlap (Jaccard) of the cluster with each ensemble member's version of it."""
    distinctive_words: str
    name: str = ""
    """That of the known sequences in it."""
    identity_within: float | None = None
    """Of a typical pair of different members; None if there is none, or if too little of them aligns."""
    nearest_cluster: int | None = None
    identity_to_nearest: float | None = None


@dataclass(frozen=True, repr=False, kw_only=True)
class Clustering(Assignments):
    """The result of `cgrjax.cluster`."""

    command = "cluster"

    profiles: list[Profile]
    embedding: NDArray[np.float32]
    """[n, dimensions]; NaN for a record too short to measure."""
    tree_of_clusters: Tree | None
    """Leaf i is cluster i + 1. None if there is no cluster."""
    tree_of_sequences: Tree | None
    """Leaf i is input i, and the branches have support. None for a method that works without landmarks."""
    chosen_by: ChosenBy
    levels: dict[int, list[str]]
    """For each well-supported number of clusters, every input's cluster. The levels nest."""
    evidence: list[CountEvidence]
    """For each cut of the tree; empty where a method without landmarks was given the number of clusters."""
    losses: Floats | None = None
    """The learning curves [members, steps] of a neural method."""
    networks: Networks | None = None
    """Of a published network or a user's own, with a row for every input; NaN for an unusable one."""

    @property
    def tree(self) -> str:
        """`tree_of_clusters` in Newick."""
        names = [str(profile.cluster) for profile in self.profiles]
        return to_newick(self.tree_of_clusters, names) if self.tree_of_clusters else ""

    @property
    def sequence_tree(self) -> str | None:
        """`tree_of_sequences` in Newick."""
        return to_newick(self.tree_of_sequences, self.ids) if self.tree_of_sequences else None

    def all_tables(self) -> Tables:
        columns = [column for column in Profile._fields if column != "name" or self.cluster_names]
        axes = [f"axis_{number + 1}" for number in range(self.embedding.shape[1])]
        points = np.round(self.embedding.astype(float), 4).astype(object)
        points[np.isnan(self.embedding)] = None
        levels = [f"clusters_{count}" for count in self.levels]
        tables = {
            "clusters": Table(tuple(columns), list(map(attrgetter(*columns), self.profiles))),
            "embedding": Table(("sequence_id", *axes), list(zip(self.ids, *points.T, strict=True))),
            "levels": Table(("sequence_id", *levels), list(zip(self.ids, *self.levels.values(), strict=True))),
        }
        if self.evidence:
            tables["counts"] = Table(
                CountEvidence._fields, [[None if x is None else round(x, 4) for x in row] for row in self.evidence]
            )
        return super().all_tables() | tables

    def write(self, folder: Path) -> None:
        super().write(folder)
        for file, tree in ("tree.nwk", self.tree), ("sequences.nwk", self.sequence_tree):
            if tree:
                write_newick(folder / file, tree)


def in_order_of(numbers: Ints, tree: Tree) -> Tree:
    """The tree of K groups, with its leaves in the order of their clusters' numbers [K]."""
    nodes = np.append(np.argsort(numbers), np.arange(len(numbers), len(tree.parents)))
    return Tree(tree.parents[nodes], tree.lengths[nodes])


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
    name = sequences.ids[row]
    contigs = split_contigs(sequences.codes[row])
    if len(contigs) > 1:
        return [(f"{name}_contig{number}", decode(contig)) for number, contig in enumerate(contigs, 1)]
    return [(" ".join([name, *sequences.descriptions[row : row + 1]]).strip(), decode(contigs[0]))]

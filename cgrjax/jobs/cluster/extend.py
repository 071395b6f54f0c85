"""Carry the landmarks' clusters, levels and tree over to all n sequences."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cgrjax.arrays import Floats, Ints
from cgrjax.configs.cluster import Consensus
from cgrjax.ensemble.vote import Grouping
from cgrjax.features.vectors import SPACED_PATTERNS, spell_signature_word
from cgrjax.jobs.cluster.constants import CONSTANTS
from cgrjax.jobs.cluster.hierarchy import build_hierarchy
from cgrjax.jobs.cluster.landmarks import Collection
from cgrjax.jobs.cluster.partition import Partition
from cgrjax.jobs.cluster.readout import Placement, Readout, fit_readout
from cgrjax.jobs.cluster.result import Profile
from cgrjax.maths.devices import share_among_hosts
from cgrjax.maths.groups import list_groups, take_turns
from cgrjax.maths.similarity import distance
from cgrjax.maths.trees import Tree, attach_leaves, from_linkage
from cgrjax.sequences import Codes, count_bases

UNRELATED_DEPTH = float(distance(np.array(0.0))) / 2
NUM_WORDS = 5


@dataclass(frozen=True)
class Extended:
    cut: Partition
    num_pieces: int
    """The pieces of the readout are the tree's cut into so many."""
    readout: Readout
    placed: Placement
    """Of all n sequences."""

    def landmark_of(self) -> Ints:
        """[n]: the sequence itself, or else a landmark of its piece."""
        firsts = np.unique(self.cut.hierarchy.linkage.cut(self.num_pieces), return_index=True)[1]
        own = self.cut.collection.own_landmarks()
        return np.where(own >= 0, own, firsts[self.placed.pieces])

    def level(self, count: int) -> Ints:
        """The groups [n] of the cut into `count`, which is no finer than the pieces."""
        if count == self.cut.count:
            return self.placed.groups
        return np.where(self.placed.groups < 0, -1, self.cut.hierarchy.linkage.cut(count)[self.landmark_of()])

    def trees(self, usable: Ints, num_inputs: int) -> tuple[Tree, Tree]:
        """The tree of the clusters, and that of all inputs, among which the n sequences are at `usable` [n].

        A sequence that is no landmark hangs from the top of its piece, and one without a cluster from the root.
        """
        hierarchy = self.cut.hierarchy
        landmarks = self.cut.collection.landmarks
        linkage = hierarchy.linkage
        tree = from_linkage(linkage, linkage.between(landmarks.distances))._replace(support=hierarchy.support)
        own = self.cut.collection.own_landmarks()
        nodes = np.where(own >= 0, own, linkage.tops(self.num_pieces)[self.placed.pieces])
        lengths = np.where(own >= 0, 0, distance(self.placed.centrality))
        placed = self.placed.groups >= 0
        all_nodes = np.full(num_inputs, len(tree.parents) - 1)
        all_nodes[usable[placed]] = nodes[placed]
        all_lengths = np.full(num_inputs, UNRELATED_DEPTH)
        all_lengths[usable[placed]] = lengths[placed]
        return tree.above(linkage.tops(self.cut.count)), attach_leaves(tree, all_nodes, all_lengths)


def extend(cut: Partition, confidence: Floats, finest_level: int = 1) -> Extended:
    """From the landmarks' confidence [m]. The other sequences are placed by a readout."""
    collection = cut.collection
    m = len(cut.groups)
    num_pieces = max(min(cut.count + CONSTANTS.extra_pieces, m // 4), cut.count, finest_level)
    pieces = cut.hierarchy.linkage.cut(num_pieces)
    readout, own = fit_readout(collection.blocks, collection.kept, collection.landmarks, cut.groups, pieces)
    parts = [own._replace(confidence=np.minimum(own.confidence, confidence))]
    others = np.setdiff1d(np.arange(len(collection.distinct)), collection.rows)
    if len(others):
        parts.append(share_among_hosts(readout.place, [collection.distinct[row] for row in others]))
    placed = Placement.gather(parts, np.argsort(np.concatenate([collection.rows, others])))
    # Of very many known sequences, not all are landmarks.
    for rows in list_groups(collection.known):
        if (name := collection.known[rows[0]]) >= 0:
            landmark = (collection.landmarks.known == name).argmax()
            astray = rows[placed.groups[rows] != cut.groups[landmark]]
            placed.groups[astray] = cut.groups[landmark]
            placed.pieces[astray] = pieces[landmark]
    return Extended(cut, num_pieces, readout, Placement.gather([placed], collection.places))


def extend_complete(sequences: Sequence[Codes], grouping: Grouping, limit: int) -> tuple[Extended, Ints]:
    """For a method that answers for all n sequences itself: up to `limit` landmarks only describe and save its groups.

    Also gives the method's number [K] for each of the tree's groups.
    """
    n = len(sequences)
    grouped = np.flatnonzero(grouping.groups >= 0)
    sampled = grouped[take_turns(grouping.groups[grouped], max(limit, grouping.groups.max() + 1))]
    collection = Collection.of(sequences, np.arange(n), np.full(n, -1), sampled)
    hierarchy = build_hierarchy(collection.landmarks, Consensus(members=1), 0)
    cut = Partition(collection, hierarchy, 1).regrouped(grouping.groups[sampled])
    originals = grouping.groups[sampled][np.unique(cut.groups, return_index=True)[1]]
    groups = np.where(grouping.groups < 0, -1, np.argsort(originals)[grouping.groups])
    extended = extend(cut, grouping.confidence[sampled])
    centrality = np.where(extended.placed.groups == groups, extended.placed.centrality, -1)
    placed = extended.placed._replace(groups=groups, confidence=grouping.confidence, centrality=centrality)
    return replace(extended, placed=placed), originals


def profile_clusters(
    ids: Sequence[str], sequences: Sequence[Codes], extended: Extended, numbers: Ints, stability: Floats | None
) -> list[Profile]:
    """A profile for each group that has a member, from its number [K] and its stability [K]."""
    bases = np.array([count_bases(codes) for codes in sequences])
    placed = extended.placed
    words = _distinctive_words(extended.readout)
    profiles = []
    for group in np.unique(placed.groups[placed.groups >= 0]):
        rows = np.flatnonzero(placed.groups == group)
        length, clean, strong = bases[rows].T
        profiles.append(
            Profile(
                cluster=int(numbers[group]),
                size=len(rows),
                central_member=ids[rows[placed.centrality[rows].argmax()]],
                median_length=round(np.median(length)),
                gc_content=round(float(strong.sum() / clean.sum()), 4),
                mean_confidence=round(float(placed.confidence[rows].mean()), 4),
                stability=None if stability is None else round(float(stability[group]), 4),
                distinctive_words=words[group],
            )
        )
    return sorted(profiles)


def _distinctive_words(readout: Readout) -> list[str]:
    """For each group, the long spaced words in which its centre most exceeds that of every other."""
    centres = readout.vectors[-1][: readout.num_groups].astype(np.float32)
    leads = centres - (np.partition(centres, -2, axis=0)[-2] if len(centres) > 1 else 0)
    words = []
    for lead in leads:
        columns = np.argpartition(-lead, NUM_WORDS)[:NUM_WORDS]
        columns = columns[np.argsort(-lead[columns])]
        words.append(" ".join(spell_signature_word(SPACED_PATTERNS[-1], column) for column in columns))
    return words

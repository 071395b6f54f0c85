"""From the tree of the landmarks to their clusters. Known names are numbers here, and -1 is none."""

from bisect import bisect_left
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from cgrjax.arrays import Floats, Ints
from cgrjax.errors import DataError
from cgrjax.jobs.cluster.constants import CONSTANTS
from cgrjax.jobs.cluster.hierarchy import Hierarchy
from cgrjax.jobs.cluster.landmarks import Collection
from cgrjax.maths.groups import intersect, one_hot
from cgrjax.maths.trees import Linkage, count_together, submatrix


@dataclass(frozen=True)
class Partition:
    """The m landmarks of a collection, with a tree whose cut into `count` gives their clusters."""

    collection: Collection
    hierarchy: Hierarchy
    count: int
    num_unrelated: int = 0
    """The last landmarks, which are related to nothing and have a cluster each."""
    level: int = 1
    """With known names, the cut of the tree that the clusters were made from."""

    @cached_property
    def groups(self) -> Ints:
        """[m]"""
        return self.hierarchy.linkage.cut(self.count)

    def regrouped(self, groups: Ints) -> "Partition":
        """With other clusters [m], and the tree regrafted to them."""
        return replace(self, hierarchy=self.hierarchy.around(groups), count=len(np.unique(groups)))

    def offered_levels(self) -> list[int]:
        # The coarsest cuts only set the unrelated landmarks aside.
        return self.hierarchy.levels.offered(self.count, fewest=self.num_unrelated + 2)

    def known_names(self) -> list[int]:
        """The number [count] of each cluster's known name, or -1."""
        names = np.full(self.count, -1)
        np.maximum.at(names, self.groups, self.hierarchy.landmarks.known)
        return names.tolist()

    def stability(self) -> Floats:
        """[count]: the mean overlap of each cluster with the members' versions of it."""
        return np.bincount(self.groups, self._overlaps(self.count)) / np.bincount(self.groups)

    def confidence(self) -> Floats:
        """[m]: high where the members agree, the next cluster is far, and a finer cut would change little."""
        up_to_next_level = np.geomspace(self.count, CONSTANTS.level_ratio * self.count, 4)[1:]
        finer = np.mean([self._overlaps(min(round(count), len(self.groups))) for count in up_to_next_level], axis=0)
        # Below a gap, finer cuts are mere chance.
        doubt = (1 - finer) * (1 - self.hierarchy.levels.gap[self.count - 1]) if self.count > 1 else 0
        return self._overlaps(self.count) * (1 - doubt / 2) * (1 + self._margins()) / 2

    def _overlaps(self, count: int) -> Floats:
        """[m]: the mean Jaccard overlap of each landmark's cluster with its group in the members' cuts into `count`."""
        weights = self.hierarchy.weights
        overlaps = []
        for tree in self.hierarchy.members:
            own = self._member_cut(tree, count)
            voted, alone, both = (np.bincount(x, weights)[x] for x in (self.groups, own, intersect(self.groups, own)))
            overlaps.append(both / (voted + alone - both))
        return np.mean(overlaps, axis=0)

    def _member_cut(self, tree: Linkage, count: int) -> Ints:
        """A member knows the names too."""
        known = self.hierarchy.landmarks.known
        if known.max() < 0:
            return tree.cut(count)
        return named_cut(tree, known, round(self.level * count / self.count), np.zeros(len(known) - 1, bool))

    def _margins(self) -> Floats:
        """[m]: 1 for a landmark as clear of the next cluster as its cluster's members are, and 1/2 in a tie."""
        if self.count == 1:
            return np.ones(len(self.groups))
        rows = np.arange(len(self.groups))
        weights = self.hierarchy.weights
        members = one_hot(self.groups, self.count) * weights[:, None]
        sizes = members.sum(axis=0)
        sums = self.hierarchy.distances @ members
        to_own = sums[rows, self.groups] / (sizes[self.groups] - weights).clip(1e-6)
        sums[rows, self.groups] = np.inf
        margins = (sums / sizes).min(axis=1) - to_own
        usual = (margins @ members / sizes).clip(1e-6)
        return (1 + (margins / usual[self.groups]).clip(-1, 1)) / 2


def partition(collection: Collection, hierarchy: Hierarchy, count: int | None) -> Partition:
    """Cut the landmarks' tree. With a count, clear groups come first, and unrelated sequences get what remains."""
    num_names = count_names(hierarchy.landmarks.known)
    wanted = count
    if count and len(collection.unrelated):
        wanted = max(hierarchy.levels.finest_clear(count), num_names, count - len(collection.unrelated))
    if num_names:
        groups, level = cut_by_names(hierarchy, wanted)
        hierarchy = hierarchy.around(groups)
        num_related = int(groups.max()) + 1
    else:
        num_related = level = wanted or hierarchy.levels.best()
    num_unrelated = count - num_related if count else 0
    if num_unrelated > len(collection.unrelated):
        most = num_related + len(collection.unrelated)
        raise DataError(f"the names of --known leave room for {most} clusters, not {count}; lower --clusters")
    if num_unrelated:
        collection = collection.with_unrelated(num_unrelated)
        hierarchy = hierarchy.with_outgroups(collection.landmarks)
    return Partition(collection, hierarchy, num_related + num_unrelated, num_unrelated, level + num_unrelated)


def count_names(known: Ints) -> int:
    return len(np.unique(known[known >= 0]))


def cut_by_names(hierarchy: Hierarchy, count: int | None) -> tuple[Ints, int]:
    """Groups [m] that each hold all the landmarks of one name, or no known one; and the level that they start from."""
    tree = hierarchy.linkage
    known = hierarchy.landmarks.known
    levels = hierarchy.levels

    def groups_from(level: int) -> Ints:
        return named_cut(tree, known, level, real_splits=levels.real_splits[:0:-1])

    if count is None:
        merit = _agreement_with_names(tree, known) + CONSTANTS.support_beside_names * levels.support * levels.clear
        level = int(merit.argmax()) + 1
        return groups_from(level), level
    level = 1 + bisect_left(range(1, tree.num_leaves), count, key=lambda own: groups_from(own).max() + 1)
    return _without_spare_groups(hierarchy, groups_from(level), count), level


def _agreement_with_names(tree: Linkage, known: Ints) -> NDArray[np.floating]:
    """For 1 to m groups [m]: the F-measure of the known landmarks' precision and recall (B-cubed)."""
    rows = np.flatnonzero(known >= 0)
    shared = submatrix(tree.shared_levels(), rows)
    same_name = known[rows, None] == known[rows]
    precision, recall = np.zeros((2, tree.num_leaves))
    for levels, namesakes in zip(shared, same_name, strict=True):
        right = count_together(levels[namesakes], tree.num_leaves)
        precision += right / count_together(levels, tree.num_leaves)
        recall += right / namesakes.sum()
    return 2 * precision * recall / (precision + recall) / len(rows)


def named_cut(tree: Linkage, known: Ints, level: int, real_splits: NDArray[np.bool_]) -> Ints:
    """Cut into `level` groups, split further where two names meet, and join the groups of one name.

    Only the joins [m - 1] that are `real_splits`, and those above them, part names. So a wrong name among a species'
    members moves that one sequence, and the others keep the commonest name.
    """
    m = tree.num_leaves
    names = [{name} - {-1} for name in known.tolist()]
    split = [False] * m
    for join, (first, second) in enumerate(tree.children.tolist()):
        names.append(names[first] | names[second])
        parts_names = len(names[-1]) > 1 and real_splits[join]
        split.append(join >= m - level or parts_names or split[first] or split[second])
    groups = tree.undo(np.array(split[m:], bool))
    is_known = known >= 0
    votes = np.zeros((groups.max() + 1, known.max() + 1), int)
    np.add.at(votes, (groups[is_known], known[is_known]), 1)
    commonest = np.where(votes.any(axis=1), votes.argmax(axis=1), -1)
    named = np.where(is_known, known, commonest[groups])
    return np.unique(np.where(named >= 0, m + named, groups), return_inverse=True)[1]


def _without_spare_groups(hierarchy: Hierarchy, groups: Ints, count: int) -> Ints:
    """Keep the named groups and the largest others. Each of the rest joins the nearest that is kept."""
    members = one_hot(groups, groups.max() + 1) * hierarchy.weights[:, None]
    sizes = members.sum(axis=0)
    named = np.isin(np.arange(len(sizes)), groups[hierarchy.landmarks.known >= 0])
    kept = np.lexsort((-sizes, ~named))[:count]
    members /= sizes
    nearest = (members.T @ hierarchy.distances @ members[:, kept]).argmin(axis=1)
    nearest[kept] = np.arange(len(kept))
    return nearest[groups]

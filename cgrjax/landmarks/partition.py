"""From the tree of the landmarks to their clusters."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cgrjax.arrays import Floats, Ints
from cgrjax.errors import DataError
from cgrjax.landmarks.collection import Collection
from cgrjax.landmarks.constants import CONSTANTS
from cgrjax.landmarks.hierarchy import Hierarchy
from cgrjax.landmarks.known import count_names, cut_by_names, named_cut
from cgrjax.maths.groups import intersect, one_hot
from cgrjax.maths.linkage import Linkage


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
        weights, overlaps = self.hierarchy.weights, []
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
        rows, weights = np.arange(len(self.groups)), self.hierarchy.weights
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

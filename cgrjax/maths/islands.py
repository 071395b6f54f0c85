"""Islands: groups of any size that a wide gap sets apart from all finer structure.

A graph of neighbour ranks cannot see distance, so it would halve a group of 600 and overlook the 6
beside it. Islands are found first, in an average-linkage tree, and no cluster then spans two of them.
"""

from functools import cached_property

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from cgrjax.arrays import Floats, Ints
from cgrjax.maths.groups import one_hot
from cgrjax.maths.merging import silhouettes
from cgrjax.maths.similarity import RELATED_COSINE, distance

GAP_RATIO = 2
"""The weakest split between islands is this much stronger than any split within one."""
NOISE = 0.05
"""A distance of less than 1 % of the sites, which makes no gap however large its ratio."""
CLEAR = 0.65
"""The strength of a chance split stays below this share of the distance between its sides."""
SMALLEST_MEAN_ISLAND = 12


def smallest_group(num_sequences: int) -> int:
    """The fewest sequences that count as a group among so many."""
    return 3 if num_sequences >= 30 else 2


class SplitTree:
    """The splits of an average-linkage tree of m sequences, and the strength of each."""

    def __init__(self, cosines: Floats, copies: Ints) -> None:
        """From cosines [m, m], and how often each sequence occurs [m]."""
        self.cosines, self.copies, m = cosines, copies, len(cosines)
        merges = linkage(squareform(1 - cosines.clip(max=1), checks=False), "average") if m > 1 else np.empty((0, 4))
        self.children: list[list[int]] = merges[:, :2].astype(int).tolist()
        self.heights = distance(1 - merges[:, 2])
        self.strengths = _strengths(self.children, 1 - merges[:, 2], copies)

    @cached_property
    def gaps(self) -> dict[int, float]:
        """{number of islands: width of the gap below them}."""
        order = np.argsort(-self.strengths)
        falling = np.append(self.strengths[order], 0)
        wide = (falling[:-1] > GAP_RATIO * (falling[1:] + NOISE)) & (falling[:-1] > CLEAR * self.heights[order])
        widths = {int(place) + 2: float(falling[place] - falling[place + 1]) for place in np.flatnonzero(wide)}
        # Every tree has a gap where its branches get too small to judge. Small islands must prove themselves.
        large = len(self.cosines) / SMALLEST_MEAN_ISLAND
        return {count: width for count, width in widths.items() if count <= large or self.crispness(count) > 0.5}

    def splits_below(self, count: int) -> bool:
        """Whether any of `count` islands holds a split that is more than chance."""
        finer = np.argsort(-self.strengths)[count - 1 :]
        return bool((self.strengths[finer] > np.maximum(CLEAR * self.heights[finer], 2 * NOISE)).any())

    def crispness(self, count: int) -> float:
        """The lowest mean silhouette among the groups of `cut(count)`, or -1 where there is no such cut."""
        if np.count_nonzero(self.strengths) < count - 1 or (groups := self.cut(count)).max() + 1 < count:
            return -1
        return float(silhouettes(distance(self.cosines), groups, self.copies).min())

    def islands_for(self, num_clusters: int) -> Ints:
        """The island [m] of each sequence, with at most `num_clusters` islands."""
        # A few too many islands still tell that the tree can be trusted.
        return self.cut(min(max((n for n in self.gaps if n <= 2 * num_clusters), default=1), num_clusters))

    def cut(self, count: int) -> Ints:
        """Groups [m] from the `count - 1` strongest splits."""
        m = len(self.cosines)
        if count == 1:
            return np.zeros(m, np.intp)
        chosen = set(np.argsort(-self.strengths)[: count - 1].tolist())
        holds_cut = [False] * m
        for merge, (left, right) in enumerate(self.children):
            holds_cut.append(merge in chosen or holds_cut[left] or holds_cut[right])
        groups = np.full(2 * m - 1, -1)
        for merge, pair in reversed(list(enumerate(self.children))):
            for child in pair:
                groups[child] = child if merge in chosen and not holds_cut[child] else groups[m + merge]
        names = np.unique(groups[:m][groups[:m] >= 0])
        return self._attach_strays(np.where(groups[:m] >= 0, np.searchsorted(names, groups[:m]), -1))

    def _attach_strays(self, groups: Ints) -> Ints:
        """Sequences without a group, and those whose place in the tree is chance, join the nearest centre."""
        others = self.cosines - np.diag(self.cosines.diagonal())
        stray = (groups < 0) | ((others.max(axis=1) < 2 * RELATED_COSINE) & (self.copies == 1))
        members = one_hot(groups, groups.max() + 1)
        members *= np.maximum(others @ members, 1e-3)  # central members say most about their centre
        lengths = np.sqrt(((self.cosines @ members) * members).sum(axis=0))
        attached = np.where(stray, (others @ members / lengths).argmax(axis=1), groups)
        return np.unique(attached, return_inverse=True)[1]


def _strengths(children: list[list[int]], between: Floats, copies: Ints) -> Floats:
    """The strength [m - 1] of each merge, whose two sides have the mean cosine `between`.

    It is the distance between the sides, but at most four times the branch that separates them.
    So the chance splits of a cloud without structure have none, however wide the cloud is.
    """
    m, smallest = len(copies), smallest_group(copies.sum())
    sizes, counts, sums = [1] * m, copies.tolist(), [0.0] * m
    related = (copies > 1).tolist()  # whether a subtree holds a pair that is alike beyond chance
    scaled = np.ones(len(children))
    for merge, (cosine, pair) in enumerate(zip(between.tolist(), children, strict=True)):
        left, right = pair
        if all(counts[side] >= smallest and related[side] for side in pair):
            within = [sums[side] / (sizes[side] ** 2 - sizes[side]) if sizes[side] > 1 else 1 for side in pair]
            scaled[merge] = cosine / np.sqrt(max(within[0] * within[1], 1e-12))
        sums.append(sums[left] + sums[right] + 2 * sizes[left] * sizes[right] * cosine)
        sizes.append(sizes[left] + sizes[right])
        counts.append(counts[left] + counts[right])
        related.append(related[left] or related[right] or cosine > RELATED_COSINE)
    strengths, strongest = np.minimum(distance(between), 4 * distance(scaled)), [0.0] * m
    for merge, (left, right) in enumerate(children):
        # Cutting inside both sides also separates them.
        strengths[merge] = max(strengths[merge], min(strongest[left], strongest[right]) * (1 + 1e-9))
        strongest.append(max(strengths[merge], strongest[left], strongest[right]))
    return strengths

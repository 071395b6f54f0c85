"""Join items into a tree, cut it into groups, and give its branches lengths."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cgrjax.arrays import Floats, Ints

FEW_ROWS, MOSTLY_OPEN = 32, 0.7
"""A matrix of more rows drops those that were joined, once less than this share is left."""


@dataclass(frozen=True)
class Linkage:
    """A binary tree of n leaves, as its joins from first to last. Join j makes node n + j, as in SciPy."""

    children: Ints
    """[n - 1, 2]"""
    costs: Floats
    """[n - 1], rising."""

    @property
    def num_leaves(self) -> int:
        return len(self.children) + 1

    def cut(self, count: int) -> Ints:
        """The group [n] of each leaf, from 0, once the last `count - 1` joins are undone."""
        return self.undo(np.arange(len(self.children)) >= self.num_leaves - count)

    def undo(self, undone: NDArray[np.bool_]) -> Ints:
        """The group [n] of each leaf, once the second child of each of these joins [n - 1] is cut off."""
        n = self.num_leaves
        groups = [0] * (2 * n - 1)
        new_groups = undone.cumsum().tolist()
        for join, (first, second) in reversed(list(enumerate(self.children.tolist()))):
            groups[first] = groups[n + join]
            groups[second] = new_groups[join] if undone[join] else groups[n + join]
        return np.array(groups[:n])

    def tops(self, count: int) -> Ints:
        """The highest node [count] of each group of `cut(count)`."""
        n = self.num_leaves
        nodes = np.append(self.children[n - count :], 2 * n - 2)
        nodes = nodes[nodes < 2 * n - count]
        return nodes[np.argsort(self.cut(count)[self.order[self.spans[nodes, 0]]])]

    def with_outgroups(self, count: int) -> "Linkage":
        """With so many more leaves, which join one by one above the root."""
        n = self.num_leaves
        children = np.where(self.children < n, self.children, self.children + count)
        old_root = 2 * n - 2 + count if n > 1 else 0
        roots = np.append(old_root, 2 * n - 1 + count + np.arange(count))[:count]
        added = np.column_stack([roots, n + np.arange(count)])
        return Linkage(np.vstack([children, added]), np.append(self.costs, np.full(count, np.inf)))

    def totals(self, values: NDArray[Any]) -> NDArray[Any]:
        """The sum [2n - 1, ...] under each node of the leaves' values [n, ...]."""
        sums = np.cumsum(values[self.order], axis=0)
        sums = np.concatenate([np.zeros_like(sums[:1]), sums])
        return sums[self.spans[:, 1]] - sums[self.spans[:, 0]]

    @cached_property
    def spans(self) -> Ints:
        """[2n - 1, 2]: where each node's leaves start and stop in `order`."""
        n = self.num_leaves
        pairs = self.children.tolist()
        sizes = [1] * n
        for first, second in pairs:
            sizes.append(sizes[first] + sizes[second])
        starts = [0] * len(sizes)
        for join, (first, second) in reversed(list(enumerate(pairs))):
            starts[first] = starts[n + join]
            starts[second] = starts[first] + sizes[first]
        return np.column_stack([starts, np.add(starts, sizes)])

    @cached_property
    def order(self) -> Ints:
        """The leaves [n] from left to right."""
        return np.argsort(self.spans[: self.num_leaves, 0])

    @cached_property
    def sides(self) -> list[tuple[slice, slice]]:
        """For each join, the parts of `order` under its two children."""
        return [(slice(*first), slice(*second)) for first, second in self.spans[self.children].tolist()]

    def shared_levels(self) -> NDArray[np.uint16]:
        """[n, n]: the most groups that the tree can be cut into with two leaves still in one."""
        n = self.num_leaves
        levels = np.full((n, n), n, np.uint16)
        for join, (first, second) in enumerate(self.sides):
            levels[first, second] = levels[second, first] = n - 1 - join
        return submatrix(levels, self.spans[:n, 0])

    def weight_together(self, weights: Floats) -> Floats:
        """For 1 to n groups [n]: the sum over the groups of their weight's square, from the leaves' weights [n]."""
        joined = 2 * self.totals(weights)[self.children].prod(axis=1)
        return np.cumsum(np.append(weights @ weights, joined))[::-1]

    def between(self, distances: Floats) -> Floats:
        """The mean [n - 1] of the distances [n, n] between the two sides of each join."""
        ordered = submatrix(distances, self.order)
        return np.array([ordered[sides].mean() for sides in self.sides])


def agglomerate(distances: Floats, weights: NDArray[Any] | None = None, size_weight: float = 0) -> Linkage:
    """Average linkage on distances [n, n], with each item counted by its weight [n]. The heavier child comes first.

    Groups of weights a and b cost their mean distance times (ab / (a + b)) ** size_weight, so light ones join sooner.
    No library's linkage takes weights. A join never lowers a cost, so a chain of nearest neighbours finds them all.
    """
    n = len(distances)
    means = _with_odd_stride(distances)
    np.fill_diagonal(means, np.inf)
    lightness = 1 / np.asarray(np.ones(n) if weights is None else weights, distances.dtype)
    closed = np.zeros(n, distances.dtype)
    nodes = list(range(n))
    children = []
    costs = [0.0] * n
    chain = [0]
    for join in range(n - 1):
        if len(nodes) > FEW_ROWS and n - join < MOSTLY_OPEN * len(nodes):
            kept = np.flatnonzero(closed == 0)
            means = _with_odd_stride(submatrix(means, kept))
            lightness, closed = lightness[kept], closed[kept]
            nodes = [nodes[row] for row in kept.tolist()]
            chain = np.searchsorted(kept, chain).tolist()
        while True:
            row = means[chain[-1]] + closed
            if size_weight:
                # With AVX2, NumPy vectorises exp and log, but no power.
                row *= np.exp(-size_weight * np.log(lightness + lightness[chain[-1]]))
            nearest = int(row.argmin())
            if len(chain) > 1 and (nearest in chain or row[chain[-2]] <= row[nearest]):
                break
            chain.append(nearest)
        cost = row.item(chain[-2])
        heavy, light = sorted([chain.pop(), chain.pop()], key=lightness.item)
        children.append((nodes[heavy], nodes[light]))
        costs.append(max(cost, costs[nodes[heavy]], costs[nodes[light]]))  # in spite of rounding
        share = lightness[heavy] / (lightness[heavy] + lightness[light])
        means[heavy] = means[:, heavy] = (1 - share) * means[heavy] + share * means[light]
        lightness[heavy] *= 1 - share
        closed[light] = np.inf
        nodes[heavy] = n + join
        chain = chain or [heavy]
    return by_cost(np.array(children, np.intp).reshape(-1, 2), np.array(costs[n:]))


def _with_odd_stride(matrix: Floats) -> Floats:
    """A copy of [n, n]. Writing a column is slow where the rows lie a power of two apart."""
    copy = np.empty((len(matrix), len(matrix) | 1), matrix.dtype)[:, : len(matrix)]
    copy[:] = matrix
    return copy


def by_cost(children: Ints, costs: Floats) -> Linkage:
    """The tree with its joins [n - 1, 2] put in the order of their costs. None may cost more than its parent."""
    n = len(children) + 1
    order = np.argsort(costs, kind="stable")
    renumbered = np.append(np.arange(n), n + np.argsort(order))
    return Linkage(renumbered[children[order]], costs[order])


def count_together(levels: NDArray[np.uint16], num_leaves: int, weights: Floats | None = None) -> NDArray[Any]:
    """For 1 to n groups [n]: how many of some pairs are in one group, given their `shared_levels` and weights."""
    return np.bincount(levels.ravel(), weights, num_leaves + 1)[:0:-1].cumsum()[::-1]


def copy_likeness(distances: Floats, half_distance: float) -> Floats:
    """How far two items count as copies of each other: 1 if they are equal, and 1/2 at `half_distance`."""
    return 1 / (1 + np.square(distances / half_distance))


def submatrix(matrix: NDArray[Any], rows: Ints) -> NDArray[Any]:
    """These rows [r], and the same columns, of [..., n, n]."""
    return matrix.take(rows, axis=-2).take(rows, axis=-1)


class Tree(NamedTuple):
    """The leaves are nodes 0 to n - 1. A node comes before its parent, so the root is last."""

    parents: Ints
    """[nodes]; -1 for the root."""
    lengths: Floats
    """[nodes]: the length of the branch above each node."""
    support: Floats | None = None
    """[nodes], from 0 to 1. That of a leaf means nothing."""

    def above(self, tops: Ints) -> "Tree":
        """The part above these nodes, which become its leaves. Their branches take in the depth below them."""
        depths = np.zeros(len(self.parents))
        for node, parent in enumerate(self.parents[:-1].tolist()):
            depths[parent] = depths[node] + self.lengths[node]
        nodes = np.append(tops, np.arange(len(self.parents))[len(self.parents) + 1 - len(tops) :])
        numbers = np.full(len(self.parents) + 1, -1)  # the last is for the root's parent
        numbers[nodes] = np.arange(len(nodes))
        lengths = self.lengths[nodes] + depths[nodes] * (np.arange(len(nodes)) < len(tops))
        return Tree(numbers[self.parents[nodes]], lengths)


def star(num_leaves: int, length: float) -> Tree:
    return Tree(np.append(np.full(num_leaves, num_leaves), -1), np.append(np.full(num_leaves, length), 0))


def attach_leaves(tree: Tree, nodes: Ints, lengths: Floats) -> Tree:
    """A tree of n new leaves, which hang from these nodes [n] by these lengths [n].

    Each old leaf must get one or more. One that gets a single leaf is replaced by it.
    """
    n = len(nodes)
    is_leaf = ~np.isin(np.arange(len(tree.parents)), tree.parents)
    replaced = is_leaf & (np.bincount(nodes, minlength=len(tree.parents)) == 1)
    numbers = np.append(n + np.cumsum(~replaced) - 1, -1)  # the last is for the root's parent
    parents = np.where(replaced[nodes], tree.parents[nodes], nodes)
    support = None if tree.support is None else np.append(np.full(n, np.nan), tree.support[~replaced])
    return Tree(
        numbers[np.append(parents, tree.parents[~replaced])],
        np.append(lengths + replaced[nodes] * tree.lengths[nodes], tree.lengths[~replaced]),
        support,
    )


def from_linkage(linkage: Linkage, distances: Floats) -> Tree:
    """The path between two leaves is as long as the distance [n - 1] of their join, or of a further one below it."""
    n = linkage.num_leaves
    parents = np.full(2 * n - 1, -1)
    parents[linkage.children] = np.arange(n, 2 * n - 1)[:, None]
    heights = [0.0] * n
    for (first, second), distance in zip(linkage.children.tolist(), distances.tolist(), strict=True):
        heights.append(max(distance / 2, heights[first], heights[second]))
    return Tree(parents, np.take(heights, parents) - heights)


def upgma(distances: Floats) -> Tree:
    """Average linkage on distances [n, n]."""
    linkage = agglomerate(np.asarray(distances, float))
    return from_linkage(linkage, linkage.costs)


def neighbour_joining(distances: Floats) -> Tree:
    """Saitou and Nei (1987) on distances [n, n]. The root halves the last branch; a negative length becomes 0."""
    n = len(distances)
    left = np.array(distances, float)
    nodes = np.arange(n)
    parents = np.full(2 * n - 1, -1)
    lengths = np.zeros(2 * n - 1)
    for parent in range(n, 2 * n - 1):
        spread = left.sum(axis=1) / max(len(left) - 2, 1)
        criterion = left - spread - spread[:, None]
        np.fill_diagonal(criterion, np.inf)
        i, j = sorted(divmod(int(criterion.argmin()), len(left)))
        first = np.clip((left[i, j] + spread[i] - spread[j]) / 2, 0, max(left[i, j], 0))
        parents[nodes[[i, j]]] = parent
        lengths[nodes[[i, j]]] = (first, max(left[i, j] - first, 0))
        left[i] = left[:, i] = (left[i] + left[j] - left[i, j]) / 2
        nodes[i] = parent
        # The last row takes the place of j, so that the matrix shrinks without a copy.
        left[j] = left[-1]
        nodes[j] = nodes[-1]
        left[:, j] = left[:, -1]
        left = left[:-1, :-1]
        nodes = nodes[:-1]
    return Tree(parents, lengths)

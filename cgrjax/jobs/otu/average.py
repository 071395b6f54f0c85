"""Average linkage from a few links for each sequence.

Each sequence is linked to its nearest among the sequences before it. Their order is random, so even a crowd
of near-copies has links to the outside, from its first members. The links are then taken from the shortest up.
One that joins two clusters asks for their average distance: they merge if that is no greater than the length
that has been reached, and otherwise the link waits until the length has grown to it.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cgrjax.align.distances import FAR, Aligner, Metric, Rows, measure
from cgrjax.align.index import find_neighbours
from cgrjax.align.kernels import kernel
from cgrjax.align.packing import Scratch
from cgrjax.arrays import in_threads
from cgrjax.configs.otu import Average
from cgrjax.jobs.otu.groups import Leaders, connect, find, flatten

LINKS_AT_ONCE = 512


class Merges(NamedTuple):
    """The merges among n sequences. A cluster is named after its first member."""

    roots: Rows
    """[n]: disjoint sets of the clusters so far."""
    sizes: NDArray[np.int64]
    """[n]"""
    successors: Rows
    """[n]: the next member of the cluster's sample, which is its first few members; n after the last."""
    parents: Rows
    """[n]: the cluster that this one merged into."""
    heights: NDArray[np.int64]
    """[n]: the distance at which it did."""


def link_by_average(aligner: Aligner, radii: Sequence[int], config: Average) -> list[Leaders]:
    """The clusters at each radius."""
    size, radius = len(aligner), max(radii)
    rows = np.arange(size)
    firsts, seconds, distances = find_neighbours(aligner, rows, rows, radius, config.neighbours)
    # Components share no cluster, so threads can take them in any order.
    components = connect(size, firsts, seconds)[firsts]
    order = np.argsort(components, kind="stable")
    components, firsts, seconds, distances = components[order], firsts[order], seconds[order], distances[order]
    cuts = dict.fromkeys([0, *np.searchsorted(components, components[::LINKS_AT_ONCE]), len(order)])
    tree = Merges(rows.copy(), np.ones(size, np.int64), np.full(size, size), rows.copy(), np.zeros(size, np.int64))

    def merge(part: slice) -> None:
        queue = np.full(radius + 1, -1), np.empty_like(firsts[part])
        _merge(
            aligner.metric, aligner.scratch(), tree, firsts[part], seconds[part], distances[part], *queue, config.sample
        )

    before = aligner.alignments
    in_threads("Merging", merge, [slice(*ends) for ends in pairwise(cuts)])
    aligner.comparisons += aligner.alignments - before
    return [flatten(np.where(tree.heights <= radius, tree.parents, rows)) for radius in radii]


@kernel
def _merge(
    metric: Metric,
    scratch: Scratch,
    tree: Merges,
    firsts: Rows,
    seconds: Rows,
    distances: NDArray,
    heads: NDArray,
    waiting: NDArray,
    sample: int,
) -> None:
    """The links that wait for a length form a list: `heads[length]`, then `waiting[link]`, up to -1."""
    for link in range(len(firsts) - 1, -1, -1):
        waiting[link], heads[distances[link]] = heads[distances[link]], link
    for height in range(len(heads)):
        while heads[height] >= 0:
            link = heads[height]
            heads[height] = waiting[link]
            a, b = find(tree.roots, firsts[link]), find(tree.roots, seconds[link])
            if a == b:
                continue
            distance = _average_distance(metric, scratch, tree, a, b, sample, sample)
            if distance <= height:  # most links merge nothing, so only these get the costly full average
                distance = _average_distance(metric, scratch, tree, a, b, sample, sample * sample)
            if distance <= height:
                a, b = min(a, b), max(a, b)
                tree.roots[b], tree.parents[b], tree.heights[b] = a, a, height
                tree.sizes[a] += tree.sizes[b]
                _merge_samples(tree.successors, a, b, sample)
            elif distance < len(heads):
                waiting[link], heads[distance] = heads[distance], link


@kernel
def _average_distance(metric: Metric, scratch: Scratch, tree: Merges, a: int, b: int, sample: int, pairs: int) -> int:
    """Over about this many `pairs` of the two samples, which use the members evenly; or over all, if they are fewer."""
    large, small = (a, b) if tree.sizes[a] >= tree.sizes[b] else (b, a)
    size, end = min(tree.sizes[large], sample), len(tree.successors)
    rounds = min(tree.sizes[small], pairs // size)
    total, start = 0, small
    for _ in range(rounds):
        member, other = large, start
        while member < end:
            total += measure(metric, scratch, member, other, np.int64(FAR))
            member, other = tree.successors[member], tree.successors[other]
            other = other if other < end else small
        start = tree.successors[start]
    return (total + rounds * size - 1) // (rounds * size)


@kernel
def _merge_samples(successors: Rows, a: int, b: int, sample: int) -> None:
    """Join two rising lists into the one from a, and cut it after `sample` members."""
    for _ in range(sample - 1):
        successors[a], b = min(successors[a], b), max(successors[a], b)
        if successors[a] == len(successors):
            return
        a = successors[a]
    successors[a] = len(successors)

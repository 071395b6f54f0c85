"""Average linkage from a few links for each sequence.

Each sequence is linked to its nearest among the sequences before it. Their order is random, so even a crowd
of near-copies has links to the outside, from its first members. The links are then taken from the shortest up.
One that joins two clusters asks for their average distance: they merge if that is no greater than the length
that has been reached, and otherwise the link waits until the length has grown to it.

SciPy's linkage needs the distances of all pairs. On 3,784 yeast barcodes, these links take 0.7 % of those alignments.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from threading import Event
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cgrjax.align.distances import FAR, Aligner, Metric, Rows, measure
from cgrjax.align.index import find_neighbours
from cgrjax.align.kernels import kernel
from cgrjax.align.packing import Scratch
from cgrjax.configs.otu import Average
from cgrjax.jobs.otu.abundance import find_nearest_among, found_clusters
from cgrjax.jobs.otu.groups import SUBSET, Leaders, central, connect, find, flatten
from cgrjax.maths.groups import rank_in_group
from cgrjax.runtime import count_cores, progress

LINKS_AT_ONCE = 512
BASES_AT_ONCE = 1 << 24
"""One call of the kernel aligns about this many."""
MANY = 4096
"""Fewer rows are quick to link one by one."""
PILOT, CROWD = 8, 32
"""A crowd is a greedy cluster with 32 members or more among the first eighth of the rows."""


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


class Links(NamedTuple):
    """m links, in a queue by the length that each waits for."""

    firsts: Rows
    seconds: Rows
    heads: NDArray[np.int64]
    """[radius + 1]: the first link that waits for each length, or -1."""
    following: NDArray[np.int64]
    """[m]: the next link that waits for the same length, or -1."""


def link_by_average(aligner: Aligner, radii: Sequence[int], config: Average) -> tuple[list[Leaders], Rows]:
    """The clusters at each radius; and for each row the nearest that it was linked to, or -1."""
    rows = np.arange(len(aligner))
    proxies = _find_proxies(aligner, min(radii), config.sample) if len(rows) >= MANY else rows
    own = rows[proxies == rows]
    firsts, seconds, distances = find_neighbours(aligner, own, own, max(radii), config.neighbours)
    tree = _agglomerate(aligner, firsts, proxies[seconds], distances, max(radii), config.sample)
    shortest = np.full(len(rows), FAR * len(rows))
    for ends, others in (firsts, seconds), (seconds, firsts):
        np.minimum.at(shortest, ends, distances * len(rows) + others)
    nearest = np.where(shortest < FAR * len(rows), shortest % len(rows), -1)
    clusters = [flatten(np.where(tree.heights <= radius, tree.parents, rows))[proxies] for radius in radii]
    return clusters, np.where(proxies == rows, nearest, proxies)


def _find_proxies(aligner: Aligner, radius: int, sample: int) -> Rows:
    """For each row, itself; or the centre of a crowd, if it lies well within that and comes too late for its sample.

    A row's average distance to a crowd is its distance to the centre plus an excess, which the first members show.
    """
    rows = np.arange(len(aligner))
    centres = _find_centres(aligner, rows[: len(rows) // PILOT], radius)
    nearest, distances = find_nearest_among(aligner, rows, centres, radius)
    reaches = np.full(len(rows), -1)
    for centre in centres[np.bincount(nearest, minlength=len(rows))[centres] > CROWD]:
        members = np.flatnonzero((nearest == centre) & (rows != centre))[:CROWD]
        apart = aligner.distances(np.repeat(members, CROWD), np.tile(members, CROWD)).reshape(CROWD, CROWD)
        reaches[centre] = radius - (apart.sum(axis=1) // (CROWD - 1) - distances[members]).max()
    # A centre needs its own links, which lead to the rows before it.
    follows = (distances <= reaches[nearest]) & (rank_in_group(nearest) >= sample) & (rows > nearest)
    follows[centres] = False
    return np.where(follows, nearest, rows)


def _find_centres(aligner: Aligner, rows: Rows, radius: int) -> Rows:
    """Of the large greedy clusters of the first rows. Tight ones are tried first: they keep close relatives apart."""
    for reach in radius // 3, radius:
        founders = found_clusters(aligner, rows, reach)
        crowded = np.bincount(founders)[founders] >= CROWD
        if crowded.mean() > 0.5:
            break
    firsts = rows[crowded & (rank_in_group(founders) < SUBSET)]
    return np.unique(firsts[central(aligner, firsts, np.searchsorted(firsts, founders[firsts]))])


def _agglomerate(aligner: Aligner, firsts: Rows, seconds: Rows, distances: NDArray, radius: int, sample: int) -> Merges:
    """The merges up to `radius` that these links lead to."""
    size = len(aligner)
    rows = np.arange(size)
    # Components share no cluster, so threads can take them in any order.
    components = connect(size, firsts, seconds)[firsts]
    order = np.argsort(components, kind="stable")
    components = components[order]
    cuts = dict.fromkeys([0, *np.searchsorted(components, components[::LINKS_AT_ONCE]), len(order)])
    tree = Merges(rows.copy(), np.ones(size, np.int64), np.full(size, size), rows.copy(), np.zeros(size, np.int64))
    most_alignments = BASES_AT_ONCE // int(aligner.lengths.max()) + 1
    stopped = Event()

    def merge(part: slice) -> None:
        chosen = order[part]
        links = Links(firsts[chosen], seconds[chosen], np.full(radius + 1, -1), np.empty_like(chosen))
        _enqueue(links, distances[chosen])
        while not stopped.is_set() and links.heads.max() >= 0:
            bar.update(_merge(aligner.metric, aligner.scratch(), tree, links, sample, most_alignments))

    before = aligner.alignments
    with progress("Merging", total=len(order), unit=" links") as bar, ThreadPoolExecutor(count_cores()) as pool:
        try:
            list(pool.map(merge, [slice(*ends) for ends in pairwise(cuts)]))
        finally:
            stopped.set()  # or Ctrl-C would wait for the end of a large component
    aligner.comparisons += aligner.alignments - before
    return tree


@kernel
def _enqueue(links: Links, distances: NDArray) -> None:
    for link in range(len(distances) - 1, -1, -1):
        links.following[link] = links.heads[distances[link]]
        links.heads[distances[link]] = link


@kernel
def _merge(metric: Metric, scratch: Scratch, tree: Merges, links: Links, sample: int, most_alignments: int) -> int:
    """Take links from the queue until it is empty, or about this many pairs are aligned. Returns how many left it."""
    heads, following = links.heads, links.following
    settled = 0
    for height in range(len(heads)):
        while heads[height] >= 0:
            if scratch.alignments[0] >= most_alignments:
                return settled
            link = heads[height]
            heads[height] = following[link]
            settled += 1
            a, b = find(tree.roots, links.firsts[link]), find(tree.roots, links.seconds[link])
            if a == b:
                continue
            distance = _average_distance(metric, scratch, tree, a, b, sample, sample)
            if distance <= height:  # most links merge nothing, so only these get the costly full average
                distance = _average_distance(metric, scratch, tree, a, b, sample, sample * sample)
            if distance <= height:
                a, b = min(a, b), max(a, b)
                tree.roots[b] = tree.parents[b] = a
                tree.heights[b] = height
                tree.sizes[a] += tree.sizes[b]
                _merge_samples(tree.successors, a, b, sample)
            elif distance < len(heads):
                following[link] = heads[distance]
                heads[distance] = link
                settled -= 1
    return settled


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

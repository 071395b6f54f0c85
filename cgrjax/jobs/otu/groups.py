"""Groups as disjoint sets, and the members that stand for them."""

from itertools import count

import numpy as np
from numpy.typing import NDArray

from cgrjax.align.distances import FAR, Aligner, Rows
from cgrjax.align.kernels import kernel
from cgrjax.maths.groups import rank_in_group

Leaders = Rows
"""A partition [n]: for each member, the place of one and the same member of its group."""
SUBSET = 10
"""The members among which an almost-central one is sought."""


@kernel
def find(parents: Rows, member: int) -> int:
    while parents[member] != member:
        parents[member] = parents[parents[member]]
        member = parents[member]
    return member


def flatten(parents: Rows) -> Leaders:
    """The root of each member's tree."""
    while not np.array_equal(grandparents := parents[parents], parents):
        parents = grandparents
    return parents


def connect(size: int, firsts: Rows, seconds: Rows) -> Leaders:
    """The connected components of a graph."""
    parents = np.arange(size)
    _unite(parents, firsts, seconds)
    return flatten(parents)


@kernel
def _unite(parents: Rows, firsts: Rows, seconds: Rows) -> None:
    for link in range(len(firsts)):
        a, b = find(parents, firsts[link]), find(parents, seconds[link])
        parents[max(a, b)] = min(a, b)


def central(aligner: Aligner, rows: Rows, leaders: Leaders, weights: NDArray | None = None) -> Leaders:
    """The same groups, each led by the member with the least summed distance to the others; the first on a tie."""
    return _central_among(aligner, rows, leaders, np.arange(len(rows)), weights)


def almost_central(aligner: Aligner, rows: Rows, leaders: Leaders) -> Leaders:
    """The same groups, each led by the central one of ten members, spaced evenly by their distance to its leader."""
    sizes = np.bincount(leaders)[leaders]
    distances, large = np.zeros(len(rows), np.int64), sizes > SUBSET
    distances[large] = aligner.distances(rows[large], rows[leaders[large]])
    ranks = rank_in_group(leaders, distances)
    return _central_among(aligner, rows, leaders, np.flatnonzero(ranks * SUBSET % sizes < SUBSET))


def choose_centroids(aligner: Aligner, leaders: Leaders, weights: NDArray) -> Leaders:
    """The same groups of all rows, each led by the central one of its ten most abundant members."""
    chosen = np.flatnonzero(rank_in_group(leaders, -weights) < SUBSET)
    return _central_among(aligner, np.arange(len(aligner)), leaders, chosen, weights)


def _central_among(
    aligner: Aligner, rows: Rows, leaders: Leaders, chosen: Rows, weights: NDArray | None = None
) -> Leaders:
    chosen = chosen[np.argsort(leaders[chosen], kind="stable")]
    weights = np.ones(len(rows)) if weights is None else weights
    costs = np.full(len(rows), np.inf)
    costs[chosen] = 0
    for shift in count(1):  # all pairs within groups, one diagonal at a time
        together = leaders[chosen[:-shift]] == leaders[chosen[shift:]]
        firsts, seconds = chosen[:-shift][together], chosen[shift:][together]
        if not len(firsts):
            break
        distances = aligner.distances(rows[firsts], rows[seconds], FAR)
        aligner.comparisons += len(firsts)
        costs[firsts] += distances * weights[seconds]
        costs[seconds] += distances * weights[firsts]
    centres = np.flatnonzero(rank_in_group(leaders, costs) == 0)
    successors = np.empty_like(leaders)
    successors[leaders[centres]] = centres
    return successors[leaders]

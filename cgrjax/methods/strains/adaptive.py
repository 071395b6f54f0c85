"""The default: join rows into ever larger lineages, and undo the joins that cost most.

A join costs the mutations between two lineages, times a power of their size below 1. With the power 1 it would be
Ward's method, which splits a large strain before it sees a small one.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cgrjax.alignment import blocks
from cgrjax.arrays import Floats, Ints
from cgrjax.configs.strains import MAX_STRAINS, Adaptive
from cgrjax.errors import DataError
from cgrjax.maths.points import squared_distances
from cgrjax.methods.strains.alleles import Fit, Sample, frequencies, tally
from cgrjax.methods.strains.splits import Splits, choose_splits

LANDMARKS, LANDMARK_ROUNDS = 512, 4
NEIGHBOURS = 3
"""The weight of a neighbour that lends a missing base falls by e over this many ranks."""
MAX_REASSIGNMENTS = 10


class Joins(NamedTuple):
    """From first to last. A lineage goes by the number of one of its cells."""

    larger: Ints
    smaller: Ints
    costs: Floats


def fit(sample: Sample, num_clusters: int | None, config: Adaptive) -> Fit:
    cells = _gather(sample)
    sizes, counts = np.bincount(cells), tally(sample.states, cells)
    points = _fill_in(*counts) * np.sqrt(sample.alleles.weights)
    joins = join_lineages(points - points.mean(axis=0), sizes, config.size_weight)
    splits = Splits.weigh(*joins, sizes, counts)
    if num_clusters and num_clusters > splits.num_distinct:
        raise DataError(f"cannot make {num_clusters} clusters from {splits.num_distinct} distinct usable sequences")
    groups = _undo(joins, choose_splits(splits, num_clusters))[cells]
    curve = np.append(np.sort(splits.ranks)[::-1], 0)[:MAX_STRAINS]
    return Fit(_reassign(sample, groups), np.unique(sample.alleles.columns), curve)


def _gather(sample: Sample) -> Ints:
    """The cell of each row: its own, or among many rows that of the nearest landmark.

    The first landmarks are a random sample. The others are the rows farthest from those, so a rare lineage gets one.
    """
    states, (columns, bases, weights) = sample.states, sample.alleles
    if len(states) <= LANDMARKS:
        return np.arange(len(states))
    overall = (sample.counts[bases, columns] / sample.counts[:4, columns].sum(axis=0)).astype(np.float32)
    carried = np.concatenate([np.float32(part > 0) @ weights for part in blocks(states, len(bases))])
    packed = (row for part in blocks(states, len(bases)) for row in np.packbits(part > 0, axis=1))
    patterns = {row.tobytes(): place for place, row in enumerate(packed)}
    distinct = np.array(list(patterns.values()))  # or one lineage's copies would fill a whole round
    cells, gaps = np.zeros(len(states), np.intp), np.full(len(states), np.inf)
    for _ in range(LANDMARK_ROUNDS):
        chosen = distinct[np.argsort(-gaps[distinct], kind="stable")[: LANDMARKS // LANDMARK_ROUNDS]]
        # Mismatches are the row's alleles, less those that the landmark shares, plus those that only the landmark has.
        held = np.flatnonzero((states[chosen] > 0).any(axis=0))
        landmarks = (weights * np.where(states[chosen] < 0, overall, states[chosen]))[:, held].T
        parts = (part.take(held, axis=1) for part in blocks(states, len(bases)))
        signs = ((part == 0).view(np.int8) - (part > 0) for part in parts)
        distances = carried[:, None] + np.concatenate([part.astype(np.float32) @ landmarks for part in signs])
        nearest = distances.min(axis=1)
        cells, gaps = np.where(nearest < gaps, chosen[distances.argmin(axis=1)], cells), np.minimum(nearest, gaps)
    return np.unique(cells, return_inverse=True)[1]


def _fill_in(carried: NDArray[np.int32], known: NDArray[np.int32]) -> Floats:
    """Allele frequencies [cells, alleles]. Where a cell has no base, its nearest cells lend theirs."""
    seen, shares = (known > 0).astype(np.float32), np.divide(carried, np.maximum(known, 1), dtype=np.float32)
    squares = shares**2 @ seen.T
    distances = (squares + squares.T - 2 * (shares @ shares.T) + 1e-3) / (seen @ seen.T + 1e-3)
    weights, by_rank = np.empty_like(distances), np.exp(-np.minimum(np.arange(len(seen)) / NEIGHBOURS, 20))
    np.put_along_axis(weights, np.argsort(distances, axis=1), by_rank, axis=1)
    return np.where(seen, shares, (weights @ shares) / (weights @ seen))


def join_lineages(points: Floats, sizes: Ints, size_weight: float) -> Joins:
    """Join the cheapest two of points [n, dimensions] until one is left.

    Lineages of a and b rows cost the squared distance of their means times (ab / (a + b)) ** size_weight.
    """
    n, weights = len(points), sizes.astype(float)
    points = points.astype(float)  # identical rows must cost nothing, even among thousands of alleles
    distances = squared_distances(points, points)
    costs = (distances * (1 / weights + 1 / weights[:, None]) ** -size_weight).astype(np.float32)
    np.fill_diagonal(costs, np.inf)
    joins, gone = Joins(np.zeros(n - 1, np.intp), np.zeros(n - 1, np.intp), np.zeros(n - 1)), np.zeros(n)
    for step in range(n - 1):
        small, large = sorted(divmod(int(costs.argmin()), n), key=weights.__getitem__)
        joins.larger[step], joins.smaller[step], joins.costs[step] = large, small, costs[large, small]
        weights[large] += weights[small]
        share = weights[small] / weights[large]
        merged = (1 - share) * (distances[large] - share * distances[large, small]) + share * distances[small]
        distances[large] = distances[:, large] = merged
        gone[small] = np.inf
        costs[large] = costs[:, large] = merged * (1 / weights + 1 / weights[large]) ** -size_weight + gone
        costs[large, large] = costs[small] = costs[:, small] = np.inf
    return joins


def _undo(joins: Joins, undone: Ints) -> Ints:
    """The group of each cell, when the smaller lineage of each of these joins stays apart."""
    groups, apart = np.arange(len(joins.costs) + 1), set(undone.tolist())
    for step in reversed(range(len(joins.costs))):
        if step not in apart:
            groups[joins.smaller[step]] = groups[joins.larger[step]]
    return np.unique(groups, return_inverse=True)[1]


def _reassign(sample: Sample, groups: Ints) -> Ints:
    """Move each row to its nearest strain, by the bases that it really has, as `cgrjax predict` would place it."""
    for _ in range(MAX_REASSIGNMENTS):
        nearest = sample.alleles.misfits(sample.states, frequencies(sample.states, groups)).argmin(axis=1)
        if (nearest == groups).all() or len(np.unique(nearest)) <= groups.max():
            break
        groups = nearest
    return groups

"""The default: build a tree of the rows by average linkage, and undo the joins that part them best.

Near copies share one weight, so a lineage counts by its diversity and not by how often it was sequenced.
"""

import numpy as np
from numpy.typing import NDArray

from cgrjax.arrays import Floats, Ints
from cgrjax.configs.strains import MAX_STRAINS, Adaptive
from cgrjax.errors import DataError
from cgrjax.jobs.strains.alignment import blocks
from cgrjax.jobs.strains.alleles import Fit, Sample, frequencies, tally
from cgrjax.jobs.strains.splits import NO_COST, Splits, choose_splits
from cgrjax.maths.points import squared_distances
from cgrjax.maths.trees import Linkage, agglomerate, copy_likeness

LANDMARKS, LANDMARK_ROUNDS = 512, 4
NEIGHBOURS = 3
"""The weight of a neighbour that lends a missing base falls by e over this many ranks."""
COPY_DISTANCE = 0.01
"""Two rows count as half copies at this share of the widest distance. Unlike the mean, copies cannot change that."""
TREE_SHARE = 0.5
"""The part of the size weight that shapes the tree. More would draw small, unrelated lineages together."""
MAX_REASSIGNMENTS = 10


def fit(sample: Sample, num_clusters: int | None, config: Adaptive) -> Fit:
    cells = _gather(sample)
    sizes = np.bincount(cells)
    counts = tally(sample.states, cells).astype(np.int32)
    # Double precision, since identical rows must be 0 apart even among thousands of alleles.
    points = _fill_in(*counts) * np.sqrt(sample.alleles.weights, dtype=float)
    distances = squared_distances(points, points)
    weights = copy_weights(distances, sizes)
    linkage = agglomerate(distances, weights, TREE_SHARE * config.size_weight)
    costs = split_costs(linkage, distances, weights, config.size_weight)
    splits = Splits.weigh(linkage, costs, sizes, counts)
    if num_clusters and num_clusters > splits.num_distinct:
        raise DataError(f"cannot make {num_clusters} clusters from {splits.num_distinct} distinct usable sequences")
    undone = np.isin(np.arange(len(costs)), choose_splits(splits, num_clusters))
    groups = linkage.undo(undone)[cells]
    curve = np.append(np.sort(splits.ranks)[::-1], 0)[:MAX_STRAINS]
    row_weights = (weights / sizes)[cells]
    return Fit(_reassign(sample, groups, row_weights), np.unique(sample.alleles.columns), curve, weights=row_weights)


def _gather(sample: Sample) -> Ints:
    """The cell of each row: its own, or among many rows that of the nearest landmark.

    The first landmarks are a random sample. The others are the rows farthest from those, so a rare lineage gets one.
    `cluster` passes over lone outliers when it adds landmarks; here a single row may be a strain.
    """
    states, alleles = sample.states, sample.alleles
    if len(states) <= LANDMARKS:
        return np.arange(len(states))
    parts = blocks(states, len(alleles.bases))
    carried = np.concatenate([np.float32(part > 0) @ alleles.weights for part in parts])
    packed = (row for part in parts for row in np.packbits(part > 0, axis=1))
    patterns = {row.tobytes(): place for place, row in enumerate(packed)}
    distinct = np.array(list(patterns.values()))  # or one lineage's copies would fill a whole round
    cells = np.zeros(len(states), np.intp)
    gaps = np.full(len(states), np.inf)
    for _ in range(LANDMARK_ROUNDS):
        chosen = distinct[np.argsort(-gaps[distinct], kind="stable")[: LANDMARKS // LANDMARK_ROUNDS]]
        distances = carried[:, None] + _corrections(sample, chosen)
        nearest = distances.min(axis=1)
        cells = np.where(nearest < gaps, chosen[distances.argmin(axis=1)], cells)
        gaps = np.minimum(nearest, gaps)
    return np.unique(cells, return_inverse=True)[1]


def _corrections(sample: Sample, chosen: Ints) -> Floats:
    """[rows, chosen]: the alleles that only the landmark has, less those that it shares with the row.

    With the row's own alleles, that makes their distance.
    """
    columns, bases, weights = sample.alleles
    overall = (sample.counts[bases, columns] / sample.counts[:4, columns].sum(axis=0)).astype(np.float32)
    states = sample.states[chosen]
    held = np.flatnonzero((states > 0).any(axis=0))
    landmarks = (weights * np.where(states < 0, overall, states))[:, held].T
    parts = (part.take(held, axis=1) for part in blocks(sample.states, len(bases)))
    signs = ((part == 0).view(np.int8) - (part > 0) for part in parts)
    return np.concatenate([part.astype(np.float32) @ landmarks for part in signs])


def _fill_in(carried: NDArray[np.int32], known: NDArray[np.int32]) -> Floats:
    """Allele frequencies [cells, alleles]. Where a cell has no base, its nearest cells lend theirs."""
    seen = (known > 0).astype(np.float32)
    shares = np.divide(carried, np.maximum(known, 1), dtype=np.float32)
    squares = shares**2 @ seen.T
    distances = (squares + squares.T - 2 * (shares @ shares.T) + 1e-3) / (seen @ seen.T + 1e-3)
    by_rank = np.exp(-np.minimum(np.arange(len(seen)) / NEIGHBOURS, 20))
    weights = np.empty_like(distances)
    np.put_along_axis(weights, np.argsort(distances, axis=1), by_rank, axis=1)
    return np.where(seen, shares, (weights @ shares) / (weights @ seen))


def copy_weights(distances: Floats, sizes: Ints) -> Floats:
    """What each cell [cells] counts for, when each of its rows shares one count with its near copies."""
    likeness = copy_likeness(distances, COPY_DISTANCE * distances.max() + NO_COST)
    return sizes / (likeness @ sizes)


def split_costs(linkage: Linkage, distances: Floats, weights: Floats, size_weight: float) -> Floats:
    """For each join, the net divergence of its sides, of weights a and b, times (ab / (a + b)) ** size_weight.

    Net divergence is the mean distance between the sides less that within them (Nei and Li, 1979). So the mutations
    that rows gained on their own do not count.
    """
    totals = linkage.totals(weights)
    sums = linkage.totals(linkage.totals(distances * weights * weights[:, None]).T)
    first, second = linkage.children.T
    between = sums[first, second] / (totals[first] * totals[second])
    within = sums.diagonal() / totals**2
    net = between - (within[first] + within[second]) / 2
    return net.clip(0) * (1 / totals[first] + 1 / totals[second]) ** -size_weight


def _reassign(sample: Sample, groups: Ints, weights: Floats) -> Ints:
    """Move each row to its nearest strain, by the bases that it really has, as `cgrjax predict` would place it."""
    for _ in range(MAX_REASSIGNMENTS):
        nearest = sample.alleles.misfits(sample.states, frequencies(sample.states, groups, weights)).argmin(axis=1)
        if (nearest == groups).all() or len(np.unique(nearest)) <= groups.max():
            break
        groups = nearest
    return groups

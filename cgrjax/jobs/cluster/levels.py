"""Which cuts of the tree the data support, and what several trees of the same leaves agree on."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cgrjax.arrays import Floats, in_threads, slices
from cgrjax.jobs.cluster.constants import CONSTANTS
from cgrjax.jobs.cluster.landmarks import Landmarks
from cgrjax.jobs.cluster.result import CountEvidence
from cgrjax.maths.trees import Linkage, count_together

ROWS_AT_ONCE = 128
TIE_BREAK = 0.05
"""The weight of the trees' mean beside their median, which alone has many ties."""


class Levels(NamedTuple):
    """The evidence [m] for the cuts into 1 to m clusters, as `CountEvidence` describes it."""

    support: Floats
    silhouette: Floats
    agreement: Floats
    gap: Floats
    clear: NDArray[np.bool_]
    real_splits: NDArray[np.bool_]
    """Whether the last split alone is wider than either of its sides."""

    def best(self) -> int:
        """The number of clusters with the most support, or 1 if no cut is clear."""
        return int(np.where(self.clear, self.support, -np.inf).argmax()) + 1

    def finest_clear(self, most: int) -> int:
        """The largest clear number of clusters up to `most`, or 1."""
        return int(np.flatnonzero(self.clear[:most]).max(initial=0)) + 1

    def offered(self, chosen: int, fewest: int) -> list[int]:
        """Rising numbers of clusters: the chosen one, and the best from `fewest` on that differ enough."""
        counts = [chosen]
        # Beside the chosen level, one that the members dispute is of little use.
        for row in np.argsort(-self.support - self.agreement, kind="stable").tolist():
            distinct = all(max(count / (row + 1), (row + 1) / count) >= CONSTANTS.level_ratio for count in counts)
            agreed = self.agreement[row] >= CONSTANTS.most
            if row + 1 >= fewest and self.clear[row] and agreed and distinct and len(counts) < CONSTANTS.most_levels:
                counts.append(row + 1)
        return sorted(counts)

    def evidence(self) -> list[CountEvidence]:
        rows = zip(*(column.tolist() for column in self[:-1]), strict=True)
        return [CountEvidence(count, *row) for count, row in enumerate(rows, 1)]


def weigh_levels(tree: Linkage, members: Sequence[Linkage], distances: Floats, landmarks: Landmarks) -> Levels:
    """From the tree of the landmarks, the members' own trees, and the distances [m, m] that these were built on."""
    counts = np.arange(1, len(landmarks) + 1)
    cuts = np.array([(0, 0, 0, 0), *_cuts(tree, distances, landmarks)], float)
    silhouette, separated, between, within = cuts.T
    agreement = agreement_by_level(tree, members, landmarks.weights)
    widest_left = np.append(np.maximum.accumulate(between[::-1])[::-1][1:], 0)
    gap = ((between - widest_left) / (between + landmarks.noise)).clip(0)
    # The silhouette alone is blind to groups of one, and a small gap is mostly chance.
    distinctness = (silhouette + gap**2) * np.minimum(separated / CONSTANTS.least_separated, 1)
    clusters_per_landmark = counts / landmarks.weights.sum()
    support = distinctness + CONSTANTS.agreement_weight * agreement - CONSTANTS.cluster_cost * clusters_per_landmark
    real_splits = between > within + landmarks.noise
    # Among very many splits, a few look real by chance. So some of those just before must look real too.
    most_of = (CONSTANTS.most * counts).astype(int)
    so_far = np.append(0, real_splits.cumsum())
    recent_share = (so_far[counts] - so_far[most_of]) / (counts - most_of)
    clear = real_splits & (recent_share >= 1 - CONSTANTS.most) & (silhouette >= CONSTANTS.least_silhouette)
    return Levels(support, silhouette, agreement, gap, clear, real_splits)


def _cuts(tree: Linkage, distances: Floats, landmarks: Landmarks) -> Iterator[tuple[float, float, float, float]]:
    """Split the tree join by join, from its root. Arrays follow the order of its leaves.

    Yields the mean silhouette, the share of pairs that are separated, and the mean distance between the two sides of
    the last split and within the wider one.
    """
    m = len(landmarks)
    weights = landmarks.weights[tree.order] / landmarks.weights.sum(dtype=float)
    # Where every sequence has a copy, pairs are the groups.
    few_copies = landmarks.copies[tree.order] < (2 if landmarks.copies.min() > 1 else CONSTANTS.smallest_group)
    running_sums = np.zeros((m + 1, m))
    for row, leaf in enumerate(tree.order.tolist()):  # NumPy's cumsum would walk down each column in turn
        running_sums[row + 1] = running_sums[row] + distances[leaf].take(tree.order) * weights[row]
    to_own = np.zeros(m)
    to_other = np.full(m, np.inf)
    own_share = np.ones(m)
    lone = np.zeros(m, bool)
    for sides in reversed(tree.sides):
        for side in sides:
            single = side.stop - side.start == 1
            share = weights[side].sum()
            sums = running_sums[side.stop] - running_sums[side.start]
            to_own[side] = 0 if single else sums[side] / (share - weights[side])
            own_share[side] = share
            lone[side] = single and few_copies[side.start]
            to_side = sums / share
            to_side[side] = np.inf
            np.minimum(to_other, to_side, out=to_other)
        silhouettes = (to_other - to_own) / (np.maximum(to_other, to_own) + landmarks.noise)
        between = to_side[sides[0]] @ weights[sides[0]] / own_share[sides[0].start]
        # A lone sequence has no spread of its own. It must lie twice as far out as the others spread.
        not_lone_weights = weights * ~lone
        usual = to_own @ not_lone_weights / not_lone_weights.sum() if not_lone_weights.any() else np.inf
        spreads = (2 * usual if lone[s.start] else to_own[s] @ weights[s] / own_share[s.start] for s in sides)
        yield silhouettes @ not_lone_weights, 1 - own_share @ weights, between, max(spreads)


def majority_distances(trees: Sequence[Linkage]) -> Floats:
    """Distances [n, n] by which, at every number of groups, two leaves stay together if most trees keep them so."""
    n = trees[0].num_leaves
    levels = in_threads("Voting", Linkage.shared_levels, trees)

    def vote(rows: slice) -> Floats:
        return _median_distance([own[rows] for own in levels], n)

    distances = np.concatenate(in_threads("Voting", vote, slices(n, ROWS_AT_ONCE)))
    # A leaf that each tree puts in another group is with no one by the majority. It must not take a group for that.
    for own in levels:
        np.fill_diagonal(own, 1)
    joined = _median_distance([own.max(axis=1) for own in levels], n)
    nearest = distances.min(axis=1, where=~np.eye(n, dtype=bool), initial=np.inf)
    pull = (nearest - joined).clip(0, n)[:, None] * np.exp(-2 * (distances - nearest[:, None]).clip(0))
    return (distances - np.maximum(pull, pull.T)).clip(0)


def _median_distance(levels: Sequence[NDArray[np.uint16]], num_leaves: int) -> Floats:
    """The median over the trees of log(leaves / level), with a little of its mean."""
    ranked = list(levels)
    # Sorting whole arrays pair by pair is far faster than NumPy's median along a short axis.
    for last in range(len(ranked) - 1, len(ranked) // 2 - 1, -1):
        for place in range(last):
            pair = ranked[place], ranked[last]
            ranked[place] = np.minimum(*pair)
            ranked[last] = np.maximum(*pair)
    distances = np.log(np.float32(num_leaves) / ranked[len(ranked) // 2])
    for own in levels:
        distances += np.float32(TIE_BREAK / len(levels)) * np.log(np.float32(num_leaves) / own)
    return distances


def branch_support(tree: Linkage, trees: Sequence[Linkage]) -> Floats:
    """For each node [2n - 1], the share of `trees` that have a node with just the same leaves."""
    # The sum of its leaves' random numbers identifies a node.
    numbers = np.random.default_rng(0).integers(2**63, size=tree.num_leaves, dtype=np.uint64)
    nodes = tree.totals(numbers)
    return np.mean([np.isin(nodes, other.totals(numbers)) for other in trees], axis=0)


def agreement_by_level(tree: Linkage, trees: Sequence[Linkage], weights: Floats) -> Floats:
    """For 1 to n groups [n]: of the pairs that `tree` or one of `trees` keeps together, the share that both do."""
    n = tree.num_leaves
    weights = weights.astype(float)
    pair_weights = np.outer(weights, weights).ravel()
    own = tree.shared_levels()
    in_own = tree.weight_together(weights)
    shares = []
    for other in trees:
        in_both = count_together(np.minimum(own, other.shared_levels()), n, pair_weights)
        shares.append(in_both / (in_own + other.weight_together(weights) - in_both))
    return np.mean(shares, axis=0)

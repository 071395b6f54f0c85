"""The tree of the landmarks. Each member of an ensemble builds its own, and they vote."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np

from cgrjax.arrays import Floats, Ints, one_ahead
from cgrjax.configs.cluster import Consensus, Contrastive
from cgrjax.jobs.cluster.constants import CONSTANTS
from cgrjax.jobs.cluster.landmarks import Landmarks
from cgrjax.jobs.cluster.levels import Levels, branch_support, majority_distances, weigh_levels
from cgrjax.maths.points import unit_rows
from cgrjax.maths.similarity import NUM_QUARTERS
from cgrjax.maths.trees import Linkage, agglomerate, by_cost

HALVES = list(combinations(range(NUM_QUARTERS), NUM_QUARTERS // 2))


@dataclass(frozen=True)
class Hierarchy:
    """The tree of m landmarks, and what it was made from."""

    landmarks: Landmarks
    linkage: Linkage
    members: Sequence[Linkage]
    distances: Floats
    """[m, m]: the members' mean, corrected for rates of change."""
    losses: Floats | None = None
    """The networks' learning curves [members, steps]."""

    @property
    def weights(self) -> Floats:
        return self.landmarks.weights

    @cached_property
    def levels(self) -> Levels:
        return weigh_levels(self.linkage, self.members, self.distances, self.landmarks)

    @property
    def support(self) -> Floats:
        """For each node [2m - 1], the share of the members that have it too."""
        return branch_support(self.linkage, self.members)

    def around(self, groups: Ints) -> "Hierarchy":
        """The tree regrafted so that one of its cuts gives these groups [m]."""
        distances = majority_distances([self.linkage])
        distances += (distances.max() + 1) * (groups[:, None] != groups)
        return replace(self, linkage=agglomerate(distances, self.weights))

    def with_outgroups(self, landmarks: Landmarks) -> "Hierarchy":
        """For these landmarks, which are the tree's own and then some that are related to nothing."""
        m = len(self.landmarks)
        distances = landmarks.distances + self.distances.max()
        distances[:m, :m] = self.distances
        np.fill_diagonal(distances, 0)
        linkage, *members = (tree.with_outgroups(len(landmarks) - m) for tree in (self.linkage, *self.members))
        return Hierarchy(landmarks, linkage, members, distances, self.losses)


def build_hierarchy(landmarks: Landmarks, config: Consensus, seed: int, embeddings: Floats | None = None) -> Hierarchy:
    """`embeddings` [members, m, dimensions] are what each member's network makes of the landmarks."""
    weights = landmarks.weights
    halves = np.random.default_rng(seed).permutation(HALVES)

    def distances_of(member: int) -> Floats:
        distances = equal_rates(landmarks.distances_by(halves[member % len(halves)]), weights)
        if embeddings is not None:
            points = unit_rows(embeddings[member])
            distances *= 1 + network_weight(landmarks) * (1 - points @ points.T)
        return distances

    total = np.zeros_like(landmarks.distances)
    members = []
    # The linkage takes many small steps, so two at once would only wait for the interpreter.
    for member, distances in enumerate(one_ahead(distances_of, range(config.members))):
        size_weight = config.size_weight * (2 * member + 1) / config.members
        members.append(discount_stars(agglomerate(distances, weights, size_weight)))
        total += distances
    return Hierarchy(landmarks, agglomerate(majority_distances(members), weights), members, total / config.members)


def network_weight(landmarks: Landmarks) -> float:
    """How much the networks count. Shared words mislead where lengths are uneven, and their view is free of length."""
    weight = CONSTANTS.network_weight * landmarks.unevenness**2
    return weight if weight >= CONSTANTS.least_network_weight else 0


def needs_training(landmarks: Landmarks, config: Contrastive) -> bool:
    """Networks that do not count are trained only for a user who changed how they train, and may want their curves."""
    usual = Contrastive(config.features, config.landmarks, config.members, config.size_weight)
    return config != usual or network_weight(landmarks) > 0


def equal_rates(distances: Floats, weights: Floats) -> Floats:
    """Distances [m, m] as they would be if every lineage had changed at the same rate since the root.

    Without this, a lineage that changes fast would leave its relatives, and slow ones would gather.
    """
    shares = weights / weights.sum()
    in_root = shares * (distances @ shares + 1e-6) ** CONSTANTS.root_power
    in_root /= in_root.sum()
    depths = distances @ in_root
    depths -= depths @ in_root / 2
    depths = depths.clip(CONSTANTS.clock_depth)
    # Distances add up like squared lengths, so this moves every sequence onto one sphere around the root.
    radii = np.sqrt(depths / (depths @ shares))
    corrected = distances - np.square(np.sqrt(depths)[:, None] - np.sqrt(depths))
    corrected /= radii[:, None] * radii
    return corrected.clip(0)


def discount_stars(tree: Linkage) -> Linkage:
    """Make the joins inside a star cheaper, so that chance splits of a wide group wait for real ones elsewhere.

    A star-like clade stands well apart, and its members all join at about one height.
    """
    n = tree.num_leaves
    pairs = tree.children.tolist()
    costs = tree.costs.tolist()
    sums = [0.0] * n
    for (first, second), cost in zip(pairs, costs, strict=True):
        sums.append(sums[first] + sums[second] + cost)
    sizes = np.diff(tree.spans)[:, 0].tolist()
    in_star = [False] * len(sums)
    for join in reversed(range(n - 1)):
        for child in pairs[join]:
            in_star[child] = in_star[n + join]
            if sizes[child] >= CONSTANTS.smallest_star:
                mean_cost = sums[child] / (sizes[child] - 1)
                in_star[child] |= CONSTANTS.flat * costs[child - n] < mean_cost < CONSTANTS.most * costs[join]
    return by_cost(tree.children, np.where(in_star[n:], CONSTANTS.star_cost, 1) * tree.costs)

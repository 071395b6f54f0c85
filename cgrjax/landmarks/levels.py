"""The structure above and below the clusters: their tree, nested levels, and small pieces."""

import numpy as np
from scipy.cluster.hierarchy import average, cut_tree, fcluster, ward
from scipy.spatial.distance import squareform

from cgrjax.arrays import Floats, Ints
from cgrjax.landmarks.landscape import Landscape
from cgrjax.maths.groups import intersect, one_hot
from cgrjax.results.cluster import CountEvidence

NUM_PIECES = 48
MOST_LEVELS = 5


def link_groups(landscape: Landscape, groups: Ints) -> Floats:
    """A SciPy linkage [K - 1, 4] of the groups [m], by the mean distance between their members."""
    members = one_hot(groups, groups.max() + 1)
    members /= members.sum(axis=0)
    pairs = squareform(members.T @ landscape.distances @ members, checks=False)
    return average(pairs) if len(pairs) else np.empty((0, 4))


def supported_counts(landscape: Landscape, evidence: list[CountEvidence]) -> list[int]:
    """The counts with a gap in the tree, and those with more support than their neighbours and than the mean."""
    support = {row.num_clusters: row.support for row in evidence if row.support}
    peaks = [k for k, s in support.items() if s >= max(support.get(k - 1, 0), support.get(k + 1, 0), 1 / len(support))]
    gaps = [row.num_clusters for row in evidence if row.island_gap]
    if gaps:  # a graph knows less than the gaps, and inside plain clouds it has only chance left to cut
        peaks = [k for k in peaks if k > max(gaps) and landscape.tree.splits_below(max(gaps))]
    return sorted([*gaps, *sorted(peaks, key=support.__getitem__, reverse=True)][:MOST_LEVELS])


def nest_levels(landscape: Landscape, groups: Ints, linkage: Floats, counts: list[int], seed: int) -> dict[int, Ints]:
    """{count: groups [m]}, rising. Coarser levels join whole groups along their tree, and finer ones split them."""
    levels = {k: cut_tree(linkage, k)[groups, 0] for k in counts if k <= len(linkage)}
    levels[len(linkage) + 1] = groups
    for count in counts:
        if count > max(levels):
            islands = intersect(levels[max(levels)], landscape.tree.islands_for(count))
            islands = islands if islands.max() < count else levels[max(levels)]
            levels[count] = landscape.graph_within(islands, count).cut(np.random.default_rng(seed))
    return levels


def cut_pieces(landscape: Landscape, groups: Ints) -> Ints:
    """Compact pieces [m] that nest in the groups [m]."""
    if len(groups) < 8:
        return groups
    # Ward's pieces have similar sizes; the large distance keeps each within one group.
    apart = np.where(groups[:, None] == groups, np.sqrt(landscape.distances), 100)
    count = min(groups.max() + 1 + NUM_PIECES, len(groups) // 4)
    return intersect(groups, fcluster(ward(squareform(apart, checks=False)), count, "maxclust"))

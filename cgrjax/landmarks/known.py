"""Cut the tree so that it agrees with the names that the user knows. Names are numbers here, and -1 is none."""

from bisect import bisect_left

import numpy as np
from numpy.typing import NDArray

from cgrjax.arrays import Ints
from cgrjax.landmarks.constants import CONSTANTS
from cgrjax.landmarks.hierarchy import Hierarchy
from cgrjax.maths.groups import one_hot
from cgrjax.maths.linkage import Linkage, submatrix


def cut_by_names(hierarchy: Hierarchy, count: int | None) -> Ints:
    """Groups [m] that each hold all the landmarks of one name, or no known one. `count` is no less than the names."""
    tree, known = hierarchy.linkage, hierarchy.landmarks.known
    if count is None:
        levels = hierarchy.levels
        merit = _agreement_with_names(tree, known) + CONSTANTS.support_beside_names * levels.support * levels.clear
        return _named_cut(tree, known, int(merit.argmax()) + 1)
    # A finer level never has fewer groups.
    level = bisect_left(range(1, tree.num_leaves), count, key=lambda own: _named_cut(tree, known, own).max() + 1) + 1
    return _without_spare_groups(hierarchy, _named_cut(tree, known, level), count)


def _agreement_with_names(tree: Linkage, known: Ints) -> NDArray[np.floating]:
    """For 1 to m groups [m]: the F-measure of the known landmarks' precision and recall (B-cubed)."""
    rows = np.flatnonzero(known >= 0)
    shared = submatrix(tree.shared_levels(), rows)
    same_name = known[rows, None] == known[rows]

    def together(levels: NDArray[np.uint16]) -> Ints:
        return np.bincount(levels, minlength=tree.num_leaves + 1)[:0:-1].cumsum()[::-1]

    precision, recall = np.zeros((2, tree.num_leaves))
    for levels, namesakes in zip(shared, same_name, strict=True):
        right = together(levels[namesakes])
        precision += right / together(levels)
        recall += right / namesakes.sum()
    return 2 * precision * recall / (precision + recall) / len(rows)


def _named_cut(tree: Linkage, known: Ints, level: int) -> Ints:
    """Cut into `level` groups, split further wherever two names meet, and join the groups of one name."""
    m = tree.num_leaves
    names = [{name} - {-1} for name in known.tolist()]
    for first, second in tree.children.tolist():
        names.append(names[first] | names[second])
    by_level = np.arange(m - 1) >= m - level
    groups = tree.undo(by_level | np.array([len(own) > 1 for own in names[m:]], bool))
    named = np.full(groups.max() + 1, -1)
    named[groups[known >= 0]] = known[known >= 0]
    return np.unique(np.where(named[groups] >= 0, m + named[groups], groups), return_inverse=True)[1]


def _without_spare_groups(hierarchy: Hierarchy, groups: Ints, count: int) -> Ints:
    """Keep the named groups and the largest others. Each of the rest joins the nearest that is kept."""
    members = one_hot(groups, groups.max() + 1) * hierarchy.weights[:, None]
    sizes = members.sum(axis=0)
    named = np.isin(np.arange(len(sizes)), groups[hierarchy.landmarks.known >= 0])
    kept = np.lexsort((-sizes, ~named))[:count]
    members /= sizes
    nearest = (members.T @ hierarchy.distances @ members[:, kept]).argmin(axis=1)
    nearest[kept] = np.arange(len(kept))
    return nearest[groups]

"""Cut the tree so that it agrees with the names that the user knows. Names are numbers here, and -1 is none."""

from bisect import bisect_left

import numpy as np
from numpy.typing import NDArray

from cgrjax.arrays import Ints
from cgrjax.landmarks.constants import CONSTANTS
from cgrjax.landmarks.hierarchy import Hierarchy
from cgrjax.maths.groups import one_hot
from cgrjax.maths.linkage import Linkage, count_together, submatrix


def count_names(known: Ints) -> int:
    return len(np.unique(known[known >= 0]))


def cut_by_names(hierarchy: Hierarchy, count: int | None) -> tuple[Ints, int]:
    """Groups [m] that each hold all the landmarks of one name, or no known one; and the level that they start from."""
    tree, known, levels = hierarchy.linkage, hierarchy.landmarks.known, hierarchy.levels

    def groups_from(level: int) -> Ints:
        return named_cut(tree, known, level, real_splits=levels.real_splits[:0:-1])

    if count is None:
        merit = _agreement_with_names(tree, known) + CONSTANTS.support_beside_names * levels.support * levels.clear
        level = int(merit.argmax()) + 1
        return groups_from(level), level
    level = 1 + bisect_left(range(1, tree.num_leaves), count, key=lambda own: groups_from(own).max() + 1)
    return _without_spare_groups(hierarchy, groups_from(level), count), level


def _agreement_with_names(tree: Linkage, known: Ints) -> NDArray[np.floating]:
    """For 1 to m groups [m]: the F-measure of the known landmarks' precision and recall (B-cubed)."""
    rows = np.flatnonzero(known >= 0)
    shared = submatrix(tree.shared_levels(), rows)
    same_name = known[rows, None] == known[rows]
    precision, recall = np.zeros((2, tree.num_leaves))
    for levels, namesakes in zip(shared, same_name, strict=True):
        right = count_together(levels[namesakes], tree.num_leaves)
        precision += right / count_together(levels, tree.num_leaves)
        recall += right / namesakes.sum()
    return 2 * precision * recall / (precision + recall) / len(rows)


def named_cut(tree: Linkage, known: Ints, level: int, real_splits: NDArray[np.bool_]) -> Ints:
    """Cut into `level` groups, split further where two names meet, and join the groups of one name.

    Only the joins [m - 1] that are `real_splits`, and those above them, part names. So a wrong name among a species'
    members moves that one sequence, and the others keep the commonest name.
    """
    m = tree.num_leaves
    names = [{name} - {-1} for name in known.tolist()]
    split = [False] * m
    for join, (first, second) in enumerate(tree.children.tolist()):
        names.append(names[first] | names[second])
        parts_names = len(names[-1]) > 1 and real_splits[join]
        split.append(join >= m - level or parts_names or split[first] or split[second])
    groups = tree.undo(np.array(split[m:], bool))
    is_known = known >= 0
    votes = np.zeros((groups.max() + 1, known.max() + 1), int)
    np.add.at(votes, (groups[is_known], known[is_known]), 1)
    commonest = np.where(votes.any(axis=1), votes.argmax(axis=1), -1)
    named = np.where(is_known, known, commonest[groups])
    return np.unique(np.where(named >= 0, m + named, groups), return_inverse=True)[1]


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

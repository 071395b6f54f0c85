"""Cluster editing, the problem of TransClust (Wittkop et al. 2010), by local search.

To cut a link or to add one costs |similarity - threshold|. The cheapest set of cliques is thus the one with the
greatest sum of (radius - distance) over the pairs inside them, and no clique spans two components.
"""

import numpy as np

from cgrjax.configs.otu import Average
from cgrjax.maths.groups import list_groups
from cgrjax.methods.otu.average import link_by_average
from cgrjax.methods.otu.forest import Leaders
from cgrjax.methods.otu.passes import components
from cgrjax.methods.otu.ruler import Rows, Ruler


def edit_clusters(ruler: Ruler, radius: int) -> Leaders:
    """Start from average linkage; move single members and whole clusters for as long as that lowers the cost."""
    counted = ruler.comparisons
    (leaders,) = link_by_average(ruler, [radius], Average())
    ruler.comparisons = counted  # the components ask about every pair
    for rows in list_groups(components(ruler, np.arange(len(ruler)), radius)):
        groups = np.unique(leaders[rows], return_inverse=True)[1]
        while len(rows) > 1 and (
            _move(ruler, rows, radius, groups, list(np.arange(len(rows))[:, None]))
            or _move(ruler, rows, radius, groups, list_groups(groups))
        ):
            pass
        _, firsts, groups = np.unique(groups, return_index=True, return_inverse=True)
        leaders[rows] = rows[firsts[groups]]
    return leaders


def _move(ruler: Ruler, rows: Rows, radius: int, groups: Rows, units: list[Rows]) -> bool:
    """Give each unit, which lies in one group, to the group that gains most by it. Tells whether any moved."""
    moved = False
    for unit in units:
        pulls = np.zeros(len(rows))
        for row in rows[unit]:
            pulls += radius - ruler.distances(np.full(len(rows), row), rows)
        pulls[unit] = 0
        gains = np.bincount(groups, pulls, minlength=len(rows))  # with an empty group on offer
        if gains.max() > gains[groups[unit[0]]]:
            groups[unit], moved = gains.argmax(), True
    return moved

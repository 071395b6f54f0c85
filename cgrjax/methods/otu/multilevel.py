"""Multilevel clustering (Vu, Szöke, Wiwie, Baumbach, Cardinali, Röttger and Robert 2014, doi:10.1038/srep06837)."""

from collections.abc import Callable

import numpy as np

from cgrjax.configs.otu import Mlc, Mlc1, Rmlc
from cgrjax.maths.groups import list_groups
from cgrjax.methods.otu.centres import SUBSET, almost_central, central
from cgrjax.methods.otu.forest import Leaders
from cgrjax.methods.otu.passes import components, greedy
from cgrjax.methods.otu.ruler import FAR, Rows, Ruler, widen

Clustering = Callable[[Ruler, Rows, int], Leaders]

LAST_STEP = FAR // 100
"""A level this near to the final threshold is the final threshold."""
SHRUNK = 0.9
"""Recursion goes on only while its input falls below this share."""


def mlc1(ruler: Ruler, rows: Rows, radius: int, config: Mlc1, inner: Clustering | None = None) -> Leaders:
    """Cluster each block, then the representatives, whom their groups follow. `inner` replaces both clusterings."""
    leaders = np.arange(len(rows))
    for block in np.array_split(np.arange(len(rows)), min(config.blocks, len(rows))):
        leaders[block] = block[(inner or greedy)(ruler, rows[block], radius)]
    if config.representative == "central":
        leaders = central(ruler, rows, leaders)
    elif config.representative == "almost-central":
        if inner:  # a greedy pass has compared the members with their leaders already
            ruler.comparisons += int((np.bincount(leaders)[leaders] > SUBSET).sum())
        leaders = almost_central(ruler, rows, leaders)
    representatives, groups = np.unique(leaders, return_inverse=True)
    return representatives[(inner or components)(ruler, rows[representatives], radius)][groups]


def mlc(ruler: Ruler, rows: Rows, radius: int, config: Mlc, inner: Clustering | None = None) -> Leaders:
    """Split large groups at ever higher thresholds, and finish each small one at the last."""
    leaders = np.arange(len(rows))
    pending = [(leaders.copy(), widen(radius, config.first_level))]
    while pending:
        members, level = pending.pop()
        small = len(members) < config.size_limit
        if small or level - radius < LAST_STEP:
            leaders[members] = members[mlc1(ruler, rows[members], radius, config, None if small else inner)]
        else:
            parts = list_groups(mlc1(ruler, rows[members], level, config, inner))
            pending += [(members[part], (level + radius) // 2) for part in parts if len(part) > 1]
    return leaders


def rmlc(ruler: Ruler, rows: Rows, radius: int, config: Rmlc) -> Leaders:
    """`mlc`, with the blocks and the representatives clustered in levels too."""

    def inner(ruler: Ruler, some: Rows, level: int) -> Leaders:
        recurse = config.recursion_limit < len(some) < SHRUNK * len(rows)
        return (rmlc if recurse else mlc)(ruler, some, level, config)

    return mlc(ruler, rows, radius, config, inner)

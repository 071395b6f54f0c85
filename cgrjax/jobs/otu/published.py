"""Greedy clusters, connected components, cluster editing and multilevel clustering.

Multilevel clustering is that of Vu, Szöke, Wiwie, Baumbach, Cardinali, Röttger and Robert 2014 (doi:10.1038/srep06837).
Cluster editing is the problem of TransClust (Wittkop et al. 2010), solved by local search. To cut a link or to add one
costs |similarity - threshold|. The cheapest set of cliques is thus the one with the greatest sum of (radius - distance)
over the pairs inside them, and no clique spans two components.
"""

from collections.abc import Callable

import numpy as np

from cgrjax.align.distances import FAR, Aligner, Metric, Rows, least_shared, measure, widen
from cgrjax.align.index import Index, Tally, add_members, count_shared, make_index, make_tally
from cgrjax.align.kernels import kernel
from cgrjax.align.packing import Scratch
from cgrjax.arrays import slices
from cgrjax.configs.otu import Average, Mlc, Mlc1, Rmlc
from cgrjax.jobs.otu.average import link_by_average
from cgrjax.jobs.otu.groups import SUBSET, Leaders, almost_central, central, find, flatten
from cgrjax.maths.groups import list_groups

Clustering = Callable[[Aligner, Rows, int], Leaders]

LAST_STEP = FAR // 100
"""A level this near to the final threshold is the final threshold."""
SHRUNK = 0.9
"""Recursion goes on only while its input falls below this share."""


def greedy(aligner: Aligner, rows: Rows, radius: int) -> Leaders:
    """Each of `rows` in turn follows the first leader within `radius`, or becomes a leader."""
    leaders = _one_pass(aligner, rows, radius, chain=False)
    leads = leaders == np.arange(len(rows))
    aligner.comparisons += int((np.cumsum(leads)[leaders] - leads).sum())
    return leaders


def components(aligner: Aligner, rows: Rows, radius: int) -> Leaders:
    """The groups that links within `radius` connect, each led by its first member."""
    aligner.comparisons += len(rows) * (len(rows) - 1) // 2
    return flatten(_one_pass(aligner, rows, radius, chain=True))


def _one_pass(aligner: Aligner, rows: Rows, radius: int, *, chain: bool) -> Rows:
    parents = np.arange(len(rows))
    if len(rows) > 1:
        index, scratch = make_index(aligner.packed, rows), aligner.scratch()
        tally = make_tally(index)
        for part in slices(len(rows), 256):  # between parts, Ctrl-C gets through
            _visit(aligner.metric, scratch, index, tally, part.start, min(part.stop, len(rows)), radius, chain, parents)
    return parents


@kernel
def _visit(
    metric: Metric,
    scratch: Scratch,
    index: Index,
    tally: Tally,
    start: int,
    stop: int,
    radius: int,
    chain: bool,
    parents: Rows,
) -> None:
    """With `chain`, every member enters the index and every link counts; without, only leaders do."""
    for member in range(start, stop):
        row = index.rows[member]
        least = least_shared(metric, row, radius)
        count, unread = count_shared(metric.packed, index, tally, row, member, 3 * least // 4, np.inf)
        for touched in range(count):
            other = np.int64(tally.touched[touched])
            shared, tally.shared[other] = tally.shared[other], 0
            if shared + unread < least:
                continue
            own, root = find(parents, member), find(parents, other)
            matters = root != own if chain else root < own
            if matters and measure(metric, scratch, row, index.rows[other], radius) <= radius:
                parents[max(own, root) if chain else member] = min(own, root)
        if chain or parents[member] == member:
            add_members(metric.packed, index, member, member + 1)


def edit_clusters(aligner: Aligner, radius: int) -> Leaders:
    """Start from average linkage; move single members and whole clusters for as long as that lowers the cost."""
    counted = aligner.comparisons
    (leaders,), _ = link_by_average(aligner, [radius], Average())
    aligner.comparisons = counted  # the components ask about every pair
    for rows in list_groups(components(aligner, np.arange(len(aligner)), radius)):
        groups = np.unique(leaders[rows], return_inverse=True)[1]
        while len(rows) > 1 and (
            _move(aligner, rows, radius, groups, list(np.arange(len(rows))[:, None]))
            or _move(aligner, rows, radius, groups, list_groups(groups))
        ):
            pass
        _, firsts, groups = np.unique(groups, return_index=True, return_inverse=True)
        leaders[rows] = rows[firsts[groups]]
    return leaders


def _move(aligner: Aligner, rows: Rows, radius: int, groups: Rows, units: list[Rows]) -> bool:
    """Give each unit, which lies in one group, to the group that gains most by it. Tells whether any moved."""
    moved = False
    for unit in units:
        pulls = np.zeros(len(rows))
        for row in rows[unit]:
            pulls += radius - aligner.distances(np.full(len(rows), row), rows)
        pulls[unit] = 0
        gains = np.bincount(groups, pulls, minlength=len(rows))  # with an empty group on offer
        if gains.max() > gains[groups[unit[0]]]:
            groups[unit], moved = gains.argmax(), True
    return moved


def mlc1(aligner: Aligner, rows: Rows, radius: int, config: Mlc1, inner: Clustering | None = None) -> Leaders:
    """Cluster each block, then the representatives, whom their groups follow. `inner` replaces both clusterings."""
    leaders = np.arange(len(rows))
    for block in np.array_split(np.arange(len(rows)), min(config.blocks, len(rows))):
        leaders[block] = block[(inner or greedy)(aligner, rows[block], radius)]
    if config.representative == "central":
        leaders = central(aligner, rows, leaders)
    elif config.representative == "almost-central":
        if inner:  # a greedy pass has compared the members with their leaders already
            aligner.comparisons += int((np.bincount(leaders)[leaders] > SUBSET).sum())
        leaders = almost_central(aligner, rows, leaders)
    representatives, groups = np.unique(leaders, return_inverse=True)
    return representatives[(inner or components)(aligner, rows[representatives], radius)][groups]


def mlc(aligner: Aligner, rows: Rows, radius: int, config: Mlc, inner: Clustering | None = None) -> Leaders:
    """Split large groups at ever higher thresholds, and finish each small one at the last."""
    leaders = np.arange(len(rows))
    pending = [(leaders.copy(), widen(radius, config.first_level))]
    while pending:
        members, level = pending.pop()
        small = len(members) < config.size_limit
        if small or level - radius < LAST_STEP:
            leaders[members] = members[mlc1(aligner, rows[members], radius, config, None if small else inner)]
        else:
            parts = list_groups(mlc1(aligner, rows[members], level, config, inner))
            pending += [(members[part], (level + radius) // 2) for part in parts if len(part) > 1]
    return leaders


def rmlc(aligner: Aligner, rows: Rows, radius: int, config: Rmlc) -> Leaders:
    """`mlc`, with the blocks and the representatives clustered in levels too."""

    def inner(aligner: Aligner, some: Rows, level: int) -> Leaders:
        recurse = config.recursion_limit < len(some) < SHRUNK * len(rows)
        return (rmlc if recurse else mlc)(aligner, some, level, config)

    return mlc(aligner, rows, radius, config, inner)

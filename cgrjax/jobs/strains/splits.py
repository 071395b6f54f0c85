"""Which joins of lineages to undo: those that chance does not explain, down to a gap in their costs."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cgrjax.arrays import Floats, Ints
from cgrjax.configs.strains import MAX_STRAINS
from cgrjax.maths.trees import Linkage

MIN_ODDS = 20
MIN_ROWS = 3
"""Two like rows may be one sample read twice, or one transmission."""
CLEAR_GAP = 2
DEPTH_POWER = 0.625
"""Gaps narrow further down any sorted list, so each is scaled by this power of its place."""
STRAY_QUANTILE = 0.9
"""A few outlying rows must not hide the gap below a rare strain."""
NO_COST = 1e-3


class Splits(NamedTuple):
    """One for each join, from first to last."""

    ranks: Floats
    """The cost, and at least the rank of a split that depends on it."""
    supported: NDArray[np.bool_]
    noise: float
    """What chance splits cost: the most of those with enough rows for a strain, or a high quantile of all."""

    @property
    def num_distinct(self) -> int:
        return 1 + int((self.ranks > NO_COST).sum())

    @classmethod
    def weigh(cls, linkage: Linkage, costs: Floats, sizes: Ints, counts: NDArray[np.int32]) -> "Splits":
        """From the joins' costs, and the cells' sizes [cells] and allele counts [2, cells, alleles]."""
        sides = linkage.totals(sizes)[linkage.children]
        sizeable = sides.min(axis=1) >= min(MIN_ROWS, sizes.sum() // 2)
        log_factorials = np.log(np.arange(max(sizes.sum(), counts.shape[2]) + 1).clip(min=1)).cumsum()
        supported = np.zeros(len(costs), bool)
        for join, pair in enumerate(_counts_by_side(linkage, counts)):
            supported[join] = sizeable[join] and log_odds(pair, sides[join], log_factorials) > np.log(MIN_ODDS)
        strays = np.quantile(np.append(costs[~supported], 0), STRAY_QUANTILE)
        noise = costs[sizeable & ~supported].max(initial=strays)
        # A stray row that joined late must not take the place of a real split beneath it.
        chance_costs = np.where(supported, 0, costs)
        ranks = np.where(supported, _highest_below(linkage, costs), _highest_below(linkage, chance_costs))
        return cls(ranks, supported, noise)


def _counts_by_side(linkage: Linkage, counts: NDArray[np.int32]) -> Iterator[NDArray[np.int32]]:
    """[2, side, alleles] for each join. `Linkage.totals` would hold those of all nodes at once."""
    lineages = dict(enumerate(counts.swapaxes(0, 1)))
    for node, children in enumerate(linkage.children.tolist(), linkage.num_leaves):
        first, second = map(lineages.pop, children)
        lineages[node] = first + second
        yield np.stack([first, second], axis=1)


def _highest_below(linkage: Linkage, costs: Floats) -> Floats:
    """The highest of the costs [n - 1] at or under each join."""
    highest = [0.0] * linkage.num_leaves
    for (first, second), cost in zip(linkage.children.tolist(), costs.tolist(), strict=True):
        highest.append(max(cost, highest[first], highest[second]))
    return np.array(highest[linkage.num_leaves :])


def log_odds(counts: NDArray[np.int32], sizes: Ints, log_factorials: Floats) -> float:
    """The evidence that two lineages are more than the luckiest split of rows that mutate independently.

    Each allele gives a Bayes factor: any split of its carriers equally likely, against a hypergeometric draw.
    The best alleles must pay for naming them among all, and for naming the rows of one side. One alone never can.

    Args:
        counts: [carried or known, side, alleles].
        sizes: the rows on each side [2].
        log_factorials: log(i!) for each i up to the number of rows and of alleles.
    """

    def log_choose(n: Ints | int, k: Ints | int) -> Floats:
        return log_factorials[n] - log_factorials[k] - log_factorials[n - k]

    carriers, total = counts[:, 0] + counts[:, 1]
    rarer = np.minimum(carriers, total - carriers)
    shared = np.flatnonzero(rarer > 1)
    carried, known = counts[:, :, shared]
    outcomes = np.minimum(rarer[shared], known.min(axis=0)) + 1
    factors = log_choose(total[shared], carriers[shared]) - log_choose(known, carried).sum(axis=0) - np.log(outcomes)
    best = np.sort(factors)[::-1].cumsum() - log_choose(len(shared), np.arange(1, len(shared) + 1))
    return float(best.max(initial=0) - log_choose(sizes.sum(), sizes[0]))


def choose_splits(splits: Splits, num_clusters: int | None) -> Ints:
    """The joins to undo: the highest in rank, or without a count the supported ones above a gap."""
    order = np.argsort(splits.ranks, kind="stable")[::-1]
    if num_clusters:
        return order[: num_clusters - 1]
    order = order[splits.supported[order]]
    if not len(order):
        return order
    ranks = np.append(splits.ranks[order], 0).clip(min=splits.noise) + 1  # one mutation more, as tiny costs make no gap
    gaps = (ranks[:-1] / ranks[1:])[: MAX_STRAINS - 1]
    widest = (np.log(gaps) * np.arange(1, len(gaps) + 1) ** DEPTH_POWER).argmax()
    return order[: np.flatnonzero(gaps >= CLEAR_GAP).max(initial=widest) + 1]

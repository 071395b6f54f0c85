"""Which joins of lineages to undo: those that chance does not explain, down to a gap in their costs."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cgrjax.arrays import Floats, Ints
from cgrjax.configs.strains import MAX_STRAINS

MIN_ODDS = 20
MIN_ROWS = 3
"""Two like rows may be one sample read twice, or one transmission."""
CLEAR_GAP = 2
STRAY_QUANTILE = 0.9
"""A few outlying rows must not hide the gap below a rare strain."""
NO_COST = 1e-3


class Splits(NamedTuple):
    """One for each join, from first to last."""

    ranks: Floats
    """The cost; half that if chance explains the split; and at least the rank of a split that depends on it."""
    supported: NDArray[np.bool_]
    noise: float
    """What chance splits cost: the most of those with enough rows for a strain, or a high quantile of all."""

    @property
    def num_distinct(self) -> int:
        return 1 + int((self.ranks > NO_COST).sum())

    @classmethod
    def weigh(cls, larger: Ints, smaller: Ints, costs: Floats, sizes: Ints, counts: NDArray[np.int32]) -> "Splits":
        """Replay the joins on cells of these sizes [cells] and allele counts [2, cells, alleles]."""
        sizes, counts = sizes.copy(), counts.copy()
        log_factorials = np.log(np.arange(max(sizes.sum(), counts.shape[2]) + 1).clip(min=1)).cumsum()
        min_rows = min(MIN_ROWS, sizes.sum() // 2)
        ranks, (sizeable, supported) = np.zeros(len(costs)), np.zeros((2, len(costs)), bool)
        below = np.zeros((len(sizes), 2))  # the highest rank inside each lineage: of chance splits, of supported ones
        for step, pair in enumerate(np.column_stack([larger, smaller])):
            large, small = pair
            if sizes[small] >= min_rows:
                sizeable[step] = True
                supported[step] = log_odds(counts[:, pair], sizes[pair], log_factorials) > np.log(MIN_ODDS)
            below[large] = below[pair].max(axis=0)
            # A stray row that joined late must not take the place of a real split beneath it.
            ranks[step] = max(costs[step], *below[large]) if supported[step] else max(costs[step] / 2, below[large, 0])
            below[large, int(supported[step])] = ranks[step]
            sizes[large] += sizes[small]
            counts[:, large] += counts[:, small]
        strays = np.quantile(np.append(costs[~supported], 0), STRAY_QUANTILE)
        return cls(ranks, supported, costs[sizeable & ~supported].max(initial=strays))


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
    # Gaps narrow further down any list, which the root offsets.
    widest = (np.log(gaps) * np.sqrt(np.arange(1, len(gaps) + 1))).argmax()
    return order[: np.flatnonzero(gaps >= CLEAR_GAP).max(initial=widest) + 1]

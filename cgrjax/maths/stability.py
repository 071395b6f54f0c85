"""How well answers agree with each other. No label is needed."""

import numpy as np

from cgrjax.arrays import Floats, Ints


def adjusted_rand_indices(groups: Ints, others: Ints) -> Floats:
    """The ARI [m] of one answer [n] with each of others [m, n]. Group -1 counts as a group.

    Two answers that put everything in one cluster get 0, not 1: a collapsed ensemble must not look stable.
    """
    side = max(groups.max(), others.max()) + 2
    cells = (np.arange(len(others))[:, None] * side + others + 1) * side + groups + 1
    tables = np.bincount(cells.ravel(), minlength=len(others) * side**2).reshape(-1, side, side).astype(float)

    def pairs(sizes: Floats) -> Floats:
        return (sizes * (sizes - 1)).reshape(len(others), -1).sum(axis=1)

    first, second = pairs(tables.sum(axis=1)), pairs(tables.sum(axis=2))
    chance = first * second / max(len(groups) * (len(groups) - 1), 1)
    room = (first + second) / 2 - chance
    return np.divide(pairs(tables) - chance, room, out=np.zeros(len(others)), where=room > 0)

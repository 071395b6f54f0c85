"""Disjoint sets, each named after its first member."""

import numpy as np

from cgrjax.methods.otu.kernels import kernel
from cgrjax.methods.otu.ruler import Rows

Leaders = Rows
"""A partition [n]: for each member, the place of one and the same member of its group."""


@kernel
def find(parents: Rows, member: int) -> int:
    while parents[member] != member:
        parents[member] = parents[parents[member]]
        member = parents[member]
    return member


def flatten(parents: Rows) -> Leaders:
    """The root of each member's tree."""
    while not np.array_equal(grandparents := parents[parents], parents):
        parents = grandparents
    return parents


def connect(size: int, firsts: Rows, seconds: Rows) -> Leaders:
    """The connected components of a graph."""
    parents = np.arange(size)
    _unite(parents, firsts, seconds)
    return flatten(parents)


@kernel
def _unite(parents: Rows, firsts: Rows, seconds: Rows) -> None:
    for link in range(len(firsts)):
        a, b = find(parents, firsts[link]), find(parents, seconds[link])
        parents[max(a, b)] = min(a, b)

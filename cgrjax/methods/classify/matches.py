"""What every classifier gives for a query: candidate classes, and how near the nearest reference is."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from cgrjax.arrays import Floats, Ints

NUM_CANDIDATES = 15
LONGEST_INDEXED = 100_000
"""A longer sequence holds so many of all the indexed words that it would match anything."""


class Matches(NamedTuple):
    classes: Ints
    """[n, candidates]. A class may come more than once; its shares then add up."""
    shares: Floats
    """[n, candidates], summing to about 1."""
    nearest: Floats
    """[n]: the similarity to the nearest reference, up to 1."""

    def totals(self, groups: Ints) -> Floats:
        """For each candidate, the share of all those in its group [n, candidates]."""
        return np.einsum("nij,nj->ni", groups[:, :, None] == groups[:, None, :], self.shares.astype(np.float32))


def join_matches(parts: Iterable[Matches]) -> Matches:
    return Matches(*map(np.concatenate, zip(*parts, strict=True)))


def leading_classes(shares: Floats, nearest: Floats) -> Matches:
    """Keep the largest of shares [n, classes]."""
    classes = np.argsort(-shares, axis=1, kind="stable")[:, :NUM_CANDIDATES]
    return Matches(classes.copy(), np.take_along_axis(shares, classes, axis=1), nearest)


def as_shares(weights: Floats) -> Floats:
    """Scale regression weights [n, m], some of them negative, so that a query's length does not matter."""
    return weights / np.maximum(weights.sum(axis=1), weights.max(axis=1)).clip(1e-6)[:, None]

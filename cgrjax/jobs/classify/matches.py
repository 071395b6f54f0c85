"""What every classifier gives for a query: candidate classes, and how near their references are."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from cgrjax.arrays import Floats, Ints

NUM_CANDIDATES = 15
LEAST_RIVAL_SHARE = 0.15
"""The lesser parent of a recombinant has about as much of the regression as it has of the sequence."""


class Hidden(NamedTuple):
    """Each query is matched as if the references in its group were not there."""

    queries: Ints
    """[n]: the group of each query; -1 hides nothing."""
    references: Ints
    """[references]: the group of each reference."""


class Matches(NamedTuple):
    classes: Ints
    """[n, candidates]. A class may come more than once; its shares and weights then add up."""
    shares: Floats
    """[n, candidates], summing to about 1."""
    weights: Floats
    """[n, candidates]: the regression's weights. They sum to less where the references explain the query badly."""
    similarities: Floats
    """[n, candidates]: to the candidate's nearest reference, up to 1."""
    nearest: Floats
    """[n]: the similarity to the nearest of all references."""
    relatives: Ints
    """[n, 2]: that reference, and the best of another class that explains a part of the query; -1 for none."""

    def take(self, rows: Ints | slice) -> "Matches":
        return Matches._make(values[rows] for values in self)

    def winners(self) -> Ints:
        """The class [n] with the largest share."""
        return self.classes[np.arange(len(self.classes)), group_totals(self.shares, self.classes).argmax(axis=1)]

    def with_shares(self, shares: Floats) -> "Matches":
        """The candidates that another classifier's shares [n, classes] favour, with what is known here of each."""
        classes = leading_classes(shares)
        same = classes[:, :, None] == self.classes[:, None, :]
        return Matches(
            classes,
            np.take_along_axis(shares, classes, axis=1),
            (same * self.weights[:, None, :]).sum(axis=2),
            (same * self.similarities[:, None, :]).max(axis=2),
            self.nearest,
            self.relatives,
        )


def group_totals(values: Floats, groups: Ints) -> Floats:
    """For each candidate, the sum of the values [n, candidates] in its group [n, candidates]."""
    return np.einsum("nij,nj->ni", groups[:, :, None] == groups[:, None, :], values.astype(np.float32))


def choose_relatives(nearest: Ints, references: Ints, classes: Ints, shares: Floats) -> Ints:
    """`Matches.relatives`, from the nearest reference [n] and the candidate references [n, candidates].

    `classes` [references] are the library's.
    """
    rows = np.arange(len(nearest))
    groups = classes[references]
    others = (references >= 0) & (groups != classes[nearest, None])
    totals = np.where(others, group_totals(shares, groups) + 1e-3 * shares, 0)
    best = totals.argmax(axis=1)
    return np.column_stack([nearest, np.where(totals[rows, best] >= LEAST_RIVAL_SHARE, references[rows, best], -1)])


def join_matches(parts: Iterable[Matches]) -> Matches:
    return Matches(*map(np.concatenate, zip(*parts, strict=True)))


def leading_classes(shares: Floats) -> Ints:
    """The classes [n, candidates] with the largest of shares [n, classes]."""
    return np.argsort(-shares, axis=1, kind="stable")[:, :NUM_CANDIDATES].copy()


def as_shares(weights: Floats) -> Floats:
    """Scale regression weights [n, m], some of them negative, so that a query's length does not matter."""
    return weights / np.maximum(weights.sum(axis=1), weights.max(axis=1)).clip(1e-6)[:, None]

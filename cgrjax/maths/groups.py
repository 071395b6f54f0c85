"""Partitions, as an array [n] that holds the group of each item."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cgrjax.arrays import Ints


def one_hot(groups: Ints, num_clusters: int) -> NDArray[np.float32]:
    """[...] gives [..., num_clusters]; group -1 gives zeros."""
    return (groups[..., None] == np.arange(num_clusters)).astype(np.float32)


def intersect(first: Ints, second: Ints) -> Ints:
    """Groups [n] of the items that share both a first and a second group."""
    return np.unique(first * (second.max() + 1) + second, return_inverse=True)[1]


def count_subgroups(first: Ints, second: Ints) -> Ints:
    """For each first group, how many second groups its items fall in.

    >>> count_subgroups(np.array([0, 0, 0, 1]), np.array([5, 7, 7, 7]))
    array([2, 1])
    """
    return np.bincount(first[np.unique(intersect(first, second), return_index=True)[1]])


def by_first_appearance(groups: Ints) -> Ints:
    """Renumber groups [n] so that equal partitions are equal arrays. Group -1 stays.

    >>> by_first_appearance(np.array([2, -1, 0, 2])).tolist()
    [0, -1, 1, 0]
    """
    numbers = np.full(len(groups), -1)
    placed = groups >= 0
    _, firsts, inverse = np.unique(groups[placed], return_index=True, return_inverse=True)
    numbers[placed] = firsts.argsort().argsort()[inverse]
    return numbers


def list_groups(groups: Ints) -> list[Ints]:
    """The members of each group that has any, in rising order."""
    order = np.argsort(groups, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(groups[order])) + 1) if len(order) else []


def rank_in_group(groups: Ints, keys: NDArray[Any] | None = None) -> Ints:
    """How many of its group come before each item, by their keys [n] and then by their place.

    >>> rank_in_group(np.array([1, 0, 1, 1, 0]))
    array([0, 0, 1, 2, 1])
    """
    order = np.lexsort((groups,) if keys is None else (keys, groups))
    ranks = np.empty(len(groups), np.intp)
    ranks[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return ranks


def take_turns(groups: Ints, most: int | None) -> Ints:
    """Up to `most` items. The groups take turns, so a rare one keeps all of its members.

    >>> take_turns(np.array([0, 0, 0, 1]), 3)
    array([0, 3, 1])
    """
    return np.argsort(rank_in_group(groups), kind="stable")[:most]


def make_folds(classes: Ints, num_folds: int, groups: Ints | None = None) -> Ints:
    """The fold [n] of rows that are in random order. Classes are spread evenly, and no group is split."""
    groups = np.arange(len(classes)) if groups is None else groups
    shares = np.zeros((num_folds, classes.max() + 1))
    sizes = np.zeros(num_folds)
    class_sizes = np.bincount(classes)
    folds = np.empty(len(classes), np.intp)
    for rows in sorted(list_groups(groups), key=len, reverse=True):
        own = classes[rows]
        folds[rows] = fold = np.lexsort((sizes, shares[:, own].sum(axis=1)))[0]
        np.add.at(shares[fold], own, 1 / class_sizes[own])
        sizes[fold] += len(rows)
    return folds


def number_by_size(groups: Ints, weights: NDArray[Any] | None = None) -> Ints:
    """The number of each group [max + 1]: from 1 by falling size, ties in the groups' own order.

    >>> number_by_size(np.array([0, 1, 1, -1, 2]))
    array([2, 1, 3])
    """
    sizes = np.bincount(groups[groups >= 0], None if weights is None else weights[groups >= 0])
    return np.argsort(np.argsort(-sizes, kind="stable")) + 1

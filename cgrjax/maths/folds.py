"""Folds for cross-validation."""

import numpy as np

from cgrjax.arrays import Ints
from cgrjax.maths.groups import list_groups


def make_folds(classes: Ints, num_folds: int, groups: Ints | None = None) -> Ints:
    """The fold [n] of rows that are in random order. Classes are spread evenly, and no group is split."""
    groups = np.arange(len(classes)) if groups is None else groups
    shares, sizes = np.zeros((num_folds, classes.max() + 1)), np.zeros(num_folds)
    class_sizes, folds = np.bincount(classes), np.empty(len(classes), np.intp)
    for rows in sorted(list_groups(groups), key=len, reverse=True):
        own = classes[rows]
        folds[rows] = fold = np.lexsort((sizes, shares[:, own].sum(axis=1)))[0]
        np.add.at(shares[fold], own, 1 / class_sizes[own])
        sizes[fold] += len(rows)
    return folds

"""Folds for cross-validation, and the scores of a classifier on them."""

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


def score_folds(classes: Ints, answers: Ints, folds: Ints) -> dict[str, float]:
    """The metrics of SpecGMM's paper, as means over the folds. An answer of -1 is wrong.

    All but accuracy are one class against the rest, weighted by the classes' shares of the training rows.
    """
    num_classes, scores = classes.max() + 1, []

    def tally(values: Ints) -> Ints:
        return np.bincount(values[values >= 0], minlength=num_classes)

    for fold in np.unique(folds):
        truth, said = classes[folds == fold], answers[folds == fold]
        hits, actual, claimed = tally(truth[truth == said]), tally(truth), tally(said)
        weights = tally(classes[folds != fold]) * (actual > 0)
        parts = [
            hits / np.maximum(claimed, 1),
            hits / np.maximum(actual, 1),
            1 - (claimed - hits) / np.maximum(len(truth) - actual, 1),
            2 * hits / np.maximum(actual + claimed, 1),
        ]
        scores.append([hits.sum() / len(truth), *(parts @ weights / max(weights.sum(), 1))])
    accuracy, *others = np.mean(scores, axis=0).tolist()
    named = dict(zip(("precision", "recall", "specificity", "f1"), others, strict=True))
    chance = float(np.square(tally(classes) / len(classes)).sum())
    return {"accuracy": accuracy, "accuracy_sd": float(np.std(scores, axis=0)[0]), **named, "chance": chance}

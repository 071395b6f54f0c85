"""Agreement between clusters and labels. No clustering method may import this."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from cgrjax.results import UNASSIGNED


def match_clusters(labels: Sequence[str], clusters: Sequence[str]) -> dict[str, str]:
    """{cluster: label}: the one-to-one match under which most sequences are right."""
    from scipy.optimize import linear_sum_assignment

    (label_names, rows), (cluster_names, columns) = (np.unique(x, return_inverse=True) for x in (labels, clusters))
    table = np.zeros((len(label_names), len(cluster_names)))
    np.add.at(table, (rows, columns), np.array(clusters) != UNASSIGNED)
    pairs = zip(*linear_sum_assignment(table, maximize=True), strict=True)
    return {str(cluster_names[column]): str(label_names[row]) for row, column in pairs if table[row, column]}


def matched_accuracy(labels: Sequence[str], clusters: Sequence[str]) -> float:
    """The share that is right under the best one-to-one match. An unassigned sequence is wrong.

    >>> matched_accuracy(["a", "a", "b", "b"], ["2", "2", "1", "unassigned"])
    0.75
    """
    names = match_clusters(labels, clusters)
    right = [names.get(str(cluster)) == str(label) for label, cluster in zip(labels, clusters, strict=True)]
    return sum(right) / len(right)


def f_measure(classes: NDArray[np.integer], groups: NDArray[np.integer]) -> float:
    """The mean over sequences [n] of the best F1 that any group gives their class. Both count from 0.

    >>> round(f_measure(np.array([0, 0, 0, 1]), np.array([0, 0, 1, 1])), 4)
    0.7667
    """
    cells, shared = np.unique(classes.astype(np.int64) * (groups.max() + 1) + groups, return_counts=True)
    rows, columns = np.divmod(cells, groups.max() + 1)
    class_sizes = np.bincount(classes)
    best = np.zeros(len(class_sizes))
    np.maximum.at(best, rows, 2 * shared / (class_sizes[rows] + np.bincount(groups)[columns]))
    return float(best[classes].mean())


def score_clusters(labels: Sequence[str | None], clusters: Sequence[str]) -> dict[str, float]:
    """Scores over the labelled sequences. For AMI and ARI, each unassigned sequence stands alone."""
    from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score

    truth = [label for label in labels if label is not None]
    found = [cluster for cluster, label in zip(clusters, labels, strict=True) if label is not None]
    groups = np.unique(found, return_inverse=True)[1]
    groups = np.where(np.array(found) == UNASSIGNED, len(found) + np.arange(len(found)), groups)
    return {
        "accuracy": matched_accuracy(truth, found),
        "ami": float(adjusted_mutual_info_score(truth, groups)),
        "ari": float(adjusted_rand_score(truth, groups)),
    }

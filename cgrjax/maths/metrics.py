"""Agreement between clusters and labels."""

from collections.abc import Sequence

import numpy as np

from cgrjax.results import UNASSIGNED


def matched_accuracy(labels: Sequence[str], clusters: Sequence[str]) -> float:
    """The share that is right under the best one-to-one match. An unassigned sequence is wrong.

    >>> matched_accuracy(["a", "a", "b", "b"], ["2", "2", "1", "unassigned"])
    0.75
    """
    from scipy.optimize import linear_sum_assignment
    from sklearn.metrics.cluster import contingency_matrix

    table = contingency_matrix(labels, clusters)[:, np.unique(clusters) != UNASSIGNED]
    return float(table[linear_sum_assignment(table, maximize=True)].sum() / len(labels))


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

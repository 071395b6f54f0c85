"""`cgrjax.cluster` on plain vectors beside scikit-learn's k-means: matched accuracy in % with the true count, and the
count that cgrjax chooses when it is given none.

python experiments/vectors.py
"""

from collections.abc import Iterator

import numpy as np
from common import print_table
from sklearn import datasets
from sklearn.cluster import KMeans
from sklearn.preprocessing import scale

import cgrjax


def list_sets() -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    blobs = datasets.make_blobs
    yield "Blobs, 2 dimensions", *blobs(600, 2, centers=5, random_state=3)
    yield "Blobs, 64 dimensions", *blobs(600, 64, centers=8, cluster_std=10, random_state=1)
    yield "Blobs under heavy noise, 256 dimensions", *blobs(600, 256, centers=6, cluster_std=25, random_state=1)
    yield "Blobs of 2 to 500 points", *blobs([500, 60, 20, 8, 4, 2], 32, cluster_std=4, random_state=2)
    yield "Digits", *datasets.load_digits(return_X_y=True)
    yield "Iris", *datasets.load_iris(return_X_y=True)
    wine, labels = datasets.load_wine(return_X_y=True)
    yield "Wine, standardised", scale(wine), labels


def compare(name: str, vectors: np.ndarray, labels: np.ndarray) -> tuple:
    count = len(set(labels))
    ours = cgrjax.cluster(vectors, count, labels=labels).scores["accuracy"]
    theirs = cgrjax.score(KMeans(count, n_init=10, random_state=0).fit_predict(vectors), labels)["accuracy"]
    return name, count, 100 * ours, 100 * theirs, len(cgrjax.cluster(vectors).profiles)


if __name__ == "__main__":
    print_table(("Set", "Groups", "cgrjax", "k-means", "Chosen count"), (compare(*given) for given in list_sets()))

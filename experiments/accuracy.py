"""The default method on labelled sets, and what each of its parts adds.

python experiments/accuracy.py DATA [--sets NAME...] [--only COLUMN...]
"""

from pathlib import Path

import numpy as np
import tyro
from common import CLUSTER_SETS, load_set, print_table
from sklearn.metrics import roc_auc_score

import cgrjax
from cgrjax.configs.cluster import Contrastive, Graph, KMeans
from cgrjax.scoring.clusters import match_clusters

COLUMNS = {
    "kmeans": KMeans(),
    "kmeans, spaced": KMeans(features="spaced"),
    "graph, 6-mers": Graph(features="kmers"),
    "graph": Graph(),
    "one network": Contrastive(members=1),
    "default": Contrastive(),
}


def main(data: Path, /, sets: tuple[str, ...] = CLUSTER_SETS, only: tuple[str, ...] = tuple(COLUMNS)) -> None:
    """Matched accuracy (%) with the count given, then the default's AMI (%) without it."""
    cgrjax.use_cores()
    figures, right, confidence = [], {name: [] for name in only}, {name: [] for name in only}

    def rows():
        for name in sets:
            sequences, labels = load_set(data, name)
            row = []
            for column in only:
                result = cgrjax.cluster(sequences, len(set(labels)), method=COLUMNS[column])
                names = match_clusters(labels, result.answers)
                hits = [names.get(answer) == label for answer, label in zip(result.answers, labels, strict=True)]
                right[column] += hits
                confidence[column] += result.confidence.tolist()
                row.append(100 * np.mean(hits))
            found = cgrjax.cluster(sequences, labels=dict(zip(sequences.ids, labels, strict=True)))
            figures.append([*row, 100 * found.scores["ami"]])
            yield name, len(labels), *figures[-1], f"{len(found.profiles)} of {len(set(labels))}"
        yield "mean", "", *np.mean(figures, axis=0), ""
        yield "confidence AUROC", "", *(f"{roc_auc_score(right[c], confidence[c]):.2f}" for c in only), "", ""

    print_table(["set", "sequences", *only, "AMI, no count", "found"], rows())


if __name__ == "__main__":
    tyro.cli(main)

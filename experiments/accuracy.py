"""`cgrjax cluster` on labelled sets: beside Mash, without its parts, and without a count.

python experiments/accuracy.py DATA --suite few|wide|other|contigs [--only COLUMN...]
"""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import numpy as np
import tyro
from Bio import Phylo
from common import CLUSTER_SETS, OTHER_SETS, WIDE_SETS, load_set, print_table, select
from peers import mash_clusters
from sklearn.metrics import roc_auc_score

import cgrjax
from cgrjax.configs.cluster import Consensus, Contrastive, Graph
from cgrjax.jobs.cluster.result import Clustering
from cgrjax.maths.groups import list_groups
from cgrjax.scores import match_clusters, score_clusters
from cgrjax.sequences import Sequences

METHODS = {
    "graph": Graph(),
    "one tree": Consensus(members=1),
    "five trees": Consensus(),
    "untrained": Contrastive(learning_rate=1e-9),
    "default": Contrastive(),
}
WITHOUT_COUNT = ("no count", "best level", "branches", "known", "steady")
MOST_RECORDS = 1500
NUM_DRAWS = 3


def tasks(data: Path, suite: str) -> Iterator[tuple[str, Sequences, list[str]]]:
    if suite == "contigs":
        yield "consortium_contigs", *load_set(data, "consortium_contigs")
        for name in ("bacteria", "fungi", "protists"):
            whole, labels = load_set(data, name)
            lengths = np.random.default_rng(0).choice([1500, 5000, 50_000], len(labels))
            codes = [codes[:length] for codes, length in zip(whole.codes, lengths, strict=True)]
            yield f"{name}, cut", Sequences(whole.ids, codes=codes), labels
    else:
        for name in {"few": CLUSTER_SETS, "wide": WIDE_SETS, "other": OTHER_SETS}[suite]:
            yield name, *load_set(data, name, None if suite == "few" else MOST_RECORDS)


def best_branches(result: Clustering, labels: list[str]) -> float:
    """The mean over the sequences of their label's best F-measure with either side of any branch."""
    names, sizes = np.unique(labels, return_counts=True)
    label_of = dict(zip(result.ids, labels, strict=True))
    counts = {}
    for node in reversed(list(Phylo.read(io.StringIO(result.sequence_tree), "newick").find_clades(order="level"))):
        counts[node] = sum(counts[child] for child in node) if node.clades else 1 * (names == label_of[node.name])
    below = np.array(list(counts.values()))
    sides = np.vstack([below, sizes - below])
    return (2 * sides / (sides.sum(axis=1, keepdims=True) + sizes)).max(axis=0) @ sizes / len(labels)


def with_few_known(sequences: Sequences, labels: list[str]) -> float:
    """The AMI of the others, when a fifth of the members of half of the labels are known."""
    rng, classes = np.random.default_rng(0), list_groups(np.unique(labels, return_inverse=True)[1])
    chosen = [classes[number] for number in rng.permutation(len(classes))[: max(2, -(-len(classes) // 2))]]
    rows = {row for members in chosen for row in rng.permutation(members)[: max(1, len(members) // 5)].tolist()}
    result = cgrjax.cluster(sequences, known={sequences.ids[row]: labels[row] for row in rows})
    return score_clusters([None if row in rows else label for row, label in enumerate(labels)], result.answers)["ami"]


def steadiness(sequences: Sequences, whole: Clustering) -> float:
    """The mean ARI between the run on all records and runs without a random twentieth of them."""
    scores = []
    for draw in range(NUM_DRAWS):
        rows = np.flatnonzero(np.random.default_rng(draw).random(len(sequences)) > 0.05)
        answers = cgrjax.cluster(select(sequences, rows)).answers
        scores.append(score_clusters([whole.answers[row] for row in rows], answers)["ari"])
    return float(np.mean(scores))


def main(
    data: Path,
    /,
    suite: Literal["few", "wide", "other", "contigs"] = "wide",
    only: tuple[str, ...] = ("Mash", *METHODS, *WITHOUT_COUNT),
) -> None:
    """Matched accuracy (%) with the count given, then the default's figures (%) without it."""
    cgrjax.use_cores()
    figures, right, confidence = [], [], []

    def measure(column: str, sequences: Sequences, labels: list[str], found: Clustering | None) -> float:
        match column:
            case "Mash":
                return score_clusters(labels, mash_clusters(sequences, len(set(labels))))["accuracy"]
            case "no count":
                return score_clusters(labels, found.answers)["ami"]
            case "best level":
                return max(score_clusters(labels, answers)["ami"] for answers in found.levels.values())
            case "branches":
                return best_branches(found, labels)
            case "known":
                return with_few_known(sequences, labels)
            case "steady":
                return steadiness(sequences, found)
        result = cgrjax.cluster(sequences, len(set(labels)), method=METHODS[column])
        names = match_clusters(labels, result.answers)
        hits = [names.get(answer) == label for answer, label in zip(result.answers, labels, strict=True)]
        if column == "default":
            right.extend(hits)
            confidence.extend(result.confidence)
        return float(np.mean(hits))

    def rows():
        for name, sequences, labels in tasks(data, suite):
            found = cgrjax.cluster(sequences) if set(only) & set(WITHOUT_COUNT) else None
            figures.append([100 * measure(column, sequences, labels, found) for column in only])
            yield name, len(labels), len(set(labels)), len(found.profiles) if found else "", *figures[-1]
        yield "mean", "", "", "", *np.mean(figures, axis=0)

    print_table(["set", "sequences", "labels", "found", *only], rows())
    if right:
        print(f"\nThe default's confidence has an AUROC of {roc_auc_score(right, confidence):.3f}.")


if __name__ == "__main__":
    tyro.cli(main)

"""Accuracy on uneven draws, since one run on a whole set may be lucky.

python experiments/draws.py DATA [--sets NAME...] [--draws N]
"""

from pathlib import Path

import numpy as np
import tyro
from common import CLUSTER_SETS, load_set, print_table

import cgrjax
from cgrjax.sequences import Sequences

METHODS = ("kmeans", "graph", "contrastive")
MOST_SEQUENCES = 450


def draw(rng: np.random.Generator, sequences: Sequences, labels: list[str]) -> tuple[Sequences, dict[str, str]]:
    """Each class keeps its own share of its members, from 0.4 to 1, and then all are thinned alike."""
    classes = np.unique(labels, return_inverse=True)[1]
    shares = rng.uniform(0.4, 1, classes.max() + 1)[classes]
    rows = np.flatnonzero(rng.random(len(shares)) < shares * min(MOST_SEQUENCES / shares.sum(), 1))
    kept = {sequences.ids[row]: labels[row] for row in rows}
    return Sequences(list(kept), codes=[sequences.codes[row] for row in rows]), kept


def main(data: Path, /, sets: tuple[str, ...] = CLUSTER_SETS, draws: int = 5) -> None:
    """Mean matched accuracy (%) with the count given."""
    cgrjax.use_cores()
    figures = []

    def accuracies(sequences: Sequences, labels: dict[str, str]) -> list[float]:
        results = (cgrjax.cluster(sequences, len(set(labels.values())), method=m, labels=labels) for m in METHODS)
        return [100 * result.scores["accuracy"] for result in results]

    def rows():
        for name in sets:
            rng, whole = np.random.default_rng(0), load_set(data, name)
            figures.append(np.mean([accuracies(*draw(rng, *whole)) for _ in range(draws)], axis=0))
            yield name, *figures[-1]
        yield "mean", *np.mean(figures, axis=0)

    print_table(["set", *METHODS], rows())


if __name__ == "__main__":
    tyro.cli(main)

"""What `cgrjax predict` refuses: held-back members, random DNA, another taxon, and other data sets.

python experiments/placement.py DATA [--sets NAME...]
"""

from pathlib import Path

import numpy as np
import tyro
from common import CLUSTER_SETS, load_set, print_table

import cgrjax
from cgrjax.jobs.cluster.readout import Readout
from cgrjax.scores import match_clusters
from cgrjax.sequences import Sequences

NUM_RANDOM = 200
AT_RICH = (0.4, 0.1, 0.1, 0.4)
STRANGERS = ("hcv_aligned", "rrna16s", "its_yeast")


def trial(data: Path, name: str, strangers: list[list[np.ndarray]]) -> list[float]:
    """Cluster three quarters of the set, less its smallest class if two others remain."""
    sequences, labels = load_set(data, name)
    rng, labels = np.random.default_rng(0), np.array(labels)
    names, sizes = np.unique(labels, return_counts=True)
    foreign = (labels == names[sizes.argmin()]) & (len(names) > 2)
    held = rng.random(len(labels)) < 0.25
    known, members, others = (np.flatnonzero(rows) for rows in (~held & ~foreign, held & ~foreign, foreign))
    learned = Sequences([sequences.ids[row] for row in known], codes=[sequences.codes[row] for row in known])
    result = cgrjax.cluster(learned, len(set(labels[known])))
    readout, matched = Readout.from_arrays(result.model.arrays), match_clusters(labels[known], result.answers)

    def refused(codes: list[np.ndarray]) -> float:
        return 100 * np.mean(readout.place(codes).groups < 0) if codes else np.nan

    placed = readout.place([sequences.codes[row] for row in members]).groups
    guesses = [matched.get(str(result.model.arrays["numbers"][group])) if group >= 0 else None for group in placed]
    lengths = rng.choice([len(codes) for codes in learned.codes], NUM_RANDOM)
    return [
        100 * np.mean([matched.get(answer) for answer in result.answers] == labels[known]),
        100 * np.mean(guesses == labels[members]),
        100 * np.mean(placed < 0),
        refused([rng.integers(4, size=length, dtype=np.uint8) for length in lengths]),
        refused([sequences.codes[row] for row in others]),
        refused([rng.choice(4, length, p=AT_RICH).astype(np.uint8) for length in lengths]),
        *map(refused, strangers),
    ]


def main(data: Path, /, sets: tuple[str, ...] = CLUSTER_SETS, strangers: tuple[str, ...] = STRANGERS) -> None:
    """All figures are in %."""
    cgrjax.use_cores()
    unrelated, figures = [load_set(data, name)[0].codes[:NUM_RANDOM] for name in strangers], []

    def rows():
        for name in sets:
            figures.append(trial(data, name, unrelated))
            yield name, *figures[-1]
        yield "mean", *np.nanmean(figures, axis=0)

    refusals = [f"refused: {kind}" for kind in ("members", "random DNA", "sister taxon", "AT-rich DNA", *strangers)]
    print_table(["set", "right, clustered", "right, held back", *refusals], rows())


if __name__ == "__main__":
    tyro.cli(main)

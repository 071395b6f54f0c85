"""How well `otu` finds planted label errors, and how good its suggested threshold is.

python experiments/curation.py DATA
"""

import random
import sys
from collections import Counter
from pathlib import Path

from common import fasta_path, print_table

import cgrjax
from cgrjax.io.labels import read_labels, read_lineages

PLANTED = 100
THRESHOLD_SETS = ("coi_bats", "coi_cowries", "coi_drosophila", "its_yeast", "its2_moulds", "rrna16s", "mock_miseq")
MISLABEL_SETS = {"its_yeast": 0.99, "its2_moulds": 0.99, "coi_bats": 0.98, "rrna16s": 0.97}


def plant_errors(data: Path, name: str, identity: float) -> list:
    """Records of labels with four or more get the lineage of a record that differs just above the lowest rank."""
    sequences, rng = cgrjax.read_sequences(fasta_path(data, name)), random.Random(0)
    paths = read_lineages(data / f"{name}.tsv", sequences).paths
    paths = {name: path for name, path in zip(sequences.ids, paths, strict=True) if path}
    sizes = Counter(paths.values())
    chosen = rng.sample([name for name, path in paths.items() if sizes[path] >= 4], min(PLANTED, len(paths) // 30))
    planted = {name: rng.choice([other for other in sizes if other[-2] != paths[name][-2]]) for name in chosen}

    def flagged(lineages: dict) -> list[str]:
        labels = {name: ";".join(("Life", *path)) for name, path in lineages.items()}
        return [row.sequence_id for row in cgrjax.otu(sequences, identity, labels=labels).mislabels]

    found = flagged(paths | planted)
    among_first = len(planted.keys() & found[: len(planted)])
    return [name, identity, len(planted), len(planted.keys() & found), among_first, len(found), len(flagged(paths))]


def try_threshold(data: Path, name: str) -> list:
    sequences = cgrjax.read_sequences(fasta_path(data, name))
    labels = read_labels(data / f"{name}.tsv", sequences)
    suggested = cgrjax.otu(sequences, 0.97).suggested_identity
    result = cgrjax.otu(sequences, {suggested or 0.97, 0.97}, labels=labels)
    scores = {point.identity: 100 * point.f_measure for point in result.curve}
    return [
        name,
        str(suggested or "none"),
        scores.get(suggested, ""),
        scores[0.97],
        max(scores.values()),
        str(result.advice.identity),
    ]


if __name__ == "__main__":
    data = Path(sys.argv[1])
    header = ("Set", "Identity", "Planted", "Found", "Found at the top", "Listed", "Listed with none planted")
    print_table(header, (plant_errors(data, *case) for case in MISLABEL_SETS.items()), digits=2)
    header = ("Set", "Suggested", "F there", "F at 0.97", "Best F", "At")
    print_table(header, (try_threshold(data, name) for name in THRESHOLD_SETS))

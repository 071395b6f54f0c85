"""Matched accuracy of the strain methods on labelled alignments, on draws from them, and on simulated outbreaks.

python experiments/strain_accuracy.py DATA [SET...] [--sweep | --default-only]
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import fasta_path, print_table

import cgrjax
from cgrjax.configs.simulate import Outbreak
from cgrjax.configs.strains import Adaptive, Isomap, Spectral, StrainMethod, Trees
from cgrjax.io.labels import read_labels
from cgrjax.jobs.strains.alignment import Alignment, pack

DRAWS = 5
COPIES = 500
SETS = ("sars2_aligned", "hcv_aligned")
METHODS = {
    "adaptive": Adaptive(),
    "spectral": Spectral(),
    "isomap": Isomap(),
}
SIZE_WEIGHTS = {f"{weight}": Adaptive(weight) for weight in (0, 0.3, 0.4, 0.5, 0.6, 0.7, 1)}
OUTBREAKS = {
    "5 strains of 80": Outbreak(),
    "4 among 400": Outbreak((99, 99, 99, 99, 4)),
    "8 unequal, with sub-lineages": Outbreak((200, 100, 50, 30, 20, 10, 10, 5), defining=6, private=1, inherited=True),
}
Labelled = tuple[Alignment, dict[str, str]]


def load_alignment(data: Path, name: str) -> Labelled:
    alignment = cgrjax.read_alignment(fasta_path(data, name))
    return alignment, dict(zip(alignment.ids, read_labels(data / f"{name}.tsv", alignment), strict=True))


def score(labelled: Labelled, method: StrainMethod, *, counted: bool = True) -> tuple[float, float, int]:
    """Accuracy and AMI in percent, and the strains found. A refusal scores 0."""
    alignment, labels = labelled
    count = len(set(labels.values())) if counted else None
    try:
        found = cgrjax.strains(alignment, count, method=method, labels=labels, trees=Trees(leaves=1))
    except cgrjax.DataError:
        return 0.0, 0.0, 0
    return 100 * found.scores["accuracy"], 100 * found.scores["ami"], len(found.consensus)


def draw(rng: np.random.Generator, labelled: Labelled, kind: str) -> Labelled:
    alignment, labels = labelled
    names, classes = np.unique(list(labels.values()), return_inverse=True)
    chances = {
        "60 % of rows": np.full(len(names), 0.6),
        "70 % of labels": rng.permutation(len(names)) < max(2, int(0.7 * len(names))),
        "skewed sizes": np.maximum(rng.random(len(names)) ** 1.5, 6 / np.bincount(classes)),
    }[kind]
    rows = np.flatnonzero(rng.random(len(classes)) < chances[classes])
    ids = [alignment.ids[row] for row in rows]
    return replace(alignment, ids=ids, planes=alignment.planes[rows]), {name: labels[name] for name in ids}


def with_near_copies(rng: np.random.Generator, labelled: Labelled) -> Labelled:
    """With many more rows that are each up to two mutations from one row. They have no label, so are not scored."""
    alignment, labels = labelled
    codes = alignment.codes(np.full(COPIES, rng.integers(len(alignment))), np.arange(alignment.width))
    sites = rng.choice(np.flatnonzero(codes[0] < 4), (COPIES, 2))
    np.put_along_axis(codes, sites, rng.integers(4, size=sites.shape), axis=1)
    ids = [*alignment.ids, *(f"copy{number}" for number in range(COPIES))]
    return replace(alignment, ids=ids, planes=np.vstack([alignment.planes, pack(codes)])), labels


def cases(data: Path, names: list[str]) -> Iterator[tuple[str, list[Labelled]]]:
    for name in names:
        whole, rng = load_alignment(data, name), np.random.default_rng(0)
        yield name, [whole]
        for kind in ("60 % of rows", "70 % of labels", "skewed sizes"):
            yield f"{name}, {kind}", [draw(rng, whole, kind) for _ in range(DRAWS)]
        yield f"{name}, {COPIES} near copies", [with_near_copies(rng, whole) for _ in range(DRAWS)]
    for name, outbreak in OUTBREAKS.items():
        runs = (cgrjax.simulate(outbreak, seed=seed) for seed in range(DRAWS))
        yield f"simulated: {name}", [(cgrjax.read_alignment(rows), labels) for rows, labels in runs]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="*", default=SETS)
    parser.add_argument("--sweep", action="store_true", help="compare values of --size-weight")
    parser.add_argument("--default-only", action="store_true", help="leave out the published routes")
    args = parser.parse_args()
    methods = SIZE_WEIGHTS if args.sweep else METHODS
    if args.default_only:
        methods = {"adaptive": Adaptive()}

    def row(name: str, draws: list[Labelled]) -> list[object]:
        accuracies = [np.mean([score(labelled, method)[0] for labelled in draws]) for method in methods.values()]
        _, ami, found = np.mean([score(labelled, Adaptive(), counted=False) for labelled in draws], axis=0)
        true = np.mean([len(set(labels.values())) for _, labels in draws])
        return [name, *accuracies, ami, f"{found:g} of {true:g}"]

    header = ["Alignment", *methods, "No count: AMI", "No count: strains"]
    print_table(header, (row(*case) for case in cases(args.data, args.sets)))


if __name__ == "__main__":
    main()

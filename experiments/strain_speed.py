"""Whole-process time and memory on simulated alignments of 30,000 columns, beside the published recipe.

python experiments/strain_speed.py [--rows 5000 50000] [--routes spectral isomap]

The recipe holds several matrices of rows by rows, so it runs only up to 5,000 rows.
"""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from common import CGRJAX, Cost, measure, print_table

import cgrjax
from cgrjax.configs.simulate import Outbreak

RECIPE = (sys.executable, Path(__file__).with_name("strain_recipe.py"))
STRAINS, MAX_RECIPE_ROWS = 5, 5000
REPEATS, LONG_SECONDS = 5, 8


def write_outbreak(folder: Path, size: int) -> None:
    cgrjax.simulate(Outbreak((size // STRAINS,) * STRAINS, defining=22, private=10), seed=1).write(folder)


def best_in_turns(commands: list[tuple[object, ...]]) -> list[Cost]:
    """The quickest run of each. They take turns, since a machine's speed drifts; a long one runs once."""
    best = [measure(*command) for command in commands]
    for _ in range(REPEATS - 1):
        pairs = zip(best, commands, strict=True)
        best = [min(cost, measure(*command)) if cost.seconds < LONG_SECONDS else cost for cost, command in pairs]
    return best


def trials(folder: Path, sizes: list[int], routes: list[str]) -> Iterator[list[object]]:
    fasta, labels = folder / "sequences.fasta", folder / "labels.tsv"
    for size in sizes:
        with ProcessPoolExecutor(1) as pool:  # a child's peak memory starts from its parent's
            pool.submit(write_outbreak, folder, size).result()
        ours = (*CGRJAX, "strains", fasta, "--clusters", STRAINS, "--force", "--method")
        programs = {f"cgrjax {method}": (*ours, method, "--out") for method in ["adaptive", *routes]}
        programs |= {f"recipe {r}": (*RECIPE, fasta, STRAINS, r) for r in routes if size <= MAX_RECIPE_ROWS}
        costs = best_in_turns([(*command, folder / name) for name, command in programs.items()])
        for name, cost in zip(programs, costs, strict=True):
            yield [f"{size:,}", name, *cost, 100 * cgrjax.score(folder / name, labels)["accuracy"]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[5000, 50_000])
    parser.add_argument("--routes", nargs="*", default=["spectral", "isomap"])
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        rows = trials(Path(folder), args.rows, args.routes)
        print_table(["Rows", "Program", "Seconds", "GB", "Accuracy"], rows, digits=2)


if __name__ == "__main__":
    main()

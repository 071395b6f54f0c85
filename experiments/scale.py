"""Many sequences and long genomes, simulated: accuracy, time and memory of the whole command.

python experiments/scale.py [--cases NAME...] [--peer PYTHON]
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import tyro
from common import CGRJAX, measure, print_table
from peers import measure_idelucs

import cgrjax
from cgrjax.configs.simulate import Simulation
from cgrjax.io.text import write_fasta
from cgrjax.sequences import decode

NUM_FAMILIES = 100
FAMILIES = {"20k": (200, 0.8), "20k-remote": (200, 0.6), "200k": (2000, 0.8), "1M": (10_000, 0.8)}
"""(mean size, lowest identity to the centre)"""
PEER_SAMPLE, PATIENCE = 1000, 120


def family_members(mean_size: int, lowest_identity: float, seed: int) -> Iterator[tuple[str, str]]:
    """(header, letters), as in Girgis 2022: a tenth of the changes are insertions, and a tenth deletions."""
    rng = np.random.default_rng(seed)
    centres = [rng.integers(4, size=length, dtype=np.uint8) for length in rng.integers(700, 2000, NUM_FAMILIES)]
    sizes = rng.integers(5, 2 * mean_size - 4, NUM_FAMILIES)
    for number, family in enumerate(rng.permutation(np.repeat(np.arange(NUM_FAMILIES), sizes))):
        centre = centres[family]
        fate = rng.random(len(centre)) / rng.uniform(0.01, 1 - lowest_identity)
        changed = centre ^ (rng.integers(1, 4, len(centre), dtype=np.uint8) * (fate < 0.8))
        yield (
            f"s{number} {family}",
            decode(np.repeat(changed, np.array([1, 0, 2, 1])[np.digitize(fate, [0.8, 0.9, 1])])),
        )


def prepare(case: str, folder: Path, seed: int) -> tuple[list[object], dict[str, str], int]:
    """The command's arguments, the true labels, and the number of bases."""
    if case == "genomes":
        genomes, labels = cgrjax.simulate(Simulation(size=15, length=5_000_000, between=0.05, within=0.01), seed=seed)
        for name, letters in genomes.items():
            contigs = ((f"contig{start}", letters[start : start + 10**6]) for start in range(0, len(letters), 10**6))
            write_fasta(folder / f"{name}.fasta", contigs)
        return [folder, "--per-file", "--clusters", 4], labels, sum(map(len, genomes.values()))
    write_fasta(path := folder / "families.fasta", family_members(*FAMILIES[case], seed))
    with path.open() as lines:
        labels = dict(line[1:].split() for line in lines if line[0] == ">")
    return [path, "--clusters", NUM_FAMILIES], labels, path.stat().st_size


def main(cases: tuple[str, ...] = ("20k", "20k-remote", "200k", "genomes"), peer: Path | None = None, seed: int = 0):
    """`peer` is the Python of an environment with iDeLUCS, which then clusters 1,000 of the 20,000."""

    def rows():
        for case in cases:
            with tempfile.TemporaryDirectory() as scratch:
                arguments, labels, bases = prepare(case, Path(scratch), seed)
                seconds, memory = measure(*CGRJAX, "cluster", *arguments, "--out", out := Path(scratch, "run"))
                accuracy = 100 * cgrjax.score(out, labels)["accuracy"]
                yield case, len(labels), accuracy, seconds, 1000 * seconds / len(labels), bases / 1e6 / seconds, memory
        if peer:
            with tempfile.TemporaryDirectory() as scratch:
                members = zip(family_members(*FAMILIES["20k"], seed), range(PEER_SAMPLE), strict=False)
                write_fasta(path := Path(scratch, "sample.fasta"), (member for member, _ in members))
                seconds, memory = measure_idelucs(peer, path, NUM_FAMILIES, PATIENCE)
                name = "iDeLUCS" + ", stopped unfinished" * (seconds >= PATIENCE)
                yield name, PEER_SAMPLE, "", seconds, 1000 * seconds / PEER_SAMPLE, "", memory

    print_table(["case", "sequences", "accuracy, %", "seconds", "ms each", "Mbp/s", "GB"], rows(), digits=2)


if __name__ == "__main__":
    tyro.cli(main)

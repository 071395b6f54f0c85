"""Every command on simulated input of three sizes, through the command line and through Python.

python experiments/commands.py [--only COMMAND...]
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import tyro
from common import CGRJAX, measure, print_table

import cgrjax
from cgrjax.configs.simulate import Outbreak, Simulation

SIZES = (20, 500, 5000)
COMMANDS = {
    "cluster": ("genomes", [], lambda fasta, _: cgrjax.cluster(fasta)),
    "predict": ("genomes", [], lambda fasta, _: cgrjax.predict(fasta.parent / "cluster", fasta)),
    "sweep": ("genomes", ["--clusters", 5, "--seeds", 4], lambda fasta, _: cgrjax.sweep(fasta, 5, seeds=4)),
    "features": ("genomes", [], lambda fasta, _: cgrjax.export_features(fasta)),
    "train": ("genomes", ["--labels"], lambda *files: cgrjax.train(*files)),
    "crossval": ("barcodes", ["--labels"], lambda *files: cgrjax.crossval(*files)),
    "regions": ("barcodes", ["--labels"], lambda *files: cgrjax.regions(*files)),
    "otu": ("barcodes", ["--identity", 0.97], lambda fasta, _: cgrjax.otu(fasta, 0.97)),
    "strains": ("alignment", [], lambda fasta, _: cgrjax.strains(fasta)),
}


def simulate(kind: str, size: int, folder: Path) -> None:
    if kind == "alignment":
        simulated = cgrjax.simulate(Outbreak(sizes=(size // 5,) * 5, length=10_000))
    elif kind == "barcodes":
        simulated = cgrjax.simulate(Simulation(clusters=size // 10, size=10, length=600, within=0.005))
    else:
        simulated = cgrjax.simulate(Simulation(clusters=5, size=size // 5, length=10_000))
    folder.mkdir()
    simulated.write(folder)


def time_command(name: str, size: int, scratch: Path) -> str:
    kind, flags, call = COMMANDS[name]
    if not (folder := scratch / f"{kind}{size}").exists():
        simulate(kind, size, folder)
    fasta, labels = folder / "sequences.fasta", folder / "labels.tsv"
    arguments = [*[folder / "cluster"] * (name == "predict"), fasta, *flags, *[labels] * ("--labels" in flags)]
    call(fasta, labels)  # fills the compilation cache
    start = time.perf_counter()
    call(fasta, labels)
    in_python = time.perf_counter() - start
    seconds, memory = measure(*CGRJAX, name, *arguments, "--out", folder / name)
    return f"{seconds:.1f} s, {memory:.2f} GB; {in_python:.2f} s"


def time_start_up() -> list[list[object]]:
    commands = {
        "import numpy": (sys.executable, "-c", "import numpy"),
        "cgrjax --help": (*CGRJAX, "--help"),
        "cgrjax cluster --help": (*CGRJAX, "cluster", "--help"),
    }

    def seconds(command: tuple[str, ...]) -> float:
        start = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        return time.perf_counter() - start

    best = {name: min(seconds(command) for _ in range(9)) for name, command in commands.items()}
    return [[name, 1000 * own, own / best["import numpy"]] for name, own in best.items()]


def main(only: tuple[str, ...] = tuple(COMMANDS), sizes: tuple[int, ...] = SIZES) -> None:
    """Each cell: the whole process, its peak memory; then a repeated call in Python. `predict` needs `cluster`."""
    cgrjax.use_cores()
    print_table(["start-up", "ms", "against NumPy"], time_start_up())
    print()
    with tempfile.TemporaryDirectory() as scratch:
        rows = ([name, *(time_command(name, size, Path(scratch)) for size in sizes)] for name in only)
        print_table(["command", *(f"{size:,} sequences" for size in sizes)], rows)


if __name__ == "__main__":
    tyro.cli(main)

"""cgrjax's time and memory, side by side with its peers on the same cores.

python experiments/speed.py small DATA [--sets NAME...] [--peer PYTHON]
python experiments/speed.py counter [--peer PYTHON]
python experiments/speed.py scale [--cases NAME...]
python experiments/speed.py commands [--only COMMAND...] [--sizes N...]
python experiments/speed.py interrupt [--only COMMAND...]

`otu.py`, `amplicons.py`, `strains.py`, `compare.py` and `classify.py` time their own commands beside their peers.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tyro
from common import CGRJAX, Cost, load_set, measure, print_table
from peers import mash_command, measure_idelucs, time_cython_counter

import cgrjax
from cgrjax.configs.simulate import Outbreak, Simulation
from cgrjax.io.text import write_fasta
from cgrjax.sequences import decode

IMPORT_JAX = (sys.executable, "-c", "import jax")


def small(data: Path, /, sets: tuple[str, ...] = ("rabies", "hbv"), repeats: int = 3, peer: Path | None = None) -> None:
    """`cluster` beside importing JAX, and beside Mash with SciPy. `peer` is the Python of an environment with iDeLUCS.

    The commands take turns, since a machine's speed drifts, and the quickest run of each counts.
    """

    def row(name: str, scratch: Path) -> list[object]:
        sequences, labels = load_set(data, name)
        count = len(set(labels))
        fasta = scratch / "sequences.fasta"
        write_fasta(fasta, zip(sequences.ids, map(decode, sequences.codes), strict=True))
        ours = (*CGRJAX, "cluster", fasta, "--clusters", count, "--out", scratch / "run", "--force")

        def turn(number: int) -> list[Cost]:
            own_cache = os.environ | {"XDG_CACHE_HOME": str(scratch / f"{name}{number}")}
            commands = (IMPORT_JAX, ours, ours, mash_command(fasta, count))
            return [measure(*command, env=own_cache) for command in commands]

        jax, first, later, mash = map(min, zip(*map(turn, range(repeats)), strict=True))
        seconds = [cost.seconds for cost in (jax, first, later, mash)]
        ratios = [first.seconds / jax.seconds, later.seconds / jax.seconds, mash.seconds / later.seconds]
        theirs = measure_idelucs(peer, fasta, count) if peer else ()
        return [name, len(labels), *seconds, *ratios, later.gigabytes, *theirs]

    header = ["set", "n", "import jax, s", "first run, s", "later runs, s", "Mash and SciPy, s"]
    header += ["first / import", "later / import", "Mash / later", "GB"]
    if peer:
        header += ["iDeLUCS, s", "its GB"]
    with tempfile.TemporaryDirectory() as scratch:
        print_table(header, (row(name, Path(scratch)) for name in sets), digits=2)


def count_with_numpy(codes: np.ndarray, k: int = 6) -> np.ndarray:
    words = np.zeros(len(codes) - k + 1, np.uint16)
    ambiguous = np.zeros(len(words), bool)
    for offset in range(k):
        letters = codes[offset : offset + len(words)]
        words = words << 2 | letters
        ambiguous |= letters > 3
    return np.bincount(words[~ambiguous], minlength=4**k)


def counter(peer: Path | None = None) -> None:
    """Warm 6-mer counters, on 2,000 random sequences whose lengths spread evenly over the scales from 1 to 300 kb."""
    cgrjax.use_cores()
    from cgrjax.features import fcgr, map_sequences, word_counts

    rng = np.random.default_rng(0)
    sequences = [rng.integers(4, size=int(n), dtype=np.uint8) for n in 1000 * 300 ** rng.random(2000)]
    counters = {
        "`word_counts`": lambda: word_counts(sequences, "1" * 6),
        "`map_sequences(fcgr, ...)`": lambda: map_sequences(fcgr, sequences, k=6, span=6),
        "NumPy's `bincount`": lambda: np.stack([count_with_numpy(codes) for codes in sequences]),
    }
    seconds = {name: min(timeit.repeat(count, number=1, repeat=5)) for name, count in counters.items()}
    if peer:
        with tempfile.TemporaryDirectory() as scratch:
            lines = Path(scratch, "lines.txt")
            lines.write_text("\n".join(map(decode, sequences)))
            seconds["iDeLUCS's Cython loop"] = time_cython_counter(peer, lines)
    megabases = sum(map(len, sequences)) / 1e6
    print_table(["6-mer counter", "Mbp/s"], ([name, megabases / own] for name, own in seconds.items()), digits=0)


NUM_FAMILIES = 100
FAMILIES = {"20k": (200, 0.8), "20k-remote": (200, 0.6), "50k": (500, 0.8), "200k": (2000, 0.8), "1M": (10_000, 0.8)}
"""(mean size, lowest identity to the centre)"""


def family_members(mean_size: int, lowest_identity: float, seed: int) -> Iterator[tuple[str, str]]:
    """(header, letters), as in Girgis 2022: a tenth of the changes are insertions, and a tenth deletions."""
    rng = np.random.default_rng(seed)
    centres = [rng.integers(4, size=length, dtype=np.uint8) for length in rng.integers(700, 2000, NUM_FAMILIES)]
    sizes = rng.integers(5, 2 * mean_size - 4, NUM_FAMILIES)
    for number, family in enumerate(rng.permutation(np.repeat(np.arange(NUM_FAMILIES), sizes))):
        centre = centres[family]
        fate = rng.random(len(centre)) / rng.uniform(0.01, 1 - lowest_identity)
        changed = centre ^ (rng.integers(1, 4, len(centre), dtype=np.uint8) * (fate < 0.8))
        repeats = np.array([1, 0, 2, 1])[np.digitize(fate, [0.8, 0.9, 1])]
        yield f"s{number} {family}", decode(np.repeat(changed, repeats))


def prepare(case: str, folder: Path, seed: int) -> tuple[list[object], dict[str, str], int]:
    """The command's arguments, the true labels, and the number of bases."""
    if case == "genomes":
        genomes, labels = cgrjax.simulate(Simulation(size=15, length=5_000_000, between=0.05, within=0.01), seed=seed)
        for name, letters in genomes.items():
            contigs = ((f"contig{start}", letters[start : start + 10**6]) for start in range(0, len(letters), 10**6))
            write_fasta(folder / f"{name}.fasta", contigs)
        return [folder, "--per-file", "--clusters", 4], labels, sum(map(len, genomes.values()))
    path = folder / "families.fasta"
    write_fasta(path, family_members(*FAMILIES[case], seed))
    with path.open() as lines:
        labels = dict(line[1:].split() for line in lines if line[0] == ">")
    return [path, "--clusters", NUM_FAMILIES], labels, path.stat().st_size


def scale(cases: tuple[str, ...] = ("20k", "20k-remote", "200k", "genomes"), seed: int = 0) -> None:
    """`cluster` on many sequences and on long genomes, all simulated. The case 1M needs 2 GB of temporary files."""

    def row(case: str) -> list[object]:
        with tempfile.TemporaryDirectory() as scratch:
            arguments, labels, bases = prepare(case, Path(scratch), seed)
            out = Path(scratch, "run")
            seconds, memory = measure(*CGRJAX, "cluster", *arguments, "--out", out)
            accuracy = 100 * cgrjax.score(out, labels)["accuracy"]
        return [case, len(labels), accuracy, seconds, 1000 * seconds / len(labels), bases / 1e6 / seconds, memory]

    print_table(["case", "sequences", "accuracy, %", "seconds", "ms each", "Mbp/s", "GB"], map(row, cases), digits=2)


class Job(NamedTuple):
    kind: str
    """Of the simulated input."""
    words: str
    """After the command's name. FASTA, LABELS and MODEL stand for paths."""
    call: Callable[[Path, Path], object]
    """The same in Python, from the sequences and the labels."""


JOBS = {
    "cluster": Job("genomes", "FASTA", lambda fasta, _: cgrjax.cluster(fasta)),
    "predict": Job("genomes", "MODEL FASTA", lambda fasta, _: cgrjax.predict(fasta.parent / "cluster", fasta)),
    "sweep": Job("genomes", "FASTA --clusters 5 --seeds 4", lambda fasta, _: cgrjax.sweep(fasta, 5, seeds=4)),
    "features": Job("genomes", "FASTA", lambda fasta, _: cgrjax.export_features(fasta)),
    "train": Job("genomes", "FASTA --labels LABELS", lambda *files: cgrjax.train(*files)),
    "compare": Job("barcodes", "FASTA", lambda fasta, _: cgrjax.compare(fasta)),
    "crossval": Job("barcodes", "FASTA --labels LABELS", lambda *files: cgrjax.crossval(*files)),
    "regions": Job("barcodes", "FASTA --labels LABELS", lambda *files: cgrjax.regions(*files)),
    "otu": Job("barcodes", "FASTA --identity 0.97", lambda fasta, _: cgrjax.otu(fasta, 0.97)),
    "strains": Job("alignment", "FASTA", lambda fasta, _: cgrjax.strains(fasta)),
}


def simulated_command(name: str, size: int, scratch: Path) -> tuple[list[object], Path]:
    """The command's words, and the folder of its input, which is simulated once. The results go in that folder too."""
    kind = JOBS[name].kind
    folder = scratch / f"{kind}{size}"
    if not folder.exists():
        settings = {
            "alignment": Outbreak(sizes=(size // 5,) * 5, length=10_000),
            "barcodes": Simulation(clusters=size // 10, size=10, length=600, within=0.005),
            "genomes": Simulation(clusters=5, size=size // 5, length=10_000),
        }
        cgrjax.simulate(settings[kind], out=folder)
    if name == "predict" and not (folder / "cluster").exists():
        measure(*simulated_command("cluster", size, scratch)[0])
    paths = {"FASTA": folder / "sequences.fasta", "LABELS": folder / "labels.tsv", "MODEL": folder / "cluster"}
    words = [paths.get(word, word) for word in JOBS[name].words.split()]
    return [*CGRJAX, name, *words, "--out", folder / name, "--force"], folder


def time_job(name: str, size: int, scratch: Path) -> str:
    command, folder = simulated_command(name, size, scratch)
    files = folder / "sequences.fasta", folder / "labels.tsv"
    in_python = timeit.repeat(lambda: JOBS[name].call(*files), number=1, repeat=2)[-1]  # the first fills the caches
    seconds, memory = measure(*command)
    report = json.loads((folder / name / "run.json").read_text())["timings"].get("report", 0)
    return f"{seconds:.1f} s, {memory:.2f} GB, {report / seconds:.0%}; {in_python:.2f} s"


def commands(only: tuple[str, ...] = tuple(JOBS), sizes: tuple[int, ...] = (20, 500, 5000)) -> None:
    """Each cell: the whole process, its peak memory and the report's share of it; then a repeated call in Python."""
    cgrjax.use_cores()
    starts = {
        "import numpy": (sys.executable, "-c", "import numpy"),
        "cgrjax --help": (*CGRJAX, "--help"),
        "cgrjax cluster --help": (*CGRJAX, "cluster", "--help"),
    }
    quickest = ([name, 1000 * min(measure(*words) for _ in range(5)).seconds] for name, words in starts.items())
    print_table(["start-up", "ms"], quickest, digits=0)
    print()
    with tempfile.TemporaryDirectory() as scratch:
        rows = ([f"`{name}`", *(time_job(name, size, Path(scratch)) for size in sizes)] for name in only)
        print_table(["command", *(f"{size:,} sequences" for size in sizes)], rows)


def seconds_to_stop(command: list[object], after: float) -> float | str:
    def allow_interrupt() -> None:  # a shell makes its background jobs ignore the signal
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    silent = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(list(map(str, command)), preexec_fn=allow_interrupt, **silent) as process:
        time.sleep(after)
        start = time.perf_counter()
        process.send_signal(signal.SIGINT)
        return time.perf_counter() - start if process.wait() else "done before"


def interrupt(only: tuple[str, ...] = tuple(JOBS), size: int = 5000, after: tuple[float, ...] = (0.5, 1, 2, 4)) -> None:
    """The seconds from Ctrl-C to the end of the process."""

    def row(name: str, scratch: Path) -> list[object]:
        command, _ = simulated_command(name, size, scratch)
        return [f"`{name}`", *(seconds_to_stop(command, seconds) for seconds in after)]

    with tempfile.TemporaryDirectory() as scratch:
        header = ["command", *(f"Ctrl-C after {seconds} s" for seconds in after)]
        print_table(header, (row(name, Path(scratch)) for name in only), digits=2)


if __name__ == "__main__":
    tyro.extras.subcommand_cli_from_dict({job.__name__: job for job in (small, counter, scale, commands, interrupt)})

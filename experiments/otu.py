"""`cgrjax otu` beside VSEARCH, CD-HIT, MMseqs2 and BLAST, and the multilevel paper's studies.

    python experiments/otu.py accuracy|speed|blast|methods|studies|proteins DATA
    python experiments/otu.py scale|redundant DATA [--sequences N] [--length N] [--tools cgrjax vsearch]

DATA holds its_yeast, its2_moulds and rrna16s.
"""

import argparse
import csv
import os
import re
import shlex
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from common import CGRJAX, Cost, fasta_path, load_set, measure, print_table

import cgrjax
from cgrjax.align.distances import FAR, Aligner, to_radius
from cgrjax.configs.otu import DEFAULT_OVERLAP, OTU_METHODS, Mlc, OtuMethod
from cgrjax.io.tables import read_table
from cgrjax.io.text import write_fasta
from cgrjax.results import UNASSIGNED
from cgrjax.scores import f_measure
from cgrjax.sequences import AMINO_ACIDS, Codes, decode, merge_repeats

THREADS = 2
ITS_GRID = (0.98, 0.985, 0.99, 0.993, 0.995, 0.997)
GRIDS = {"its_yeast": ITS_GRID, "its2_moulds": ITS_GRID, "rrna16s": (0.93, 0.94, 0.95, 0.96, 0.97)}
USUAL = {"its_yeast": 0.99, "rrna16s": 0.97}
TOOLS = ("cgrjax", "vsearch", "cd-hit", "mmseqs")

Data = tuple[dict[str, str], list[str]]


def load(data: Path, name: str) -> Data:
    sequences, labels = load_set(data, name)
    return dict(zip(sequences.ids, map(decode, sequences.codes), strict=True)), labels


def run_tool(tool: str, records: dict[str, str], identity: float, protein: bool = False) -> tuple[Cost, list[str]]:
    """The cost of the whole process, at the tool's defaults, and each record's cluster."""
    with tempfile.TemporaryDirectory() as folder:
        fasta, out = Path(folder, "in.fasta"), Path(folder, "out")
        write_fasta(fasta, records.items())
        word = 10 if not protein else 5 if identity >= 0.7 else 4 if identity >= 0.6 else 3 if identity >= 0.5 else 2
        word = 8 if not protein and identity < 0.95 else word  # as CD-HIT's guide advises
        commands = {
            "cgrjax": (*CGRJAX, "otu", fasta, "--identity", identity, "--threads", THREADS, "--out", out),
            "vsearch": ("vsearch", "--cluster_fast", fasta, "--id", identity, "--threads", THREADS, "--uc", out),
            "cd-hit": ("cd-hit" if protein else "cd-hit-est", "-i", fasta, "-o", out, "-c", identity, "-n", word),
            "mmseqs": ("mmseqs", "easy-cluster" if protein else "easy-linclust", fasta, out, Path(folder, "tmp")),
        }
        more = {"cd-hit": ("-T", THREADS, "-M", 0, "-d", 0), "mmseqs": ("--min-seq-id", identity, "--threads", THREADS)}
        cost = measure(*commands[tool], *more.get(tool, ()))
        found = dict(read_clusters(tool, out))
    return cost, [found.get(name, UNASSIGNED) for name in records]


def read_clusters(tool: str, out: Path) -> Iterator[tuple[str, str]]:
    if tool == "cd-hit":
        for number, block in enumerate(out.with_suffix(".clstr").read_text().split(">Cluster")):
            yield from ((name, str(number)) for name in re.findall(r">(\S+)\.\.\.", block))
        return
    path, name, cluster = {
        "cgrjax": (out / "assignments.tsv", 0, 1),
        "vsearch": (out, 8, 1),
        "mmseqs": (out.with_name("out_cluster.tsv"), 1, 0),
    }[tool]
    yield from ((row[name], row[cluster]) for row in csv.reader(path.read_text().splitlines(), delimiter="\t"))


def percent_f(labels: Sequence[str], clusters: Sequence[str]) -> float:
    alone = [f"alone {row}" if cluster == UNASSIGNED else cluster for row, cluster in enumerate(clusters)]
    return 100 * f_measure(*(np.unique(column, return_inverse=True)[1] for column in (labels, alone)))


def best_f(tool: str, data: Data, grid: Sequence[float], protein: bool = False) -> str:
    score, identity = max((percent_f(data[1], run_tool(tool, data[0], t, protein)[1]), t) for t in grid)
    return f"{score:.1f} at {identity}"


def accuracy(args: argparse.Namespace) -> None:
    rows = ([name, tool, best_f(tool, load(args.data, name), GRIDS[name])] for name in args.sets for tool in args.tools)
    print_table(["Set", "Tool", "Best F-measure"], rows)


def speed(args: argparse.Namespace) -> None:
    def rows() -> Iterator[list[object]]:
        for name, identity in USUAL.items():
            records, labels = load(args.data, name)
            for tool in args.tools:
                cost, clusters = [run_tool(tool, records, identity) for _ in range(2)][1]
                yield [name, tool, *cost, percent_f(labels, clusters)]

    print_table(["Set", "Tool", "Seconds, second run", "GB", "F-measure"], rows(), 2)


def with_changes(rng: np.random.Generator, codes: Codes, share: float) -> str:
    codes = codes.copy()
    sites = rng.choice(len(codes), int(share * len(codes)), replace=False)
    codes[sites] = (codes[sites] + rng.integers(1, 4, len(sites))) % 4
    return decode(codes)


def race(args: argparse.Namespace, sequences: Sequence[str], labels: Sequence[str]) -> None:
    records = {f"s{row}": letters for row, letters in enumerate(sequences)}

    def row_of(tool: str) -> list[object]:
        before = sum(os.times()[2:4])
        cost, found = run_tool(tool, records, args.identity)
        return [tool, *cost, sum(os.times()[2:4]) - before, len(set(found)), percent_f(labels, found)]

    if "cgrjax" in args.tools:
        run_tool("cgrjax", records, args.identity)  # fills the cache of compiled kernels
    header = [f"{len(records):,} sequences", "Seconds", "GB", "CPU seconds", "Clusters", "F-measure"]
    print_table(header, map(row_of, args.tools), 2)


def scale(args: argparse.Namespace) -> None:
    """Distinct copies of the yeast sequences, each with up to 3 % of its sites changed."""
    rng = np.random.default_rng(0)
    real, species = load_set(args.data, "its_yeast")
    labels: dict[str, str] = {}
    while len(labels) < args.sequences:
        row = rng.integers(len(real))
        labels[with_changes(rng, real.codes[row], rng.uniform(0, 0.03))] = species[row]
    race(args, list(labels), list(labels.values()))


def redundant(args: argparse.Namespace) -> None:
    """Reads of 20 templates, in which a base is wrong with a chance of 0.5 %."""
    rng = np.random.default_rng(0)
    templates = rng.integers(4, size=(20, args.length), dtype=np.uint8)
    sources = rng.integers(len(templates), size=args.sequences)
    errors = rng.binomial(args.length, 0.005, args.sequences)
    reads = [with_changes(rng, templates[row], (n + 0.5) / args.length) for row, n in zip(sources, errors, strict=True)]
    race(args, reads, sources.astype(str).tolist())


def blast(args: argparse.Namespace) -> None:
    """Similarities and links of a random sample against all others, beside those of blastn's best hits."""

    def compare(name: str, identity: float, queries: int) -> list[object]:
        codes = merge_repeats(cgrjax.read_sequences(fasta_path(args.data, name)).codes)[0]
        aligner, theirs = Aligner(codes, protein=False, overlap=DEFAULT_OVERLAP), np.zeros((queries, len(codes)))
        with tempfile.TemporaryDirectory() as folder:
            for file, some in (("query", codes[:queries]), ("subject", codes)):
                write_fasta(Path(folder, file), ((str(row), decode(c)) for row, c in enumerate(some)))
            command = (
                "blastn -query query -subject subject -dust no -max_hsps 1 -outfmt '6 qseqid sseqid nident length'"
            )
            hits = subprocess.check_output(shlex.split(command), cwd=folder, text=True)
        a, b, matches, columns = np.loadtxt(hits.splitlines(), int).T
        theirs[a, b] = matches / np.maximum(
            columns, DEFAULT_OVERLAP * np.maximum(aligner.lengths[a], aligner.lengths[b])
        )
        a, b = np.nonzero(np.arange(queries)[:, None] != np.arange(len(codes)))
        theirs, near = theirs[a, b], theirs[a, b] >= 0.95
        gaps = abs(1 - aligner.distances(a[near], b[near]) / FAR - theirs[near])
        ours, linked = aligner.distances(a, b, to_radius(identity)) <= to_radius(identity), theirs >= identity
        shares = (gaps < 1e-4).mean(), (gaps < 0.002).mean(), ours[linked].mean(), linked[ours].mean()
        return [
            name,
            int(near.sum()),
            *(100 * share for share in shares[:2]),
            int(linked.sum()),
            *(100 * np.array(shares[2:])),
        ]

    header = ["Set", "Pairs at 0.95", "Equal, %", "Within 0.002, %", "BLAST's links", "Found, %", "Ours confirmed, %"]
    print_table(header, [compare("its_yeast", 0.99, 200), compare("rrna16s", 0.97, 60)])


def try_method(data: Data, method: OtuMethod, grid: Sequence[float]) -> list[object]:
    results = {identity: cgrjax.otu(data[0], identity, method=method) for identity in grid}
    score, identity = max((percent_f(data[1], result.answers), t) for t, result in results.items())
    best = results[identity]
    return [str(identity), score, len(best.clusters), f"{best.comparisons:,}", 100 * best.share_of_pairs]


COLUMNS = ["Identity", "F-measure", "Clusters", "Comparisons", "Share of pairs, %"]


def methods(args: argparse.Namespace) -> None:
    data = load(args.data, "its_yeast")
    print_table(
        ["Method", *COLUMNS], ([name, *try_method(data, m(), ITS_GRID[1:4])] for name, m in OTU_METHODS.items())
    )


def studies(args: argparse.Namespace) -> None:
    records, labels = data = load(args.data, "its_yeast")
    lineages = dict(read_table(args.data / "its_yeast.tsv", records).rows)
    ranked = sorted(zip(records, labels, strict=True), key=lambda pair: lineages[pair[0]][::-1])
    by_taxon = {name: records[name] for name, _ in ranked}, [label for _, label in ranked]
    trials = {f"{blocks} blocks": (data, Mlc(blocks=blocks)) for blocks in (2, 4, 10, 30)}
    trials |= {"random order": (data, Mlc(order="input")), "ordered by taxon": (by_taxon, Mlc(order="input"))}
    trials |= {"ordered by a greedy pass": (data, Mlc(order="greedy"))}
    trials |= {f"{kind} representative": (data, Mlc(representative=kind)) for kind in ("central", "first")}
    print_table(["mlc with", *COLUMNS], ([name, *try_method(*trial, [0.993])] for name, trial in trials.items()))


def proteins(args: argparse.Namespace) -> None:
    """Forty families of 1 to 30 members, in superfamilies of four."""
    rng, letters = np.random.default_rng(0), np.frombuffer(AMINO_ACIDS, np.uint8)

    def evolve(protein: np.ndarray, rate: float) -> np.ndarray:
        changed = np.where(rng.random(len(protein)) < rate, rng.choice(letters, len(protein)), protein)
        return np.repeat(changed, rng.choice(3, len(protein), p=[rate / 40, 1 - rate / 20, rate / 40]))

    ancestors = [rng.choice(letters, rng.integers(150, 400)) for _ in range(10)]
    founders = [evolve(ancestor, 0.35) for ancestor in ancestors for _ in range(4)]
    families = np.repeat(np.arange(40), rng.integers(1, 31, 40))
    records = {f"p{i}": evolve(founders[f], rng.uniform(0.05, 0.45)).tobytes().decode() for i, f in enumerate(families)}
    data, tools = (records, list(map(str, families))), [tool for tool in args.tools if tool != "vsearch"]
    print_table(
        [f"{len(records)} proteins", "Best F-measure"], ([t, best_f(t, data, (0.4, 0.45, 0.5), True)] for t in tools)
    )


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (accuracy, speed, scale, redundant, blast, methods, studies, proteins)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("data", type=Path)
    parser.add_argument("--tools", nargs="+", choices=TOOLS, default=TOOLS)
    parser.add_argument("--sets", nargs="+", choices=GRIDS, default=GRIDS)
    parser.add_argument("--sequences", type=int, default=35_000)
    parser.add_argument("--length", type=int, default=450, help="of the redundant reads")
    parser.add_argument("--identity", type=float, default=0.97)
    arguments = parser.parse_args()
    jobs[arguments.job](arguments)

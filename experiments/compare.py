"""`cgrjax compare` beside blastn, Vclust, FastANI and skani, and where it stops being reliable.

    python experiments/compare.py phages|nearest DATA
    python experiments/compare.py bacteria [GENOME...]
    python experiments/compare.py limits

DATA holds phage_coli with its pairs.tsv from `blastn -task blastn`, and the sets of NEAREST_SETS.
The genomes are by default those of Debian's ragout-examples and kleborate-examples.
`vclust` and `fastANI` must be on the path, and pyskani in the Python that `--skani-python` names.
"""

import argparse
import csv
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from common import CGRJAX, fasta_path, load_set, measure, print_table

import cgrjax
from cgrjax.align.pairs import compare_pairs
from cgrjax.align.search import search
from cgrjax.io.files import without_suffixes
from cgrjax.io.text import write_fasta
from cgrjax.sequences import Codes, decode, merge_repeats

THREADS = 2
EXAMPLES = ("ragout/examples/*/*.fasta.gz", "ragout/examples/*/references/*.fasta.gz", "kleborate/examples/data/*.xz")
NEAREST_SETS = ("its_yeast", "rrna16s", "hbv", "flaviviridae")
SKANI = """
import pathlib, sys, pyskani
from concurrent.futures import ThreadPoolExecutor
records = lambda path: path.read_bytes().split(b">")[1:]
paths = map(pathlib.Path, sys.argv[2:])
genomes = {path.name: [b"".join(record.split(b"\\n")[1:]) for record in records(path)] for path in paths}
database = pyskani.Database()
for name, contigs in genomes.items():
    database.sketch(name, *contigs)
with ThreadPoolExecutor(2) as pool, open(sys.argv[1], "w") as out:
    for hits in pool.map(lambda name: database.query(name, *genomes[name]), genomes):
        out.writelines(f"{hit.query_name}\\t{hit.reference_name}\\t{100 * hit.identity}\\n" for hit in hits)
"""

Figures = dict[tuple[str, str], tuple[float, float]]
"""The identity and the query's coverage, by query and target."""


def read_rows(path: Path) -> list[dict[str, str]]:
    with path.open() as stream:
        return list(csv.DictReader(stream, delimiter="\t"))


def run_cgrjax(folder: Path, *inputs: object) -> tuple[float, Figures]:
    """The seconds of a second run, and its pairs both ways."""
    for _ in range(2):
        cost = measure(*CGRJAX, "compare", *inputs, "--threads", THREADS, "--out", folder / "out", "--force")
    found = {}
    for row in read_rows(folder / "out/pairs.tsv"):
        found[row["query"], row["target"]] = float(row["identity"]), float(row["query_coverage"])
        found[row["target"], row["query"]] = float(row["identity"]), float(row["target_coverage"])
    return cost.seconds, found


def run_vclust(folder: Path, fasta: Path) -> tuple[float, Figures]:
    common = "-i", fasta, "-t", THREADS
    for _ in range(2):
        seconds = measure("vclust", "prefilter", *common, "-o", folder / "filter").seconds
        seconds += measure("vclust", "align", *common, "--filter", folder / "filter", "-o", folder / "ani.tsv").seconds
    rows = read_rows(folder / "ani.tsv")
    return seconds, {(row["query"], row["reference"]): (float(row["ani"]), float(row["qcov"])) for row in rows}


def phages(data: Path, folder: Path) -> None:
    genomes = cgrjax.read_sequences(fasta_path(data, "phage_coli"))
    write_fasta(folder / "in.fasta", zip(genomes.ids, map(decode, genomes.codes), strict=True))
    rows = read_rows(data / "phage_coli.pairs.tsv")
    blast = {(row["query"], row["target"]): (float(row["identity"]), float(row["query_coverage"])) for row in rows}
    related = {pair: figures for pair, figures in blast.items() if figures[0] >= 0.8 and figures[1] >= 0.5}

    def score(name: str, seconds: float, found: Figures) -> tuple[object, ...]:
        errors = np.abs([np.subtract(found.get(pair, (0, 0)), figures) for pair, figures in related.items()])
        return name, 100 * (errors <= (0.01, 0.1)).all(axis=1).mean(), 100 * np.median(errors[:, 0]), seconds

    tools = {"cgrjax": run_cgrjax, "Vclust": run_vclust}
    header = "Tool", f"Agreement with blastn on {len(related)} pairs, %", "Median error, points", "Seconds"
    print_table(header, (score(name, *run(folder, folder / "in.fasta")) for name, run in tools.items()), 2)


def bacteria(genomes: Sequence[Path], skani_python: str, folder: Path) -> None:
    files = [folder / f"{without_suffixes(path.name)}.fasta" for path in genomes]
    for path, plain in zip(genomes, files, strict=True):
        contigs = cgrjax.read_sequences(path)
        write_fasta(plain, zip(contigs.ids, map(decode, contigs.codes), strict=True))
    (folder / "list").write_text("".join(f"{path}\n" for path in files))

    def run_peer(*command: object) -> tuple[float, dict[tuple[str, str], float]]:
        seconds = measure(*command).seconds
        rows = map(str.split, (folder / "peer").read_text().splitlines())
        return seconds, {(Path(row[0]).stem, Path(row[1]).stem): float(row[2]) for row in rows if row[0] != row[1]}

    seconds, found = run_cgrjax(folder, *files, "--per-file")
    lists = "--ql", folder / "list", "--rl", folder / "list"
    runs = {
        "cgrjax": (seconds, {pair: 100 * identity for pair, (identity, _) in found.items()}),
        "skani": run_peer(skani_python, "-c", SKANI, folder / "peer", *files),
        "FastANI": run_peer("fastANI", *lists, "-t", THREADS, "-o", folder / "peer"),
    }
    fastani = {pair: identity for pair, identity in runs["FastANI"][1].items() if identity > 90}
    rows = []
    for name, (seconds, identities) in runs.items():
        errors = np.array([identities.get(pair, 0) - identity for pair, identity in fastani.items()])
        rows.append((name, 100 * np.mean(abs(errors) <= 0.5), errors.mean(), abs(errors).max(), seconds))
    header = f"Within 0.5 points of FastANI on {len(fastani)} pairs, %", "Mean difference", "Largest", "Seconds"
    print_table(("Tool", *header), rows, 2)


def diverge(rng: np.random.Generator, codes: Codes, identity: float) -> tuple[Codes, float]:
    """A relative, and its true identity. A tenth of the differing columns are gaps, of one to three bases."""
    rate = 1 - identity
    changed = rng.random(len(codes)) < 0.9 * rate
    relative = np.where(changed, (codes + rng.integers(1, 4, len(codes))) % 4, codes).astype(np.uint8)
    lost, gained = (rng.integers(len(codes) - 3, size=rng.binomial(len(codes), 0.025 * rate)) for _ in range(2))
    kept = np.ones(len(codes), bool)
    for start in lost:
        kept[start : start + rng.integers(1, 4)] = False
    places = np.repeat(gained, rng.integers(1, 4, len(gained)))
    relative = np.insert(relative, places, rng.integers(4, size=len(places)))[np.insert(kept, places, True)]
    return relative, np.count_nonzero(kept & ~changed) / (len(codes) + len(places))


def limits() -> Iterator[list[str]]:
    """For each length and identity: the share of pairs that a search finds, their identity's error, their coverage."""
    rng = np.random.default_rng(0)
    for length, count in ((300, 200), (1500, 100), (10_000, 40), (100_000, 12), (1_000_000, 10)):
        row = [f"{length:,}"]
        roots = [rng.integers(4, size=length).astype(np.uint8) for _ in range(count)]
        for identity in (0.9, 0.85, 0.8, 0.75, 0.7):
            relatives, truth = zip(*(diverge(rng, root, identity) for root in roots), strict=True)
            hits = search(relatives, roots, keep=1)
            hits = hits.take(hits.queries == hits.targets)
            error = 100 * (hits.identity - np.take(truth, hits.queries))
            details = f", {error.mean():+.1f}, {hits.query_coverage.mean():.2f}" if len(error) else ""
            row.append(f"{len(error) / count:.0%}{details}")
        yield row


def nearest(data: Path, num_queries: int = 40) -> Iterator[tuple[object, ...]]:
    """How often the search's first hit is the best of all, and how much identity is lost where it is not."""
    for name in NEAREST_SETS:
        codes = merge_repeats(load_set(data, name)[0].codes)[0]
        queries, targets = codes[:num_queries], codes[num_queries:]
        everything = compare_pairs(queries, targets, *np.indices((num_queries, len(targets))).reshape(2, -1))
        best, found = (np.stack(pairs.best(num_queries)[1:]) for pairs in (everything, search(queries, targets)))
        same = np.isclose(best, found, equal_nan=True).all(axis=0)
        yield name, len(targets), 100 * same.mean(), 100 * np.nanmax(best[0] - found[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("study", choices=("phages", "bacteria", "limits", "nearest"))
    parser.add_argument("paths", nargs="*", type=Path)
    parser.add_argument("--skani-python", default=sys.executable)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if args.study == "phages":
            phages(args.paths[0], Path(folder))
        elif args.study == "bacteria":
            examples = sorted(path for pattern in EXAMPLES for path in Path("/usr/share/doc").glob(pattern))
            bacteria(args.paths or examples, args.skani_python, Path(folder))
        elif args.study == "limits":
            print_table(("Bases", "0.90", "0.85", "0.80", "0.75", "0.70"), limits())
        else:
            print_table(("Set", "Targets", "Best found, %", "Largest loss, points"), nearest(args.paths[0]))


if __name__ == "__main__":
    main()

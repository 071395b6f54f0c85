"""Recombinants, chimeras and nearest relatives: how many are found, how many wrongly, and how exact the identity is.

python experiments/mosaics.py DATA {recombinants,false-alarms,chimeras,identity,time}
"""

import argparse
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from common import load_set, measure, print_table, select

import cgrjax
from cgrjax.align.mosaics import choose_parents, find_chimeras, find_recombinants
from cgrjax.align.pairs import compare_pairs
from cgrjax.align.relatives import estimate_identity
from cgrjax.io.text import write_fasta
from cgrjax.results import Assignments
from cgrjax.sequences import Codes, Sequences, decode, encode, merge_repeats

V4 = re.compile("GTG[CT]CAGC[AC]GCCGCGGTAA(.{240,260})ATTAGA[AT]ACCC")
NUM_TEMPLATES, NUM_CHIMERAS, NUM_RECOMBINANTS = 400, 400, 200
NEAR = 100
MOST_RECORDS = 500
REAL_SETS = (
    *("dengue", "rabies", "hiv1", "influenza", "chikungunya", "astrovirus", "phage_coli"),
    *("fish_family", "insects", "mammals", "coi_cowries", "its_yeast", "rrna16s", "plastid_genes"),
)
IDENTITY_SETS = "hbv", "hiv1", "btv_seg2", "phage_coli", "fish_family", "insects", "coi_cowries", "rrna16s", "its_yeast"
STOPWATCH = """
import pathlib, sys, time
from cgrjax.cli.main import main
from cgrjax.jobs.cluster import job

def timed(step):
    def run(*arguments):
        start = time.perf_counter()
        result = step(*arguments)
        pathlib.Path(sys.argv[1]).write_text(str(time.perf_counter() - start))
        return result
    return run

job.describe_relatives, job.place_relatives = timed(job.describe_relatives), timed(job.place_relatives)
sys.exit(main(sys.argv[2:]))
"""
BANDS = (0.95, 1), (0.9, 0.95), (0.8, 0.9), (0.7, 0.8)


def same_place(first: Codes, second: Codes, place: int) -> tuple[int, int] | None:
    """Where both have one word, at or soon after `place` in the first."""
    word, slack = (6, 3) if len(first) < 300 else (12, 80)
    for start in range(place, min(place + 100, len(first) - word)):
        match = second.tobytes().find(
            first[start : start + word].tobytes(), max(start - slack, 0), start + word + slack
        )
        if match >= 0:
            return start, match
    return None


def with_errors(codes: Codes, rate: float, rng: np.random.Generator) -> Codes:
    return np.where(rng.random(len(codes)) < rate, (codes + rng.integers(1, 4, len(codes))) % 4, codes).astype(np.uint8)


def communities(data: Path, rng: np.random.Generator) -> Iterator[tuple[str, list[Codes], np.ndarray, float]]:
    """Sequences that are no chimeras, how often each occurs, and the rate of errors in the chimeras to be added."""
    genes = load_set(data, "rrna16s")[0].codes
    regions = [encode(match[1]) for codes in genes if (match := V4.search(decode(codes)))]
    for name, templates in ("V4 of type strains", regions), ("whole 16S", genes):
        distinct = list({codes.tobytes(): codes for codes in templates}.values())
        chosen = [distinct[row] for row in rng.choice(len(distinct), NUM_TEMPLATES, replace=False)]
        sizes = rng.lognormal(2.5, 1.5, NUM_TEMPLATES).astype(int) + 1
        yield name, chosen, sizes, 0
        noisy = [with_errors(chosen[row], 0.005, rng) for row in draw(sizes, 2 * NUM_TEMPLATES, rng)]
        yield f"{name}, 0.5 % errors", chosen + noisy, np.append(sizes, np.ones(len(noisy), int)), 0.005
    # Real errors: the reads of a mock community that lie within three differences of one of its members.
    reads, places = merge_repeats(load_set(data, "mock_miseq")[0].codes, stranded=False)
    with tempfile.TemporaryDirectory() as folder:
        options = "--db", data / "mock_miseq.ref.fasta", "--id", "0.988", "--userfields", "query", "--userout"
        genuine = [
            int(line.split(";")[0]) for line in vsearch(folder, reads, [1] * len(reads), "--usearch_global", options)
        ]
    yield "MiSeq reads of a mock community", [reads[row] for row in genuine], np.bincount(places)[genuine], 0.002


def draw(sizes: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    return rng.choice(len(sizes), count, p=sizes / sizes.sum())


def vsearch(folder: str, reads: Sequence[Codes], sizes: Sequence[int], command: str, options: Sequence) -> list[str]:
    """The lines of the file that the last option names."""
    source, out = Path(folder, "reads.fasta"), Path(folder, "out.tsv")
    source.write_text("".join(f">{row};size={sizes[row]}\n{decode(codes)}\n" for row, codes in enumerate(reads)))
    subprocess.run(["vsearch", command, source, "--quiet", *options, out], check=True)
    return out.read_text().splitlines()


def chimeras(data: Path, seed: int) -> Iterator[list[object]]:
    rng = np.random.default_rng(seed)
    for name, genuine, sizes, error_rate in communities(data, rng):
        reads, seen = list(genuine), {codes.tobytes() for codes in genuine}
        while len(reads) < len(genuine) + NUM_CHIMERAS:
            first, second = (genuine[row] for row in draw(np.where(sizes > 1, sizes, 0), 2, rng))
            joint = same_place(first, second, int(len(first) * rng.uniform(0.1, 0.9)))
            if joint and (read := np.append(first[: joint[0]], second[joint[1] :])).tobytes() not in seen:
                seen.add(read.tobytes())
                reads.append(with_errors(read, error_rate, rng))
        sizes = np.append(sizes, np.ones(NUM_CHIMERAS, int))
        start = time.perf_counter()
        ours = np.array(list(find_chimeras(reads, sizes)))
        middle = time.perf_counter()
        with tempfile.TemporaryDirectory() as folder:
            lines = vsearch(folder, reads, sizes, "--uchime_denovo", ["--uchimeout"])
        theirs = np.array([int(line.split("\t")[1].split(";")[0]) for line in lines if line.endswith("Y")])
        counts = [[int(np.sum(rows >= len(genuine))), int(np.sum(rows < len(genuine)))] for rows in (ours, theirs)]
        yield [name, len(genuine), *counts[0], middle - start, *counts[1], time.perf_counter() - middle]


def recombine(genomes: list[Codes], labels: list[str], count: int, rng: np.random.Generator) -> dict[str, Codes]:
    """Of two genotypes each, with a minor part of 20-50 %, at an end or inside. An id holds the breakpoints."""
    typical = np.median([len(codes) for codes in genomes])
    whole = [row for row, codes in enumerate(genomes) if abs(len(codes) / typical - 1) < 0.02]
    made: dict[str, Codes] = {}
    while len(made) < count:
        major, minor = rng.choice(whole, 2)
        outer, inner = genomes[major], genomes[minor]
        size = int(typical * rng.uniform(0.2, 0.5))
        start = [0, len(outer) - size, *rng.integers(len(outer) - size, size=2)][rng.integers(4)]
        left = same_place(outer, inner, start) if start else (0, 0)
        right = same_place(outer, inner, start + size) if start + size < len(outer) else (len(outer), len(inner))
        if labels[major] != labels[minor] and left and right:
            codes = np.concatenate([outer[: left[0]], inner[left[1] : right[1]], outer[right[0] :]])
            breakpoints = [place for place in (left[0], left[0] + right[1] - left[1]) if 0 < place < len(codes)]
            made["_".join(map(str, [f"mix{len(made)}", *breakpoints]))] = codes
    return made


def tally(result: Assignments) -> list[object]:
    """The shares of made recombinants that are noted, of their breakpoints that are placed, and of real records."""
    made, real, placed = [], [], []
    for name, note in zip(result.ids, result.notes, strict=True):
        (made if name.startswith("mix") else real).append("recombinant" in note)
        if name.startswith("mix") and made[-1]:
            stops = sorted(int(stop) for stop in re.findall(r"[( ]\d+-(\d+)[,)]", note))[:-1]
            placed += [any(abs(stop - int(true)) <= NEAR for stop in stops) for true in name.split("_")[1:]]
    return [len(made), 100 * np.mean(made), 100 * np.mean(placed), len(real), 100 * np.mean(real)]


def recombinants(data: Path, seed: int) -> Iterator[list[object]]:
    """Half of the genomes make the models. The recombinants' parents are among the other half."""
    sequences, labels = load_set(data, "hbv")
    half, genotypes = len(labels) // 2, len(set(labels))
    made = recombine(sequences.codes[half:], labels[half:], NUM_RECOMBINANTS, np.random.default_rng(seed))
    known = select(sequences, range(half))

    def with_made(start: int, count: int) -> Sequences:
        return Sequences(
            sequences.ids[start:] + list(made)[:count], codes=sequences.codes[start:] + [*made.values()][:count]
        )

    for name, job in ("cluster", cgrjax.cluster), ("strains", cgrjax.strains):
        yield [f"`{name} --clusters {genotypes}`", *tally(job(with_made(0, len(made)), genotypes))]
        yield [f"`{name}`", *tally(job(with_made(0, len(made) // 4)))]
        yield [f"`predict` after `{name}`", *tally(cgrjax.predict(job(known, genotypes), with_made(half, len(made))))]
    classifier = cgrjax.train(known, dict(zip(known.ids, labels, strict=False)))
    yield ["`predict` after `train`", *tally(cgrjax.predict(classifier, with_made(half, len(made))))]


def false_alarms(data: Path) -> Iterator[list[object]]:
    """The detector as `cluster` runs it, but with the labels for clusters. Some of these notes are true."""
    for name in REAL_SETS:
        sequences, labels = load_set(data, name, MOST_RECORDS)
        parents = choose_parents(sequences.codes, np.unique(labels, return_inverse=True)[1])
        selves = np.full(len(labels), -1)
        selves[parents] = np.arange(len(parents))
        found = find_recombinants(sequences.codes, [sequences.codes[row] for row in parents], selves=selves)
        yield [f"`{name}`", len(labels), len(found)]


def identities(data: Path) -> Iterator[list[object]]:
    """Estimates against the aligner's, for each record and the next, and the next of its label; if half aligns."""
    for name in IDENTITY_SETS:
        sequences, labels = load_set(data, name, 150)
        firsts = np.append(np.arange(len(labels)), np.argsort(labels, kind="stable"))
        seconds, codes = np.roll(firsts, 1), sequences.codes
        aligned = compare_pairs(codes, codes, firsts, seconds)
        identity, _ = estimate_identity([codes[row] for row in firsts], [codes[row] for row in seconds])
        cells = []
        for low, high in BANDS:
            rows = (aligned.identity > low) & (aligned.identity <= high) & (aligned.query_coverage > 0.5)
            errors = 100 * (identity - aligned.identity)[rows & np.isfinite(identity)]
            cells.append(f"{np.median(errors):+.1f}; {np.quantile(abs(errors), 0.9):.1f}" if len(errors) >= 10 else "")
        yield [f"`{name}`", *cells]


def added_time(data: Path, names: list[str]) -> Iterator[list[object]]:
    """What the relatives add to a whole process, in per cent. `predict` places half of a set with the other's model."""

    def added(*command: object) -> float:
        with tempfile.NamedTemporaryFile("r") as spent:
            seconds = measure(sys.executable, "-c", STOPWATCH, spent.name, *command, "--force").seconds
            return 100 * (own := float(spent.read())) / (seconds - own)

    for name in names:
        sequences = load_set(data, name)[0]
        records = list(zip(sequences.ids, map(decode, sequences.codes), strict=True))
        with tempfile.TemporaryDirectory() as folder:
            whole, known, new, model = (Path(folder, file) for file in ("all.fa", "known.fa", "new.fa", "model"))
            for path, some in (whole, records), (known, records[::2]), (new, records[1::2]):
                write_fasta(path, some)
            added("cluster", known, "--out", model)
            out = Path(folder, "out")
            yield [f"`{name}`", added("cluster", whole, "--out", out), added("predict", model, new, "--out", out)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("what", choices=["recombinants", "false-alarms", "chimeras", "identity", "time"])
    parser.add_argument("--sets", nargs="+", default=["rabies", "hbv", "vertebrates", "rrna16s"], help="to time")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if arguments.what == "recombinants":
        header = "Command", "Made", "Noted, %", f"Breakpoints within {NEAR} bases, %", "Real", "Noted, %"
        print_table(header, recombinants(arguments.data, arguments.seed))
    elif arguments.what == "false-alarms":
        print_table(["Set", "Records", "Noted"], false_alarms(arguments.data))
    elif arguments.what == "time":
        print_table(["Set", "`cluster`", "`predict`"], added_time(arguments.data, arguments.sets), 0)
    elif arguments.what == "identity":
        print_table(
            ["Set", *(f"{100 * low:.0f}-{100 * high:.0f} %" for low, high in BANDS)], identities(arguments.data)
        )
    else:
        measures = [f"{tool}: {what}" for tool in ("cgrjax", "VSEARCH") for what in ("found", "false", "seconds")]
        print_table(["Community", "Genuine", *measures], chimeras(arguments.data, arguments.seed), 2)


if __name__ == "__main__":
    main()

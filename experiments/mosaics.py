"""Recombinants, chimeras and nearest relatives: how many are found, how many wrongly, and how exact the identity is.

python experiments/mosaics.py DATA {recombinants,false-alarms,chimeras,identity}
"""

import argparse
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from common import load_set, print_table

from cgrjax.align.mosaics import find_chimeras
from cgrjax.sequences import Codes, decode, encode, merge_repeats

V4 = re.compile("GTG[CT]CAGC[AC]GCCGCGGTAA(.{240,260})ATTAGA[AT]ACCC")
NUM_TEMPLATES, NUM_CHIMERAS = 400, 400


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("what", choices=["recombinants", "false-alarms", "chimeras", "identity"])
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if arguments.what == "chimeras":
        measures = [f"{tool}: {what}" for tool in ("cgrjax", "VSEARCH") for what in ("found", "false", "seconds")]
        print_table(["Community", "Genuine", *measures], chimeras(arguments.data, arguments.seed), 2)


if __name__ == "__main__":
    main()

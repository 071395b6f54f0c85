"""What the experiments share: labelled sets, whole-process timing, and tables.

A data folder holds `NAME.fasta`, plain or compressed, beside `NAME.tsv` with `sequence_id` and `label`.
"""

import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from cgrjax.configs.common import Labels
from cgrjax.io.labels import read_labels
from cgrjax.io.sequences import read_sequences
from cgrjax.sequences import Sequences

CGRJAX = (sys.executable, "-m", "cgrjax")
CLUSTER_SETS = (
    *("fish_suborder", "fish_family", "fish_subfamily", "fish_genus", "actinopterygii", "vertebrates"),
    *("astrovirus", "astrovirus_balanced", "dengue", "hbv", "hiv1", "influenza"),
    *("insects", "mammals", "fungi", "protists", "bacteria"),
)
WIDE_SETS = (
    *("btv_seg2", "flaviviridae", "flaviviridae:genus", "phage_coli", "rabies", "rabies:major_clade"),
    *("coi_bats", "coi_bats:genus", "coi_cowries", "coi_drosophila", "beta_lactamases", "plastid_genes"),
    *("measles_rebuilt", "chikungunya", "its_yeast:genus", "rrna16s:phylum", "rrna16s:family", "consortium_contigs"),
)
OTHER_SETS = (
    *("btv_seg2:genogroup", "flaviviridae:lineage", "coi_cowries:genus", "phage_coli:family", "its_yeast"),
    *("its_yeast:family", "its2_moulds:genus", "its2_moulds:order", "rrna16s", "rrna16s:order", "rrna16s:class"),
    *("cyprinid_genera", "primates", "sars2_aligned", "hcv_aligned", "mock_miseq"),
)


# A child's peak memory starts at its parent's, so a small process must stand between.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=sys.stderr)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status != 0)
"""


class Cost(NamedTuple):
    seconds: float
    gigabytes: float


def fasta_path(data: Path, name: str) -> Path:
    for path in sorted(data.glob(f"{name}.fasta*")):
        return path
    sys.exit(f"{data} holds no {name}.fasta")


def load_set(data: Path, name: str, most: int | None = None) -> tuple[Sequences, list[str]]:
    """The first `most` labelled sequences of `NAME` or `NAME:COLUMN`, and the label of each."""
    stem, _, column = name.partition(":")
    sequences = read_sequences(fasta_path(data, stem))
    labels = read_labels(Labels(data / f"{stem}.tsv", column or None), sequences)
    rows = [row for row, label in enumerate(labels) if label][:most]
    if len(rows) == len(labels):
        return sequences, labels
    return select(sequences, rows), [labels[row] for row in rows]


def select(sequences: Sequences, rows: Sequence[int]) -> Sequences:
    return Sequences([sequences.ids[row] for row in rows], codes=[sequences.codes[row] for row in rows])


def measure(*command: object, **options: object) -> Cost:
    """Wall time and peak memory of a whole process, which must succeed. `options` go to `Popen`."""
    with tempfile.TemporaryFile() as output:
        launch = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
        done = subprocess.run(launch, stdout=subprocess.PIPE, stderr=output, **options)
        if done.returncode:
            output.seek(0)
            sys.exit(f"{command[0]} failed:\n{output.read().decode(errors='replace')[-2000:]}")
    seconds, peak = map(float, done.stdout.split())
    return Cost(seconds, peak * (1 if sys.platform == "darwin" else 1024) / 1e9)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], digits: int = 1) -> None:
    """Print Markdown, each row as soon as it is known."""
    print(f"| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        cells = (f"{cell:,.{digits}f}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)

"""An amplicon study with `cgrjax otu --samples`, beside the same steps in VSEARCH.

python experiments/amplicons.py mock|study DATA

DATA holds the folder miseq_samples, mock_miseq.ref.fasta with the mock community's members, and rrna16s.
"""

import shlex
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import tyro
from classify import HEADER_FORMS, rrna_lineages
from common import CGRJAX, measure, print_table

from cgrjax.io.text import write_fasta
from cgrjax.runtime import count_cores
from cgrjax.sequences import decode

IDENTITY = 0.97
REPEATS = 3
VSEARCH = f"vsearch --quiet --threads {count_cores()}"
TO_OTUS = f"""
cat sample_*.fasta > reads.fasta
{VSEARCH} --cluster_size reads.fasta --id {IDENTITY} --sizein --sizeout --centroids all.fasta --otutabout table.tsv
{VSEARCH} --sortbysize all.fasta --minsize 2 --output common.fasta
{VSEARCH} --uchime_denovo common.fasta --sizein --nonchimeras centroids.fasta
"""
TO_NAMES = f"{VSEARCH} --sintax centroids.fasta --db references.fasta --tabbedout names.tsv"


def vsearch_steps(samples: Sequence[Path]) -> str:
    """A shell script from FASTQ files to centroids.fasta. Each sample's copies are merged first."""
    merging = (
        f"{VSEARCH} --fastx_uniques {shlex.quote(str(path.absolute()))} --sizeout --sample s{number} "
        f"--relabel s{number}_ --fastaout sample_{number}.fasta"
        for number, path in enumerate(samples)
    )
    return "\n".join(merging) + TO_OTUS


def our_command(samples: Sequence[Path]) -> list[object]:
    flags = "--samples", "--identity", IDENTITY, "--out", "out", "--force"
    return [*CGRJAX, "otu", *map(Path.absolute, samples), *flags]


def count_records(fasta: Path) -> int:
    return fasta.read_text().count(">")


def mock(data: Path, /) -> None:
    """The rows of the table for a community of known members. VSEARCH matches both tools' centroids with those."""

    def row(tool: str, centroids: Path) -> list[object]:
        search = [*VSEARCH.split(), "--usearch_global", centroids, "--db", data / "mock_miseq.ref.fasta"]
        search += ["--id", str(IDENTITY), "--userfields", "target", "--userout", "-"]
        hits = subprocess.check_output(search, text=True).split()
        members = {hit.rpartition(".")[0] for hit in hits}
        return [tool, count_records(centroids), len(members), count_records(centroids) - len(hits), sorted(members)]

    samples = [data / "miseq_samples/Mock_R1.fastq.gz"]
    with tempfile.TemporaryDirectory() as folder:
        measure(*our_command(samples), cwd=folder)
        measure("sh", "-ec", vsearch_steps(samples), cwd=folder)
        rows = [row("cgrjax", Path(folder, "out/centroids.fasta")), row("VSEARCH", Path(folder, "centroids.fasta"))]
    print_table(("Tool", "Rows", "Members found", "Rows unlike any member"), (row[:-1] for row in rows))
    print("Found by VSEARCH alone:", *sorted(set(rows[1][-1]) - set(rows[0][-1])) or ["none"])


def study(data: Path, /) -> None:
    """Whole processes, from five samples to a named table. The classifier is trained once, and timed apart."""
    samples = sorted((data / "miseq_samples").glob("*.fastq.gz"))
    codes, paths = rrna_lineages(data)
    with tempfile.TemporaryDirectory() as folder:
        headers = (HEADER_FORMS["SINTAX"](row, path) for row, path in enumerate(paths))
        write_fasta(Path(folder, "references.fasta"), zip(headers, map(decode, codes), strict=True))
        training = "train", "references.fasta", "--labels-from", "header", "--out", "model", "--force"
        commands = {
            "cgrjax train, once": (*CGRJAX, *training),
            "cgrjax otu": (*our_command(samples), "--taxonomy", "model"),
            "VSEARCH": ("sh", "-ec", vsearch_steps(samples) + TO_NAMES),
        }
        turns = [[measure(*command, cwd=folder) for command in commands.values()] for _ in range(REPEATS)]
        sizes = ["", *(count_records(Path(folder, name)) for name in ("out/centroids.fasta", "centroids.fasta"))]
    rows = zip(commands, map(min, zip(*turns, strict=True)), sizes, strict=True)
    print_table(("Steps", "Seconds", "GB", "Rows"), ((name, *cost, size) for name, cost, size in rows), digits=2)


if __name__ == "__main__":
    tyro.extras.subcommand_cli_from_dict({"mock": mock, "study": study})

"""The files of `cgrjax strains`."""

from pathlib import Path

from cgrjax.io.newick import write_newick
from cgrjax.io.text import write_assignments, write_fasta, write_table
from cgrjax.results.strains import Strains


def write_strains(folder: Path, result: Strains) -> None:
    write_assignments(folder, result)
    write_fasta(folder / "consensus.fasta", result.consensus.items())
    for name, table in result.tables.items():
        write_table(folder / f"{name}.tsv", *table)
    for name, text in result.trees.items():
        write_newick(folder / f"{name}.nwk", text)

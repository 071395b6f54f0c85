"""What `cgrjax strains` returns, and its files."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from cgrjax.io.text import write_fasta, write_newick
from cgrjax.results import Assignments


class Mutation(NamedTuple):
    cluster: int
    mutation: str
    position: int
    """In the reference row, or in the alignment without one; from 1."""
    column: int
    frequency: float
    """Among the strain's rows that were read there."""
    frequency_elsewhere: float
    defining: bool
    """Most of the strain was read there, three quarters of those have it, and no other strain's consensus does."""


@dataclass(frozen=True, repr=False, kw_only=True)
class Strains(Assignments):
    """The strain of every row, and what describes the strains."""

    command = "strains"

    mutations: list[Mutation]
    consensus: dict[str, str]
    """{cluster: its letters in the alignment's columns}"""
    trees: dict[str, str]
    """Newick text: "strains", and "sequences" with the ids as leaves."""

    def write(self, folder: Path) -> None:
        super().write(folder)
        write_fasta(folder / "consensus.fasta", self.consensus.items())
        for name, text in self.trees.items():
            write_newick(folder / f"{name}.nwk", text)

"""What `cgrjax strains` and its `predict` return, and their files."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from cgrjax.io.text import to_newick, write_fasta, write_newick
from cgrjax.jobs.strains.alignment import Alignment
from cgrjax.maths.trees import Tree
from cgrjax.results import Assignments

NO_REFERENCE = "the commonest base among the strains"


class Mutation(NamedTuple):
    cluster: int
    mutation: str
    position: int
    """In the reference, or in the alignment without one; from 1."""
    column: int
    frequency: float
    """Among the strain's rows that were read there."""
    frequency_elsewhere: float
    defining: bool
    """Most of the strain was read there, three quarters of those have it, and no other strain's consensus does."""
    amino_acid: str
    """Such as "S:D614G", with commas between several; empty if it changes no protein of the annotation."""
    reference: str
    """What it is named against."""


@dataclass(frozen=True, repr=False, kw_only=True)
class Placed(Assignments):
    """The strain of every sequence."""

    alignment: Alignment | None = None
    """The sequences in common columns, if any had to be aligned."""

    def write(self, folder: Path) -> None:
        super().write(folder)
        if self.alignment:
            write_fasta(folder / "alignment.fasta", self.alignment.letters())


@dataclass(frozen=True, repr=False, kw_only=True)
class Strains(Placed):
    """The strain of every sequence, and what describes the strains."""

    command = "strains"

    reference: str
    """What the mutations are named against: a sequence's id, or NO_REFERENCE."""
    mutations: list[Mutation]
    consensus: dict[str, str]
    """{cluster: its letters in the alignment's columns}"""
    strain_tree: Tree
    """Leaf i is strain i + 1."""
    sequence_tree: Tree
    leaves: list[str]
    """The ids of the leaves of `sequence_tree`, sorted by strain."""

    @property
    def trees(self) -> dict[str, str]:
        """Newick text: "strains", and "sequences" with the ids as leaves."""
        return {
            "strains": to_newick(self.strain_tree, list(self.consensus)),
            "sequences": to_newick(self.sequence_tree, self.leaves),
        }

    def write(self, folder: Path) -> None:
        super().write(folder)
        write_fasta(folder / "consensus.fasta", self.consensus.items())
        for name, text in self.trees.items():
            write_newick(folder / f"{name}.nwk", text)

    def __str__(self) -> str:
        return f"{super().__str__()}; mutations are named against {self.reference}"

"""What `cgrjax strains` returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from cgrjax.results import Assignments


class Table(NamedTuple):
    header: Sequence[Any]
    rows: Sequence[Sequence[Any]]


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

    mutations: list[Mutation]
    consensus: dict[str, str]
    """{cluster: its letters in the alignment's columns}"""
    trees: dict[str, str]
    """Newick text: "strains", and "sequences" with the ids as leaves."""
    tables: dict[str, Table]
    """Each is written to NAME.tsv."""

"""The flags of `strains`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import tyro

import cgrjax
from cgrjax.cli.common import MetadataTable, Seeded, parse_with_method, report
from cgrjax.configs.common import Labels
from cgrjax.configs.strains import STRAIN_METHODS, Trees


@dataclass(frozen=True, kw_only=True)
class Strains(Seeded):
    """Find the strains in a multiple alignment, with their defining mutations and a tree."""

    inputs: Annotated[tyro.conf.Positional[tuple[Path, ...]], tyro.conf.arg(metavar="ALIGNMENT")]
    """FASTA, Clustal, Stockholm, PHYLIP or NEXUS, plain or compressed; or - for standard input."""
    clusters: int | None = None
    """How many strains to make; by default the data decide."""
    reference: str | None = None
    """The id of the row that mutations are named and numbered by; by default, alignment columns are used."""
    trees: Trees
    labels: Labels
    metadata: MetadataTable = None


def strains(argv: list[str]) -> None:
    flags, method = parse_with_method("strains", Strains, STRAIN_METHODS, argv)
    result = cgrjax.strains(
        flags.inputs,
        flags.clusters,
        method=method,
        reference=flags.reference,
        trees=flags.trees,
        labels=flags.labels,
        seed=flags.seed,
        metadata=flags.metadata,
        out=flags.out,
        force=flags.force,
    )
    report(flags, result, result.scores)

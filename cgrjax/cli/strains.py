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
    """Find the strains among genomes, aligned or not, with their defining mutations and a tree."""

    inputs: Annotated[tyro.conf.Positional[tuple[Path, ...]], tyro.conf.arg(metavar="INPUT...")]
    """Genomes, whole or partial, or an alignment: files, plain or compressed; folders; or - for standard input."""
    clusters: int | None = None
    """How many strains to make; by default the data decide."""
    reference: Annotated[str | None, tyro.conf.arg(metavar="FILE|ID")] = None
    """The genome to align to and to name mutations against: a FASTA or GenBank file, or the id of an input."""
    annotation: Annotated[Path | None, tyro.conf.arg(metavar="FILE")] = None
    """The reference's genes, as GFF3 or GenBank, to name amino-acid changes. A GenBank reference brings its own."""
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
        annotation=flags.annotation,
        trees=flags.trees,
        labels=flags.labels,
        seed=flags.seed,
        metadata=flags.metadata,
        out=flags.out,
        force=flags.force,
    )
    report(flags, result, result.scores)

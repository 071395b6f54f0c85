"""The flags of `compare`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import tyro

import cgrjax
from cgrjax.cli.common import InputPaths, MetadataTable, PerFile, Writing, parse, report
from cgrjax.configs.compare import DEFAULT_HITS, DEFAULT_MIN_COVERAGE, Listing


@dataclass(frozen=True, kw_only=True)
class Compare(Writing):
    """Give the identity and the coverage of each pair of related sequences, from barcodes to bacterial genomes."""

    inputs: InputPaths
    against: Annotated[tuple[Path, ...], tyro.conf.arg(metavar="REFERENCES...")] = ()
    """Compare each input with these, and not with the other inputs."""
    per_file: PerFile = False
    hits: int = DEFAULT_HITS
    """How many of each query's best hits go into best.tsv."""
    pairs: Listing = "auto"
    """What pairs.tsv lists: all pairs that align, or the best hits. By default all, unless that takes very long."""
    min_identity: float = 0.0
    """Leave out the pairs with a lower identity, such as 0.95."""
    min_coverage: float = DEFAULT_MIN_COVERAGE
    """Leave out the pairs in which neither sequence has this share of its bases aligned."""
    metadata: MetadataTable = None


def compare(argv: list[str]) -> None:
    flags = parse("compare", Compare, argv)
    result = cgrjax.compare(
        flags.inputs,
        flags.against or None,
        per_file=flags.per_file,
        hits=flags.hits,
        pairs=flags.pairs,
        min_identity=flags.min_identity,
        min_coverage=flags.min_coverage,
        metadata=flags.metadata,
        out=flags.out,
        force=flags.force,
    )
    report(flags, result)

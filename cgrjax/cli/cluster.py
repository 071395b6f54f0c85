from dataclasses import dataclass
from pathlib import Path

import cgrjax
from cgrjax.cli.common import InputPaths, PerFile, Training, parse_with_method, report
from cgrjax.configs.cluster import CLUSTER_METHODS
from cgrjax.configs.common import Labels
from cgrjax.errors import require


@dataclass(frozen=True, kw_only=True)
class Cluster(Training):
    """Group unlabelled sequences. Labels, if given, only score the result."""

    inputs: InputPaths
    clusters: int | None = None
    """How many clusters to make; by default, as many as the data suggest."""
    known: Path | None = None
    """A table with the names of some of the sequences. These guide the clusters, and give them names."""
    known_column: str | None = None
    """That table's column of names, where it is not plain."""
    per_file: PerFile = False
    fasta: bool = False
    """Also write one FASTA file for each cluster."""
    labels: Labels


def run(argv: list[str]) -> None:
    flags, method = parse_with_method("cluster", Cluster, CLUSTER_METHODS, argv)
    require(flags.known or not flags.known_column, "--known-column needs --known")
    flags.join_hosts()
    result = cgrjax.cluster(
        flags.inputs,
        flags.clusters,
        method=method,
        labels=flags.labels,
        known=Labels(flags.known, flags.known_column) if flags.known else None,
        per_file=flags.per_file,
        seed=flags.seed,
        out=flags.out,
        fasta=flags.fasta,
        force=flags.force,
        checkpoint_every=flags.checkpoint_every,
    )
    from cgrjax.report.cluster import terminal_summary  # loads JAX, which --help must not

    report(flags, terminal_summary(result), result.scores)

from dataclasses import dataclass

import cgrjax
from cgrjax.cli.common import InputPaths, PerFile, Training, parse_with_method, report
from cgrjax.configs.cluster import CLUSTER_METHODS
from cgrjax.configs.common import Labels


@dataclass(frozen=True, kw_only=True)
class Cluster(Training):
    """Group unlabelled sequences. Labels, if given, only score the result."""

    inputs: InputPaths
    clusters: int | None = None
    """How many clusters to make; by default, as many as the data suggest."""
    per_file: PerFile = False
    fasta: bool = False
    """Also write one FASTA file for each cluster."""
    labels: Labels


def run(argv: list[str]) -> None:
    flags, method = parse_with_method("cluster", Cluster, CLUSTER_METHODS, argv)
    flags.join_hosts()
    result = cgrjax.cluster(
        flags.inputs,
        flags.clusters,
        method=method,
        labels=flags.labels,
        per_file=flags.per_file,
        seed=flags.seed,
        out=flags.out,
        fasta=flags.fasta,
        force=flags.force,
        checkpoint_every=flags.checkpoint_every,
    )
    report(flags, result, result.scores)

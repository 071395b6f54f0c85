"""The flags of `cluster`, `sweep` and `demo`."""

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import tyro

import cgrjax
from cgrjax.cli.common import InputPaths, MetadataTable, PerFile, Seeded, Training, parse, parse_with_method, report
from cgrjax.configs.cluster import CLUSTER_METHODS
from cgrjax.configs.common import Labels
from cgrjax.configs.sweep import SWEEP_METHODS, parse_grid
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
    metadata: MetadataTable = None


def cluster(argv: list[str]) -> None:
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
        metadata=flags.metadata,
        out=flags.out,
        fasta=flags.fasta,
        force=flags.force,
        checkpoint_every=flags.checkpoint_every,
    )
    from cgrjax.jobs.cluster.report import terminal_summary  # loads JAX, which --help must not

    report(flags, terminal_summary(result), result.scores)


@dataclass(frozen=True, kw_only=True)
class Sweep(Training):
    """Train a neural method with many seeds and settings in one run. Labels, if given, only score the result."""

    inputs: InputPaths
    clusters: int
    """How many clusters to make."""
    seeds: int
    """Ensembles for each setting. Their seeds count up from --seed."""
    grid: Annotated[tyro.conf.UseAppendAction[list[str]], tyro.conf.arg(metavar="NAME=X,Y,...")]
    """Values to try for one setting, such as alpha=0.5,0.7. Repeat it to cross several settings."""
    per_file: PerFile = False
    labels: Labels
    metadata: MetadataTable = None


def sweep(argv: list[str]) -> None:
    flags, method = parse_with_method("sweep", Sweep, SWEEP_METHODS, argv)
    grid = parse_grid(flags.grid)
    flags.join_hosts()
    result = cgrjax.sweep(
        flags.inputs,
        flags.clusters,
        seeds=flags.seeds,
        grid=grid,
        method=method,
        labels=flags.labels,
        per_file=flags.per_file,
        seed=flags.seed,
        metadata=flags.metadata,
        out=flags.out,
        force=flags.force,
        checkpoint_every=flags.checkpoint_every,
    )
    report(flags, result)


@dataclass(frozen=True, kw_only=True)
class Demo(Seeded):
    """Simulate genomes, cluster them and print the score."""

    out: Path | None = None  # type: ignore[assignment]
    """The folder for the results; by default, a new temporary one."""


def demo(argv: list[str]) -> None:
    flags = parse("demo", Demo, argv)
    flags = replace(flags, out=flags.out or Path(tempfile.mkdtemp(prefix="cgrjax-demo-")))
    result = cgrjax.demo(seed=flags.seed, out=flags.out, force=flags.force)
    report(flags, result, result.scores)

"""The flags of `predict`, `score`, `features` and `simulate`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import tyro

import cgrjax
from cgrjax.cli.common import (
    InputPaths,
    MetadataTable,
    PerFile,
    Process,
    Seeded,
    Writing,
    parse,
    parse_with_method,
    report,
)
from cgrjax.configs.common import Labels
from cgrjax.configs.features import Spectra, Supervectors, WholeSpectrum, Words
from cgrjax.configs.simulate import Outbreak, Simulation

SIMULATION_KINDS: dict[str, Any] = {"clusters": Simulation, "outbreak": Outbreak}


@dataclass(frozen=True, kw_only=True)
class Predict(Writing):
    """Place new sequences with a saved model, without training again."""

    model: Annotated[tyro.conf.Positional[Path], tyro.conf.arg(metavar="DIR")]
    """The results folder of an earlier run."""
    inputs: InputPaths
    per_file: PerFile = False
    metadata: MetadataTable = None


def predict(argv: list[str]) -> None:
    flags = parse("predict", Predict, argv)
    result = cgrjax.predict(
        flags.model, flags.inputs, per_file=flags.per_file, metadata=flags.metadata, out=flags.out, force=flags.force
    )
    report(flags, result)


@dataclass(frozen=True, kw_only=True)
class Score(Process):
    """Compare clusters with labels: matched accuracy, adjusted mutual information and adjusted Rand index."""

    clusters: Annotated[tyro.conf.Positional[Path], tyro.conf.arg(metavar="CLUSTERS")]
    """A run's folder, or a table of ids and clusters."""
    labels: Annotated[tyro.conf.Positional[Path], tyro.conf.arg(metavar="LABELS")]
    """A table of ids and labels."""
    column: str | None = None
    """The first table's cluster column, where that is not plain."""
    label_column: str | None = None
    """The second table's label column, where that is not plain."""


def score(argv: list[str]) -> None:
    flags = parse("score", Score, argv)
    scores = cgrjax.score(flags.clusters, Labels(flags.labels, flags.label_column), column=flags.column)
    for name, value in scores.items():
        print(f"{name}\t{value:.4f}")


@dataclass(frozen=True)
class Squares(Words):
    """Counts of words, as an FCGR square for each sequence."""

    kind: tyro.conf.Suppress[Literal["fcgr"]] = "fcgr"


@dataclass(frozen=True)
class Vectors(Words):
    """Counts of words, as a vector in alphabetical order."""

    kind: tyro.conf.Suppress[Literal["counts"]] = "counts"


FEATURE_KINDS: dict[str, Any] = {"fcgr": Squares, "counts": Vectors} | {
    k.name: k for k in (Spectra, Supervectors, WholeSpectrum)
}


@dataclass(frozen=True, kw_only=True)
class Features(Seeded):
    """Export feature arrays with their ids: word counts, FCGR images, spectra or supervectors."""

    inputs: InputPaths
    images: bool = False
    """Also draw each FCGR as a PNG."""
    per_file: PerFile = False


def features(argv: list[str]) -> None:
    flags, settings = parse_with_method("features", Features, FEATURE_KINDS, argv, flag="kind")
    features = cgrjax.export_features(
        flags.inputs,
        settings,
        images=flags.images,
        per_file=flags.per_file,
        seed=flags.seed,
        out=flags.out,
        force=flags.force,
    )
    report(flags, f"Features of shape {features.values.shape}")


@dataclass(frozen=True, kw_only=True)
class Simulate(Seeded):
    """Write simulated genomes to sequences.fasta, and their true clusters to labels.tsv."""


def simulate(argv: list[str]) -> None:
    flags, settings = parse_with_method("simulate", Simulate, SIMULATION_KINDS, argv, flag="kind")
    simulated = cgrjax.simulate(settings, seed=flags.seed, out=flags.out, force=flags.force)
    report(flags, f"{len(simulated.sequences):,} genomes in {len(set(simulated.labels.values())):,} clusters")

"""The flags of `train`, `crossval` and `regions`."""

from dataclasses import dataclass

import cgrjax
from cgrjax.cli.common import InputPaths, MetadataTable, PerFile, Seeded, parse, parse_with_method, report
from cgrjax.configs.classify import CLASSIFY_METHODS, DEFAULT_FOLDS, Regions
from cgrjax.configs.common import Labels


@dataclass(frozen=True, kw_only=True)
class Train(Seeded):
    """Fit a classifier to labelled references. The scores are those of references that were held out."""

    inputs: InputPaths
    labels: Labels
    lineage: tuple[str, ...] | None = None
    """The table's columns of higher ranks, lowest first. By default, those named genus, family and so on."""
    per_file: PerFile = False
    metadata: MetadataTable = None


def train(argv: list[str]) -> None:
    flags, method = parse_with_method("train", Train, CLASSIFY_METHODS, argv)
    result = cgrjax.train(
        flags.inputs,
        flags.labels,
        method=method,
        lineage=flags.lineage,
        per_file=flags.per_file,
        seed=flags.seed,
        metadata=flags.metadata,
        out=flags.out,
        force=flags.force,
    )
    report(
        flags,
        f"Trained {method.name}, and tried it on each reference without that reference and its copies",
        result.scores,
    )


@dataclass(frozen=True, kw_only=True)
class Crossval(Train):
    """Cross-validate a classifier. With specgmm or mldsp, also compare the six classifiers of SpecGMM's paper."""

    folds: int = DEFAULT_FOLDS
    """How many folds to make."""
    identity: float | None = None
    """Also score in folds that keep together all sequences at this identity or more, such as 0.9."""


def crossval(argv: list[str]) -> None:
    flags, method = parse_with_method("crossval", Crossval, CLASSIFY_METHODS, argv)
    result = cgrjax.crossval(
        flags.inputs,
        flags.labels,
        method=method,
        folds=flags.folds,
        identity=flags.identity,
        lineage=flags.lineage,
        per_file=flags.per_file,
        seed=flags.seed,
        metadata=flags.metadata,
        out=flags.out,
        force=flags.force,
    )
    lines = [
        f"  {row['classifier']:22} {row['folds']:10} accuracy {row['accuracy']:6.1%} +- {row['accuracy_sd']:.1%}"
        f"   F1 {row['f1']:6.1%}\n"
        for row in result.tables["metrics"]
    ]
    report(flags, f"{''.join(lines)}{flags.folds} folds of {len(result.ids):,} sequences", result.scores)


@dataclass(frozen=True, kw_only=True)
class RankRegions(Seeded):
    """Rank regions by how well they tell the classes apart, list signature substrings and draw spectrograms."""

    inputs: InputPaths
    labels: Labels
    regions: Regions
    folds: int = DEFAULT_FOLDS
    """How many folds to score each region in."""
    per_file: PerFile = False
    metadata: MetadataTable = None


def regions(argv: list[str]) -> None:
    flags = parse("regions", RankRegions, argv)
    result = cgrjax.regions(
        flags.inputs,
        flags.labels,
        flags.regions,
        folds=flags.folds,
        per_file=flags.per_file,
        seed=flags.seed,
        metadata=flags.metadata,
        out=flags.out,
        force=flags.force,
    )
    report(flags, result)

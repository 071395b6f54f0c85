from dataclasses import dataclass

import cgrjax
from cgrjax.cli.common import InputPaths, PerFile, Seeded, parse, report
from cgrjax.configs.classify import DEFAULT_FOLDS, Regions
from cgrjax.configs.common import Labels


@dataclass(frozen=True, kw_only=True)
class RankRegions(Seeded):
    """Rank regions by how well they tell the classes apart, list signature substrings and draw spectrograms."""

    inputs: InputPaths
    labels: Labels
    regions: Regions
    folds: int = DEFAULT_FOLDS
    """How many folds to score each region in."""
    per_file: PerFile = False


def run(argv: list[str]) -> None:
    flags = parse("regions", RankRegions, argv)
    result = cgrjax.regions(
        flags.inputs,
        flags.labels,
        flags.regions,
        folds=flags.folds,
        per_file=flags.per_file,
        seed=flags.seed,
        out=flags.out,
        force=flags.force,
    )
    report(flags, result)

from dataclasses import dataclass

import cgrjax
from cgrjax.cli.common import InputPaths, PerFile, Seeded, parse_with_method, report
from cgrjax.configs.classify import CLASSIFY_METHODS
from cgrjax.configs.common import Labels


@dataclass(frozen=True, kw_only=True)
class Train(Seeded):
    """Fit a classifier to labelled references. The scores are those of references that were held out."""

    inputs: InputPaths
    labels: Labels
    lineage: tuple[str, ...] | None = None
    """The table's columns of higher ranks, lowest first. By default, those named genus, family and so on."""
    per_file: PerFile = False


def run(argv: list[str]) -> None:
    flags, method = parse_with_method("train", Train, CLASSIFY_METHODS, argv)
    result = cgrjax.train(
        flags.inputs,
        flags.labels,
        method=method,
        lineage=flags.lineage,
        per_file=flags.per_file,
        seed=flags.seed,
        out=flags.out,
        force=flags.force,
    )
    report(
        flags,
        f"Trained {method.name}, and tried it on each reference without that reference and its copies",
        result.scores,
    )

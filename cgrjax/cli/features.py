from dataclasses import dataclass

import cgrjax
from cgrjax.cli.common import InputPaths, PerFile, Writing, parse, report
from cgrjax.configs.features import Words


@dataclass(frozen=True, kw_only=True)
class Features(Writing):
    """Export feature arrays with their ids, the word-to-cell map and FCGR images."""

    inputs: InputPaths
    words: Words
    images: bool = False
    """Also draw each FCGR as a PNG."""
    per_file: PerFile = False


def run(argv: list[str]) -> None:
    flags = parse("features", Features, argv)
    features = cgrjax.export_features(
        flags.inputs,
        flags.words,
        images=flags.images,
        per_file=flags.per_file,
        out=flags.out,
        force=flags.force,
    )
    report(flags, f"Features of shape {features.values.shape}")

from dataclasses import dataclass
from typing import Any, Literal

import tyro

import cgrjax
from cgrjax.cli.common import InputPaths, PerFile, Seeded, parse_with_method, report
from cgrjax.configs.features import Spectra, Supervectors, WholeSpectrum, Words


@dataclass(frozen=True)
class Squares(Words):
    """Counts of words, as an FCGR square for each sequence."""

    kind: tyro.conf.Suppress[Literal["fcgr"]] = "fcgr"


@dataclass(frozen=True)
class Vectors(Words):
    """Counts of words, as a vector in alphabetical order."""

    kind: tyro.conf.Suppress[Literal["counts"]] = "counts"


KINDS: dict[str, Any] = {"fcgr": Squares, "counts": Vectors} | {
    k.name: k for k in (Spectra, Supervectors, WholeSpectrum)
}


@dataclass(frozen=True, kw_only=True)
class Features(Seeded):
    """Export feature arrays with their ids: word counts, FCGR images, spectra or supervectors."""

    inputs: InputPaths
    images: bool = False
    """Also draw each FCGR as a PNG."""
    per_file: PerFile = False


def run(argv: list[str]) -> None:
    flags, settings = parse_with_method("features", Features, KINDS, argv, flag="kind")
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

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import tyro

import cgrjax
from cgrjax.cli.common import InputPaths, PerFile, Writing, parse, report


@dataclass(frozen=True, kw_only=True)
class Predict(Writing):
    """Place new sequences with a saved model, without training again."""

    model: Annotated[tyro.conf.Positional[Path], tyro.conf.arg(metavar="DIR")]
    """The results folder of an earlier run."""
    inputs: InputPaths
    per_file: PerFile = False


def run(argv: list[str]) -> None:
    flags = parse("predict", Predict, argv)
    report(
        flags,
        cgrjax.predict(flags.model, flags.inputs, per_file=flags.per_file, out=flags.out, force=flags.force),
    )

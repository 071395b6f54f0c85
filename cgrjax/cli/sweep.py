from dataclasses import dataclass
from typing import Annotated

import tyro

import cgrjax
from cgrjax.cli.common import InputPaths, PerFile, Training, parse_with_method, report
from cgrjax.configs.common import Labels
from cgrjax.configs.sweep import SWEEP_METHODS, parse_grid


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


def run(argv: list[str]) -> None:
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
        out=flags.out,
        force=flags.force,
        checkpoint_every=flags.checkpoint_every,
    )
    report(flags, result)

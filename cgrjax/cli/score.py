from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import tyro

import cgrjax
from cgrjax.cli.common import Process, parse
from cgrjax.configs.common import Labels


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


def run(argv: list[str]) -> None:
    flags = parse("score", Score, argv)
    scores = cgrjax.score(flags.clusters, Labels(flags.labels, flags.label_column), column=flags.column)
    for name, value in scores.items():
        print(f"{name}\t{value:.4f}")

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import cgrjax
from cgrjax.cli.common import Seeded, parse, report


@dataclass(frozen=True, kw_only=True)
class Demo(Seeded):
    """Simulate genomes, cluster them and print the score."""

    out: Path | None = None  # type: ignore[assignment]
    """The folder for the results; by default, a new temporary one."""


def run(argv: list[str]) -> None:
    flags = parse("demo", Demo, argv)
    flags = replace(flags, out=flags.out or Path(tempfile.mkdtemp(prefix="cgrjax-demo-")))
    result = cgrjax.demo(seed=flags.seed, out=flags.out, force=flags.force)
    report(flags, result, result.scores)

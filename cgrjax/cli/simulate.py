from dataclasses import dataclass
from typing import Any

import cgrjax
from cgrjax.cli.common import Seeded, parse_with_method, report
from cgrjax.configs.simulate import Outbreak, Simulation

KINDS: dict[str, Any] = {"clusters": Simulation, "outbreak": Outbreak}


@dataclass(frozen=True, kw_only=True)
class Simulate(Seeded):
    """Write simulated genomes to sequences.fasta, and their true clusters to labels.tsv."""


def run(argv: list[str]) -> None:
    flags, settings = parse_with_method("simulate", Simulate, KINDS, argv, flag="kind")
    simulated = cgrjax.simulate(settings, seed=flags.seed, out=flags.out, force=flags.force)
    report(flags, f"{len(simulated.sequences):,} genomes in {len(set(simulated.labels.values())):,} clusters")

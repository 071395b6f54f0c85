from dataclasses import dataclass

import cgrjax
from cgrjax.cli.common import Seeded, parse, report
from cgrjax.configs.simulate import Simulation


@dataclass(frozen=True, kw_only=True)
class Simulate(Seeded):
    """Write simulated genomes to sequences.fasta, and their true clusters to labels.tsv."""

    simulation: Simulation


def run(argv: list[str]) -> None:
    flags = parse("simulate", Simulate, argv)
    simulated = cgrjax.simulate(flags.simulation, seed=flags.seed, out=flags.out, force=flags.force)
    report(flags, f"{len(simulated.sequences):,} genomes in {flags.simulation.clusters:,} clusters")

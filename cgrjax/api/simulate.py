"""`cgrjax simulate`: make labelled test data."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from cgrjax.configs.common import DEFAULT_SEED, check_seed
from cgrjax.configs.simulate import Outbreak, Simulation
from cgrjax.io.files import PathLike
from cgrjax.io.run import Run
from cgrjax.io.text import write_fasta, write_table
from cgrjax.simulation import draw_clusters, draw_outbreak


class Simulated(NamedTuple):
    sequences: dict[str, str]
    labels: dict[str, str]

    def write(self, folder: Path) -> None:
        write_fasta(folder / "sequences.fasta", self.sequences.items())
        write_table(folder / "labels.tsv", ("sequence_id", "label"), self.labels.items())


def simulate(
    settings: Simulation | Outbreak | None = None,
    *,
    seed: int = DEFAULT_SEED,
    out: PathLike | None = None,
    force: bool = False,
) -> Simulated:
    """Genomes in random order and their groups; `out` gets `sequences.fasta` and `labels.tsv`.

    The settings of an `Outbreak` give aligned rows.
    """
    settings = settings or Simulation()
    check_seed(seed)
    run = Run("simulate", out, force=force, simulation=settings, seed=seed)
    rng, simulated = np.random.default_rng(seed), Simulated({}, {})
    rows = draw_outbreak(rng, settings) if isinstance(settings, Outbreak) else draw_clusters(rng, settings)
    for number, (letters, label) in enumerate(rows, 1):
        simulated.sequences[f"genome{number}"], simulated.labels[f"genome{number}"] = letters, label
    if run.out:
        with run.saving() as folder:
            simulated.write(folder)
    return simulated

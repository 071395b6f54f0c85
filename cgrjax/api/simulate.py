"""`cgrjax simulate`: make labelled test data."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from cgrjax.configs.common import DEFAULT_SEED, check_seed
from cgrjax.configs.simulate import Simulation
from cgrjax.io.records import PathLike
from cgrjax.io.run import Run, write_fasta, write_table
from cgrjax.sequences import Codes, decode

INDEL_SHARE = 0.1


class Simulated(NamedTuple):
    sequences: dict[str, str]
    labels: dict[str, str]

    def write(self, folder: Path) -> None:
        write_fasta(folder / "sequences.fasta", self.sequences.items())
        write_table(folder / "labels.tsv", ("sequence_id", "label"), self.labels.items())


def simulate(
    settings: Simulation | None = None,
    *,
    seed: int = DEFAULT_SEED,
    out: PathLike | None = None,
    force: bool = False,
) -> Simulated:
    """Genomes in random order and their clusters; `out` gets `sequences.fasta` and `labels.tsv`."""
    settings = settings or Simulation()
    check_seed(seed)
    run = Run("simulate", out, force=force, simulation=settings, seed=seed)
    rng = np.random.default_rng(seed)
    ancestor = rng.integers(4, size=settings.length, dtype=np.uint8)
    founders = [_evolve(rng, ancestor, settings.between) for _ in range(settings.clusters)]
    simulated = Simulated({}, {})
    for number, founder in enumerate(rng.permutation(settings.clusters * settings.size) % settings.clusters, 1):
        simulated.sequences[f"genome{number}"] = decode(_evolve(rng, founders[founder], settings.within))
        simulated.labels[f"genome{number}"] = f"group{founder + 1}"
    if run.out:
        with run.saving() as folder:
            simulated.write(folder)
    return simulated


def _evolve(rng: np.random.Generator, codes: Codes, share: float) -> Codes:
    """Change `share` of the sites: most by substitution, the rest by inserting or deleting one base."""
    sites = rng.choice(len(codes), rng.binomial(len(codes), share), replace=False)
    indels = rng.random(len(sites)) < INDEL_SHARE
    changed, copies = codes.copy(), np.ones(len(codes), np.uint8)
    changed[sites[~indels]] ^= rng.integers(1, 4, (~indels).sum(), dtype=np.uint8)
    copies[sites[indels]] = rng.choice([0, 2], indels.sum())
    return np.repeat(changed, copies)

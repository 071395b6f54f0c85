"""`cgrjax simulate`: make labelled test data."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cgrjax.configs.common import DEFAULT_SEED, check_seed
from cgrjax.configs.simulate import Outbreak, Simulation
from cgrjax.io.files import PathLike
from cgrjax.io.run import Run
from cgrjax.io.text import write_fasta, write_table
from cgrjax.jobs.strains import MISSING, decode_row
from cgrjax.sequences import Codes, decode

INDEL_SHARE = 0.1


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


def draw_clusters(rng: np.random.Generator, settings: Simulation) -> Iterator[tuple[str, str]]:
    ancestor = rng.integers(4, size=settings.length, dtype=np.uint8)
    founders = [_evolve(rng, ancestor, settings.between) for _ in range(settings.clusters)]
    for founder in rng.permutation(settings.clusters * settings.size) % settings.clusters:
        yield decode(_evolve(rng, founders[founder], settings.within)), f"group{founder + 1}"


def _evolve(rng: np.random.Generator, codes: Codes, share: float) -> Codes:
    """Change `share` of the sites: most by substitution, the rest by inserting or deleting one base."""
    sites = rng.choice(len(codes), rng.binomial(len(codes), share), replace=False)
    indels = rng.random(len(sites)) < INDEL_SHARE
    changed, copies = codes.copy(), np.ones(len(codes), np.uint8)
    changed[sites[~indels]] ^= rng.integers(1, 4, (~indels).sum(), dtype=np.uint8)
    copies[sites[indels]] = rng.choice([0, 2], indels.sum())
    return np.repeat(changed, copies)


def draw_outbreak(rng: np.random.Generator, settings: Outbreak) -> Iterator[tuple[str, str]]:
    founders, rows = [rng.integers(4, size=settings.length, dtype=np.uint8)], []
    for strain, size in enumerate(settings.sizes, 1):
        founders.append(_substitute(rng, founders[rng.integers(strain)], settings.defining))
        parents = founders[-1:]
        for _ in range(size):
            codes = _substitute(rng, parents[rng.integers(len(parents))], rng.poisson(settings.private))
            parents += [codes.copy()] * settings.inherited
            start = rng.integers(settings.length)
            codes[start : start + int(rng.uniform(0, 2 * settings.missing) * settings.length)] = MISSING
            rows.append((decode_row(codes), f"strain{strain}"))
    return (rows[row] for row in rng.permutation(len(rows)))


def _substitute(rng: np.random.Generator, codes: Codes, count: int) -> Codes:
    sites, changed = rng.choice(len(codes), min(count, len(codes)), replace=False), codes.copy()
    changed[sites] ^= rng.integers(1, 4, len(sites), dtype=np.uint8)
    return changed

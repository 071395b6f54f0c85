"""Genomes that evolve at random. Each generator yields (letters, label) in random order."""

from collections.abc import Iterator

import numpy as np

from cgrjax.alignment import MISSING, decode_row
from cgrjax.configs.simulate import Outbreak, Simulation
from cgrjax.sequences import Codes, decode

INDEL_SHARE = 0.1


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

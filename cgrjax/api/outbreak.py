"""Simulated alignments with known strains."""

import numpy as np

from cgrjax.alignment import MISSING, decode_row
from cgrjax.api.simulate import Simulated
from cgrjax.configs.common import DEFAULT_SEED, check_seed
from cgrjax.configs.strains import Outbreak
from cgrjax.sequences import Codes


def simulate_outbreak(settings: Outbreak | None = None, *, seed: int = DEFAULT_SEED) -> Simulated:
    """Aligned rows in random order, and the strain of each."""
    settings = settings or Outbreak()
    check_seed(seed)
    rng = np.random.default_rng(seed)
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
    simulated = Simulated({}, {})
    for number, row in enumerate(rng.permutation(len(rows)), 1):
        simulated.sequences[f"genome{number}"], simulated.labels[f"genome{number}"] = rows[row]
    return simulated


def _substitute(rng: np.random.Generator, codes: Codes, count: int) -> Codes:
    sites, changed = rng.choice(len(codes), min(count, len(codes)), replace=False), codes.copy()
    changed[sites] ^= rng.integers(1, 4, len(sites), dtype=np.uint8)
    return changed

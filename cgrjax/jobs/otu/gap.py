"""The barcode gap: whether the distances within species are smaller than those between them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cgrjax.align.distances import FAR, Aligner, Rows, to_radius
from cgrjax.align.index import find_neighbours
from cgrjax.arrays import Floats, Ints
from cgrjax.maths.groups import rank_in_group

REACH = to_radius(0.8)
"""No relative is sought beyond this distance."""
CANDIDATES = 5
SWEEPS = 8
SAMPLE, MOST_INDEXED = 1000, 20_000
FEWEST_DISTANCES = 20
ONE_BASE = 0.002
"""About one difference in a barcode. Adding it keeps the logarithm of a distance finite."""
SEPARATION = 4
"""The far distances must typically be this many times the near ones, or there is no gap to speak of."""


class SpeciesGap(NamedTuple):
    """Distances are 1 - similarity."""

    species: str
    sequences: int
    largest_inner_distance: float | None
    """None for a species of one sequence."""
    nearest_species: str
    """Empty where no other species is within reach."""
    nearest_distance: float | None
    has_gap: str
    """Whether the nearest other species is further than that: "yes", "no", or empty for one sequence."""


def measure_gaps(aligner: Aligner, rows: Rows, labels: Sequence[str]) -> list[SpeciesGap]:
    """One line for each species, by alphabet, given the row [m] and the label of each identified record."""
    if not labels:
        return []
    names, species = np.unique(labels, return_inverse=True)
    sizes = np.bincount(species).tolist()
    species, rows = np.divmod(np.unique(species * len(aligner) + rows), len(aligner))
    inner = _largest_inner_distances(aligner, rows, species).tolist()
    others, outer = _nearest_other_species(aligner, rows, species)
    gaps = []
    for own, name in enumerate(names.tolist()):
        gap = SpeciesGap(name, sizes[own], None, "", None, "")
        if others[own] >= 0:
            gap = gap._replace(nearest_species=str(names[others[own]]), nearest_distance=_share(outer[own]))
        if sizes[own] > 1:
            has_gap = "yes" if inner[own] < outer[own] else "no"
            gap = gap._replace(largest_inner_distance=_share(inner[own]), has_gap=has_gap)
        gaps.append(gap)
    return gaps


def _share(distance: int) -> float:
    return round(float(distance) / FAR, 4)


def _largest_inner_distances(aligner: Aligner, rows: Rows, species: Ints) -> Ints:
    """Each sweep measures a species from one member, and the next starts from the furthest that is left.

    That takes linear time. It is exact for up to SWEEPS + 1 sequences, and for any whose distances fit a tree.
    """
    largest = np.zeros(species.max() + 1, np.int64)
    distances = np.zeros(len(rows), np.int64)
    for _ in range(SWEEPS):
        is_start = rank_in_group(species, -distances) == 0
        starts = np.zeros_like(largest)
        starts[species[is_start]] = rows[is_start]
        rows, species = rows[~is_start], species[~is_start]
        distances = aligner.distances(rows, starts[species])
        np.maximum.at(largest, species, distances)
    return largest


def _nearest_other_species(aligner: Aligner, rows: Rows, species: Ints) -> tuple[Ints, Ints]:
    """For each species the nearest other and its distance; -1 and REACH where there is none."""
    count = species.max() + 1
    # A sequence may carry several names. Their first and last stand for them, so each finds another at distance 0.
    first, last = np.full(len(aligner), count), np.full(len(aligner), -1)
    np.minimum.at(first, rows, species)
    np.maximum.at(last, rows, species)
    shared = first[rows] != last[rows]
    sharers = np.where(species == first[rows], last[rows], first[rows])

    named = np.flatnonzero(last >= 0)
    queries, found, distances = find_neighbours(
        aligner, named, np.full(len(named), len(aligner)), REACH, CANDIDATES, groups=last
    )
    own = np.concatenate([species[shared], last[queries], last[found]])
    other = np.concatenate([sharers[shared], last[found], last[queries]])
    distances = np.concatenate([np.zeros(shared.sum(), np.int64), distances, distances])
    best = np.full(count, (REACH + 1) * count)
    np.minimum.at(best, own, distances * count + other)
    distances, other = np.divmod(best, count)
    return np.where(distances <= REACH, other, -1), np.minimum(distances, REACH)


def sample_distances(aligner: Aligner) -> Floats:
    """Of a sample of sequences, the distance to the nearest one before it; REACH where there is none.

    The rows are in random order. So the first of each species gives a distance between species, and each
    later one a distance within its species, however unequally the species were sampled.
    """
    size = min(len(aligner), MOST_INDEXED)
    queries = np.arange(1, size, max(size // SAMPLE, 1))
    nearest = np.full(size, REACH)
    if len(queries):
        firsts, _, distances = find_neighbours(aligner, queries, queries, REACH, keep=2)
        np.minimum.at(nearest, firsts, distances)
    return nearest[queries] / FAR


def suggest_identity(distances: Floats) -> float | None:
    """The threshold that best parts near from far distances on a logarithmic scale (Otsu's method), if any does.

    >>> suggest_identity(np.array([0.002, 0.004] * 20 + [0.08, 0.12] * 5))
    0.98
    >>> suggest_identity(np.array([0.002, 0.004] * 20))
    """
    if len(distances) < FEWEST_DISTANCES:
        return None
    logs = np.sort(np.log(distances + ONE_BASE))
    num_near = np.arange(1, len(logs))
    num_far = len(logs) - num_near
    sum_near = np.cumsum(logs)[:-1]
    separation = (logs.sum() - sum_near) / num_far - sum_near / num_near
    best = np.argmax(num_near * num_far * separation**2)
    if separation[best] < np.log(SEPARATION):
        return None
    threshold = np.exp(logs[best : best + 2].mean()) - ONE_BASE
    return round(1 - float(threshold), 3)

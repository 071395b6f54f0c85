"""What lets a user check the clusters: each record's nearest relative, and the identities within and between them.

All figures here are plain identities, over the aligned part, as `cgrjax compare` gives them.
"""

from typing import NamedTuple

import numpy as np

from cgrjax.align.distances import Aligner, Rows, to_radius
from cgrjax.arrays import Floats, Ints
from cgrjax.configs.otu import LOWEST_IDENTITY
from cgrjax.io.barcodes import Barcodes
from cgrjax.jobs.otu.abundance import find_nearest_among
from cgrjax.jobs.otu.groups import Leaders
from cgrjax.maths.groups import rank_in_group
from cgrjax.results import Relatives

CANDIDATES = 3
PAIRS_WITHIN = 3
"""The identity within a cluster is the median of at most this many pairs."""
MANY, CROWD = 10_000, 256
"""Among more than so many distinct sequences, only its centroid stands for a cluster of more than so many."""


class Spread(NamedTuple):
    """For each of k clusters; NaN and 0 where there is no pair."""

    within: Floats
    neighbours: Ints
    """The number of the cluster with the nearest centroid."""
    between: Floats


def nearest_rows(aligner: Aligner, rows: Rows, targets: Rows) -> Rows:
    """For each of `rows`, the most similar of the `targets` other than itself, however far; or -1."""
    reach = to_radius(LOWEST_IDENTITY["protein" if aligner.packed.protein else "dna"])
    nearest, distances = find_nearest_among(aligner, rows, targets, reach, CANDIDATES)
    return np.where(distances <= reach, nearest, -1)


def with_partial_hits(aligner: Aligner, rows: Rows, targets: Rows, nearest: Rows) -> Rows:
    """`nearest`, and where that is -1 the best hit of any length: a fragment's whole gene, or a shared part."""
    lost = np.flatnonzero(nearest < 0)
    if aligner.packed.protein or not len(lost) or len(targets) <= np.isin(rows[lost], targets).all():
        return nearest
    from cgrjax.align.search import search  # few inputs need it

    queries, subjects = ([aligner.sequences[row] for row in some.tolist()] for some in (rows[lost], targets))
    hits = search(queries, subjects, keep=1, query_groups=rows[lost], target_groups=targets)
    nearest = nearest.copy()
    nearest[lost[hits.queries]] = targets[hits.targets]
    return nearest


def measure_relatives(aligner: Aligner, rows: Rows, nearest: Rows, names: list[str]) -> Relatives:
    """For n records: their `rows` and those of their `nearest`, both -1 for none, and the `names` of the latter."""
    identity = np.where((rows == nearest) & (rows >= 0), 1.0, np.nan)
    coverage = identity.copy()
    differ = (nearest >= 0) & (rows != nearest)
    if differ.any():
        pairs, places = np.unique(rows[differ] * len(aligner) + nearest[differ], return_inverse=True)
        found = aligner.identities(*np.divmod(pairs, len(aligner)))
        identity[differ] = found.identity[places]
        coverage[differ] = found.query_coverage[places]
    aligned = np.isfinite(identity)
    names = [name if known else "" for name, known in zip(names, aligned.tolist(), strict=True)]
    return Relatives(names, identity, np.where(aligned, coverage, np.nan), np.zeros(len(rows), bool))


def find_relatives(barcodes: Barcodes, aligner: Aligner, leaders: Leaders, kept: Floats) -> Relatives:
    """Each record's nearest other record, which may be a copy. That of a read is the nearest centroid in the table.

    `kept` [distinct] is 0 for what was set aside.
    """
    rows = np.arange(len(aligner))
    is_centroid = (leaders == rows) & (kept > 0)
    if barcodes.samples:
        is_target = is_centroid
    else:
        is_target = is_centroid | (len(rows) <= MANY) | (np.bincount(leaders)[leaders] <= CROWD)
    first, second = barcodes.chief_records.T
    has_copy = np.zeros(len(rows), bool) if barcodes.samples else second >= 0
    nearest = np.where(has_copy, rows, leaders)
    sought = np.flatnonzero((is_target | (kept == 0)) & ~has_copy)
    targets = np.flatnonzero(is_target)
    nearest[sought] = with_partial_hits(aligner, sought, targets, nearest_rows(aligner, sought, targets))

    places = barcodes.places
    is_chief = first[places] == np.arange(len(places))
    nearest = np.where(is_target[places] & ~is_chief, places, nearest[places])
    nearest[places < 0] = -1
    records = np.where(is_chief & (nearest == places), second[nearest], first[nearest])
    return measure_relatives(aligner, places, nearest, [barcodes.ids[record] for record in records.tolist()])


def measure_spread(barcodes: Barcodes, aligner: Aligner, numbers: Ints, centroids: Rows) -> Spread:
    """Of the clusters with these `numbers` [distinct] from 1. The first of the `centroids` in each stands for it."""
    centroids = centroids[np.unique(numbers[centroids], return_index=True)[1]]
    members = np.flatnonzero(barcodes.weights)
    members = members[rank_in_group(numbers[members]) <= PAIRS_WITHIN]  # the rows are in random order
    members = members[np.argsort(numbers[members], kind="stable")]
    together = np.flatnonzero(numbers[members[:-1]] == numbers[members[1:]])
    neighbours = nearest_rows(aligner, centroids, centroids)
    near = neighbours >= 0
    firsts = np.append(members[together], centroids[near])
    seconds = np.append(members[together + 1], neighbours[near])
    identity = aligner.identities(firsts, seconds).identity if len(firsts) else np.empty(0)

    clusters = numbers[members[together]] - 1
    within = np.where(barcodes.chief_records[centroids, 1] >= 0, 1.0, np.nan)  # of copies alone
    middle = rank_in_group(clusters, identity[: len(together)]) == (np.bincount(clusters)[clusters] - 1) // 2
    within[clusters[middle]] = identity[: len(together)][middle]
    between = np.full(len(centroids), np.nan)
    between[near] = identity[len(together) :]
    return Spread(within, np.where(np.isfinite(between), numbers[neighbours], 0), between)

"""Clusters of reads. A true sequence is commoner than its faulty copies, so the commonest found the clusters."""

import numpy as np
from numpy.typing import NDArray

from cgrjax.align.distances import FAR, Aligner, Metric, Rows, may_overlap, measure
from cgrjax.align.index import BUDGET_EACH, Index, Tally, add_members, count_shared, make_index, make_tally
from cgrjax.align.kernels import kernel
from cgrjax.align.packing import Scratch
from cgrjax.arrays import Floats, in_threads, slices
from cgrjax.jobs.otu.groups import Leaders
from cgrjax.runtime import progress

CANDIDATES = 8
"""A sequence is aligned with at most this many centroids: those that share most of its words."""
BUDGET = 32_768
"""Entries of the index that are read for one sequence, from its rarest word up."""
BASES_AT_ONCE = 1 << 18


def follow_abundant(aligner: Aligner, radius: int, weights: Floats) -> Leaders:
    """By falling abundance [n], each sequence follows the nearest centroid within `radius`, or becomes one.

    A centroid that was seen only once is mostly a faulty read. It gets only sequences that no other centroid reaches.
    """
    order = np.lexsort((-aligner.lengths, -weights))
    repeated = order[weights[order] > 1]
    single = order[weights[order] <= 1]
    leaders = np.empty(len(aligner), np.int64)
    leaders[repeated] = found_clusters(aligner, repeated, radius)
    centroids = repeated[leaders[repeated] == repeated]
    leaders[single], distances = find_nearest_among(aligner, single, centroids, radius)
    left = single[distances > radius]
    leaders[left] = found_clusters(aligner, left, radius)
    return leaders


def find_nearest_among(aligner: Aligner, rows: Rows, targets: Rows, radius: int) -> tuple[Rows, NDArray[np.int64]]:
    """For each of `rows`, the nearest of the `targets` and its distance; itself and FAR if none is in reach."""
    nearest = rows.copy()
    distances = np.full(len(rows), FAR)
    if len(rows) and len(targets):
        index = make_index(aligner.packed, targets)
        add_members(aligner.packed, index, 0, len(targets))

        def search(part: slice) -> int:
            work = aligner.metric, aligner.scratch(), index, make_tally(index)
            return _follow(*work, rows[part], radius, -1, nearest[part], distances[part])

        aligner.comparisons += sum(in_threads("Matching", search, _parts(aligner, rows)))
    return nearest, distances


def found_clusters(aligner: Aligner, rows: Rows, radius: int) -> Rows:
    """The centroid of each of `rows`, which are taken in turn."""
    nearest = rows.copy()
    distances = np.full(len(rows), FAR)
    index = make_index(aligner.packed, rows)
    work = aligner.metric, aligner.scratch(), index, make_tally(index)
    for part in progress("Clustering", _parts(aligner, rows), unit=" parts"):
        aligner.comparisons += _follow(*work, rows[part], radius, part.start, nearest[part], distances[part])
    return nearest


def _parts(aligner: Aligner, rows: Rows) -> list[slice]:
    return slices(len(rows), BASES_AT_ONCE // int(aligner.lengths[rows].max(initial=1)) + 1)


@kernel
def _follow(
    metric: Metric,
    scratch: Scratch,
    index: Index,
    tally: Tally,
    rows: Rows,
    radius: int,
    first_member: int,
    nearest: Rows,
    distances: NDArray,
) -> int:
    """Find the nearest member of the index for each of `rows`. Returns the number of comparisons.

    Unless `first_member` is -1, `rows` are the index's own from there on, and one that finds nothing is added to it.
    """
    shared, touched = tally.shared, tally.touched
    word_starts = metric.packed.word_starts
    comparisons = 0
    for place in range(len(rows)):
        row = rows[place]
        budget = float(max(BUDGET, BUDGET_EACH * (word_starts[row + 1] - word_starts[row])))
        count, _ = count_shared(metric.packed, index, tally, row, len(index.rows), np.int64(0), budget)
        least = 1
        for _ in range(CANDIDATES):
            best, most = len(index.rows), least - 1
            for member in touched[:count]:
                ahead = shared[member] > most or (shared[member] == most >= least and member < best)
                if ahead and may_overlap(metric, row, index.rows[member], radius):
                    best, most = member, shared[member]
            if most < least:
                break
            # A centroid with half the words of the likeliest is not nearer.
            least = max(least, most // 2)
            shared[best] = 0
            comparisons += 1
            distance = measure(metric, scratch, row, index.rows[best], min(radius, distances[place]))
            if distance <= radius and distance < distances[place]:
                nearest[place] = index.rows[best]
                distances[place] = distance
        for member in touched[:count]:
            shared[member] = 0
        if first_member >= 0 and distances[place] > radius:
            add_members(metric.packed, index, first_member + place, first_member + place + 1)
    return comparisons

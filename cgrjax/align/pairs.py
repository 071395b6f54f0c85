"""The identity and the coverages of given pairs of DNA sequences, of any length.

identity = identical columns / all columns, gaps included, in the local alignments of the two
coverage = bases in those alignments / unambiguous bases
"""

import threading
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cgrjax.align.extension import MATCH, MISMATCH
from cgrjax.align.kernels import kernel
from cgrjax.align.local import LONGEST_VIRUS, Workspace, compare_with_indexed, index_target, make_workspace
from cgrjax.align.packing import Packed, pack
from cgrjax.arrays import Floats, Ints, in_threads
from cgrjax.maths.groups import rank_in_group
from cgrjax.sequences import Codes, clean_lengths

TILE = 1 << 27
"""Bases of either side that are packed at a time."""
SLICE = 1 << 21
"""Bases that one call of a kernel aligns, unless a single pair has more."""


class Scale(NamedTuple):
    """The words for sequences of up to `longest` bases.

    The longer of a pair sets k, so that a word is rare by chance. The shorter sets the thinning, so that enough remain.
    """

    longest: float
    seed_k: int
    seed_thinning: int
    search_k: int
    search_thinning: int


SCALES = (
    Scale(4_000, 9, 2, 12, 4),
    Scale(25_000, 10, 4, 14, 8),
    Scale(LONGEST_VIRUS, 12, 4, 16, 32),
    Scale(np.inf, 15, 32, 20, 256),
)


class Pairs(NamedTuple):
    """m pairs of a query and a target; each field is [m]."""

    queries: Ints
    targets: Ints
    identity: Floats
    """NaN where nothing aligns."""
    query_coverage: Floats
    target_coverage: Floats

    @classmethod
    def join(cls, parts: Iterable["Pairs"]) -> "Pairs":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, rows: NDArray) -> "Pairs":
        """The pairs at these places, or where this mask is true."""
        return Pairs(*(field[rows] for field in self))

    def swapped(self) -> "Pairs":
        return Pairs(self.targets, self.queries, self.identity, self.target_coverage, self.query_coverage)

    def ranked(self, keep: int | None = None) -> "Pairs":
        """Those that align, by query and then the best first; at most `keep` for each query.

        The best has the highest score for each base of the query, which weighs identity against coverage as BLAST does.
        """
        score = self.query_coverage * ((MATCH + MISMATCH) * self.identity - MISMATCH)
        order = np.lexsort((self.targets, -self.target_coverage, -score, self.queries))
        ranked = self.take(order[np.isfinite(score[order])])
        return ranked if keep is None else ranked.take(rank_in_group(ranked.queries) < keep)

    def best(self, num_queries: int) -> tuple[Ints, Floats, Floats]:
        """For each query: its best target, their identity and the query's coverage; or -1 and NaN."""
        top = self.ranked(1)
        targets, figures = np.full(num_queries, -1), np.full((2, num_queries), np.nan)
        targets[top.queries] = top.targets
        figures[:, top.queries] = top.identity, top.query_coverage
        return targets, figures[0], figures[1]


def scale_of(lengths: NDArray | int) -> Ints:
    """Places in SCALES."""
    return np.searchsorted([scale.longest for scale in SCALES], lengths)


def seed_words(shorter: int, longer: int) -> tuple[int, int]:
    """The k and the thinning of the seeds for a pair of these lengths."""
    return SCALES[scale_of(longer)].seed_k, SCALES[scale_of(shorter)].seed_thinning


def split_by_size(sizes: NDArray, most: int) -> list[slice]:
    """Consecutive parts whose sizes add up to about `most`."""
    cuts = np.flatnonzero(np.diff((np.cumsum(sizes) - sizes) // most, prepend=-1)).tolist()
    return list(map(slice, cuts, [*cuts[1:], len(sizes)]))


def compare_pairs(queries: Sequence[Codes], targets: Sequence[Codes], query_rows: Ints, target_rows: Ints) -> Pairs:
    """Align `queries[query_rows[p]]` with `targets[target_rows[p]]` for each p. Pass one list twice for one set."""
    query_rows, target_rows = np.asarray(query_rows, np.intp), np.asarray(target_rows, np.intp)
    offset = 0 if queries is targets else len(queries)
    used, rows = np.unique(np.append(query_rows, target_rows + offset), return_inverse=True)
    sequences = [queries[row] if row < len(queries) else targets[row - offset] for row in used.tolist()]
    lengths = np.array([len(codes) for codes in sequences], np.int64)
    firsts, seconds = rows.reshape(2, -1)
    # The longer one is indexed, whichever is the query. So a pair is aligned once, and is the same both ways.
    swap = (lengths[firsts] > lengths[seconds]) | ((lengths[firsts] == lengths[seconds]) & (firsts > seconds))
    keys = np.where(swap, firsts * len(used) + seconds, seconds * len(used) + firsts)
    distinct, places = np.unique(keys, return_inverse=True)
    longer, shorter = np.divmod(distinct, max(len(used), 1))

    totals = np.zeros((len(distinct), 4), np.int64)
    tiles = (np.cumsum(lengths) - lengths) // TILE
    kinds = tiles * len(SCALES) + scale_of(lengths)
    batches = kinds[longer] * (kinds.max(initial=0) + 1) + kinds[shorter]
    for batch in np.unique(batches).tolist():
        own = np.flatnonzero(batches == batch)
        totals[own] = _align_batch(sequences, shorter[own], longer[own])

    matches, columns, in_shorter, in_longer = totals[places].T
    identity = np.divide(matches, columns, out=np.full(len(places), np.nan), where=columns > 0)
    bases = np.maximum(clean_lengths(sequences), 1)
    query_coverage = np.where(swap, in_longer, in_shorter) / bases[firsts]
    target_coverage = np.where(swap, in_shorter, in_longer) / bases[seconds]
    return Pairs(query_rows, target_rows, identity, query_coverage, target_coverage)


def _align_batch(sequences: Sequence[Codes], shorter: Ints, longer: Ints) -> NDArray[np.int64]:
    """The totals [pairs, 4] of `compare_with_indexed`, for pairs of one scale, sorted by their longer sequence."""
    used, rows = np.unique(np.append(shorter, longer), return_inverse=True)
    k, thinning = seed_words(len(sequences[shorter[0]]), len(sequences[longer[0]]))
    packed = pack([sequences[row] for row in used.tolist()], False, k, thinning)
    queries, targets = rows.reshape(2, -1)
    totals = np.zeros((len(queries), 4), np.int64)
    thread = threading.local()

    def align(part: slice) -> None:
        if not hasattr(thread, "space"):
            thread.space, thread.indexed = make_workspace(packed), -1
        _align(packed, thread.space, thread.indexed, queries[part], targets[part], totals[part])
        thread.indexed = int(targets[part][-1])

    new_target = np.diff(targets, prepend=-1) > 0
    in_threads("Aligning", align, split_by_size(packed.lengths[queries] + new_target * packed.lengths[targets], SLICE))
    return totals


@kernel
def _align(packed: Packed, space: Workspace, indexed: int, queries: Ints, targets: Ints, totals: NDArray) -> None:
    for pair in range(len(queries)):
        if targets[pair] != indexed:
            indexed = targets[pair]
            index_target(packed, space, indexed)
        own = totals[pair]
        own[0], own[1], own[2], own[3] = compare_with_indexed(packed, space, queries[pair], indexed)

"""The word index, which proposes the pairs that are worth aligning."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cgrjax.align.distances import FAR, Aligner, Metric, Rows, are_genomes, may_overlap
from cgrjax.align.kernels import inner, kernel
from cgrjax.align.packing import Packed
from cgrjax.align.words import Words
from cgrjax.arrays import in_threads, slices

MAX_BUCKETS = 1 << 22
BUDGET = 8192
"""Entries of the index that one look for neighbours may read."""
BUDGET_EACH = 64
"""For a genome, so many for each of its words."""
SHRINK = 8
"""Each further look is among this many times fewer sequences."""


class Index(NamedTuple):
    """Which members hold each word. A member is a place in `rows`."""

    rows: Rows
    starts: NDArray[np.signedinteger]
    """[buckets]"""
    sizes: NDArray[np.int32]
    """[buckets]"""
    holders: NDArray[np.int32]
    """The members of each bucket in turn, in rising order."""
    most_words: int
    """Of any sequence."""


class Tally(NamedTuple):
    """One thread's count of the words that members share with a query."""

    shared: NDArray[np.int32]
    """[members]; whoever reads a count sets it back to zero."""
    touched: NDArray[np.int32]
    """The members whose count is not zero."""
    sizes: NDArray[np.int32]
    """The size of the bucket of each of the query's words."""


def make_index(packed: Packed | Words, rows: Rows, distinct: int | None = None) -> Index:
    """An empty index with room for `rows`.

    Words may share a bucket, unless they are numbers below `distinct`.
    """
    entries = int((packed.word_starts[rows + 1] - packed.word_starts[rows]).sum())
    sizes = np.zeros(1 << (distinct or min(entries, MAX_BUCKETS - 1)).bit_length(), np.int32)
    most_words = int(np.diff(packed.word_starts).max(initial=0))
    starts: NDArray = np.empty(len(sizes), np.int32 if entries < 2**31 else np.int64)
    index = Index(rows, starts, sizes, np.empty(entries, np.int32), most_words)
    _make_room(packed, index)
    return index


def make_tally(index: Index, most_words: int = 0) -> Tally:
    """For queries with up to `most_words` words, or as many as any of the indexed sequences has."""
    most_words = max(most_words, index.most_words)
    members = len(index.rows)
    return Tally(np.zeros(members, np.int32), np.empty(members + 1, np.int32), np.empty(most_words, np.int32))


@kernel
def _make_room(packed: Packed | Words, index: Index) -> None:
    for row in index.rows:
        for word in range(packed.word_starts[row], packed.word_starts[row + 1]):
            index.sizes[packed.words[word] & (len(index.sizes) - 1)] += 1
    start = 0
    for bucket in range(len(index.sizes)):
        index.starts[bucket], index.sizes[bucket], start = start, 0, start + index.sizes[bucket]


@kernel
def add_members(packed: Packed | Words, index: Index, start: int, stop: int) -> None:
    for member in range(start, stop):
        for word in range(packed.word_starts[index.rows[member]], packed.word_starts[index.rows[member] + 1]):
            bucket = packed.words[word] & (len(index.sizes) - 1)
            end = index.starts[bucket] + index.sizes[bucket]
            if index.sizes[bucket] == 0 or index.holders[end - 1] != member:
                index.holders[end] = member
                index.sizes[bucket] += 1


@inner
def count_shared(
    packed: Packed | Words, index: Index, tally: Tally, query: int, limit: int, spared: int, budget: float
) -> tuple[int, int]:
    """Tally the members below `limit`. Returns how many were touched, and how many words were left unread.

    Words are read from the rarest up, until `spared` are left or their buckets hold more than `budget` entries.
    So a conserved stretch such as the 5.8S gene, which would propose every pair, is not read.
    """
    first, mask = packed.word_starts[query], len(index.sizes) - 1
    unread = num_words = packed.word_starts[query + 1] - first
    for word in range(num_words):
        tally.sizes[word] = index.sizes[packed.words[first + word] & mask]
    count, smallest = 0, 0
    while unread > spared:
        for word in range(num_words):
            size = tally.sizes[word]
            if smallest <= size <= 2 * smallest:
                budget -= size
                if budget < 0 or unread == spared:
                    return count, unread
                unread -= 1
                start = index.starts[packed.words[first + word] & mask]
                for entry in range(start, start + size):
                    member = np.uint32(index.holders[np.uint64(entry)])
                    if member >= limit:
                        break
                    tally.touched[np.uint64(count)] = member
                    count += tally.shared[member] == 0
                    tally.shared[member] += 1
        smallest = 2 * smallest + 1
    return count, unread


def find_neighbours(
    aligner: Aligner, queries: Rows, limits: Rows, radius: int, keep: int, groups: Rows | None = None
) -> tuple[Rows, Rows, NDArray[np.int64]]:
    """The links (query, row, distance) within `radius` among the pairs that `propose_pairs` gives."""
    firsts, seconds = propose_pairs(aligner, queries, limits, radius, keep, groups)
    aligner.comparisons += len(firsts)
    distances = aligner.distances(firsts, seconds, radius)
    linked = distances <= radius
    return firsts[linked], seconds[linked], distances[linked]


def propose_pairs(
    aligner: Aligner, queries: Rows, limits: Rows, radius: int, keep: int, groups: Rows | None = None
) -> tuple[Rows, Rows]:
    """Pairs (query, row) with a few of the rows below each query's limit: those that share most words.

    The rows must be in random order. Where a query has too many relatives to read half of its words within
    the budget, it looks again among fewer rows. So time and memory grow with the queries alone.
    With `groups` [n], rows of the query's own group are passed over, as are those of group -1.
    """
    groups = np.arange(len(aligner)) if groups is None else groups
    index = make_index(aligner.packed, np.arange(limits.max(initial=0)))
    add_members(aligner.packed, index, 0, len(index.rows))
    looks = len(index.rows).bit_length() // 3 + 1

    def propose(part: slice) -> NDArray[np.int64]:
        best = np.zeros((len(queries[part]), looks, keep), np.int64)
        _propose(aligner.metric, index, make_tally(index), queries[part], limits[part], groups, radius, best)
        pairs = np.sort((queries[part, None, None] * len(aligner) + _to_member(best))[best > 0])
        return pairs[np.diff(pairs, prepend=-1) > 0]

    pairs = np.concatenate(in_threads("Searching", propose, slices(len(queries), 256)))
    return np.divmod(pairs, len(aligner))


def find_nearest(aligner: Aligner, known: int, radius: int, keep: int) -> tuple[Rows, NDArray[np.int64]]:
    """For each row after the `known` ones, the nearest of those and its distance; FAR if none is within `radius`."""
    queries = np.arange(known, len(aligner))
    firsts, seconds, distances = find_neighbours(aligner, queries, np.full(len(queries), known), radius, keep)
    best = np.full(len(queries), FAR * known)
    np.minimum.at(best, firsts - known, distances * known + seconds)
    return best % known, best // known


def _to_member(ranks: NDArray[np.int64]) -> NDArray[np.int64]:
    return ~ranks & 0xFFFFFFFF


@kernel
def _propose(
    metric: Metric, index: Index, tally: Tally, queries: Rows, limits: Rows, groups: Rows, radius: int, best: NDArray
) -> None:
    """Fill `best` [queries, looks, keep] with ranks: the shared words, and below them the member, inverted."""
    packed = metric.packed
    for place in range(len(queries)):
        query, limit = queries[place], limits[place]
        num_words = packed.word_starts[query + 1] - packed.word_starts[query]
        entries = max(BUDGET, BUDGET_EACH * num_words) if are_genomes(metric, query, query) else BUDGET
        for look in range(best.shape[1]):
            budget = entries * len(index.rows) / max(limit, 1)
            count, unread = count_shared(packed, index, tally, query, limit, 0, budget)
            for touched in range(count):
                member = np.int64(tally.touched[touched])
                rank, tally.shared[member] = (tally.shared[member] << 32) | (~member & 0xFFFFFFFF), 0
                wanted = 0 <= groups[member] != groups[query]
                if wanted and rank > best[place, look, -1] and may_overlap(metric, query, member, radius):
                    for slot in range(best.shape[2]):
                        kept = best[place, look, slot]
                        best[place, look, slot], rank = max(kept, rank), min(kept, rank)
            if 2 * unread <= num_words:
                break
            limit //= SHRINK

"""The best hits of each query: the word index proposes a few targets, and only those are aligned."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
from numpy.typing import NDArray

from cgrjax.align.index import Index, Tally, add_members, count_shared, make_index, make_tally
from cgrjax.align.kernels import inner, kernel
from cgrjax.align.packing import lay_out
from cgrjax.align.pairs import SCALES, Pairs, compare_pairs, scale_of, split_by_size
from cgrjax.align.words import FULL_SHIFT, Words, find_slot, sample_words, slot_mask
from cgrjax.arrays import Ints, in_threads
from cgrjax.maths.groups import rank_in_group
from cgrjax.sequences import Codes

FEW = 8
"""So few targets are all aligned."""
SPARE = 3
"""Targets that are aligned beyond those asked for, since shared words rank them only roughly."""
SHORTLIST = 8
"""For each target to align, so many are chosen by the query's rarest words, and then ranked by all its words."""
BUDGET, BUDGET_EACH = 8192, 16
"""Entries of the index that a query reads at first, and how many more for each of its words."""
BIAS = 3
"""Unrelated genomes share up to this many times more words than random letters would."""
TILE = 1 << 28
"""Bases that one index holds."""


def search(
    queries: Sequence[Codes],
    targets: Sequence[Codes] | None = None,
    *,
    keep: int | None = 5,
    min_identity: float = 0.0,
    min_coverage: float = 0.0,
    query_groups: Ints | None = None,
    target_groups: Ints | None = None,
) -> Pairs:
    """Each query's best hits, in the order of `Pairs.ranked`.

    Args:
        targets: None to search among the queries, where none is its own hit.
        keep: the most hits for a query, or None for all.
        min_identity, min_coverage: what a hit needs; the coverage is that of the better covered sequence.
            Together they spare the aligning of pairs that share too few words.
        query_groups, target_groups: a number for each sequence. A target of the query's own group is passed over.
    """
    if query_groups is None:
        query_groups = np.arange(len(queries))
    if target_groups is None:
        target_groups = query_groups if targets is None else np.full(len(targets), query_groups.min(initial=0) - 1)
    targets = queries if targets is None else targets
    groups = np.asarray(query_groups, np.int64), np.asarray(target_groups, np.int64)
    if len(targets) <= FEW or not len(queries):
        rows = np.nonzero(groups[0][:, None] != groups[1])
    else:
        wanted = min(keep + SPARE, len(targets)) if keep else len(targets)
        proposals = _propose(queries, targets, groups, wanted, min_identity, min_coverage)
        rows = tuple(np.concatenate(list(proposals), axis=1))
    pairs = compare_pairs(queries, targets, *rows)
    coverage = np.maximum(pairs.query_coverage, pairs.target_coverage)
    return pairs.take((pairs.identity >= min_identity) & (coverage >= min_coverage)).ranked(keep)


def _propose(
    queries: Sequence[Codes],
    targets: Sequence[Codes],
    groups: tuple[Ints, Ints],
    wanted: int,
    identity: float,
    coverage: float,
) -> Iterator[Ints]:
    """Batches of pairs [2, m] that are worth aligning: up to `wanted` for each query and each scale of targets."""
    query_scales, target_scales = (scale_of(np.array(list(map(len, side)))) for side in (queries, targets))
    for query_scale, target_scale in product(np.unique(query_scales), np.unique(target_scales)):
        k = SCALES[max(query_scale, target_scale)].search_k
        thinning = SCALES[min(query_scale, target_scale)].search_thinning
        query_tiles = _sample_tiles(queries, np.flatnonzero(query_scales == query_scale), k, thinning)
        target_tiles = query_tiles
        if targets is not queries or target_scale != query_scale:
            target_tiles = _sample_tiles(targets, np.flatnonzero(target_scales == target_scale), k, thinning)
        found = []
        for target_rows, target_words in target_tiles:
            vocabulary = _Vocabulary(target_words)
            for query_rows, query_words in query_tiles:
                own_groups = groups[0][query_rows], groups[1][target_rows]
                query, target, shared = vocabulary.shortlist(query_words, own_groups, wanted)
                sizes = np.diff(query_words.word_starts)[query], np.diff(target_words.word_starts)[target]
                chance = BIAS * sizes[0] * (sizes[1] * thinning * 2 / 4**k)
                expected = np.minimum(*sizes) * coverage * identity**k
                least = np.maximum(chance + 3 * np.sqrt(chance) + 1, expected - 3 * np.sqrt(expected * k / thinning))
                found.append(np.stack([query_rows[query], target_rows[target], shared])[:, shared >= least])
        query, target, shared = np.concatenate(found, axis=1)
        order = np.lexsort((target, -shared, query))
        yield np.stack([query, target])[:, order[rank_in_group(query[order]) < wanted]]


def _sample_tiles(sequences: Sequence[Codes], rows: Ints, k: int, thinning: int) -> list[tuple[Ints, Words]]:
    tiles = []
    for part in split_by_size(np.array([len(sequences[row]) for row in rows.tolist()]), TILE):
        text, starts, _ = lay_out([sequences[row] for row in rows[part].tolist()])
        tiles.append((rows[part], sample_words(text, starts, k, thinning, shift=FULL_SHIFT)))
    return tiles


class _Vocabulary:
    """The targets' words, numbered from 1, with an index in which each has a bucket of its own."""

    def __init__(self, words: Words) -> None:
        self.slots = np.full(slot_mask(len(words.words) // 2) + 1, -1, np.int32)
        self.spellings = np.empty(len(words.words) + 1, np.uint32)
        self.size = 1
        self.targets = self._numbered(words, learn=True)
        members = len(words.word_starts) - 1
        self.index = make_index(self.targets, np.arange(members), self.size)
        add_members(self.targets, self.index, 0, members)

    def _numbered(self, words: Words, learn: bool) -> Words:
        numbers = np.empty_like(words.words)
        self.size = _number(words.words, learn, self.slots, self.spellings, self.size, numbers)
        return words._replace(words=numbers)

    def shortlist(self, words: Words, groups: tuple[Ints, Ints], wanted: int) -> Ints:
        """Columns of (query, target, shared words), with the `wanted` best targets of each query."""
        queries, sizes = self._numbered(words, learn=False), np.diff(words.word_starts)
        width = min(SHORTLIST * wanted, len(self.index.rows))

        def look(part: slice) -> Ints:
            ranks = np.zeros((part.stop - part.start, width), np.int64)
            tally, held = make_tally(self.index, sizes[part].max()), np.zeros(self.size, np.uint8)
            _shortlist(queries, self.targets, self.index, tally, held, *groups, part.start, ranks)
            ranks = np.sort(ranks, axis=1)[:, -wanted:]
            found = ranks[ranks > 0]
            return np.stack([part.start + np.nonzero(ranks)[0], ~found & 0xFFFFFFFF, found >> 32])

        return np.concatenate(in_threads("Searching", look, split_by_size((sizes + 64) * width, 1 << 23)), axis=1)


@kernel
def _number(words: NDArray, learn: bool, slots: NDArray, spellings: NDArray, size: int, numbers: NDArray) -> int:
    """Fill `numbers`, with 0 for a word that is not known. Returns the new size of the vocabulary."""
    for place in range(len(words)):
        slot = find_slot(slots, len(slots) - 1, spellings, words[place])
        if learn and slots[slot] < 0:
            slots[slot], spellings[size] = size, words[place]
            size += 1
        numbers[place] = max(slots[slot], 0)
    return size


@kernel
def _shortlist(
    queries: Words,
    targets: Words,
    index: Index,
    tally: Tally,
    held: NDArray,
    query_groups: Ints,
    target_groups: Ints,
    first: int,
    ranks: NDArray,
) -> None:
    """Fill `ranks` [queries from `first` on, width] with the shared words, and below them the target, inverted."""
    members, width = len(index.rows), ranks.shape[1]
    for query in range(first, first + len(ranks)):
        best, words = ranks[query - first], queries.words[queries.word_starts[query] : queries.word_starts[query + 1]]
        budget = np.inf if width == members else float(BUDGET + BUDGET_EACH * len(words))
        filled, unread = 0, len(words)
        while unread and filled < width // SHORTLIST + 1:
            count, unread = count_shared(queries, index, tally, query, members, 0, budget)
            budget *= 8
            filled = worst = 0
            for touched in range(count):
                target = np.int64(tally.touched[touched])
                rank = (np.int64(tally.shared[target]) << 32) | (~target & 0xFFFFFFFF)
                tally.shared[target] = 0
                if target_groups[target] != query_groups[query] and (filled < width or rank > best[worst]):
                    best[filled if filled < width else worst] = rank
                    filled = min(filled + 1, width)
                    for slot in range(width if filled == width else 0):
                        worst = slot if best[slot] < best[worst] else worst
        if unread:
            _count_all_words(words, targets, held, best[:filled])


@inner
def _count_all_words(words: NDArray, targets: Words, held: NDArray, ranks: NDArray) -> None:
    """Put into `ranks` how many of each target's words the query holds, but no more than it has."""
    for word in words:
        held[word] = 1
    for slot in range(len(ranks)):
        target, shared = ~ranks[slot] & 0xFFFFFFFF, 0
        for word in targets.words[targets.word_starts[target] : targets.word_starts[target + 1]]:
            shared += held[word]
        ranks[slot] = (min(shared, len(words)) << 32) | (ranks[slot] & 0xFFFFFFFF)
    for word in words:
        held[word] = 0

"""An inverted index of the words in short references, or in sketches of long ones.

It needs no JAX, whose import would outlast a search.
A word stands for itself and its reverse complement, and counts once in a sequence.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cgrjax.align.kernels import compile_loop
from cgrjax.jobs.classify.matches import NUM_CANDIDATES
from cgrjax.sequences import Codes

K = 11
LONG_K = 16
MIN_SEARCH_WORDS = 64
SEARCH_BUDGET = 4096
"""A search reads the lists of a query's rarest words, until it has both that many words and this many entries."""

Array = NDArray[Any]


class Index(NamedTuple):
    ids: Array
    """[4**K]: each word's number from 1, and 0 for one that no reference holds."""
    weights: Array
    """By number. A rare word weighs more."""
    words: Array
    word_ends: Array
    """Reference r holds words[word_ends[r] : word_ends[r + 1]]."""
    holders: Array
    holder_ends: Array
    """Word w is in the references holders[holder_ends[w] : holder_ends[w + 1]]."""


def pack(sequences: Sequence[Array]) -> tuple[Array, Array]:
    """All the bases or words in one array, and the bounds [n + 1] of each sequence in it."""
    return np.concatenate(sequences), np.cumsum([0, *map(len, sequences)])


@compile_loop
def spell_words(codes: Codes, k: int) -> Array:
    """The unambiguous words in order, uint32, each as the lesser of its two strands' spellings. k is at most 16."""
    words, mask = np.empty(len(codes), np.uint32), (1 << 2 * k) - 1
    count = forward = backward = run = 0
    for code in codes:
        forward = (forward << 2 | code & 3) & mask
        backward = backward >> 2 | (3 - (code & 3)) << 2 * (k - 1)
        run = run + 1 if code < 4 else 0
        words[count] = min(forward, backward)
        count += run >= k
    return words[:count]


def hash_words(codes: Codes, share: float) -> Array:
    """A uint32 hash of each word of LONG_K bases, in order; only those in the lowest `share` of the range."""
    hashes = spell_words(codes, LONG_K) * np.uint32(0x9E3779B1) + np.uint32(0x7F4A7C15)
    hashes ^= hashes >> 16
    hashes *= np.uint32(0x85EBCA6B)
    return hashes[hashes <= share * (2**32 - 1)]


@compile_loop
def build_index(words: Array, ends: Array) -> Index:
    """Index packed words. To save memory, their numbers overwrite them."""
    n, most = len(ends) - 1, min(len(words), 4**K) + 1
    ids, last, counts = np.zeros(4**K, np.uint32), np.full(most, -1, np.int32), np.zeros(most, np.int32)
    word_ends, total, num_ids = np.zeros(n + 1, np.int64), 0, 1
    for reference in range(n):
        for word in words[ends[reference] : ends[reference + 1]]:
            if not ids[word]:
                ids[word], num_ids = num_ids, num_ids + 1
            number = ids[word]
            if last[number] != reference:
                last[number], words[total], total = reference, number, total + 1
                counts[number] += 1
        word_ends[reference + 1] = total
    holder_ends, holders = np.zeros(num_ids + 1, np.int64), np.empty(total, np.uint32)
    holder_ends[1:] = np.cumsum(counts[:num_ids])
    free = holder_ends.copy()
    for reference in range(n):
        for number in words[word_ends[reference] : word_ends[reference + 1]]:
            holders[free[number]] = reference
            free[number] += 1
    weights = np.log(1 + n / np.maximum(counts[:num_ids], 1)).astype(np.float32)
    return Index(ids, weights, words[:total], word_ends, holders, holder_ends)


@compile_loop
def search(index: Index, queries: Array, ends: Array, hidden: Array, groups: Array) -> tuple[Array, Array]:
    """The nearest references [n, NUM_CANDIDATES] to each query's packed words, -1 where they run out.

    A reference whose group in `groups` [references] is the query's in `hidden` [n] is passed over.
    Also the weight of the words that each two of them share [n, NUM_CANDIDATES + 1, ...], with the query last.
    A query's own weight counts each word as often as it occurs, so a simple repeat is close to nothing.
    """
    n, side = len(ends) - 1, NUM_CANDIDATES + 1
    found, shared = np.empty((n, NUM_CANDIDATES), np.int64), np.zeros((n, side, side), np.float32)
    # Scratch space, which each step leaves empty.
    scores, masks = np.zeros(len(index.word_ends) - 1, np.float32), np.zeros(len(index.weights), np.uint16)
    totals, seen = np.zeros(1 << side, np.float32), np.empty(len(masks), np.uint32)
    for query in range(n):
        words, count, own = index.ids[queries[ends[query] : ends[query + 1]]], 0, 0.0
        if hidden[query] >= 0:
            _forget_words(index, words, hidden[query], groups)
        for number in words:
            own += index.weights[number]
            if number and not masks[number]:
                words[count], masks[number], count = number, 1 << NUM_CANDIDATES, count + 1
        _shortlist(index, words[:count], hidden[query], groups, scores, found[query])
        _compare(index, words[:count], found[query], masks, totals, seen, shared[query])
        shared[query, -1, -1] = own
    return found, shared


@compile_loop
def _forget_words(index: Index, words: Array, hidden: int, groups: Array) -> None:
    """Give the number 0 to the words that only hidden references hold."""
    holders, ends = index.holders, index.holder_ends
    for place, number in enumerate(words):
        entry = ends[number]
        while entry < ends[number + 1] and groups[holders[entry]] == hidden:
            entry += 1
        if entry == ends[number + 1]:
            words[place] = 0


@compile_loop
def _shortlist(index: Index, words: Array, hidden: int, groups: Array, scores: Array, found: Array) -> None:
    """Fill `found` with the references that share most of the query's rarest words."""
    weights, holders, ends = index.weights, index.holders, index.holder_ends
    # A weight is the log of a rarity, so its whole part sorts the words well enough.
    num_words, num_entries = np.zeros(32, np.int64), np.zeros(32, np.int64)
    for number in words:
        num_words[int(weights[number])] += 1
        num_entries[int(weights[number])] += ends[number + 1] - ends[number]
    level, words_wanted, entries_wanted = 31, MIN_SEARCH_WORDS, SEARCH_BUDGET
    while level and (num_words[level] < words_wanted or num_entries[level] < entries_wanted):
        words_wanted, entries_wanted = words_wanted - num_words[level], entries_wanted - num_entries[level]
        level -= 1
    # Every rarer word is read, and of this level's words an even sample that makes up the rest.
    share = max(words_wanted / max(num_words[level], 1), entries_wanted / max(num_entries[level], 1))
    credit = 0.0
    for number in words:
        weight = weights[number]
        credit += 1 if int(weight) > level else min(share, 1) if int(weight) == level else 0
        if credit >= 1:
            credit -= 1
            for place in range(np.uint64(ends[number]), np.uint64(ends[number + 1])):
                scores[holders[place]] += weight
    best = np.zeros(len(found), np.float32)
    found[:] = -1
    for reference in range(len(scores)):
        score, place = scores[reference], len(found) - 1
        if score > best[place] and groups[reference] != hidden:
            while place and score > best[place - 1]:
                best[place], found[place], place = best[place - 1], found[place - 1], place - 1
            best[place], found[place] = score, reference
    scores[:] = 0


@partial(compile_loop, fastmath=True)
def _compare(index: Index, words: Array, found: Array, masks: Array, totals: Array, seen: Array, shared: Array) -> None:
    """Give each word a bit for each sequence that holds it, and add up the words with equal bits before pairing."""
    count, num_patterns, weights = np.uint64(len(words)), np.uint64(0), index.weights  # unsigned indices are faster
    for place, number in enumerate(words):
        seen[place] = number
    for place, reference in enumerate(found[found >= 0]):
        own, bit = index.words[index.word_ends[reference] : index.word_ends[reference + 1]], np.uint16(1 << place)
        for i in range(len(own)):
            number = own[i]
            if not masks[number]:
                seen[count], count = number, count + np.uint64(1)
            masks[number] |= bit
    for i in range(count):
        number = seen[i]
        pattern, masks[number] = masks[number], 0
        if not totals[pattern]:
            seen[num_patterns], num_patterns = pattern, num_patterns + np.uint64(1)
        totals[pattern] += weights[number]
    patterns = seen[:num_patterns]
    sums = totals[patterns]
    totals[patterns] = 0
    for i in range(len(shared)):
        for j in range(i + 1):
            both, total = np.uint32(1 << i | 1 << j), np.float32(0)
            for place in range(len(patterns)):
                total += sums[place] * np.float32(np.uint32(~patterns[place] & both) == 0)
            shared[i, j] = shared[j, i] = total

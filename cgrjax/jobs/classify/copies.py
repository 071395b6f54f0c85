"""Near copies and close relatives. One tells little new of another, so they are held out together."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import DisjointSet
from scipy.sparse.csgraph import connected_components

from cgrjax.arrays import Ints, slices
from cgrjax.jobs.classify.index import LONG_K, Array, hash_words
from cgrjax.maths.groups import count_subgroups, intersect
from cgrjax.runtime import progress
from cgrjax.sequences import Codes, merge_repeats

MOST_DIVERGENCE = 0.005
SHARE_OF_TYPICAL = 0.05
"""Copies differ by at most this share of what two references typically do, or an outbreak would be all copies."""
MOST_WORDS = 32_000
KEPT_IN_MEMORY = 512
NUM_BINS = 128
BIN_STARTS = np.arange(NUM_BINS, dtype=np.uint32) * (2**32 // NUM_BINS)
NUM_SORTS = 16
AGREEMENT_MARGIN = 0.13
"""Four standard deviations of the share of bins in which two copies agree."""
NUM_TYPICAL_PAIRS = 100
SKETCH_SIZE = 512
MIN_SHARED = 4
BLOCK_VALUES = 1 << 23


def group_copies(sequences: Sequence[Codes], classes: Ints) -> Ints:
    """The group [n] of each sequence, where a chain of near copies shares one.

    A class that lies wholly in one chain, as many species of barcodes do, would have nothing left to be tested
    against. Its members are rightly that alike, so in such a chain only exact repeats share a group.
    """
    distinct, repeats = merge_repeats(sequences)
    chains = _chain(distinct)[repeats]
    narrow = (count_subgroups(classes, chains) == 1) & (count_subgroups(classes, repeats) > 1)
    broken = np.isin(chains, chains[narrow[classes]])
    return intersect(chains, np.where(broken, repeats, 0))


def _chain(sequences: Sequence[Codes]) -> Ints:
    """Single linkage of near copies, among sequences in random order. The time is about linear in their number.

    Sorted by their MinHash signatures, copies come next to each other. Only such neighbours are compared in full.
    """
    share = min(MOST_WORDS / np.median([len(codes) for codes in sequences]), 1)
    rows = range(len(sequences))

    @lru_cache(KEPT_IN_MEMORY)
    def words(row: int) -> Array:
        return _distinct(hash_words(sequences[row], share))

    typical = np.median([_divergence(words(row), words(row - 1)) for row in rows[:NUM_TYPICAL_PAIRS]])
    limit = min(MOST_DIVERGENCE, SHARE_OF_TYPICAL * typical)
    chains = DisjointSet(rows)
    signatures = np.empty((len(rows), NUM_BINS), np.uint32)
    sizes = np.empty(len(rows))
    for row in progress("Finding copies", rows, unit=" sequences"):
        signatures[row] = _signature(words(row))
        sizes[row] = max(len(words(row)), 1)
    for first, second in progress("Comparing copies", _likely_pairs(signatures, sizes).tolist(), unit=" pairs"):
        if not chains.connected(first, second) and _divergence(words(first), words(second)) <= limit:
            chains.merge(first, second)
    return np.array([chains[row] for row in rows])


def _distinct(words: Array) -> Array:
    """As `np.unique`, which is many times slower on these."""
    words = np.sort(words)
    return np.concatenate([words[:1], words[1:][words[1:] != words[:-1]]])


def _signature(words: Array) -> Array:
    """[NUM_BINS]: the first of the sorted hashes after each of some even steps through their range."""
    return np.append(words, np.uint32(0))[words.searchsorted(BIN_STARTS)]


def _likely_pairs(signatures: Array, sizes: Array) -> Ints:
    """Pairs [m, 2] that are neighbours when sorted from one of several bins on, and agree in many bins.

    `sizes` [n] count the words. The more alike two are, the more bins must agree.
    """
    pairs = []
    for start in range(0, NUM_BINS, NUM_BINS // NUM_SORTS):
        turned = np.roll(signatures, start, axis=1)
        order = np.argsort(turned.view(f"V{turned[0].nbytes}")[:, 0], kind="stable")
        turned = turned[order]
        agreement = (turned[1:] == turned[:-1]).mean(axis=1)
        first, second = sizes[order[1:]], sizes[order[:-1]]
        shared = np.minimum(first, second) * (1 - MOST_DIVERGENCE) ** LONG_K
        needed = np.maximum(shared / (first + second - shared) - AGREEMENT_MARGIN, 1 / 3)
        pairs.append(np.c_[order[1:], order[:-1]][agreement > needed])
    return np.unique(np.sort(np.concatenate(pairs), axis=1), axis=0)


def _divergence(first: Array, second: Array) -> float:
    """The share of sites that differ, from the share of the shorter sequence's words that the other holds."""
    shared = len(np.intersect1d(first, second, assume_unique=True))
    return 1 - (shared / max(min(len(first), len(second)), 1)) ** (1 / LONG_K)


def group_by_identity(sequences: Sequence[Codes], identity: float, groups: Ints) -> Ints:
    """Join `groups` [n], so that any two sequences at `identity` or more share one.

    Identity is estimated without alignment: a share identity**LONG_K of the shorter one's words is in the other.
    """
    share = min(SKETCH_SIZE / np.median([len(codes) for codes in sequences]), 1)
    sketches = [np.unique(hash_words(codes, share)) for codes in sequences]
    sizes = np.array(list(map(len, sketches)))
    columns = np.unique(np.concatenate(sketches), return_inverse=True)[1]
    n = len(sequences)
    rows = np.repeat(np.arange(len(sizes)), sizes)
    words = sparse.csr_array((np.ones(len(rows), np.int32), (rows, columns)), (n, columns.max(initial=0) + 1))
    holders = words.T.tocsr()
    for part in slices(n, max(BLOCK_VALUES // n, 1)):
        shared = (words[part] @ holders).tocoo()
        first, second = shared.row + part.start, shared.col
        needed = np.maximum(identity**LONG_K * np.minimum(sizes[first], sizes[second]), MIN_SHARED)
        links = tuple(groups[side[shared.data >= needed]] for side in (first, second))
        graph = sparse.coo_array((np.ones(len(links[0]), bool), links), (n, n))
        groups = connected_components(graph, directed=False)[1][groups]
    return np.unique(groups, return_inverse=True)[1]

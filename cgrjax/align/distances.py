"""The distance between two sequences, which is all that the algorithms know of them.

    similarity = identical columns / max(columns of the best local alignment, overlap × the longer length)

A distance is 1 - similarity in whole steps of 1 / FAR, rounded up, so that thresholds compare exactly.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cgrjax.align.dna import align_dna
from cgrjax.align.kernels import kernel
from cgrjax.align.packing import DNA_K, PROTEIN_K, SLOTS, Hit, Packed, Scratch, make_scratch, pack
from cgrjax.align.protein import align_protein, blosum62
from cgrjax.arrays import in_threads, slices
from cgrjax.sequences import Codes

Rows = NDArray[np.int64]
"""Sequences, by their place in an aligner."""

FAR = 100_000
DISTANCE_BITS = FAR.bit_length()
MEMO_SLOTS_EACH, MAX_MEMO_BITS = 256, 25
WORD_SLACK = 3
"""A pair is aligned unless it shares fewer words than the weakest of links should, by this many standard deviations."""


def to_radius(identity: float) -> int:
    """The greatest distance that links two sequences.

    >>> to_radius(0.97)
    3000
    """
    return math.floor(FAR * (1 - identity) + 1e-6)


def widen(radius: int, share: float) -> int:
    """The radius of this share of the identity."""
    return FAR - round(share * (FAR - radius))


class Metric(NamedTuple):
    """What a kernel needs to measure a distance."""

    packed: Packed
    overlap: float
    scores: NDArray[np.int64]
    memo: NDArray[np.int64]
    """A hash table of distances. Each shares one number with its pair, so threads need no lock."""


class Aligner:
    """Measures distances among n sequences, remembers them, and counts the work."""

    def __init__(self, sequences: Sequence[Codes], *, protein: bool, overlap: float) -> None:
        self.packed = pack(sequences, protein)
        self.lengths = self.packed.lengths
        memo = np.zeros(1 << min((MEMO_SLOTS_EACH * len(self)).bit_length(), MAX_MEMO_BITS), np.int64)
        self.metric = Metric(self.packed, float(overlap), blosum62() if protein else np.zeros((1, 1), np.int64), memo)
        self.comparisons = 0
        """The pairs that an algorithm has asked about, before the word filter. The algorithms keep this count."""
        self._longest = int(self.lengths.max(initial=0))
        self._counts: list[NDArray[np.int64]] = []

    def __len__(self) -> int:
        return len(self.lengths)

    @property
    def alignments(self) -> int:
        """The pairs that have been aligned."""
        self._counts = [sum(self._counts, np.zeros(1, np.int64))]
        return int(self._counts[0][0])

    def scratch(self) -> Scratch:
        scratch = make_scratch(self.packed.protein, self._longest)
        self._counts.append(scratch.alignments)
        return scratch

    def distances(self, firsts: Rows, seconds: Rows, radius: int = FAR) -> NDArray[np.int64]:
        """One for each pair. It may read FAR for any pair beyond `radius`."""
        found = np.empty(len(firsts), np.int64)

        def fill(part: slice) -> None:
            _fill(self.metric, self.scratch(), firsts[part], seconds[part], radius, found[part])

        in_threads("Aligning", fill, slices(len(found), 64 if self.packed.protein else 2048))
        return found


@kernel
def _fill(metric: Metric, scratch: Scratch, firsts: Rows, seconds: Rows, radius: int, found: NDArray) -> None:
    for pair in range(len(found)):
        found[pair] = measure(metric, scratch, firsts[pair], seconds[pair], radius)


@kernel
def measure(metric: Metric, scratch: Scratch, a: int, b: int, radius: int) -> int:
    """The distance from a to b, or FAR if their lengths or their words show that it is beyond `radius`."""
    first, second, packed = min(a, b), max(a, b), metric.packed
    if a == b:
        return 0
    if not may_overlap(metric, a, b, radius):
        return FAR
    pair = first * len(packed.lengths) + second
    slot = (pair * 0x1E3779B97F4A7C15 >> 32) & (len(metric.memo) - 1)
    known = metric.memo[slot]
    if known >> DISTANCE_BITS == pair and radius == FAR:
        return known - (pair << DISTANCE_BITS)
    # The filter comes first, so that what the memo happens to hold changes no answer.
    num_seeds = find_seeds(packed, scratch, first, second)
    if num_seeds < max(least_shared(metric, a, radius), least_shared(metric, b, radius)):
        return FAR
    if known >> DISTANCE_BITS == pair:
        return known - (pair << DISTANCE_BITS)
    scratch.alignments[0] += 1
    longer = max(packed.lengths[a], packed.lengths[b])
    # No link has more differences than this, so most pairs are dismissed long before their alignment ends.
    patience = min(radius * longer // max(FAR - radius, 1) + 1, FAR)
    while True:
        found = align(metric, scratch, first, second, num_seeds, patience)
        columns = max(found.columns, metric.overlap * longer)
        distance = math.ceil(FAR * (columns - found.matches) / columns)
        if found.final or patience == FAR:
            metric.memo[slot] = (pair << DISTANCE_BITS) + distance
            return distance
        if distance > radius:
            return FAR
        num_seeds, patience = find_seeds(packed, scratch, first, second), FAR


@kernel
def align(metric: Metric, scratch: Scratch, first: int, second: int, num_seeds: int, patience: int) -> Hit:
    """Uses up the seeds that `find_seeds` has listed."""
    if metric.packed.protein:
        return align_protein(metric.packed, scratch, first, second, metric.scores)
    return align_dna(metric.packed, scratch, first, second, num_seeds, patience)


@kernel
def may_overlap(metric: Metric, a: int, b: int, radius: int) -> bool:
    lengths = metric.packed.lengths
    return FAR * min(lengths[a], lengths[b]) >= (FAR - radius) * metric.overlap * max(lengths[a], lengths[b])


@kernel
def least_shared(metric: Metric, row: int, radius: int) -> int:
    """How many of a sequence's words another must hold to be worth aligning."""
    packed = metric.packed
    survival = (1 - radius / FAR) ** (PROTEIN_K if packed.protein else DNA_K)
    expected = metric.overlap * survival * (packed.word_starts[row + 1] - packed.word_starts[row])
    return max(int(expected - WORD_SLACK * math.sqrt(expected)), 1 if radius < FAR else 0)


@kernel
def find_seeds(packed: Packed, scratch: Scratch, first: int, second: int) -> int:
    """List the words that two sequences share in `scratch.seeds`, and count them."""
    words, places, slots, seeds = packed.words, packed.places, scratch.slots, scratch.seeds
    start, size = packed.word_starts[first], packed.word_starts[first + 1] - packed.word_starts[first]
    for word in range(size):
        slots[words[np.uint64(start + word)] & (SLOTS - 1)] = word
    count, last = 0, packed.lengths[second] - DNA_K
    for word in range(packed.word_starts[second], packed.word_starts[second + 1] if size else 0):
        # A slot that an earlier sequence filled leads to a word that differs.
        other = np.uint64(start + min(slots[words[np.uint64(word)] & (SLOTS - 1)], size - 1))
        here, there = np.int64(places[other]), np.int64(places[np.uint64(word)])
        flipped, seed = (here ^ there) & 1, np.uint64(count)
        seeds[seed, 0], seeds[seed, 2] = here >> 1, flipped
        seeds[seed, 1] = (last - (there >> 1) if flipped else there >> 1) - (here >> 1)
        count += words[other] == words[np.uint64(word)]
    return count


class Path(NamedTuple):
    flipped: bool
    """Whether it is the member's reverse complement that aligns."""
    runs: list[tuple[int, str]]
    """(length, kind) along the centroid: M for pairs, I for letters of the centroid alone, D for the member's."""


def trace(aligner: Aligner, centroids: Rows, members: Rows) -> Iterator[Path]:
    """The local alignment of each pair, with whatever lies outside it as gaps."""
    scratch, lengths = aligner.scratch(), aligner.lengths.tolist()
    for centroid, member in zip(centroids.tolist(), members.tolist(), strict=True):
        if centroid == member:
            yield Path(False, [(lengths[member], "M")])
            continue
        found = align_pair(aligner.metric, scratch, centroid, member)
        steps, i, j = [(found.first_start, "I"), (found.second_start, "D")], found.first_start, found.second_start
        columns = found.columns
        for gap in sorted(scratch.gaps[: found.gaps].tolist()):
            position, only_centroid = divmod(gap, 2)
            steps += [(position - i, "M"), (1, "DI"[only_centroid])]
            columns, i, j = columns - (position - i) - 1, position + only_centroid, j + position - i + 1 - only_centroid
        steps += [(columns, "M"), (lengths[centroid] - i - columns, "I"), (lengths[member] - j - columns, "D")]
        yield Path(bool(found.flipped), _join_runs(steps))


@kernel
def align_pair(metric: Metric, scratch: Scratch, first: int, second: int) -> Hit:
    return align(metric, scratch, first, second, find_seeds(metric.packed, scratch, first, second), np.int64(FAR))


def _join_runs(steps: list[tuple[int, str]]) -> list[tuple[int, str]]:
    runs: list[tuple[int, str]] = []
    for length, kind in steps:
        if length:
            runs.append((length + (runs.pop()[0] if runs and runs[-1][1] == kind else 0), kind))
    return runs

"""The distance between two sequences, which is all that the algorithms of `otu` know of them.

Barcodes are aligned as a chain of local alignments. What lies between them counts as differences, and so does a
stretch at either end where both go on. A column with an ambiguous letter does not count.

    similarity = identical columns / max(identical columns + differences, overlap × the longer length)

For genomes, the similarity is the identity of `pairs.py` if enough of the shorter one is covered, and otherwise 0.
A distance is 1 - similarity in whole steps of 1 / FAR, rounded up, so that thresholds compare exactly.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from cgrjax.align.dna import align_dna, chain, find_seeds
from cgrjax.align.kernels import inlined, inner, kernel
from cgrjax.align.local import Workspace, compare_with_indexed, count_held, index_target, make_workspace
from cgrjax.align.packing import DNA_K, Hit, Packed, Scratch, make_scratch, pack, with_other_words
from cgrjax.align.pairs import SCALES, SLICE, Pairs, compare_pairs, scale_of, split_by_size
from cgrjax.align.protein import align_protein, blosum62
from cgrjax.align.words import MIXER
from cgrjax.arrays import in_threads, slices
from cgrjax.errors import DataError
from cgrjax.runtime import host_memory
from cgrjax.sequences import Codes, clean_lengths

Rows = NDArray[np.int64]
"""Sequences, by their place in an aligner."""
Part = TypeVar("Part")

FAR = 100_000
DISTANCE_BITS = FAR.bit_length()
WORD_SLACK = 3
"""A pair is aligned unless it shares fewer words than the weakest of links should, by this many standard deviations."""
GENOME_SLACK = 0.5
"""Genomes need only this share of those words, since their neighbouring words are kept or lost together."""
LONGEST_BARCODE = 32_000
MAX_LENGTH_RATIO = 4
"""A barcode is not aligned with a sequence of more than so many times LONGEST_BARCODE."""
DEFAULT_COVERAGE = 0.5
CLOSE = 0.95
"""From this identity and coverage up, the two aligners give nearly the same figures."""
BYTES_PER_BASE = 6
"""For genomes: as read, as sorted, on both strands, and their words."""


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
    """With the words that propose pairs."""
    seeds: Packed
    """With the words that alignments start from. They differ only where there are genomes."""
    bases: NDArray[np.int64]
    """[n]: the letters that count."""
    overlap: float
    chained: bool
    longest_barcode: int
    """Two sequences that are both longer are genomes."""
    coverage: float
    fewest_words: int
    """Of any genome."""
    scores: NDArray[np.int64] | None
    """For pairs of amino acids."""
    memo: NDArray[np.int64]
    """A hash table of distances. Each shares one number with its pair, so threads need no lock."""


class Aligner:
    """Measures distances among n sequences, remembers them, and counts the work.

    Args:
        coverage: if given, all DNA is measured as genomes are, and needs this share of the shorter one covered.
        chained: False takes the best local alignment alone, and an ambiguous letter as a difference.
            Models that were saved with that similarity need it. Proteins always have it.
    """

    def __init__(
        self,
        sequences: Sequence[Codes],
        *,
        protein: bool,
        overlap: float,
        coverage: float | None = None,
        chained: bool = True,
    ) -> None:
        self.sequences = sequences
        self._alike = partial(Aligner, protein=protein, overlap=overlap, coverage=coverage, chained=chained)
        self.lengths = np.array([len(codes) for codes in sequences], np.int64)
        longest = int(self.lengths.max(initial=0))
        chained = chained and not protein
        longest_barcode = longest if not chained else LONGEST_BARCODE if coverage is None else 0
        self.genomes = self.lengths > longest_barcode
        """[n]: a pair is measured as genomes are if this holds for both."""
        self.packed, seeds = _pack_genomes(sequences) if self.genomes.any() else [pack(sequences, protein)] * 2
        words = np.diff(self.packed.word_starts)
        self.metric = Metric(
            self.packed,
            seeds,
            clean_lengths(sequences).astype(np.int64) if chained else self.lengths,
            float(overlap),
            chained,
            longest_barcode,
            DEFAULT_COVERAGE if coverage is None else float(coverage),
            int(words[self.genomes].min(initial=FAR)),
            blosum62() if protein else None,
            np.zeros(_memo_size(len(self)), np.int64),
        )
        self.comparisons = 0
        """The pairs that an algorithm has asked about, before the word filter. The algorithms keep this count."""
        self._longest = min(longest, MAX_LENGTH_RATIO * longest_barcode)
        self._counts: list[NDArray[np.int64]] = []

    def __len__(self) -> int:
        return len(self.lengths)

    def take(self, rows: Rows) -> "Aligner":
        """A new one, of these sequences alone."""
        return self._alike([self.sequences[row] for row in rows.tolist()])

    @property
    def alignments(self) -> int:
        """The pairs that have been aligned."""
        self._counts = [sum(self._counts, np.zeros(1, np.int64))]
        return int(self._counts[0][0])

    def scratch(self) -> Scratch:
        space = make_workspace(self.packed, self.metric.seeds) if self.genomes.any() else None
        scratch = make_scratch(self.packed.protein, self._longest, space)
        self._counts.append(scratch.alignments)
        return scratch

    def distances(self, firsts: Rows, seconds: Rows, radius: int = FAR) -> NDArray[np.int64]:
        """One for each pair. It may read FAR for any pair beyond `radius`."""
        found = np.empty(len(firsts), np.int64)

        def fill(part: slice) -> None:
            _fill(self.metric, self.scratch(), firsts[part], seconds[part], radius, found[part])

        size = 64 if self.packed.protein else min(4 * SLICE // int(self.lengths.max(initial=1)) + 1, 2048)
        in_threads("Aligning", fill, slices(len(found), size))
        return found

    def identities(self, firsts: Rows, seconds: Rows) -> Pairs:
        """The plain identity of each pair over its aligned part, and the coverages, as `compare_pairs` gives them.

        The aligner of barcodes is quicker, and agrees where it finds a close alignment of all of the shorter one.
        """
        figures = np.full((3, len(firsts)), np.nan)
        short = self.are_barcodes(firsts, seconds)
        if short.any():
            a, b = firsts[short], seconds[short]
            counts = np.concatenate(_align_barcodes(self, a, b, lambda counts, *_: counts)).T
            columns = np.where(counts[0] > 0, counts[1], np.nan)
            bases = self.metric.bases.clip(1)
            figures[:, short] = np.minimum([counts[0] / columns, counts[2] / bases[a], counts[3] / bases[b]], 1)
        doubtful = ~((figures[0] >= CLOSE) & (figures[1:].max(axis=0) >= CLOSE))
        if doubtful.any() and not self.packed.protein:
            pairs = compare_pairs(self.sequences, self.sequences, firsts[doubtful], seconds[doubtful])
            figures[:, doubtful] = pairs[2:]
        return Pairs(firsts, seconds, *figures)

    def are_barcodes(self, firsts: Rows, seconds: Rows) -> NDArray[np.bool_]:
        """Whether each pair is aligned as barcodes are."""
        fit = np.maximum(self.lengths[firsts], self.lengths[seconds]) <= self._longest
        return fit & ~(self.genomes[firsts] & self.genomes[seconds])


def _memo_size(num_sequences: int) -> int:
    """256 to 512 slots for each of a few sequences, and 16 to 32 for each of very many."""
    return 1 << max(min(256 * num_sequences, 1 << 20), 16 * num_sequences).bit_length()


def _pack_genomes(sequences: Sequence[Codes]) -> tuple[Packed, Packed]:
    """With the words for proposing pairs, and with those for seeds."""
    lengths = [len(codes) for codes in sequences]
    if BYTES_PER_BASE * sum(lengths) > host_memory():
        raise DataError(f"{sum(lengths):,} bases are too many for this machine's memory; split the input")
    shortest, longest = (SCALES[scale_of(length)] for length in (min(lengths), max(lengths)))
    seeds = pack(sequences, False, max(longest.seed_k, DNA_K), shortest.seed_thinning)
    return with_other_words(seeds, longest.search_k, shortest.search_thinning), seeds


@kernel
def _fill(metric: Metric, scratch: Scratch, firsts: Rows, seconds: Rows, radius: int, found: NDArray) -> None:
    for pair in range(len(found)):
        found[pair] = measure(metric, scratch, firsts[pair], seconds[pair], radius)


@inner
def measure(metric: Metric, scratch: Scratch, a: int, b: int, radius: int) -> int:
    """The distance from a to b, or FAR if their lengths or their words show that it is beyond `radius`."""
    first, second, seeds = min(a, b), max(a, b), metric.seeds
    if a == b:
        return 0
    if not may_overlap(metric, a, b, radius):
        return FAR
    pair = first * len(seeds.lengths) + second
    slot = (pair * MIXER >> 32) & (len(metric.memo) - 1)
    known = metric.memo[slot]
    if known >> DISTANCE_BITS == pair and radius == FAR:
        return known - (pair << DISTANCE_BITS)
    # The filter comes first, so that what the memo happens to hold changes no answer.
    genomes, num_seeds = are_genomes(metric, a, b), 0
    if genomes:
        if not _share_enough(scratch.space, metric, first, second, radius):
            return FAR
    else:
        num_seeds = find_seeds(seeds, scratch, first, second)
        if num_seeds < _least_of(seeds, max(_count_words(seeds, a), _count_words(seeds, b)), metric.overlap, radius):
            return FAR
    if known >> DISTANCE_BITS == pair:
        return known - (pair << DISTANCE_BITS)
    scratch.alignments[0] += 1
    if genomes:
        distance, final = _measure_genomes(scratch.space, metric, first, second), True
    else:
        distance, final = _measure_barcodes(metric, scratch, first, second, num_seeds, radius)
    if final:
        metric.memo[slot] = (pair << DISTANCE_BITS) + distance
    return distance


@inlined
def _measure_barcodes(
    metric: Metric, scratch: Scratch, first: int, second: int, num_seeds: int, radius: int
) -> tuple[int, bool]:
    """The distance and True; or FAR and False, for a pair that was dismissed as beyond `radius`."""
    longer = max(metric.bases[first], metric.bases[second])
    # No link has more differences than this, so most pairs are dismissed long before their alignment ends.
    patience = min(radius * longer // max(FAR - radius, 1) + 1 + _count_unclear(metric, first, second), FAR)
    while True:
        found = align(metric, scratch, first, second, num_seeds, patience)
        columns = max(found.counted, metric.overlap * longer, 1)
        distance = math.ceil(FAR * (columns - found.matches) / columns)
        if found.final or patience == FAR:
            return distance, True
        if distance > radius:
            return FAR, False
        num_seeds, patience = find_seeds(metric.seeds, scratch, first, second), FAR


@inner
def _share_enough(space: Workspace | None, metric: Metric, first: int, second: int, radius: int) -> bool:
    if space is None:  # known when compiling, so barcodes do not wait for the aligner of genomes to compile
        return False
    index_target(metric.packed, space, second)
    words = min(_count_words(metric.packed, first), _count_words(metric.packed, second))
    least = _least_of(metric.packed, words, GENOME_SLACK * metric.coverage, radius)
    return count_held(metric.packed, space, first, second) >= least


@inner
def _measure_genomes(space: Workspace | None, metric: Metric, first: int, second: int) -> int:
    if space is None:
        return FAR
    shorter, longer = (first, second) if metric.bases[first] <= metric.bases[second] else (second, first)
    index_target(metric.seeds, space, longer)
    matches, columns, aligned, _ = compare_with_indexed(metric.seeds, space, shorter, longer)
    if not matches or aligned < metric.coverage * metric.bases[shorter]:
        return FAR
    return math.ceil(FAR * (columns - matches) / columns)


@inlined
def align(metric: Metric, scratch: Scratch, first: int, second: int, num_seeds: int, patience: int) -> Hit:
    """Uses up the seeds that `find_seeds` has listed."""
    if metric.seeds.protein:
        return align_protein(metric.seeds, scratch, first, second, metric.scores)
    walled = _count_unclear(metric, first, second) > 0
    found = align_dna(metric.seeds, scratch, first, second, num_seeds, patience, walled)
    return chain(metric.seeds, scratch, first, second, found, patience, walled) if metric.chained else found


@inner
def are_genomes(metric: Metric, a: int, b: int) -> bool:
    return min(metric.packed.lengths[a], metric.packed.lengths[b]) > metric.longest_barcode


@inner
def may_overlap(metric: Metric, a: int, b: int, radius: int) -> bool:
    if are_genomes(metric, a, b):
        return True
    if max(metric.packed.lengths[a], metric.packed.lengths[b]) > MAX_LENGTH_RATIO * metric.longest_barcode:
        return False
    bases = metric.bases
    return FAR * min(bases[a], bases[b]) >= (FAR - radius) * metric.overlap * max(bases[a], bases[b])


@inner
def least_shared(metric: Metric, row: int, radius: int) -> int:
    """How many of a sequence's words another must hold to be worth aligning."""
    words = _count_words(metric.packed, row)
    if are_genomes(metric, row, row):
        share = GENOME_SLACK * min(metric.coverage, metric.overlap)
        return _least_of(metric.packed, metric.fewest_words, share, radius)
    return _least_of(metric.packed, words, metric.overlap, radius)


@inner
def _least_of(packed: Packed, words: int, share: float, radius: int) -> int:
    """Of so many words, the fewest that a link within `radius` keeps, if it aligns this share of them."""
    expected = share * (1 - radius / FAR) ** packed.k * words
    return max(int(expected - WORD_SLACK * math.sqrt(expected)), 1 if radius < FAR else 0)


@inner
def _count_words(packed: Packed, row: int) -> int:
    return packed.word_starts[row + 1] - packed.word_starts[row]


@inner
def _count_unclear(metric: Metric, a: int, b: int) -> int:
    """The letters of the two that do not count."""
    return metric.packed.lengths[a] - metric.bases[a] + metric.packed.lengths[b] - metric.bases[b]


OUTLINE = 6
"""Numbers that give an alignment, beside its gaps: both lengths, both starts, the strand and the columns."""


class Path(NamedTuple):
    flipped: bool
    """Whether it is the member's reverse complement that aligns."""
    runs: tuple[tuple[int, str], ...]
    """(length, kind) along the centroid: M for pairs, I for letters of the centroid alone, D for the member's."""


def trace(aligner: Aligner, centroids: Rows, members: Rows) -> list[Path]:
    """The alignment of each pair, with whatever lies outside it as gaps. Two genomes get no runs."""
    to_path = cache(_to_path)  # most reads have no gap, and so share a path

    def spell(counts: NDArray, outlines: NDArray, ends: NDArray) -> list[Path]:
        numbers = tuple(outlines[: ends[-1]].tolist())
        return [to_path(numbers[start:end]) for start, end in pairwise(ends.tolist())]

    short = aligner.are_barcodes(centroids, members)
    paths = (path for part in _align_barcodes(aligner, centroids[short], members[short], spell) for path in part)
    return [next(paths) if is_short else Path(False, ()) for is_short in short.tolist()]


def _align_barcodes(aligner: Aligner, firsts: Rows, seconds: Rows, read: Callable[..., Part]) -> list[Part]:
    """What `read(counts, outlines, ends)` makes of each part of the pairs."""
    sizes = aligner.lengths[firsts] + aligner.lengths[seconds] + OUTLINE

    def fill(part: slice) -> Part:
        counts = np.empty((len(sizes[part]), 4), np.int64)
        outlines, ends = np.empty(sizes[part].sum(), np.int32), np.zeros(len(counts) + 1, np.int64)
        _outline(aligner.metric, aligner.scratch(), firsts[part], seconds[part], counts, outlines, ends)
        return read(counts, outlines, ends)

    return in_threads("Aligning", fill, split_by_size(sizes, SLICE // 4)) if len(sizes) else []


@kernel
def _outline(
    metric: Metric, scratch: Scratch, firsts: Rows, seconds: Rows, counts: NDArray, outlines: NDArray, ends: NDArray
) -> None:
    """For each pair, its matches and totals in `counts`; and OUTLINE numbers and its gaps, up to `ends[pair + 1]`."""
    lengths = metric.seeds.lengths
    for pair in range(len(firsts)):
        first, second, at = firsts[pair], seconds[pair], ends[pair]
        found = align(metric, scratch, first, second, find_seeds(metric.seeds, scratch, first, second), FAR)
        counts[pair, 0] = found.matches
        counts[pair, 1], counts[pair, 2], counts[pair, 3] = found.totals
        outlines[at], outlines[at + 1] = lengths[first], lengths[second]
        outlines[at + 2], outlines[at + 3] = found.box.i, found.box.j
        outlines[at + 4] = found.flipped
        outlines[at + 5] = found.columns
        for gap in range(found.gaps):
            outlines[at + OUTLINE + gap] = scratch.gaps[gap]
        ends[pair + 1] = at + OUTLINE + found.gaps


def _to_path(outline: tuple[int, ...]) -> Path:
    centroid_length, member_length, i, j, flipped, columns, *gaps = outline
    steps = [(i, "I"), (j, "D")]
    for gap in sorted(gaps):
        position, only_centroid = divmod(gap, 2)
        paired = position - i
        steps += [(paired, "M"), (1, "DI"[only_centroid])]
        columns -= paired + 1
        i += paired + only_centroid
        j += paired + 1 - only_centroid
    steps += [(columns, "M"), (centroid_length - i - columns, "I"), (member_length - j - columns, "D")]
    return Path(bool(flipped), tuple(_join_runs(steps)))


def _join_runs(steps: list[tuple[int, str]]) -> list[tuple[int, str]]:
    runs: list[tuple[int, str]] = []
    for length, kind in steps:
        if length:
            runs.append((length + (runs.pop()[0] if runs and runs[-1][1] == kind else 0), kind))
    return runs

"""Which reference a sequence resembles, and how closely, estimated with NumPy alone.

The aligner is more exact, but loading Numba takes longer than all of this on a few thousand virus genomes.
Sequences are handled as rows of a padded array, and no row's result depends on the others.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cgrjax.arrays import Floats, Ints, in_threads, slices
from cgrjax.sequences import PAD, Codes

Bools = NDArray[np.bool_]
Words = NDArray[np.uint32]

BATCH_BASES = 1 << 17
"""So many stay in the processor's cache."""
PART = 1 << 20
"""The bases that a thread takes at a time."""
LONG = 1 << 17
"""Past this length, words of 12 letters match by chance, and 16 are used."""
MARGIN = 32
"""Padding after the longest row: more than a word spans."""
SCRAMBLE = np.uint32(0x9E3779B1)

BLOCK = 8
"""Bases that are compared at once. Each block may anchor the query with the word that starts there."""
LOWEST_BITS = np.uint64(0x0101010101010101)
MAX_SHIFT, MAX_GAP = 48, 600
"""Neighbouring anchors are linked if no longer indel, and no more bases, lie between them."""
MOST_DIFFERENCES = 4
"""In a block. One with more is mostly shifted by an indel that the anchors missed."""
SIMILAR = 0.62
"""Past the anchors, a block counts as aligned if this share of it and its neighbours agrees."""
SAMPLE_STRETCHES, SAMPLE_LENGTH = 64, 1024
"""What is compared of a longer query."""

SKETCH_WORDS, FINE_SKETCH_WORDS = 512, 2048
"""Of a sequence of the references' usual length. Each word has about 32 buckets to itself."""
WINDOWS = 16


class Comparison(NamedTuple):
    """Where each of n queries differs from its target."""

    differs: Bools
    """[n, width]"""
    compared: Bools
    """[n, width]: False where either base is ambiguous, or past the target's ends."""
    aligned: Bools
    """[n, width]: those of the compared bases that lie between linked anchors, or are similar enough."""
    deleted: Ints
    """[n]: bases of the target that the aligned part skips."""


def estimate_identity(queries: Sequence[Codes], targets: Sequence[Codes]) -> tuple[Floats, Floats]:
    """The identity [n] of each query with its target, or NaN, and the share [n] of the query that aligns."""
    identity, coverage = np.full(len(queries), np.nan), np.zeros(len(queries))

    def estimate(part: slice) -> None:
        equal = np.array(
            [
                len(a) == len(b) and a.tobytes() == b.tobytes()
                for a, b in zip(queries[part], targets[part], strict=True)
            ],
            bool,
        )
        identity[part][equal] = coverage[part][equal] = 1
        others = part.start + np.flatnonzero(~equal)
        samples = [_sample(queries[row]) for row in others]
        for rows, (differs, _, aligned, deleted) in compare(samples, [targets[row] for row in others]):
            bases = _count(aligned).sum(axis=1)
            differences = _count(differs & aligned).clip(max=MOST_DIFFERENCES).sum(axis=1)
            with np.errstate(invalid="ignore"):
                identity[others[rows]] = (bases - differences) / (bases + deleted)
            coverage[others[rows]] = bases / np.maximum([np.count_nonzero(samples[row] < 4) for row in rows], 1)

    in_threads("Comparing", estimate, parts_of(targets))
    return identity, coverage


def parts_of(sequences: Sequence[Codes], times: int = 1) -> list[slice]:
    """Slices of about `PART` bases, if each is read so many times."""
    return slices(len(sequences), max(PART * len(sequences) // max(times * sum(map(len, sequences)), 1), 1))


def compare(queries: Sequence[Codes], targets: Sequence[Codes]) -> Iterator[tuple[Ints, Comparison]]:
    """Some of the pairs at a time, with their rows. Either strand and any order of parts will do.

    Shared words anchor a query, and each block of it is compared with the target as the anchor before or after it
    says, whichever fits better.
    """
    sizes = [max(len(query), len(target)) for query, target in zip(queries, targets, strict=True)]
    kinds = [2 * len(query).bit_length() + (len(target) > LONG) for query, target in zip(queries, targets, strict=True)]
    for rows in batches(sizes, kinds):
        query_rows, target_rows = _as_rows([queries[row] for row in rows]), _as_rows([targets[row] for row in rows])
        bits, long = divmod(kinds[rows[0]], 2)
        yield rows, _follow_anchors(query_rows, target_rows, *_find_anchors(query_rows, target_rows, bits, long))


def _sample(codes: Codes) -> Codes:
    if len(codes) <= SAMPLE_STRETCHES * SAMPLE_LENGTH:
        return codes
    return codes[: len(codes) - len(codes) % SAMPLE_STRETCHES].reshape(SAMPLE_STRETCHES, -1)[:, :SAMPLE_LENGTH].ravel()


def batches(sizes: Sequence[int], kinds: Sequence[int] | None = None) -> Iterator[Ints]:
    """Rows of one kind and of like size, about `BATCH_BASES` at a time."""
    kinds = kinds or [0] * len(sizes)
    order, start = np.lexsort((np.negative(sizes), kinds)), 0
    sorted_kinds = np.array(kinds)[order]
    while start < len(order):
        room = max(BATCH_BASES // (sizes[order[start]] + MARGIN), 1)
        stop = min(start + room, int(np.searchsorted(sorted_kinds, sorted_kinds[start], side="right")))
        yield order[start:stop]
        start = stop


def _as_rows(sequences: Sequence[Codes]) -> Codes:
    """[n, width], padded to whole blocks."""
    width = max(map(len, sequences)) // BLOCK * BLOCK + BLOCK + MARGIN
    padded = b"".join(codes.tobytes().ljust(width, bytes([PAD])) for codes in sequences)
    return np.frombuffer(padded, np.uint8).reshape(len(sequences), width)


def _mirror(rows: Codes) -> Codes:
    """Reverse complements. An ambiguous base stays ambiguous."""
    return (rows.view(np.uint64)[:, ::-1] ^ 3 * LOWEST_BITS).byteswap().view(np.uint8)


def _span(long: int) -> int:
    return 23 if long else 17


def _words(rows: Codes, long: int, starts: slice = slice(None)) -> tuple[Words, Bools]:
    """The scrambled word at each start, and whether it is unambiguous. Both are [n, starts].

    A word skips every third base, where coding DNA changes fastest.
    """
    pairs = rows[:, :-1] * np.uint8(4) + rows[:, 1:]
    fours = pairs[:, :-3] * np.uint8(16) + pairs[:, 3:]
    highest = rows[:, :-4] | rows[:, 1:-3] | rows[:, 3:-1] | rows[:, 4:]
    width = rows.shape[1] - _span(long) + 1
    words, letters = fours[:, :width][:, starts].astype(np.uint32), highest[:, :width][:, starts]
    for offset in range(6, _span(long), 6):
        words <<= 8
        words |= fours[:, offset : offset + width][:, starts]
        letters = letters | highest[:, offset : offset + width][:, starts]
    words += 1
    words *= SCRAMBLE
    return words, letters < 4


def _find_anchors(queries: Codes, targets: Codes, bits: int, long: int) -> tuple[Ints, Ints]:
    """The blocks whose word their target has, numbered through all rows, and the diagonal of each.

    A diagonal leads from a place in the query to one in the target, which is followed by its reverse complement.
    """
    count, width = queries.shape
    forward, clean = _words(queries, long, slice(None, None, BLOCK))
    backward = _words(_mirror(queries), long, slice(None, None, -BLOCK))[0]
    words, num_words = np.hstack([forward, backward]), forward.shape[1]
    # A hash table for each row. An entry is a word's column in `words`, counted from 1.
    table = np.zeros(count << bits, np.min_scalar_type(2 * num_words))
    tables = np.arange(count, dtype=np.uint32)[:, None] << bits
    usable = np.hstack([clean, clean])
    entries = np.broadcast_to(np.arange(1, 2 * num_words + 1, dtype=table.dtype), words.shape)
    table[(tables + (words >> 32 - bits))[usable].astype(np.intp)] = entries[usable]

    wanted, usable = _words(targets, long)
    entries = table.take(tables + (wanted >> 32 - bits))
    hits = np.flatnonzero((entries > 0) & usable)
    columns = hits // wanted.shape[1] * words.shape[1] + entries.take(hits) - 1
    same = np.flatnonzero(words.take(columns) == wanted.take(hits))
    matched = np.full(words.shape, -1)
    matched.put(columns.take(same), hits.take(same))

    ahead, behind = matched[:, :num_words], matched[:, num_words:]
    row_starts = np.arange(count)[:, None] * wanted.shape[1]
    places = np.where(ahead >= 0, ahead - row_starts, 2 * targets.shape[1] - _span(long) - (behind - row_starts))
    anchored = (ahead >= 0) | (behind >= 0)
    blocks = np.arange(count)[:, None] * (width // BLOCK) + np.arange(num_words)
    return blocks[anchored], (places - BLOCK * np.arange(num_words))[anchored]


def _follow_anchors(queries: Codes, targets: Codes, blocks: Ints, diagonals: Ints) -> Comparison:
    count, num_blocks = len(queries), queries.shape[1] // BLOCK

    def link(blocks: Ints, diagonals: Ints) -> Bools:
        """[anchors + 1]: whether each goes on from the one before."""
        close = (np.abs(np.diff(diagonals)) <= MAX_SHIFT) & (np.diff(blocks) <= MAX_GAP // BLOCK)
        return np.concatenate([[False], close & (np.diff(blocks // num_blocks) == 0), [False]])[: len(blocks) + 1]

    links = link(blocks, diagonals)
    confirmed = links[:-1] | links[1:]  # a lone anchor is chance
    blocks, diagonals = blocks[confirmed], diagonals[confirmed]
    links, owners = link(blocks, diagonals), blocks // num_blocks

    both_strands = np.hstack([targets, _mirror(targets)])
    target_blocks: NDArray[np.uint64] = np.ndarray(both_strands.size - BLOCK + 1, np.uint64, both_strands, strides=1)
    width, query_blocks = both_strands.shape[1], queries.view(np.uint64)
    runs = np.diff(blocks, prepend=0, append=count * num_blocks)
    row_starts = np.arange(count)[:, None] * width

    def along(starts: Ints) -> tuple[NDArray[np.uint64], NDArray[np.uint64]]:
        """A flag for each base that agrees, and one for each that was compared, if each run follows its start."""
        places = np.repeat(starts, runs).reshape(count, -1) + BLOCK * np.arange(num_blocks)
        inside = (places >= row_starts) & (places <= row_starts + width - BLOCK)
        others = target_blocks[np.where(inside, places, targets.shape[1] - BLOCK)]  # else padding
        clean = ((query_blocks | others).view(np.uint8) < 4).view(np.uint64)
        return clean & (queries == others.view(np.uint8)).view(np.uint64), clean

    starts, nowhere = owners * width + diagonals, [-2 * width - queries.shape[1]]
    before, after = along(np.concatenate([nowhere, starts])), along(np.concatenate([starts, nowhere]))
    better = np.bitwise_count(after[0]) > np.bitwise_count(before[0])
    agrees, clean = np.where(better, after[0], before[0]), np.where(better, after[1], before[1])
    similar = _with_neighbours(agrees) > SIMILAR * _with_neighbours(clean).clip(2 * BLOCK)
    aligned = clean * (np.repeat(links, runs).reshape(count, -1) | similar)
    skipped = (np.diff(diagonals, prepend=0) - 1).clip(0) * links[:-1]
    deleted = np.bincount(owners, skipped, count).astype(np.intp)
    return Comparison((clean & ~agrees).view(np.bool_), clean.view(np.bool_), aligned.view(np.bool_), deleted)


def _with_neighbours(flags: NDArray[np.uint64]) -> NDArray[np.uint8]:
    counts = np.bitwise_count(flags)
    sums = counts.copy()
    sums[:, 1:] += counts[:, :-1]
    sums[:, :-1] += counts[:, 1:]
    return sums


def _count(flags: Bools) -> NDArray[np.uint8]:
    """[n, blocks] from [n, width]."""
    return np.bitwise_count(flags.view(np.uint64))


class Sketches:
    """Which of P references hold each of a sample of words. Its content decides whether a word is sampled."""

    def __init__(self, references: Sequence[Codes], *, fine: bool = False) -> None:
        """A `fine` sketch takes more words of long sequences, to tell distant relatives apart."""
        length = np.quantile([len(codes) for codes in references], 0.9)
        self.long = int(length > LONG)
        self.letters = 16 if self.long else 12
        words = int(np.clip(length / 8, SKETCH_WORDS, FINE_SKETCH_WORDS if fine else SKETCH_WORDS))
        self.limit = int((2**32 - 1) * min(words / max(length, 1), 1))
        self.bits = (32 * words - 1).bit_length()
        self.holders = np.zeros(((1 << self.bits) + 1, len(references)), np.uint8)
        """[buckets + 1, P]: 1 if the reference has a word in the bucket. The last row is for padding."""

        def add(part: slice) -> None:
            for rows, owners, buckets in self._sample_words(references[part]):
                self.holders[buckets, part.start + rows[owners]] = 1

        in_threads("Indexing", add, parts_of(references))
        self.chance = self.holders.sum(axis=0, dtype=np.uint16) / np.float32(len(self.holders))
        """[P]: the share of any words that a reference seems to hold."""

    def _sample_words(self, sequences: Sequence[Codes]) -> Iterator[tuple[Ints, Ints, Words]]:
        """Some rows at a time; and for each of their sampled words in order, its place among them and its bucket."""
        for rows in batches([len(codes) for codes in sequences]):
            padded = _as_rows([sequences[row] for row in rows])
            words, clean = _words(padded, self.long)
            words += _words(_mirror(padded), self.long)[0][:, ::-1]  # one value for both strands
            words ^= words >> 15
            words *= SCRAMBLE
            sampled = np.flatnonzero((words <= self.limit) & clean)
            yield rows, sampled // words.shape[1], words.take(sampled) * SCRAMBLE >> 32 - self.bits

    def shared(self, queries: Sequence[Codes]) -> Iterator[tuple[Ints, NDArray[np.uint8], Ints]]:
        """Some rows at a time, with the words [n, WINDOWS, P] that each window shares, of how many [n, WINDOWS]."""
        for rows, owners, buckets in self._sample_words(queries):
            totals = np.bincount(owners, minlength=len(rows))
            ranks = np.arange(len(owners)) - (np.cumsum(totals) - totals)[owners]
            windows, slots = np.divmod(ranks * WINDOWS, totals[owners])
            slots //= WINDOWS
            depth = min(int(slots.max(initial=0)) + 1, 255)
            kept = slots < depth
            padded = np.full((depth, len(rows), WINDOWS), -1)
            padded[slots[kept], owners[kept], windows[kept]] = buckets[kept]
            for part in slices(len(rows), max(BATCH_BASES // (WINDOWS * self.holders.shape[1]), 1)):
                counts = self.holders.take(padded[0, part], axis=0)
                for layer in padded[1:, part]:
                    counts += self.holders.take(layer, axis=0)
                yield rows[part], counts, (padded[:, part] >= 0).sum(axis=0)

    def nearest(self, queries: Sequence[Codes], selves: Ints | None = None) -> Ints:
        """[n]: the reference that shares most words with each query, other than the query's own [n], or -1."""
        nearest = np.zeros(len(queries), np.intp)

        def search(part: slice) -> None:
            for rows, counts, sizes in self.shared(queries[part]):
                missed = sizes.sum(axis=1, dtype=np.float32)[:, None] - counts.sum(axis=1, dtype=np.uint16)
                missed /= 1 - self.chance
                if selves is not None:
                    missed[selves[part][rows, None] == np.arange(missed.shape[1])] = np.inf
                nearest[part][rows] = np.where(np.isfinite(missed.min(axis=1)), missed.argmin(axis=1), -1)

        in_threads("Searching", search, parts_of(queries))
        return nearest

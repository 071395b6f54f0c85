"""Which reference a sequence resembles, and how closely, estimated with NumPy alone.

The aligner is more exact, but it needs Numba, and compiling it takes longer than a whole run of `cluster` on a few
thousand virus genomes. Here many sequences go through each array operation, and no result depends on the others.
"""

from collections.abc import Iterator, Sequence
from math import ceil
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from cgrjax.arrays import Floats, Ints, in_threads, slices
from cgrjax.sequences import PAD, Codes

Bools = NDArray[np.bool_]
Flags = NDArray[np.uint64]
"""A block's eight booleans, read as one number."""

BATCH_BASES = 1 << 18
"""So many stay in the processor's cache."""
PART = 1 << 20
"""The bases that a thread takes at a time."""
LONG = 1 << 17
"""Past this length, words of 12 letters match by chance, and 16 are used."""
MARGIN = 32
"""Padding after a sequence: more than a word spans."""
QUARTET_STEP = 6
"""A word is three or four quartets of letters, each of the pattern 11011, that start so far apart."""
QUARTET_WEIGHTS = np.array([59, 151, 109, 203], np.uint8)
SCRAMBLE = np.uint32(0x9E3779B1)

BLOCK = 8
"""Bases that are compared at once."""
COMPLEMENT = np.uint64(0x0303030303030303)
ANCHOR_SHARE, SHORT_ANCHOR_SHARE, SHORT = 1 / 8, 1 / 3, 1024
"""The share of the words that may anchor a query; and of those of a short one, which has few."""
LONG_STEP = 37
"""A target past `LONG` gives a word at every so many bases."""
MAX_SHIFT, MAX_GAP = 48, 600
"""Neighbouring anchors are linked if no longer indel, and no more bases, lie between them."""
MOST_DIFFERENCES = 4
"""In a block. One with more is mostly shifted by an indel that the anchors missed."""
SIMILAR = 0.62
"""Past the anchors, a block counts as aligned if this share of it and its neighbours agrees."""
SAMPLE_STRETCHES, SAMPLE_LENGTH = 64, 1024
"""What is compared of a longer query."""

SKETCH_WORDS, FINE_SKETCH_WORDS = 512, 1024
"""Of a sequence of the references' usual length."""
BUCKET_BITS = 14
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
    identity, coverage = np.ones((2, len(queries)))

    def estimate(part: slice) -> None:
        pairs = enumerate(zip(queries[part], targets[part], strict=True), part.start)
        unequal = np.array([row for row, (query, target) in pairs if not _equal(query, target)], np.intp)
        samples = [_sample(queries[row]) for row in unequal]
        for rows, (differs, _, aligned, deleted) in compare(samples, [targets[row] for row in unequal]):
            bases = _count(aligned).sum(axis=1, dtype=np.intp)
            differences = _count(differs & aligned).clip(max=MOST_DIFFERENCES).sum(axis=1, dtype=np.intp)
            with np.errstate(invalid="ignore"):
                identity[unequal[rows]] = (bases - differences) / (bases + deleted)
            coverage[unequal[rows]] = bases / np.maximum([np.count_nonzero(samples[row] < 4) for row in rows], 1)

    in_threads("Comparing", estimate, parts_of(targets))
    return identity, coverage


def compare(queries: Sequence[Codes], targets: Sequence[Codes]) -> Iterator[tuple[Ints, Comparison]]:
    """Some of the pairs at a time, with their rows. Either strand and any order of parts will do.

    Shared words anchor a query, and each block of it is compared with the target as the anchor before or after it
    says, whichever fits better.
    """
    sizes = np.array([max(len(query), len(target)) for query, target in zip(queries, targets, strict=True)])
    for rows in batches(sizes):
        query_rows, target_rows = _as_rows([queries[row] for row in rows]), _as_rows([targets[row] for row in rows])
        yield rows, _follow_anchors(query_rows, target_rows, _find_anchors(query_rows, target_rows, sizes[rows[0]]))


def parts_of(sequences: Sequence[Codes], times: int = 1) -> list[slice]:
    """Slices of about `PART` bases, if each is read so many times."""
    return slices(len(sequences), max(PART * len(sequences) // max(times * sum(map(len, sequences)), 1), 1))


def batches(sizes: Ints) -> Iterator[Ints]:
    """Rows of like size, about `BATCH_BASES` at a time. A `LONG` row comes alone, and `SHORT` ones apart."""
    order = np.argsort(-sizes, kind="stable")
    for rows in np.split(order, [np.count_nonzero(sizes > SHORT)]):
        while len(rows):
            room = 1 if sizes[rows[0]] > LONG else BATCH_BASES // (sizes[rows[0]] + MARGIN)
            yield rows[:room]
            rows = rows[room:]


def _equal(first: Codes, second: Codes) -> bool:
    return len(first) == len(second) and first.tobytes() == second.tobytes()


def _sample(codes: Codes) -> Codes:
    if len(codes) <= SAMPLE_STRETCHES * SAMPLE_LENGTH:
        return codes
    return codes[: len(codes) - len(codes) % SAMPLE_STRETCHES].reshape(SAMPLE_STRETCHES, -1)[:, :SAMPLE_LENGTH].ravel()


def _as_rows(sequences: Sequence[Codes]) -> Codes:
    """[n, width], padded to whole blocks."""
    width = max(map(len, sequences)) // BLOCK * BLOCK + BLOCK + MARGIN
    rows = np.full((len(sequences), width), PAD, np.uint8)
    for row, codes in enumerate(sequences):
        rows[row, : len(codes)] = codes
    return rows


def _count_quartets(length: float) -> int:
    return 4 if length > LONG else 3


def _span(num_quartets: int) -> int:
    return QUARTET_STEP * num_quartets - 1


class _Words(NamedTuple):
    """Words in the order of their places. A word and its reverse complement are one."""

    places: Ints
    words: NDArray[np.uint32]
    flipped: Bools
    """Whether it stands there as its reverse complement."""


def _sample_words(text: Codes, num_quartets: int, share: float) -> _Words:
    """About this share of the unambiguous words in a text [length], or in its columns; their letters decide which.

    A word skips every third base, where coding DNA changes fastest. The choice takes only operations on bytes,
    which are cheap, and words are spelled only where they were chosen.
    """
    pairs = text[:-1] * np.uint8(4) + text[1:]
    forward = pairs[:-3] * np.uint8(16) + pairs[3:]
    pairs = text[1:] * np.uint8(4) + text[:-1]
    backward = ~(pairs[3:] * np.uint8(16) + pairs[:-3])
    highest = text[:-4] | text[1:-3] | text[3:-1] | text[4:]

    offsets, weights = QUARTET_STEP * np.arange(num_quartets), QUARTET_WEIGHTS[:num_quartets]
    count = len(forward) - offsets[-1]
    lots, letters = np.zeros((2, count, *text.shape[1:]), np.uint8)
    for offset, weight, mirrored_weight in zip(offsets, weights, weights[::-1], strict=True):
        lots += forward[offset : offset + count] * weight + backward[offset : offset + count] * mirrored_weight
        letters |= highest[offset : offset + count]
    places = np.flatnonzero((lots <= ceil(256 * share) - 1) & (letters < 4))

    spellings = np.zeros((2, len(places), 4), np.uint8)
    for quartet, offset in enumerate(offsets):
        spellings[0, :, quartet] = forward[offset:].take(places)
        spellings[1, :, num_quartets - 1 - quartet] = backward[offset:].take(places)
    here, opposite = spellings.view("<u4")[..., 0]
    return _Words(places, np.minimum(here, opposite), opposite < here)


class _Anchors(NamedTuple):
    """Blocks of the queries in which a word of their targets starts."""

    blocks: Ints
    """Rising, and numbered through all rows."""
    rows: Ints
    diagonals: Ints
    """What leads from a place in the query to one in the target, which its reverse complement follows."""

    def links(self) -> Bools:
        """[anchors + 1]: whether each goes on from the one before."""
        links = np.zeros(len(self.blocks) + 1, bool)
        close = (np.abs(np.diff(self.diagonals)) <= MAX_SHIFT) & (np.diff(self.blocks) <= MAX_GAP // BLOCK)
        links[1:-1] = close & (self.rows[1:] == self.rows[:-1])
        return links


def _find_anchors(queries: Codes, targets: Codes, longest: int) -> _Anchors:
    """Sorting the words of both brings those together that a pair shares."""
    num_quartets = _count_quartets(longest)
    span = _span(num_quartets)
    if longest > LONG:
        # Reading all of a genome would take most of the time. So all words of the query meet a few of the target.
        windows = sliding_window_view(targets.ravel(), span)[::LONG_STEP]
        few = _sample_words(np.ascontiguousarray(windows.T), num_quartets, 1)
        sides = _sample_words(queries.ravel(), num_quartets, 1), few._replace(places=LONG_STEP * few.places)
    else:
        share = SHORT_ANCHOR_SHARE if longest <= SHORT else ANCHOR_SHARE
        sides = _sample_words(queries.ravel(), num_quartets, share), _sample_words(targets.ravel(), num_quartets, share)
    widths = queries.shape[1], targets.shape[1]
    place_bits = max(widths).bit_length() + 2
    keys = []
    for side, (places, words, flipped) in enumerate(sides):
        rows = places // widths[side]
        low = (side << place_bits - 1) + 2 * (places - rows * widths[side]) + flipped
        keys.append(((rows << 32) + words << place_bits) + low)
    ranked = np.sort(np.concatenate(keys))
    # Neighbours that differ in nothing above their places but the side.
    firsts = np.flatnonzero((ranked[:-1] ^ ranked[1:]) >> place_bits - 1 == 1)
    own, other = ranked.take(firsts), ranked.take(firsts + 1)

    mask = (1 << place_bits - 2) - 1
    rows = (own >> 32 + place_bits).clip(0)  # the places of a huge chromosome push its words into the sign
    own_places, other_places = own >> 1 & mask, other >> 1 & mask
    diagonals = np.where((own ^ other) & 1, 2 * widths[1] - span - other_places, other_places) - own_places
    by_block = np.full(queries.size // BLOCK, -1)
    by_block[(rows * widths[0] + own_places) // BLOCK] = np.arange(len(rows))
    blocks = np.flatnonzero(by_block >= 0)
    kept = by_block.take(blocks)
    anchors = _Anchors(blocks, rows.take(kept), diagonals.take(kept))
    links = anchors.links()
    confirmed = np.flatnonzero(links[:-1] | links[1:])  # a lone anchor is chance
    return _Anchors(*(column.take(confirmed) for column in anchors))


def _follow_anchors(queries: Codes, targets: Codes, anchors: _Anchors) -> Comparison:
    count, width = queries.shape
    target_blocks: Flags = np.ndarray(targets.size - BLOCK + 1, np.uint64, targets, strides=1)
    both_strands, last = 2 * targets.shape[1], targets.shape[1] - BLOCK

    def compare_at(blocks: Ints, own: Flags, starts: Ints) -> tuple[Flags, Flags]:
        """Which bases of these blocks agree, and which were compared, if their rows lie at `starts` in the targets."""
        rows = blocks // (width // BLOCK)
        places = starts + BLOCK * blocks - rows * (width + both_strands)
        flipped = np.flatnonzero(places > last)
        places[flipped] = both_strands - BLOCK - places[flipped]
        # A negative place is a huge one without its sign, so any outside the row lead to its padding.
        others = target_blocks[np.minimum(places.view(np.uint64), last).view(np.intp) + rows * targets.shape[1]]
        others[flipped] = others[flipped].byteswap() ^ COMPLEMENT
        clean = ((own | others).view(np.uint8) < 4).view(np.uint64)
        return clean & (own.view(np.uint8) == others.view(np.uint8)).view(np.uint64), clean

    # The blocks between two anchors are a run. Anchors that change nothing are passed over.
    nowhere = [-width - BLOCK]
    starts = np.concatenate([nowhere, anchors.rows * both_strands + anchors.diagonals, nowhere])
    links = anchors.links()
    needed = np.flatnonzero((starts[:-2] != starts[2:]) | (starts[:-2] != starts[1:-1]) | ~(links[:-1] & links[1:]))
    runs = np.diff(np.concatenate([[0], anchors.blocks[needed], [queries.size // BLOCK]]))
    after_anchor = np.append(0, needed + 1)
    before, after = np.repeat(starts[after_anchor], runs), starts[after_anchor + 1]

    query_blocks = queries.view(np.uint64).ravel()
    agrees, clean = compare_at(np.arange(len(query_blocks)), query_blocks, before)
    open_runs = after != starts[after_anchor]
    undecided = np.flatnonzero(np.repeat(open_runs, runs))
    others = compare_at(undecided, query_blocks[undecided], np.repeat(after[open_runs], runs[open_runs]))
    better = np.bitwise_count(others[0]) > np.bitwise_count(agrees[undecided])
    agrees[undecided[better]] = others[0][better]
    clean[undecided[better]] = others[1][better]

    similar = _with_neighbours(agrees) > np.float32(SIMILAR) * _with_neighbours(clean).clip(2 * BLOCK)
    aligned = clean * (np.repeat(links[after_anchor], runs) | similar)
    # A deletion already spoils about one base of its block.
    skipped = (np.diff(anchors.diagonals) - 1) * links[1:-1]
    deleted = np.bincount(anchors.rows[1:][skipped > 0], skipped[skipped > 0], count).astype(np.intp)
    by_base = [flags.view(np.bool_).reshape(count, width) for flags in (clean & ~agrees, clean, aligned)]
    return Comparison(by_base[0], by_base[1], by_base[2], deleted)


def _with_neighbours(flags: Flags) -> NDArray[np.uint8]:
    counts = np.bitwise_count(flags)
    sums = counts.copy()
    sums[1:] += counts[:-1]
    sums[:-1] += counts[1:]
    return sums


def _count(flags: Bools) -> NDArray[np.uint8]:
    """[n, blocks] from [n, width]."""
    return np.bitwise_count(flags.view(np.uint64))


class Sketches:
    """Which of P references hold each of a sample of words."""

    def __init__(self, references: Sequence[Codes], *, fine: bool = False) -> None:
        """A `fine` sketch takes more words of long sequences, to tell distant relatives apart."""
        length = sorted(map(len, references))[len(references) * 9 // 10]
        words = min(max(length // 8, SKETCH_WORDS), FINE_SKETCH_WORDS if fine else SKETCH_WORDS)
        self.share = words / max(length, words)
        self.num_quartets = _count_quartets(length)
        self.holders = np.zeros(((1 << BUCKET_BITS) + 1, len(references)), np.uint8)
        """[buckets + 1, P]: 1 if the reference has a word in the bucket. The last row is for padding."""

        def add(part: slice) -> None:
            owners, buckets = self._buckets(references[part])
            self.holders.put(buckets * len(references) + (part.start + owners), 1)

        in_threads("Indexing", add, parts_of(references))

    def _buckets(self, sequences: Sequence[Codes]) -> tuple[Ints, Ints]:
        """For each sampled word in order, its sequence and its bucket."""
        padding = np.full(MARGIN, PAD, np.uint8)
        text = np.concatenate([part for codes in sequences for part in (codes, padding)])
        reach = BATCH_BASES + _span(self.num_quartets) - 1
        starts = range(0, len(text) - MARGIN + 1, BATCH_BASES)
        sampled = [_sample_words(text[start : start + reach], self.num_quartets, self.share) for start in starts]
        places = np.concatenate([start + some.places for start, some in zip(starts, sampled, strict=True)])
        words = np.concatenate([some.words for some in sampled]) * SCRAMBLE
        words ^= words >> 15
        # `_sample_words` counts in 256ths, which is too coarse for a genome.
        kept = np.flatnonzero(words <= int((2**32 - 1) * 256 * self.share / ceil(256 * self.share)))
        ends = np.searchsorted(places.take(kept), np.cumsum([0, *(len(codes) + MARGIN for codes in sequences)]))
        buckets = words.take(kept) * SCRAMBLE >> 32 - BUCKET_BITS
        return np.repeat(np.arange(len(sequences)), np.diff(ends)), buckets.astype(np.intp)

    def shared(self, queries: Sequence[Codes]) -> Iterator[tuple[slice, NDArray[np.uint8], Ints]]:
        """Some queries at a time, with the words [n, WINDOWS, P] that each window shares, of how many [n, WINDOWS]."""
        if not queries:
            return
        owners, buckets = self._buckets(queries)
        totals = np.bincount(owners, minlength=len(queries))
        edges = (np.cumsum(totals) - totals)[:, None] + totals[:, None] * np.arange(WINDOWS + 1) // WINDOWS
        sizes = np.diff(edges).clip(max=255)
        buckets = np.append(buckets, -1)
        width = self.holders.shape[1]
        for part in slices(len(queries), max(BATCH_BASES // (WINDOWS * width), 1)):
            slots = np.arange(sizes[part].max())[:, None, None]
            layers = buckets.take(np.where(slots < sizes[part], edges[part, :-1] + slots, -1))
            counts = np.zeros((*sizes[part].shape, width), np.uint8)
            for layer in layers:
                counts += self.holders.take(layer, axis=0)
            yield part, counts, sizes[part]

    def nearest(self, queries: Sequence[Codes], selves: Ints | None = None) -> Ints:
        """[n]: the reference that shares most words with each query, other than the query's own [n], or -1."""
        nearest = np.zeros(len(queries), np.intp)
        # A long reference fills many buckets, and seems to hold any word.
        empty = 1 - self.holders.sum(axis=0, dtype=np.uint16) / np.float32(len(self.holders))

        def search(part: slice) -> None:
            for some, counts, sizes in self.shared(queries[part]):
                missed = sizes.sum(axis=1, dtype=np.float32)[:, None] - counts.sum(axis=1, dtype=np.uint16)
                missed /= empty
                if selves is not None:
                    missed[selves[part][some, None] == np.arange(missed.shape[1])] = np.inf
                nearest[part][some] = np.where(np.isfinite(missed.min(axis=1)), missed.argmin(axis=1), -1)

        in_threads("Searching", search, parts_of(queries))
        return nearest

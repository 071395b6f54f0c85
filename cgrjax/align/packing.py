"""Sequences laid end to end for the kernels, with a sample of their words; and the aligners' working memory."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cgrjax.align.kernels import kernel
from cgrjax.arrays import in_threads, slices
from cgrjax.sequences import AMINO_ACIDS, Codes

BLOCK = 8
"""Bases that the DNA aligner compares at once, and so the padding around each sequence."""
DNA_K, PROTEIN_K = 12, 4
DNA_THINNING = 4
"""One DNA word in this many is kept. Its content decides, so all sequences keep the same words."""
SLOTS = 1 << 14


class Packed(NamedTuple):
    """n sequences and their m kept words."""

    protein: bool
    text: NDArray[np.uint8]
    """All sequences; for DNA, then the reverse complement of it all, so that `text[-1 - p]` pairs with `text[p]`.
    Padding and ambiguous letters share the code after the last letter's."""
    blocks: NDArray[np.int64]
    """The same memory, read eight letters at a time from any position."""
    starts: NDArray[np.int64]
    """[n]"""
    lengths: NDArray[np.int64]
    """[n]"""
    word_starts: NDArray[np.int64]
    """[n + 1]"""
    words: NDArray[np.uint32]
    """[m], scrambled. A word and its reverse complement are one."""
    places: NDArray[np.uint16]
    """[m]: twice the word's position, plus one if it stands there as its reverse complement."""


def pack(sequences: Sequence[Codes], protein: bool) -> Packed:
    ambiguous = len(AMINO_ACIDS) if protein else 4
    lengths = np.array([len(codes) for codes in sequences], np.int64)
    starts, size = np.cumsum(lengths + BLOCK) - lengths, (lengths + BLOCK).sum() + BLOCK
    text = np.empty(size if protein else 2 * size, np.uint8)
    padding = np.full(BLOCK, ambiguous, np.uint8)
    forward = np.concatenate([padding, *(part for codes in sequences for part in (codes, padding))], out=text[:size])
    np.minimum(forward, ambiguous, out=forward)
    if not protein:
        text[size:] = (forward ^ np.uint8(3) * (forward < 4))[::-1]

    def keep_words(part: slice) -> tuple[NDArray, NDArray, NDArray]:
        counts, room = np.empty_like(lengths[part]), lengths[part].sum() + 1
        words, places = np.empty(room, np.uint32), np.empty(room, np.uint16)
        total = _keep_words(text, starts[part], lengths[part], protein, ambiguous, counts, words, places)
        return counts, words[:total].copy(), places[:total].copy()

    parts = in_threads("Indexing", keep_words, slices(len(starts), 1024))
    counts, words, places = map(np.concatenate, zip(*parts, strict=True))
    blocks: NDArray[np.int64] = np.ndarray(len(text) - BLOCK + 1, np.int64, text, strides=1)
    return Packed(protein, text, blocks, starts, lengths, np.append(0, np.cumsum(counts)), words, places)


@kernel
def _keep_words(
    text: NDArray,
    starts: NDArray,
    lengths: NDArray,
    protein: bool,
    ambiguous: int,
    counts: NDArray,
    words: NDArray,
    places: NDArray,
) -> int:
    k, bits, thinning = (PROTEIN_K, 5, 1) if protein else (DNA_K, 2, DNA_THINNING)
    total = 0
    for row in range(len(starts)):
        forward = backward = clean = 0
        first = total
        for position in range(lengths[row]):
            code = text[starts[row] + position]
            clean = clean + 1 if code < ambiguous else 0
            forward = ((forward << bits) + code) & ((1 << bits * k) - 1)
            backward = forward if protein else (backward >> 2) | ((~code & 3) << 2 * (k - 1))
            word = (min(forward, backward) + 1) * 0x1E3779B97F4A7C15 >> 30
            words[total], places[total] = word, 2 * (position + 1 - k) + (backward < forward)
            total += (clean >= k) & ((word >> 32) & (thinning - 1) == 0)
        counts[row] = total - first
    return total


class Hit(NamedTuple):
    """The best local alignment of a first sequence with a second. Without one, all is zero."""

    matches: int
    columns: int
    gaps: int
    """Columns that hold one letter. They lead `Scratch.gaps`, in any order."""
    flipped: int
    """1 if it is with the second's reverse complement, on which `second_start` then counts."""
    first_start: int
    second_start: int
    final: bool
    """False if the search was stopped, and more patience might find a better one."""


class Scratch(NamedTuple):
    """One thread's memory."""

    slots: NDArray[np.uint16]
    """A hash table of the first sequence's words."""
    seeds: NDArray[np.int64]
    """[shared words, 3]: the position in the first, the diagonal, and the strand."""
    gaps: NDArray[np.int64]
    """2p + 1 where only the first has a letter, at p; 2p where only the second has one, before the first's p."""
    cells: NDArray[np.int32]
    rows: NDArray[np.int64]
    trial: NDArray[np.int64]
    alignments: NDArray[np.int64]
    """[1]: a count of those that were computed here."""


def make_scratch(protein: bool, longest: int) -> Scratch:
    room = longest + 64
    return Scratch(
        np.zeros(SLOTS, np.uint16),
        np.empty((room, 3), np.int64),
        np.empty(2 * room, np.int64),
        np.empty(room * (room if protein else 64), np.int32),
        np.empty(room, np.int64),
        np.empty(2 * room, np.int64),
        np.zeros(1, np.int64),
    )

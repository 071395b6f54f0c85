"""Sequences laid end to end for the kernels, with a sample of their words; and the aligners' working memory."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cgrjax.align.kernels import kernel
from cgrjax.align.words import FULL_SHIFT, PIECE, sample_words
from cgrjax.arrays import in_threads, slices
from cgrjax.errors import DataError
from cgrjax.sequences import AMINO_ACIDS, Codes

BLOCK = 8
"""Bases that the DNA aligners compare at once, and so the padding around each sequence."""
DNA_K, PROTEIN_K = 12, 4
DNA_THINNING = 4
MAX_LENGTH = 1_000_000_000
"""Twice a position, and so any score, must fit 31 bits."""
SLOTS = 1 << 14
UNCLEAR, WALL = 4, 8
"""Bits of a letter in a DNA text. The first marks all that is no base. The second marks what no local alignment
crosses: padding, and a run of N, which may stand for any number of bases."""
N_RUN = 4
"""So many ambiguous letters in a row are a run."""


class Packed(NamedTuple):
    """n sequences and their m kept words."""

    protein: bool
    k: int
    text: NDArray[np.uint8]
    """All sequences; for DNA, then the reverse complement of it all, so that `text[-1 - p]` pairs with `text[p]`."""
    blocks: NDArray[np.int64]
    """The same memory, read eight letters at a time from any position."""
    starts: NDArray[np.int64]
    """[n]"""
    lengths: NDArray[np.int64]
    """[n]"""
    word_starts: NDArray[np.int64]
    words: NDArray[np.uint32]
    places: NDArray[np.uint32]
    """These three are the fields of `Words`."""


def pack(sequences: Sequence[Codes], protein: bool, k: int = DNA_K, thinning: int = DNA_THINNING) -> Packed:
    """`k` and `thinning` choose the words of DNA."""
    text, starts, lengths = lay_out(sequences, strands=1 if protein else 2)
    if protein:
        np.minimum(text, len(AMINO_ACIDS), out=text)
        k, words = PROTEIN_K, sample_words(text, starts, PROTEIN_K, 1, protein=True)
    else:
        forward = text[: len(text) // 2]
        _mark_unclear(forward)
        in_threads("Indexing", lambda part: _mirror(text, part.start, part.stop), slices(len(forward), 8 * PIECE))
        words = sample_words(forward, starts, k, thinning)
    blocks: NDArray[np.int64] = np.ndarray(len(text) - BLOCK + 1, np.int64, text, strides=1)
    return Packed(protein, k, text, blocks, starts, lengths, *words)


def with_other_words(packed: Packed, k: int, thinning: int) -> Packed:
    """The same DNA, in the same memory."""
    words = sample_words(packed.text[: len(packed.text) // 2], packed.starts, k, thinning, shift=FULL_SHIFT)
    return packed._replace(k=k, word_starts=words.word_starts, words=words.words, places=words.places)


def lay_out(sequences: Sequence[Codes], strands: int = 1) -> tuple[Codes, NDArray[np.int64], NDArray[np.int64]]:
    """One text with padding around each sequence, their starts [n] and their lengths [n]. A second strand is blank."""
    lengths = np.array([len(codes) for codes in sequences], np.int64)
    if lengths.max(initial=0) > MAX_LENGTH:
        raise DataError(f"a sequence has {lengths.max():,} bases, and the aligner's limit is {MAX_LENGTH:,}")
    size, padding = (lengths + BLOCK).sum() + BLOCK, np.full(BLOCK, len(AMINO_ACIDS), np.uint8)
    text = np.empty(strands * size, np.uint8)
    np.concatenate([padding, *(part for codes in sequences for part in (codes, padding))], out=text[:size])
    return text, np.cumsum(lengths + BLOCK) - lengths, lengths


def _mark_unclear(forward: Codes) -> None:
    unclear = np.concatenate([part.start + np.flatnonzero(forward[part] > 3) for part in slices(len(forward), PIECE)])
    forward[unclear] = UNCLEAR
    runs = unclear[: 1 - N_RUN][unclear[N_RUN - 1 :] - unclear[: 1 - N_RUN] == N_RUN - 1]
    for offset in range(N_RUN):
        forward[runs + offset] = UNCLEAR | WALL


@kernel
def _mirror(text: Codes, start: int, stop: int) -> None:
    """Write the reverse complement of a part of the first half. NumPy takes ten times as long to reverse bytes."""
    for position in range(np.uint64(start), np.uint64(min(stop, len(text) // 2))):
        text[np.uint64(len(text) - 1) - position] = text[position] ^ 3


class Box(NamedTuple):
    """A stretch of the first sequence, from i to before i_end, and one of the second on the strand that aligns."""

    i: int
    j: int
    i_end: int
    j_end: int


class Hit(NamedTuple):
    """The alignment of a first sequence with a second. Without one, the counts are zero."""

    matches: int
    columns: int
    gaps: int
    """Columns that hold one letter. They lead `Scratch.gaps`, in any order."""
    flipped: int
    """1 if it is with the second's reverse complement."""
    box: Box
    counted: int
    """The matches and all that counts as a difference."""
    totals: tuple[int, int, int]
    """Within the local alignments alone: the columns that count, and the bases of the first and of the second."""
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
    stretches: NDArray[np.int64]
    """[stretches, 4]: the boxes that a chain has yet to align."""
    space: Any
    """A `Workspace` for genomes, or None where there are none."""


def make_scratch(protein: bool, longest: int, space: Any = None) -> Scratch:
    room = longest + 64
    return Scratch(
        np.zeros(SLOTS, np.uint16),
        np.empty((2 * room, 3), np.int64),
        np.empty(2 * room, np.int64),
        np.empty(room * (room if protein else 64), np.int32),
        np.empty(room, np.int64),
        np.empty(2 * room, np.int64),
        np.zeros(1, np.int64),
        np.empty((room // 8, 4), np.int64),
        space,
    )

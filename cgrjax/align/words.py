"""The word encoder: the words of k letters in a sequence, or a sample of them that all sequences agree on."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cgrjax.align.kernels import inner, kernel
from cgrjax.arrays import chunks, in_threads, slices
from cgrjax.runtime import progress
from cgrjax.sequences import AMINO_ACIDS, Codes

MIXER = 0x1E3779B97F4A7C15
"""Multiplying by it mixes all the bits of a word into the highest ones."""
FULL_SHIFT = 24
"""Thinning keeps the products whose highest bits are zero. From here up, 32 bits vary even at a thinning of 256."""
PIECE = 1 << 18
"""Letters that are spelled at a time, so that the buffers stay in the cache."""
PIECES_AT_ONCE = 16


class Words(NamedTuple):
    """The m kept words of n sequences."""

    word_starts: NDArray[np.int64]
    """[n + 1]"""
    words: NDArray[np.uint32]
    """[m], scrambled. A word and its reverse complement are one."""
    places: NDArray[np.uint32]
    """[m]: twice the word's position, plus one if it stands there as its reverse complement."""


def spell_words(codes: Codes, k: int, thinning: int = 1, *, protein: bool = False) -> tuple[NDArray, NDArray]:
    """The unambiguous words in order, and their places as in `Words`; both int64. k is at most 31, or 12 for protein.

    A DNA word is the lesser of its two strands' spellings, at two bits a base. One word in `thinning` is kept.
    Its content decides, so all sequences keep the same words.

    >>> spell_words(np.array([0, 1, 3, 3, 4, 2], np.uint8), 2)  # AC, CT as AG, and TT as AA
    (array([1, 2, 0]), array([0, 3, 5]))
    """
    words, places = np.empty(len(codes) + 1, np.int64), np.empty(len(codes) + 1, np.int64)
    readonly = codes.view()
    readonly.flags.writeable = False  # or the kernel is compiled once for each kind of array
    count = spell_into(readonly, k, np.uint64((2**64 - 1) // thinning), protein, words, places)
    return words[:count], places[:count]


def sample_words(
    text: Codes, starts: NDArray[np.int64], k: int, thinning: int, *, protein: bool = False, shift: int = 30
) -> Words:
    """The words of sequences that lie in one text, with padding between them.

    Each is scrambled into 32 bits: those from `shift` up of its product with MIXER.
    """

    def sample(part: slice) -> tuple[NDArray, NDArray, NDArray]:
        words, places = spell_words(text[part.start : part.stop + k - 1], k, thinning, protein=protein)
        first, last = np.searchsorted(starts, [part.start, part.stop], "right")
        origins = 2 * (np.append(starts[first - 1] if first else 0, starts[first:last]) - part.start)
        counts = np.diff(np.searchsorted(places, origins), append=len(places))
        scrambled = ((words + 1) * MIXER >> shift).astype(np.uint32)
        return np.cumsum(counts), scrambled, (places - np.repeat(origins, counts)).astype(np.uint32)

    batches = progress("Indexing", chunks(slices(len(text), PIECE), PIECES_AT_ONCE), unit=" parts")
    pieces = (piece for batch in batches for piece in in_threads("Indexing", sample, batch))
    # Joining the pieces would hold them twice. Room that is never written takes no memory.
    kept = np.empty((2, min(2 * len(text) // thinning, len(text))), np.uint32)
    word_starts = []
    count = 0
    for ends, words, places in pieces:
        stop = count + len(words)
        if stop > kept.shape[1]:  # repeats of a kept word
            kept = np.pad(kept, [(0, 0), (0, stop)])
        kept[0, count:stop] = words
        kept[1, count:stop] = places
        word_starts.append(count + ends[:-1])
        count = stop
    return Words(np.concatenate([*word_starts, [count]]), *kept[:, :count])


@kernel
def spell_into(codes: Codes, k: int, highest: np.uint64, protein: bool, words: NDArray, places: NDArray) -> int:
    bits, letters = (5, len(AMINO_ACIDS)) if protein else (2, 4)
    mask, top = (1 << bits * k) - 1, 2 * (k - 1)
    forward = backward = clean = count = 0
    for position in range(len(codes)):
        code = np.int64(codes[position])
        clean = clean + 1 if code < letters else 0
        forward = ((forward << bits) + code) & mask
        backward = forward if protein else (backward >> 2) | ((~code & 3) << top)
        word = min(forward, backward)
        words[np.uint64(count)] = word  # unsigned indices spare the test for negative ones
        places[np.uint64(count)] = 2 * (position + 1 - k) + (backward < forward)
        count += (clean >= k) & (np.uint64((word + 1) * MIXER) <= highest)
    return count


@kernel
def slot_mask(num_words: int) -> int:
    """One less than the size of a hash table for so many words. The size is below 8 × num_words + 4."""
    size = 2
    while size < 4 * num_words:
        size *= 2
    return size - 1


@inner
def find_slot(slots: NDArray, mask: int, words: NDArray, word: int) -> int:
    """The slot that holds a place of `word` in `words`, or else the free one, holding -1, where it belongs."""
    slot = word & mask
    while slots[np.uint64(slot)] >= 0 and words[np.uint64(slots[np.uint64(slot)])] != word:
        slot = (slot + 1) & mask
    return slot

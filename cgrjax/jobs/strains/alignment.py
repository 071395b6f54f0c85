"""A multiple alignment at three bits a cell, so that 50,000 viral genomes take half a gigabyte."""

import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cgrjax.arrays import Ints, chunks
from cgrjax.sequences import ALPHABET, FOREIGN, GAPS, LAYOUT, Codes, Origin

Planes = NDArray[np.uint64]
"""[..., 3, words]: the three bits of each cell's code, 64 columns to a word. The last is set where there is no base."""

LETTERS = "ACGTN-"
MISSING, GAP = 4, 5
BLOCK_CELLS = 1 << 20
"""What is worked on at once. It fits the processor's cache."""

_SPELLINGS = ["A", "C", "G", "TU", ALPHABET[4:].decode() + "X?", GAPS.decode()]
_CODE_OF = {ord(c): code for code, letters in enumerate(_SPELLINGS) for c in letters + letters.lower()}
_CODES = bytes(_CODE_OF.get(byte, FOREIGN) for byte in range(256))


def encode_row(letters: bytes) -> Codes:
    """A, C, G, T are 0 to 3; N and the other IUPAC codes are MISSING; anything but a gap is then FOREIGN.

    >>> encode_row(b"AcuR-.")
    array([0, 1, 3, 4, 5, 5], dtype=uint8)
    """
    return np.frombuffer(letters.translate(_CODES, LAYOUT), np.uint8)


def decode_row(codes: Codes) -> str:
    return codes.tobytes().translate(LETTERS.encode().ljust(256)).decode()


def pack(codes: Codes) -> Planes:
    """The planes of codes [..., columns]. The last word is filled up with MISSING."""
    padded = np.full((*codes.shape[:-1], -(-codes.shape[-1] // 64) * 64), MISSING, np.uint8)
    padded[..., : codes.shape[-1]] = codes
    return np.stack([np.packbits(padded & bit, axis=-1) for bit in (1, 2, 4)], axis=-2).view(np.uint64)


def count_bits(words: NDArray[np.uint64]) -> NDArray[np.int32]:
    return np.bitwise_count(words).sum(axis=-1, dtype=np.int32)


def compare(first: Planes, second: Planes) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """The columns where both rows have a base: how many differ, and how many there are. The rows broadcast."""
    both = ~(first[..., 2, :] | second[..., 2, :])
    differ = (first[..., 0, :] ^ second[..., 0, :]) | (first[..., 1, :] ^ second[..., 1, :])
    return count_bits(differ & both), count_bits(both)


def compare_pairs(rows: Planes) -> NDArray[np.int32]:
    """`compare` for every two of n rows: [2, n, n]."""
    result = np.zeros((2, len(rows), len(rows)), np.int32)
    for place, row in enumerate(rows):
        result[:, place, place:] = result[:, place:, place] = compare(row, rows[place:])
    return result


def blocks(items: NDArray[Any], width: int) -> list[NDArray[Any]]:
    """Slices of the rows `items`, each of which stands for `width` cells. No slice has more than 255 rows."""
    return chunks(items, min(max(BLOCK_CELLS // max(width, 1), 1), 255))


def well_covered(counts: NDArray[np.int32]) -> NDArray[np.bool_]:
    """From counts [6, columns], the columns that hold at least half as many bases as the fullest one."""
    bases = counts[:4].sum(axis=0)
    return 2 * bases >= max(bases.max(), 1)


@dataclass(frozen=True, kw_only=True, repr=False)
class Alignment(Origin):
    planes: Planes
    """[n, 3, words]"""
    width: int

    def __repr__(self) -> str:
        return f"<alignment of {len(self):,} rows and {self.width:,} columns>"

    def codes(self, rows: Ints, columns: Ints) -> Codes:
        """[rows, columns]"""
        places, masks = columns >> 3, (128 >> (columns & 7)).astype(np.uint8)
        parts = []
        for block in blocks(rows, len(columns) + self.width // 8):
            bits = ((self.planes[block].view(np.uint8).take(places, axis=2) & masks) != 0).view(np.uint8)
            parts.append(bits[:, 0] + 2 * bits[:, 1] + 4 * bits[:, 2])
        return np.concatenate(parts)

    def count(self, rows: Ints) -> NDArray[np.int32]:
        """[6, columns]: how many of the rows hold each code."""
        sums = np.zeros((5, 64 * self.planes.shape[2]), np.int32)
        for block in blocks(rows, self.width // 8):
            planes = self.planes[block]
            sums[:3] += _count_down(planes)
            sums[3:] += _count_down(planes[:, :1] & planes[:, 1:])
        low, high, blank, t, gap = sums[:, : self.width]
        c = low - t - gap
        return np.stack([len(rows) - c - high - blank, c, high - t, t, blank - gap, gap])

    def compare_to(self, rows: Ints, other: Planes) -> NDArray[np.int32]:
        """`compare` for each of the rows and one other [3, words]: [2, rows]."""
        return np.hstack([compare(self.planes[block], other) for block in blocks(rows, self.width // 2)])

    def content_order(self) -> Ints:
        """The rows by a checksum of their cells. The input's order leaves no trace, and any part is a random sample."""
        checksums = np.array([zlib.crc32(row.data) for row in self.planes], np.int64)
        order = np.lexsort((np.array(self.ids), checksums))
        copies = np.arange(len(order)) - np.searchsorted(checksums[order], checksums[order])
        # The golden ratio spreads the copies of one row evenly among the others.
        return order[np.argsort((checksums[order] + copies * 0x9E3779B9) % 2**32, kind="stable")]


def _count_down(words: NDArray[np.uint64]) -> NDArray[np.uint8]:
    """The set bits in each column of at most 255 rows: [rows, planes, words] gives [planes, 64 · words].

    A full adder turns three rows into one of sums and one of carries, so that few rows are left to unpack.
    """
    counts, weight = np.zeros((words.shape[1], 64 * words.shape[2]), np.uint8), 1
    while len(words):
        carries = [words[:0]]
        while third := len(words) // 3:
            a, b, c = words[: 3 * third].reshape(3, third, *words.shape[1:])
            odd = a ^ b
            carries.append(a & b | odd & c)
            words = np.concatenate([odd ^ c, words[3 * third :]])
        for row in words:
            counts += weight * np.unpackbits(row.view(np.uint8), axis=1)
        words, weight = np.concatenate(carries), 2 * weight
    return counts

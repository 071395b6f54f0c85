"""A multiple alignment at three bits a cell, so that 50,000 viral genomes take half a gigabyte; and its reader."""

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cgrjax.arrays import Ints, chunks
from cgrjax.errors import DataError
from cgrjax.io.formats import BLOCK
from cgrjax.io.records import Inputs, Record, read_records
from cgrjax.io.sequences import encode_dna
from cgrjax.runtime import progress
from cgrjax.sequences import ALPHABET, FOREIGN, GAPS, LAYOUT, Codes, Origin, Sequences

Planes = NDArray[np.uint64]
"""[..., 3, words]: the three bits of each cell's code, 64 columns to a word. The last is set where there is no base."""

LETTERS = "ACGTN-"
MISSING, GAP = 4, 5
UNRELATED = 0.5
"""Rows that differ in more than this share of their columns are not aligned. Random ones differ in three quarters."""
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


def unpack(planes: Planes, width: int) -> Codes:
    """The inverse of `pack`."""
    bits = np.unpackbits(planes.view(np.uint8), axis=-1, count=width)
    return bits[..., 0, :] + 2 * bits[..., 1, :] + 4 * bits[..., 2, :]


def count_bits(words: NDArray[np.uint64]) -> NDArray[np.int32]:
    return np.bitwise_count(words).sum(axis=-1, dtype=np.int32)


def differences(first: Planes, second: Planes) -> tuple[NDArray[np.uint64], NDArray[np.uint64]]:
    """As bits [..., words]: the columns where two rows have different bases, and where both have one."""
    both = ~(first[..., 2, :] | second[..., 2, :])
    differ = (first[..., 0, :] ^ second[..., 0, :]) | (first[..., 1, :] ^ second[..., 1, :])
    return differ & both, both


def compare(first: Planes, second: Planes) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """The columns where both rows have a base: how many differ, and how many there are. The rows broadcast."""
    differing, compared = differences(first, second)
    return count_bits(differing), count_bits(compared)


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

    def row(self, row: int) -> Codes:
        return unpack(self.planes[row], self.width)

    def letters(self) -> Iterable[tuple[str, str]]:
        """Each row's id and letters. What is missing at either end is written as gaps, as aligners do."""
        for row, name in enumerate(self.ids):
            head = decode_row(self.row(row)).rstrip("N-")
            yield name, head.lstrip("N-").rjust(len(head), "-").ljust(self.width, "-")

    def without_gaps(self, rows: Ints | None = None) -> Sequences:
        """All the rows, or only these."""
        if rows is None:
            return Sequences(
                self.ids, self.descriptions, self.files, codes=self.without_gaps(np.arange(len(self))).codes
            )
        return Sequences([self.ids[row] for row in rows], codes=[codes[codes != GAP] for codes in map(self.row, rows)])

    def codes(self, rows: Ints, columns: Ints) -> Codes:
        """[rows, columns]"""
        places = columns >> 3
        masks = (128 >> (columns & 7)).astype(np.uint8)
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

    @cached_property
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
    counts = np.zeros((words.shape[1], 64 * words.shape[2]), np.uint8)
    weight = 1
    while len(words):
        carries = [words[:0]]
        while third := len(words) // 3:
            a, b, c = words[: 3 * third].reshape(3, third, *words.shape[1:])
            odd = a ^ b
            carries.append(a & b | odd & c)
            words = np.concatenate([odd ^ c, words[3 * third :]])
        for row in words:
            counts += weight * np.unpackbits(row.view(np.uint8), axis=1)
        words = np.concatenate(carries)
        weight *= 2
    return counts


def read_alignment(inputs: Inputs | Alignment) -> Alignment:
    """Read rows of one length from files, folders, standard input ("-") or memory. An empty record is a row of gaps."""
    if isinstance(inputs, Alignment):
        return inputs
    alignment, odd = _read_while_even(iter(progress("Reading", read_records(inputs), unit=" rows")))
    if odd:
        lengths = f"{len(odd.letters):,} columns, but the rows before it have {alignment.width:,}"
        raise DataError(f"{odd.place} has {lengths}; `strains` itself takes sequences that are not aligned")
    return alignment


def read_rows(inputs: Inputs | Alignment | Sequences) -> Alignment | Sequences:
    """Rows of one length, which may or may not be aligned; or else the sequences without their gaps."""
    if isinstance(inputs, Alignment | Sequences):
        return inputs
    records = iter(progress("Reading", read_records(inputs), unit=" rows"))
    alignment, odd = _read_while_even(records)
    if not odd:
        return alignment
    sequences = alignment.without_gaps()
    for record in chain([odd], records):
        _note_origin(sequences, record)
        sequences.codes.append(encode_dna(record))
    return sequences


def _read_while_even(records: Iterator[Record]) -> tuple[Alignment, Record | None]:
    """The rows up to the first record of another length, and that record."""
    origin, planes = Origin([]), bytearray()
    waiting: list[Codes] = []
    empty: list[int] = []
    width, odd = 0, None
    for record in records:
        codes = encode_row(record.body)
        if codes.max(initial=0) == FOREIGN:
            encode_dna(record)  # names the letter, and the likely cause
        width = width or len(codes)
        if not len(codes):
            empty.append(len(origin) - len(empty))
        elif len(codes) == width:
            waiting.append(codes)
        else:
            odd = record
            break
        _note_origin(origin, record)
        if len(waiting) * width >= BLOCK:
            planes += pack(np.array(waiting)).data
            waiting = []
    if not width:
        raise DataError(f"{record.place} is empty, as is every other")
    if waiting:
        planes += pack(np.array(waiting)).data
    gaps = pack(np.full(width, GAP, np.uint8))
    rows = np.frombuffer(planes, np.uint64).reshape(-1, *gaps.shape)
    return Alignment(**vars(origin), planes=np.insert(rows, empty, gaps, axis=0) if empty else rows, width=width), odd


def _note_origin(origin: Origin, record: Record) -> None:
    origin.ids.append(record.id)
    origin.descriptions.append(record.description)
    if record.file:
        origin.files.append(record.file)

"""DNA as base codes, with the ids that travel with them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cgrjax.arrays import Ints
from cgrjax.configs.common import MAX_SPAN

Codes = NDArray[np.uint8]
"""One sequence, uint8 [length]: A, C, G, T are 0 to 3, and no word may hold a larger code."""

ALPHABET = b"ACGTNRYSWKMBDHV"
PAD = len(ALPHABET)
"""The code of a position that holds no base."""
FOREIGN = 255
GAPS = b"-.~"
LAYOUT = b" \t\r\n\v\f\x1a0123456789"
"""What files put between the letters of a sequence."""
AMINO_ACIDS = b"ACDEFGHIKLMNPQRSTVWY"
MIN_LENGTH = 40
LONGEST_WORD = 11
CONTIG_BREAK = bytes([PAD]) * MAX_SPAN
"""Stands between the contigs of one genome; even a spaced word cannot reach across it."""

_SYNONYMS = bytes.maketrans(b"UX?", b"TNN")
_CODES = bytes(ALPHABET.find(bytes([byte]).upper().translate(_SYNONYMS)) % 256 for byte in range(256))
_LETTERS = (ALPHABET + b"N").ljust(256)
_COMPLEMENTS = (b"TGCANYRSWMKVHDB".translate(_CODES) + bytes([PAD])).ljust(256)


def encode(letters: str | bytes) -> Codes:
    """Base codes of DNA or RNA in either case. Gaps and layout are dropped; anything else becomes FOREIGN.

    >>> encode("AC-guN")
    array([0, 1, 2, 3, 4], dtype=uint8)
    """
    raw = letters.encode() if isinstance(letters, str) else letters
    return np.frombuffer(raw.translate(_CODES, GAPS + LAYOUT), np.uint8)


def decode(codes: Codes) -> str:
    return np.asarray(codes).tobytes().translate(_LETTERS).decode()


def reverse_complement(codes: Codes) -> Codes:
    return np.frombuffer(codes.tobytes().translate(_COMPLEMENTS)[::-1], np.uint8)


def join_contigs(contigs: Sequence[Codes]) -> Codes:
    return np.frombuffer(CONTIG_BREAK.join(contig.tobytes() for contig in contigs), np.uint8)


def split_contigs(codes: Codes) -> list[Codes]:
    return [np.frombuffer(contig, np.uint8) for contig in codes.tobytes().split(CONTIG_BREAK)]


def canonical(codes: Codes) -> Codes:
    """The one spelling that a sequence shares with its other strand, in any order of its contigs."""
    given = codes.tobytes()
    contigs = [min(contig, contig.translate(_COMPLEMENTS)[::-1]) for contig in given.split(CONTIG_BREAK)]
    spelling = CONTIG_BREAK.join(sorted(contigs))
    if spelling == given and codes.flags.contiguous:
        return codes  # half of all sequences need no second copy
    return np.frombuffer(spelling, np.uint8)


def count_clean_windows(codes: Codes, span: int) -> int:
    """How many stretches of `span` bases hold only A, C, G and T."""
    if codes.max(initial=0) < 4:
        return max(len(codes) - span + 1, 0)
    runs = np.diff(np.flatnonzero(codes > 3), prepend=-1, append=len(codes)) - 1
    return int(np.maximum(runs - span + 1, 0).sum())


def count_bases(codes: Codes) -> tuple[int, int, int]:
    """(bases, unambiguous bases, G and C)."""
    present, clean, strong = map(np.count_nonzero, (codes != PAD, codes < 4, codes - 1 < 2))
    return int(present), int(clean), int(strong)


def clean_lengths(sequences: Sequence[Codes]) -> Ints:
    """The unambiguous bases [n] of each sequence."""
    return np.array([np.count_nonzero(codes < 4) for codes in sequences])


def why_unusable(codes: Codes) -> str:
    """The note for a sequence with too few words to compare, or "" for one with enough."""
    if len(codes) < MIN_LENGTH:
        return f"too short: {len(codes)} bases, and {MIN_LENGTH} are needed" if len(codes) else "empty sequence"
    if count_clean_windows(codes, LONGEST_WORD) <= MIN_LENGTH - LONGEST_WORD:
        return "too few unambiguous bases"
    return ""


def merge_repeats(sequences: Sequence[Codes], *, stranded: bool = True) -> tuple[list[Codes], Ints]:
    """The distinct sequences, whichever their strand, and the place of each input among them [n].

    They come sorted by a hash of their content. So the input's order leaves no trace,
    and any leading part of the list is a random sample.
    """
    distinct: dict[bytes, Codes] = {}
    digests = []
    for codes in sequences:
        spelling = canonical(codes) if stranded else codes
        digests.append(blake2b(spelling.tobytes(), digest_size=16).digest())
        distinct.setdefault(digests[-1], spelling)
    places = {digest: place for place, digest in enumerate(sorted(distinct))}
    return [distinct[digest] for digest in places], np.array([places[d] for d in digests], np.intp)


@dataclass(frozen=True)
class Origin:
    """What the files say about each of n records, in input order."""

    ids: list[str]
    descriptions: list[str] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)
    """The file of each record; empty for records that were given in memory."""

    def __len__(self) -> int:
        return len(self.ids)


@dataclass(frozen=True, kw_only=True, repr=False)
class Sequences(Origin):
    codes: list[Codes]

    def __repr__(self) -> str:
        return f"<{len(self)} sequences>"


SIZE_FIELD = re.compile(r";size=([^;\s]*)")


def without_size(name: str) -> str:
    """
    >>> without_size("read1;size=12;"), without_size("read2;size=3;sample=A")
    ('read1', 'read2;sample=A')
    """
    return SIZE_FIELD.sub("", name).rstrip(";")

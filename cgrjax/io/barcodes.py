"""Barcodes, DNA or protein, with their abundances, reduced to the distinct ones."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cgrjax.arrays import Ints
from cgrjax.configs.common import check_choice
from cgrjax.configs.otu import Molecule
from cgrjax.errors import DataError
from cgrjax.io.records import Inputs, Record, read_records
from cgrjax.io.sequences import encode_dna
from cgrjax.runtime import log, progress
from cgrjax.sequences import (
    AMINO_ACIDS,
    GAPS,
    LAYOUT,
    PAD,
    SIZE_FIELD,
    Codes,
    Origin,
    Sequences,
    decode,
    merge_repeats,
    why_unusable,
)

MAX_BASES = 32_000
MIN_RESIDUES, MAX_RESIDUES = 10, 5_000
MAX_SIZE = 10**12
MAX_RECORDS = 4_000_000

_RESIDUE_CODES = bytes((AMINO_ACIDS + bytes([byte]).upper()).find(bytes([byte]).upper()) for byte in range(256))
_NOT_RESIDUE = re.compile(rb"[^A-Za-z*?]")


@dataclass(frozen=True, kw_only=True, repr=False)
class Barcodes(Origin):
    """n records and the d distinct usable sequences among them."""

    protein: bool
    letters: list[bytes]
    """[n], as the files spell them, less gaps."""
    sizes: NDArray[np.int64]
    """[n]: the `;size=N` of each id, or 1."""
    notes: list[str]
    """[n]: why a record cannot be used, or nothing."""
    distinct: list[Codes]
    """[d], in an order and on strands that the input's leave no trace in."""
    places: Ints
    """[n]: each record's sequence in `distinct`, or -1."""
    flipped: NDArray[np.bool_]
    """[n]: whether it stands there as its reverse complement."""


def read_barcodes(inputs: Inputs | Sequences, molecule: Molecule = "auto") -> Barcodes:
    check_choice("molecule", molecule, Molecule)
    records = _read(inputs, molecule)
    if len(records) > MAX_RECORDS:
        raise DataError(f"{records[-1].place} is past the limit of {MAX_RECORDS:,} records; merge repeats into ;size=N")
    sizes = np.array([_read_size(record) for record in records], np.int64)
    protein = molecule == "protein" or (molecule == "auto" and _is_protein([record.body for record in records]))
    codes = [_encode_protein(record) if protein else encode_dna(record) for record in records]
    notes = [_why_not_protein(c, r.body) if protein else _why_not_dna(c) for c, r in zip(codes, records, strict=True)]
    usable = [row for row, note in enumerate(notes) if not note]
    places, flipped = np.full(len(records), -1), np.zeros(len(records), bool)
    distinct, places[usable] = merge_repeats([codes[row] for row in usable], stranded=not protein)
    flipped[usable] = [codes[row].data != distinct[places[row]].data for row in usable]
    unambiguous = bytes(range(len(AMINO_ACIDS) if protein else 4))
    if ambiguous := [count for c in codes if (count := len(c.tobytes().translate(None, unambiguous)))]:
        log.info(f"{sum(ambiguous):,} ambiguous letters in {len(ambiguous):,} sequences match nothing.")
    return Barcodes(
        ids=[record.id for record in records],
        descriptions=[record.description for record in records],
        files=[record.file for record in records if record.file],
        protein=protein,
        letters=[record.body for record in records],
        sizes=sizes,
        notes=notes,
        distinct=distinct,
        places=places,
        flipped=flipped,
    )


def _read(inputs: Inputs | Sequences, molecule: Molecule) -> list[Record]:
    """Records whose bodies are bare letters."""
    if isinstance(inputs, Sequences):
        if any(PAD in codes for codes in inputs.codes):
            raise DataError("barcodes are single records, and cannot be genomes in several contigs")
        files: Sequence[Path | None] = inputs.files or [None] * len(inputs)
        letters = (decode(codes).encode() for codes in inputs.codes)
        return list(map(Record, inputs.ids, inputs.descriptions or [""] * len(inputs), letters, files))
    records = read_records(inputs, protein=molecule == "protein")
    records = progress("Reading", islice(records, MAX_RECORDS + 1), unit=" sequences")
    return [Record(name, text, body.translate(None, GAPS + LAYOUT), file) for name, text, body, file in records]


def _read_size(record: Record) -> int:
    if not (found := SIZE_FIELD.search(record.id) or SIZE_FIELD.search(record.description)):
        return 1
    if not (re.fullmatch(r"[0-9]{1,13}", found[1]) and 0 < int(found[1]) <= MAX_SIZE):
        raise DataError(f"{record.place} has the size {found[1]!r}, where a whole number from 1 to 10^12 belongs")
    return int(found[1])


def _is_protein(sequences: list[bytes]) -> bool:
    """E, F, I, L, P and Q make a third of a protein, and are no bases."""
    dna_like = sum(len(letters) < 1.1 * len(letters.translate(None, b"EFILPQefilpq")) for letters in sequences)
    return 2 * dna_like < sum(map(bool, sequences))


def _encode_protein(record: Record) -> Codes:
    if foreign := _NOT_RESIDUE.search(record.body):
        raise DataError(f"{record.place} holds {foreign[0].decode(errors='replace')!r}, which is no amino acid")
    return np.frombuffer(record.body.rstrip(b"*").translate(_RESIDUE_CODES), np.uint8)


def _why_not_dna(codes: Codes) -> str:
    if len(codes) > MAX_BASES:
        return f"too long for a barcode: {len(codes):,} bases, and the limit is {MAX_BASES:,}"
    return why_unusable(codes)


def _why_not_protein(codes: Codes, letters: bytes) -> str:
    if len(codes) > MAX_RESIDUES:
        return f"too long: {len(codes):,} residues, and the limit is {MAX_RESIDUES:,}"
    if len(codes) < MIN_RESIDUES:
        return f"too short: {len(codes)} residues, and {MIN_RESIDUES} are needed" if len(codes) else "empty sequence"
    if np.count_nonzero(codes < len(AMINO_ACIDS)) < MIN_RESIDUES:
        return "too few unambiguous residues"
    return "" if letters.translate(None, b"ACGTUNacgtun") else "DNA among proteins"

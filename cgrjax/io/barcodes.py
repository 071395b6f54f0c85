"""Barcodes, reads or genomes, DNA or protein, with their abundances and samples, reduced to the distinct ones."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cgrjax.arrays import Floats, Ints
from cgrjax.configs.common import check_choice
from cgrjax.configs.otu import Molecule
from cgrjax.errors import DataError
from cgrjax.io.files import STANDARD_INPUT, without_suffixes
from cgrjax.io.records import Inputs, Record, read_records
from cgrjax.io.sequences import encode_dna
from cgrjax.runtime import log, progress
from cgrjax.sequences import (
    AMINO_ACIDS,
    GAPS,
    LAYOUT,
    MIN_LENGTH,
    PAD,
    SIZE_FIELD,
    Codes,
    Origin,
    Sequences,
    decode,
    encode,
    merge_repeats,
    why_unusable,
)

MAX_BASES = 32_000
MIN_RESIDUES, MAX_RESIDUES = 10, 5_000
MAX_SIZE = 10**12
MAX_RECORDS = 4_000_000
NAMELESS_SAMPLE = "sample"
"""The sample of reads that come from no file."""

_RESIDUE_CODES = bytes((AMINO_ACIDS + bytes([byte]).upper()).find(bytes([byte]).upper()) for byte in range(256))
_NOT_RESIDUE = re.compile(rb"[^A-Za-z*?]")
_SAMPLE_FIELD = re.compile(r";sample=([^;\s]+)")


@dataclass(frozen=True, kw_only=True, repr=False)
class Barcodes(Origin):
    """n records and the d distinct usable sequences among them."""

    protein: bool
    letters: list[bytes]
    """[n], as the files spell them, less gaps."""
    sizes: NDArray[np.int64]
    """[n]: the `;size=N` of each id, or 1."""
    samples: list[str]
    """[n]: the sample of each read; empty unless samples were asked for."""
    notes: list[str]
    """[n]: why a record cannot be used, or nothing."""
    distinct: list[Codes]
    """[d], in an order and on strands that the input's leave no trace in."""
    places: Ints
    """[n]: each record's sequence in `distinct`, or -1."""
    flipped: NDArray[np.bool_]
    """[n]: whether it stands there as its reverse complement."""

    @cached_property
    def weights(self) -> Floats:
        """[d]: the summed sizes of each distinct sequence's records."""
        usable = self.places >= 0
        return np.bincount(self.places[usable], self.sizes[usable], len(self.distinct))

    @property
    def arrival(self) -> Ints:
        """The distinct sequences in the order in which they were first read."""
        return np.array(list(dict.fromkeys(self.places[self.places >= 0].tolist())))


def read_barcodes(inputs: Inputs | Sequences, molecule: Molecule = "auto", *, samples: bool = False) -> Barcodes:
    """With `samples`, each file is a sample unless a header has `;sample=NAME`, and ids may repeat between samples."""
    check_choice("molecule", molecule, Molecule)
    records, spellings, spelled = _merge_spellings(_read(inputs, molecule, samples))
    sample_names = _name_samples(records) if samples else []
    protein = molecule == "protein" or (molecule == "auto" and _is_protein(spellings, np.bincount(spelled)))
    codes, notes, ambiguous = zip(*map(_read_protein if protein else _read_dna, spellings), strict=True)
    if (counts := np.array(ambiguous)[spelled]).any():
        log.info(f"{counts.sum():,} ambiguous letters in {np.count_nonzero(counts):,} sequences match nothing.")
    usable = [row for row, note in enumerate(notes) if not note]
    places = np.full(len(spellings), -1)
    distinct, places[usable] = merge_repeats([codes[row] for row in usable], stranded=not protein)
    flipped = np.zeros(len(spellings), bool)
    flipped[usable] = [codes[row].tobytes() != distinct[places[row]].tobytes() for row in usable]
    return Barcodes(
        ids=_unique_ids(records, sample_names) if samples else [record.id for record in records],
        descriptions=[record.description for record in records],
        files=[record.file for record in records if record.file],
        protein=protein,
        letters=[record.body for record in records],
        sizes=np.array([_read_size(record) for record in records], np.int64),
        samples=sample_names,
        notes=[notes[row] for row in spelled.tolist()],
        distinct=distinct,
        places=places[spelled],
        flipped=flipped[spelled],
    )


def _read(inputs: Inputs | Sequences, molecule: Molecule, samples: bool) -> Iterator[Record]:
    if isinstance(inputs, Sequences):
        if any(PAD in codes for codes in inputs.codes):
            raise DataError("barcodes are single records, and cannot be genomes in several contigs")
        files: Sequence[Path | None] = inputs.files or [None] * len(inputs)
        letters = (decode(codes).encode() for codes in inputs.codes)
        return map(Record, inputs.ids, inputs.descriptions or [""] * len(inputs), letters, files)
    advice = ", or give --samples if each file is a sample"
    return read_records(inputs, protein=molecule == "protein", advice=advice, unique=not samples)


def _merge_spellings(given: Iterable[Record]) -> tuple[list[Record], list[Record], Ints]:
    """The records with bare letters; the first record of each spelling; and each record's place among those [n].

    Most reads repeat another letter for letter, so they share its memory and all work on it.
    """
    records: list[Record] = []
    spellings: list[Record] = []
    places: dict[bytes, int] = {}
    spelled = []
    for name, description, body, file in progress("Reading", islice(given, MAX_RECORDS + 1), unit=" sequences"):
        letters = body.translate(None, GAPS + LAYOUT)
        place = places.setdefault(letters, len(places))
        is_new = place == len(spellings)
        records.append(Record(name, description, letters if is_new else spellings[place].body, file))
        if is_new:
            spellings.append(records[-1])
        spelled.append(place)
    if len(records) > MAX_RECORDS:
        raise DataError(f"{records[-1].place} is past the limit of {MAX_RECORDS:,} records; merge repeats into ;size=N")
    return records, spellings, np.array(spelled)


def _name_samples(records: list[Record]) -> list[str]:
    by_file: dict[Path | None, str] = {}
    names = []
    for record in records:
        if found := _SAMPLE_FIELD.search(record.id) or _SAMPLE_FIELD.search(record.description):
            names.append(found[1])
        else:
            names.append(by_file.get(record.file) or by_file.setdefault(record.file, _name_file(record.file)))
    owners: dict[str, Path | None] = {}
    for file, name in by_file.items():
        if owners.setdefault(name, file) != file:
            raise DataError(f"{file}: its name gives the sample {name!r}, as does that of {owners[name]}; rename one")
    if mates := [name for name in owners if "_R2" in name and name.replace("_R2", "_R1") in owners]:
        log.warning(f"{mates[0]!r} looks like the reverse reads of another sample. Merge the pairs first.")
    return names


def _name_file(file: Path | None) -> str:
    return NAMELESS_SAMPLE if file in (None, STANDARD_INPUT) else without_suffixes(file.name) or file.name


def _unique_ids(records: list[Record], samples: list[str]) -> list[str]:
    """The reads' ids. If samples share any, then each is followed by `;sample=NAME`."""
    ids = [record.id for record in records]
    if len(set(ids)) == len(ids):
        return ids
    owners: dict[str, Record] = {}
    for record, sample in zip(records, samples, strict=True):
        name = record.id if _SAMPLE_FIELD.search(record.id) else f"{record.id.removesuffix(';')};sample={sample}"
        if owners.setdefault(name, record) is not record:
            raise DataError(f"{record.place} repeats an id in the sample {sample!r}; if these are pairs, merge them")
    return list(owners)


def _read_size(record: Record) -> int:
    if not (found := SIZE_FIELD.search(record.id) or SIZE_FIELD.search(record.description)):
        return 1
    if not (re.fullmatch(r"[0-9]{1,13}", found[1]) and 0 < int(found[1]) <= MAX_SIZE):
        raise DataError(f"{record.place} has the size {found[1]!r}, where a whole number from 1 to 10^12 belongs")
    return int(found[1])


def _is_protein(spellings: list[Record], counts: Ints) -> bool:
    """Whether most records are. E, F, I, L, P and Q make a third of a protein, and are no bases."""
    lengths = np.array([len(record.body) for record in spellings])
    others = np.array([len(record.body.translate(None, b"EFILPQefilpq")) for record in spellings])
    return 2 * counts[lengths < 1.1 * others].sum() < counts[lengths > 0].sum()


def _read_dna(record: Record) -> tuple[Codes, str, int]:
    """The codes, why they cannot be used, and how many are ambiguous."""
    codes = encode(record.body)
    ambiguous = len(codes.tobytes().translate(None, bytes(range(4))))
    if len(codes) > MAX_BASES:
        return codes, f"too long for a barcode: {len(codes):,} bases, and the limit is {MAX_BASES:,}", ambiguous
    if ambiguous or len(codes) < MIN_LENGTH:  # these checks would double the time that a clean read takes
        return codes, why_unusable(encode_dna(record)), ambiguous
    return codes, "", 0


def _read_protein(record: Record) -> tuple[Codes, str, int]:
    if foreign := _NOT_RESIDUE.search(record.body):
        raise DataError(f"{record.place} holds {foreign[0].decode(errors='replace')!r}, which is no amino acid")
    codes = np.frombuffer(record.body.rstrip(b"*").translate(_RESIDUE_CODES), np.uint8)
    return codes, _why_not_protein(codes, record.body), int(np.count_nonzero(codes >= len(AMINO_ACIDS)))


def _why_not_protein(codes: Codes, letters: bytes) -> str:
    if len(codes) > MAX_RESIDUES:
        return f"too long: {len(codes):,} residues, and the limit is {MAX_RESIDUES:,}"
    if len(codes) < MIN_RESIDUES:
        return f"too short: {len(codes)} residues, and {MIN_RESIDUES} are needed" if len(codes) else "empty sequence"
    if np.count_nonzero(codes < len(AMINO_ACIDS)) < MIN_RESIDUES:
        return "too few unambiguous residues"
    return "" if letters.translate(None, b"ACGTUNacgtun") else "DNA among proteins"

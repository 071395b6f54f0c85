"""Barcodes, reads or genomes, DNA or protein, with their abundances and samples, reduced to the distinct ones."""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cgrjax.arrays import Floats, Ints
from cgrjax.configs.common import check_choice
from cgrjax.configs.otu import Molecule
from cgrjax.errors import DataError, require
from cgrjax.io.files import STANDARD_INPUT, without_suffixes
from cgrjax.io.records import Inputs, Record, read_records
from cgrjax.io.sequences import encode_dna, read_sequences
from cgrjax.maths.groups import rank_in_group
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
    canonical,
    decode,
    encode,
    merge_repeats,
    reverse_complement,
    why_unusable,
)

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
    """[n], where the codes cannot give them back; otherwise empty. Read them with `spell`."""
    lengths: Ints
    """[n]"""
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
        return np.bincount(self.places[usable], self.sizes[usable], len(self.distinct)).astype(float)

    @cached_property
    def chief_records(self) -> Ints:
        """[d, 2]: the two most abundant records of each distinct sequence, or -1. The first id wins a tie."""
        records = np.array(sorted(range(len(self.ids)), key=self.ids.__getitem__))
        records = records[self.places[records] >= 0]
        ranks = rank_in_group(self.places[records], -self.sizes[records])
        chiefs = np.full((len(self.distinct), 2), -1)
        chiefs[self.places[records[ranks < 2]], ranks[ranks < 2]] = records[ranks < 2]
        return chiefs

    def spell(self, record: int) -> str:
        """A usable record as its file spells it, less gaps. A run of N stands between the contigs of a genome."""
        codes = self.distinct[self.places[record]]
        return self.letters[record].decode() or decode(reverse_complement(codes) if self.flipped[record] else codes)

    @property
    def arrival(self) -> Ints:
        """The distinct sequences in the order in which they were first read."""
        return np.array(list(dict.fromkeys(self.places[self.places >= 0].tolist())))


class _Spelling(NamedTuple):
    """What the records with the same letters share. The fields are as in `Barcodes`."""

    codes: Codes
    flipped: bool
    letters: bytes
    length: int
    note: str
    ambiguous: int = 0
    """The number of such letters."""


def read_barcodes(
    inputs: Inputs | Sequences, molecule: Molecule = "auto", *, samples: bool = False, per_file: bool = False
) -> Barcodes:
    """With `samples`, each file is a sample unless a header has `;sample=NAME`, and ids may repeat between samples.

    With `per_file`, each file is one genome.
    """
    check_choice("molecule", molecule, Molecule)
    require(not (per_file and samples), "a file is either a sample or a genome: give --samples or --per-file")
    require(not (per_file and molecule == "protein"), "--per-file is for genomes, not proteins")
    if per_file or isinstance(inputs, Sequences):
        sequences = read_sequences(inputs, per_file=per_file)
        records, firsts, spelled = _merge_spellings(_as_records(sequences))
        protein = False
        rows = np.unique(spelled, return_index=True)[1].tolist()
        spellings = [_take_encoded(firsts.popleft(), sequences.codes[row]) for row in rows]
    else:
        advice = "; or give --samples if each file is a sample, or --per-file if each is a genome"
        given = read_records(inputs, protein=molecule == "protein", advice=advice, unique=not samples)
        records, firsts, spelled = _merge_spellings(given)
        protein = molecule == "protein" or (molecule == "auto" and _is_protein(firsts, np.bincount(spelled)))
        spellings = _encode(firsts, np.bincount(spelled), protein)
    codes, flipped, letters, lengths, notes, _ = zip(*spellings, strict=True)
    sample_names = _name_samples(records) if samples else []
    usable = [row for row, note in enumerate(notes) if not note]
    places = np.full(len(spellings), -1)
    distinct, places[usable] = merge_repeats([codes[row] for row in usable], stranded=False)
    return Barcodes(
        ids=_unique_ids(records, sample_names) if samples else [record.id for record in records],
        descriptions=[record.description for record in records],
        files=[record.file for record in records if record.file],
        protein=protein,
        letters=[letters[row] for row in spelled.tolist()],
        lengths=np.array(lengths)[spelled],
        sizes=np.array([_read_size(record) for record in records], np.int64),
        samples=sample_names,
        notes=[notes[row] for row in spelled.tolist()],
        distinct=distinct,
        places=places[spelled],
        flipped=np.array(flipped)[spelled],
    )


def _as_records(sequences: Sequences) -> Iterator[Record]:
    files: Sequence[Path | None] = sequences.files or [None] * len(sequences)
    letters = (decode(codes).encode() for codes in sequences.codes)
    return map(Record, sequences.ids, sequences.descriptions or [""] * len(sequences), letters, files)


def _merge_spellings(given: Iterable[Record]) -> tuple[list[Record], deque[Record], Ints]:
    """The records' headers; the first record of each spelling, with bare letters; and each one's place among those [n].

    Most reads repeat another letter for letter, so they share its memory and all work on it.
    """
    records: list[Record] = []
    firsts: deque[Record] = deque()
    places: dict[bytes, int] = {}
    spelled = []
    for name, description, body, file in progress("Reading", islice(given, MAX_RECORDS + 1), unit=" sequences"):
        letters = body.translate(None, GAPS + LAYOUT)
        place = places.setdefault(letters, len(places))
        if place == len(firsts):
            firsts.append(Record(name, description, letters, file))
        records.append(Record(name, description, b"", file))
        spelled.append(place)
    if len(records) > MAX_RECORDS:
        raise DataError(f"{records[-1].place} is past the limit of {MAX_RECORDS:,} records; merge repeats into ;size=N")
    return records, firsts, np.array(spelled)


def _encode(firsts: deque[Record], counts: Ints, protein: bool) -> list[_Spelling]:
    """Each stands for `counts` records. The queue is used up, so that the codes take the memory of the letters."""
    read = _read_protein if protein else _read_dna
    spellings = [read(firsts.popleft()) for _ in range(len(firsts))]
    ambiguous = [spelling.ambiguous for spelling in spellings]
    if total := counts @ ambiguous:
        holders = counts[np.flatnonzero(ambiguous)].sum()
        effect = "match nothing" if protein else "count neither as a match nor as a difference"
        log.info(f"{total:,} ambiguous letters in {holders:,} sequences {effect}.")
    return spellings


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


def _is_protein(spellings: Sequence[Record], counts: Ints) -> bool:
    """Whether most records are. E, F, I, L, P and Q make a third of a protein, and are no bases."""
    lengths = np.array([len(record.body) for record in spellings])
    others = np.array([len(record.body.translate(None, b"EFILPQefilpq")) for record in spellings])
    return 2 * counts[lengths < 1.1 * others].sum() < counts[lengths > 0].sum()


def _read_dna(record: Record) -> _Spelling:
    codes = encode(record.body)
    others = record.body.translate(None, b"ACGT")
    ambiguous = len(others.translate(None, b"acgtUu"))
    clean = not ambiguous and len(codes) >= MIN_LENGTH  # the checks would double the time that such a read takes
    note = "" if clean else why_unusable(encode_dna(record))
    turned = canonical(codes)
    return _Spelling(turned, turned is not codes, record.body if others else b"", len(codes), note, ambiguous)


def _take_encoded(record: Record, codes: Codes) -> _Spelling:
    turned = canonical(codes)
    length = int(np.count_nonzero(codes != PAD))
    return _Spelling(turned, not np.array_equal(turned, codes), record.body, length, why_unusable(codes))


def _read_protein(record: Record) -> _Spelling:
    if foreign := _NOT_RESIDUE.search(record.body):
        raise DataError(f"{record.place} holds {foreign[0].decode(errors='replace')!r}, which is no amino acid")
    codes = np.frombuffer(record.body.rstrip(b"*").translate(_RESIDUE_CODES), np.uint8)
    ambiguous = int(np.count_nonzero(codes >= len(AMINO_ACIDS)))
    return _Spelling(codes, False, record.body, len(record.body), _why_not_protein(codes, record.body), ambiguous)


def _why_not_protein(codes: Codes, letters: bytes) -> str:
    if len(codes) > MAX_RESIDUES:
        return f"too long: {len(codes):,} residues, and the limit is {MAX_RESIDUES:,}"
    if len(codes) < MIN_RESIDUES:
        return f"too short: {len(codes)} residues, and {MIN_RESIDUES} are needed" if len(codes) else "empty sequence"
    if np.count_nonzero(codes < len(AMINO_ACIDS)) < MIN_RESIDUES:
        return "too few unambiguous residues"
    return "" if letters.translate(None, b"ACGTUNacgtun") else "DNA among proteins"

"""Unaligned DNA, read into base codes."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from cgrjax.errors import DataError, require
from cgrjax.io.files import assembly_of, list_files, without_suffixes
from cgrjax.io.records import Inputs, Record, read_file, read_records
from cgrjax.runtime import host_memory, log, progress
from cgrjax.sequences import FOREIGN, PAD, Codes, Sequences, encode, join_contigs

BYTES_PER_BASE = 4
"""A base is held as read and on its canonical strand. That leaves half of the memory for the work."""
RECORD_OVERHEAD = 200


def read_sequences(inputs: Inputs | Sequences, *, per_file: bool = False) -> Sequences:
    """Read DNA or RNA from files, folders, standard input ("-") or a dictionary of {id: letters}.

    With `per_file`, each file is one genome, named after the file, and its records are its contigs.
    """
    if isinstance(inputs, Sequences):
        return inputs
    require(not (per_file and isinstance(inputs, Mapping)), "per_file needs files")
    entries = _genomes(list_files(inputs)) if per_file else _records(inputs)
    sequences = Sequences(ids=[], codes=[])
    ambiguous = []
    limit, held = host_memory() // BYTES_PER_BASE, 0
    for record, codes in progress("Reading", entries, unit=" sequences"):
        if (held := held + len(codes) + RECORD_OVERHEAD) > limit:
            raise DataError(
                f"{record.place} passes this machine's limit of {limit / 1e9:.2f} billion bases; split the input"
            )
        sequences.ids.append(record.id)
        sequences.descriptions.append(record.description)
        sequences.files.extend([record.file] if record.file else [])
        sequences.codes.append(codes)
        if codes.max(initial=0) > 3 and (count := ((codes > 3) & (codes != PAD)).sum()):
            ambiguous.append(count)
    if ambiguous:
        log.info(
            f"Skipped the words that hold one of {sum(ambiguous):,} ambiguous bases in {len(ambiguous):,} sequences."
        )
    return sequences


def encode_dna(record: Record) -> Codes:
    """A record's base codes, without gaps. Anything but DNA or RNA is refused."""
    codes = encode(record.body)
    if codes.max(initial=0) == FOREIGN:
        letter = next(c for c in record.letters.decode(errors="replace") if FOREIGN in encode(c))
        protein = record.letters.replace(b"*", b"").replace(b"-", b"").isalpha() and (codes > 4).mean() > 0.2
        hint = "; it looks like protein, and this needs DNA or RNA" if protein else ""
        hint += "; is a line break missing before a header?" if letter == ">" else ""
        raise DataError(f"{record.place} holds {letter!r}, which is no base{hint}")
    return codes


def _records(inputs: Inputs) -> Iterator[tuple[Record, Codes]]:
    for record in read_records(inputs, advice=", or give --per-file if each file is a genome"):
        yield record, encode_dna(record)


def _genomes(files: list[Path]) -> Iterator[tuple[Record, Codes]]:
    named: dict[str, Path] = {}
    for path in files:
        name = assembly_of(path) or without_suffixes(path.name)
        if named.setdefault(name, path) != path:
            raise DataError(f"{path}: its name gives the id {name!r}, as does that of {named[name]}; rename one")
    for name, path in named.items():
        contigs = [(record.description, encode_dna(record)) for record in read_file(path)]
        yield Record(name, contigs[0][0], b"", path), join_contigs([codes for _, codes in contigs])

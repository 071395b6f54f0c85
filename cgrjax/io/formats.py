"""The formats of sequence files: which one a file has, and the header and body of each record."""

import io
import re
import warnings
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import IO

from cgrjax.errors import DataError
from cgrjax.io.matrices import parse_clustal, parse_nexus, parse_phylip

BLOCK = 1 << 16
"""Larger blocks are slower: each copy of one is fresh memory from the system."""
BOM = "\ufeff"
"""Files that were joined with `cat` have one at each seam."""

_FIRST_WORDS = {
    "fasta": rb">",
    "fastq": rb"@",
    "genbank": rb"LOCUS |GB\w+\.SEQ ",
    "embl": rb"ID   ",
    "clustal": rb"(?i:CLUSTAL|MUSCLE|PROBCONS|MSAPROBS|Kalign|\w.* multiple sequence alignment)",
    "stockholm": rb"# STOCKHOLM",
    "nexus": rb"(?i:#NEXUS)",
    "phylip": rb"\d+[ \t]+\d+[ \tIiSs]*[\r\n]",
}
_MATRIX_PARSERS = {"clustal": parse_clustal, "nexus": parse_nexus, "phylip": parse_phylip}
_COMMENT_LINE = re.compile(r"^[ \t]*[;#].*", re.MULTILINE)


def parse_stream(raw: IO[bytes]) -> Iterable[tuple[str, str]]:
    """(header, body) of each record, in the format that the first line shows, blank lines and comments aside."""
    stream = io.BufferedReader(raw, 1 << 16)  # type: ignore[type-var]
    form, preamble = _recognise(stream.peek())
    stream.read(preamble)
    text = io.TextIOWrapper(stream, encoding="utf-8-sig", errors="surrogateescape")
    if form == "fasta":
        return _parse_fasta(text)
    if form == "fastq":
        return _parse_fastq(text)
    whole = text.read().replace(BOM, "").lstrip()
    if form in _MATRIX_PARSERS:
        return _MATRIX_PARSERS[form](whole)
    return _parse_with_biopython(whole, form)


def _recognise(head: bytes) -> tuple[str, int]:
    """The format, and the number of bytes before its first line."""
    if head.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise DataError("the file is UTF-16 text; save it as UTF-8 or plain text")
    if b"\0" in head:
        raise DataError("this is a binary file, not a sequence file")
    preamble = 0
    for line in head.splitlines(keepends=True):
        words = line.removeprefix(BOM.encode()).lstrip()
        for form, first_word in _FIRST_WORDS.items():
            if re.match(first_word, words):
                return form, preamble
        if words and not words.startswith((b";", b"#")):
            start = words.strip()[:30].decode(errors="replace")
            raise DataError(f"not a sequence file: it starts with {start!r}, where FASTA has '>' and an id")
        preamble += len(line)
    return "fasta", 0


def _parse_fasta(text: IO[str]) -> Iterator[tuple[str, str]]:
    """(header, body) of each record. Splitting whole blocks is several times faster than reading lines."""
    header, body = None, []
    while block := text.read(BLOCK) + text.readline():
        block = block.replace(BOM, "")
        if ";" in block or "#" in block:
            block = _COMMENT_LINE.sub("", block)
        starts = [*_find_headers(block), len(block)]
        body.append(block[: starts[0]])
        for start, end in pairwise(starts):
            if header is not None:
                yield header, "".join(body)
            header, _, lines = block[start + 1 : end].partition("\n")
            body = [lines]
    if header is not None:
        yield header, "".join(body)


def _find_headers(lines: str) -> Iterator[int]:
    """Where a line begins with ">", after any indent. `find` is ten times faster than a regular expression."""
    end = 0
    while (mark := lines.find(">", end)) >= 0:
        if not lines[lines.rfind("\n", 0, mark) + 1 : mark].strip(" \t"):
            yield mark
        end = lines.find("\n", mark) + 1 or len(lines)


def _parse_fastq(text: IO[str]) -> Iterator[tuple[str, str]]:
    from Bio.SeqIO.QualityIO import FastqGeneralIterator

    return ((title, letters) for title, letters, _ in FastqGeneralIterator(text))


def _parse_with_biopython(whole: str, form: str) -> Iterator[tuple[str, str]]:
    from Bio import SeqIO

    if not whole.rstrip().endswith("//"):
        raise DataError("the file is cut off: its last record does not end in //")
    with warnings.catch_warnings(action="ignore"):  # Biopython's remarks concern annotations
        records = list(SeqIO.parse(io.StringIO(whole), form))
    annotated = form in ("genbank", "embl")
    if annotated and len(records) < ("\n" + whole).count("\nLOCUS " if form == "genbank" else "\nID   "):
        raise DataError("a record is cut off: the next one begins before its //")
    for record in records:
        name = record.name if annotated and record.id in (".", "unknown") else record.id  # editors give no accession
        letters = str(record.seq) if record.seq.defined else ""
        yield f"{'_'.join(name.split())} {record.description * annotated}", letters

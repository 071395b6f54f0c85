"""The formats of sequence files: which one a file has, and the header and body of each record."""

import io
import re
import warnings
from collections.abc import Iterator
from itertools import pairwise
from typing import IO

from cgrjax.errors import DataError
from cgrjax.io.phylip import parse_phylip

BLOCK = 1 << 16
"""Larger blocks are slower: each copy of one is fresh memory from the system."""
_FIRST_WORDS = {
    "fasta": rb">",
    "fastq": rb"@",
    "genbank": rb"LOCUS ",
    "embl": rb"ID   ",
    "clustal": rb"CLUSTAL|MUSCLE|PROBCONS|Kalign",
    "stockholm": rb"# STOCKHOLM",
    "nexus": rb"(?i:#NEXUS)",
    "phylip": rb"\d+[ \t]+\d+[ \tIiSs]*[\r\n]",
}
_COMMENT_LINE = re.compile(r"^[ \t]*[;#].*", re.MULTILINE)


def parse_stream(raw: IO[bytes]) -> Iterator[tuple[str, str]]:
    """(header, body) of each record, in the format that the first line shows."""
    stream = io.BufferedReader(raw, 1 << 16)  # type: ignore[type-var]
    form = _recognise(stream.peek())
    text = io.TextIOWrapper(stream, encoding="utf-8-sig", errors="surrogateescape")
    return _parse_fasta(text) if form == "fasta" else _parse_with_biopython(text, form)


def _recognise(head: bytes) -> str:
    if head.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise DataError("the file is UTF-16 text; save it as UTF-8 or plain text")
    if b"\0" in head:
        raise DataError("this is a binary file, not a sequence file")
    for line in head.removeprefix(b"\xef\xbb\xbf").splitlines(keepends=True):
        for form, first_word in _FIRST_WORDS.items():
            if re.match(first_word, line.lstrip()):
                return form
        if line.strip() and not line.lstrip().startswith((b";", b"#")):
            start = line.strip()[:30].decode(errors="replace")
            raise DataError(f"not a sequence file: it starts with {start!r}, where FASTA has '>' and an id")
    return "fasta"


def _parse_fasta(text: IO[str]) -> Iterator[tuple[str, str]]:
    """(header, body) of each record. Splitting whole blocks is several times faster than reading lines."""
    header, body = None, []
    while block := text.read(BLOCK) + text.readline():
        block = block.replace("\ufeff", "")  # files joined with `cat` keep their marks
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


def _parse_with_biopython(text: IO[str], form: str) -> Iterator[tuple[str, str]]:
    from Bio import SeqIO
    from Bio.SeqIO.QualityIO import FastqGeneralIterator

    if form == "fastq":
        yield from ((title, letters) for title, letters, _ in FastqGeneralIterator(text))
        return
    whole = text.read().lstrip()
    if form == "phylip":
        yield from parse_phylip(whole)
        return
    if form in ("genbank", "embl", "stockholm") and not whole.rstrip().endswith("//"):
        raise DataError("the file is cut off: its last record does not end in //")
    with warnings.catch_warnings(action="ignore"):  # Biopython's remarks concern annotations
        records = list(SeqIO.parse(io.StringIO(whole), form))
    for record in records:
        description = record.description if form in ("genbank", "embl") else ""
        yield f"{'_'.join(record.id.split())} {description}", str(record.seq) if record.seq.defined else ""

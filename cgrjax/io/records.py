"""Sequence files in every common format, as a stream of plain records."""

import io
import os
import re
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
from xopen import xopen

from cgrjax.errors import DataError, require
from cgrjax.io.phylip import parse_phylip

PathLike = str | os.PathLike[str]
Inputs = PathLike | Iterable[PathLike] | Mapping[str, str]
"""A file, a folder, "-" for standard input, several of these, or {id: letters}."""

STANDARD_INPUT = Path("-")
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
_FILE_SUFFIX = re.compile(
    r"(\.(fa|fas|fasta|fna|ffn|faa|fsa|mfa|afa|seq|fq|fastq|gb|gbk|gbff|genbank|embl|aln|clustal|clw"
    r"|sto|stk|stockholm|phy|phylip|nex|nxs|nexus))?(\.(gz|bgz|bz2|xz|zst))?$",
    re.IGNORECASE,
)
_COMMENT_LINE = re.compile(r"^[ \t]*[;#].*", re.MULTILINE)
_BASE = re.compile(rb"[ACGTUacgtu]")
_LAYOUT = b" \t\n\v\f\x1a0123456789"


class Record(NamedTuple):
    id: str
    description: str
    letters: bytes
    """As the file spells them, gaps included, less white space and digits."""
    file: Path | None = None

    @property
    def place(self) -> str:
        """Names the record in a message."""
        return f"{self.file}: " * bool(self.file) + f"record {self.id!r}"


def read_records(inputs: Inputs) -> Iterator[Record]:
    """Every record of the inputs, in order. Repeated ids are refused."""
    if isinstance(inputs, Mapping):
        if not inputs:
            raise DataError("no sequences were given")
        return _fill_matches(Record(str(name), "", _letters(str(text))) for name, text in inputs.items())
    return with_unique_ids(record for path in list_files(inputs) for record in read_file(path))


def with_unique_ids(records: Iterable[Record]) -> Iterator[Record]:
    seen: dict[str, Path | None] = {}
    for record in records:
        if record.id in seen:
            where = "this file" if seen[record.id] == record.file else seen[record.id]
            hint = "" if where == "this file" or not record.letters else ", or give --per-file if each file is a genome"
            raise DataError(f"{record.place} repeats an id from {where}; ids must differ in their first word{hint}")
        seen[record.id] = record.file
        yield record


def list_files(inputs: PathLike | Iterable[PathLike]) -> list[Path]:
    """The given files, and the sequence files at any depth of the given folders."""
    files = []
    for path in map(Path, [inputs] if isinstance(inputs, str | os.PathLike) else inputs):
        if path != STANDARD_INPUT and not os.path.exists(path):  # noqa: PTH110 - Path.exists fails on long text
            raise DataError(f"{str(path)[:300]}: no such file or folder")
        found = _sequence_files(path) if path.is_dir() else [path]
        if not found:
            raise DataError(f"{path}: this folder holds no sequence file (.fasta, .fastq, .gb and the like)")
        files += found
    require(files, "give a sequence file, a folder, or - for standard input")
    return files


def file_stem(path: Path) -> str:
    """A file's name less its format and compression: `GCF_1.2.fna.gz` gives `GCF_1.2`."""
    return _FILE_SUFFIX.sub("", path.name, count=1)


def _sequence_files(folder: Path) -> list[Path]:
    def is_wanted(path: Path) -> bool:
        hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        suffix = _FILE_SUFFIX.search(path.name)
        return bool(suffix and suffix[1]) and not hidden and not path.is_dir()

    return sorted(filter(is_wanted, folder.rglob("*")))


def read_file(path: Path) -> Iterator[Record]:
    """The records of one file. Its content, not its name, tells the format and the compression."""
    return _fill_matches(_read_as_spelled(path))


def _fill_matches(records: Iterator[Record]) -> Iterator[Record]:
    """Spell out the dots of an alignment in which they mean "as in the first row".

    That is so if the next row with any base has dots, and never repeats a base of the first. Elsewhere a dot is a gap.
    """
    head = []
    for record in records:
        head.append(record)
        if len(head) > 1 and (len(record.letters) != len(head[0].letters) or _BASE.search(record.letters)):
            break
    dotted = len(head) > 1 and len(head[0].letters) == len(head[-1].letters) and b"." in head[-1].letters
    if dotted:
        first, last = (np.frombuffer(head[place].letters.upper(), np.uint8) for place in (0, -1))
        dotted = not _BASE.search(first[first == last].tobytes())
    for record in chain(head, records):
        if dotted and len(record.letters) == len(first):
            letters = np.frombuffer(record.letters, np.uint8)
            record = record._replace(letters=np.where(letters == ord("."), first, letters).tobytes())
        yield record


def _read_as_spelled(path: Path) -> Iterator[Record]:
    empty = True
    try:
        with xopen(sys.stdin.buffer if path == STANDARD_INPUT else path, "rb", threads=0) as raw:
            stream = io.BufferedReader(raw, 1 << 16)  # type: ignore[type-var]
            form = _recognise(stream.peek())
            text = io.TextIOWrapper(stream, encoding="utf-8-sig", errors="surrogateescape")
            for header, body in _parse_fasta(text) if form == "fasta" else _parse_with_biopython(text, form):
                name, *description = header.split(maxsplit=1) or [""]
                if not name:
                    raise DataError("a header line has no id")
                empty = False
                yield Record(name, "".join(description).strip(), _letters(body), path)
    except DataError as error:
        raise DataError(f"{path}: {error}") from None
    except (PermissionError, MemoryError):
        raise
    except Exception as error:  # each decompressor and parser has error types of its own
        reason = " ".join(str(error).split())[:200] or type(error).__name__
        raise DataError(f"{path}: the file is cut off or damaged ({reason})") from error
    if empty:
        raise DataError(f"{path}: the file holds no sequence")


def _letters(body: str) -> bytes:
    return body.replace("\xa0", "").encode(errors="replace").translate(None, _LAYOUT)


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
        continued, *records = re.split(r"\n[ \t]*>", "\n" + block)
        body.append(continued)
        for record in records:
            if header is not None:
                yield header, "".join(body)
            header, _, lines = record.partition("\n")
            body = [lines]
    if header is not None:
        yield header, "".join(body)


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

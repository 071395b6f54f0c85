"""Which files the user means, and how to open them.

A zip archive is read like a folder: its members have paths such as `download.zip/data/x.fna`.
"""

import io
import json
import os
import re
import sys
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property, lru_cache
from pathlib import Path
from typing import IO, Any

from xopen import xopen

from cgrjax.errors import DataError, require
from cgrjax.runtime import log

PathLike = str | os.PathLike[str]
STANDARD_INPUT = Path("-")
RECORD = "run.json"

# NCBI's downloads hold each genome or gene several times over: as DNA, as GenBank, as genes and as proteins.
# `datasets` writes these names alone, and the FTP site puts the assembly's accession and name before them.
_NCBI_FORMS = {
    "protein": r"protein\.faa",
    "translated": r"translated_cds\.faa",
    "parts": r"((cds|rna)_from_genomic|cds|rna)\.fna",
    "whole": r"(genomic|gene)\.fna",
    "annotated": r"genomic\.gbff",
}
_NCBI_NAMES = {form: re.compile(rf"(GC[AF]_\d.*?_)?{name}(\.gz)?") for form, name in _NCBI_FORMS.items()}
_ACCESSION = re.compile(r"GC[AF]_\d+\.\d+")
DNA_FIRST = ("whole", "annotated", "parts", "protein", "translated")
PROTEIN_FIRST = ("protein", "translated", "whole", "annotated", "parts")


_FILE_SUFFIX = re.compile(
    r"(?=\.)(\.(fa|fas|fasta|fna|ffn|faa|fsa|mfa|afa|seq|fq|fastq|gb|gbk|gbff|genbank|embl|aln|clustal|clw"
    r"|sto|stk|stockholm|phy|phylip|nex|nxs|nexus)(\.txt)?)?(\.(gz|bgz|bz2|xz|zst))?$",
    re.IGNORECASE,
)
ZIP_MARK = b"PK\x03\x04"


def list_files(inputs: PathLike | Iterable[PathLike], *, protein: bool = False) -> list[Path]:
    """The given files, and the sequence files at any depth of the given folders and zip archives.

    Of one of NCBI's downloads, these are the files of DNA, or those of proteins.
    """
    given = list(inputs) if isinstance(inputs, Iterable) and not isinstance(inputs, str) else [inputs]
    require(given, "give a sequence file, a folder, or - for standard input")
    files = []
    for name in given:
        require(isinstance(name, str | os.PathLike), f"give paths or {{id: letters}}, not a {type(name).__name__}")
        path = Path(name)  # type: ignore[arg-type]
        if path != STANDARD_INPUT and not os.path.exists(path):  # noqa: PTH110 - Path.exists fails on long text
            if re.fullmatch("[ACGTUNacgtun-]{20,}", str(path)):
                raise DataError(f"{str(path)[:20]}: no such file; give sequences in a list, or as {{id: letters}}")
            raise DataError(f"{str(path)[:300]}: no such file or folder")
        if path.is_dir():
            files += _sequence_files(path, list(_walk(path, [path.resolve()])), protein)
        elif is_archive(path):
            files += _sequence_files(path, list_members(path), protein)
        else:
            files.append(path)
    if twice := [path for path, count in Counter(files).items() if count > 1]:
        raise DataError(f"{twice[0]}: the file is given twice, so each of its ids repeats")
    return files


@contextmanager
def open_input(path: Path) -> Iterator[IO[bytes]]:
    """A file's content, however it is compressed. A fault in reading it becomes one line that names the file."""
    try:
        with _open_nameless(path) as raw, xopen(raw, "rb", threads=0) as stream:
            yield stream
    except DataError as error:
        raise DataError(f"{path}: {error.with_flags}") from None
    except (PermissionError, MemoryError):
        raise
    except Exception as error:  # each decompressor and parser has error types of its own
        reason = " ".join(str(error).split())[:200] or type(error).__name__
        raise DataError(f"{path}: the file is cut off or damaged ({reason})") from error


def _open_nameless(path: Path) -> IO[bytes]:
    """xopen believes a file's name, and looks at the content only of a file without one."""
    if path == STANDARD_INPUT:
        return sys.stdin.buffer
    raw: Any = open_file_or_member(path)
    raw.name = ""
    return io.BufferedReader(raw)


@contextmanager
def open_output(path: Path, mode: str = "wb", **options: Any) -> Iterator[IO[Any]]:
    """Open for writing. The system's error for a full disk names no file, so the name is added."""
    try:
        with path.open(mode, **options) as stream:
            yield stream
    except OSError as error:
        error.filename = error.filename or str(path)
        raise


def listed_results(folder: Path) -> tuple[str, set[Path]]:
    """The command whose results the folder holds, if any, and the files in it that its record claims."""
    try:
        record = json.loads((folder / RECORD).read_bytes())
        command = record["command"]
        paths = {folder / name for name in record["files"] if record["format_version"]}
    except (OSError, ValueError, KeyError, TypeError):
        return "", set()
    return command, {path for path in paths if path.is_file() and path.resolve().is_relative_to(folder.resolve())}


def without_suffixes(name: str) -> str:
    """A file's name less its format and compression: `GCF_1.2.fna.gz` gives `GCF_1.2`."""
    return _FILE_SUFFIX.sub("", name, count=1)


def safe_stem(number: int, name: str) -> str:
    """A file name that is safe on every system; the number keeps it unique."""
    return f"{number}_{re.sub(r'[^A-Za-z0-9._-]', '_', name)[:100]}"


def _sequence_files(folder: Path, paths: list[Path], protein: bool) -> list[Path]:
    """Those with a usual suffix. What an earlier run wrote among them is no input, unless there is no other."""
    written: set[Path] = set()
    for record in (path for path in paths if path.name == RECORD):
        command, results = listed_results(record.parent)
        written |= set() if command in ("", "simulate") else {*results, record}
    usual = {path for path in paths if (suffix := _FILE_SUFFIX.search(path.name)) and suffix[1]}
    if not usual:
        kind = "folder" if folder.is_dir() else "archive"
        raise DataError(f"{folder}: this {kind} holds no sequence file (.fasta, .fastq, .gb and the like)")
    if others := set(paths) - usual - written:
        log.info(f"Passed over {len(others):,} files without a sequence file's suffix, such as {min(others)}.")
    if repeats := other_forms(usual, protein=protein):
        log.info(f"Passed over {len(repeats):,} files with other forms of NCBI's sequences, such as {min(repeats)}.")
    return sorted(usual - repeats - written or usual - repeats)


def _walk(folder: Path, roots: list[Path]) -> Iterator[Path]:
    """The files that are not hidden. A link is followed if its folder overlaps none of the `roots`, and joins them."""
    for path in sorted(folder.glob("[!.]*")):
        if not path.is_dir():
            yield path
        elif not os.access(path, os.R_OK):
            log.info(f"Passed over {path}, which cannot be read.")
        elif not path.is_symlink():
            yield from _walk(path, roots)
        elif not any((real := path.resolve()).is_relative_to(root) or root.is_relative_to(real) for root in roots):
            roots.append(path.resolve())
            yield from _walk(path, roots)


def is_archive(path: Path) -> bool:
    if not path.is_file():  # a pipe can be read only once
        return False
    with path.open("rb") as stream:
        return stream.read(len(ZIP_MARK)) == ZIP_MARK


def list_members(archive: Path) -> list[Path]:
    """The files that are not hidden."""
    names = _open(archive).members
    return [archive / name for name in names if not name.anchor and not any(x.startswith(".") for x in name.parts)]


def file_on_disk(path: Path) -> Path:
    """The archive that holds a member, or any other path itself."""
    return path if path.exists() else next(filter(Path.is_file, path.parents), path)


def open_file_or_member(path: Path) -> IO[bytes]:
    archive = file_on_disk(path)
    if archive == path:
        return path.open("rb", buffering=0)
    opened = _open(archive)
    return opened.open(opened.members[path.relative_to(archive)])


class _Archive(zipfile.ZipFile):
    @cached_property
    def members(self) -> dict[Path, zipfile.ZipInfo]:
        """The files by their paths. `tar` writes "./" before a name, and PowerShell backslashes within it."""
        names = {member: member.filename.replace("\\", "/") for member in self.infolist()}
        return {Path(name): member for member, name in names.items() if not name.endswith("/")}


def _open(archive: Path) -> _Archive:
    status = archive.stat()
    return _open_once(archive.absolute(), status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=1)
def _open_once(archive: Path, modified: int, size: int) -> _Archive:
    """Listing thousands of members again for each of them would take minutes. A changed file is opened anew."""
    try:
        return _Archive(archive)
    except zipfile.BadZipFile as error:
        raise DataError(f"{archive}: this binary file is a zip archive that is cut off or damaged") from error


def other_forms(paths: set[Path], *, protein: bool) -> set[Path]:
    """The files that only repeat, in another form, the one that is wanted of their genome or gene.

    >>> sorted(map(str, other_forms({Path("genomic.fna"), Path("cds.fna"), Path("protein.faa")}, protein=False)))
    ['cds.fna', 'protein.faa']
    """
    order = PROTEIN_FIRST if protein else DNA_FIRST
    downloads: dict[tuple[Path, str], dict[Path, int]] = defaultdict(dict)
    for path in paths:
        if form := _ncbi_form(path):
            accession = _ACCESSION.match(path.name)
            downloads[path.parent, accession[0] if accession else _folder_accession(path)][path] = order.index(form)
    others = {path for ranks in downloads.values() for path, rank in ranks.items() if rank > min(ranks.values())}
    if not protein and any(".faa" not in path.suffixes for path in paths):  # the DNA may have been renamed
        others |= {path for path in paths if _ncbi_form(path) in ("protein", "translated")}
    return others


def assembly_of(path: Path) -> str:
    """The accession of a file such as `GCF_000005845.2/genomic.gbff`, which only its folder gives; or nothing."""
    return _folder_accession(path) if _ncbi_form(path) and not _ACCESSION.match(path.name) else ""


def _ncbi_form(path: Path) -> str | None:
    return next((form for form, name in _NCBI_NAMES.items() if name.fullmatch(path.name)), None)


def _folder_accession(path: Path) -> str:
    found = _ACCESSION.match(path.absolute().parent.name)
    return found[0] if found else ""

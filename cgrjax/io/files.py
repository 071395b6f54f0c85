"""Which files the user means, and what to call a file."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from cgrjax.errors import DataError, require

PathLike = str | os.PathLike[str]
STANDARD_INPUT = Path("-")
_FILE_SUFFIX = re.compile(
    r"(\.(fa|fas|fasta|fna|ffn|faa|fsa|mfa|afa|seq|fq|fastq|gb|gbk|gbff|genbank|embl|aln|clustal|clw"
    r"|sto|stk|stockholm|phy|phylip|nex|nxs|nexus))?(\.(gz|bgz|bz2|xz|zst))?$",
    re.IGNORECASE,
)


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


def safe_stem(number: int, name: str) -> str:
    """A file name that is safe on every system; the number keeps it unique."""
    return f"{number}_{re.sub(r'[^A-Za-z0-9._-]', '_', name)[:100]}"


def _sequence_files(folder: Path) -> list[Path]:
    def is_wanted(path: Path) -> bool:
        hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        suffix = _FILE_SUFFIX.search(path.name)
        return bool(suffix and suffix[1]) and not hidden and not path.is_dir()

    return sorted(filter(is_wanted, folder.rglob("*")))

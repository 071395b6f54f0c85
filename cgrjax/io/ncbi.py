"""NCBI's downloads, which hold each genome or gene several times over: as DNA, as GenBank, as genes and as proteins."""

import re
from collections import defaultdict
from pathlib import Path

# `datasets` writes these names alone, and the FTP site puts the assembly's accession and name before them.
_FORMS = {
    "protein": r"protein\.faa",
    "translated": r"translated_cds\.faa",
    "parts": r"((cds|rna)_from_genomic|cds|rna)\.fna",
    "whole": r"(genomic|gene)\.fna",
    "annotated": r"genomic\.gbff",
}
_NAMES = {form: re.compile(rf"(GC[AF]_\d.*?_)?{name}(\.gz)?") for form, name in _FORMS.items()}
_ACCESSION = re.compile(r"GC[AF]_\d+\.\d+")
DNA_FIRST = ("whole", "annotated", "parts", "protein", "translated")
PROTEIN_FIRST = ("protein", "translated", "whole", "annotated", "parts")


def other_forms(paths: set[Path], *, protein: bool) -> set[Path]:
    """The files that only repeat, in another form, the one that is wanted of their genome or gene.

    >>> sorted(map(str, other_forms({Path("genomic.fna"), Path("cds.fna"), Path("protein.faa")}, protein=False)))
    ['cds.fna', 'protein.faa']
    """
    order = PROTEIN_FIRST if protein else DNA_FIRST
    downloads: dict[tuple[Path, str], dict[Path, int]] = defaultdict(dict)
    for path in paths:
        if form := _form(path):
            accession = _ACCESSION.match(path.name)
            downloads[path.parent, accession[0] if accession else _folder_accession(path)][path] = order.index(form)
    others = {path for ranks in downloads.values() for path, rank in ranks.items() if rank > min(ranks.values())}
    if not protein and any(".faa" not in path.suffixes for path in paths):  # the DNA may have been renamed
        others |= {path for path in paths if _form(path) in ("protein", "translated")}
    return others


def assembly_of(path: Path) -> str:
    """The accession of a file such as `GCF_000005845.2/genomic.gbff`, which only its folder gives; or nothing."""
    return _folder_accession(path) if _form(path) and not _ACCESSION.match(path.name) else ""


def _form(path: Path) -> str | None:
    return next((form for form, name in _NAMES.items() if name.fullmatch(path.name)), None)


def _folder_accession(path: Path) -> str:
    found = _ACCESSION.match(path.absolute().parent.name)
    return found[0] if found else ""

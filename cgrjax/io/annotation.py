"""The protein-coding genes of a reference genome, from GenBank, EMBL or GFF3."""

import io
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import pairwise, product
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from cgrjax.arrays import Ints
from cgrjax.errors import DataError
from cgrjax.io.files import open_input
from cgrjax.io.ids import SequenceIds
from cgrjax.sequences import Codes

CODING = ("CDS", "mat_peptide", "mature_protein_region_of_CDS", "mature_protein_region")
MAX_STOPS = 0.01
"""The share of inner codons that may be stops, which some viruses read through. A wrong frame has about 4 %."""

_FLAT_FILES = {"genbank": re.compile(r"^\s*LOCUS ", re.M), "embl": re.compile(r"^ID   ", re.M)}


class Gene(NamedTuple):
    name: str
    codons: Ints
    """[codons, 3]: the position of each base, from 0, in the order of reading. Slippage reads a position twice."""
    reverse: bool
    table: int
    """NCBI's number for its genetic code."""

    def translate(self, bases: Codes) -> str:
        """Codons [codons, 3] of the reference's strand as amino acids: "*" is a stop, and "X" has an unknown base.

        >>> Gene("g", np.zeros((0, 3), int), False, 1).translate(np.array([[0, 3, 2], [0, 4, 2], [3, 0, 0]], np.uint8))
        'MX*'
        """
        first, second, third = np.where(bases < 4, 3 - bases if self.reverse else bases, 4).T
        return _genetic_code(self.table)[first, second, third].tobytes().decode()


class _Feature(NamedTuple):
    """A gene as a file describes it."""

    sequence: str
    names: list[str]
    """From the best to the worst."""
    parts: list[tuple[int, int]]
    """In the order of reading; as slices."""
    reverse: bool
    phase: int
    table: int


def read_genes(path: Path, name: str, genome: Codes, *, required: bool = True) -> list[Gene]:
    """The genes that the file gives for this genome. Unless `required`, it may be any sequence file, and have none."""
    with open_input(path) as stream:
        text = io.TextIOWrapper(stream, encoding="utf-8-sig", errors="replace").read()
        form = next((form for form, first_line in _FLAT_FILES.items() if first_line.search(text)), None)
        if not form and not required:
            return []
        features = list(_parse_flat_file(text, form) if form else _parse_gff(text, len(genome)))
        if not features and required:
            raise DataError("the annotation holds no CDS and no gene")
        return _locate(_select(features, name), name, genome)


def _select(features: list[_Feature], name: str) -> list[_Feature]:
    """Those of the named sequence. A file about one sequence may know it by another accession."""
    sequences = list(dict.fromkeys(feature.sequence for feature in features))
    if len(sequences) < 2:
        return features
    if not (found := SequenceIds(sequences).find(name)):
        raise DataError(f"the annotation is of {len(sequences)} sequences, such as {sequences[0]!r}, but not {name!r}")
    return [feature for feature in features if feature.sequence == found]


def _locate(features: list[_Feature], name: str, genome: Codes) -> list[Gene]:
    genes: list[Gene] = []
    starts: dict[str, int] = {}
    for feature in features:
        if any(start >= len(genome) or stop - start > len(genome) for start, stop in feature.parts):
            raise DataError(f"{feature.names[0]} lies outside {name!r}, which has {len(genome):,} bases")
        parts = [np.arange(*part)[:: -1 if feature.reverse else 1] for part in feature.parts]
        positions = np.concatenate(parts)[feature.phase :] % len(genome)  # on a circle, a gene may pass the end
        if len(positions) < 3:
            continue
        # Two proteins of one gene share its name only if they are numbered alike, as pp1a and pp1ab are.
        candidates = [*feature.names, f"{feature.names[0]}@{positions[0] + 1}"]
        free = next(word for word in candidates if starts.setdefault(word, positions[0]) == positions[0])
        genes.append(Gene(free, positions[: len(positions) // 3 * 3].reshape(-1, 3), feature.reverse, feature.table))
    inner = [gene.translate(genome[gene.codons])[:-1] for gene in genes]
    stops = sum(protein.count("*") for protein in inner)
    if stops > 1 + MAX_STOPS * sum(map(len, inner)):
        remedy = "is it that of another genome, or does it lack a transl_table?"
        raise DataError(f"the annotation puts {stops:,} stop codons inside the genes of {name!r}; {remedy}")
    return genes


def _parse_flat_file(text: str, form: str) -> Iterator[_Feature]:
    from Bio import SeqIO

    with warnings.catch_warnings(action="ignore"):  # Biopython remarks on layout that it then reads well
        records = list(SeqIO.parse(io.StringIO(text.lstrip()), form))
    for record in records:
        for feature in record.features:
            values = {key: found[0] for key, found in feature.qualifiers.items() if found}
            if feature.type not in CODING or {"pseudo", "pseudogene"} & values.keys():
                continue
            if feature.location is None:
                raise DataError(f"a {feature.type} of {record.id!r} has a location that cannot be read")
            keys = ["gene", "product"] if feature.type == "CDS" else ["product"]
            yield _Feature(
                sequence=record.id,
                names=_clean([values.get(key) for key in (*keys, "label", "locus_tag", "protein_id")], feature.type),
                parts=[(int(part.start), int(part.end)) for part in feature.location.parts],
                reverse=feature.location.strand == -1,
                phase=int(values.get("codon_start", 1)) - 1,
                table=int(values.get("transl_table", 1)),
            )


class _Line(NamedTuple):
    sequence: str
    kind: str
    part: tuple[int, int]
    reverse: bool
    phase: int
    values: dict[str, str]


def _parse_gff(text: str, length: int) -> Iterator[_Feature]:
    """A file without any CDS, as older ones of Nextclade are, means its genes to be translated."""
    lines = list(_read_gff_lines(text))
    by_id = {line.values["ID"]: line for line in lines if "ID" in line.values}
    coding = [line for line in lines if line.kind in CODING] or [line for line in lines if line.kind == "gene"]
    proteins = defaultdict(list)
    for line in coding:
        if line.values.get("pseudo") != "true":
            proteins[_protein_key(line, by_id)].append(line)
    for group in proteins.values():
        first, *_ = group = _in_reading_order(group, length)
        yield _Feature(
            sequence=first.sequence,
            names=_gff_names(first, by_id),
            parts=[line.part for line in group],
            reverse=first.reverse,
            phase=first.phase,
            table=int(first.values.get("transl_table", 1)),
        )


def _read_gff_lines(text: str) -> Iterator[_Line]:
    if "\0" in text:
        raise DataError("the annotation is not plain text; save it as UTF-8")
    for number, line in enumerate(text.split("\n"), 1):
        line = line.strip()
        if line.startswith(("##FASTA", ">")):
            return
        if not line or line.startswith(("#", '"#')):
            continue
        try:
            sequence, _, kind, start, end, _, strand, phase, *rest = (
                cell.strip(' "') for cell in (line.split("\t") if "\t" in line else line.split(maxsplit=8))
            )
            if not 0 < int(start) <= int(end):
                raise ValueError
            # GTF writes `key "value"` where GFF3 has `key=value`.
            pairs = re.findall(r'([^\s;=]+)[ =]+"*([^;"]*)', "".join(rest[:1]))
            values = {key: unquote(value) for key, value in pairs}
            skipped = 0 if phase == "." else int(phase)
        except ValueError:
            raise DataError(f"line {number:,} is neither GFF3 nor GenBank: {line[:60]!r}") from None
        yield _Line(unquote(sequence), kind, (int(start) - 1, int(end)), strand == "-", skipped, values)


def _protein_key(line: _Line, by_id: dict[str, _Line]) -> tuple[object, ...]:
    """The same for all the lines of one protein. They should share an ID, but some programs give each its own."""
    values = line.values
    parent = by_id.get(values.get("Parent", ""))
    name = values.get("Name") or values.get("gene") or values.get("gene_name")
    if line.kind == "CDS" and "protein_id" in values:
        return line.sequence, values["protein_id"]
    if parent and parent.kind in ("mRNA", "transcript"):
        return line.sequence, values["Parent"], values.get("product")
    return line.sequence, line.kind, values.get("ID") or values.get("transcript_id") or name or line.part


def _in_reading_order(lines: list[_Line], length: int) -> list[_Line]:
    """Files sort the parts of a gene in any way. Their order counts only where the gene passes a circle's origin."""
    reverse = lines[0].reverse
    rising = lines[::-1] if reverse else lines
    if any(before.part[1] == length and after.part[0] == 0 for before, after in pairwise(rising)):
        return lines
    return sorted(lines, key=lambda line: line.part, reverse=reverse)


def _gff_names(line: _Line, by_id: dict[str, _Line]) -> list[str]:
    values = line.values
    # NCBI puts the protein's accession in Name.
    names = [values.get("Name") if values.get("Name") != values.get("protein_id") else None]
    names += [values.get(key) for key in ("gene", "gene_name", "product", "locus_tag")]
    ancestors, parent = [], line
    for _ in ("transcript", "gene"):
        parent = by_id.get(parent.values.get("Parent", ""), parent)
        ancestors.append(parent.values.get("Name"))
    return _clean([*names, *ancestors[::-1], values.get("gene_id"), values.get("ID")], line.kind)


def _clean(names: list[str | None], fallback: str) -> list[str]:
    """Without what separates the mutations in a list, or a gene from its change."""
    return [re.sub(r"[\s,:]+", "_", name.strip()) for name in names if name and name.strip()] or [fallback]


@cache
def _genetic_code(number: int) -> NDArray[np.uint8]:
    """[5, 5, 5]: the letter for each three base codes, where 4 is unknown."""
    from Bio.Data.CodonTable import unambiguous_dna_by_id

    if number not in unambiguous_dna_by_id:
        raise DataError(f"there is no genetic code with the transl_table {number}")
    amino_acids = unambiguous_dna_by_id[number].forward_table
    codons = map("".join, product("ACGTN", repeat=3))
    letters = "".join("X" if "N" in codon else amino_acids.get(codon, "*") for codon in codons)
    return np.frombuffer(letters.encode(), np.uint8).reshape(5, 5, 5)

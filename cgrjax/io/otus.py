"""The files of `cgrjax otu`: its own tables, and those that pipelines expect from VSEARCH and CD-HIT."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from cgrjax.io.barcodes import Barcodes
from cgrjax.io.text import open_text, write_assignments, write_fasta, write_table
from cgrjax.results.otu import CurvePoint, Naming, Otu, Otus, SpeciesRemark
from cgrjax.sequences import without_size


class Member(NamedTuple):
    """A record against its cluster's centroid."""

    record: int
    similarity: float
    strand: str
    """Plus or minus, and a dot for a protein."""
    alignment: str
    """Runs of M, I (letters of the centroid alone) and D, or "=" for a copy."""


class Cluster(NamedTuple):
    centroid: int
    """A record."""
    size: int
    """The sum of the members' sizes."""
    members: list[Member]
    """In input order, the centroid among them."""


def write_centroids(path: Path, barcodes: Barcodes, clusters: Sequence[Cluster]) -> None:
    ids, letters = _one_word_ids(barcodes), barcodes.letters
    write_fasta(path, ((f"{without_size(ids[c])};size={size}", letters[c].decode()) for c, size, _ in clusters))


def write_uc(path: Path, barcodes: Barcodes, clusters: Sequence[Cluster]) -> None:
    ids, letters = _one_word_ids(barcodes), barcodes.letters
    with open_text(path) as stream:
        for number, (centroid, _, members) in enumerate(clusters):
            stream.write(f"S\t{number}\t{len(letters[centroid])}\t*\t*\t*\t*\t*\t{ids[centroid]}\t*\n")
            stream.writelines(
                f"H\t{number}\t{len(letters[record])}\t{100 * similarity:.1f}\t{strand}\t0\t0\t{alignment}"
                f"\t{ids[record]}\t{ids[centroid]}\n"
                for record, similarity, strand, alignment in members
                if record != centroid
            )
        for number, (centroid, size, _) in enumerate(clusters):
            stream.write(f"C\t{number}\t{size}\t*\t*\t*\t*\t*\t{ids[centroid]}\t*\n")


def write_clstr(path: Path, barcodes: Barcodes, clusters: Sequence[Cluster]) -> None:
    ids, unit = _one_word_ids(barcodes), "aa" if barcodes.protein else "nt"
    with open_text(path) as stream:
        for number, (centroid, _, members) in enumerate(clusters):
            stream.write(f">Cluster {number}\n")
            for place, (record, similarity, strand, _) in enumerate(members):
                likeness = f"at {'' if barcodes.protein else strand + '/'}{similarity:.2%}"
                length = len(barcodes.letters[record])
                stream.write(f"{place}\t{length}{unit}, >{ids[record]}... {'*' if record == centroid else likeness}\n")


def _one_word_ids(barcodes: Barcodes) -> list[str]:
    """These formats have no quotes, and an id that was given in memory may hold white space."""
    return ["_".join(name.split()) for name in barcodes.ids]


def write_otu_tables(folder: Path, result: Otus) -> None:
    write_assignments(folder, result)
    tables: dict[str, tuple[Any, Sequence[Any]]] = {"clusters": (Otu, result.clusters)}
    if result.names:
        tables["thresholds"] = CurvePoint, result.curve
        tables["names"] = Naming, result.names
        tables["mislabels"] = Naming, result.mislabels
        tables["species"] = SpeciesRemark, result.species
    for name, (kind, rows) in tables.items():
        write_table(folder / f"{name}.tsv", kind._fields, rows)

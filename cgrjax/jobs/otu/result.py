"""What `cgrjax otu` returns, and its files: its own tables, and those of VSEARCH and CD-HIT."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from cgrjax.io.barcodes import Barcodes
from cgrjax.io.text import open_text, write_fasta
from cgrjax.results import Assignments, Table, Tables
from cgrjax.sequences import without_size


class Otu(NamedTuple):
    cluster: int
    size: int
    """The sum of the members' `;size=N`."""
    sequences: int
    centroid: str
    lowest_similarity: float
    """That of the member which is least like the centroid."""
    suggested_name: str = ""
    support: float | None = None
    """The name's share of the identified members."""


class CurvePoint(NamedTuple):
    identity: float
    f_measure: float
    clusters: int


class Naming(NamedTuple):
    """One sequence's name, beside its cluster's."""

    sequence_id: str
    cluster: str
    label: str
    suggested_name: str
    status: str
    """agrees, differs, likely mislabel, newly named, or unnamed."""


class SpeciesRemark(NamedTuple):
    """A name that is split over clusters, merged into another name's cluster, or both."""

    name: str
    sequences: int
    main_cluster: int
    merged_into: str
    split_over: str
    """Its clusters with its count in each, as in `3:12 40:1`; empty if there is only one."""


@dataclass(frozen=True, repr=False, kw_only=True)
class Otus(Assignments):
    """The result of `cgrjax.otu`. A sequence's confidence is its similarity to its centroid."""

    command = "otu"

    levels: dict[float, list[str]]
    """Every input's cluster at each identity, from the highest down. The levels nest."""
    clusters: list[Otu]
    comparisons: int
    """The pairs of distinct sequences that the method asked about, before the word filter."""
    share_of_pairs: float
    alignments: int
    """The pairs that it aligned."""
    curve: list[CurvePoint] = field(default_factory=list)
    """The F-measure of the labels against the identity. This and the rest need labels."""
    names: list[Naming] = field(default_factory=list)
    species: list[SpeciesRemark] = field(default_factory=list)

    def all_tables(self) -> Tables:
        tables = {"clusters": Table(Otu._fields, self.clusters)}
        if self.names:
            tables["thresholds"] = Table(CurvePoint._fields, self.curve)
            tables["names"] = Table(Naming._fields, self.names)
            tables["mislabels"] = Table(Naming._fields, self.mislabels)
            tables["species"] = Table(SpeciesRemark._fields, self.species)
        return super().all_tables() | tables

    @property
    def advice(self) -> CurvePoint | None:
        """The identity with the best F-measure; the lowest on a tie."""
        return max(sorted(self.curve), key=lambda point: point.f_measure, default=None)

    @property
    def mislabels(self) -> list[Naming]:
        return [row for row in self.names if row.status == "likely mislabel"]


def level_columns(levels: dict[float, list[str]]) -> dict[str, list[str]]:
    return {f"cluster_{identity}": answers for identity, answers in levels.items() if len(levels) > 1}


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

"""What `cgrjax otu` returns, and its tables."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from cgrjax.arrays import Floats
from cgrjax.jobs.otu.gap import SpeciesGap
from cgrjax.jobs.otu.study import Sample, Study
from cgrjax.results import Assignments, Table, Tables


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
    identity_within: float | None = None
    """The median of a few pairs of members; None for a single record."""
    nearest_cluster: int | None = None
    identity_to_nearest: float | None = None
    """That of the two centroids."""


class Level(NamedTuple):
    """The clusters at one threshold, with the medians of their identities."""

    threshold: float
    clusters: int
    identity_within: float | None
    identity_to_nearest: float | None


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


class Suspect(NamedTuple):
    """A label that is likely wrong."""

    sequence_id: str
    cluster: str
    label: str
    suggested_name: str
    status: str
    rank: str
    """The highest at which the label parts from its neighbours."""
    neighbours: str
    """Their name at that rank."""
    identity: float
    """The similarity to them."""
    support: float
    """Their share of the votes."""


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
    level_summaries: list[Level]
    clusters: list[Otu]
    comparisons: int
    """The pairs of distinct sequences that the method asked about, before the word filter."""
    share_of_pairs: float
    alignments: int
    """The pairs that it aligned."""
    study: Study | None = None
    """With `samples`: the reads of each cluster in each sample."""
    taxonomy: Assignments | None = None
    """With `taxonomy`: what the classifier says of each cluster's centroid."""
    curve: list[CurvePoint] = field(default_factory=list)
    """The F-measure of the labels against the identity. This and the rest need labels."""
    names: list[Naming] = field(default_factory=list)
    species: list[SpeciesRemark] = field(default_factory=list)
    mislabels: list[Suspect] = field(default_factory=list)
    """The gravest first."""
    gaps: list[SpeciesGap] = field(default_factory=list)
    distances: Floats | None = None
    """Without labels: from each of a sample of sequences to the nearest one before it."""
    suggested_identity: float | None = None
    """Where those distances have a gap."""

    def all_tables(self) -> Tables:
        tables = {"clusters": Table(Otu._fields, self.clusters), "levels": Table(Level._fields, self.level_summaries)}
        if self.study:
            tables["otu_table"] = self.study.table()
            tables["samples"] = Table(Sample._fields, self.study.samples)
        if self.taxonomy:
            tables |= self.taxonomy.tables
        if self.names:
            tables["thresholds"] = Table(CurvePoint._fields, self.curve)
            tables["names"] = Table(Naming._fields, self.names)
            tables["mislabels"] = Table(Suspect._fields, self.mislabels)
            tables["barcode_gap"] = Table(SpeciesGap._fields, self.gaps)
            tables["species"] = Table(SpeciesRemark._fields, self.species)
        return super().all_tables() | tables

    def write(self, folder: Path) -> None:
        super().write(folder)
        if self.study:
            self.study.write_biom(folder / "otu_table.biom", self.taxa)

    @property
    def taxa(self) -> list[str]:
        """With `taxonomy`: each cluster's lineage, down to the lowest rank that is certain."""
        return [row["Taxon"] for row in self.taxonomy.tables["taxonomy"]] if self.taxonomy else []

    @property
    def advice(self) -> CurvePoint | None:
        """The identity with the best F-measure; the lowest on a tie."""
        return max(sorted(self.curve), key=lambda point: point.f_measure, default=None)


def level_columns(levels: dict[float, list[str]]) -> dict[str, list[str]]:
    return {f"cluster_{identity}": answers for identity, answers in levels.items() if len(levels) > 1}

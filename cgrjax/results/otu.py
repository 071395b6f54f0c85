"""What `cgrjax otu` returns. Each list of named tuples is also a table in the results folder."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from cgrjax.results import Assignments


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
class Placements(Assignments):
    """Assignments with further columns after the note."""

    extra: dict[str, list[str]] = field(default_factory=dict)
    """`cluster_T` for each identity T where there are several, and `suggested_name` where there were labels."""

    @property
    def header(self) -> tuple[str, ...]:
        return (*super().header, *self.extra)

    def rows(self) -> Iterator[Any]:
        return ((*row, *cells) for row, *cells in zip(super().rows(), *self.extra.values(), strict=True))


@dataclass(frozen=True, repr=False, kw_only=True)
class Otus(Placements):
    """The result of `cgrjax.otu`. A sequence's confidence is its similarity to its centroid."""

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

    @property
    def advice(self) -> CurvePoint | None:
        """The identity with the best F-measure; the lowest on a tie."""
        return max(sorted(self.curve), key=lambda point: point.f_measure, default=None)

    @property
    def mislabels(self) -> list[Naming]:
        return [row for row in self.names if row.status == "likely mislabel"]


def level_columns(levels: dict[float, list[str]]) -> dict[str, list[str]]:
    return {f"cluster_{identity}": answers for identity, answers in levels.items() if len(levels) > 1}

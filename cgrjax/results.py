"""What every command returns: tables, an answer for each input, and a model for `predict`."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cgrjax.arrays import Floats, Ints
from cgrjax.errors import require
from cgrjax.io.files import PathLike
from cgrjax.io.model import Model, write_model
from cgrjax.io.run import Run
from cgrjax.io.text import write_table

UNASSIGNED = "unassigned"

Row = dict[str, Any]


@dataclass(frozen=True, repr=False)
class Table(Sequence[Row]):
    """Rows of cells under a header. As a sequence it gives each row as a dictionary.

    >>> Table(("region", "accuracy"), [("V2", 0.9), ("V4", 0.8)])[1]
    {'region': 'V4', 'accuracy': 0.8}
    """

    header: Sequence[Any]
    rows: Sequence[Sequence[Any]]

    @classmethod
    def of(cls, records: Iterable[Row]) -> "Table":
        """From dictionaries that all have the same keys."""
        records = list(records)
        return cls(tuple(records[0]) if records else (), [tuple(record.values()) for record in records])

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, place: Any) -> Any:
        if isinstance(place, slice):
            return Table(self.header, self.rows[place])
        return dict(zip(self.header, self.rows[place], strict=False))

    def __repr__(self) -> str:
        return f"<table of {len(self):,} rows: {', '.join(map(str, self.header[:12]))}>"

    def rounded(self) -> "Table":
        """With four decimals."""
        rows = [[round(cell, 4) if isinstance(cell, float) else cell for cell in row] for row in self.rows]
        return Table(self.header, rows)

    def to_pandas(self) -> Any:
        import pandas

        return pandas.DataFrame(list(self.rows), columns=list(self.header))


Tables = dict[str, Table]
"""Each table by the name of its file, less `.tsv`."""


class Relatives(NamedTuple):
    """The nearest relative of each of n inputs."""

    ids: list[str]
    """"" where there is none."""
    identity: Floats
    """[n]: the share of identical columns in the aligned part; NaN where there is no relative."""
    coverage: Floats
    """[n]: the share of the input that aligns."""
    estimated: NDArray[np.bool_]
    """[n]: whether both figures were estimated from shared words, and not from an alignment."""

    @classmethod
    def none(cls, count: int) -> "Relatives":
        return cls([""] * count, np.full(count, np.nan), np.full(count, np.nan), np.zeros(count, bool))

    def columns(self) -> dict[str, list[Any]]:
        found = np.isfinite(self.identity)
        sources = np.array(["", "alignment", "estimate"], object)  # a million rows share these three
        return {
            "nearest": self.ids,
            "identity": as_cells(self.identity),
            "coverage": as_cells(self.coverage),
            "identity_from": sources[found * (1 + self.estimated)].tolist(),
        }


@dataclass(frozen=True, repr=False, kw_only=True)
class Result:
    command: ClassVar[str]
    main_table: ClassVar[str]

    tables: Tables = field(default_factory=dict)
    model: Model | None = None
    """What `cgrjax.predict` needs."""

    def all_tables(self) -> Tables:
        return self.tables

    def to_pandas(self, table: str | None = None) -> Any:
        """The main table as a DataFrame, or the one that is named."""
        tables = self.all_tables()
        name = table or self.main_table
        require(name in tables, f"there is no table {name!r}; choose from {', '.join(tables)}")
        return tables[name].to_pandas()

    def write(self, folder: Path) -> None:
        """The result's own files. A job with more than tables and a model extends this."""
        for name, table in self.all_tables().items():
            if table.header:
                write_table(folder / f"{name}.tsv", table.header, table.rows)
        if self.model:
            write_model(folder, self.model)

    def save(self, out: PathLike, *, force: bool = False) -> None:
        """Write the tables, trees and model to a folder, which `predict` and `score` then take."""
        with Run(self.command, out, force=force).saving() as folder:
            self.write(folder)


@dataclass(frozen=True, repr=False)
class Assignments(Result):
    """One answer for every input, in input order."""

    command = "predict"
    main_table = "assignments"

    ids: list[str]
    answers: list[str]
    """A cluster's number from "1", a classifier's label, or "unassigned"."""
    confidence: Floats
    notes: list[str]
    column: str = "cluster"
    """The heading of the answers: "cluster" or "label"."""
    scores: dict[str, float] = field(default_factory=dict)
    """Agreement with the labels, when some were given."""
    cluster_names: list[str] | None = None
    """With known sequences: the name of each input's cluster, or "" for a new group."""
    extra: dict[str, list[Any]] = field(default_factory=dict)
    """The job's further columns, after the note."""
    relatives: Relatives | None = None

    def columns(self) -> dict[str, list[Any]]:
        """Those of `assignments.tsv`, by their headings."""
        columns: dict[str, list[Any]] = {
            "sequence_id": self.ids,
            self.column: self.answers,
            "confidence": as_cells(self.confidence),
            "note": self.notes,
        }
        if self.cluster_names:
            columns["name"] = self.cluster_names
        return columns | self.extra | (self.relatives.columns() if self.relatives else {})

    @property
    def header(self) -> tuple[str, ...]:
        return tuple(self.columns())

    def rows(self) -> Iterator[tuple[Any, ...]]:
        return zip(*self.columns().values(), strict=True)

    def all_tables(self) -> Tables:
        columns = self.columns()
        return {"assignments": Table(tuple(columns), list(zip(*columns.values(), strict=True)))} | self.tables

    def to_dict(self) -> dict[str, str]:
        return dict(zip(self.ids, self.answers, strict=True))

    def __str__(self) -> str:
        groups = len(set(self.answers) - {UNASSIGNED})
        summary = f"{count(len(self.ids), 'sequence')} in {count(groups, self.column)}"
        if left := self.answers.count(UNASSIGNED):
            summary += f", {left:,} {UNASSIGNED}"
        return summary

    def __repr__(self) -> str:
        return f"<{self}>"


def name_groups(groups: Ints, names: NDArray[Any]) -> list[str]:
    """The name of each sequence's group [n], and "unassigned" for group -1."""
    choices = [*map(str, names), UNASSIGNED]
    return [choices[group] for group in groups.tolist()]


def count(number: int, noun: str) -> str:
    """
    >>> count(1, "cluster"), count(1200, "sequence")
    ('1 cluster', '1,200 sequences')
    """
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def as_cells(values: Floats) -> list[float | None]:
    """With four decimals, and None for NaN."""
    return [share if share == share else None for share in np.round(values.astype(float), 4).tolist()]

"""What `compare` returns."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cgrjax.align.pairs import Pairs
from cgrjax.arrays import Floats, Ints
from cgrjax.maths.groups import rank_in_group
from cgrjax.results import Result, Table, Tables, count

FIGURES = ("identity", "query_coverage", "target_coverage")
MAX_MATRIX = 500
"""The matrices are written for up to so many queries and so many targets."""


@dataclass(frozen=True, repr=False, kw_only=True)
class Comparison(Result):
    command = "compare"
    main_table = "pairs"

    query_ids: list[str]
    target_ids: list[str]
    query_lengths: Ints
    target_lengths: Ints
    """In unambiguous bases."""
    within: bool
    """Whether the queries were compared with each other. Each pair is then listed once."""
    complete: bool
    """Whether `pairs` holds every pair that aligns, and not just those of `best`."""
    pairs: Pairs
    best: Pairs
    """The best few hits of each query."""
    notes: dict[int, str]
    """Why a query has no hit, by its row."""

    @property
    def unmatched(self) -> list[str]:
        return [self.query_ids[row] for row in self.notes]

    def matrix(self, figure: str = "identity") -> Floats:
        """[queries, targets] of one of the three figures, with NaN for a pair that is not listed."""
        values = np.full((len(self.query_ids), len(self.target_ids)), np.nan)
        for pairs in [self.pairs, self.pairs.swapped()] if self.within else [self.pairs]:
            values[pairs.queries, pairs.targets] = getattr(pairs, figure)
        if self.within:
            np.fill_diagonal(values, 1)
        return values

    def all_tables(self) -> Tables:
        header = ("query", "target", *FIGURES)
        tables = {"pairs": Table(header, list(zip(*self.columns_of(self.pairs), strict=True)))}
        ranks = (rank_in_group(self.best.queries) + 1).tolist()
        rows: list[Any] = list(zip(*self.columns_of(self.best), ranks, [""] * len(ranks), strict=True))
        rows += [(self.query_ids[row], "", None, None, None, None, note) for row, note in self.notes.items()]
        order = np.argsort(np.append(self.best.queries, list(self.notes)), kind="stable")
        tables["best"] = Table((*header, "rank", "note"), [rows[place] for place in order.tolist()])
        if self.complete and max(len(self.query_ids), len(self.target_ids)) <= MAX_MATRIX:
            tables["identity_matrix"] = self._matrix_table("identity")
            tables["coverage_matrix"] = self._matrix_table("query_coverage")
        return tables | self.tables

    def columns_of(self, pairs: Pairs) -> list[list[Any]]:
        queries = [self.query_ids[row] for row in pairs.queries.tolist()]
        targets = [self.target_ids[row] for row in pairs.targets.tolist()]
        return [queries, targets, *(rounded(getattr(pairs, figure)).tolist() for figure in FIGURES)]

    def _matrix_table(self, figure: str) -> Table:
        values = rounded(self.matrix(figure))
        cells = np.where(np.isnan(values), None, values).tolist()  # type: ignore[call-overload]
        return Table(
            ("query", *self.target_ids), [(name, *row) for name, row in zip(self.query_ids, cells, strict=True)]
        )

    def __str__(self) -> str:
        others = "each other" if self.within else count(len(self.target_ids), "reference")
        summary = f"{count(len(self.query_ids), 'sequence')} compared with {others}: "
        summary += count(len(self.pairs.queries), "pair") + (" found" if self.complete else " among the best hits")
        return summary + (f", {len(self.notes):,} without a hit" if self.notes else "")

    def __repr__(self) -> str:
        return f"<{self}>"


def rounded(shares: Floats) -> Floats:
    """To six decimals, which show a difference of five bases between two bacteria. Only a whole share reads 1."""
    return np.where(shares < 1, np.minimum(shares.round(6), 0.999999), shares)

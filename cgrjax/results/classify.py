"""What `cgrjax train`, `crossval` and `regions` return."""

from dataclasses import dataclass, field

from cgrjax.arrays import Floats
from cgrjax.results import Assignments, Tables


@dataclass(frozen=True, repr=False)
class Evaluation(Assignments):
    """Each reference's answer from a classifier that had not seen it, and what these add up to."""

    tables: Tables = field(default_factory=dict)
    num_copies: int = 0
    """The references that are copies or near copies of another, and were held out with it."""


WHOLE = "whole sequence"
"""The name of the ranking's row for all regions together."""


@dataclass(frozen=True, repr=False)
class RankedRegions:
    tables: Tables
    """ "ranking", the best region first; "substrings"; and "positions", with every input."""
    spectrograms: dict[str, dict[str, Floats]]
    """{label: {id: magnitudes [windows, bins]}} for some members of the largest classes."""

    def __str__(self) -> str:
        rows = self.tables["ranking"]
        lines = "".join(f"  {row['region']:16} accuracy {row['accuracy']:6.1%}\n" for row in rows[:12])
        return f"{lines}Compared {len(rows) - 1:,} regions in {rows[0]['sequences']:,} sequences"

"""What all methods and commands return. The records of a single command have a module each."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cgrjax.arrays import Arrays, Floats, Ints

UNASSIGNED = "unassigned"

Row = dict[str, Any]
Tables = dict[str, list[Row]]
"""The rows of each table, by the name of its file less `.tsv`."""

History = dict[str, Floats]
"""{a stage of training: the networks' mean probabilities [some sequences, groups]}"""


@dataclass(frozen=True)
class Model:
    """What `cgrjax predict` needs: arrays plus JSON."""

    kind: str
    settings: dict[str, Any]
    arrays: Arrays


@dataclass(frozen=True)
class Grouping:
    """A clustering method's answer for the n sequences that it was given."""

    groups: Ints
    """[n], from 0; -1 for a sequence that fits no group."""
    confidence: Floats
    """[n], from 0 to 1."""
    member_groups: Ints | None = None
    """[members, n]: each member's own answer, in the numbering of `groups`."""
    losses: Floats | None = None
    """[members, steps]"""
    member_probabilities: Floats | None = None
    """[members, n, K], each member in its own numbering."""
    history: History | None = None

    def stability(self) -> Floats:
        """[K]: the mean Jaccard overlap of each group with the members' versions of it."""
        assert self.member_groups is not None
        overlaps = []
        for group in range(self.groups.max() + 1):
            voted, own = self.groups == group, self.member_groups == group
            overlaps.append(((voted & own).sum(axis=1) / np.maximum((voted | own).sum(axis=1), 1)).mean())
        return np.array(overlaps)

    def without_empty_groups(self) -> "Grouping":
        used = np.unique(self.groups[self.groups >= 0])

        def renumber(groups: Ints) -> Ints:
            return np.where(np.isin(groups, used), np.searchsorted(used, groups), -1)

        members = None if self.member_groups is None else renumber(self.member_groups)
        history = self.history and {stage: table[:, used] for stage, table in self.history.items()}
        return replace(self, groups=renumber(self.groups), member_groups=members, history=history)


@dataclass(frozen=True, repr=False)
class Assignments:
    """One answer for every input, in input order."""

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

    @property
    def header(self) -> tuple[str, ...]:
        return ("sequence_id", self.column, "confidence", "note", *(["name"] if self.cluster_names else []))

    def rows(self) -> Iterator[tuple[Any, ...]]:
        confidence = np.round(self.confidence.astype(float), 4).tolist()
        return zip(
            self.ids,
            self.answers,
            confidence,
            self.notes,
            *([self.cluster_names] if self.cluster_names else []),
            strict=True,
        )

    def to_dict(self) -> dict[str, str]:
        return dict(zip(self.ids, self.answers, strict=True))

    def __str__(self) -> str:
        groups, left = len(set(self.answers) - {UNASSIGNED}), self.answers.count(UNASSIGNED)
        summary = (
            f"{len(self.ids):,} sequence{'s' * (len(self.ids) != 1)} in {groups:,} {self.column}{'s' * (groups != 1)}"
        )
        return summary + f", {left:,} {UNASSIGNED}" * bool(left)

    def __repr__(self) -> str:
        return f"<{self}>"


def number_by_size(groups: Ints, weights: NDArray[Any] | None = None) -> Ints:
    """The number of each group [max + 1]: from 1 by falling size, ties in the groups' own order.

    >>> number_by_size(np.array([0, 1, 1, -1, 2]))
    array([2, 1, 3])
    """
    sizes = np.bincount(groups[groups >= 0], None if weights is None else weights[groups >= 0])
    return np.argsort(np.argsort(-sizes, kind="stable")) + 1


def name_groups(groups: Ints, names: NDArray[Any]) -> list[str]:
    """The name of each sequence's group [n], and "unassigned" for group -1."""
    choices = [*map(str, names), UNASSIGNED]
    return [choices[group] for group in groups.tolist()]

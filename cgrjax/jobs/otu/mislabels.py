"""Labels that part from those of their nearest neighbours above the lowest rank."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cgrjax.align.distances import FAR, Aligner, Rows
from cgrjax.align.index import find_neighbours
from cgrjax.jobs.otu.gap import REACH

Lineage = tuple[str, ...]
"""A name for each rank from the highest down, and "" where it is not known."""

NEIGHBOURS = 10
MOST_SUPPORT = 0.2
"""A name is doubted if no more than this share of its neighbours' votes agree with it."""
SOFTENING = FAR // 100
"""A neighbour's vote is 1 / (distance + this)², so that copies count most, but not infinitely."""


class Neighbour(NamedTuple):
    lineage: Lineage
    distance: int
    records: int


class Conflict(NamedTuple):
    depth: int
    """The place in the lineage of the highest rank at which the label parts from its neighbours."""
    neighbours: Lineage
    """The commonest lineage in the taxon that most of them have at that rank."""
    distance: int
    """To the nearest in that taxon."""
    support: float
    """That taxon's share of the votes."""


def find_conflicts(aligner: Aligner, rows: Rows, lineages: Sequence[Lineage], reach: int) -> list[Conflict | None]:
    """For each record, given its row [m] and lineage.

    Neighbours within `reach` vote on the rank above the lowest, those within twice that on the next, and so on.
    """
    if not lineages or len(lineages[0]) < 2:
        return [None] * len(lineages)
    residents: dict[int, Counter[Lineage]] = defaultdict(Counter)
    for row, lineage in zip(rows.tolist(), lineages, strict=True):
        residents[row][lineage] += 1
    queries = np.unique(rows)
    groups = np.full(len(aligner), -1)
    groups[queries] = queries
    limits = np.full(len(queries), len(aligner))
    links: dict[int, list[tuple[int, int]]] = defaultdict(list)
    found = find_neighbours(
        aligner, queries, limits, min(reach * (len(lineages[0]) - 1), REACH), NEIGHBOURS, groups=groups
    )
    for row, other, distance in zip(*(column.tolist() for column in found), strict=True):
        links[row].append((other, distance))

    def neighbours(row: int, own: Lineage) -> Iterator[Neighbour]:
        for lineage, records in (residents[row] - Counter([own])).items():
            yield Neighbour(lineage, 0, records)
        for other, distance in links[row]:
            for lineage, records in residents[other].items():
                yield Neighbour(lineage, distance, records)

    conflicts = {
        (row, lineage): _highest_conflict(lineage, list(neighbours(row, lineage)), reach)
        for row in queries.tolist()
        for lineage in residents[row]
    }
    return [conflicts[record] for record in zip(rows.tolist(), lineages, strict=True)]


def _highest_conflict(own: Lineage, neighbours: list[Neighbour], reach: int) -> Conflict | None:
    for depth, name in enumerate(own[:-1]):
        limit = reach * (len(own) - 1 - depth)
        voters = [neighbour for neighbour in neighbours if neighbour.lineage[depth] and neighbour.distance <= limit]
        if not name or all(voter.lineage[depth] == name for voter in voters):
            continue
        votes: dict[str, float] = defaultdict(float)
        for voter in voters:
            votes[voter.lineage[depth]] += _vote(voter)
        total = sum(votes.values())
        if votes.pop(name, 0) <= MOST_SUPPORT * total:
            winner = max(sorted(votes), key=votes.__getitem__)
            backers = sorted(voter for voter in voters if voter.lineage[depth] == winner)
            distance = min(backer.distance for backer in backers)
            return Conflict(depth, max(backers, key=_vote).lineage, distance, votes[winner] / total)
    return None


def _vote(neighbour: Neighbour) -> float:
    return neighbour.records / (neighbour.distance + SOFTENING) ** 2

"""What lets a user check the clusters: each record's nearest relative, and the identities within and between them.

All figures here are plain identities, over the aligned part.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cgrjax.align.distances import FAR, Aligner, Rows
from cgrjax.align.index import propose_pairs
from cgrjax.align.pairs import Pairs
from cgrjax.arrays import Floats, Ints
from cgrjax.io.barcodes import Barcodes
from cgrjax.jobs.otu.methods import Levels
from cgrjax.maths.groups import rank_in_group
from cgrjax.results import Relatives

CANDIDATES = 3
"""Of those that share most words, so many are aligned."""
FEWEST_MATCHES = 30
"""Unrelated sequences have alignments with fewer."""
PAIRS_WITHIN = 3
"""The identity within a cluster is the median of at most this many pairs."""


class Spread(NamedTuple):
    """For each of k clusters; NaN and 0 where there is no pair."""

    within: Floats
    neighbours: Ints
    """The number of the cluster with the nearest centroid."""
    between: Floats


def find_hits(aligner: Aligner, queries: Rows, limit: int) -> Pairs:
    """The best hit of each query that has one, however far or partial, among the other rows below `limit`."""
    if not len(queries):
        return aligner.identities(queries, queries)
    pairs = aligner.identities(*propose_pairs(aligner, queries, np.full(len(queries), limit), FAR, CANDIDATES))
    matches = pairs.identity * pairs.query_coverage * aligner.lengths[pairs.queries]
    return pairs.take(matches >= FEWEST_MATCHES).ranked(1)


def find_hits_among(aligner: Aligner, targets: Rows, others: Rows) -> Pairs:
    """The same for the `targets` and for `others`, among the targets alone."""
    rows = np.sort(targets), np.sort(others)  # so that they stay in random order
    hits = find_hits(aligner.take(np.concatenate(rows)), np.arange(len(targets) + len(others)), len(targets))
    return hits._replace(queries=np.concatenate(rows)[hits.queries], targets=rows[0][hits.targets])


def measure_relatives(aligner: Aligner, nearest: Rows, hits: Pairs) -> tuple[Rows, Floats, Floats]:
    """For each row its relative, their identity and its coverage: from `hits`, or else measured to `nearest` [n]."""
    rows = np.flatnonzero((nearest >= 0) & (nearest != np.arange(len(nearest))))
    targets, identity, coverage = Pairs.join([hits, aligner.identities(rows, nearest[rows])]).best(len(aligner))
    copied = np.flatnonzero(nearest == np.arange(len(nearest)))
    targets[copied] = copied
    identity[copied] = coverage[copied] = 1
    return targets, identity, coverage


def name_relatives(ids: Sequence[str], places: Ints, identity: Floats, coverage: Floats) -> Relatives:
    """`places` [records] are in `ids`, and -1 where there is no relative."""
    found = places >= 0
    names = [ids[place] if place >= 0 else "" for place in places.tolist()]
    return Relatives(
        names, np.where(found, identity, np.nan), np.where(found, coverage, np.nan), np.zeros(len(names), bool)
    )


def find_relatives(barcodes: Barcodes, aligner: Aligner, levels: Levels, kept: Floats) -> Relatives:
    """Each record's nearest other record, which may be a copy. That of a read is the nearest centroid in the table.

    `kept` [distinct] is 0 for what was set aside.
    """
    rows = np.arange(len(aligner))
    first, second = barcodes.chief_records.T
    if barcodes.samples:
        is_target = (levels.leaders[0] == rows) & (kept > 0)
        nearest = np.where((kept > 0) & ~is_target, levels.leaders[0], -1)
        hits = find_hits_among(aligner, rows[is_target], rows[kept == 0])
    else:
        is_target = np.ones(len(rows), bool)
        nearest = np.where(second >= 0, rows, levels.nearest)
        hits = find_hits(aligner, rows[nearest < 0], len(rows))
    places = barcodes.places
    targets, identity, coverage = measure_relatives(aligner, nearest, hits)
    targets, identity, coverage = targets[places], identity[places], coverage[places]
    records = np.where(targets == places, second[targets], first[targets])
    records[(targets < 0) | (places < 0)] = -1
    # A further copy of a target has that target's chief record as its relative.
    copies = (places >= 0) & is_target[places] & (first[places] != np.arange(len(places)))
    records[copies] = first[places[copies]]
    identity[copies] = coverage[copies] = 1
    return name_relatives(barcodes.ids, records, identity, coverage)


def measure_spread(barcodes: Barcodes, aligner: Aligner, numbers: Ints, centroids: Rows) -> Spread:
    """Of the clusters with these `numbers` [distinct] from 1. The first of the `centroids` in each stands for it."""
    centroids = centroids[np.unique(numbers[centroids], return_index=True)[1]]
    members = np.flatnonzero(barcodes.weights)
    members = members[rank_in_group(numbers[members]) <= PAIRS_WITHIN]  # the rows are in random order
    members = members[np.argsort(numbers[members], kind="stable")]
    together = np.flatnonzero(numbers[members[:-1]] == numbers[members[1:]])
    identity = aligner.identities(members[together], members[together + 1]).identity
    clusters = numbers[members[together]] - 1
    is_median = rank_in_group(clusters, identity) == (np.bincount(clusters)[clusters] - 1) // 2
    within = np.where(barcodes.chief_records[centroids, 1] >= 0, 1.0, np.nan)  # for a cluster of copies
    within[clusters[is_median]] = identity[is_median]
    neighbours, between, _ = find_hits_among(aligner, centroids, centroids[:0]).best(len(aligner))
    return Spread(within, np.append(numbers, 0)[neighbours[centroids]], between[centroids])

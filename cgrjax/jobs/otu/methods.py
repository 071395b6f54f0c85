"""Run any of the methods at one threshold or several."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cgrjax.align.distances import Aligner, Rows, to_radius, widen
from cgrjax.configs.otu import Abundance, Average, Components, Greedy, Mlc, Mlc1, Ordered, OtuMethod, Rmlc, Transitivity
from cgrjax.errors import UsageError
from cgrjax.io.barcodes import Barcodes
from cgrjax.jobs.otu.abundance import follow_abundant
from cgrjax.jobs.otu.average import link_by_average
from cgrjax.jobs.otu.groups import Leaders, choose_centroids
from cgrjax.jobs.otu.published import components, edit_clusters, greedy, mlc, mlc1, rmlc

PRE_ORDERING = 0.8
"""The threshold of the greedy pass that orders sequences, as a share of the identity."""


class Levels(NamedTuple):
    leaders: list[Leaders]
    """Nested groups, from the highest identity down. The first are led by their centroids."""
    nearest: Rows
    """For each row, the nearest other where the method has found that on its way, and otherwise -1."""
    comparisons: int
    """The pairs that the method asked about, at all levels."""
    alignments: int


def fit(aligner: Aligner, identities: Sequence[float], config: OtuMethod, barcodes: Barcodes) -> Levels:
    """Cluster at each identity, from the highest down. Each cluster follows its leader into the next level."""
    if isinstance(config, Average):
        (finest,), nearest = link_by_average(aligner, [to_radius(identities[0])], config)
    else:
        (finest,) = partition(aligner, identities[:1], config, barcodes)
        nearest = np.full(len(aligner), -1)
    coarser = [partition(aligner, [identity], config, barcodes)[0] for identity in identities[1:]]
    work = aligner.comparisons, aligner.alignments
    centroids = finest if isinstance(config, Greedy) else choose_centroids(aligner, finest, barcodes.weights)
    if isinstance(config, Abundance):  # a read that repeats is likelier to be free of errors than a central one
        centroids = np.where(barcodes.weights[finest] > 1, finest, centroids)
    levels = [centroids]
    for leaders in coarser:
        levels.append(leaders[levels[-1]])
    return Levels(levels, nearest, *work)


def partition(aligner: Aligner, identities: Sequence[float], config: OtuMethod, barcodes: Barcodes) -> list[Leaders]:
    """The groups at each identity, each made as if it were the only one."""
    radii = [to_radius(identity) for identity in identities]
    if isinstance(config, Average):
        return link_by_average(aligner, radii, config)[0]
    if isinstance(config, Abundance):
        return [follow_abundant(aligner, radius, barcodes.weights) for radius in radii]
    return [_partition(aligner, radius, config, barcodes.arrival) for radius in radii]


def _partition(aligner: Aligner, radius: int, config: OtuMethod, arrival: Rows) -> Leaders:
    rows = _order(aligner, radius, config, arrival) if isinstance(config, Ordered) else np.arange(len(aligner))
    match config:
        case Rmlc():
            found = rmlc(aligner, rows, radius, config)
        case Mlc():
            found = mlc(aligner, rows, radius, config)
        case Mlc1():
            found = mlc1(aligner, rows, radius, config)
        case Greedy():
            found = greedy(aligner, rows, radius)
        case Components():
            found = components(aligner, rows, radius)
        case Transitivity():
            found = edit_clusters(aligner, radius)
        case _:
            raise UsageError(f"{config!r} is not a method of otu")
    return rows[found][np.argsort(rows)]


def _order(aligner: Aligner, radius: int, config: Ordered, arrival: Rows) -> Rows:
    if config.order == "input":
        return arrival
    rows = np.argsort(-aligner.lengths, kind="stable")
    if config.order == "greedy":
        return rows[np.argsort(greedy(aligner, rows, widen(radius, PRE_ORDERING)), kind="stable")]
    return rows

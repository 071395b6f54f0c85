"""How many clusters there are."""

from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.special import entr

from cgrjax.arrays import Ints
from cgrjax.errors import DataError
from cgrjax.landmarks.landscape import Landscape
from cgrjax.maths import graph
from cgrjax.maths.groups import intersect, one_hot
from cgrjax.maths.islands import CLEAR, NOISE
from cgrjax.maths.similarity import DISTANCE_PER_CHANGE, RELATED_COSINE
from cgrjax.results.cluster import CountEvidence

SAMPLE_SIZE = 512
MOST_CUTS = 32
OWN_SUPPORT = 0.05
BULK = 0.85
FEW = 50
"""Among fewer sequences than this, chance alone gives a graph a cheap cut."""
FEW_CHANGES = 20
"""Sequences that differ at fewer sites share some of their changes by chance, and the tree takes those for splits."""
MOST_ESCAPE = 0.35
"""Cuts of a cloud without structure sever half as many edges as random groups do, or more; real ones a fifth."""


class Cut(NamedTuple):
    groups: Ints
    eigengap: float
    spread: float
    escape: float

    @property
    def weight(self) -> float:
        """Large for a wide eigengap and tight clusters, and a little larger for few clusters."""
        return (self.eigengap + 1e-6) / (self.spread + 0.05) / (self.groups.max() + 1) ** 0.25


def choose_count(landscape: Landscape, seed: int) -> tuple[int, list[CountEvidence]]:
    """The number of clusters, and the evidence for each number that was weighed."""
    sample = landscape.select(np.arange(min(len(landscape), SAMPLE_SIZE)))  # the leading ones are a random sample
    cuts = _cuts(sample, np.random.default_rng(seed))
    weights = np.array([cut.weight for cut in cuts.values()])
    support = dict(zip(cuts, (weights / weights.sum()).tolist(), strict=True))
    gaps = landscape.tree.gaps
    if gaps:
        count = _count_islands(landscape, seed)
    elif not cuts or _is_one_cloud(landscape, cuts[2]):
        count = _count_unrelated(landscape)
    else:
        count = _consensus(cuts, support)
    evidence = [
        CountEvidence(k, gaps.get(k, 0.0), support.get(k, 0.0), *(cuts[k][1:] if k in cuts else ()))
        for k in sorted({count, *cuts, *gaps})
    ]
    return count, evidence


def _cuts(sample: Landscape, rng: np.random.Generator) -> dict[int, Cut]:
    cuts, counts = {}, np.arange(2, min(MOST_CUTS, max(len(sample) // 4, min(len(sample) // 3, 4))) + 1)
    scales = 2 ** (np.round(2 * np.log2(counts)) / 2)  # counts within half an octave share one graph
    for scale in np.unique(scales):
        affinity = sample.affinity(scale)
        values, vectors = graph.spectral_embedding(affinity, counts[scales == scale].max() + 1)
        for count in counts[scales == scale].tolist():
            fit = graph.spectral_cut(rng, vectors, count, restarts=3 if count < 12 else 1)
            members = one_hot(fit.groups, count)
            links = members.T @ affinity @ members
            escape = (1 - np.diag(links) / links.sum(axis=1)).mean() / (1 - 1 / count)
            gap = values[count - 1] - values[count]
            cuts[count] = Cut(fit.groups, float(gap), fit.inertia / len(sample), float(escape))
    return cuts


def _count_islands(landscape: Landscape, seed: int) -> int:
    """The widest gap decides. But a few strangers must not hide the structure of everything else."""
    count = max(landscape.tree.gaps, key=landscape.tree.gaps.__getitem__)
    islands = landscape.tree.cut(count)
    sizes = np.bincount(islands, landscape.copies)
    if sizes.max() < BULK * sizes.sum() or len(sizes) == 1:
        return count
    return count - 1 + choose_count(landscape.select(np.flatnonzero(islands == sizes.argmax())), seed)[0]


def _count_unrelated(landscape: Landscape) -> int:
    """Sequences without structure are one cluster, unless they are not even alike."""
    count, sets = connected_components(landscape.blended > 2 * RELATED_COSINE, directed=False)
    if np.bincount(sets).max() > len(sets) / 2:
        return 1
    if count > MOST_CUTS:
        raise DataError("most of the sequences are no more alike than chance, so no groups stand out; give --clusters")
    return int(count)


def _consensus(cuts: dict[int, Cut], support: dict[int, float]) -> int:
    """Taxa nest, so several counts have support. Take the cut that agrees best with all of them."""

    def merit(count: int) -> float:
        agreement = sum(support[other] * _agreement(cuts[count].groups, cuts[other].groups) for other in cuts)
        return agreement + OWN_SUPPORT * support[count] / max(support.values())

    return max(cuts, key=merit)


def _is_one_cloud(landscape: Landscape, halves: Cut) -> bool:
    """Whether the sequences hardly differ, or neither the tree nor the graph finds a real split."""
    width = np.quantile(landscape.distances[:SAMPLE_SIZE], 0.9)
    few_changes = width * np.median(landscape.lengths) < FEW_CHANGES * DISTANCE_PER_CHANGE
    weak = landscape.tree.strengths.max() < CLEAR * width or (few_changes and len(landscape) >= FEW)
    return bool(width < NOISE or (weak and (halves.escape > MOST_ESCAPE or len(landscape) < FEW)))


def _agreement(first: Ints, second: Ints) -> float:
    """Normalised mutual information."""
    joint = intersect(first, second)
    one, other, both = (entr(np.bincount(groups) / len(groups)).sum() for groups in (first, second, joint))
    return 2 - 2 * both / (one + other)

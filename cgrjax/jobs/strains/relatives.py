"""Each row's nearest relative: one product of alleles ranks the candidates, and the best few are compared in full."""

from typing import NamedTuple

import numpy as np

from cgrjax.arrays import Floats, Ints, chunks
from cgrjax.jobs.strains.alignment import Alignment, blocks, compare, count_bits, pack
from cgrjax.jobs.strains.alleles import Alleles, Sample, States
from cgrjax.maths.groups import take_turns
from cgrjax.results import Relatives
from cgrjax.sequences import Codes

CANDIDATES = 3
MAX_PAIRS, MIN_BLOCK = 1 << 22, 256
"""Beyond so many pairs, a row is compared only with a block of the rows that share its commonest alleles."""
MAX_SAVED_ROWS, MAX_SAVED_BYTES = 2048, 1 << 23


class _Targets(NamedTuple):
    alignment: Alignment
    rows: Ints
    states: States
    mutations: Ints
    """[rows]: the differences from the commonest bases."""


def choose_representatives(sample: Sample, groups: Ints) -> Alignment:
    """The rows that a model keeps as possible relatives, drawn evenly from the strains."""
    planes = sample.alignment.planes
    most = max(min(MAX_SAVED_ROWS, MAX_SAVED_BYTES // planes[0].nbytes), int(groups.max()) + 1)
    rows = sample.rows[take_turns(groups, most)]
    return Alignment([sample.alignment.ids[row] for row in rows], planes=planes[rows], width=sample.alignment.width)


def relate_within(relatives: Relatives, sample: Sample, groups: Ints, backbone: Codes) -> None:
    """Fill in each of the sample's rows' nearest other one."""
    mutations = sample.alignment.compare_to(sample.rows, pack(backbone))[0]
    size = max(MIN_BLOCK, MAX_PAIRS // len(groups))
    order = np.arange(len(groups)) if size >= len(groups) else _sort_by_alleles(sample, groups)
    for block in np.array_split(order, -(-len(order) // size)):
        if len(block) > 1:
            targets = _Targets(sample.alignment, sample.rows[block], sample.states[block], mutations[block])
            distances = _rank(targets.states, targets)
            np.fill_diagonal(distances, np.inf)
            _keep_best(relatives, sample.alignment, targets.rows, targets, distances, len(block) - 1)


def relate_to_saved(
    relatives: Relatives, alignment: Alignment, rows: Ints, saved: Alignment, alleles: Alleles, backbone: Codes
) -> None:
    """Fill in these rows' nearest among the representatives."""
    if not len(rows):
        return
    own = np.arange(len(saved))
    targets = _Targets(saved, own, alleles.states(saved, own), saved.compare_to(own, pack(backbone))[0])
    for block in chunks(rows, MAX_PAIRS // MAX_SAVED_ROWS):
        _keep_best(relatives, alignment, block, targets, _rank(alleles.states(alignment, block), targets), len(saved))


def _sort_by_alleles(sample: Sample, groups: Ints) -> Ints:
    """By strain, then by the commonest allele, then by the next. That follows the tree, as old alleles are common."""
    commonest = np.argsort(-sample.counts[sample.alleles.bases, sample.alleles.columns], kind="stable")
    parts = blocks(sample.states, len(commonest))
    patterns = (row.tobytes() for part in parts for row in np.packbits(part.take(commonest, axis=1) > 0, axis=1))
    keys = list(zip(groups.tolist(), patterns, strict=True))
    return np.array(sorted(range(len(keys)), key=keys.__getitem__))


def _rank(states: States, targets: _Targets) -> Floats:
    """[rows, targets]: about the differences, less the row's own mutations.

    Each of a target's mutations adds one, takes one away if the row shares it, and does neither if it is unread.
    """
    carried = targets.states > 0
    held = np.flatnonzero(carried.any(axis=0))
    own = states.take(held, axis=1)
    credits = (2 * (own > 0).view(np.uint8) + (own < 0)).astype(np.float32)
    return np.float32(targets.mutations) - credits @ carried.take(held, axis=1).astype(np.float32).T


def _keep_best(
    relatives: Relatives, alignment: Alignment, rows: Ints, targets: _Targets, distances: Floats, most: int
) -> None:
    planes = alignment.planes[rows]
    read = count_bits(~planes[:, 2])
    best = np.zeros(len(rows))
    for _ in range(min(CANDIDATES, most)):
        nearest = distances.argmin(axis=1)
        distances[np.arange(len(rows)), nearest] = np.inf
        differing, compared = compare(planes, targets.alignment.planes[targets.rows[nearest]])
        identity = 1 - differing / np.maximum(compared, 1)
        score = np.where(2 * compared >= read, 1 + identity, identity) * (compared > 0)  # a sliver is the last resort
        for place in np.flatnonzero(score > best).tolist():
            relatives.ids[rows[place]] = targets.alignment.ids[targets.rows[nearest[place]]]
        better = score > best
        relatives.identity[rows[better]] = identity[better]
        relatives.coverage[rows[better]] = compared[better] / read[better]
        best = np.maximum(best, score)

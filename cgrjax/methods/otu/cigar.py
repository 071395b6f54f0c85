"""Alignments spelled out, for the files that list them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cgrjax.methods.otu.kernels import kernel
from cgrjax.methods.otu.ruler import FAR, Gauge, Rows, Ruler, align, find_seeds
from cgrjax.methods.otu.scratch import Hit, Scratch


class Path(NamedTuple):
    flipped: bool
    """Whether it is the member's reverse complement that aligns."""
    runs: list[tuple[int, str]]
    """(length, kind) along the centroid: M for pairs, I for letters of the centroid alone, D for the member's."""


def trace(ruler: Ruler, centroids: Rows, members: Rows) -> Iterator[Path]:
    """The local alignment of each pair, with whatever lies outside it as gaps."""
    scratch, lengths = ruler.scratch(), ruler.lengths.tolist()
    for centroid, member in zip(centroids.tolist(), members.tolist(), strict=True):
        if centroid == member:
            yield Path(False, [(lengths[member], "M")])
            continue
        found = align_pair(ruler.gauge, scratch, centroid, member)
        steps, i, j = [(found.first_start, "I"), (found.second_start, "D")], found.first_start, found.second_start
        columns = found.columns
        for gap in sorted(scratch.gaps[: found.gaps].tolist()):
            position, only_centroid = divmod(gap, 2)
            steps += [(position - i, "M"), (1, "DI"[only_centroid])]
            columns, i, j = columns - (position - i) - 1, position + only_centroid, j + position - i + 1 - only_centroid
        steps += [(columns, "M"), (lengths[centroid] - i - columns, "I"), (lengths[member] - j - columns, "D")]
        yield Path(bool(found.flipped), _join_runs(steps))


@kernel
def align_pair(gauge: Gauge, scratch: Scratch, first: int, second: int) -> Hit:
    return align(gauge, scratch, first, second, find_seeds(gauge.packed, scratch, first, second), np.int64(FAR))


def _join_runs(steps: list[tuple[int, str]]) -> list[tuple[int, str]]:
    runs: list[tuple[int, str]] = []
    for length, kind in steps:
        if length:
            runs.append((length + (runs.pop()[0] if runs and runs[-1][1] == kind else 0), kind))
    return runs

"""Greedy clusters and connected components. Each takes one pass, and keeps no links."""

import numpy as np

from cgrjax.methods.otu.forest import Leaders, find, flatten
from cgrjax.methods.otu.index import Index, Tally, add_members, count_shared, make_index, make_tally
from cgrjax.methods.otu.kernels import kernel
from cgrjax.methods.otu.ruler import Gauge, Rows, Ruler, least_shared, measure
from cgrjax.methods.otu.scratch import Scratch
from cgrjax.parts import slices


def greedy(ruler: Ruler, rows: Rows, radius: int) -> Leaders:
    """Each of `rows` in turn follows the first leader within `radius`, or becomes a leader."""
    leaders = _one_pass(ruler, rows, radius, chain=False)
    leads = leaders == np.arange(len(rows))
    ruler.comparisons += int((np.cumsum(leads)[leaders] - leads).sum())
    return leaders


def components(ruler: Ruler, rows: Rows, radius: int) -> Leaders:
    """The groups that links within `radius` connect, each led by its first member."""
    ruler.comparisons += len(rows) * (len(rows) - 1) // 2
    return flatten(_one_pass(ruler, rows, radius, chain=True))


def _one_pass(ruler: Ruler, rows: Rows, radius: int, *, chain: bool) -> Rows:
    parents = np.arange(len(rows))
    if len(rows) > 1:
        index, scratch = make_index(ruler.packed, rows), ruler.scratch()
        tally = make_tally(index)
        for part in slices(len(rows), 256):  # between parts, Ctrl-C gets through
            _visit(ruler.gauge, scratch, index, tally, part.start, min(part.stop, len(rows)), radius, chain, parents)
    return parents


@kernel
def _visit(
    gauge: Gauge,
    scratch: Scratch,
    index: Index,
    tally: Tally,
    start: int,
    stop: int,
    radius: int,
    chain: bool,
    parents: Rows,
) -> None:
    """With `chain`, every member enters the index and every link counts; without, only leaders do."""
    for member in range(start, stop):
        row = index.rows[member]
        least = least_shared(gauge, row, radius)
        count, unread = count_shared(gauge.packed, index, tally, row, member, 3 * least // 4, np.inf)
        for touched in range(count):
            other = np.int64(tally.touched[touched])
            shared, tally.shared[other] = tally.shared[other], 0
            if shared + unread < least:
                continue
            own, root = find(parents, member), find(parents, other)
            matters = root != own if chain else root < own
            if matters and measure(gauge, scratch, row, index.rows[other], radius) <= radius:
                parents[max(own, root) if chain else member] = min(own, root)
        if chain or parents[member] == member:
            add_members(gauge.packed, index, member, member + 1)

"""Lay each query on one reference: a base for each of the reference's positions, and the insertions between them.

The local alignments claim their bases, the best first, and each base of either sequence is used once. So a circle
with another start, contigs and an inversion all find their places. Neighbours in both sequences are then joined.
"""

import threading
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cgrjax.align.extension import DEAD, LANES, Band, Effort, fill, trace_back
from cgrjax.align.kernels import kernel
from cgrjax.align.local import RANK_BITS, Workspace, find_alignments, index_target, make_workspace
from cgrjax.align.packing import UNCLEAR, WALL, Packed, pack
from cgrjax.align.pairs import SLICE, TILE, scale_of, seed_words, split_by_size
from cgrjax.arrays import in_threads
from cgrjax.sequences import ALPHABET, PAD, Codes, reverse_complement

GAP, MISSING = PAD + 1, PAD + 2
"""Codes for a position that the query has lost, and for one that it says nothing about."""
N = ALPHABET.index(b"N")
EFFORT = Effort(drop=110, settled=200)
"""A path settles later than for an identity, so that a gap in a tandem repeat is placed with the repeat in view."""
MIN_PIECE = 30
"""The fewest bases that an alignment must add to the better ones."""
MAX_UNLIKE = 200
"""A stretch that did not align is aligned by force if either sequence has at most so many bases in it."""

Run = tuple[int, int, int]
"""A gapless stretch: its start in the query, on the strand that aligns; its start in the reference; its length."""


class Projection(NamedTuple):
    bases: Codes
    """[the reference's length], on its strand: the query's code, GAP or MISSING."""
    insertions: list[tuple[int, Codes]]
    """The position of the reference that each stands before, and its bases."""
    flipped: bool
    """Whether the best alignment is that of the query's reverse complement."""
    identity: float
    """Identical columns over all columns, gaps included, without those that hold an N. NaN if nothing aligns."""
    coverage: float
    """The share of the query's unambiguous bases that have a place."""


class Piece(NamedTuple):
    flipped: bool
    runs: list[Run]


def align_to(reference: Codes, queries: Sequence[Codes]) -> list[Projection]:
    """Gaps are affine, and stand as far left as they can."""
    lengths = np.array([len(codes) for codes in queries], np.int64)
    scales = scale_of(lengths)
    found: dict[int, Projection] = {}
    for scale in np.unique(scales):
        rows = np.flatnonzero(scales == scale)
        for tile in split_by_size(lengths[rows], TILE):
            own = rows[tile].tolist()
            found.update(zip(own, _align_batch(reference, [queries[row] for row in own]), strict=True))
    return [found[row] for row in range(len(queries))]


def _align_batch(reference: Codes, queries: list[Codes]) -> list[Projection]:
    k, thinning = seed_words(*sorted([len(reference), len(queries[0])]))
    packed, thread = pack([*queries, reference], False, k, thinning), threading.local()

    def align(part: slice) -> list[Projection]:
        if not hasattr(thread, "space"):
            thread.space = make_workspace(packed)
            index_target(packed, thread.space, len(queries))
        return [
            _project(reference, queries[row], _local_pieces(packed, thread.space, row), thread.space.band)
            for row in range(part.start, part.stop)
        ]

    parts = in_threads("Aligning", align, split_by_size(packed.lengths[:-1] + 1000, SLICE // 4))
    return [projection for part in parts for projection in part]


def _local_pieces(packed: Packed, space: Workspace, query: int) -> Iterator[Piece]:
    """The local alignments with the last of the packed sequences, the best first."""
    count = find_alignments(packed, space, query, len(packed.lengths) - 1, EFFORT)
    mirror, start = len(packed.text), int(packed.starts[query])
    for alignment in (space.ranks[:count] & ((1 << RANK_BITS) - 1)).tolist():
        runs = space.runs[space.bounds[alignment] : space.bounds[alignment + 1]]
        flipped = bool(2 * runs[0, 0] > mirror)
        origins = [mirror - start - packed.lengths[query] if flipped else start, packed.starts[-1], 0]
        yield Piece(flipped, (runs - origins).tolist())


def _project(reference: Codes, query: Codes, local: Iterator[Piece], band: Band) -> Projection:
    taken = np.zeros(len(query), bool)
    pieces = _claim(local, taken, np.zeros(len(reference), bool))
    strands = [query, reverse_complement(query) if any(piece.flipped for piece in pieces) else query]
    bases, insertions = np.full(len(reference), MISSING, np.uint8), []
    for flipped, runs in _chain(pieces, strands, reference, taken, band):
        codes = strands[flipped]
        runs = _shift_gaps_left(runs, codes, reference)
        for x, y, length in runs:
            bases[y : y + length] = codes[x : x + length]
        for (x, y, length), (next_x, next_y, _) in pairwise(runs):
            inserted = codes[x + length : next_x]
            if inserted.max(initial=0) >= N and next_y > y + length:  # a run of N, of another length than it hides
                bases[y + length : next_y] = N
                continue
            bases[y + length : next_y] = GAP
            if len(inserted) and inserted.min() < N:
                insertions.append((y + length, inserted))
    clear = reference < N
    pairs = np.count_nonzero((bases < N) & clear)
    extra = sum(np.count_nonzero(inserted < N) for _, inserted in insertions)
    columns = pairs + extra + np.count_nonzero((bases == GAP) & clear)
    identity = np.count_nonzero((bases == reference) & clear) / columns if columns else np.nan
    coverage = (pairs + extra) / max(int(np.count_nonzero(query < N)), 1)
    return Projection(bases, insertions, bool(pieces) and pieces[0].flipped, float(identity), float(coverage))


def _claim(local: Iterator[Piece], in_query: NDArray[np.bool_], in_reference: NDArray[np.bool_]) -> list[Piece]:
    """Cut each piece down to its longest stretch whose bases no earlier one has taken, and take them."""
    pieces: list[Piece] = []
    for flipped, runs in local:
        sides = in_query[::-1] if flipped else in_query, in_reference
        for side, taken in enumerate(sides if pieces else ()):
            runs = _free_part(runs, side, taken)
        if runs and (not pieces or sum(length for _, _, length in runs) >= MIN_PIECE):
            for side, taken in enumerate(sides):
                taken[runs[0][side] : runs[-1][side] + runs[-1][2]] = True
            pieces.append(Piece(flipped, runs))
    return pieces


def _free_part(runs: list[Run], side: int, taken: NDArray[np.bool_]) -> list[Run]:
    if not runs:
        return runs
    start, stop = runs[0][side], runs[-1][side] + runs[-1][2]
    edges = np.concatenate([[-1], np.flatnonzero(taken[start:stop]), [stop - start]]) + start
    widest = np.diff(edges).argmax()
    start, stop = int(edges[widest]) + 1, int(edges[widest + 1])
    cuts = ((run, max(start - run[side], 0), min(stop - run[side], run[2])) for run in runs)
    return [(run[0] + first, run[1] + first, last - first) for run, first, last in cuts if last > first]


def _chain(
    pieces: list[Piece], strands: list[Codes], reference: Codes, taken: NDArray[np.bool_], band: Band
) -> list[Piece]:
    """Join the pieces that follow each other both in the reference and in one contig of the query."""
    chains: list[Piece] = []
    for piece in sorted(pieces, key=lambda piece: piece.runs[0][1]):
        if chains and chains[-1].flipped == piece.flipped:
            (x, y, length), (next_x, next_y, _) = chains[-1].runs[-1], piece.runs[0]
            x, y = x + length, y + length
            if x <= next_x and not (taken[::-1] if piece.flipped else taken)[x:next_x].any():
                bridge = _bridge(strands[piece.flipped][x:next_x], reference[y:next_y], band)
                if bridge is not None:
                    chains[-1].runs.extend([(x + i, y + j, length) for i, j, length in bridge] + piece.runs)
                    continue
        chains.append(piece)
    return chains


def _bridge(query: Codes, reference: Codes, band: Band) -> list[Run] | None:
    """The runs across the stretch between two pieces, or None if they are better left apart."""
    if query.max(initial=0) == PAD or reference.max(initial=0) == PAD:
        return None
    shorter, longer = sorted([len(query), len(reference)])
    if max(query.max(initial=0), reference.max(initial=0)) >= N:
        both = (query[:shorter] < N) & (reference[:shorter] < N)
        unlike = np.count_nonzero(both & (query[:shorter] != reference[:shorter]))
        if shorter == longer and unlike <= MAX_UNLIKE // 4:
            return [(0, 0, shorter)]
        if 2 * np.count_nonzero(query >= N) > len(query):
            return []
    if shorter > MAX_UNLIKE:
        return None
    if shorter == 0 or longer - shorter >= LANES - 2:
        return _around_one_gap(query, reference) if shorter <= MIN_PIECE else None
    wall = np.array([WALL | UNCLEAR], np.uint8)
    text = np.concatenate([wall, np.minimum(query, UNCLEAR), wall, np.minimum(reference, UNCLEAR), wall])
    runs = np.empty((shorter + 1, 3), np.int64)
    count = _align_whole(text, band, len(query), len(reference), runs)
    return (runs[:count] - [1, len(query) + 2, 0]).tolist()


def _around_one_gap(query: Codes, reference: Codes) -> list[Run]:
    """With the gap where it leaves most matches."""
    size = min(len(query), len(reference))
    x, y = len(query) - size, len(reference) - size
    gains = (query[:size] == reference[:size]).astype(int) - (query[x:] == reference[y:])
    cut = int(np.cumsum([0, *gains]).argmax())
    return [(0, 0, cut), (x + cut, y + cut, size - cut)]


@kernel
def _align_whole(text: NDArray, band: Band, height: int, width: int, runs: NDArray) -> int:
    fill(text, band, 1, height + 2, -DEAD, -DEAD, height + width)
    return trace_back(text, band, 1, height + 2, height, width, runs, 0)


def _shift_gaps_left(runs: list[Run], query: Codes, reference: Codes) -> list[Run]:
    """Join the runs that no gap parts, and move each gap as far left as it goes without losing a match."""
    shifted: list[Run] = []
    for x, y, length in runs:
        if not length:
            continue
        if shifted:
            last_x, last_y, kept = shifted.pop()
            if last_x + kept == x and last_y + kept == y:
                x, y, length, kept = last_x, last_y, kept + length, 0
            elif last_x + kept == x or last_y + kept == y:
                while kept > 1 and _gains(query, reference, x - 1, y - 1, last_x + kept - 1, last_y + kept - 1):
                    x, y, length, kept = x - 1, y - 1, length + 1, kept - 1
            if kept:
                shifted.append((last_x, last_y, kept))
        shifted.append((x, y, length))
    return shifted


def _gains(query: Codes, reference: Codes, x: int, y: int, old_x: int, old_y: int) -> bool:
    """Whether the pair (x, y) is as good as the old one."""
    return query[x] < N and query[old_x] < N and (query[x] == reference[y] or query[old_x] != reference[old_y])

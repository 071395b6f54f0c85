"""The alignment of two barcodes: anchor on shared words, extend by the greedy X-drop algorithm, and chain.

The scores are megablast's, doubled: +2 for a match, -4 for a mismatch and -5 for each gap. A path over i and j
bases with d differences then scores i + j - 6d, so it is enough to know how far each diagonal gets with d
differences (Zhang, Schwartz, Wagner and Miller 2000, doi:10.1089/10665270050081478).
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from cgrjax.align.kernels import inner
from cgrjax.align.packing import BLOCK, N_RUN, SLOTS, UNCLEAR, WALL, Box, Hit, Packed, Scratch

DIFFERENCE = 6
X_DROP = 110
"""A path is given up this far below the best score. It lets an alignment cross a gap of about 20 bases."""
MAX_ANCHORS = 4
MIN_PIECE = 20
"""An alignment joins a chain if it scores as much as this many matches."""
ALLOWANCE = 25
"""Bases at either end that may fail to align at no cost: a primer, an adapter or a poor read's tail."""
AMBIGUOUS = 0x0404040404040404
DEAD = -(1 << 20)


class Local(NamedTuple):
    """A local alignment. Its gaps lead `Scratch.trial`."""

    box: Box
    score: int
    matches: int
    columns: int
    unclear: int
    """The columns that hold an ambiguous letter."""
    gaps: int
    final: bool


@inner
def align_dna(
    packed: Packed, scratch: Scratch, first: int, second: int, num_seeds: int, patience: int, walled: bool
) -> Hit:
    """The best of the alignments through the seeds in `scratch`, with at most `patience` differences each way.

    With `walled`, none crosses a run of N, and no column with an ambiguous letter counts.
    """
    seeds = scratch.seeds
    whole = Box(0, 0, packed.lengths[first], packed.lengths[second])
    best = Hit(0, 0, 0, 0, Box(0, 0, 0, 0), 0, (0, 0, 0), True)
    best_score, unseen, final = 0, whole.i_end, True
    for _ in range(MAX_ANCHORS):
        if num_seeds == 0 or 2 * unseen <= best_score:
            break
        anchor = _middle_of_longest_run(seeds, num_seeds)
        flipped = seeds[anchor, 2]
        x, y = _origins(packed, first, second, flipped)
        found = _align_seed(packed, scratch, x, y, seeds[anchor], whole, patience, walled)
        final &= found.final
        if found.score > best_score:
            counted = found.columns - found.unclear if walled else found.columns
            totals = counted, found.box.i_end - found.box.i, found.box.j_end - found.box.j
            best = Hit(found.matches, found.columns, found.gaps, flipped, found.box, counted, totals, True)
            best_score = found.score
            for gap in range(found.gaps):
                scratch.gaps[gap] = scratch.trial[gap]
        unseen -= found.box.i_end - found.box.i
        seeds[anchor, 0], left = found.box.i, 0
        for seed in range(num_seeds):
            if not found.box.i <= seeds[seed, 0] <= found.box.i_end:
                seeds[left, 0], seeds[left, 1], seeds[left, 2] = seeds[seed, 0], seeds[seed, 1], seeds[seed, 2]
                left += 1
        num_seeds = left
    return Hit(best.matches, best.columns, best.gaps, best.flipped, best.box, best.counted, best.totals, final)


@inner
def chain(packed: Packed, scratch: Scratch, first: int, second: int, hit: Hit, patience: int, walled: bool) -> Hit:
    """Add to the best local alignment those before and after it, and count what lies between and beyond them.

    Where the start of one and the end of the other are left over and align, the two are circles with different
    starts. That part then counts too, but it is no part of the columns and the gaps.
    """
    if not hit.matches:
        return hit
    height, width = packed.lengths[first], packed.lengths[second]
    _put(scratch.stretches[0], 0, 0, hit.box.i, hit.box.j)
    _put(scratch.stretches[1], hit.box.i_end, hit.box.j_end, height, width)
    line = _align_stretches(packed, scratch, first, second, hit, 2, patience, walled)

    i, j, i_end, j_end = line.box
    if i > j:
        _put(scratch.stretches[0], 0, j_end, i, width)
    else:
        _put(scratch.stretches[0], i_end, 0, height, j)
    nowhere = Box(height, width, 0, 0)
    start = Hit(line.matches, line.columns, line.gaps, line.flipped, nowhere, line.counted, line.totals, line.final)
    circle = _align_stretches(packed, scratch, first, second, start, 1, patience, walled)
    if circle.matches == line.matches:
        return line
    matches, _, _, flipped, _, counted, totals, final = circle
    return Hit(matches, line.columns, line.gaps, flipped, line.box, counted, totals, final)


@inner
def _align_stretches(
    packed: Packed, scratch: Scratch, first: int, second: int, hit: Hit, pending: int, patience: int, walled: bool
) -> Hit:
    """Add to `hit` the first `pending` of `scratch.stretches`.

    Each stretch is aligned from its best seed, which splits it in two, until no seed gives an alignment.
    """
    matches, columns, gaps, flipped, box, counted, (compared, first_bases, second_bases), final = hit
    i, j, i_end, j_end = box
    x, y = _origins(packed, first, second, flipped)
    stack, num_seeds = scratch.stretches, -1
    while pending:
        pending -= 1
        stretch = Box(stack[pending, 0], stack[pending, 1], stack[pending, 2], stack[pending, 3])
        height, width = stretch.i_end - stretch.i, stretch.j_end - stretch.j
        if min(height, width) >= MIN_PIECE and counted - matches <= patience:
            num_seeds = find_seeds(packed, scratch, first, second) if num_seeds < 0 else num_seeds
            inside = _list_seeds_in(scratch.seeds, num_seeds, stretch, flipped, packed.k)
            if inside:
                anchor = num_seeds + _middle_of_longest_run(scratch.seeds[num_seeds:], inside)
                found = _align_seed(packed, scratch, x, y, scratch.seeds[anchor], stretch, patience, walled)
                final &= found.final
                if found.score >= 2 * MIN_PIECE:
                    matches += found.matches
                    columns += found.columns
                    counted += found.columns - found.unclear
                    compared += found.columns - found.unclear
                    first_bases += found.box.i_end - found.box.i
                    second_bases += found.box.j_end - found.box.j
                    for gap in range(found.gaps):
                        scratch.gaps[gaps + gap] = scratch.trial[gap]
                    gaps += found.gaps
                    i, j = min(i, found.box.i), min(j, found.box.j)
                    i_end, j_end = max(i_end, found.box.i_end), max(j_end, found.box.j_end)
                    _put(stack[pending], stretch.i, stretch.j, found.box.i, found.box.j)
                    _put(stack[pending + 1], found.box.i_end, found.box.j_end, stretch.i_end, stretch.j_end)
                    pending += 2
                    continue
        bases = _count_bases(packed.text, x + stretch.i, height), _count_bases(packed.text, y + stretch.j, width)
        between = i < stretch.i and stretch.i_end < i_end
        if between and height - bases[0] < N_RUN and width - bases[1] < N_RUN:
            counted += max(bases[0], bases[1])
        else:  # one may have ended, or its run of N may stand for what the other has
            counted += max(min(bases[0], bases[1]) - ALLOWANCE, 0)
        if between:
            columns += max(height, width)
            for gap in range(abs(height - width)):
                scratch.gaps[gaps + gap] = 2 * (stretch.i + gap) + 1 if height > width else 2 * stretch.i
            gaps += abs(height - width)
    final &= counted - matches <= patience
    totals = compared, first_bases, second_bases
    return Hit(matches, columns, gaps, flipped, Box(i, j, i_end, j_end), counted, totals, final)


@inner
def find_seeds(packed: Packed, scratch: Scratch, first: int, second: int) -> int:
    """List the words that two sequences share in `scratch.seeds`, and count them."""
    words, places, slots, seeds = packed.words, packed.places, scratch.slots, scratch.seeds
    start, size = packed.word_starts[first], packed.word_starts[first + 1] - packed.word_starts[first]
    for word in range(size):
        slots[words[np.uint64(start + word)] & (SLOTS - 1)] = word
    count, last = 0, packed.lengths[second] - packed.k
    for word in range(packed.word_starts[second], packed.word_starts[second + 1] if size else 0):
        # A slot that an earlier sequence filled leads to a word that differs.
        other = np.uint64(start + min(slots[words[np.uint64(word)] & (SLOTS - 1)], size - 1))
        here, there = np.int64(places[other]), np.int64(places[np.uint64(word)])
        flipped, seed = (here ^ there) & 1, np.uint64(count)
        seeds[seed, 0], seeds[seed, 2] = here >> 1, flipped
        seeds[seed, 1] = (last - (there >> 1) if flipped else there >> 1) - (here >> 1)
        count += words[other] == words[np.uint64(word)]
    return count


@inner
def _list_seeds_in(seeds: NDArray, num_seeds: int, box: Box, flipped: int, k: int) -> int:
    """Copy the seeds that lie in the box to behind the others, and count them."""
    end = num_seeds
    for seed in range(num_seeds):
        i, diagonal = seeds[seed, 0], seeds[seed, 1]
        if seeds[seed, 2] == flipped and box.i <= i <= box.i_end - k and box.j <= i + diagonal <= box.j_end - k:
            seeds[end, 0], seeds[end, 1], seeds[end, 2] = i, diagonal, flipped
            end += 1
    return end - num_seeds


@inner
def _put(row: NDArray, i: int, j: int, i_end: int, j_end: int) -> None:
    row[0], row[1], row[2], row[3] = i, j, i_end, j_end


@inner
def _origins(packed: Packed, first: int, second: int, flipped: int) -> tuple[int, int]:
    """Where the two start in the text."""
    start = packed.starts[second]
    return packed.starts[first], len(packed.text) - start - packed.lengths[second] if flipped else start


@inner
def _count_bases(text: NDArray, start: int, length: int) -> int:
    count = 0
    for position in range(np.uint64(start), np.uint64(start + length)):
        count += text[position] < UNCLEAR
    return count


@inner
def _room(text: NDArray, start: int, most: int, walled: bool) -> int:
    """How far an extension may go."""
    for offset in range(most if walled else 0):
        if text[start + offset] & WALL:
            return offset
    return most


@inner
def _align_seed(
    packed: Packed, scratch: Scratch, x: int, y: int, seed: NDArray, box: Box, patience: int, walled: bool
) -> Local:
    """The alignment through a seed, within a box, of the sequences that start at text positions x and y."""
    text, mirror, i, j = packed.text, len(packed.text), seed[0], seed[0] + seed[1]
    x, y = x + i, y + j
    # To extend leftwards is to extend the reverse complements rightwards.
    rooms = _room(text, mirror - x, i - box.i, walled), _room(text, mirror - y, j - box.j, walled)
    i0, j0, d0, u0, g0, end0 = _extend(packed.blocks, scratch, mirror - x, mirror - y, rooms, patience, 0)
    rooms = _room(text, x, box.i_end - i, walled), _room(text, y, box.j_end - j, walled)
    i1, j1, d1, u1, gaps, end1 = _extend(packed.blocks, scratch, x, y, rooms, patience, g0)
    for gap in range(gaps):
        scratch.trial[gap] = 2 * i + (scratch.trial[gap] if gap >= g0 else -scratch.trial[gap])
    letters, differences = i0 + j0 + i1 + j1, d0 + d1
    columns, score = (letters + gaps) // 2, letters - DIFFERENCE * differences
    return Local(Box(i - i0, j - j0, i + i1, j + j1), score, columns - differences, columns, u0 + u1, gaps, end0 & end1)


@inner
def _middle_of_longest_run(seeds: NDArray, num_seeds: int) -> int:
    """The seed that is least likely to lie off the best path."""
    start = longest = middle = 0
    for seed in range(num_seeds):
        if seeds[seed, 1] != seeds[start, 1] or seeds[seed, 2] != seeds[start, 2]:
            start = seed
        if seed - start > longest:
            longest, middle = seed - start, (start + seed) // 2
    return middle


@inner
def _extend(
    blocks: NDArray, scratch: Scratch, x: int, y: int, rooms: tuple[int, int], patience: int, gaps: int
) -> tuple[int, int, int, int, int, bool]:
    """The best path from text positions x and y. Its gaps follow the `gaps` that `scratch.trial` holds already.

    Returns the bases that it takes from each, of the `rooms` that they have; its differences, and those of them with
    an ambiguous letter; the new number of gaps; and whether all paths ended.
    `fronts[centres[d + 1] + i - j]` is the furthest i that d differences reach on the diagonal i - j.
    """
    fronts, centres = scratch.cells, scratch.rows
    x_room, y_room = rooms
    fronts[0], fronts[1], fronts[2], centres[0] = DEAD, -1, DEAD, 1
    low = high = d = best = best_i = best_diagonal = best_d = 0
    used = 3
    while low <= high and d <= min(patience, len(centres) - 2) and used + high - low + 5 < len(fronts):
        before, here = centres[d], used + 2 - low
        centres[d + 1], used = here, here + high + 3
        fronts[here + low - 2] = fronts[here + low - 1] = fronts[here + high + 1] = fronts[here + high + 2] = DEAD
        next_low, next_high = high + 2, low - 2
        for diagonal in range(low, high + 1):
            at = before + diagonal  # unsigned indices spare the test for negative ones
            i = max(max(fronts[np.uint64(at - 1)], fronts[np.uint64(at)]) + 1, fronts[np.uint64(at + 1)])
            end = min(x_room, y_room + diagonal)
            if i > end:
                i = DEAD
            elif i >= 0:
                i = min(i + _count_matches(blocks, x + i, y + i - diagonal), end)
                score = 2 * i - diagonal - DIFFERENCE * d
                if score > best:
                    best, best_i, best_diagonal, best_d = score, i, diagonal, d
                if score + min(X_DROP, 2 * (end - i)) <= best:
                    i = DEAD
                else:
                    next_low, next_high = min(next_low, diagonal - 1), diagonal + 1
            fronts[np.uint64(here + diagonal)] = i
        low, high, d = next_low, next_high, d + 1
    diagonal, unclear = best_diagonal, 0
    for d in range(best_d, 0, -1):
        at = centres[d] + diagonal
        mismatch, only_x, only_y = fronts[at] + 1, fronts[at - 1] + 1, fronts[at + 1]
        if mismatch < max(only_x, only_y):
            scratch.trial[gaps] = 2 * only_x - 1 if only_x >= only_y else 2 * only_y
            diagonal += -1 if only_x >= only_y else 1
            gaps += 1
            letter = blocks[x + only_x - 1] if only_x >= only_y else blocks[y + only_y - diagonal]
        else:
            letter = blocks[x + mismatch - 1] | blocks[y + mismatch - 1 - diagonal]
        unclear += letter & UNCLEAR > 0
    return best_i, best_i - best_diagonal, best_d, unclear, gaps, low > high


@inner
def _count_matches(blocks: NDArray, x: int, y: int) -> int:
    """How many bases agree from text positions x and y on. An ambiguous base or the padding ends the run."""
    run = unlike = 0
    while not unlike:
        block = blocks[np.uint64(x + run)]
        unlike = (block ^ blocks[np.uint64(y + run)]) | (block & AMBIGUOUS)
        run += BLOCK
    return run - BLOCK + (trailing_zeros(unlike) >> 3)  # type: ignore[call-arg]

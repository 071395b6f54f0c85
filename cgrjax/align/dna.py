"""Local alignment of DNA: anchor on shared words, and extend both ways by the greedy X-drop algorithm.

The scores are megablast's, doubled: +2 for a match, -4 for a mismatch and -5 for each gap. A path over i and j
bases with d differences then scores i + j - 6d, so it is enough to know how far each diagonal gets with d
differences (Zhang, Schwartz, Wagner and Miller 2000, doi:10.1089/10665270050081478).
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from cgrjax.align.kernels import kernel
from cgrjax.align.packing import BLOCK, Hit, Packed, Scratch

DIFFERENCE = 6
X_DROP = 110
"""A path is given up this far below the best score. It lets an alignment cross a gap of about 20 bases."""
MAX_ANCHORS = 4
AMBIGUOUS = 0x0404040404040404
DEAD = -(1 << 20)


@kernel
def align_dna(packed: Packed, scratch: Scratch, first: int, second: int, num_seeds: int, patience: int) -> Hit:
    """The best of the alignments through the seeds in `scratch`, with at most `patience` differences each way."""
    seeds, trial, blocks, mirror = scratch.seeds, scratch.trial, packed.blocks, len(packed.text)
    first_length, second_length = packed.lengths[first], packed.lengths[second]
    best_score = matches = columns = gaps = strand = first_start = second_start = 0
    unseen, final = first_length, True
    for _ in range(MAX_ANCHORS):
        if num_seeds == 0 or 2 * unseen <= best_score:
            break
        anchor = _middle_of_longest_run(seeds, num_seeds)
        i, j, flipped = seeds[anchor, 0], seeds[anchor, 0] + seeds[anchor, 1], seeds[anchor, 2]
        x = packed.starts[first] + i
        y = (mirror - packed.starts[second] - second_length if flipped else packed.starts[second]) + j
        # To extend leftwards is to extend the reverse complements rightwards.
        i0, j0, d0, g0, end0 = _extend(blocks, scratch, mirror - x, mirror - y, i, j, patience, np.int64(0))
        i1, j1, d1, g1, end1 = _extend(blocks, scratch, x, y, first_length - i, second_length - j, patience, g0)
        final &= end0 & end1
        score = i0 + j0 + i1 + j1 - DIFFERENCE * (d0 + d1)
        if score > best_score:
            best_score, gaps, strand, first_start, second_start = score, g1, flipped, i - i0, j - j0
            columns = (i0 + j0 + i1 + j1 + gaps) // 2
            matches = columns - d0 - d1
            for gap in range(gaps):
                scratch.gaps[gap] = 2 * i + (trial[gap] if gap >= g0 else -trial[gap])
        unseen -= i0 + i1
        seeds[anchor, 0], left = i - i0, 0
        for seed in range(num_seeds):
            if not i - i0 <= seeds[seed, 0] <= i + i1:
                seeds[left, 0], seeds[left, 1], seeds[left, 2] = seeds[seed, 0], seeds[seed, 1], seeds[seed, 2]
                left += 1
        num_seeds = left
    return Hit(matches, columns, gaps, strand, first_start, second_start, final)


@kernel
def _middle_of_longest_run(seeds: NDArray, num_seeds: int) -> int:
    """The seed that is least likely to lie off the best path."""
    start = longest = middle = 0
    for seed in range(num_seeds):
        if seeds[seed, 1] != seeds[start, 1] or seeds[seed, 2] != seeds[start, 2]:
            start = seed
        if seed - start > longest:
            longest, middle = seed - start, (start + seed) // 2
    return middle


@kernel
def _extend(
    blocks: NDArray, scratch: Scratch, x: int, y: int, x_room: int, y_room: int, patience: int, gaps: int
) -> tuple[int, int, int, int, bool]:
    """The best path from text positions x and y. Its gaps follow the `gaps` that `scratch.trial` holds already.

    Returns the bases that it takes from each, its differences, the new number of gaps, and whether all paths ended.
    `fronts[centres[d + 1] + i - j]` is the furthest i that d differences reach on the diagonal i - j.
    """
    fronts, centres = scratch.cells, scratch.rows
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
            if i >= 0:
                i += _count_matches(blocks, x + i, y + i - diagonal)
                score = 2 * i - diagonal - DIFFERENCE * d
                if score > best:
                    best, best_i, best_diagonal, best_d = score, i, diagonal, d
                if score + min(X_DROP, 2 * min(x_room - i, y_room - i + diagonal)) <= best:
                    i = DEAD
                else:
                    next_low, next_high = min(next_low, diagonal - 1), diagonal + 1
            fronts[np.uint64(here + diagonal)] = i
        low, high, d = next_low, next_high, d + 1
    diagonal = best_diagonal
    for d in range(best_d, 0, -1):
        at = centres[d] + diagonal
        mismatch, only_x, only_y = fronts[at] + 1, fronts[at - 1] + 1, fronts[at + 1]
        if mismatch < max(only_x, only_y):
            scratch.trial[gaps] = 2 * only_x - 1 if only_x >= only_y else 2 * only_y
            diagonal += -1 if only_x >= only_y else 1
            gaps += 1
    return best_i, best_i - best_diagonal, best_d, gaps, low > high


@kernel
def _count_matches(blocks: NDArray, x: int, y: int) -> int:
    """How many bases agree from text positions x and y on. An ambiguous base or the padding ends the run."""
    run = unlike = 0
    while not unlike:
        block = blocks[np.uint64(x + run)]
        unlike = (block ^ blocks[np.uint64(y + run)]) | (block & AMBIGUOUS)
        run += BLOCK
    return run - BLOCK + (trailing_zeros(unlike) >> 3)  # type: ignore[call-arg]

"""Extend an alignment of DNA from a seed, with affine gaps and the scores of blastn.

Related sequences differ mostly by substitutions. So an extension runs along its diagonal eight bases at a time, and
fills a matrix (Gotoh 1982, with BLAST's X-drop) only from where that goes wrong until the path has settled again.
A path is a list of gapless runs. Each is a row of three: where it starts in the text on either side, and its length.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cgrjax.align.kernels import inner
from cgrjax.align.packing import BLOCK, UNCLEAR, WALL

MATCH, MISMATCH, GAP_OPEN, GAP_EXTEND = 2, 3, 5, 2
"""A gap of n bases costs GAP_OPEN + n × GAP_EXTEND. A column with an ambiguous letter scores nothing."""
GAPLESS_DROP, NARROW_DROP, X_DROP = 20, 30, 110
"""A path is given up this far below the best score: on its diagonal, in a first narrow matrix, and at last."""
SIDE = 2048
"""The most rows or columns of one matrix."""
DEAD = -(1 << 28)
EACH_BYTE = 0x0101010101010101
FROM_ABOVE, FROM_LEFT, DOWN_GOES_ON, ACROSS_GOES_ON = 1, 2, 4, 8
"""The bits of a move: how the best path enters a cell, if not by a pair, and whether each kind of gap is an old one."""
SCORES = np.array(
    [[0 if (a | b) & UNCLEAR else MATCH if a == b else -MISMATCH for b in range(16)] for a in range(16)], np.int8
)


class Matrix(NamedTuple):
    """One thread's memory for dynamic programming."""

    scores: NDArray[np.int32]
    """[SIDE + 2]: the latest row."""
    downs: NDArray[np.int32]
    """[SIDE + 2]: the same for paths that end in a gap down the column."""
    moves: NDArray[np.uint8]
    rows: NDArray[np.int64]
    """The move into cell (i, j) is `moves[rows[i] + j]`."""


def make_matrix() -> Matrix:
    side = SIDE + 2
    return Matrix(np.empty(side, np.int32), np.empty(side, np.int32), np.empty(side**2, np.uint8), np.empty(side, int))


@inner
def extend(
    text: NDArray, blocks: NDArray, matrix: Matrix, x: int, y: int, settled: int, runs: NDArray, count: int
) -> tuple[int, int]:
    """Add the best path from text positions x and y to the `count` runs. Returns the new count, and the path's score.

    A matrix is left once the path has gained `settled` in it.
    """
    total = 0
    while count + SIDE < len(runs):
        length, score, _ = run_gapless(blocks, x, y)
        runs[count, 0], runs[count, 1], runs[count, 2] = x, y, length
        x, y = x + length, y + length
        i, j, gain = fill(text, matrix, x, y, NARROW_DROP, settled)
        if gain < settled:
            i, j, gain = fill(text, matrix, x, y, X_DROP, settled)
        count = trace_back(matrix, x, y, i, j, runs, count + 1)
        total += score + gain
        if gain < settled and max(i, j) < SIDE // 2:
            break
        x, y = x + i, y + j
    return count, total


@inner
def run_gapless(blocks: NDArray, x: int, y: int) -> tuple[int, int, int]:
    """How far the diagonal is safe to follow and the score up to there; and the best score, one block further on."""
    length = score = best = safe_length = safe_score = 0
    while score > best - GAPLESS_DROP:
        first, second = blocks[np.uint64(x + length)], blocks[np.uint64(y + length)]
        if (first | second) & (WALL * EACH_BYTE):
            break
        unclear, unlike = ((first | second) >> 2) & EACH_BYTE, first ^ second
        differing = (unlike | (unlike >> 1)) & EACH_BYTE & ~unclear
        loss = ((MATCH + MISMATCH) * differing + MATCH * unclear) * EACH_BYTE >> 56  # the sum of the bytes
        after = score + MATCH * BLOCK - loss
        if after > best:
            best, safe_length, safe_score = after, length, score
        length, score = length + BLOCK, after
    return safe_length, safe_score, best


@inner
def fill(text: NDArray, matrix: Matrix, x: int, y: int, drop: int, settled: int) -> tuple[int, int, int]:
    """Fill the cells within `drop` of the best, until one scores `settled`. Returns the best cell and its score.

    Rows follow the text from x and columns from y, up to a wall.
    """
    scores, downs, moves, rows = matrix
    best = best_i = best_j = low = high = used = 0
    scores[0] = downs[0] = DEAD
    for i in range(SIDE):
        letter = text[x + i - 1] & 15
        if i and letter & WALL:
            break
        rows[i] = row = used - low
        corner = np.int64(DEAD if i else -SCORES[letter, text[y - 1] & 15])  # so that the first cell scores 0
        left = across = top = np.int64(DEAD)
        for j in range(np.uint64(low), np.uint64(high + 1)):
            above = np.int64(scores[j])
            paired = corner + SCORES[letter, text[np.uint64(y - 1) + j]]
            old_down, new_down = np.int64(downs[j]), above - GAP_OPEN
            down = max(old_down, new_down) - GAP_EXTEND
            move = (old_down > new_down) * DOWN_GOES_ON + (across > left - GAP_OPEN) * ACROSS_GOES_ON
            across = max(across, left - GAP_OPEN) - GAP_EXTEND
            left = max(paired, down)
            moves[np.uint64(row) + j] = move + (down > paired) * FROM_ABOVE + (across > left) * FROM_LEFT
            corner, scores[j], downs[j] = above, max(left, across), down
            top = max(top, left)
        if top > best:
            best, best_i, best_j = top, i, low
            while scores[best_j] != top:
                best_j += 1
        # A gap may lead on along the row. One cell past it is kept, for the next row to pair from this one.
        while high < SIDE and not text[y + high] & WALL and scores[high] >= best - drop:
            high += 1
            moves[row + high] = FROM_LEFT + (across > left - GAP_OPEN) * ACROSS_GOES_ON
            across = max(across, left - GAP_OPEN) - GAP_EXTEND
            scores[high], downs[high], left = across, DEAD, DEAD
        used = row + high + 1
        if best >= settled or top < best - drop:
            break
        while scores[low] < best - drop:
            low += 1
        while high > low and max(scores[high], scores[high - 1]) < best - drop:
            high -= 1
    return best_i, best_j, best


@inner
def trace_back(matrix: Matrix, x: int, y: int, i: int, j: int, runs: NDArray, count: int) -> int:
    """Add the path into cell (i, j) to the `count` runs, and return the new count."""
    first = count
    length = gap = 0
    while i or j:
        move = matrix.moves[matrix.rows[i] + j]
        step = gap if gap else FROM_LEFT if move & FROM_LEFT else move & FROM_ABOVE
        if step:
            gap = step if move & (DOWN_GOES_ON if step == FROM_ABOVE else ACROSS_GOES_ON) else 0
            count += length > 0
            length = 0
        i -= step != FROM_LEFT
        j -= step != FROM_ABOVE
        if not step:
            length += 1
            runs[count, 0], runs[count, 1], runs[count, 2] = x + i, y + j, length
    count += length > 0
    reverse(runs, first, count)
    return count


@inner
def reverse(runs: NDArray, start: int, stop: int) -> None:
    for offset in range((stop - start) // 2):
        early, late = start + offset, stop - 1 - offset
        for field in range(3):
            runs[early, field], runs[late, field] = runs[late, field], runs[early, field]

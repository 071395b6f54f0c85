"""Extend an alignment of DNA from a seed, with affine gaps and the scores of blastn.

Related sequences differ mostly by substitutions. So an extension runs along its diagonal eight bases at a time, and
fills a band (Gotoh 1982, with BLAST's X-drop) only from where that goes wrong until the path has settled again.
A path is a list of gapless runs. Each is a row of three: where it starts in the text on either side, and its length.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cgrjax.align.kernels import inner
from cgrjax.align.packing import BLOCK, UNCLEAR, WALL

MATCH, MISMATCH, GAP_OPEN, GAP_EXTEND = 2, 3, 5, 2
"""A gap of n bases costs GAP_OPEN + n × GAP_EXTEND. A column with an ambiguous letter scores nothing."""
GAPLESS_DROP = 20
"""A diagonal is left this far below its best score."""
LANES = 64
"""The cells of one step of a band. It reaches as many diagonals to either side, and so crosses no longer gap."""
MAX_STEPS = 2048
DEAD = -(1 << 14)
EACH_BYTE = 0x0101010101010101
SIDE = 2 * LANES + MAX_STEPS // 2


class Effort(NamedTuple):
    drop: int
    """A path is given up this far below the best score."""
    settled: int
    """The gain in a band after which a path is trusted to be back on its diagonal."""


class Band(NamedTuple):
    """One thread's matrix. Step s fills the cells with i + j = s, which do not depend on each other.

    Lane l holds i = s // 2 + l - LANES // 2. So LLVM can fill all the lanes at once with vector instructions.
    The arrays are flat, which spares it most checks of whether they overlap.
    """

    scores: NDArray[np.int16]
    """The lanes of each step in turn, after those of a dead one."""
    rows: NDArray[np.int16]
    """[2 × SIDE]: at LANES + i, the letter of row i; and SIDE further on, the score of its next cell through a gap."""
    columns: NDArray[np.int16]
    """The same at SIDE - LANES - j, since j falls as i rises."""


def make_band() -> Band:
    return Band(np.full((MAX_STEPS + 2) * LANES, DEAD, np.int16), *np.zeros((2, 2 * SIDE), np.int16))


@inner
def extend(
    text: NDArray, blocks: NDArray, band: Band, x: int, y: int, effort: Effort, runs: NDArray, count: int
) -> tuple[int, int]:
    """Add the best path from text positions x and y to the `count` runs. Returns the new count and its score."""
    drop, settled = effort
    total = 0
    while count + MAX_STEPS < len(runs):
        length, score, _ = run_gapless(blocks, x, y)
        runs[count, 0], runs[count, 1], runs[count, 2] = x, y, length
        x, y = x + length, y + length
        i, j, gain = fill(text, band, x, y, drop, settled, MAX_STEPS)
        count = trace_back(text, band, x, y, i, j, runs, count + 1)
        total += score + gain
        if gain < settled and i + j < MAX_STEPS // 2:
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
def fill(text: NDArray, band: Band, x: int, y: int, drop: int, settled: int, steps: int) -> tuple[int, int, int]:
    """Fill the band until a cell scores `settled`, or all fall `drop` below the best. Returns the best and its score.

    i follows the text from x, and j from y. Past a wall, nothing matches.
    """
    scores, rows, columns = band
    scores[LANES + LANES // 2] = 0
    for back in range(LANES // 2 + 1):
        rows[SIDE + LANES - back] = columns[2 * SIDE - LANES + back] = DEAD if back else -GAP_OPEN - GAP_EXTEND
    best = best_step = copied = last_top = x_letter = y_letter = 0
    for step in range(1, steps + 1):
        while copied < step // 2 + LANES * 3 // 4:  # well ahead, for a vector cannot be read while it is written
            x_letter = _next_letter(text, x + copied, x_letter, WALL)
            y_letter = _next_letter(text, y + copied, y_letter, 2 * WALL)
            copied += 1
            row, column = np.uint64(LANES + copied), np.uint64(SIDE - LANES - copied)
            rows[row], columns[column] = x_letter, y_letter
            rows[row + np.uint64(SIDE)] = columns[column + np.uint64(SIDE)] = DEAD
        first_i = step // 2 - LANES // 2
        by_row, by_column = rows[LANES + first_i :], columns[SIDE - LANES - (step - first_i) :]
        cells, top = scores[(step - 1) * LANES :], np.int16(DEAD)
        for lane in range(LANES):  # Numba widens every sum, and the casts keep the vectors narrow
            across, down = by_row[SIDE + lane], by_column[SIDE + lane]
            score = max(np.int16(cells[lane] + _score(by_row[lane], by_column[lane])), max(across, down))
            cells[2 * LANES + lane], top = score, max(top, score)
            by_row[SIDE + lane] = max(across, np.int16(score - GAP_OPEN)) - GAP_EXTEND
            by_column[SIDE + lane] = max(down, np.int16(score - GAP_OPEN)) - GAP_EXTEND
        if top > best:
            best, best_step = top, step
        if best >= settled or max(top, last_top) < best - drop:
            break
        last_top = top
    i = best_step // 2 - LANES // 2
    while _cell(scores, i, best_step - i) != best:
        i += 1
    return i, best_step - i, best


@inner
def _next_letter(text: NDArray, position: int, last: int, wall: int) -> int:
    return wall if last == wall or text[np.uint64(position)] & WALL else np.int64(text[np.uint64(position)])


@inner
def _score(first: int, second: int) -> np.int16:
    return np.int16(0 if np.int16(first | second) & UNCLEAR else MATCH if first == second else -MISMATCH)


@inner
def _cell(scores: NDArray, i: int, j: int) -> int:
    lane = i - (i + j) // 2 + LANES // 2
    return scores[np.uint64((1 + i + j) * LANES + lane)] if min(i, j) >= 0 and 0 <= lane < LANES else DEAD


@inner
def trace_back(text: NDArray, band: Band, x: int, y: int, i: int, j: int, runs: NDArray, count: int) -> int:
    """Add the path into cell (i, j) to the `count` runs, and return the new count."""
    scores, first = band.scores, count
    while i and j:
        length = 0
        while _cell(scores, i, j) == _cell(scores, i - 1, j - 1) + _score(text[x + i - 1], text[y + j - 1]):
            i, j, length = i - 1, j - 1, length + 1
        runs[count, 0], runs[count, 1], runs[count, 2] = x + i, y + j, length
        count += length > 0
        for gap in range(1, max(i, j) + 1):
            before = _cell(scores, i, j) + GAP_OPEN + gap * GAP_EXTEND
            if _cell(scores, i - gap, j) == before:
                i -= gap
                break
            if _cell(scores, i, j - gap) == before:
                j -= gap
                break
    reverse(runs, first, count)
    return count


@inner
def reverse(runs: NDArray, start: int, stop: int) -> None:
    for offset in range((stop - start) // 2):
        early, late = start + offset, stop - 1 - offset
        for field in range(3):
            runs[early, field], runs[late, field] = runs[late, field], runs[early, field]

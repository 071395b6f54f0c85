"""Local alignment of proteins: Smith-Waterman with Gotoh's affine gaps, and the scores of blastp."""

import numpy as np
from numpy.typing import NDArray

from cgrjax.align.kernels import inner
from cgrjax.align.packing import Box, Hit, Packed, Scratch
from cgrjax.sequences import AMINO_ACIDS

GAP_OPEN, GAP_EXTEND = 12, 1
"""The cost of a gap's first column, and of each further one."""
AMBIGUOUS = len(AMINO_ACIDS)
START, PAIR, ONLY_FIRST, ONLY_SECOND = range(4)
"""How the best path enters a cell. The two bits above tell whether each kind of gap goes on from before."""


def blosum62() -> NDArray[np.int64]:
    """[21, 21], the ambiguous letter last."""
    from Bio.Align import substitution_matrices

    matrix, letters = substitution_matrices.load("BLOSUM62"), AMINO_ACIDS.decode() + "X"
    return np.array([[matrix[a][b] for b in letters] for a in letters], np.int64)


@inner
def align_protein(packed: Packed, scratch: Scratch, first: int, second: int, scores: NDArray | None) -> Hit:
    if scores is None:  # known when compiling, so DNA does not wait for the rest to compile
        return Hit(0, 0, 0, 0, Box(0, 0, 0, 0), 0, (0, 0, 0), True)
    text, x, y, width = packed.text, packed.starts[first], packed.starts[second], packed.lengths[second]
    moves, above, gaps_down = scratch.cells, scratch.rows, scratch.trial
    for j in range(width):
        above[j] = gaps_down[j] = 0
    best = end_i = end_j = 0
    for i in range(packed.lengths[first]):
        corner = left = across = 0
        for j in range(width):
            down_goes_on, across_goes_on = gaps_down[j] - GAP_EXTEND, across - GAP_EXTEND
            down, across = max(down_goes_on, above[j] - GAP_OPEN), max(across_goes_on, left - GAP_OPEN)
            paired = corner + scores[text[np.uint64(x + i)], text[np.uint64(y + j)]]
            left = max(max(paired, 0), max(down, across))
            move = START if left == 0 else PAIR if left == paired else ONLY_FIRST if left == down else ONLY_SECOND
            move |= ((down == down_goes_on) << ONLY_FIRST) | ((across == across_goes_on) << ONLY_SECOND)
            corner, above[j], gaps_down[j], moves[np.uint64(i * width + j)] = above[j], left, down, move
            if left > best:
                best, end_i, end_j = left, i + 1, j + 1
    i, j = end_i, end_j
    matches = columns = gaps = open_gap = 0
    while i > 0 and j > 0:
        cell = moves[(i - 1) * width + j - 1]
        move = open_gap if open_gap else cell & 3
        if move == START:
            break
        i, j, columns = i - (move != ONLY_SECOND), j - (move != ONLY_FIRST), columns + 1
        if move == PAIR:
            matches += text[x + i] == text[y + j] and text[x + i] != AMBIGUOUS
        else:
            scratch.gaps[gaps], open_gap = 2 * i + (move == ONLY_FIRST), move * ((cell >> move) & 1)
            gaps += 1
    return Hit(matches, columns, gaps, 0, Box(i, j, end_i, end_j), columns, (columns, end_i - i, end_j - j), True)

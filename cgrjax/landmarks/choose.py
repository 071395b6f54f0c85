"""Which of n distinct sequences to build the tree from. They come in random order."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from cgrjax.arrays import Floats, Ints
from cgrjax.features.vectors import SPACED_PATTERNS, signature_blocks
from cgrjax.landmarks.constants import CONSTANTS
from cgrjax.landmarks.sample import Landmarks
from cgrjax.maths.similarity import BLOCK_ROWS, as_if_whole, cosines_among, distance, products_with
from cgrjax.runtime import progress
from cgrjax.sequences import Codes

SKETCH = SPACED_PATTERNS[:1]
"""The narrow view alone finds close relatives, at a sixteenth of the cost."""


def choose_landmarks(sequences: Sequence[Codes], copies: Ints, limit: int, wanted: Ints) -> Ints:
    """Rising rows: the `wanted` ones, and a random sample that is topped up to `limit` from the groups it missed."""
    if len(sequences) <= limit:
        return np.arange(len(sequences))
    num_random = int(limit * CONSTANTS.random_share)
    nearest = _nearest_cosines(sequences[num_random:], sequences[:num_random])
    # The remotest may be mere tails of well-sampled groups, so half of the candidates are again random.
    neglected = np.union1d(np.argsort(nearest[:, 0], kind="stable")[:limit], np.arange(min(limit, len(nearest))))
    rows = num_random + neglected
    cosines = cosines_among(list(signature_blocks([sequences[row] for row in rows], SKETCH)), len(rows))[0]
    added = rows[_fill_gaps(cosines, nearest[neglected], copies[rows], limit - num_random)]
    filled = np.setdiff1d(np.arange(limit), added)[: limit - len(added)]
    return np.unique(np.concatenate([wanted, added, filled]))


def _nearest_cosines(sequences: Sequence[Codes], landmarks: Sequence[Codes]) -> Floats:
    """Each sequence's largest cosines with the landmarks [n, smallest_group], rising."""
    blocks = list(signature_blocks(landmarks, SKETCH))
    queries = progress("Sampling", signature_blocks(sequences, SKETCH), total=-(-len(sequences) // BLOCK_ROWS))
    nearest = [_largest(products_with(block, blocks)[0, :, : len(landmarks)]) for block in queries]
    return np.concatenate(nearest)[: len(sequences)]


def _largest(cosines: Floats) -> Floats:
    return np.sort(cosines, axis=1)[:, -CONSTANTS.smallest_group :].copy()


def _fill_gaps(cosines: Floats, nearest: Floats, copies: Ints, limit: int) -> list[int]:
    """Greedily pick the candidates whose relatives [c, c] are much closer than their landmarks [c, smallest_group]."""
    relatives = distance(_largest(np.hstack([cosines, nearest]))[:, 0])
    relatives[copies >= CONSTANTS.smallest_group] = 0
    chosen: list[int] = []
    while len(chosen) < limit and (gains := distance(nearest[:, 0]) - relatives).max() > CONSTANTS.worthwhile_gain:
        chosen.append(int(gains.argmax()))
        relatives[chosen[-1]] = np.inf
        nearest = _largest(np.column_stack([nearest, cosines[chosen[-1]]]))
    return chosen


def whole_sequences(landmarks: Landmarks) -> NDArray[np.bool_]:
    """[m]: which are no fragments.

    A fragment lies within much longer relatives, and most of these agree on the length of a whole sequence. Where
    lengths vary anyway, as among contigs or the mitochondria of fungi, nothing is a fragment.
    """
    lengths = landmarks.lengths
    closest = landmarks.cosines[np.arange(len(landmarks)), landmarks.nearest(1)[:, 0]]

    def is_fragment(row: int) -> bool:
        longer = lengths[row] < CONSTANTS.most * lengths
        contained = as_if_whole(landmarks.cosines[row, longer], lengths[row] / lengths[longer])
        if contained.max(initial=0) < max(CONSTANTS.contained_cosine, CONSTANTS.most * closest[row]):
            return False
        relatives = lengths[longer][contained > contained.max() / 2]
        agreeing = np.abs(relatives / np.median(relatives) - 1) < CONSTANTS.length_tolerance
        return agreeing.sum() > CONSTANTS.smallest_group and agreeing.mean() > CONSTANTS.most

    whole = ~np.array([is_fragment(row) for row in range(len(landmarks))])
    if not whole.all() and landmarks.select(np.flatnonzero(whole)).unevenness > 1 - CONSTANTS.most:
        whole[:] = True
    return whole

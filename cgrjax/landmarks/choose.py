"""Which of n distinct sequences to learn from. They come in random order."""

from collections.abc import Sequence

import numpy as np

from cgrjax.arrays import Floats, Ints
from cgrjax.features.vectors import SPACED_PATTERNS, signature_blocks
from cgrjax.landmarks.landscape import Landscape
from cgrjax.maths.similarity import BLOCK_ROWS, RELATED_COSINE, cosines_among, distance, products_with
from cgrjax.runtime import progress
from cgrjax.sequences import Codes

SKETCH = SPACED_PATTERNS[:1]
"""The narrow view alone finds close relatives, at a sixteenth of the cost."""
GROUP = 3
"""A group needs this many landmarks to be seen as one."""
WORTHWHILE_GAIN = 0.15
MOST_UNRELATED, MOST_REMOTE = 0.1, 0.02
"""More than these shares of such sequences are a part of the collection, not outliers."""


def choose_landmarks(sequences: Sequence[Codes], copies: Ints, limit: int) -> Ints:
    """Rising rows [at most limit]: a random sample, topped up from the small groups that it missed."""
    if len(sequences) <= limit:
        return np.arange(len(sequences))
    num_random = limit * 3 // 4
    nearest = _nearest_cosines(sequences[num_random:], sequences[:num_random])
    # The remotest may be mere tails of well-sampled groups, so half of the candidates are again random.
    neglected = np.union1d(np.argsort(nearest[:, 0], kind="stable")[:limit], np.arange(min(limit, len(nearest))))
    rows = num_random + neglected
    cosines = cosines_among(list(signature_blocks([sequences[row] for row in rows], SKETCH)), len(rows))[0]
    added = rows[_fill_gaps(cosines, nearest[neglected], copies[rows], limit - num_random)]
    return np.union1d(added, np.setdiff1d(np.arange(limit), added)[: limit - len(added)])


def _nearest_cosines(sequences: Sequence[Codes], landmarks: Sequence[Codes]) -> Floats:
    """Each sequence's largest cosines with the landmarks [n, GROUP], rising."""
    blocks = list(signature_blocks(landmarks, SKETCH))
    queries = progress("Surveying", signature_blocks(sequences, SKETCH), total=-(-len(sequences) // BLOCK_ROWS))
    nearest = [_largest(products_with(block, blocks)[0, :, : len(landmarks)]) for block in queries]
    return np.concatenate(nearest)[: len(sequences)]


def _largest(cosines: Floats) -> Floats:
    return np.sort(cosines, axis=1)[:, -GROUP:].copy()


def _fill_gaps(cosines: Floats, nearest: Floats, copies: Ints, limit: int) -> list[int]:
    """Greedily pick the candidates whose relatives [c, c] are much closer than their landmarks [c, GROUP]."""
    relatives = np.where(copies >= GROUP, 0, distance(_largest(np.hstack([cosines, nearest]))[:, 0]))
    chosen: list[int] = []
    while len(chosen) < limit and (gains := distance(nearest[:, 0]) - relatives).max() > WORTHWHILE_GAIN:
        chosen.append(int(gains.argmax()))
        relatives[chosen[-1]] = np.inf
        nearest = _largest(np.column_stack([nearest, cosines[chosen[-1]]]))
    return chosen


def without_outliers(landscape: Landscape, at_least: int) -> Ints:
    """The rows to learn from, so that no contaminant uses up a cluster.

    Set aside are the few sequences with no relative, and those whose nearest relative is both
    further than a usual pair and much further than anyone else's. The ordinary tail has no such gap.
    """
    m, rows = len(landscape), np.arange(len(landscape))
    company = 1 if landscape.copies.sum() < 100 else 2  # among many, a pair is as lonely as a single
    if m <= max(at_least, company + 1):
        return rows
    neighbours = np.argpartition(landscape.distances, range(company + 1), axis=1)[:, : company + 1]
    reached = (landscape.copies[neighbours].cumsum(axis=1) > company).argmax(axis=1)
    loneliness = landscape.distances[rows, neighbours[rows, reached]]
    most = min(max(int(MOST_UNRELATED * m), min(m // 3, GROUP)), m - at_least)
    falling = np.sort(loneliness)[::-1][: most + 1]
    usual = np.median(landscape.distances[:BLOCK_ROWS])
    lonely, next_lonely = falling[:-1], falling[1:]
    after_gap = (lonely > 1.3 * next_lonely + 0.05) & (lonely > 0.9 * usual)
    after_gap[max(int(MOST_REMOTE * m), GROUP) :] = False
    chance = distance(np.array(RELATED_COSINE))
    breaks = np.flatnonzero(after_gap | ((lonely > chance) & (next_lonely <= chance)))
    return rows[loneliness < lonely[breaks[-1]]] if len(breaks) else rows

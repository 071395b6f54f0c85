"""Which of n distinct sequences to learn from. They come in random order."""

from collections.abc import Sequence

import numpy as np

from cgrjax.arrays import Floats, Ints
from cgrjax.features.vectors import SPACED_PATTERNS, signature_blocks
from cgrjax.landmarks.landscape import Landscape
from cgrjax.maths.islands import smallest_group
from cgrjax.maths.similarity import BLOCK_ROWS, RELATED_COSINE, as_if_whole, cosines_among, distance, products_with
from cgrjax.runtime import progress
from cgrjax.sequences import Codes

SKETCH = SPACED_PATTERNS[:1]
"""The narrow view alone finds close relatives, at a sixteenth of the cost."""
GROUP = 3
"""A group needs this many landmarks to be seen as one."""
WORTHWHILE_GAIN = 0.15
FRAGMENT_SHARE, CONTAINED = 0.7, 0.5
"""A fragment has under this share of its relatives' length, and for its length at least this cosine with one."""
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


def without_fragments(landscape: Landscape, at_least: int) -> Ints:
    """The rows of the whole sequences. Fragments would group by their region, and not by their kin.

    A fragment has much longer relatives, and these agree on the length of a whole sequence. Where
    lengths vary anyway, as among the mitochondria of fungi, nothing is a fragment.
    """
    lengths = landscape.lengths

    def is_fragment(cosines: Floats, length: int) -> bool:
        longer = length < FRAGMENT_SHARE * lengths
        contained = as_if_whole(cosines[longer], length / lengths[longer])
        if contained.max(initial=0) < CONTAINED:
            return False
        relatives = lengths[longer][contained > contained.max() / 3]
        return len(relatives) >= 5 and np.mean(np.abs(relatives / np.median(relatives) - 1) < 0.08) > 0.7

    whole = np.flatnonzero([not is_fragment(*own) for own in zip(landscape.blended, lengths, strict=True)])
    return whole if len(whole) >= max(GROUP * at_least, len(landscape) / 4) else np.arange(len(landscape))


def without_outliers(landscape: Landscape, at_least: int) -> Ints:
    """The rows to learn from, so that no contaminant uses up a cluster.

    Set aside are sequences with no relative, and the few whose nearest relative is both further than
    a usual pair and much further than anyone else's. The ordinary tail has no such gap.
    """
    m, n, rows = len(landscape), landscape.copies.sum(), np.arange(len(landscape))
    company = min(smallest_group(n), m)
    neighbours = np.argpartition(landscape.distances, range(company), axis=1)[:, :company]
    reached = (landscape.copies[neighbours].cumsum(axis=1) >= smallest_group(n)).argmax(axis=1)
    loneliness = landscape.distances[rows, neighbours[rows, reached]]
    most = max(min(n // 2, m - at_least, n - 2 * at_least), 0)
    falling, count = np.sort(loneliness)[::-1][: most + 1], np.arange(1, most + 1)
    lonely, next_lonely, chance = falling[:-1], falling[1:], distance(np.array(RELATED_COSINE))
    after_gap = (lonely > 1.3 * next_lonely + 0.05) & (lonely > 0.9 * np.median(landscape.distances[:BLOCK_ROWS]))
    remote = after_gap & ((count <= max(MOST_REMOTE * m, GROUP)) | (lonely > chance))
    unrelated = (lonely > chance) & (next_lonely <= chance) & (count <= max(MOST_UNRELATED * m, GROUP))
    breaks = np.flatnonzero(remote | unrelated)
    return rows[loneliness < lonely[breaks[-1]]] if len(breaks) else rows

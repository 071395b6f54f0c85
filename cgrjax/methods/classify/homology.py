"""Groups of near-identical sequences, which cross-validation keeps in one fold."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from cgrjax.arrays import Ints
from cgrjax.methods.classify.index import spell_words
from cgrjax.parts import slices
from cgrjax.sequences import Codes

K = 16
SKETCH_SIZE = 512
MIN_SHARED = 4
BLOCK_VALUES = 1 << 23


def group_by_identity(sequences: Sequence[Codes], identity: float) -> Ints:
    """The group [n] of each sequence, where any two at `identity` or more share a group.

    Identity is estimated without alignment: a share identity**K of the shorter one's words is in the other.
    """
    kept = min(SKETCH_SIZE / np.median([len(codes) for codes in sequences]), 1) * (2**32 - 1)
    hashes = (spell_words(codes, K) * np.uint32(0x9E3779B1) + np.uint32(0x7F4A7C15) for codes in sequences)
    sketches = [np.unique(own[own <= kept]) for own in hashes]
    sizes, columns = np.array(list(map(len, sketches))), np.unique(np.concatenate(sketches), return_inverse=True)[1]
    n, rows = len(sequences), np.repeat(np.arange(len(sizes)), sizes)
    words = sparse.csr_array((np.ones(len(rows), np.int32), (rows, columns)), (n, columns.max(initial=0) + 1))
    holders, groups = words.T.tocsr(), np.arange(n)
    for part in slices(n, max(BLOCK_VALUES // n, 1)):
        shared = (words[part] @ holders).tocoo()
        first, second = shared.row + part.start, shared.col
        needed = np.maximum(identity**K * np.minimum(sizes[first], sizes[second]), MIN_SHARED)
        links = tuple(groups[side[shared.data >= needed]] for side in (first, second))
        graph = sparse.coo_array((np.ones(len(links[0]), bool), links), (n, n))
        groups = connected_components(graph, directed=False)[1][groups]
    return np.unique(groups, return_inverse=True)[1]

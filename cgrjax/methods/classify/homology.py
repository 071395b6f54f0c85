"""Groups of close relatives, which cross-validation keeps in one fold."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from cgrjax.arrays import Ints
from cgrjax.methods.classify.index import LONG_K, hash_words
from cgrjax.parts import slices
from cgrjax.sequences import Codes

SKETCH_SIZE = 512
MIN_SHARED = 4
BLOCK_VALUES = 1 << 23


def group_by_identity(sequences: Sequence[Codes], identity: float, groups: Ints) -> Ints:
    """Join `groups` [n], so that any two sequences at `identity` or more share one.

    Identity is estimated without alignment: a share identity**LONG_K of the shorter one's words is in the other.
    """
    share = min(SKETCH_SIZE / np.median([len(codes) for codes in sequences]), 1)
    sketches = [np.unique(hash_words(codes, share)) for codes in sequences]
    sizes, columns = np.array(list(map(len, sketches))), np.unique(np.concatenate(sketches), return_inverse=True)[1]
    n, rows = len(sequences), np.repeat(np.arange(len(sizes)), sizes)
    words = sparse.csr_array((np.ones(len(rows), np.int32), (rows, columns)), (n, columns.max(initial=0) + 1))
    holders = words.T.tocsr()
    for part in slices(n, max(BLOCK_VALUES // n, 1)):
        shared = (words[part] @ holders).tocoo()
        first, second = shared.row + part.start, shared.col
        needed = np.maximum(identity**LONG_K * np.minimum(sizes[first], sizes[second]), MIN_SHARED)
        links = tuple(groups[side[shared.data >= needed]] for side in (first, second))
        graph = sparse.coo_array((np.ones(len(links[0]), bool), links), (n, n))
        groups = connected_components(graph, directed=False)[1][groups]
    return np.unique(groups, return_inverse=True)[1]

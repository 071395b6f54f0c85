"""Fixed-length vectors for the learners. A feature set has one or more views of each sequence."""

from collections.abc import Iterator, Sequence
from functools import cache, partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from cgrjax.configs.cluster import FeatureName
from cgrjax.features.batching import map_sequences
from cgrjax.features.words import correct_background, reverse_complements, spaced_counts
from cgrjax.maths.devices import pad_rows
from cgrjax.maths.similarity import Block
from cgrjax.sequences import Codes

BLOCK_ROWS = 256
SPACED_PATTERNS = ("11011011", "11011011011")
"""Both skip every third base, where coding DNA changes fastest. The short word still matches between
distant relatives, and the long one seldom matches by chance."""


def vector_blocks(sequences: Sequence[Codes], features: FeatureName) -> Iterator[Block]:
    """The vectors of the sequences, in order. The last block repeats its last row to keep one shape."""
    views = {"spaced": [(p, _signature) for p in SPACED_PATTERNS], "kmers": [("1" * 6, _frequencies)]}[features]
    for start in range(0, len(sequences), BLOCK_ROWS):
        count = partial(map_sequences, spaced_counts, sequences[start : start + BLOCK_ROWS])
        yield tuple(finish(pad_rows(count(pattern=p, span=len(p)), BLOCK_ROWS)) for p, finish in views)


@jax.jit
@jax.vmap
def _frequencies(counts: Array) -> Array:
    return counts / jnp.maximum(counts.sum(), 1)


@jax.jit
@jax.vmap
def _signature(counts: Array) -> Array:
    """Background-corrected words of both strands, each pair once, centred and of unit length."""
    values = correct_background(counts, both_strands=True)[canonical_words(counts.size.bit_length() // 2)]
    values -= values.mean()
    return values / jnp.maximum(jnp.linalg.norm(values), 1e-12)


@cache
def canonical_words(k: int) -> np.ndarray:
    """The words that come no later in the alphabet than their reverse complements."""
    return np.flatnonzero(np.arange(4**k) <= reverse_complements(k))

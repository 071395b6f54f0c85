"""Word counts of a sequence's mimics, and the scalings that the published networks give them."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from cgrjax.features.augment import fragment, mutate, obscure
from cgrjax.features.batching import map_sequences
from cgrjax.features.words import kmer_counts
from cgrjax.sequences import Codes

MIMIC_STREAM = 2**31
"""Folded into the seed. No member has this index, so none shares the mimics' randomness."""


class Mimic(NamedTuple):
    """How a copy departs from its sequence. By default it does not."""

    transition: float = 0.0
    transversion: float = 0.0
    obscured: int = 0
    """Random positions that become N."""
    share: float = 1.0
    """The share of the sequence that is kept, as one fragment."""


def mimic_counts(seed: int, sequences: Sequence[Codes], mimics: Sequence[Mimic], *, k: int) -> NDArray[np.float32]:
    """The k-mer counts [n, mimics, 4**k] of one random copy of each kind."""
    key = jax.random.fold_in(jax.random.key(seed), np.uint32(MIMIC_STREAM))
    span = k if all(mimic.share == 1 for mimic in mimics) else None  # a fragment needs its sequence whole
    return map_sequences(_count_mimics, sequences, span=span, key=key, mimics=tuple(mimics), k=k)


def _count_mimics(key: Array, codes: Array, *, mimics: tuple[Mimic, ...], k: int) -> Array:
    def count(key: Array, mimic: Mimic) -> Array:
        copy = fragment(key, codes, mimic.share) if mimic.share < 1 else codes
        if mimic.transition or mimic.transversion:
            copy = mutate(jax.random.fold_in(key, 1), copy, mimic.transition, mimic.transversion)
        if mimic.obscured:
            copy = obscure(jax.random.fold_in(key, 2), copy, mimic.obscured)
        return kmer_counts(copy, k).astype(jnp.float32)

    return jnp.stack([count(jax.random.fold_in(key, place), mimic) for place, mimic in enumerate(mimics)])


def frequencies(counts: NDArray[np.float32]) -> NDArray[np.float32]:
    """Divide counts [..., words] by their sums, in place."""
    counts /= np.maximum(counts.sum(axis=-1, keepdims=True), 1)
    return counts


def standardise(values: NDArray[np.float32], by: NDArray[np.float32], *, axis: int) -> NDArray[np.float32]:
    """Subtract the mean of `by` along `axis` and divide by its standard deviation, or by 1 if it has none. In place.

    >>> values = np.float32([[1, 5], [3, 5]])
    >>> standardise(values, values, axis=0).tolist()
    [[-1.0, 0.0], [1.0, 0.0]]
    """
    mean = by.mean(axis=axis, keepdims=True, dtype=np.float64).astype(np.float32)
    deviation = np.sqrt(np.square(by - mean).mean(axis=axis, keepdims=True))
    values -= mean
    values /= np.where(deviation > 0, deviation, 1)
    return values

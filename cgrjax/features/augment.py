"""Mimics: slightly changed copies of a sequence."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike
from numpy.typing import NDArray

from cgrjax.features.batching import unpadded_length
from cgrjax.sequences import ALPHABET, PAD


@jax.jit
def mutate(key: Array, codes: ArrayLike, transition: ArrayLike, transversion: ArrayLike) -> Array:
    """Substitute the bases of codes uint8 [length] independently; ambiguous ones stay.

    A site has a transition (A↔G, C↔T) with probability `transition`, and becomes either base of
    the other class with probability `transversion` in all. One draw decides, so no change undoes another.
    """
    codes = jnp.asarray(codes, jnp.uint8)
    draw = jax.random.uniform(key, codes.shape) - transition
    # With A, C, G, T as 0 to 3, XOR with 2 is the transition, and with 1 or 3 a transversion.
    change = jnp.where(draw < 0, 2, jnp.where(2 * draw < transversion, 1, jnp.where(draw < transversion, 3, 0)))
    return jnp.where(codes < 4, codes ^ change.astype(jnp.uint8), codes)


@jax.jit
def fragment(key: Array, codes: ArrayLike, share: ArrayLike) -> Array:
    """Keep floor(share · length) bases from a uniform start, and pad the rest: uint8 [length].

    Padding at the end of `codes` does not count towards the length.
    """
    codes = jnp.asarray(codes, jnp.uint8)
    positions = jnp.arange(len(codes))
    length = unpadded_length(codes)
    # The factor keeps float32 from rounding 0.7 · 10 down to 6.
    kept = jnp.minimum(jnp.floor(share * length * (1 + 2e-7)).astype(jnp.int32), length)
    start = jax.random.randint(key, (), 0, length - kept + 1)
    return jnp.where((positions >= start) & (positions < start + kept), codes, PAD)


@partial(jax.jit, static_argnames="count")
def obscure(key: Array, codes: ArrayLike, count: int) -> Array:
    """Set `count` uniformly drawn positions of codes uint8 [length] to N. A position may be drawn twice."""
    codes = jnp.asarray(codes, jnp.uint8)
    return codes.at[jax.random.randint(key, (count,), 0, unpadded_length(codes))].max(ALPHABET.index(b"N"))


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

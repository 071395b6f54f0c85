"""Hamming distances between aligned rows."""

import jax
import jax.numpy as jnp
from jax import Array


@jax.jit
def hamming(first: Array, second: Array) -> Array:
    """The columns in which rows differ: base codes from 0 to 3, [n, columns] and [m, columns], give int32 [n, m]."""

    def add_matches(total: Array, base: Array) -> tuple[Array, None]:
        # Zeros and ones are exact at any precision of the product, and float32 sums up to 16 million.
        return total + jnp.float32(first == base) @ jnp.float32(second == base).T, None

    matches, _ = jax.lax.scan(add_matches, jnp.zeros((len(first), len(second))), jnp.arange(4, dtype=first.dtype))
    return first.shape[1] - matches.astype(jnp.int32)

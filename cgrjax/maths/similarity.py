"""Cosines between the vectors of sequences, and what they say about divergence."""

from collections.abc import Iterable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from cgrjax.arrays import Floats, slices
from cgrjax.maths.devices import pad_rows

BLOCK_ROWS = 128
"""Larger blocks are too large for the allocator to reuse, and mapping them afresh costs more than it saves."""
Block = tuple[Array, ...]
"""For each view, some vectors: float32 or int8 [BLOCK_ROWS, width]. One shape needs one compilation."""

DISTANCE_PER_CHANGE = 8
"""Over the length: a change spoils about this many words."""
CHANCE_COSINE = 0.03
"""Cosines well below this are mostly chance, so the logarithm flattens out there."""
RELATED_COSINE = 0.04
"""Among a few thousand random sequences, hardly a pair reaches this blended cosine."""


def as_blocks(views: Sequence[NDArray[Any]]) -> list[Block]:
    """From the vectors [n, width] of each view. The last block repeats its last row."""
    parts = slices(len(views[0]), BLOCK_ROWS)
    return [tuple(jax.device_put(pad_rows(view[part], BLOCK_ROWS)) for view in views) for part in parts]


@jax.jit
def _products(left: Block, right: Block) -> Array:
    def product(a: Array, b: Array) -> Array:
        total = jnp.promote_types(a.dtype, jnp.int32)  # bytes are multiplied as they are, which is thrice as fast
        return jnp.einsum("iw,jw->ij", a, b, precision="highest", preferred_element_type=total)

    return jnp.stack(list(map(product, left, right)), dtype=jnp.float32)


def products_with(block: Block, others: Iterable[Block]) -> Floats:
    """Dot products [views, BLOCK_ROWS, rows of all the others]."""
    return np.concatenate([_products(block, other) for other in others], axis=2)


def products_among(blocks: Sequence[Block], num_rows: int) -> Floats:
    """[views, num_rows, num_rows], with each pair of blocks multiplied once."""
    products = np.empty((len(blocks[0]), BLOCK_ROWS * len(blocks), BLOCK_ROWS * len(blocks)), np.float32)
    for number, block in enumerate(blocks):
        start, strip = number * BLOCK_ROWS, products_with(block, blocks[number:])
        products[:, start : start + BLOCK_ROWS, start:] = strip
        products[:, start:, start : start + BLOCK_ROWS] = strip.mT
    return products[:, :num_rows, :num_rows]


def to_cosines(products: Floats) -> Floats:
    """Turn dot products [..., n, n] into cosines, in place."""
    scale = np.maximum(products.diagonal(axis1=-2, axis2=-1), 1e-30) ** -0.5
    products *= scale[..., :, None]
    products *= scale[..., None, :]
    return products


def cosines_among(blocks: Sequence[Block], num_rows: int) -> Floats:
    """[views, num_rows, num_rows]"""
    return to_cosines(products_among(blocks, num_rows))


def blend(cosines: Floats, widths: Sequence[int]) -> Floats:
    """One cosine from those of each view [views, ...]."""
    return np.einsum("v,v...->...", view_weights(widths), cosines)


def view_weights(widths: Sequence[int]) -> Floats:
    """Chance cosines fall with √width, so that is a view's weight [views]."""
    weights = np.sqrt(widths, dtype=np.float32)
    return weights / weights.sum()


def distance(cosines: Floats) -> Floats:
    """About −log(cosine): 0 for equal sequences, 0.08 for each 1 % of changed sites, and 3.5 at most."""
    return np.log((1 + CHANCE_COSINE) / (np.clip(cosines, 0, 1) + CHANCE_COSINE))


def as_if_whole(cosines: Floats, shares: Floats) -> Floats:
    """The cosines of fragments that have these shares of a whole length, had they been whole. Chance is not scaled."""
    return np.minimum(cosines, RELATED_COSINE) + (cosines - RELATED_COSINE).clip(0) / np.sqrt(shares)

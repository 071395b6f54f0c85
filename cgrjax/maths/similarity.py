"""Cosines between the vectors of sequences, and what they say about divergence."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from cgrjax.arrays import Floats, chunks, slices
from cgrjax.maths.devices import on_cpu, pad_rows
from cgrjax.maths.programs import stored
from cgrjax.runtime import progress

BLOCK_ROWS = 128
"""On a CPU, larger blocks are too large for the allocator to reuse, and fresh memory costs more than they save."""
ACCELERATOR_BLOCK_ROWS = 1024
Block = tuple[Array, ...]
"""For each view, some vectors: float32 or int8 [block_rows(), width]. One shape needs one compilation."""
SUMS_AT_ONCE = 64
NUM_QUARTERS = 4

DISTANCE_PER_CHANGE = 8
"""Over the length: a change spoils about this many words."""
CHANCE_COSINE = 0.03
"""Cosines well below this are mostly chance, so the logarithm flattens out there."""
RELATED_COSINE = 0.04
"""Among a few thousand random sequences, hardly a pair reaches this blended cosine."""


def block_rows() -> int:
    return BLOCK_ROWS if on_cpu() else ACCELERATOR_BLOCK_ROWS


def as_blocks(views: Sequence[NDArray[Any]]) -> list[Block]:
    """From the vectors [n, width] of each view. The last block repeats its last row."""
    parts = slices(len(views[0]), block_rows())
    device = jax.local_devices()[0]
    return [tuple(jax.device_put(pad_rows(view[part], block_rows()), device) for view in views) for part in parts]


@stored
def _products(left: Block, right: Block) -> Array:
    def product(a: Array, b: Array) -> Array:
        total = jnp.promote_types(a.dtype, jnp.int32)  # bytes are multiplied as they are, which is thrice as fast
        return jnp.einsum("iw,jw->ij", a, b, precision="highest", preferred_element_type=total)

    return jnp.stack(list(map(product, left, right)), dtype=jnp.float32)


def products_with(block: Block, others: Iterable[Block]) -> Floats:
    """Dot products [views, rows of the block, rows of all the others]."""
    return np.concatenate([_products(block, other) for other in others], axis=2)


def products_among(blocks: Sequence[Block], num_rows: int) -> Floats:
    """[views, num_rows, num_rows], with each pair of blocks multiplied once."""
    products = np.empty((len(blocks[0]), num_rows, num_rows), np.float32)
    starts = range(0, num_rows, len(blocks[0][0]))
    for number, start in enumerate(progress("Comparing", starts, unit=" blocks")):
        strip = products_with(blocks[number], blocks[number:])[:, : num_rows - start, : num_rows - start]
        stop = start + strip.shape[1]
        products[:, start:stop, start:] = strip
        products[:, start:, start:stop] = strip.mT
    return products


def weighted_sums(weights: Floats, blocks: Sequence[Block]) -> list[Floats]:
    """For each view [r, width]: sums of the blocks' vectors, with these weights [first rows of the blocks, r]."""
    rows = len(blocks[0][0])
    num_sums = weights.shape[1]
    padded = np.pad(weights.T, [(0, -num_sums % SUMS_AT_ONCE), (0, rows * len(blocks) - len(weights))])
    parts = []
    for some in chunks(padded, SUMS_AT_ONCE):
        zeros = tuple(np.zeros((SUMS_AT_ONCE, view.shape[1]), np.float32) for view in blocks[0])
        sums = jax.device_put(zeros, jax.local_devices()[0])
        for own, block in zip(np.hsplit(some, len(blocks)), blocks, strict=True):
            sums = _add_weighted(sums, own, block)
        parts.append(sums)
    return [np.concatenate(view)[:num_sums] for view in zip(*parts, strict=True)]


@partial(stored, donate_argnums=0)
def _add_weighted(sums: Block, weights: Array, block: Block) -> Block:
    return tuple(own + jnp.dot(weights, view, precision="highest") for own, view in zip(sums, block, strict=True))


def quarters(views: Block) -> Block:
    """One sequence's views [width], each of unit length, cut into four vectors with a quarter of every view.

    Together, the dot products of two sequences' quarters give their blended cosine.
    """
    weights = np.sqrt(view_weights([len(view) for view in views]))
    parts = [jnp.array_split(view * weight, NUM_QUARTERS) for view, weight in zip(views, weights, strict=True)]
    return tuple(jnp.concatenate(quarter) for quarter in zip(*parts, strict=True))


def join_quarters(parts: Sequence[Floats], widths: Sequence[int]) -> list[Floats]:
    """Undo `quarters` for rows [n, sum(widths) / 4], where 4 divides each width."""
    edges = np.cumsum(widths[:-1]) // NUM_QUARTERS
    views = zip(*(np.hsplit(part, edges) for part in parts), strict=True)
    return [np.hstack(own) / np.sqrt(weight) for own, weight in zip(views, view_weights(widths), strict=True)]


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

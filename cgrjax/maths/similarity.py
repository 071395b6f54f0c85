"""Cosines between the vectors of sequences, and what they say about divergence."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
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
"""Some vectors [block_rows(), width] for each channel, such as a pattern of words. One shape needs one compilation."""
SUMS_AT_ONCE = 512
FEW_VECTORS = 1 / 32
"""Up to this share of the vectors, copying them out is quicker than multiplying all."""
NUM_QUARTERS = 4

DISTANCE_PER_CHANGE = 8
"""Over the length: a change spoils about this many words."""
CHANCE_COSINE = 0.03
"""Cosines well below this are mostly chance, so the logarithm flattens out there."""
RELATED_COSINE = 0.04
"""Among a few thousand random sequences, hardly a pair reaches this blended cosine."""


def block_rows() -> int:
    return BLOCK_ROWS if on_cpu() else ACCELERATOR_BLOCK_ROWS


def as_blocks(channels: Sequence[NDArray[Any]]) -> list[Block]:
    """From the vectors [n, width] of each channel. The last block repeats its last row."""
    parts = slices(len(channels[0]), block_rows())
    device = jax.local_devices()[0]
    return [
        tuple(jax.device_put(pad_rows(channel[part], block_rows()), device) for channel in channels) for part in parts
    ]


@stored
def _products(left: Block, right: Block) -> Array:
    def product(a: Array, b: Array) -> Array:
        # Bytes are multiplied as they are, which is thrice as fast.
        total = jnp.int32 if a.dtype == jnp.int8 else jnp.float32
        return jnp.einsum("iw,jw->ij", a, b, precision="highest", preferred_element_type=total)

    return jnp.stack(list(map(product, left, right)), dtype=jnp.float32)


def products_with(block: Block, others: Iterable[Block]) -> Floats:
    """Dot products [channels, rows of the block, rows of all the others]."""
    return np.concatenate([_products(block, other) for other in others], axis=2)


def products_among(blocks: Sequence[Block], num_rows: int) -> Floats:
    """[channels, num_rows, num_rows], with each pair of rows multiplied once."""
    products = np.empty((len(blocks[0]), num_rows, num_rows), np.float32)
    if on_cpu() and blocks[0][0].dtype != jnp.int8:
        # BLAS has a routine for a matrix times its own transpose. With AVX2, it takes half the time of XLA's blocks.
        for channel, vectors in enumerate(progress("Comparing", _on_host(blocks, num_rows), total=len(products))):
            np.matmul(vectors, vectors.T, out=products[channel])
        return products
    starts = range(0, num_rows, len(blocks[0][0]))
    for number, start in enumerate(progress("Comparing", starts, unit=" blocks")):
        strip = products_with(blocks[number], blocks[number:])[:, : num_rows - start, : num_rows - start]
        stop = start + strip.shape[1]
        products[:, start:stop, start:] = strip
        products[:, start:, start:stop] = strip.mT
    return products


def weighted_sums(weights: Floats, blocks: Sequence[Block]) -> Iterator[tuple[Floats, ...]]:
    """For each column of weights [first rows of the blocks, r]: that sum [width] of the vectors of each channel."""
    for some in chunks(weights.T, SUMS_AT_ONCE):
        sums = [_combine(some, vectors) for vectors in _on_host(blocks, len(weights))]
        yield from zip(*sums, strict=True)


def _combine(weights: Floats, vectors: Floats) -> Floats:
    """`weights @ vectors`. Most rows of weights pick a few vectors, and read only those."""
    dense = np.count_nonzero(weights, axis=1) > FEW_VECTORS * len(vectors)
    sums = np.empty((len(weights), vectors.shape[1]), np.float32)
    sums[dense] = weights[dense] @ vectors
    for row in np.flatnonzero(~dense):
        picked = np.flatnonzero(weights[row])
        sums[row] = weights[row, picked] @ vectors[picked]
    return sums


def _on_host(blocks: Sequence[Block], num_rows: int) -> Iterator[Floats]:
    """Each channel as float32 [num_rows, width]. Fresh memory is slow to map, so each overwrites the last."""
    widths = [channel.shape[1] for channel in blocks[0]]
    buffer = np.empty((len(blocks) * len(blocks[0][0]), max(widths)), np.float32)
    for width, parts in zip(widths, zip(*blocks, strict=True), strict=True):
        yield np.concatenate(parts, out=buffer[:, :width])[:num_rows]


def quarters(channels: Block) -> Block:
    """One sequence's channels [width], each of unit length, cut into four vectors with a quarter of every channel.

    Together, the dot products of two sequences' quarters give their blended cosine. In bfloat16 they take half
    the memory, and a cosine changes by less than 0.0001.
    """
    weights = np.sqrt(channel_weights([len(channel) for channel in channels]))
    parts = [jnp.array_split(channel * weight, NUM_QUARTERS) for channel, weight in zip(channels, weights, strict=True)]
    return tuple(jnp.concatenate(quarter, dtype=jnp.bfloat16) for quarter in zip(*parts, strict=True))


def join_quarters(parts: Sequence[Floats], widths: Sequence[int]) -> Iterator[Floats]:
    """Undo `quarters`, for channels whose widths 4 divides."""
    edges = np.cumsum([0, *widths]) // NUM_QUARTERS
    for (start, stop), weight in zip(pairwise(edges), channel_weights(widths), strict=True):
        yield np.concatenate([part[start:stop] for part in parts]) / np.sqrt(weight)


def to_cosines(products: Floats) -> Floats:
    """Turn dot products [..., n, n] into cosines, in place."""
    scale = np.maximum(products.diagonal(axis1=-2, axis2=-1), 1e-30) ** -0.5
    products *= scale[..., :, None]
    products *= scale[..., None, :]
    return products


def cosines_among(blocks: Sequence[Block], num_rows: int) -> Floats:
    """[channels, num_rows, num_rows]"""
    return to_cosines(products_among(blocks, num_rows))


def blend(cosines: Floats, widths: Sequence[int]) -> Floats:
    """One cosine from those of each channel [channels, ...]."""
    return np.einsum("v,v...->...", channel_weights(widths), cosines)


def channel_weights(widths: Sequence[int]) -> Floats:
    """Chance cosines fall with √width, so that is a channel's weight [channels]."""
    weights = np.sqrt(widths, dtype=np.float32)
    return weights / weights.sum()


def distance(cosines: Floats) -> Floats:
    """About −log(cosine): 0 for equal sequences, 0.08 for each 1 % of changed sites, and 3.5 at most."""
    return np.log((1 + CHANCE_COSINE) / (np.clip(cosines, 0, 1) + CHANCE_COSINE))


def as_if_whole(cosines: Floats, shares: Floats) -> Floats:
    """The cosines of fragments that have these shares of a whole length, had they been whole. Chance is not scaled."""
    return np.minimum(cosines, RELATED_COSINE) + (cosines - RELATED_COSINE).clip(0) / np.sqrt(shares)
